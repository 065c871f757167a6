// Event blocks and artifacts that refer to source blocks. No reference leaves this folder, and none outlasts the bytes that it names.
import { LruMap } from "../../io/lru-map.ts";
import { sha256 } from "../../log/ids.ts";
import { fromReferences, MAX_REFERRING_BYTES } from "../artifact-references.ts";
import { compress, compressed, decompress } from "../compression.ts";
import {
  type BlockLines,
  eventBlockOf,
  JOURNAL,
  linesIn,
  MAX_HEADER_BYTES,
  type SourceBytes,
  sourcesOf,
  unpackLines,
  withoutReferences,
  withSources,
} from "../event-blocks.ts";
import { WINDOW_BLOCKS } from "../source-references.ts";
import type { EventBlock } from "../store.ts";
import type { SqliteScope } from "./session-rows.ts";

export const selectSourceBlock = ({ db }: SqliteScope, key: number | null, hash: string): Uint8Array | undefined =>
  db.get("SELECT data FROM source_blocks WHERE session = ? AND hash = ?", key, hash)?.data as Uint8Array | undefined;

/** Unpacked source blocks, by their hash. */
export const sourceCache = (): LruMap<Uint8Array | undefined> => new LruMap(WINDOW_BLOCKS);

/** Unpacks a session's source blocks. Use it in the snapshot or transaction that read what refers to them. */
export function sourceBytesOf(scope: SqliteScope, key: number | null, unpacked = sourceCache()): SourceBytes {
  return (hash) =>
    unpacked.obtain(hash, () => {
      const stored = selectSourceBlock(scope, key, hash);
      return stored && decompress(stored);
    });
}

/** One at a time, since a block grows many times over. */
export function* resolvedBlocks(scope: SqliteScope, key: number | null, blocks: EventBlock[]): Generator<EventBlock> {
  const sourceBytes = sourceBytesOf(scope, key);
  for (const block of blocks) yield { ...block, data: withoutReferences(block.data, sourceBytes) };
}

const BLOCK = "SELECT * FROM event_blocks WHERE session = ? AND chain = ? AND last_seq >= ? ORDER BY last_seq LIMIT 1";

export function selectBlock(
  scope: SqliteScope,
  key: number | null,
  chain: number,
  seq: number,
): EventBlock | undefined {
  return scope.db.snapshot(() => {
    const [block] = resolvedBlocks(scope, key, scope.db.all(BLOCK, key, chain, seq).map(eventBlockOf));
    return block;
  });
}

export function selectBlockLines(
  scope: SqliteScope,
  key: number | null,
  chain: number,
  seq: number,
  unpacked: ReturnType<typeof sourceCache>,
): BlockLines | undefined {
  const row = scope.db.get(BLOCK, key, chain, seq);
  if (!row) return undefined;
  const { firstSeq, count, line } = linesIn(eventBlockOf(row), sourceBytesOf(scope, key, unpacked));
  function lineNow(wanted: number): string | undefined {
    try {
      return line(wanted);
    } catch {
      // Another command may have replaced the source since the block was read. Real damage fails here again.
      const whole = selectBlock(scope, key, chain, wanted);
      return whole && unpackLines(whole.data)[wanted - whole.firstSeq];
    }
  }
  return { firstSeq, count, line: lineNow };
}

const REFERRING_EVENTS = `SELECT 'event_blocks' AS name, rowid AS row, data FROM event_blocks
  WHERE session = ? AND chain > ${JOURNAL} AND instr(substr(data, 1, ${MAX_HEADER_BYTES}), unhex(?))`;
const REFERRING_ARTIFACTS = `SELECT 'artifacts' AS name, a.rowid AS row, data FROM artifact_uses
  CROSS JOIN artifacts a USING (hash) WHERE session = ? AND tenant = ? AND length(data) <= ${MAX_REFERRING_BYTES}`;

/** The block that takes the place of one that had `size` bytes. */
interface Successor {
  hash: string;
  size: number;
}

/**
 * Call it before a source block is deleted. What refers to it then refers to its successor, if that starts with the
 * same bytes, and else gets its text back.
 */
export function releaseSourceBlock(scope: SqliteScope, key: number, hash: string, successor?: Successor): void {
  const { db, tenant } = scope;
  const rows = [...db.all(REFERRING_EVENTS, key, hash), ...db.all(REFERRING_ARTIFACTS, key, tenant)].filter(
    ({ data }) => sourcesOf(data as Uint8Array).includes(hash),
  );
  const next = successor && rows.length > 0 && selectSourceBlock(scope, key, successor.hash);
  const grown = next && sha256(decompress(next).subarray(0, successor.size)) === hash ? successor.hash : undefined;
  const sourceBytes = sourceBytesOf(scope, key);
  const released = (data: Uint8Array, table: unknown): Uint8Array => {
    if (grown)
      return withSources(
        data,
        sourcesOf(data).map((each) => (each === hash ? grown : each)),
      );
    return table === "artifacts"
      ? compress(fromReferences(data, sourceBytes))
      : compressed(withoutReferences(data, sourceBytes));
  };
  for (const { name, row = null, data } of rows) {
    db.run(`UPDATE ${String(name)} SET data = ? WHERE rowid = ?`, released(data as Uint8Array, name), row);
  }
}
