import { eventOf } from "../log/chain.ts";
import type { ArchiveDatabase } from "../store/archive.ts";
import { JOURNAL } from "../store/event-blocks.ts";
import type { SavePlan, ReadingPlan } from "./plan.ts";
import { indexUpdate } from "./search/entries.ts";

/** Call it before reading anything that a plan depends on. */
export const planBasis = (archive: ArchiveDatabase, id: string): string =>
  `${archive.forgetting.current().erasures} ${archive.changeStamp(id)}`;

/** Indexes the journal's new events. Call it inside a transaction. */
export function indexJournal(archive: ArchiveDatabase, id: string): void {
  const record = archive.session(id);
  if (!record) return;
  const indexed = archive.progress.indexedJournalCount(id);
  const events = archive.lines(id, JOURNAL, indexed).map(eventOf);
  const update = indexUpdate(JOURNAL, events, (hash) => archive.artifact(hash), record.cwd);
  archive.index.add(id, update);
  archive.progress.setIndexedJournalCount(id, indexed + events.length);
}

function writeReading(archive: ArchiveDatabase, id: string, plan: ReadingPlan): void {
  const { version: sourceVersion = 0, fingerprint = "" } = archive.session(id)?.source ?? {};
  const info = { ...plan.info, sourceVersion, fingerprint };
  const earlier = archive.readings(id);
  archive.saveReading({ session: id, info, blocks: plan.blocks });
  // Events that only an earlier version of the source had stay in the index. Repeated events are indexed once.
  if (earlier.length > 0 && earlier.length < info.number) {
    const repeated = plan.index.entries.map(({ contentHash }) => contentHash);
    archive.index.removeByContent(id, repeated);
    for (const reading of earlier) {
      if (sourceVersion > 0 && reading.sourceVersion === sourceVersion) archive.index.remove(id, reading.number);
    }
  }
  archive.index.add(id, plan.index);
  archive.progress.setRead(id, info);
}

/** Writes a plan that was made inside the present transaction. */
export function writePlan(
  archive: ArchiveDatabase,
  { row, source, reading, journal, artifacts }: Omit<SavePlan, "basis">,
): void {
  const { id } = row.header;
  archive.createSession(row);
  if (source) archive.saveSource({ ...source, session: row });
  else if (reading) archive.updateListing(id, row);
  archive.addArtifacts(id, artifacts, reading?.referringArtifacts);
  if (reading) writeReading(archive, id, reading);
  if (journal?.length) {
    archive.appendJournal(id, journal);
    indexJournal(archive, id);
  }
}

/** Writes plans in one transaction. Returns the plans that it skipped because another command changed their session. */
export const commitPlans = (archive: ArchiveDatabase, plans: SavePlan[]): SavePlan[] =>
  archive.transaction(() =>
    plans.filter((plan) => {
      const isOutdated = planBasis(archive, plan.row.header.id) !== plan.basis;
      if (!isOutdated) writePlan(archive, plan);
      return isOutdated;
    }),
  );
