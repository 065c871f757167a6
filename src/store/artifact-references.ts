// An image is in its source as base64, and spilled output as a file. Such an artifact can be stored as references.
import { compress, decompress } from "./compression.ts";
import { withHeader, withoutReferences } from "./event-blocks.ts";
import { BLOCK_BYTES } from "./source-blocks.ts";
import { REFERENCE, type SourceMatcher, WINDOW_BLOCKS } from "./source-references.ts";

/** A smaller artifact is stored whole, and so is one whose references would take more than this. */
export const MAX_REFERRING_BYTES = 4096;

/** The last byte says which it is. */
const BASE64 = 0x62;
const RAW = 0x72;

/** Undefined unless nearly all of it is in the blocks that the matcher knows. */
export function asReferences(bytes: Uint8Array, matcher: SourceMatcher): Uint8Array | undefined {
  if (bytes.length <= MAX_REFERRING_BYTES || bytes.length > WINDOW_BLOCKS * BLOCK_BYTES) return undefined;
  const view = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  for (const form of view.includes(REFERENCE) ? [BASE64] : [RAW, BASE64]) {
    const text = form === RAW ? Buffer.from(view) : Buffer.from(view.toString("base64"), "latin1");
    const hashes: string[] = [];
    const length = matcher.shorten(text, hashes);
    if (length > MAX_REFERRING_BYTES / 2) continue;
    return withHeader(hashes, compress(Buffer.concat([text.subarray(0, length), Buffer.of(form)])));
  }
  return undefined;
}

export function fromReferences(data: Uint8Array, sourceBytes: (hash: string) => Uint8Array | undefined): Buffer {
  const text = decompress(withoutReferences(data, sourceBytes));
  return text.at(-1) === RAW
    ? text.subarray(0, -1)
    : Buffer.from(text.toString("latin1", 0, text.length - 1), "base64");
}
