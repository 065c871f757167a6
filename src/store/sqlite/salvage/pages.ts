// Reads the rows of a damaged database page by page, as https://sqlite.org/fileformat2.html describes them. SQLite
// itself stops at the first bad page, and reaches nothing below a lost inner page.
import { fstatSync, readSync } from "node:fs";
import { errorCode } from "../../../io/file-errors.ts";
import type { SqlValue } from "../../../io/sqlite.ts";
import { addTo } from "../../../log/lists.ts";
import { PAGE_BYTES } from "../connection.ts";

export const HEADER_BYTES = 100;
export const MAGIC = "SQLite format 3\0";

const [INDEX_INNER, TABLE_INNER, INDEX_LEAF, TABLE_LEAF] = [2, 5, 10, 13];
/** In a pointer map: a page of a tree that is not its root. */
const CHILD_PAGE = 5;
/** The page at this offset is for locks, and holds nothing. */
const LOCK_OFFSET = 2 ** 30;
const INTEGER_BYTES = [0, 1, 2, 3, 4, 6];

/** The columns of a row or an index entry, in their stored order. */
export interface StoredRecord {
  /** Absent in an index, and in a table WITHOUT ROWID. */
  rowid?: number;
  values: SqlValue[];
}

/** Stands for one or more records that could not be read. */
export const UNREADABLE = "unreadable";

function varint(bytes: Buffer, start: number): [value: number, end: number] {
  let value = 0;
  for (let at = start; ; at++) {
    const byte = bytes.readUInt8(at);
    if (at === start + 8) return [value * 256 + byte, at + 1];
    value = value * 128 + (byte & 0x7f);
    if (byte < 0x80) return [value, at + 1];
  }
}

function valueAt(payload: Buffer, at: number, type: number): [value: SqlValue, size: number] {
  const integerBytes = INTEGER_BYTES[type];
  if (integerBytes !== undefined) return [type === 0 ? null : payload.readIntBE(at, integerBytes), integerBytes];
  if (type === 6) return [payload.readBigInt64BE(at), 8];
  if (type === 7) return [payload.readDoubleBE(at), 8];
  if (type === 8 || type === 9) return [type - 8, 0];
  const size = Math.floor((type - 12) / 2);
  const bytes = payload.subarray(at, at + size);
  // No text is stored with a NUL, so one shows a page that was zeroed.
  if (size < 0 || (type % 2 === 1 && bytes.includes(0))) throw new RangeError("not a value");
  return [type % 2 === 1 ? bytes.toString() : bytes, size];
}

function valuesOf(payload: Buffer): SqlValue[] {
  const values: SqlValue[] = [];
  const [headerEnd, firstType] = varint(payload, 0);
  let end = headerEnd;
  for (let at = firstType; at < headerEnd; ) {
    const [type, next] = varint(payload, at);
    const [value, size] = valueAt(payload, end, type);
    values.push(value);
    [at, end] = [next, end + size];
  }
  if (end !== payload.length) throw new RangeError("not a record");
  return values;
}

/** Bad bytes show as a RangeError, from a check here or from a read past a buffer's end. */
function unlessBad<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

export class Pages {
  /** Undefined if it is damaged. */
  readonly header: Buffer | undefined;
  readonly pageBytes: number;
  readonly #descriptor: number;
  readonly #count: number;
  #children: Map<number, number[]> | undefined;

  constructor(descriptor: number) {
    this.#descriptor = descriptor;
    const header = this.#read(0, HEADER_BYTES);
    const stated = header.readUInt16BE(16) === 1 ? 65_536 : header.readUInt16BE(16);
    const isValid = header.toString("latin1", 0, 16) === MAGIC && stated >= 512 && Number.isInteger(Math.log2(stated));
    this.header = isValid ? header : undefined;
    this.pageBytes = isValid ? stated : PAGE_BYTES;
    this.#count = Math.ceil(fstatSync(descriptor).size / this.pageBytes);
  }

