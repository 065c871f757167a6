import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import fc from "fast-check";
import { expect, test } from "vitest";
import { possibleKinds } from "../../src/context/secret-clues.ts";
import { findSecrets, PATTERNS } from "../../src/context/secrets.ts";

const LEFT_OUT = ["filter-comments", "gcp", "basicauth", "database-connection-string", "privatekey"];

/** The patterns that the installed secretlint runs, as it hands them to a text. */
function secretlintPatterns() {
  const patterns: [string, RegExp][] = [];
  for (const rule of rules) {
    const kind = rule.meta.id.replace(/^.*-rule-/, "");
    if (LEFT_OUT.includes(kind)) continue;
    const matchAll = (pattern) => (patterns.push([kind, pattern]), []);
    rule.create({ createTranslator: () => {} }, {}).file({ content: { matchAll } });
    expect(patterns.at(-1)[0]).toBe(kind);
  }
  return patterns;
}

const ALL = [...PATTERNS, ...secretlintPatterns()];
const EVERY_KIND = new Set(ALL.map(([kind]) => kind));

/** Strings that a pattern matches, and some more: the generator knows no assertions, so they are dropped. */
function matchesOf({ source, ignoreCase }: RegExp) {
  const plain = source
    .replace(/\(\?<?[=!](?:\[[^\]]*\]|[^()[])*\)|\\b/g, "")
    .replace(/\(\?<\w+>/g, "(")
    .replace(/\{(\d+),(\d{3,})\}/g, (_range, least) => `{${least},${Number(least) + 8}}`);
  const matches = fc.stringMatching(new RegExp(`^(?:${plain})$`));
  return ignoreCase ? fc.mixedCase(matches) : matches;
}

test.each(ALL)("whatever the rule for %s matches holds its clue", (kind, pattern) => {
  const matched = fc.sample(matchesOf(pattern), { seed: 1, numRuns: 40 }).filter((text) => text.search(pattern) >= 0);
  expect(matched.length).toBeGreaterThan(5);
  expect(matched.filter((text) => !possibleKinds(text)?.has(kind))).toEqual([]);
});

test("the scan finds just what running every rule on every text finds", () => {
  const secret = fc.oneof(...ALL.map(([, pattern]) => matchesOf(pattern)));
  const torn = fc.tuple(secret, fc.nat(12), fc.nat(12)).map(([text, start, end]) => text.slice(start, -end - 1));
  const filler = fc.constantFrom("", " ", "\n", '"', "=", ":", "_", "-", ".", "é", "✓", "task", "key: ", "://");
  const text = fc.array(fc.oneof(secret, torn, filler, filler), { maxLength: 6 }).map((pieces) => pieces.join(""));
  const kinds = new Set<string>();
  fc.assert(
    fc.property(fc.array(text, { maxLength: 4 }), (texts) => {
      const expected = findSecrets(texts, () => EVERY_KIND);
      expect(findSecrets(texts)).toEqual(expected);
      for (const { kind } of expected) kinds.add(kind);
    }),
    { seed: 1, numRuns: 400 },
  );
  // These two also check a key's length or content, which random text fails.
  expect(new Set([...kinds, "1password", "sendgrid"])).toEqual(EVERY_KIND);
});

test("ordinary code runs no rule", () => {
  expect(possibleKinds("const total_price = cart.items.map((item) => item.price); // a task-list")).toBeUndefined();
});
