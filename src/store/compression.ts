import { promisify } from "node:util";
import { brotliCompress, brotliCompressSync, brotliDecompressSync, constants } from "node:zlib";
import { archiveDamaged } from "./errors.ts";

// The first byte of a stored block says how the rest is encoded.
const PLAIN = 0;
const BROTLI = 1;
/** Lines that refer to their source, which only event-blocks.ts can unpack. */
export const WITH_REFERENCES = 2;
/** Below this, compressing costs more time than the space is worth. */
const MIN_BYTES = 2048;

const options = (size: number) => ({
  chunkSize: Math.ceil(size / 2),
  params: { [constants.BROTLI_PARAM_QUALITY]: 1, [constants.BROTLI_PARAM_SIZE_HINT]: size },
});

const tagged = (tag: number, bytes: Uint8Array): Buffer => Buffer.concat([Buffer.of(tag), bytes]);

export const compress = (bytes: Uint8Array): Buffer =>
  bytes.length < MIN_BYTES ? tagged(PLAIN, bytes) : tagged(BROTLI, brotliCompressSync(bytes, options(bytes.length)));

/** As `compress`, on another core. */
export const compressAsync = async (bytes: Uint8Array): Promise<Buffer> =>
  bytes.length < MIN_BYTES
    ? tagged(PLAIN, bytes)
    : tagged(BROTLI, await promisify(brotliCompress)(bytes, options(bytes.length)));

/** For a block that is about to be unpacked again. */
export const uncompressed = (bytes: Uint8Array): Buffer => tagged(PLAIN, bytes);

/** For a block that may have come from `uncompressed`, and is about to be stored or sent. */
export const compressed = (block: Uint8Array): Uint8Array => (block[0] === PLAIN ? compress(block.subarray(1)) : block);

const DECOMPRESSING = { chunkSize: 256 * 1024 };
const bodyOf = (block: Uint8Array): Buffer => Buffer.from(block.buffer, block.byteOffset, block.length).subarray(1);

export function decompress(block: Uint8Array): Buffer {
  if (block[0] === PLAIN) return bodyOf(block);
  try {
    return brotliDecompressSync(bodyOf(block), DECOMPRESSING);
  } catch {
    throw archiveDamaged("a block does not decompress");
  }
}
