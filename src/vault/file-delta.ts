// A source's file as pieces of its earlier state and new bytes, and back.
import { sha256 } from "../log/ids.ts";
import { compress, decompress } from "../store/compression.ts";
import { BLOCK_BYTES } from "../store/source-blocks.ts";
import type { PackedFile } from "../store/store.ts";
import { BlockCutter, type SourceBlocks } from "./source-blocks.ts";
import type { FileUpdate, Piece } from "./update.ts";

/** Adds a part to the object, and returns its index. */
export type AddPart = (stored: Uint8Array) => number;

/** A file's runs of lines, in order. The archive drops a rewritten file's old bytes, so changes are found by these. */
export type Runs = [hash: string, size: number][];

export interface SentFile extends PackedFile {
  runs?: Runs;
}

const AVERAGE_RUN = 8192;
const MAX_RUN = 32_768;

/** Whether a run ends after a line depends on that line alone, so an edit moves no later boundary. */
function* runsOf(bytes: Buffer): Generator<Buffer> {
  for (let start = 0, line = 0; line < bytes.length; ) {
    const window = bytes.subarray(line, line + MAX_RUN);
    const size = window.indexOf(0x0a) + 1 || window.length;
    let mix = size;
    for (let at = 0; at < size; at += 1 + (size >> 6)) mix = Math.imul(mix ^ (window[at] ?? 0), 0x9e3779b1);
    line += size;
    if ((mix >>> 12) % AVERAGE_RUN >= size && line - start < MAX_RUN && line < bytes.length) continue;
    yield bytes.subarray(start, line);
    start = line;
  }
}

const runHash = (run: Buffer): string => sha256(run).slice(0, 24);

function changedRuns(runs: Buffer[], now: Runs, before: Runs, addPart: AddPart): Piece[] {
  const offsets = new Map<string, number>();
  before.reduce((offset, [hash, size]) => (offsets.set(hash, offset), offset + size), 0);
  const pieces: Piece[] = [];
  let fresh: Buffer[] = [];
  const flush = (): void => {
    const bytes = Buffer.concat(fresh);
    if (bytes.length > 0) pieces.push({ part: addPart(compress(bytes)), size: bytes.length });
    fresh = [];
  };
  for (const [index, run] of runs.entries()) {
    const offset = offsets.get(now[index]?.[0] ?? "");
    if (offset === undefined) {
      fresh.push(run);
      continue;
    }
    flush();
    const last = pieces.at(-1);
    if (last && "offset" in last && last.offset + last.size === offset) last.size += run.length;
    else pieces.push({ offset, size: run.length });
  }
  flush();
  return pieces;
}

/** The first `kept` bytes come from the base, and so does any block that the base has in the same place. */
function changedBlocks(
  file: PackedFile,
  base: PackedFile | undefined,
  kept: number,
  blocks: SourceBlocks,
  addPart: AddPart,
): Piece[] {
  const pieces: Piece[] = kept > 0 ? [{ offset: 0, size: kept }] : [];
  for (const [index, hash] of file.blocks.entries()) {
    const offset = index * BLOCK_BYTES;
    const size = Math.min(BLOCK_BYTES, file.size - offset);
    if (offset + size <= kept) continue;
    if (offset >= kept && base?.blocks[index] === hash) {
      pieces.push({ offset, size });
      continue;
    }
    // Unpacked in any case, so that a damaged block never reaches the vault.
    const bytes = blocks.bytes(hash).subarray(Math.max(0, kept - offset));
    if (offset < kept) pieces.push({ part: addPart(compress(bytes)), size: bytes.length });
    else pieces.push({ part: addPart(blocks.stored(hash)), size, sha256: hash });
  }
  return pieces;
}

/** `changesInPlace` is for an agent that rewrites its documents or rows, where others append. */
export function encodeFile(
  file: PackedFile,
  base: SentFile | undefined,
  { blocks, addPart, changesInPlace }: { blocks: SourceBlocks; addPart: AddPart; changesInPlace: boolean },
): { update: FileUpdate; sent: SentFile } {
  const { path, size, mtimeMs } = file;
  const kept = base && blocks.startsWith(file, base) ? base.size : 0;
  const isSame = base !== undefined && kept === size;
  const needsRuns = changesInPlace && !isSame && size > MAX_RUN;
  const runs = needsRuns ? [...runsOf(Buffer.concat(file.blocks.map((hash) => blocks.bytes(hash))))] : undefined;
  const now = runs?.map((run): Runs[number] => [runHash(run), run.length]);
  const pieces =
    runs && now && base?.runs && kept === 0
      ? changedRuns(runs, now, base.runs, addPart)
      : changedBlocks(file, base, kept, blocks, addPart);
  return { update: { path, size, mtimeMs, pieces }, sent: { ...file, runs: isSame ? base.runs : now } };
}

export function decodeFile(
  { pieces, ...file }: FileUpdate,
  base: PackedFile | undefined,
  parts: Uint8Array[],
  blocks: SourceBlocks,
): PackedFile {
  const cutter = new BlockCutter(blocks);
  for (const piece of pieces) {
    const isLast = piece === pieces.at(-1);
    if ("part" in piece) {
      const part = parts[piece.part] ?? Buffer.of();
      if (piece.sha256 === undefined) cutter.write(decompress(part));
      else {
        blocks.addStored(piece.sha256, part);
        cutter.writeBlock(piece.sha256, piece.size, isLast);
      }
      continue;
    }
    const end = piece.offset + piece.size;
    for (let start = piece.offset - (piece.offset % BLOCK_BYTES); start < end; start += BLOCK_BYTES) {
      const hash = base?.blocks[start / BLOCK_BYTES] ?? "";
      const size = Math.min(BLOCK_BYTES, (base?.size ?? 0) - start);
      if (start >= piece.offset && start + size <= end) cutter.writeBlock(hash, size, isLast && start + size === end);
      else cutter.write(blocks.bytes(hash).subarray(Math.max(0, piece.offset - start), end - start));
    }
  }
  return { ...file, blocks: cutter.end() };
}
