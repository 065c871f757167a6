import type { Agent, FileSample } from "../formats/agents/common/agent.ts";
import { AGENTS } from "../formats/agents/registry.ts";
import { jsonRecords, LIST_OF_RECORDS } from "../io/json-lines.ts";
import { MAX_LINE_BYTES, utf8Chunks, wholeText } from "../io/lines.ts";
import { diskFile } from "../io/read-files.ts";
import { isZstd, unzstd } from "../io/zstd.ts";
import { CarryonError } from "../log/errors.ts";
import { isObject, type JsonObject, tryParse } from "../log/json.ts";

const SAMPLE_BYTES = 256 * 1024;
const SAMPLE_RECORDS = 40;
const MAX_BAD_LINES = 40;

function startOf(chunks: Iterable<Uint8Array>): Buffer {
  const pieces: Uint8Array[] = [];
  let size = 0;
  for (const chunk of chunks) {
    pieces.push(chunk);
    size += chunk.length;
    if (size >= SAMPLE_BYTES) break;
  }
  return Buffer.concat(pieces).subarray(0, SAMPLE_BYTES);
}

function firstRecords(path: string, chunks: () => Iterable<Uint8Array>): JsonObject[] {
  const records: JsonObject[] = [];
  const enough = new Error("not JSON Lines");
  let badLines = 0;
  const damaged = (): void => {
    if (++badLines > MAX_BAD_LINES) throw enough;
  };
  try {
    for (const { value } of jsonRecords({ path, chunks }, damaged)) if (records.push(value) === SAMPLE_RECORDS) break;
  } catch (error) {
    // An oversized record after the first is for the file's reader to report.
    const isOversized = records.length > 0 && error instanceof CarryonError && error.code === "too_large";
    if (error !== enough && !isOversized) throw error;
  }
  return records;
}

export function sampleOf(path: string): FileSample {
  const file = diskFile(path);
  const isCompressed = isZstd(startOf(file.chunks()));
  const chunks = (): Iterable<Uint8Array> => (isCompressed ? unzstd(file.chunks()) : file.chunks());
  const text = startOf(utf8Chunks(chunks(), path)).toString();
  // An indented document and a binary file have no records, and may have no end of line either.
  const mayHaveRecords = /^[\s\0]*(\{"|\{ ")/.test(text) || /^\{"/m.test(text) || LIST_OF_RECORDS.test(text);
  const records = mayHaveRecords ? firstRecords(path, chunks) : [];
  const mayBeDocument = /^\s*\{/.test(text) && !isCompressed && file.size <= MAX_LINE_BYTES;
  let parsed: { value: unknown } | undefined;
  return {
    path,
    text,
    records,
    get document() {
      if (!mayBeDocument || records.length > 1) return undefined;
      parsed ??= { value: tryParse(wholeText(file)) };
      return isObject(parsed.value) ? parsed.value : undefined;
    },
  };
}

export function agentOf(sample: FileSample): Agent | undefined {
  const first = AGENTS.find((agent) => agent.recognizes(sample));
  return first && (AGENTS.find((agent) => agent.forkOf === first.name && agent.recognizes(sample)) ?? first);
}

/** Says what a file is instead of a session. */
export function unknownFile(sample: FileSample): CarryonError {
  const { path, text, records } = sample;
  const remedy = "Name a session file, or run `carryon list` and give an id.";
  const error = (code: string, fault: string, advice = remedy): CarryonError =>
    new CarryonError({ code, message: `${path} ${fault}.`, remedy: advice });
  if (!/[^\s\0]/.test(text)) return error("empty_file", "is empty");
  if (text.startsWith("SQLite format 3")) {
    return error("unknown_format", "is a database, not one session", "Run `carryon list` and give a session's id.");
  }
  if (records.length === 0 && text.includes("\0")) return error("binary_file", "is a binary file, not a session");
  if (/^\s*(```|\/\/|\/\*)/.test(text) && text.includes('":')) {
    return error("unknown_format", "is not valid JSON: it starts with a comment or a code fence");
  }
  if (/^\s*\{/.test(text) && records.length === 0 && !sample.document)
    return error("unknown_format", "is cut short or is not valid JSON");
  const agents = AGENTS.map((agent) => agent.title).join(", ");
  return error("unknown_format", `is not a session in a format that Carryon knows (${agents})`);
}
