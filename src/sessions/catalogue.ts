import type { Agent, FoundSession } from "../formats/agents/common/agent.ts";
import { AGENTS } from "../formats/agents/registry.ts";
import type { Machine } from "../io/machine.ts";
import { CarryonError, messageOf } from "../log/errors.ts";
import { sessionIdFor } from "../log/ids.ts";
import type { Summary } from "../log/reading.ts";
import type { UsageLimit } from "../log/types.ts";
import { forgottenIn } from "../store/archive.ts";
import type { NewSession, SessionRecord, Store } from "../store/store.ts";
import { activityMsFromTail } from "./activity.ts";
import { scrubSummary } from "./scrub.ts";
import type { Workspace } from "./workspace.ts";

/** A session as `list` and `show` describe it. */
export interface SessionInfo {
  id: string;
  agent: string;
  nativeId: string;
  lineage: string;
  title: string;
  /** Given with `carryon rename`. Show it in place of the title. */
  name?: string;
  cwd: string | null;
  /** When something was last said or done in it. */
  updatedAt: string;
  /** The machine that it was pulled from. */
  machine?: string;
  /** Set in lists if its last turn stopped at a usage limit. */
  limit?: UsageLimit;
}

/** A session in its agent's own store. */
export interface LiveSession extends FoundSession {
  /** Kept from its summary by `describe`, so that a list reads the file once. */
  git?: Summary["git"];
  agent: Agent;
}

/** Where a session is: with its agent, in the archive, or both. */
export interface SessionRef {
  id: string;
  live?: LiveSession;
  record?: SessionRecord;
}

export type Warn = (problem: string, agent?: Agent) => void;

/** Every session in the agents' stores, by our id. An agent whose store cannot be read hides no other's. */
export function liveSessions(machine: Machine, warn: Warn = () => {}, agents = AGENTS): Map<string, LiveSession> {
  const sessions = new Map<string, LiveSession>();
  for (const agent of agents) {
    try {
      for (const found of agent.find(machine)) {
        const id = sessionIdFor(agent.name, found.nativeId);
        if (found.updatedMs >= (sessions.get(id)?.updatedMs ?? 0)) sessions.set(id, Object.assign(found, { agent }));
      }
    } catch (error) {
      warn(`${agent.title}'s sessions were left out: ${messageOf(error)}`, agent);
    }
  }
  return sessions;
}

const changedMs = ({ live, record }: SessionRef): number => live?.updatedMs ?? Date.parse(record?.updatedAt ?? "");

/** Sorted by file time, which needs no reading. `latestFirst` sorts by activity instead. */
export function joinSessionRefs(live: Iterable<[string, LiveSession]>, records: SessionRecord[]): SessionRef[] {
  const candidates = new Map<string, SessionRef>(
    records.map((record) => [record.header.id, { id: record.header.id, record }]),
  );
  for (const [id, session] of live) candidates.set(id, { id, live: session, record: candidates.get(id)?.record });
  const timed = [...candidates.values()].map((candidate) => ({ candidate, time: changedMs(candidate) }));
  return timed.sort((a, b) => b.time - a.time).map(({ candidate }) => candidate);
}

export const familyOf = (agent: string, { familyKey, nativeId }: Summary): string =>
  sessionIdFor(agent, familyKey ?? nativeId);

/** A fork joins the lineage of its family, which a move may have tied to another agent's session. */
export async function lineageOf(store: Store, family: string): Promise<string> {
  const [relative] = await store.sessions({ family, limit: 1 });
  return relative?.header.lineage ?? family;
}

export const infoOfRecord = ({
  header,
  title,
  name,
  cwd,
  updatedAt,
  machine,
}: NewSession & Pick<SessionRecord, "machine" | "name">): SessionInfo => ({
  id: header.id,
  agent: header.agent,
  nativeId: header.nativeId,
  lineage: header.lineage,
  title: title ?? "",
  ...(name === undefined ? {} : { name }),
  cwd: cwd ?? null,
  updatedAt,
  ...(machine === undefined ? {} : { machine }),
});

/** The longest limits last a week. Older sessions are not looked into, which keeps a long list quick. */
const LIMIT_SHOWN_MS = 8 * 24 * 3_600_000;

/** Sets the time of a session that is with its agent, and the limit that it stopped at. */
function withActivity(info: SessionInfo, live: LiveSession, activeMs: number, nowMs: number): SessionInfo {
  // A time in the future comes from a wrong clock, and would keep the session on top.
  const ms = activeMs > nowMs ? live.updatedMs : activeMs;
  info.updatedAt = new Date(ms).toISOString();
  const state = nowMs - ms < LIMIT_SHOWN_MS ? live.agent.turnState?.(live) : undefined;
  if (state?.is === "limited") info.limit = state.limit;
  return info;
}

