// A writer never looks at words: what becomes of a step depends on its form, and on the steps beside it. A long session
// has thousands of steps but few forms, so a replay of one step for all that are like it finds the same losses.
import type { HistoryEntry } from "../context/history.ts";
import { isApiName } from "../formats/providers/registry.ts";
import { isObject } from "../log/json.ts";
import type { Event, Part, Wire } from "../log/types.ts";

/** The newest events are all replayed, and so is all of a short session. */
const NEWEST_EVENTS = 200;

/** A user's message, or a reply with its results. */
interface Step {
  entries: HistoryEntry[];
  /** All but its words and ids. Undefined if more than that may decide its fate. */
  form: string | undefined;
  /** The ids of its calls that have no result yet. */
  open: string[];
}

function formOfValue(value: unknown): string {
  if (typeof value !== "object" || value === null) return typeof value;
  if (Array.isArray(value)) return `[${[...new Set(value.map(formOfValue))].join()}]`;
  let form = "{";
  for (const [key, inner] of Object.entries(value)) form += `${key}:${formOfValue(inner)},`;
  return `${form}}`;
}

/** No API reads an agent's own fields. */
const formOfWire = (wire: Wire | undefined): string =>
  wire && isApiName(wire.format) ? JSON.stringify(wire, (key, value: unknown) => (key === "id" ? "" : value)) : "";

function formOfPart(part: Part): string | undefined {
  const wire = formOfWire(part.wire);
  switch (part.type) {
    case "text":
      return part.citations ? undefined : `text ${/\S/.test(part.text)} ${wire}`;
    case "reasoning":
      return `${part.form} ${/\S/.test(part.text)} ${wire}`;
    case "sealed":
      return `sealed ${part.kind}`;
    case "tool-call":
      // Any other input is parsed or wrapped, by what it says.
      if (!part.freeform && !isObject(part.input)) return undefined;
      return `call ${part.name} ${formOfValue(part.input)} ${wire}`;
    case "artifact":
      // Limits apply to all of a request's files together.
      return undefined;
  }
}

function addForm(step: Step, event: Event): void {
  const add = (form: string | undefined): void => {
    step.form = form === undefined || step.form === undefined ? undefined : `${step.form}\n${form}`;
  };
  if (event.type === "message") {
    add(`${event.role} ${event.injected} ${event.incomplete} ${!!event.usage}`);
  } else if (event.type === "tool-result") {
    const call = step.open.lastIndexOf(event.callId);
    if (call !== -1) step.open.splice(call, 1);
    add(call === -1 ? undefined : `result ${call} ${event.isError} ${event.cleared} ${!!event.spilled}`);
  } else return add(undefined);
  for (const part of event.parts) {
    if (part.type === "tool-call") step.open.push(part.id);
    add(formOfPart(part));
  }
}

const isReply = (event: Event | undefined): boolean => event?.type === "message" && event.role === "assistant";

function stepsOf(context: HistoryEntry[]): Step[] {
  const steps: Step[] = [];
  let step: Step | undefined;
  for (const entry of context) {
    const { event } = entry;
    const isAfterReply = isReply(step?.entries.at(-1)?.event);
    const waits = !!step?.open.length;
    // What stands between a call and its result belongs to the call's step.
    const goesOn = isReply(event) ? isAfterReply : waits || event.type === "tool-result";
    if (!step || !goesOn) steps.push((step = { entries: [], form: entry.session, open: [] }));
    step.entries.push(entry);
    addForm(step, event);
  }
  for (const unanswered of steps) if (unanswered.open.length > 0) unanswered.form = undefined;
  return steps;
}

const entriesOf = (steps: Step[]): Set<HistoryEntry> => new Set(steps.flatMap(({ entries }) => entries));

export interface Sample {
  /** The entries to replay. */
  chosen: Set<HistoryEntry>;
  /** Those of them that stand for others too. */
  examples: Set<HistoryEntry>;
}

/** Keeps each step that has no form, the first of each pair of neighbouring forms, and the newest steps. */
export function sampleOf(context: HistoryEntry[]): Sample {
  const steps = stepsOf(context);
  const followers = new Map<string | undefined, Set<string | undefined>>();
  const kept = new Set<Step | undefined>();
  let left = context.length;
  for (const [index, step] of steps.entries()) {
    const before = steps[index - 1];
    const seen = followers.get(before?.form) ?? new Set();
    const isRepeat = before?.form !== undefined && step.form !== undefined && seen.has(step.form);
    followers.set(before?.form, seen.add(step.form));
    left -= step.entries.length;
    if (!isRepeat || left < NEWEST_EVENTS) kept.add(before).add(step);
  }
  const skippedForms = new Set(steps.filter((step) => !kept.has(step)).map(({ form }) => form));
  const chosen = steps.filter((step) => kept.has(step));
  return { chosen: entriesOf(chosen), examples: entriesOf(chosen.filter(({ form }) => skippedForms.has(form))) };
}
