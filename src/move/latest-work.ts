import type { Agent } from "../formats/agents/common/agent.ts";
import { isInside, realPath } from "../io/paths.ts";
import { isRequest } from "../log/parts.ts";
import { counted, oneLine } from "../log/text.ts";
import type { Event } from "../log/types.ts";
import { joinSessionRefs, latestFirst, type Listed, liveSessions, type Warn } from "../sessions/catalogue.ts";
import { type LoadedSession, loadSession } from "../sessions/load.ts";
import { Project } from "../sessions/project.ts";
import { isNotesSession } from "../sessions/provenance.ts";
import { titleOfReader } from "../sessions/readers.ts";
import type { Workspace } from "../sessions/workspace.ts";
import { lineOfWork } from "./line-of-work.ts";

/** The archived sessions of a line of work, latest first. A move archives both of its ends. */
async function* lineageLatestFirst(workspace: Workspace, lineage: string): AsyncGenerator<Listed> {
  const records = await workspace.store.sessions({ lineage });
  if (records.length < 2) return;
  const ids = new Set(records.map(({ header }) => header.id));
  const live = [...liveSessions(workspace.machine)].filter(([id]) => ids.has(id));
  yield* latestFirst(workspace, joinSessionRefs(live, records));
}

/** The line may have gone on in another folder or on another machine. Another worktree's part of it is that one's. */
async function endOfLine(project: Project, listed: Listed): Promise<Listed> {
  const { lineage, updatedAt } = listed.info;
  for await (const end of lineageLatestFirst(project.repositories.workspace, lineage)) {
    if (end.info.updatedAt <= updatedAt) break;
    if (!project.has(end.info) || project.isOwnWork(end.info)) return end;
  }
  return listed;
}

/** The library saves a session before its first turn, which may never come. Agents' empty files are not listed at all. */
async function isEmpty(workspace: Workspace, listed: Listed): Promise<boolean> {
  if (listed.live || listed.info.title) return false;
  return !(await loadSession(workspace, listed)).events.some(({ type }) => type === "message");
}

/**
 * The end of the project's latest line of work: first that of the current folder, then of the rest of its work tree,
 * then of the other worktrees. In each, a session that has never been outside `target` comes last: whoever asks to
 * continue in an agent means work that is, or was, somewhere else. They are told of the one that was passed over.
 */
export async function latestWork(
  workspace: Workspace,
  target: Agent | undefined,
  warn: Warn,
): Promise<Listed | undefined> {
  const { machine, store } = workspace;
  const project = await Project.open(workspace, machine.cwd);
  const cwd = realPath(machine.cwd);
  let best: { listed: Listed; rank: number; isUnmoved: boolean } | undefined;
  let passedOver: Listed | undefined;
  for await (const listed of project.sessions(warn)) {
    const { info } = listed;
    if (isNotesSession(info)) continue;
    const ranElsewhere = !project.repositories.ranHere(info.id) && !project.ranHere(info);
    const isInFolder = ranElsewhere || isInside(project.folderOf(info), cwd, machine.platform);
    const distance = !project.isOwnWork(info) ? 2 : isInFolder ? 0 : 1;
    if ((best && best.rank <= 2 * distance) || (await isEmpty(workspace, listed))) continue;
    const isUnmoved =
      info.agent === target?.name &&
      !ranElsewhere &&
      (await store.sessions({ lineage: info.lineage })).every(({ header }) => header.agent === info.agent);
    const rank = 2 * distance + Number(isUnmoved);
    if (best?.rank === rank + 1 && best.isUnmoved) passedOver = best.listed;
    if (!best || rank < best.rank) best = { listed, rank, isUnmoved };
    if (rank === 0) break;
  }
  if (target && passedOver) {
    const { name, title } = passedOver.info;
    warn(
      `"${oneLine(name ?? title, 60)}" is later, but was passed over: it is in ${target.title} already, so resume it there.`,
    );
  }
  return best && (best.isUnmoved ? best.listed : endOfLine(project, best.listed));
}

/** The ids of the requests that were typed in a session, not copied into it. */
export function ownRequests({ events, arrival }: LoadedSession): string[] {
  const copies = new Map(arrival?.copies);
  return events.filter((event) => isRequest(event) && !copies.has(event.id)).map(({ id }) => id);
}

/** The latest session of the line with requests that none of `included` has. `included` ends with the source. */
async function workLeftOut(
  workspace: Workspace,
  included: LoadedSession[],
): Promise<{ session: Listed["info"]; turns: number } | undefined> {
  const source = included.at(-1);
  if (!source) return undefined;
  const movedTo = source.events.flatMap((event) =>
    event.type === "move" && event.direction === "to" ? event.session : [],
  );
  const start = included[0]?.row.header.createdAt ?? "";
  for await (const other of lineageLatestFirst(workspace, source.info.lineage)) {
    if (included.some(({ info }) => info.id === other.id)) continue;
    const isSameSession = ({ info }: LoadedSession): boolean =>
      info.agent === other.info.agent && info.nativeId === other.info.nativeId;
    // Work on another machine may have ended earlier, and still be missing here.
    const isParallel =
      included.some(isSameSession) || (other.info.machine !== source.info.machine && other.info.updatedAt > start);
    if (other.info.updatedAt <= source.info.updatedAt && !movedTo.includes(other.id) && !isParallel) continue;
    const session = await loadSession(workspace, other);
    // A fork that an agent made repeats its parent's events.
    const relatives = included.filter(({ row }) => row.family === session.row.family);
    const known = new Set(relatives.filter((relative) => !isSameSession(relative)).flatMap(ownRequests));
    // Two continuations of one file may give the same id to different requests.
    const timed = ({ id, at }: Event): string => `${id} ${at}`;
    const shared = new Set(relatives.filter(isSameSession).flatMap(({ events }) => events.map(timed)));
    const own = new Set(ownRequests(session));
    const turns = session.events.filter(
      (event) => own.has(event.id) && !known.has(event.id) && !shared.has(timed(event)),
    ).length;
    if (turns > 0) return { session: other.info, turns };
  }
  return undefined;
}

/** Says so if the work also went on somewhere that `included` does not cover. */
export async function forkWarnings(workspace: Workspace, included: LoadedSession[], target: Agent): Promise<string[]> {
  const leftOut = await workLeftOut(workspace, included);
  if (!leftOut) return [];
  const { session, turns } = leftOut;
  const place = titleOfReader(session.agent) + (session.machine === undefined ? "" : ` on ${session.machine}`);
  return [
    `This is a fork: the work also went on in ${place}, for ${counted(turns, "turn")} that ` +
      `this move does not include. To go on from there: carryon continue ${session.id} --in ${target.name}`,
  ];
}

/** For a session that is resumed where it is. Its line is loaded only if another machine has a part in it. */
export async function forkWarningsFor(workspace: Workspace, session: LoadedSession, target: Agent): Promise<string[]> {
  const line = await workspace.store.sessions({ lineage: session.info.lineage });
  if (!line.some(({ machine }) => machine !== undefined)) return [];
  const { hops } = await lineOfWork(workspace.store, session);
  return forkWarnings(workspace, [...hops.map((hop) => hop.session), session], target);
}
