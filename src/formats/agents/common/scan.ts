// Finds what a session mentions by searching its bytes, which costs a fraction of parsing them.
import { utf8Chunks } from "../../../io/lines.ts";
import { asString, tryParse } from "../../../log/json.ts";
import type { SourceFile } from "../../../log/source.ts";

/** Each occurrence of these words, with up to so many bytes around it. One near a chunk's edge also comes cut short. */
export function* textsAround(
  chunks: Iterable<Uint8Array>,
  words: string[],
  before: number,
  after: number,
): Generator<string> {
  const overlap = before + Math.max(...words.map(({ length }) => length)) + after;
  let carried: Buffer = Buffer.alloc(0);
  for (const chunk of utf8Chunks(chunks)) {
    const seam = Buffer.concat([carried, chunk.subarray(0, overlap)]);
    for (const [bytes, word] of words.flatMap(
      (each) =>
        [
          [seam, each],
          [chunk, each],
        ] as const,
    )) {
      for (let at = bytes.indexOf(word); at !== -1; at = bytes.indexOf(word, at + word.length)) {
        yield bytes.toString("utf8", Math.max(0, at - before), at + word.length + after);
      }
    }
    // A copy, so that the chunks may reuse their memory.
    carried = Buffer.from((chunk.length < overlap ? seam : chunk).subarray(-overlap));
  }
}

/** The values of a JSON key wherever it occurs in a file, if they are strings of up to 4 KB. */
export function stringsUnderKey(file: SourceFile, key: string): Set<string> {
  const values = new Set<string>();
  for (const text of textsAround(file.chunks("reuse"), [`"${key}"`], 0, 4096)) {
    const value = asString(tryParse(/^"[^"]*"\s*:\s*("(?:[^"\\]|\\.)*")/.exec(text)?.[1] ?? ""));
    if (value) values.add(value);
  }
  return values;
}
