import { compress, decompress, uncompressed, WITH_REFERENCES } from "./compression.ts";
import { expand, type SourceMatcher } from "./source-references.ts";
import type { EventBlock, LineRange } from "./store.ts";

/** The journal's chain. Each reading is the chain with its own number. */
export const JOURNAL = 0;

const BLOCK_BYTES = 256 * 1024;
const LINE_FEED = 0x0a;

// A block with references is its tag, the number of source blocks, their hashes, and then an ordinary block.
const HASH_BYTES = 32;
/** One more line adds at most the matcher's window, which keeps the number below 128. */
const ENOUGH_SOURCE_BLOCKS = 64;
export const MAX_HEADER_BYTES = 2 + 128 * HASH_BYTES;

export const withHeader = (hashes: string[], rest: Uint8Array): Buffer =>
  Buffer.concat([Buffer.of(WITH_REFERENCES, hashes.length), Buffer.from(hashes.join(""), "hex"), rest]);

/** The hashes of the source blocks that a stored block refers to. */
export function sourcesOf(data: Uint8Array): string[] {
  if (data[0] !== WITH_REFERENCES) return [];
  const hashes = Buffer.from(data.subarray(2, 2 + (data[1] ?? 0) * HASH_BYTES));
  return hashes.toString("hex").match(/.{64}/g) ?? [];
}

const afterHeader = (data: Uint8Array): Uint8Array =>
  data[0] === WITH_REFERENCES ? data.subarray(2 + (data[1] ?? 0) * HASH_BYTES) : data;

/** The same block, referring to other source blocks that start with the same bytes. */
export const withSources = (data: Uint8Array, hashes: string[]): Buffer => withHeader(hashes, afterHeader(data));

/** The bytes of the source block with this hash. */
export type SourceBytes = (hash: string) => Uint8Array | undefined;

/** A stored block that needs no source. It is not compressed again. */
export function withoutReferences(data: Uint8Array, sourceBytes: SourceBytes): Uint8Array {
  if (data[0] !== WITH_REFERENCES) return data;
  const sources = sourcesOf(data).map(sourceBytes);
  return uncompressed(expand(decompress(afterHeader(data)), (place) => sources[place]));
}

interface PackOptions {
  /** With it, only the archive that holds its source blocks can unpack the result. */
  matcher?: SourceMatcher;
  /** Sees each line with its UTF-8 bytes, which last only for the call. */
  encoded?: (line: string, bytes: Uint8Array) => void;
}

export function packLines(
  lines: Iterable<string>,
  firstSeq: number,
  { matcher, encoded }: PackOptions = {},
): EventBlock[] {
  const blocks: EventBlock[] = [];
  let buffer = Buffer.alloc(0);
  let block = { firstSeq, count: 0, hashes: [] as string[], used: 0, fullSize: 0 };
  const flush = (): void => {
    const { count, hashes, used } = block;
    if (count === 0) return;
    const data = compress(buffer.subarray(0, used - 1));
    blocks.push({ firstSeq: block.firstSeq, count, data: hashes.length > 0 ? withHeader(hashes, data) : data });
    block = { firstSeq: block.firstSeq + count, count: 0, hashes: [], used: 0, fullSize: 0 };
  };
  for (const line of lines) {
    const needed = block.used + 1 + (line.length > BLOCK_BYTES ? Buffer.byteLength(line) : 3 * line.length);
    if (needed > buffer.length) {
      const larger = Buffer.allocUnsafe(needed + block.used);
      buffer.copy(larger, 0, 0, block.used);
      buffer = larger;
    }
    const bytes = buffer.subarray(block.used, block.used + buffer.write(line, block.used));
    encoded?.(line, bytes);
    block.used += matcher?.shorten(bytes, block.hashes) ?? bytes.length;
    buffer[block.used++] = LINE_FEED;
    block.count++;
    block.fullSize += bytes.length;
    if (block.fullSize >= BLOCK_BYTES || block.hashes.length >= ENOUGH_SOURCE_BLOCKS) flush();
  }
  flush();
  return blocks;
}

export const unpackLines = (data: Uint8Array): string[] => decompress(data).toString().split("\n");

/** From a row of `event_blocks`, in either database. */
export const eventBlockOf = (row: Record<string, unknown>): EventBlock => ({
  firstSeq: Number(row.last_seq) - Number(row.count) + 1,
  count: Number(row.count),
  data: row.data as Uint8Array,
});

/** The lines after `after` in these blocks, which follow each other. */
export function linesAfter(
  blocks: Iterable<EventBlock>,
  { after = 0, limit, maxBytes = Infinity }: LineRange,
): string[] {
  const lines: string[] = [];
  let bytes = 0;
  for (const { firstSeq, data } of blocks) {
    if (lines.length === limit || bytes >= maxBytes) break;
    for (const line of unpackLines(data).slice(Math.max(0, after - firstSeq + 1))) {
      if (maxBytes < Infinity) bytes += Buffer.byteLength(line);
      if (lines.length === limit || (bytes > maxBytes && lines.length > 0)) return lines;
      lines.push(line);
    }
  }
  return lines;
}

/** A block whose lines are decoded one at a time. */
export interface BlockLines extends Omit<EventBlock, "data"> {
  line: (seq: number) => string | undefined;
}

/** A line asks only for the source blocks that it refers to, since unpacking them is most of the work. */
export function linesIn({ firstSeq, count, data }: EventBlock, sourceBytes: SourceBytes): BlockLines {
  const bytes = decompress(afterHeader(data));
  const hashes = sourcesOf(data);
  const starts = [0];
  function line(seq: number): string | undefined {
    const index = seq - firstSeq;
    for (let at = starts.at(-1) ?? 0; starts.length <= index + 1 && at <= bytes.length; starts.push(at)) {
      at = bytes.indexOf(LINE_FEED, at) + 1 || bytes.length + 1;
    }
    const [start, next] = [starts[index], starts[index + 1]];
    if (start === undefined || next === undefined) return undefined;
    const stored = bytes.subarray(start, next - 1);
    return (hashes.length > 0 ? expand(stored, (place) => sourceBytes(hashes[place] ?? "")) : stored).toString();
  }
  return { firstSeq, count, line };
}
