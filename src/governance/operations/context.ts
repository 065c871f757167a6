import { historyOf } from "../../context/history.ts";
import { Branches, isConversation } from "../../log/branches.ts";
import { eventOf } from "../../log/chain.ts";
import { asObject, asString } from "../../log/json.ts";
import { hashesIn } from "../../log/parts.ts";
import { textPart } from "../../log/text.ts";
import type { Artifacts, Event, EventOf } from "../../log/types.ts";
import type { Parsed, OutputOf } from "../contract/operations.ts";
import { findAttachment } from "../engine/attachments.ts";
import type { CallContext } from "../engine/call.ts";
import { changeSession, readSession } from "../engine/commit.ts";
import { readTurnState } from "../engine/turn-state.ts";
import { eventAt, type Visibility, visibilityOn, taskOf } from "../engine/views.ts";
import { inStatus } from "../errors.ts";
import { briefingOf } from "../model/briefing.ts";
import { contextNote, inAnsweredOrder, pairCalls, type TurnCall, withResults } from "../model/conversation-order.ts";
import { DELIVERY } from "../model/fold.ts";
import { channelAt } from "../model/isolation.ts";
import { accessOf, isLive } from "../model/lifecycle.ts";
import type { SessionRecord } from "../model/session.ts";
import { recall } from "./memories.ts";
import { resumeRequired } from "./tools.ts";

/** The most turns in a context, and how far back among governance events they are looked for. */
const WINDOW = { turns: 200, page: 500, events: 5000 };

export function requireUsable(record: SessionRecord, { agentVersion }: { agentVersion?: string }): void {
  if (!isLive(record.status)) throw inStatus(record.status);
  if (agentVersion && agentVersion !== record.agentVersion) throw resumeRequired("the agent's version is new");
}

function withDelivery(event: Event): Event {
  if (event.type !== "message" || event.wire?.format !== DELIVERY) return event;
  const { late, sentAt } = asObject(event.wire.value);
  const flag = late
    ? [textPart(`[Delivered late: this was sent at ${asString(sentAt)}, before the message above]`)]
    : [];
  return { ...event, wire: undefined, parts: [...flag, ...event.parts] };
}

/** Providers refuse a request without a turn. */
const opening = ({ lastActivityAt: at }: SessionRecord): Event =>
  contextNote("opening", { seq: 0, at }, "[Go on from the state of the case]");

const NOT_YET = "Not run yet: it waits for a person's approval, or was interrupted. Do not call it again.";
const NOT_SHOWN = "[This call has ended. Its result is not in this context]";

/** A session, and what of it the model may be shown. */
interface ContextSource {
  call: CallContext;
  record: SessionRecord;
  canShow: Visibility;
}

interface RecentEvents {
  events: Event[];
  omitted: string[];
}

async function recentEvents({ call, record, canShow }: ContextSource, from: number): Promise<RecentEvents> {
  const floor = Math.max(from, record.historyVersion - WINDOW.events);
  let found: Event[] = [];
  const remarks: Event[] = [];
  // The remark on what was typed during a reply comes straight after that reply.
  let end = Math.min(record.version, record.historyVersion + 1);
  while (end > floor && found.length < WINDOW.turns) {
    const after = Math.max(floor, end - WINDOW.page);
    const page = (await call.store.journal(record.id, { after, limit: end - after })).map(eventOf);
    remarks.unshift(...page.filter(({ type }) => type === "state"));
    found = [
      ...page.filter((event) => isConversation(event) || (event.type === "update" && "leaf" in event)),
      ...found,
    ];
    end = after;
  }
  const window = found.filter((event) => event.type !== "instructions").slice(-WINDOW.turns);
  const visible = window.filter((event) => canShow("history", channelAt(record, event.seq)));
  const ids = new Set(visible.map(({ id }) => id));
  const omitted = [
    ...(end > from || found.length > WINDOW.turns ? ["older turns that no summary covers"] : []),
    ...(visible.length < window.length ? ["turns from another channel"] : []),
  ];
  // Without its original, a revision would pass for the newest turn.
  const events = visible.filter(({ supersedes }) => !supersedes || ids.has(supersedes)).map(withDelivery);
  return { events: inAnsweredOrder(events, remarks), omitted };
}

async function storedInstructions({ call, record, canShow }: ContextSource): Promise<EventOf<"instructions">[]> {
  const places = Object.values(record.instructions).filter((seq) => canShow("history", channelAt(record, seq)));
  const events = await Promise.all(places.map((seq) => eventAt(call, record.id, seq)));
  return events.filter((event) => event?.type === "instructions");
}

