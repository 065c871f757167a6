import { CarryonError, hasCode } from "../log/errors.ts";
import { isObject, type JsonObject, MAX_NESTING, nestsDeeperThan, tryParse } from "../log/json.ts";
import type { Damage } from "../log/reading.ts";
import type { SourceFile } from "../log/source.ts";
import { jsonItemsSync } from "./json-items.ts";
import { copies, LINE_FEED, linesOf, utf8Chunks, wholeText } from "./lines.ts";
import { readRange } from "./read-files.ts";

export interface JsonRecord {
  value: JsonObject;
  /** Its position among the file's whole records, from 0. Blank lines and a BOM do not shift it. */
  index: number;
  line: number;
}

/** Where the object that ends the text begins, found by matching brackets backwards. */
function startOfLastObject(text: string, end: number): number {
  if (text[end - 1] !== "}") return -1;
  let depth = 0;
  let inString = false;
  for (let at = end - 1; at >= 0; at--) {
    const character = text[at];
    if (character === '"') {
      let slashes = 0;
      while (text[at - 1 - slashes] === "\\") slashes++;
      if (slashes % 2 === 0) inString = !inString;
    } else if (inString) continue;
    else if (character === "}") depth++;
    else if (character === "{" && --depth === 0) return at;
  }
  return -1;
}

/** For a line where records were appended after a torn one: the whole records, and whether torn text remains. */
function fusedRecords(text: string): { records: JsonObject[]; fragment: boolean } {
  const records: JsonObject[] = [];
  let end = text.length;
  for (let start = startOfLastObject(text, end); start !== -1; start = startOfLastObject(text, end)) {
    const value = tryParse(text.slice(start, end));
    if (!isObject(value)) break;
    records.push(value);
    end = text.slice(0, start).trimEnd().length;
  }
  return { records: records.reverse(), fragment: end > 0 };
}

// A record torn just after an inner object also ends in a whole one. Only records carry one of these keys.
const RECORD_KEYS = ["timestamp", "uuid", "sessionId", "$set"];

/** What can be saved of a line that is not JSON. */
function salvage(line: string, report: (detail: string) => void): JsonObject[] {
  const pieces = line.split("\0");
  if (pieces.length > 1) report("NUL bytes left by a crash were skipped");
  return pieces.filter(Boolean).flatMap((piece) => {
    // Trimming also removes the BOM that joining two files leaves inside the result.
    const text = piece.trim();
    const { records, fragment } = fusedRecords(text);
    if (!fragment) return records;
    report(text.startsWith("{") ? "an unfinished record was skipped" : "a line that is not JSON was skipped");
    return records.filter((record) => RECORD_KEYS.some((key) => key in record));
  });
}

/** How a file starts whose records were saved as one list, as `jq -s` does. */
export const LIST_OF_RECORDS = /^\s*\[\s*\{/;

/** The text of each record: a line, or an item of the file's one list. The file is read only once. */
function* recordTexts(
  { path, chunks }: Pick<SourceFile, "path" | "chunks">,
  report: (detail: string) => void,
): Generator<string> {
  const rest = utf8Chunks(chunks("reuse"), path);
  try {
    const first = rest.next();
    if (first.done) return;
    const all = function* (): Generator<Buffer> {
      yield first.value;
      yield* rest;
    };
    if (!LIST_OF_RECORDS.test(first.value.toString("latin1", 0, 1024))) {
      yield* linesOf({ path, chunks: all });
      return;
    }
    try {
      for (const item of jsonItemsSync(path, copies(all()))) yield item.toString();
    } catch (error) {
      if (!hasCode(error, "damaged_file")) throw error;
      report("the list of records is cut short or damaged after this item");
    }
  } finally {
    rest.return(undefined);
  }
}

/** The records of a JSON Lines file. A damaged line costs that line only, and is reported. */
export function* jsonRecords(
  file: Pick<SourceFile, "path" | "chunks">,
  damaged: (damage: Damage) => void = () => {},
): Generator<JsonRecord> {
  let index = 0;
  let line = 0;
  const report = (detail: string): void => damaged({ file: file.path, line, detail });
  for (const text of recordTexts(file, report)) {
    line++;
    if (text.length <= 1 && text.trim() === "") continue;
    const parsed = tryParse(text);
    if (parsed !== undefined && !isObject(parsed)) report("not a record");
    for (const value of isObject(parsed) ? [parsed] : parsed === undefined ? salvage(text, report) : []) {
      if (text.length > 2 * MAX_NESTING && nestsDeeperThan(value, MAX_NESTING)) {
        report(`nested more than ${MAX_NESTING} levels deep`);
      } else yield { value, index: index++, line };
    }
  }
}

/** A file that is one JSON document. */
export function jsonDocument(file: SourceFile): unknown {
  const value = tryParse(wholeText(file));
  if (value !== undefined && !nestsDeeperThan(value, MAX_NESTING)) return value;
  const fault = value === undefined ? "is cut short or is not JSON" : `nests more than ${MAX_NESTING} levels deep`;
  throw new CarryonError({
    code: "damaged_file",
    message: `${file.path} ${fault}.`,
    remedy: "If its agent is still writing it, try again. Otherwise export or copy the file again.",
  });
}

/** The whole records in a range of a file's bytes: a look at its start or end that costs no more than that. */
export function recordsBetween(path: string, start: number, end: number): JsonObject[] {
  const records: JsonObject[] = [];
  for (const text of linesOf({ path, chunks: () => readRange(path, Math.max(0, start), end, "reuse") })) {
    const value = tryParse(text);
    if (isObject(value)) records.push(value);
  }
  return records;
}

/** The same, last first. Each is parsed only when it is asked for. */
export function* recordsBackwards(path: string, start: number, end: number): Generator<JsonObject> {
  const bytes = Buffer.concat([...utf8Chunks(readRange(path, Math.max(0, start), end), path)]);
  for (let lineEnd = bytes.length; lineEnd > 0; ) {
    const lineFeed = bytes.lastIndexOf(LINE_FEED, lineEnd - 1);
    // An empty line would cost an exception.
    const value = lineEnd - lineFeed > 2 ? tryParse(bytes.toString("utf8", lineFeed + 1, lineEnd)) : undefined;
    if (isObject(value)) yield value;
    lineEnd = lineFeed;
  }
}

/** A file whose records were saved as one list, as lines again. Any other file is returned as it is. */
export function asJsonLines(file: SourceFile): SourceFile {
  const [start] = utf8Chunks(file.chunks(), file.path);
  if (!start || !LIST_OF_RECORDS.test(start.toString("latin1", 0, 1024))) return file;
  const lines = Array.from(jsonRecords(file), ({ value }) => Buffer.from(`${JSON.stringify(value)}\n`));
  return { ...file, size: lines.reduce((sum, line) => sum + line.length, 0), chunks: () => lines };
}
