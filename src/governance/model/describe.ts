import { asObject, asObjects, asString, type JsonObject } from "../../log/json.ts";
import { capitalized, counted, oneLine } from "../../log/text.ts";
import type { Event, EventOf, Part } from "../../log/types.ts";
import { actorName, plain, wordsOf } from "./words.ts";

const LENGTH = 240;

const join = (...pieces: unknown[]): string =>
  pieces
    .filter((piece) => piece !== undefined && piece !== false && piece !== "")
    .map(wordsOf)
    .join(" ");

const code = (value: unknown): string => plain(wordsOf(value));
const who = (actor: unknown): string => actorName(wordsOf(actor));
const until = (time: unknown): string => `until ${wordsOf(time).slice(0, 16).replace("T", " ")} UTC`;
const because = (sentence: string, reason: unknown): string => (reason ? `${sentence}: ${code(reason)}` : sentence);

const actionWords = (action: unknown, object: unknown, input?: unknown): string =>
  join(
    action === "*" ? "any action" : action,
    object !== undefined && object !== "*" && `on ${wordsOf(object)}`,
    input !== undefined && JSON.stringify(input) !== "{}" && `with ${JSON.stringify(input)}`,
  );

function partWords(part: Part): string {
  if (part.type === "text") return part.text;
  if (part.type === "tool-call") return `[calls ${part.name}]`;
  return part.type === "artifact" ? `[${part.name ?? part.mediaType}]` : "";
}

const said = (label: string, parts: Part[]): string => join(`${label}:`, ...parts.map(partWords));

function itemWords({ kind, key }: JsonObject): string {
  if (kind === "goal" || kind === "nextAction") return kind === "goal" ? "the goal" : "the next action";
  return join("the", kind === "pending" ? "pending item" : kind, `"${wordsOf(key)}"`);
}

function noteWords(note: JsonObject): string {
  if (note.value === null) return `Removed ${itemWords(note)}`;
  if (note.kind === "decision" && note.key === "handoff") return join("Left the decision for the agent:", note.value);
  const remark = note.unverified ? "(unverified)" : note.inferred ? "(inferred)" : undefined;
  return join(note.corrected ? "Corrected" : "Set", itemWords(note), "to", note.value, remark);
}

const EFFECTS: Record<string, string> = { claimed: "allowed", succeeded: "succeeded", failed: "failed" };

const CONFLICTS: Record<string, string> = {
  "kept-current": "settled for what was there",
  "took-proposed": "settled for what was proposed",
};

const RESUMES: Record<string, string> = {
  resumed: "Resume checks passed",
  unverified: "Resume checks could not reach a source",
  "finished-elsewhere": "Resume checks found the work done",
  refused: "Resume refused",
};

function resumeWords({ outcome, steps }: JsonObject): string {
  // The step `status` only repeats when the session was last active, which the timeline shows.
  const doubts = asObjects(steps).filter(
    ({ step, result }) => result === "failed" || (result === "attention" && step !== "status"),
  );
  const details = doubts.map(({ step, detail }) => `${code(step)}: ${code(detail)}`).join("; ");
  return join(RESUMES[wordsOf(outcome)], details && `(${details})`);
}

function handoffWords({ status, reason, takenBy, decidedBy = takenBy, decision }: JsonObject): string {
  if (status === "taken") return `Handoff taken by ${who(takenBy)}`;
  if (status === "open") return join("Handed to a person:", reason);
  return join("Handoff resolved", decidedBy !== takenBy && `in place of ${who(takenBy)}`).concat(
    `: ${wordsOf(decision)}`,
  );
}

function reportWords({ signal, cost, context }: JsonObject): string {
  const facts = [signal && code(signal), cost !== undefined && `a cost of ${wordsOf(cost)}`, context && "context use"];
  return `Reported ${facts.filter(Boolean).map(wordsOf).join(", ") || "nothing"}`;
}