/** Includes the reader's version, because a newer reader may find a session in a file that was skipped. */
export const skipFingerprint = (fingerprint: string, readerVersion: number): string =>
  `${readerVersion} ${fingerprint}`;

/** Undefined for a file that holds no conversation of its own. */
export async function describe({ machine, store }: Workspace, candidate: SessionRef): Promise<SessionInfo | undefined> {
  const { id, live, record } = candidate;
  if (!live) return record && infoOfRecord(record);
  const nowMs = machine.now().getTime();
  if (record?.source?.fingerprint === live.fingerprint) {
    const storedMs = Date.parse(record.updatedAt);
    // Older archives hold the file's time.
    const isFileTime = storedMs === Math.trunc(live.updatedMs);
    const activeMs = isFileTime ? activityMsFromTail(live.agent, live, record.header) : storedMs;
    return withActivity(infoOfRecord(record), live, activeMs, nowMs);
  }
  const summary = live.agent.summarize(live, machine);
  if (!summary) return record && infoOfRecord(record);
  live.git = summary.git ?? {};
  const { title = "", cwd = null } = scrubSummary(forgottenIn(store), summary);
  const info = {
    id,
    agent: live.agent.name,
    nativeId: live.nativeId,
    lineage: record?.header.lineage ?? (await lineageOf(store, familyOf(live.agent.name, summary))),
    title,
    ...(record?.name === undefined ? {} : { name: record.name }),
    cwd,
    updatedAt: "",
  };
  return withActivity(info, live, activityMsFromTail(live.agent, live, summary), nowMs);
}

export type Listed = SessionRef & { info: SessionInfo };

/** By bisection, since after a restore from a backup no file's time tells the order, and all sessions wait. */
function countEarlier(sorted: { time: number }[], time: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle]?.time ?? 0) < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** This many are always read, in case a file's time is earlier than its content, as on a network drive. */
const ALWAYS_DESCRIBED = 16;

/**
 * Sorts the result of `joinSessionRefs` by last activity. A file's time is never earlier than its last activity, so
 * older files are read only when their turn comes.
 */
export async function* latestFirst(
  workspace: Workspace,
  candidates: SessionRef[],
  warn?: Warn,
): AsyncGenerator<Listed> {
  // The latest is last.
  const waiting: { time: number; listed: Listed }[] = [];
  // A sync has noted the files that hold no session, such as those of sub-agents.
  const skipped = workspace.store.archive.progress.skippedFiles();
  for (const [index, candidate] of candidates.entries()) {
    const { id, live, record } = candidate;
    if (live && !record && skipped.get(id) === skipFingerprint(live.fingerprint, live.agent.readerVersion)) continue;
    const bound = index < ALWAYS_DESCRIBED ? Infinity : changedMs(candidate);
    for (let next = waiting.at(-1); next && next.time >= bound; next = waiting.at(-1)) {
      waiting.pop();
      yield next.listed;
    }
    try {
      const info = await describe(workspace, candidate);
      if (!info) continue;
      const time = Date.parse(info.updatedAt);
      waiting.splice(countEarlier(waiting, time), 0, { time, listed: { id, live, record, info } });
    } catch (error) {
      // Leaving it out would make an older session the latest.
      if (error instanceof CarryonError && error.code === "archive_damaged") throw error;
      warn?.(`Session ${candidate.id} was left out: ${messageOf(error)}`);
    }
  }
  for (const { listed } of waiting.reverse()) yield listed;
}

export interface ListOptions {
  /** Checked first, as it needs no reading. */
  agent?: (name: string) => boolean;
  limit?: number;
  warn?: Warn;
}

/** Sessions with their agents and in the archive, newest first. Only as many are looked into as `limit` needs. */
export async function listSessions(workspace: Workspace, options: ListOptions = {}): Promise<SessionInfo[]> {
  const { agent = () => true, limit = Infinity, warn } = options;
  const agents = AGENTS.filter(({ name }) => agent(name));
  const records = (await workspace.store.sessions()).filter((record) => agent(record.header.agent));
  const sessions: SessionInfo[] = [];
  const candidates = joinSessionRefs(liveSessions(workspace.machine, warn, agents), records);
  for await (const { info } of limit > 0 ? latestFirst(workspace, candidates, warn) : []) {
    if (sessions.push(info) >= limit) break;
  }
  return sessions;
}
