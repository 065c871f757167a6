import { sha256 } from "../log/ids.ts";
import type { Source, SourceFile } from "../log/source.ts";
import type { ArchiveStore } from "./archive.ts";
import { compressAsync, decompress } from "./compression.ts";
import { archiveDamaged } from "./errors.ts";
import type { PackedFile, PackedSource } from "./store.ts";

// Blocks start at fixed offsets and are stored by hash, so a file that grew costs only its new end.
export const BLOCK_BYTES = 256 * 1024;
const IN_FLIGHT = 8;

export const hashesOf = (files: PackedFile[]): string[] => files.flatMap((file) => file.blocks);

/** Whether `files` are at least as long as `earlier`. Another writer may have saved a longer state meanwhile. */
export function covers(files: PackedFile[], earlier: PackedFile[]): boolean {
  const sizes = new Map(files.map((file) => [file.path, file.size]));
  return earlier.every(({ path, size }) => (sizes.get(path) ?? -1) >= size);
}

/** With `"reuse"`, a block may be overwritten by the next. */
export function* blocksOf(file: SourceFile, memory?: "reuse"): Generator<Uint8Array> {
  let rest: Uint8Array = new Uint8Array(0);
  for (const chunk of file.chunks(memory)) {
    rest = rest.length === 0 ? chunk : Buffer.concat([rest, chunk]);
    for (; rest.length >= BLOCK_BYTES; rest = rest.subarray(BLOCK_BYTES)) yield rest.subarray(0, BLOCK_BYTES);
    if (memory) rest = Buffer.from(rest);
  }
  if (rest.length > 0) yield rest;
}

export interface PackResult {
  source: PackedSource;
  /** Every earlier file is still there, and starts with the bytes that it had. */
  onlyGrew: boolean;
}

/**
 * Compresses the blocks of a source that its `earlier` version does not have. It returns once all are hashed, with the
 * last ones still being compressed on other cores: `source.blocks` is whole only after `done`.
 */
export async function startPacking(
  { format, files }: Source,
  earlier: PackedFile[] = [],
  pack = compressAsync,
): Promise<PackResult & { done: Promise<unknown> }> {
  const known = new Set(earlier.flatMap((file) => file.blocks));
  const unmatched = new Map(earlier.map((file) => [file.path, file]));
  const source: PackedSource = { format, files: [], blocks: new Map() };
  const jobs: Promise<unknown>[] = [];
  for (const file of files) {
    const before = unmatched.get(file.path);
    const packed: PackedFile = { path: file.path, size: 0, mtimeMs: file.mtimeMs, blocks: [] };
    let matching = 0;
    // Most of a file that was saved before needs only hashing.
    for (const block of blocksOf(file, before && "reuse")) {
      const hash = sha256(block);
      const oldLength = (before?.size ?? 0) - packed.size;
      const oldHash = before?.blocks[packed.blocks.length];
      if (oldHash && oldHash === (oldLength < block.length ? sha256(block.subarray(0, oldLength)) : hash)) matching++;
      packed.blocks.push(hash);
      packed.size += block.length;
      if (known.has(hash)) continue;
      known.add(hash);
      jobs.push(pack(before ? Buffer.from(block) : block).then((data) => source.blocks.set(hash, data)));
      if (jobs.length >= IN_FLIGHT) await jobs.shift();
    }
    if (before?.blocks.length === matching) unmatched.delete(file.path);
    source.files.push(packed);
  }
  return { source, onlyGrew: unmatched.size === 0, done: Promise.all(jobs) };
}

export async function packSource(...args: Parameters<typeof startPacking>): Promise<PackResult> {
  const { done, ...result } = await startPacking(...args);
  await done;
  return result;
}

/** Decompresses a block at a time, when it is read. */
export function unpackSource({ format, files, blocks }: PackedSource): Source {
  const [main, ...others] = files.map(
    ({ blocks: hashes, ...file }): SourceFile => ({
      ...file,
      *chunks() {
        for (const hash of hashes) {
          const block = blocks.get(hash);
          if (!block) throw archiveDamaged(`a part of ${file.path} is missing`);
          yield decompress(block);
        }
      },
    }),
  );
  if (!main) throw archiveDamaged("a source has no files");
  return { format, files: [main, ...others] };
}

export function packedSource({ archive }: ArchiveStore, session: string, version?: number): PackedSource | undefined {
  // Between two separate reads, a source that grew could have its last block replaced.
  return archive.snapshot(() => {
    const stored = archive.sourceFiles(session, version);
    return stored && { ...stored, blocks: archive.sourceBlocks(session, new Set(hashesOf(stored.files))) };
  });
}

export function archivedSource(store: ArchiveStore, session: string, version?: number): Source | undefined {
  const packed = packedSource(store, session, version);
  return packed && unpackSource(packed);
}
