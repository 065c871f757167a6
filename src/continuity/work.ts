// Loads what a handoff is built from: a session, the sessions before it, and the project's journal.
import { withoutForgotten } from "../archive/forget/inherited.ts";
import type { HistoryEntry } from "../context/history.ts";
import { buildHandoff, type WorkHistory } from "../context/handoff/build.ts";
import { type Inheritance, serializeHandoff, deserializeHandoff } from "../context/handoff/inherit.ts";
import { type HandoffLink, handoffLinkIn } from "../context/handoff/link.ts";
import { commandsOf, toolUsesOf } from "../context/handoff/tool-uses.ts";
import { ignoreExpected } from "../log/errors.ts";
import { newEventId } from "../log/ids.ts";
import type { EventOf } from "../log/types.ts";
import { lineOfWork } from "../move/line-of-work.ts";
import { type LoadedSession, loadSession } from "../sessions/load.ts";
import { Repositories } from "../sessions/repositories.ts";
import { resolveSession } from "../sessions/resolve.ts";
import type { Workspace } from "../sessions/workspace.ts";
import { isJournalItem, wasForgotten } from "./journal.ts";

/** How far back a line of handoffs is read when no session on the way has recorded what it inherited. */
const MAX_DEPTH = 12;

/** A session's own events up to a leaf, without the copies that a move put there. */
function ownEntries({ info, events, arrival }: LoadedSession, hasOriginals: boolean, leaf?: string): HistoryEntry[] {
  const copies = new Set(hasOriginals ? arrival?.copies?.map(([id]) => id) : []);
  const end = events.find(({ id }) => id === leaf)?.at;
  const entries = events
    .filter((event) => !copies.has(event.id) && (!end || event.at <= end || isJournalItem(event)))
    .map((event) => ({ session: info.id, format: info.agent, event }));
  // A sub-agent's file is read after its parent's, but it ran in between.
  const hasThreads = events.some(({ thread }) => thread !== undefined);
  return hasThreads ? entries.sort((a, b) => a.event.at.localeCompare(b.event.at)) : entries;
}

/** The first handoff or briefing that this line of work was given. */
function linkOf({ branch, session, hops = [] }: WorkHistory): HandoffLink | undefined {
  const carryonCalls = toolUsesOf(branch).filter((step) =>
    /carryon/.test([step.call.name, ...commandsOf(step)].join()),
  );
  const answers = new Set<HistoryEntry | undefined>(carryonCalls.map(({ result }) => result));
  for (const entry of branch) {
    const link = handoffLinkIn(entry.event);
    // Any file or page could hold such a heading, and an agent may look at the handoff of some other task.
    const isGiven = entry.event.type !== "tool-result" || (answers.has(entry) && !link?.isSameTask);
    if (link && isGiven && link.session !== session && !hops.includes(link.session)) return link;
  }
  return undefined;
}

const isInheritance = ({ event }: HistoryEntry): boolean => event.type === "note" && event.kind === "handoff";

function recordedInheritance({ store }: Workspace, note: EventOf<"note">): Inheritance {
  const handoff = withoutForgotten(deserializeHandoff(note.handoff), (id) => wasForgotten(store, id));
  return { handoff, isSameTask: !!note.sameTask };
}

async function isSameProject(workspace: Workspace, one: LoadedSession, other: LoadedSession): Promise<boolean> {
  if (one.info.cwd === null || other.info.cwd === null) return one.info.cwd === other.info.cwd;
  return (await Repositories.around(workspace, one, [one, other])).inOneProject(one.info, other.info);
}

async function inheritThroughLink(
  workspace: Workspace,
  successor: LoadedSession,
  link: HandoffLink,
  seen: string[],
): Promise<Inheritance | undefined> {
  if (seen.length >= MAX_DEPTH || seen.includes(link.session)) return undefined;
  // The agent may still have the file of a forgotten session.
  if (wasForgotten(workspace.store, link.session)) return undefined;
  const before = await resolveSession(workspace, link.session)
    .then((found) => loadSession(workspace, found))
    .catch(ignoreExpected);
  // It is on another machine.
  if (!before) return undefined;
  if (successor.info.lineage !== before.info.lineage && !(await isSameProject(workspace, successor, before)))
    return undefined;
  const leaf = before.events.some(({ id }) => id === link.event) ? link.event : undefined;
  const work = await workOf(workspace, before, leaf, [...seen, successor.info.id]);
  return { handoff: buildHandoff(work), isSameTask: link.isSameTask };
}

/** With `leaf`, the work as it stood at that event. */
export async function workOf(
  workspace: Workspace,
  session: LoadedSession,
  leaf?: string,
  seen: string[] = [],
): Promise<WorkHistory> {
  const { branch, hops } = await lineOfWork(workspace.store, session, { leaf });
  const legs = [...hops, { session, leaf }];
  const all = legs.flatMap((leg, index) => ownEntries(leg.session, index > 0, leg.leaf));
  const work: WorkHistory = {
    session: session.info.id,
    agent: session.info.agent,
    branch,
    allEntries: all.filter(({ event }) => !isJournalItem(event)),
    journal: all.filter(({ event }) => isJournalItem(event)),
    folders: legs.flatMap((leg) => leg.session.info.cwd ?? []).reverse(),
    hops: hops.map((hop) => hop.session.info.id),
  };
  const note = work.journal.find(isInheritance)?.event;
  if (note?.type === "note") return { ...work, inherited: recordedInheritance(workspace, note) };
  const link = linkOf(work);
  return { ...work, inherited: link && (await inheritThroughLink(workspace, session, link, seen)) };
}

/** Records what an archived session inherited, so that no later handoff has to read the sessions before it. */
export async function rememberInheritance(
  { store, machine }: Workspace,
  { session, journal, inherited }: WorkHistory,
): Promise<void> {
  if (!inherited || journal.some(isInheritance) || !(await store.session(session))) return;
  const note = {
    type: "note",
    kind: "handoff",
    text: `Started from the handoff of session ${inherited.handoff.session}.`,
    handoff: serializeHandoff(withoutForgotten(inherited.handoff, (id) => wasForgotten(store, id))),
    sameTask: inherited.isSameTask || undefined,
  } as const;
  const events = [{ ...note, id: newEventId(), at: machine.now().toISOString() }];
  await store.append({ session, events, idempotencyKey: "inheritance" });
}
