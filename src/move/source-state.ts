import type { HistoryEntry } from "../context/history.ts";
import { Branches } from "../log/branches.ts";
import type { Event, UsageLimit } from "../log/types.ts";
import { loadArchived, type LoadedSession } from "../sessions/load.ts";
import type { ArchiveStore } from "../store/archive.ts";

/** How many archived versions are compared with a source. */
const MAX_VERSIONS = 20;

const isStep = (event: Event): boolean =>
  event.type === "tool-result" || (event.type === "message" && event.injected === undefined);

/** Whether the last request has no finished answer. */
export function isInMidTurn(branch: Pick<HistoryEntry, "event">[]): boolean {
  const last = branch.findLast(({ event }) => isStep(event))?.event;
  if (last?.type !== "message") return last !== undefined;
  const isOnlyThought = last.parts.every(({ type }) => type === "reasoning" || type === "sealed");
  return (
    last.role === "user" || !!last.incomplete || isOnlyThought || last.parts.some(({ type }) => type === "tool-call")
  );
}

/** The usage limit at which the last turn ended, if it did. */
export function limitAtEnd(events: Event[]): UsageLimit | undefined {
  const hasLimit = (event: Event): boolean => event.type === "message" && event.limit !== undefined;
  const last = events.findLast((event) => event.thread === undefined && (isStep(event) || hasLimit(event)));
  return last?.type === "message" ? last.limit : undefined;
}

/** The messages and results that a longer, archived version of a session's file has, and the present one has not. */
export async function lostSinceArchived(
  store: ArchiveStore,
  { info, events, onDisk, sourceVersion }: LoadedSession,
): Promise<{ count: number; version: number } | undefined> {
  const newest = store.archive.sourceFiles(info.id, sourceVersion);
  if (!newest) return undefined;
  let size = onDisk?.source.files[0].size ?? newest.files[0]?.size ?? 0;
  let version: number | undefined;
  for (let at = newest.version; at > Math.max(0, newest.version - MAX_VERSIONS); at--) {
    const archived = store.archive.sourceFiles(info.id, at)?.files[0]?.size ?? 0;
    if (archived > size) [size, version] = [archived, at];
  }
  if (version === undefined) return undefined;
  // A file also shrinks when its agent compresses it or drops its bookkeeping.
  const longer = await loadArchived(store, info.id, { sourceVersion: version });
  const present = new Set(events.map(({ id }) => id));
  const count = new Branches(longer.events).live().filter((event) => isStep(event) && !present.has(event.id)).length;
  return count > 0 ? { count, version } : undefined;
}
