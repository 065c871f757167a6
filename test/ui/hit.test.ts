import fc from "fast-check";
import { expect, test } from "vitest";
import { parseQuery } from "../../src/archive/search/query.ts";
import { snippetOf } from "../../src/archive/search/snippet.ts";
import { matchesOf, quotedMatch } from "../../web/shared/transcript/hit.ts";

const hitIn = (text, query) => snippetOf(text, parseQuery(query));
const marked = (drawn, hit) => matchesOf(drawn, hit).map((range) => drawn.slice(...range));

test.each([
  ["a cat, Cat, concatenate and bigCat", "cat", ["cat", "Cat", "Cat"]],
  ["see src/total.ts (a+b)", "total.ts", ["total.ts"]],
  ["Crème brûlée", "creme", ["Crème"]],
  ["請清空購物車再試", "購物車", ["購物車"]],
])("marks in %j what a search for %j found", (text, query, expected) => {
  expect(marked(text, hitIn(text, query))).toEqual(expected);
});

test("finds a phrase whose Markdown was drawn", () => {
  expect(marked("once per\norder", hitIn("**once** per order", '"once per order"'))).toEqual(["once per\norder"]);
});

test("of many matches, the quoted one is where the search's words stand together", () => {
  const property = fc.property(fc.array(fc.nat(400), { minLength: 1, maxLength: 8 }), fc.nat(400), (decoys, wanted) => {
    const lines = Array.from(
      { length: 401 },
      (_, line) => `line ${line} ${decoys.includes(line) ? "walrus" : "is fine"}`,
    );
    lines[wanted] += ` ${"and on ".repeat(30)}walrus stranded`;
    const text = lines.join("\n");
    const hit = hitIn(text, "walrus stranded");
    const matches = matchesOf(text, hit);
    expect(matches[quotedMatch(text, matches, hit)][0]).toBe(text.indexOf("walrus stranded"));
  });
  fc.assert(property, { seed: 7, numRuns: 50 });
});
