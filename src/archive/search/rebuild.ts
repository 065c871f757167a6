import { eventOf } from "../../log/chain.ts";
import type { ArchiveDatabase } from "../../store/archive.ts";
import { isDamage } from "../../store/errors.ts";
import { JOURNAL } from "../../store/event-blocks.ts";
import type { IndexUpdate } from "../../store/search-index.ts";
import type { SyncOptions, SyncReport } from "../sync/job.ts";
import { indexUpdate } from "./entries.ts";

/**
 * Indexes a session anew from its stored events, and returns the characters that it took in. It reads everything before
 * it writes, so damage leaves the session's entries as they were. Call it inside a transaction.
 */
export function reindexSession(archive: ArchiveDatabase, id: string): number {
  const record = archive.session(id);
  if (!record) return 0;
  const updateOf = (chain: number): IndexUpdate =>
    indexUpdate(chain, archive.lines(id, chain).map(eventOf), (hash) => archive.artifact(hash), record.cwd);
  const updates = [updateOf(JOURNAL)];
  const versions = new Set<number>();
  const later = new Set<number>();
  // Of each version of the source, its last reading counts, with the events that no later version repeats.
  for (const { number, sourceVersion } of archive.readings(id).toReversed()) {
    if (sourceVersion > 0 && versions.has(sourceVersion)) continue;
    versions.add(sourceVersion);
    const update = updateOf(number);
    updates.unshift({ ...update, entries: update.entries.filter(({ contentHash }) => !later.has(contentHash)) });
    for (const { contentHash } of update.entries) later.add(contentHash);
  }
  archive.index.clear(id);
  for (const update of updates) archive.index.add(id, update);
  archive.progress.setIndexedJournalCount(id, record.version);
  return updates.flatMap(({ entries }) => entries).reduce((sum, { text }) => sum + text.length, 0);
}

const CHARACTERS_PER_COMMIT = 8e6;
const SESSIONS_PER_COMMIT = 200;

/** Indexes the sessions that an upgrade left outdated. What is committed stays, and the next sync does the rest. */
export function reindexOutdated(archive: ArchiveDatabase, report: SyncReport, { progress }: SyncOptions): void {
  const total = archive.index.outdatedSessions().length;
  const tried = new Set<string>();
  const commitSome = (): boolean => {
    // Asked under the lock, since another command may be at the same work.
    const left = archive.index.outdatedSessions().filter((id) => !tried.has(id));
    let characters = 0;
    for (const [done, id] of left.entries()) {
      if (characters >= CHARACTERS_PER_COMMIT || done === SESSIONS_PER_COMMIT) return true;
      tried.add(id);
      try {
        characters += reindexSession(archive, id);
      } catch (error) {
        if (!isDamage(error)) throw error;
        report.failed.push({ path: id, reason: "Its events are damaged. Run `carryon verify`." });
      }
      progress?.(total - left.length + done + 1, total);
    }
    return false;
  };
  while (archive.transaction(commitSome));
}
