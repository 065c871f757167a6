// Event blocks that refer to source blocks. No reference leaves this folder, and none outlasts the bytes that it names.
import { LruMap } from "../../io/lru-map.ts";
import { sha256 } from "../../log/ids.ts";
import { compressed, decompress } from "../compression.ts";
import {
  eventBlockOf,
  JOURNAL,
  lineIn,
  MAX_HEADER_BYTES,
  sourcesOf,
  withoutReferences,
  withSources,
} from "../event-blocks.ts";
import { WINDOW_BLOCKS } from "../source-references.ts";
import type { EventBlock } from "../store.ts";
import type { Scope } from "./session-rows.ts";

export const selectSourceBlock = ({ db }: Scope, key: number | null, hash: string): Uint8Array | undefined =>
  db.get("SELECT data FROM source_blocks WHERE session = ? AND hash = ?", key, hash)?.data as Uint8Array | undefined;

/** Makes a session's stored blocks stand alone. Use it in the snapshot or transaction that read them. */
export function blockResolver(scope: Scope, key: number | null): (data: Uint8Array) => Uint8Array {
  const unpacked = new LruMap<Uint8Array | undefined>(WINDOW_BLOCKS);
  const sourceBytes = (hash: string): Uint8Array | undefined =>
    unpacked.obtain(hash, () => {
      const stored = selectSourceBlock(scope, key, hash);
      return stored && decompress(stored);
    });
  return (data) => withoutReferences(data, sourceBytes);
}

/** One at a time, since a block grows many times over. */
export function* resolvedBlocks(scope: Scope, key: number | null, blocks: EventBlock[]): Generator<EventBlock> {
  const resolve = blockResolver(scope, key);
  for (const block of blocks) yield { ...block, data: resolve(block.data) };
}

const BLOCK = "SELECT * FROM event_blocks WHERE session = ? AND chain = ? AND last_seq >= ? ORDER BY last_seq LIMIT 1";

export function selectBlock(scope: Scope, key: number | null, chain: number, seq: number): EventBlock | undefined {
  return scope.db.snapshot(() => {
    const [block] = resolvedBlocks(scope, key, scope.db.all(BLOCK, key, chain, seq).map(eventBlockOf));
    return block;
  });
}

export async function selectLine(
  scope: Scope,
  key: number | null,
  chain: number,
  seq: number,
): Promise<string | undefined> {
  return scope.db.snapshot(() => {
    const [block] = scope.db.all(BLOCK, key, chain, seq).map(eventBlockOf);
    return (
      block &&
      lineIn(block, seq, new Map(sourcesOf(block.data).map((hash) => [hash, selectSourceBlock(scope, key, hash)])))
    );
  });
}

/** The block that takes the place of one that had `size` bytes. */
interface Successor {
  hash: string;
  size: number;
}

/**
 * Call it before a source block is deleted. What refers to it then refers to its successor, if that starts with the
 * same bytes, and else gets its text back.
 */
export function releaseSourceBlock(scope: Scope, key: number, hash: string, successor?: Successor): void {
  const { db } = scope;
  const sql = `SELECT rowid AS row, data FROM event_blocks
               WHERE session = ? AND chain > ${JOURNAL} AND instr(substr(data, 1, ${MAX_HEADER_BYTES}), unhex(?))`;
  const rows = db.all(sql, key, hash).filter(({ data }) => sourcesOf(data as Uint8Array).includes(hash));
  const next = successor && rows.length > 0 && selectSourceBlock(scope, key, successor.hash);
  const grown = next && sha256(decompress(next).subarray(0, successor.size)) === hash ? successor.hash : undefined;
  const resolve = blockResolver(scope, key);
  for (const { row = null, data } of rows) {
    const before = data as Uint8Array;
    const after = grown
      ? withSources(
          before,
          sourcesOf(before).map((each) => (each === hash ? grown : each)),
        )
      : compressed(resolve(before));
    db.run("UPDATE event_blocks SET data = ? WHERE rowid = ?", after, row);
  }
}
