import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { textsAround } from "../../src/formats/agents/common/scan.ts";
import { jsonRecords, recordsBackwards, recordsBetween } from "../../src/io/json-lines.ts";
import { linesOf, MAX_LINE_BYTES } from "../../src/io/lines.ts";
import { diskFile } from "../../src/io/read-files.ts";
import { MAX_NESTING } from "../../src/log/json.ts";
import { tempFolder } from "../support/home.ts";

function read(content: string | Buffer, chunkSize = Infinity) {
  const bytes = Buffer.from(content);
  function* chunks() {
    for (let at = 0; at < bytes.length; at += chunkSize) yield bytes.subarray(at, at + chunkSize);
  }
  const damage = [];
  const records = [...jsonRecords({ path: "f", chunks }, (found) => damage.push(found))];
  return { values: records.map(({ value }) => value), indexes: records.map(({ index }) => index), damage };
}

const records = [{ uuid: "1", text: "café \u2028 🛒" }, { uuid: "2", text: 'a "}" \\' }, { uuid: "3" }];
const [first, second, third] = records.map((record) => JSON.stringify(record));
const clean = `${first}\n${second}\n${third}\n`;

test.each([
  ["a BOM", `\ufeff${clean}`],
  ["CRLF", clean.replaceAll("\n", "\r\n")],
  ["blank lines", `\n  \n${clean.replaceAll("\n", "\n\n\t\r\n")}`],
  ["no final newline", clean.trimEnd()],
  ["two files with BOMs joined", `\ufeff${first}\n\ufeff${second}\n${third}\n`],
  ["a missing newline between records", `${first}${second}\n${third}\n`],
  ["UTF-16", Buffer.from(`\ufeff${clean.replaceAll("\n", "\r\n")}`, "utf16le")],
  ["big-endian UTF-16", Buffer.from(`\ufeff${clean}`, "utf16le").swap16()],
])("a file with %s reads like a clean one, in chunks of any size", (_name, content) => {
  for (const size of [1, 2, 3, 7, Infinity])
    expect(read(content, size)).toEqual({ values: records, indexes: [0, 1, 2], damage: [] });
});

test("UTF-16 with no BOM is refused with its cause, in either byte order", () => {
  for (const bytes of [Buffer.from(clean, "utf16le"), Buffer.from(clean, "utf16le").swap16()]) {
    for (const size of [1, Infinity]) expect(() => read(bytes, size)).toThrow("f looks like UTF-16 with no byte-order");
  }
});

test("a record torn at any point costs only itself, whether or not the next lands on its line", () => {
  const torn = JSON.stringify({
    uuid: "torn",
    message: { content: [{ type: "text", text: 'x{"y"}' }] },
    timestamp: "t",
  });
  fc.assert(
    fc.property(fc.integer({ min: 1, max: torn.length - 1 }), fc.constantFrom("", "\n"), (length, separator) => {
      const { values, damage } = read(`${first}\n${torn.slice(0, length)}${separator}${second}\n${third}`);
      expect(values).toEqual(records);
      expect(damage).toMatchObject([{ line: 2 }]);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("runs of NUL bytes are skipped and reported", () => {
  const { values, damage } = read(`${first}\n\0\0\0${second}\0\0\n${third}\n\0\0\0`);
  expect(values).toEqual(records);
  expect(damage.map(({ line }) => line)).toEqual([2, 4]);
});

test("a record nested past the limit is reported, not passed on to overflow a stack", () => {
  const deep = `{"a":${"[".repeat(MAX_NESTING * 20)}${"]".repeat(MAX_NESTING * 20)}}`;
  expect(read(`${deep}\n${first}`)).toMatchObject({ values: [records[0]], damage: [{ detail: /nested/ }] });
});

test("a line past the limit is refused before it is held whole", () => {
  const chunk = Buffer.alloc(2 ** 24, "x");
  let served = 0;
  function* chunks() {
    for (; ; served += chunk.length) yield chunk;
  }
  expect(() => [...jsonRecords({ path: "f", chunks })]).toThrow(/more than 256 MB/);
  expect(served).toBeLessThanOrEqual(MAX_LINE_BYTES);
});

/** Chunks of this size, each written over the one before. */
function* overwriting(bytes: Buffer, size: number) {
  const memory = Buffer.alloc(size);
  for (let at = 0; at < bytes.length; at += size) yield memory.subarray(0, bytes.copy(memory.fill(0), 0, at));
}

test("chunks that reuse their memory give the same records and mentions", () => {
  const records = fc.array(fc.record({ said: fc.string({ unit: "grapheme" }) }), { minLength: 1 });
  const property = fc.property(records, fc.integer({ min: 1, max: 40 }), fc.boolean(), (values, size, isList) => {
    const bytes = Buffer.from(isList ? JSON.stringify(values) : values.map((each) => JSON.stringify(each)).join("\n"));
    const read = jsonRecords({ path: "a", chunks: () => overwriting(bytes, size) });
    expect(Array.from(read, ({ value }) => value)).toEqual(values);
    const fresh = Array.from(overwriting(bytes, size), (chunk) => Buffer.from(chunk));
    expect([...textsAround(overwriting(bytes, size), ["said"], 3, 3)]).toEqual([...textsAround(fresh, ["said"], 3, 3)]);
  });
  fc.assert(property, { seed: 1 });
});

test("a long line decodes as a short one does, whatever bytes it holds", () => {
  const text = fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("\ufeff", "\0", "\uffff", "é"));
  const piece = fc.oneof(
    text.map((each) => Buffer.from(each)),
    fc.uint8Array(),
  );
  const property = fc.property(piece, piece, (start, end) => {
    const bytes = Buffer.concat([Buffer.from("first\n"), start, Buffer.alloc(1600, "x"), end, Buffer.from("\n")]);
    expect([...linesOf({ path: "a", chunks: () => [bytes] }), ""]).toEqual(bytes.toString().split("\n"));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("reading any range backwards gives its records in reverse", () => {
  const path = join(tempFolder(), "a.jsonl");
  const bytes = Buffer.from('\ufeff{"a":1}\r\n\n{}\n{"b":"é"}\n7\n{"torn":\n{"c":{}}');
  writeFileSync(path, bytes);
  expect([...recordsBackwards(path, -9, bytes.length)]).toEqual([{ c: {} }, { b: "é" }, {}, { a: 1 }]);
  for (let start = 0; start <= bytes.length; start++) {
    for (let end = start; end <= bytes.length; end++) {
      expect([...recordsBackwards(path, start, end)].reverse()).toEqual(recordsBetween(path, start, end));
    }
  }
});

test("files that are read side by side do not share memory", () => {
  const folder = tempFolder();
  const [first, second] = ["a", "b"].map((letter) => {
    writeFileSync(join(folder, letter), `${letter.repeat(999)}\n`.repeat(600));
    return linesOf(diskFile(join(folder, letter)));
  });
  const pairs = Array.from(first, (line) => line + second.next().value);
  expect([pairs.length, ...new Set(pairs)]).toEqual([600, "a".repeat(999) + "b".repeat(999)]);
});