/** Describes a `state` event, by its key. Each gets the value as an object, then unchanged. Null clears a field. */
const STATES: Record<string, (item: JsonObject, value: unknown) => string> = {
  opened: ({ purpose, channel }) => join("Opened for", purpose, "on", channel),
  note: noteWords,
  channel: (_, channel) => join("Moved to", channel),
  user: (_, user) => join("Now belongs to", user),
  device: (_, device) => (device === null ? "The device is not known" : join("Now on the device", device)),
  agentVersion: (_, version) => join("The agent's version is now", version),
  procedure: (_, procedure) => join("The procedure is now", procedure),
  authority: (item) =>
    join("Acts on the authority of", who(item.by), item.asOperator && "as an operator", until(item.until)),
  needsResume: (_, why) => (why === null ? "Grants can be used again" : because("Needs a resume", why)),
  heldBy: (_, holder) => (holder === null ? "No longer held by an operator" : `Held by ${who(holder)}`),
  incident: (_, incident) => (incident === null ? "No longer part of an incident" : join("Part of incident", incident)),
  wait: (wait, value) =>
    value === null
      ? "The wait is over"
      : join("Waits on", wait.on, until(wait.until), wait.for && `(${wordsOf(wait.for)})`),
  effect: ({ tool, object, status }) => join("Tool call", `${EFFECTS[wordsOf(status)]}:`, actionWords(tool, object)),
  refusal: (item) => `Tool call refused: ${actionWords(item.tool, item.object, item.input)} (${code(item.code)})`,
  approval: ({ status, action, object, input, because }) =>
    join(
      `Approval ${status === "pending" ? "requested" : code(status)}: ${actionWords(action, object, input)}`,
      because && `(${wordsOf(because)})`,
    ),
  conflict: ({ status, current }) =>
    join("Conflict over", current ? itemWords(asObject(current)) : "events", CONFLICTS[wordsOf(status)]),
  "held-events": (_, events) => `Kept ${counted(asObjects(events).length, "conflicting event")} aside`,
  "typed-meanwhile": ({ messages }) =>
    `${counted(Array.isArray(messages) ? messages.length : 0, "message")} arrived during the reply`,
  resume: resumeWords,
  sourceChecks: (_, checks) =>
    `Sources checked: ${asObjects(checks)
      .map(({ source, status }) => join(source, status))
      .join(", ")}`,
  handoff: handoffWords,
  closing: ({ outcome, reason }) => join(`Closed as ${code(outcome)}:`, reason),
  summary: ({ revision, stale, text }) =>
    join("Summary", `${wordsOf(revision)}${stale ? " is stale" : ""}:`, stale ?? text),
  context: ({ model }) => join("Context built for", model),
  attachment: ({ part }) => join("Attached", asObject(part).name ?? asObject(part).mediaType),
  withdrawal: ({ reason, movedTo }) => join(movedTo ? "Moved a file to another session:" : "Withdrew a file:", reason),
  resource: ({ kind, id }) => join("Will release the", kind, id, "at closing"),
  memory: ({ source, validUntil }) => join("Kept a memory from", source, until(validUntil)),
  report: reportWords,
};

function stateWords({ key, value }: EventOf<"state">): string {
  const describe = Object.hasOwn(STATES, key) ? STATES[key] : undefined;
  return describe?.(asObject(value), value) ?? join(`${capitalized(plain(key))}:`, value);
}

const TRANSITIONS: Record<string, string> = {
  activate: "Work began",
  wait: "Began to wait",
  pause: "Paused",
  resume: "Resumed",
  expire: "Expired",
  block: "Blocked",
  unblock: "Unblocked",
  close: "Closed",
};

function transitionWords({ name, reason }: EventOf<"transition">): string {
  const sentence = TRANSITIONS[name] ?? capitalized(name);
  // The next event says on whom, or as what.
  return name === "wait" || name === "close" ? sentence : because(sentence, reason);
}

function updateWords(event: EventOf<"update">): string {
  if (event.leaf !== undefined)
    return event.leaf === null ? "The conversation was cleared" : "The conversation was rewound";
  if (event.title !== undefined) return `Titled ${event.title}`;
  return event.cwd === undefined ? "The framework saved its state" : `Working in ${event.cwd}`;
}

function eventWords(event: Event): string {
  switch (event.type) {
    case "message":
      return said(join(capitalized(event.role), asObject(event.wire?.value).late === true && "(late)"), event.parts);
    case "tool-result":
      return said(event.isError ? "Tool failed" : "Tool result", event.parts);
    case "instructions":
      return event.tools ? `Offered ${counted(event.tools.length, "tool")}` : join("Instructions:", event.text);
    case "hosted-tool":
      return `The provider ran ${event.name}`;
    case "delegation":
      return said("Gave a sub-agent a task", event.task);
    case "agent-message":
      return said("Between agents", event.parts);
    case "compaction":
      return "The history was summarised";
    case "remote":
      return event.deleted ? "A provider's copy was deleted" : "A provider keeps a copy";
    case "update":
      return updateWords(event);
    case "note":
      return `Note: ${event.text}`;
    case "transition":
      return transitionWords(event);
    case "grant": {
      const grant = `Grant ${event.change}: ${actionWords(event.terms.action, event.terms.object, event.terms.input)}`;
      return join(grant, event.reason && `(${code(event.reason)})`);
    }
    case "execution": {
      const worker = asString(asObject(event.details.lease).worker);
      return join(`Execution ${event.change}:`, event.details.step, worker && `(${worker})`);
    }
    case "state":
      return stateWords(event);
    case "native":
      return `A record of ${event.format}: ${event.kind}`;
    case "erased":
      return "This event was erased";
    case "erasure":
      return because(`Erased ${counted(event.events.length, "event")}`, event.reason);
    default:
      return capitalized(event.type);
  }
}

/** An event as one line of a timeline, for people. Programs read the event. */
export const describeEvent = (event: Event): string => oneLine(eventWords(event), LENGTH);
