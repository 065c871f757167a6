// Most of a reading's text is in its source too, byte for byte. A stored line holds a reference in place of such text.
import { archiveDamaged } from "./errors.ts";

/**
 * Starts a reference, and is in no JSON text. Seven bytes of seven bits follow: one for the source block's place in the
 * list that the event block starts with, three for an offset in it, and three for a length. None can be a line feed.
 */
export const REFERENCE = 0x01;
const REFERENCE_BYTES = 8;

/** A shorter match takes less space compressed than as a reference. */
const MIN_MATCH = 40;
/** The source is sampled at this interval, and a line at every byte. */
const SAMPLE_INTERVAL = 16;
const SAMPLE_BYTES = 20;
const OFFSET_BITS = 18;
/** How many of the latest source blocks a line can refer to. */
export const WINDOW_BLOCKS = 32;

const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

const sampleAt = (view: DataView, at: number): number =>
  Math.imul(
    Math.imul(view.getInt32(at, true), 0x9e3779b1) ^
      Math.imul(view.getInt32(at + 8, true), 0x85ebca6b) ^
      view.getInt32(at + 16, true),
    0xc2b2ae35,
  );

function matchLength(a: DataView, aStart: number, b: DataView, bStart: number): number {
  const limit = Math.min(a.byteLength - aStart, b.byteLength - bStart);
  let length = 0;
  while (length + 4 <= limit && a.getInt32(aStart + length, true) === b.getInt32(bStart + length, true)) length += 4;
  while (length < limit && a.getUint8(aStart + length) === b.getUint8(bStart + length)) length++;
  return length;
}

function writeNumber(bytes: Uint8Array, at: number, value: number): void {
  bytes[at] = 0x80 | (value >> 14);
  bytes[at + 1] = 0x80 | (value >> 7);
  bytes[at + 2] = 0x80 | value;
}

const digitAt = (bytes: Uint8Array, at: number): number => (bytes[at] ?? 0) & 0x7f;
const numberAt = (bytes: Uint8Array, at: number): number =>
  (digitAt(bytes, at) << 14) | (digitAt(bytes, at + 1) << 7) | digitAt(bytes, at + 2);

/** Finds the text of lines in the source blocks that it was last shown. */
export class SourceMatcher {
  readonly #window: { hash: string; view: DataView }[] = [];
  /** Pairs of a sample and where it was last seen. */
  readonly #table: Int32Array;
  readonly #shift: number;
  #added = 0;

  /** It remembers about the last `size` bytes well, and older ones ever less. */
  constructor(size: number) {
    const samples = Math.min(size, WINDOW_BLOCKS << OFFSET_BITS) / SAMPLE_INTERVAL;
    this.#shift = Math.clz32(samples | 0xff);
    this.#table = new Int32Array(2 << (32 - this.#shift));
  }

  add(hash: string, bytes: Uint8Array): void {
    const view = viewOf(bytes);
    const slot = this.#added++ % WINDOW_BLOCKS;
    this.#window[slot] = { hash, view };
    const table = this.#table;
    const shift = this.#shift;
    for (let at = 0; at + SAMPLE_BYTES <= bytes.length; at += SAMPLE_INTERVAL) {
      const sample = sampleAt(view, at);
      const entry = (sample >>> shift) << 1;
      table[entry] = sample;
      table[entry + 1] = (slot << OFFSET_BITS) | at;
    }
  }

  /** Puts references into the line itself, and returns its new length. Adds the blocks that they name to `hashes`. */
  shorten(line: Uint8Array, hashes: string[]): number {
    const view = viewOf(line);
    const table = this.#table;
    const shift = this.#shift;
    let written = 0;
    let pending = 0;
    for (let at = 0; at + SAMPLE_BYTES <= line.length; at++) {
      const sample = sampleAt(view, at);
      const entry = (sample >>> shift) << 1;
      if (table[entry] !== sample) continue;
      const seen = table[entry + 1] ?? 0;
      const block = this.#window[seen >> OFFSET_BITS];
      if (!block) continue;
      let offset = seen & ((1 << OFFSET_BITS) - 1);
      const ahead = matchLength(view, at, block.view, offset);
      if (ahead < SAMPLE_BYTES) continue;
      let start = at;
      for (; start > pending && offset > 0 && line[start - 1] === block.view.getUint8(offset - 1); offset--) start--;
      const end = at + ahead;
      if (end - start < MIN_MATCH) continue;
      line.copyWithin(written, pending, start);
      written += start - pending;
      const place = hashes.indexOf(block.hash);
      line[written] = REFERENCE;
      line[written + 1] = 0x80 | (place === -1 ? hashes.push(block.hash) - 1 : place);
      writeNumber(line, written + 2, offset);
      writeNumber(line, written + 5, end - start);
      written += REFERENCE_BYTES;
      pending = end;
      at = end - 1;
    }
    line.copyWithin(written, pending);
    return written + line.length - pending;
  }
}

/** The bytes with each reference replaced by its text. `sourceAt` gives a source block by its place. */
export function expand(bytes: Buffer, sourceAt: (place: number) => Uint8Array | undefined): Buffer {
  const pieces: Uint8Array[] = [];
  let pending = 0;
  for (let at = bytes.indexOf(REFERENCE); at !== -1; at = bytes.indexOf(REFERENCE, pending)) {
    const offset = numberAt(bytes, at + 2);
    const length = numberAt(bytes, at + 5);
    const text = sourceAt(digitAt(bytes, at + 1))?.subarray(offset, offset + length);
    if (text?.length !== length) throw archiveDamaged("an event refers to a part of its source that is missing");
    pieces.push(bytes.subarray(pending, at), text);
    pending = at + REFERENCE_BYTES;
  }
  return Buffer.concat([...pieces, bytes.subarray(pending)]);
}
