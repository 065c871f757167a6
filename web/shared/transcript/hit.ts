// Finds a search hit's words again in text as it is drawn, where Markdown's signs are gone and the spacing differs.
import type { Range, Snippet } from "../../../src/archive/search/snippet.ts";

const CONTEXT = 120;
const MAX_MATCHES = 100_000;

const lettersOf = (text: string): string => text.replace(/[^\p{L}\p{N}]+/gu, "");

/** As in the index, a word also starts where camelCase has a capital. */
const startsWord = (text: string, at: number): boolean =>
  !/^(?:[A-Za-z\d][a-z\d]|[A-Z]{2}(?![a-z]))/.test(at === 0 ? "" : text.slice(at - 1, at + 2));

/** Every place where one of the hit's marked words stands, in order. */
export function matchesOf(text: string, { snippet, highlights }: Snippet): Range[] {
  const words = highlights.map((range) => snippet.slice(...range).match(/[\p{L}\p{N}\p{M}]+/gu) ?? []);
  const patterns = words.map((pieces) => pieces.join("[^\\p{L}\\p{N}]{0,40}")).filter(Boolean);
  if (patterns.length === 0) return [];
  const longestFirst = [...new Set(patterns)].sort((a, b) => b.length - a.length);
  const matches: Range[] = [];
  for (const { 0: found, index } of text.matchAll(new RegExp(longestFirst.join("|"), "giu"))) {
    if (startsWord(text, index) && matches.push([index, index + found.length]) === MAX_MATCHES) break;
  }
  return matches;
}

/** The index of the match that the snippet was cut around, or -1 if there is none. */
export function quotedMatch(text: string, matches: Range[], { snippet, highlights }: Snippet): number {
  const start = highlights[0]?.[0] ?? 0;
  const [before, after] = [lettersOf(snippet.slice(0, start)), lettersOf(snippet.slice(start))];
  let best = { index: -1, score: -1 };
  for (const [index, [at]] of matches.entries()) {
    const earlier = lettersOf(text.slice(Math.max(0, at - CONTEXT), at));
    const later = lettersOf(text.slice(at, at + 2 * CONTEXT));
    let [left, right] = [0, 0];
    while (left < before.length && before.at(-left - 1) === earlier.at(-left - 1)) left++;
    while (right < after.length && after[right] === later[right]) right++;
    if (left + right > best.score) best = { index, score: left + right };
  }
  return best.index;
}

export const hasMatch = (text: string, hit: Snippet | undefined): boolean => !!hit && matchesOf(text, hit).length > 0;
