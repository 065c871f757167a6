import { type HistoryEntry, historyOf } from "../context/history.ts";
import { selectContext } from "../context/select.ts";
import { isAgentFormat } from "../formats/agents/registry.ts";
import { Branches, isConversation } from "../log/branches.ts";
import { isOutput, isUserMessage, partsOf } from "../log/parts.ts";
import type { Event } from "../log/types.ts";
import { findEvent } from "../sessions/events.ts";
import type { LoadedSession } from "../sessions/load.ts";
import type { ArchiveStore } from "../store/archive.ts";
import { lineOfWork } from "./line-of-work.ts";

/** A delegation stands among the blocks of the reply that made it. */
const isPartOfReply = ({ event }: HistoryEntry): boolean => isOutput(event) || event.type === "delegation";

/** The conversation event that a reference stands for: for a note or a checkpoint, the last one by its time. */
function stepOf(session: LoadedSession, reference: string): Event | undefined {
  const event = findEvent(session, reference);
  if (isConversation(event)) return event;
  // The journal follows all that was read from the agent, whenever it was written.
  const earlier = session.events.filter(({ seq, at }) => seq <= event.seq && at <= event.at);
  return new Branches(earlier).leaf(event.thread);
}

/** A sub-agent that was forked from its parent began with all that its parent had when it delegated. */
function branchTo(session: LoadedSession, step: Event, forks: readonly string[] = []): HistoryEntry[] {
  const { info, events } = session;
  const { branch } = historyOf(info.id, info.agent, events, { leaf: step.id });
  const { thread } = step;
  if (thread === undefined || forks.includes(thread)) return branch;
  const fork = events.findLast((event) => event.type === "delegation" && event.child === thread && event.inherits);
  return fork ? [...branchTo(session, fork, [...forks, thread]), ...branch] : branch;
}

/**
 * A later instruction with the same slot replaces this one. Only an agent's system prompt is known to replace the
 * previous one.
 */
function slotOf({ event, format }: HistoryEntry): string {
  if (event.type !== "instructions") return event.id;
  const isReplaced = event.kind === "tools" || (event.kind === "system" && isAgentFormat(format));
  return isReplaced ? `the ${event.kind}` : event.path === undefined ? event.id : `the file ${event.path}`;
}

/** The system prompt and the tools lead a request, wherever the log has them. */
function asSent(entries: HistoryEntry[]): HistoryEntry[] {
  const latest = new Map(entries.map((entry) => [slotOf(entry), entry]));
  const inForce = entries.filter((entry) => latest.get(slotOf(entry)) === entry);
  const leading = [latest.get("the system"), latest.get("the tools")].filter((entry) => entry !== undefined);
  return [...leading, ...inForce.filter((entry) => !leading.includes(entry))];
}

const wasSent = ({ event }: HistoryEntry): boolean =>
  event.type !== "delegation" && !(event.type === "message" && event.injected === "notice" && !event.shown);

/**
 * What the model had in its context at an event: for its own output, all that came before that reply; for
 * anything else, all up to and including it. A sealed compaction stands in it as the gap that it is.
 */
export function contextAt(session: LoadedSession, reference: string): HistoryEntry[] {
  const step = stepOf(session, reference);
  if (!step) return [];
  const branch = branchTo(session, step);
  const isInReply = step.id === findEvent(session, reference).id;
  const end = isInReply ? branch.findLastIndex((entry) => !isPartOfReply(entry)) + 1 : branch.length;
  const { context } = selectContext(branch.slice(0, end), "live", () => true);
  return asSent(context.map(({ entry }) => entry).filter(wasSent));
}

const callIdsOf = (event: Event): string[] =>
  partsOf(event).flatMap((part) => (part.type === "tool-call" ? part.id : []));

/**
 * The last event of a fork. A fork at a call takes the results of that reply along: without them the next model
 * would be told that calls which finished were interrupted.
 */
export function forkPoint(session: LoadedSession, reference: string): string {
  const step = stepOf(session, reference);
  if (!step) return findEvent(session, reference).id;
  const branches = new Branches(session.events);
  const open = new Set<string>();
  const note = (event: Event): void => {
    if (isUserMessage(event)) open.clear();
    if (event.type === "tool-result") open.delete(event.callId);
    for (const id of callIdsOf(event)) open.add(id);
  };
  for (const event of branches.pathTo(step.id)) note(event);
  let tip = branches.get(step.id)?.id ?? step.id;
  let end = tip;
  for (const event of session.events) {
    if (open.size === 0) break;
    if (branches.parentOf(event.id)?.id !== tip || branches.get(event.id)?.id !== event.id) continue;
    if (event.type === "compaction" || isUserMessage(event)) break;
    note(event);
    tip = event.id;
    if (event.type === "tool-result" && open.size === 0) end = tip;
  }
  return end;
}

const holds = ({ events }: LoadedSession, reference: string): boolean =>
  events.some(({ id }) => id.startsWith(reference));

/** `show` prints a moved session's whole line of work, so an id from it may belong to a session before this one. */
export async function sessionHolding(
  store: ArchiveStore,
  session: LoadedSession,
  reference: string,
): Promise<LoadedSession> {
  if (!session.arrival || holds(session, reference)) return session;
  const { hops } = await lineOfWork(store, session);
  return hops.findLast((hop) => holds(hop.session, reference))?.session ?? session;
}

/** As `contextAt`, across moves. A step that a move copied was taken in an earlier session, with that one's context. */
export async function contextInLine(
  store: ArchiveStore,
  session: LoadedSession,
  reference: string,
): Promise<HistoryEntry[]> {
  const holder = await sessionHolding(store, session, reference);
  const { origin } = findEvent(holder, reference);
  const { hops } = origin ? await lineOfWork(store, holder) : { hops: [] };
  const first = hops.find((hop) => hop.session.info.id === origin?.session)?.session;
  return origin && first && holds(first, origin.event) ? contextAt(first, origin.event) : contextAt(holder, reference);
}