  /** Whether the page is of a table with rowids, or undefined if it is no page of a tree. */
  hasRowids(number: number): boolean | undefined {
    const kind = unlessBad(() => this.#page(number)[number === 1 ? HEADER_BYTES : 0]);
    if (kind === TABLE_INNER || kind === TABLE_LEAF) return true;
    return kind === INDEX_INNER || kind === INDEX_LEAF ? false : undefined;
  }

  /** Every record of the tree that starts at this page. */
  *records(number: number, seen = new Set<number>()): Generator<StoredRecord | typeof UNREADABLE, void, void> {
    if (seen.has(number)) return yield UNREADABLE;
    seen.add(number);
    const node = unlessBad(() => this.#node(number));
    for (const read of node?.records ?? []) yield unlessBad(read) ?? UNREADABLE;
    if (!node) yield UNREADABLE;
    for (const child of node?.children ?? this.#childrenOf(number)) yield* this.records(child, seen);
  }

  #node(number: number): { children: number[]; records: (() => StoredRecord)[] } {
    const page = this.#page(number);
    const start = number === 1 ? HEADER_BYTES : 0;
    const kind = page.readUInt8(start);
    const isInner = kind === TABLE_INNER || kind === INDEX_INNER;
    if (!isInner && kind !== TABLE_LEAF && kind !== INDEX_LEAF) throw new RangeError("not a page of a tree");
    const cells = Array.from({ length: page.readUInt16BE(start + 3) }, (_, index) =>
      page.readUInt16BE(start + (isInner ? 12 : 8) + 2 * index),
    );
    const children = isInner ? [...cells, start + 8].map((at) => page.readUInt32BE(at)) : [];
    if (children.some((child) => child < 2)) throw new RangeError("not a page number");
    // An index keeps entries in its inner pages too.
    const starts = kind === TABLE_INNER ? [] : cells.map((at) => at + (isInner ? 4 : 0));
    return { children, records: starts.map((at) => () => this.#record(page, at, kind === TABLE_LEAF)) };
  }

  #record(page: Buffer, cell: number, hasRowid: boolean): StoredRecord {
    const [size, afterSize] = varint(page, cell);
    const [rowid, start] = hasRowid ? varint(page, afterSize) : [undefined, afterSize];
    const usable = this.pageBytes;
    if (size > this.#count * usable) throw new RangeError("not a size");
    const most = hasRowid ? usable - 35 : Math.floor(((usable - 12) * 64) / 255) - 23;
    const least = Math.floor(((usable - 12) * 32) / 255) - 23;
    const filling = least + ((size - least) % (usable - 4));
    const local = size <= most ? size : filling <= most ? filling : least;
    const pieces = [page.subarray(start, start + local)];
    for (let left = size - local, link = page.subarray(start + local); left > 0; left -= usable - 4) {
      link = this.#page(link.readUInt32BE());
      pieces.push(link.subarray(4, 4 + left));
    }
    return { rowid, values: valuesOf(Buffer.concat(pieces)) };
  }

  /** From the pointer maps, which name each page's parent. */
  #childrenOf(parent: number): number[] {
    if (this.#children) return this.#children.get(parent) ?? [];
    const children = (this.#children = new Map<number, number[]>());
    const perMap = Math.floor(this.pageBytes / 5);
    const hasMaps = this.header?.readUInt32BE(52) !== 0;
    for (let place = 2; hasMaps && place < this.#count; place += perMap + 1) {
      const number = place + Number((place - 1) * this.pageBytes === LOCK_OFFSET);
      const map = this.#page(number);
      for (let page = number + 1, at = 0; page <= Math.min(place + perMap, this.#count); page++, at += 5) {
        if (map[at] === CHILD_PAGE) addTo(children, map.readUInt32BE(at + 1), page);
      }
    }
    return this.#childrenOf(parent);
  }

  #page(number: number): Buffer {
    if (number < 1 || number > this.#count) throw new RangeError("not a page number");
    return this.#read((number - 1) * this.pageBytes, this.pageBytes);
  }

  #read(position: number, length: number): Buffer {
    const bytes = Buffer.alloc(length);
    try {
      readSync(this.#descriptor, bytes, 0, length, position);
    } catch (error) {
      // A bad sector reads as a page of zeros.
      if (errorCode(error) !== "EIO") throw error;
    }
    return bytes;
  }
}
