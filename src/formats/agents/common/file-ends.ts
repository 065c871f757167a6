// Reads the start and the end of a session file, at a cost that does not depend on its size.
import { jsonRecords, recordsBackwards, recordsBetween } from "../../../io/json-lines.ts";
import { readRange, statOf } from "../../../io/read-files.ts";
import type { JsonObject } from "../../../log/json.ts";
import type { SourceFile } from "../../../log/source.ts";
import { isoTime } from "../../../log/text.ts";

const END_BYTES = 64 * 1024;
const MAX_RECORDS_BEFORE_PROMPT = 500;

/** A file in small chunks, for a reader that will stop near its start. */
export function fileStart(path: string): Pick<SourceFile, "path" | "chunks"> {
  const size = statOf(path)?.size ?? 0;
  return {
    path,
    *chunks(memory) {
      for (let at = 0; at < size; at += END_BYTES) yield* readRange(path, at, Math.min(size, at + END_BYTES), memory);
    },
  };
}

/** Shows `summarizer` a JSON Lines file's records up to its first prompt and then, if wanted, those of its last 64 KB. */
export function readEnds<Summarizer extends { see(record: JsonObject): void; hasPrompt: boolean }>(
  path: string,
  summarizer: Summarizer,
  extent?: "start",
): Summarizer {
  const size = statOf(path)?.size ?? 0;
  let offset = 0;
  function* chunks(memory?: "reuse"): Generator<Buffer> {
    for (; offset < size; offset += END_BYTES)
      yield* readRange(path, offset, Math.min(size, offset + END_BYTES), memory);
  }
  for (const { value, index } of jsonRecords({ path, chunks })) {
    summarizer.see(value);
    if (extent && summarizer.hasPrompt) break;
    const inMiddle = offset >= END_BYTES && offset + END_BYTES < size;
    if (inMiddle && (summarizer.hasPrompt || index >= MAX_RECORDS_BEFORE_PROMPT)) {
      for (const record of recordsBetween(path, size - END_BYTES, size)) summarizer.see(record);
      break;
    }
  }
  return summarizer;
}

const FIRST_LOOK_BYTES = 16 * 1024;

export function latestTime(times: Iterable<unknown>): string | undefined {
  let latest: string | undefined;
  for (const value of times) {
    const time = isoTime(value);
    if (time !== undefined && (latest === undefined || time > latest)) latest = time;
  }
  return latest;
}

/** Gives `pick` ever more of a JSON Lines file's last records, newest first, until it finds something or has had `maxBytes`. */
function searchFromEnd<Value>(
  path: string,
  pick: (records: Iterable<JsonObject>) => Value | undefined,
  maxBytes = Infinity,
): Value | undefined {
  const size = statOf(path)?.size ?? 0;
  for (let bytes = FIRST_LOOK_BYTES; size > 0; bytes = Math.min(bytes * 8, maxBytes)) {
    const value = pick(recordsBackwards(path, size - bytes, size));
    if (value !== undefined || bytes >= Math.min(size, maxBytes)) return value;
  }
  return undefined;
}

/** `timesOf` gives the times of what a record says or does, if anything. */
export const lastActivityIn = (path: string, timesOf: (record: JsonObject) => unknown[]): string | undefined =>
  searchFromEnd(path, (records) => latestTime([...records].flatMap(timesOf)));

function firstOf<Value>(
  records: Iterable<JsonObject>,
  read: (record: JsonObject) => Value | undefined,
): Value | undefined {
  for (const record of records) {
    const value = read(record);
    if (value !== undefined) return value;
  }
  return undefined;
}

/** What `read` gives for the newest record that it gives anything for, within the last 2 MB. */
export const newestIn = <Value>(
  path: string | undefined,
  read: (record: JsonObject) => Value | undefined,
): Value | undefined => searchFromEnd(path ?? "", (records) => firstOf(records, read), 2 * 2 ** 20);

const MAX_SCANNED_BYTES = 16 * 1024 * 1024;

/** The records that a file gained between two of its sizes, or the newest of them if it grew by very much. */
export const recordsGained = (path: string, before: number, size: number): JsonObject[] =>
  recordsBetween(path, Math.max(before, size - MAX_SCANNED_BYTES), size);