async function filesFor({ call, record, canShow }: ContextSource, events: Event[]): Promise<Artifacts> {
  const artifacts: Artifacts = new Map();
  for (const hash of new Set(events.flatMap(hashesIn))) {
    const attachment = await findAttachment(call, record, hash);
    if (!attachment || !canShow("artifacts", attachment.channel)) continue;
    const bytes = await call.store.artifact(hash, record.id);
    if (bytes) artifacts.set(hash, bytes);
  }
  return artifacts;
}

interface LiveConversation {
  events: Event[];
  /** The latest event that is not the result of a turn's call. */
  last: Event | undefined;
  calls: TurnCall[];
  openCalls: TurnCall[];
}

export interface ModelContext extends LiveConversation {
  channel: string;
  /** The newest instructions of each kind in the journal. */
  stored: EventOf<"instructions">[];
  instructions: string;
  artifacts: Artifacts;
  items: string[];
  omitted: string[];
}

/** The live conversation, with each result after its call. A call that waits is kept however old it is. */
async function conversationOf({ call, record, canShow }: ContextSource, recent: Event[]): Promise<LiveConversation> {
  const { open, answered } = await readTurnState(call, record.id);
  const known = new Set(recent.map(({ seq }) => seq));
  const ids = new Set(recent.map(({ id }) => id));
  const needed = [...answered.flatMap(({ result, reply }) => (ids.has(result) ? reply : [])), ...Object.values(open)];
  const missing = [...new Set(needed)]
    .sort((a, b) => a - b)
    .filter((seq) => !known.has(seq) && canShow("history", channelAt(record, seq)));
  const older = await Promise.all(missing.map((seq) => eventAt(call, record.id, seq)));
  const branch = new Branches([...older.filter((event) => event?.type === "message"), ...recent]).live();
  const { events, calls } = pairCalls(branch);
  const isOpen = ({ key, result }: TurnCall): boolean => !result && Object.hasOwn(open, key);
  const paired = withResults(events, calls, (each) => (isOpen(each) ? NOT_YET : NOT_SHOWN));
  // The events are already in order. Their parent links would restore the journal's order.
  const ordered = paired.map(({ parent: _parent, supersedes: _supersedes, ...event }): Event => event);
  return {
    events: ordered.length > 0 ? ordered : [opening(record)],
    last: events.at(-1),
    calls,
    openCalls: calls.filter(isOpen),
  };
}

/** All that the model may see of a session. */
export async function contextOf(
  call: CallContext,
  record: SessionRecord,
  given: string | undefined,
): Promise<ModelContext> {
  // The model's answer will appear on the session's channel, whoever asks for its context.
  const channel = call.caller.authentication?.channel ?? record.channel;
  const canShow = visibilityOn(call, channel);
  const source = { call, record, canShow };
  const task = taskOf(record, canShow);
  const summary = task.summary?.stale ? undefined : task.summary;
  const memories = await recall(call, record, canShow);
  const briefing = briefingOf(record, accessOf(record, call.now()), { ...task, summary }, memories);
  const { events, omitted } = await recentEvents(source, summary?.through ?? 0);
  if (task.summary?.stale) omitted.push(`the summary: ${task.summary.stale}`);
  if (record.notes.some((note) => !canShow(note.kind, note.channel))) omitted.push("state from another channel");

  const stored = await storedInstructions(source);
  const leading = given === undefined ? stored.flatMap(({ text }) => text ?? []) : [given];
  const conversation = await conversationOf(source, events);
  return {
    ...conversation,
    channel,
    stored,
    instructions: [...leading, briefing.text].join("\n\n"),
    artifacts: await filesFor(source, conversation.events),
    items: briefing.items,
    omitted,
  };
}

export async function buildContext(
  call: CallContext,
  input: Parsed<"buildContext">,
): Promise<OutputOf<"buildContext">> {
  const { session, api, model, budget } = input;
  const { record } = await readSession(call, session);
  requireUsable(record, input);
  const context = await contextOf(call, record, input.instructions);
  const { events, artifacts, instructions, stored, items, omitted } = context;
  const tools = input.tools ?? stored.find(({ kind }) => kind === "tools")?.tools;
  const { renderRequest } = await import("../../formats/providers/render.ts");
  const options = { target: { api, model }, artifacts, instructions, tools, budget };
  const { body, ledger } = await renderRequest(historyOf(session, "governed", events), options);
  const id = await changeSession(call, session, (change) => {
    requireUsable(change.record, input);
    change.count("contextRetrieved", items.length);
    return change.remark("context", { api, model, builtFrom: record.version, items, omitted }).seq;
  });
  return { id, request: body, items, omitted, ledger };
}
