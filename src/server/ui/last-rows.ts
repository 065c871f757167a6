import { SessionOutline } from "../../formats/documents/html/outline.ts";
import { type DisplayRow, eventSummary } from "../../formats/documents/html/rows.ts";
import { Branches, detached } from "../../log/branches.ts";
import type { Event } from "../../log/types.ts";
import type { SessionRef } from "../../sessions/catalogue.ts";
import { changesIn } from "../../sessions/changes.ts";
import type { ArchiveStore } from "../../store/archive.ts";
import type { SessionRecord } from "../../store/store.ts";
import { StoredLog } from "../../store/stored-log.ts";

/** A shorter session is read whole about as quickly. */
const MIN_EVENTS = 1000;
const TAIL_LENGTHS = [200, 1000, 5000];
const ENDING_EVENTS = 50;

/** The last rows of the live branch, if the end of a log is enough to know them. */
export function lastRows(tail: Event[], count: number, agent: string): DisplayRow[] | undefined {
  const outline = new SessionOutline(detached(tail), changesIn(agent));
  const rows = outline.rows();
  // Before the first reply stand results whose calls were cut off, and notes from any earlier time.
  const sure = rows.findIndex(({ event }) => event.type === "message" && event.role === "assistant" && !event.injected);
  return sure === -1 || rows.length - sure <= count
    ? undefined
    : rows.slice(-count).map((row) => outline.detailed(row));
}

/** The last rows of a long session from the last blocks in the archive, in a time that does not grow with it. */
export function storedLastRows(
  { archive }: ArchiveStore,
  { id, live, record }: SessionRef,
  count: number,
): DisplayRow[] | undefined {
  if (!record || archive.readings(id).at(-1)?.fingerprint !== (live ?? record.source)?.fingerprint) return undefined;
  const log = new StoredLog(archive, record);
  for (const length of log.length < MIN_EVENTS ? [] : TAIL_LENGTHS) {
    const rows = lastRows(log.tail(length), count, record.header.agent);
    if (rows) return rows;
  }
  return undefined;
}

/** What a person or the model last said in an archived session. */
export function storedEnding({ archive }: ArchiveStore, record: SessionRecord): string {
  const branch = new Branches(detached(new StoredLog(archive, record).tail(ENDING_EVENTS))).live();
  const last = branch.findLast((event) => event.type === "message" && !event.injected);
  return last ? eventSummary(last).text : "";
}
