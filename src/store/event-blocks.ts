import { compress, decompress, decompressAsync, uncompressed, WITH_REFERENCES } from "./compression.ts";
import { expand, placesIn, type SourceMatcher } from "./source-references.ts";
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

/** A stored block that needs no source. It is not compressed again. */
export function withoutReferences(data: Uint8Array, sourceBytes: (hash: string) => Uint8Array | undefined): Uint8Array {
  if (data[0] !== WITH_REFERENCES) return data;
  return uncompressed(expand(decompress(afterHeader(data)), sourcesOf(data).map(sourceBytes)));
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

/** One of a stored block's lines, without decoding the others. `sources` are the stored source blocks, by hash. */
export async function lineIn(
  { firstSeq, data }: EventBlock,
  seq: number,
  sources = new Map<string, Uint8Array | undefined>(),
): Promise<string | undefined> {
  const bytes = await decompressAsync(afterHeader(data));
  let start = 0;
  for (let at = firstSeq; at < seq; at++) {
    start = bytes.indexOf(LINE_FEED, start) + 1;
    if (start === 0) return undefined;
  }
  if (seq < firstSeq) return undefined;
  const end = bytes.indexOf(LINE_FEED, start);
  const line = bytes.subarray(start, end === -1 ? undefined : end);
  if (data[0] !== WITH_REFERENCES) return line.toString();
  const needed = placesIn(line);
  const unpacking = sourcesOf(data).map(async (hash, place) => {
    const stored = needed.has(place) ? sources.get(hash) : undefined;
    return stored && decompressAsync(stored);
  });
  return expand(line, await Promise.all(unpacking)).toString();
}
