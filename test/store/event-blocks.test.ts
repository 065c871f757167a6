import fc from "fast-check";
import { expect, test } from "vitest";
import { linesIn, packLines } from "../../src/store/event-blocks.ts";

const noSource = () => undefined;

test("each line of a block is found alone, in any order, compressed or not", () => {
  const text = fc.tuple(fc.string({ unit: "grapheme" }), fc.constantFrom(1, 500));
  const seqs = fc.array(fc.nat(20));
  const property = fc.property(fc.array(text, { minLength: 1 }), fc.nat(1000), seqs, (texts, firstSeq, asked) => {
    const lines = texts.map(([each, times]) => JSON.stringify(each.repeat(times)));
    for (const block of packLines(lines, firstSeq)) {
      const { line } = linesIn(block, noSource);
      const own = lines.slice(block.firstSeq - firstSeq).slice(0, block.count);
      for (const index of [...asked, ...own.keys(), own.length, -1]) {
        expect(line(block.firstSeq + index)).toBe(own[index]);
      }
    }
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test("a block that was cut short is reported as damage", () => {
  const [block] = packLines(["word ".repeat(1000)], 1);
  expect(() => linesIn({ ...block, data: block.data.subarray(0, -4) }, noSource)).toThrow(/does not decompress/);
});
