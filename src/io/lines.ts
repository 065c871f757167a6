import { isAscii, isUtf8, transcode } from "node:buffer";
import { CarryonError } from "../log/errors.ts";
import type { SourceFile } from "../log/source.ts";

/** Below V8's longest string, and far above any record that an agent writes. */
export const MAX_LINE_BYTES = 256 * 1024 * 1024;

export const LINE_FEED = 0x0a;

const view = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** UTF-8, unless a byte-order mark says UTF-16, as in what PowerShell's `>` writes. */
export const encodingOf = ([first, second]: Uint8Array): string =>
  first === 0xff && second === 0xfe ? "utf-16le" : first === 0xfe && second === 0xff ? "utf-16be" : "utf-8";

/** A file's text, without its byte-order mark. */
export const decodeText = (bytes: Uint8Array): string => new TextDecoder(encodingOf(bytes)).decode(bytes);

/** Like `decodeText` for a file of any size, but gives UTF-8 bytes, so that most files need no decoding. */
export function* utf8Chunks(chunks: Iterable<Uint8Array>, path = "The file"): Generator<Buffer> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let opening: Buffer | undefined = Buffer.alloc(0);
  for (const piece of chunks) {
    let chunk = view(piece);
    if (opening) {
      chunk = opening.length > 0 ? Buffer.concat([opening, chunk]) : chunk;
      opening = chunk.length < 4 ? Buffer.from(chunk) : undefined;
      if (opening) continue;
      if (/^([\s -~]\0){2}|^(\0[\s -~]){2}/.test(chunk.toString("latin1", 0, 4))) {
        const message = `${path} looks like UTF-16 with no byte-order mark (BOM).`;
        throw new CarryonError({ code: "bad_encoding", message, remedy: "Save it as UTF-8." });
      }
      if (encodingOf(chunk) !== "utf-8") decoder = new TextDecoder(encodingOf(chunk));
      else if (chunk[0] === 0xef && chunk[1] === 0xbb && chunk[2] === 0xbf) chunk = chunk.subarray(3);
    }
    yield decoder ? Buffer.from(decoder.decode(chunk, { stream: true })) : chunk;
  }
  if (opening?.length) yield Buffer.from(decodeText(opening));
}

/** For a consumer that keeps chunks whose memory is reused. */
export function* copies(chunks: Iterable<Uint8Array>): Generator<Buffer> {
  for (const chunk of chunks) yield Buffer.from(chunk);
}

export function tooLong(path: string, what: string): CarryonError {
  return new CarryonError({
    code: "too_large",
    message: `${path} holds ${what} of more than ${MAX_LINE_BYTES / 2 ** 20} MB, which is past Carryon's limit.`,
    remedy: "Check that this is a session file. If it is, take the oversized record out of a copy and use the copy.",
  });
}

/** V8 decodes slowly after the first byte that is not ASCII. In a long line, going by way of UTF-16 saves a third. */
function decodeLine(chunk: Buffer, start: number, end: number): string {
  const line = end - start > 1500 ? chunk.subarray(start, end) : undefined;
  const isQuicker = line && line.length <= 2 ** 18 && !isAscii(line) && isUtf8(line);
  return isQuicker ? transcode(line, "utf8", "utf16le").toString("utf16le") : chunk.toString("utf8", start, end);
}

/** Splits at line feeds only: U+2028 and its kin are legal inside JSON strings. */
export function* linesOf(file: Pick<SourceFile, "path" | "chunks">): Generator<string> {
  let pending: Buffer[] = [];
  let pendingBytes = 0;
  for (const chunk of utf8Chunks(file.chunks("reuse"), file.path)) {
    let start = 0;
    for (let end = chunk.indexOf(LINE_FEED); end !== -1; end = chunk.indexOf(LINE_FEED, start)) {
      if (pending.length === 0) yield decodeLine(chunk, start, end);
      else {
        const line = Buffer.concat([...pending, chunk.subarray(0, end)]).toString();
        pending = [];
        pendingBytes = 0;
        yield line;
      }
      start = end + 1;
    }
    if (start < chunk.length) pending.push(Buffer.from(chunk.subarray(start)));
    pendingBytes += chunk.length - start;
    if (pendingBytes > MAX_LINE_BYTES) throw tooLong(file.path, "a line");
  }
  if (pending.length > 0) yield Buffer.concat(pending).toString();
}

/** The whole text of a file that is one JSON document. */
export function wholeText(file: SourceFile): string {
  if (file.size > MAX_LINE_BYTES) throw tooLong(file.path, "a JSON document");
  return Buffer.concat([...utf8Chunks(file.chunks(), file.path)]).toString();
}

/** All of a stream's bytes. Stops reading and throws as soon as there are more than `limit`. */
export async function readAtMost(
  stream: AsyncIterable<Uint8Array> | null,
  limit: number,
  tooLarge: () => Error,
): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream ?? []) {
    size += chunk.length;
    if (size > limit) throw tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
