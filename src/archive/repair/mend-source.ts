import { sha256 } from "../../log/ids.ts";
import { bytesOf, type Source, type SourceFile } from "../../log/source.ts";
import type { ArchiveDatabase } from "../../store/archive.ts";
import { compress, decompress } from "../../store/compression.ts";
import { BLOCK_BYTES, hashesOf, unpackSource } from "../../store/source-blocks.ts";
import type { PackedFile, SourceInfo } from "../../store/store.ts";
import { unlessDamaged } from "./mend-chain.ts";

/** A session in some archive. */
export interface SessionCopy {
  archive: ArchiveDatabase;
  id: string;
}

export interface MendedSource {
  source: Source;
  /** The number that no copy had. A line break stands for each lost block, so that readers lose only those lines. */
  lostBytes: number;
  totalBytes: number;
}

const GAP = compress(Buffer.from("\n"));

function isBlock(data: Uint8Array | undefined, hash: string): data is Uint8Array {
  const bytes = data && unlessDamaged(() => decompress(data));
  return !!bytes && sha256(bytes) === hash;
}

/** A file that has only grown since still holds each block at its old place. */
function* blocksAt(file: SourceFile, { size, blocks }: PackedFile): Generator<[hash: string, bytes: Uint8Array]> {
  const bytes = bytesOf(file).subarray(0, size);
  for (const [index, hash] of blocks.entries()) {
    const block = bytes.subarray(index * BLOCK_BYTES, (index + 1) * BLOCK_BYTES);
    if (sha256(block) === hash) yield [hash, block];
  }
}

/** Puts one version of a source together, block by block, from archives and from files. Hashes decide what is right. */
export function mendSource(
  { format, files }: SourceInfo & { files: PackedFile[] },
  copies: SessionCopy[],
  otherFiles: () => SourceFile[],
): MendedSource {
  const blocks = new Map<string, Uint8Array>();
  for (const { archive, id } of copies) {
    const wanted = hashesOf(files).filter((hash) => !blocks.has(hash));
    for (const [hash, data] of archive.sourceBlocks(id, wanted)) if (isBlock(data, hash)) blocks.set(hash, data);
  }
  let lostBytes = 0;
  const mended = files.map((file): PackedFile => {
    const isLacking = file.blocks.some((hash) => !blocks.has(hash));
    for (const other of isLacking ? otherFiles().filter(({ path }) => path === file.path) : []) {
      for (const [hash, bytes] of blocksAt(other, file)) if (!blocks.has(hash)) blocks.set(hash, compress(bytes));
    }
    const gaps = file.blocks.flatMap((hash, index) =>
      blocks.has(hash) ? [] : Math.min(BLOCK_BYTES, file.size - index * BLOCK_BYTES),
    );
    const lost = gaps.reduce((sum, size) => sum + size, 0);
    lostBytes += lost;
    return { ...file, size: file.size - lost + gaps.length };
  });
  for (const hash of hashesOf(files)) if (!blocks.has(hash)) blocks.set(hash, GAP);
  const totalBytes = files.reduce((sum, { size }) => sum + size, 0);
  return { source: unpackSource({ format, files: mended, blocks }), lostBytes, totalBytes };
}
