// A rollout is one file of a thread. This module hides its compression and the differences between its envelopes.
import { jsonRecords } from "../../../io/json-lines.ts";
import { copies } from "../../../io/lines.ts";
import { isZstd, unzstd } from "../../../io/zstd.ts";
import { CarryonError } from "../../../log/errors.ts";
import { asNumber, asObject, asString, isObject, type JsonObject } from "../../../log/json.ts";
import type { Damage, Summary } from "../../../log/reading.ts";
import type { SourceFile } from "../../../log/source.ts";
import { isoTime } from "../../../log/text.ts";

export const FORMAT = "codex";

export type RolloutFile = Pick<SourceFile, "path" | "chunks">;

export interface RolloutLine {
  type: string;
  payload: JsonObject;
  /** Codex's notes on an item, which no model sees. Ours are under `carryon`. */
  metadata: JsonObject;
  time: unknown;
  /** Counts on through the files of a paginated thread. */
  ordinal: number | undefined;
  index: number;
  /** Its line in the file, from 1. */
  line: number;
  record: JsonObject;
}

export interface RolloutHeader {
  id: string;
  time: string | undefined;
  cwd: string | undefined;
  version: string | undefined;
  git: Summary["git"];
  provider: string | undefined;
  historyMode: string;
  forkedFrom: string | undefined;
  isSubagent: boolean;
  parent: string | undefined;
  /** The rollout that this one continues, and the first of its ordinals that is left out. */
  base: { rolloutId: string; end: number } | undefined;
  /** In a sub-agent's file, the ordinal at which the copy of its parent's history ends. */
  ownFrom: number | undefined;
}

/** The file's bytes, decompressed if need be. What precedes a damaged block is still read. */
export function* plainChunks(
  file: RolloutFile,
  damaged?: (damage: Damage) => void,
  memory?: "reuse",
): Generator<Uint8Array> {
  const source = file.chunks(memory)[Symbol.iterator]();
  try {
    const first = source.next();
    if (first.done) return;
    const chunks = (function* () {
      yield first.value;
      for (let next = source.next(); !next.done; next = source.next()) yield next.value;
    })();
    yield* isZstd(first.value) ? unzstd(copies(chunks)) : chunks;
  } catch (error) {
    if (!(error instanceof CarryonError) || error.code !== "damaged_file") throw error;
    damaged?.({ file: file.path, detail: "the compressed data is damaged or cut short; what precedes that was read" });
  } finally {
    source.return?.();
  }
}

export const isBareHeader = (record: JsonObject): boolean =>
  record.type === undefined &&
  typeof record.id === "string" &&
  typeof record.timestamp === "string" &&
  Object.keys(record).every((key) => ["id", "timestamp", "instructions", "git"].includes(key));

// The first format had no envelope: a header, then bare items between state markers.
function bareType(record: JsonObject): string {
  if (record.record_type === "state") return "state";
  if (isBareHeader(record)) return "session_meta";
  return typeof record.type === "string" && !("timestamp" in record) ? "response_item" : "";
}

const NOTHING: JsonObject = {};

export function* rolloutLines(file: RolloutFile, damaged?: (damage: Damage) => void): Generator<RolloutLine> {
  const plain = { path: file.path, chunks: (memory?: "reuse") => plainChunks(file, damaged, memory) };
  for (const { value: record, index, line } of jsonRecords(plain, damaged)) {
    const { payload, metadata } = record;
    yield {
      type: isObject(payload) ? (asString(record.type) ?? "") : bareType(record),
      payload: isObject(payload) ? payload : record,
      metadata: isObject(metadata) ? metadata : NOTHING,
      time: record.timestamp,
      ordinal: asNumber(record.ordinal),
      index,
      line,
      record,
    };
  }
}

export function headerFrom({ type, payload, time }: RolloutLine): RolloutHeader | undefined {
  const id = asString(payload.id);
  if (type !== "session_meta" || !id) return undefined;
  const source = asObject(payload.source);
  const base = asObject(payload.history_base);
  const git = asObject(payload.git);
  const baseId = asString(base.thread_id);
  return {
    id,
    time: isoTime(payload.timestamp) ?? isoTime(time),
    cwd: asString(payload.cwd),
    version: asString(payload.cli_version),
    git: payload.git
      ? { branch: asString(git.branch), commit: asString(git.commit_hash), url: asString(git.repository_url) }
      : undefined,
    provider: asString(payload.model_provider),
    historyMode: asString(payload.history_mode) ?? "legacy",
    forkedFrom: asString(payload.forked_from_id),
    isSubagent: "subagent" in source || "internal" in source,
    parent: asString(payload.parent_thread_id ?? asObject(asObject(source.subagent).thread_spawn).parent_thread_id),
    base: baseId ? { rolloutId: baseId, end: asNumber(base.end_ordinal_exclusive) ?? Infinity } : undefined,
    ownFrom: asNumber(payload.subagent_history_start_ordinal),
  };
}

/** Undefined when the file's first record is lost. */
export function headerOf(file: RolloutFile): RolloutHeader | undefined {
  const [first] = rolloutLines(file);
  return first && headerFrom(first);
}

const UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";
const NAME = new RegExp(`(?:^|[\\\\/])rollout-[\\dT-]{10,19}-(${UUID})(?:_(${UUID}))?\\.jsonl(?:\\.zst)?$`);

export interface RolloutName {
  threadId: string;
  /** The thread's id for its first file. Each rewind starts a file with an id of its own. */
  rolloutId: string;
}

export function nameOf(path: string): RolloutName | undefined {
  const [, threadId, rolloutId] = NAME.exec(path) ?? [];
  return threadId ? { threadId, rolloutId: rolloutId ?? threadId } : undefined;
}

/** Orders one thread's files by the time that starts a rewind's id. A file's name has only local time. */
export function byAge(a: RolloutName, b: RolloutName): number {
  const rank = ({ threadId, rolloutId }: RolloutName): string => (threadId === rolloutId ? "" : rolloutId);
  return Number(rank(a) > rank(b)) - Number(rank(a) < rank(b));
}
