import fc from "fast-check";
import { expect, test } from "vitest";
import { truncate, wrapWords } from "../../src/cli/columns.ts";
import { cell } from "../../src/cli/present/format.ts";
import { claudeSession } from "../move/support.ts";
import { carryon } from "../support/cli.ts";
import { tempMachine } from "../support/home.ts";

// What a terminal draws, stated here so that the library is not its own judge.
const WIDTHS = {
  a: 1,
  é: 1,
  "e\u0301": 1,
  "q\u0323\u0301": 1,
  漢: 2,
  𠮷: 2,
  "✅": 2,
  "❤️": 2,
  "👍🏽": 2,
  "👩‍👩‍👧": 2,
  "🇪🇸": 2,
};
const clusters = (text) => Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment);
const drawn = (text) => clusters(text).reduce((sum, cluster) => sum + (WIDTHS[cluster] ?? 1), 0);

test("`list` aligns its columns on emoji, accents and wide letters", () => {
  const machine = tempMachine();
  const folders = [...Object.keys(WIDTHS), "漢".repeat(30), "👩‍👩‍👧e\u0301".repeat(10)];
  for (const [index, name] of folders.entries()) {
    const id = `${String(index).padStart(8, "0")}-2222-4333-8444-555555555555`;
    claudeSession(machine, [["user", `TITLE ${name.repeat(40)}`]], id, `${machine.home}/${name}`);
  }
  const rows = carryon(machine, ["list"]).stdout.trimEnd().split("\n");
  expect(rows).toHaveLength(folders.length + 1);
  expect(new Set(rows.map((row) => drawn(row.slice(0, row.indexOf("TITLE"))))).size).toBe(1);
  expect(Math.max(...rows.map(drawn))).toBeLessThanOrEqual(100);
});

test("a cell of plain words is what any other would be", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "b", " ", "…", "~"), maxLength: 15 });
  // A leading tab is trimmed, but takes the text off the quick path.
  fc.assert(
    fc.property(text, fc.integer({ min: 2, max: 12 }), (words, columns) => {
      expect(cell(words, columns)).toBe(cell(`\t${words}`, columns));
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test("a cell takes exactly its columns, and is cut only between whole characters", () => {
  const text = fc.array(fc.constantFrom(...Object.keys(WIDTHS)), { maxLength: 30 }).map((parts) => parts.join(""));
  fc.assert(
    fc.property(text, fc.integer({ min: 2, max: 40 }), (whole, columns) => {
      expect(drawn(cell(whole, columns))).toBe(columns);
      for (const line of [cell(whole, columns).trimEnd(), truncate(whole, columns, "end")]) {
        expect(drawn(line)).toBeLessThanOrEqual(columns);
        expect(line.includes("…")).toBe(drawn(whole) > columns);
        for (const cluster of clusters(line.replace("…", ""))) expect(WIDTHS).toHaveProperty([cluster]);
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("wrapping counts columns, not characters", () => {
  expect(wrapWords("漢漢 漢漢 ✅✅", 9)).toEqual(["漢漢 漢漢", "✅✅"]);
});
