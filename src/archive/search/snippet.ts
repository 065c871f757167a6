import { headOf, tailOf } from "../../log/text.ts";
import type { Term } from "./query.ts";
import { normalizeText } from "./words.ts";

export type Range = [start: number, end: number];

export interface Snippet {
  /** One line of the event's own text. */
  snippet: string;
  /** The matches in it, in UTF-16 units. */
  highlights: Range[];
}

const BEFORE = 50;
const LENGTH = 200;
const WINDOW = 600;
/** A snippet is cut from this much text, which may be mostly white space. */
const SOURCE = 2000;
const OVERLAP = 400;
const MAX_ENDING = 20;

// oxlint-disable-next-line no-control-regex
const COLOUR = /\x1b\[[\d;]{0,40}m/g;

const PIECES = /[A-Za-z\d]+|[\u0080-\u{10ffff}](?:\p{Mn}|[\u1160-\u11ff])*/gu;

const foldedLetters = (text: string): string => normalizeText(text).replaceAll(" ", "");

/** The text's letters as the index folds them, with nothing between, and a way to tell where one came from. */
function lettersOf(text: string): { letters: string; originOf: (letter: number) => Range } {
  let letters = "";
  const pieces: RegExpExecArray[] = [];
  const ends: number[] = [];
  for (let piece = PIECES.exec(text); piece; piece = PIECES.exec(text)) {
    letters += piece[0] < "\x80" ? piece[0].toLowerCase() : foldedLetters(piece[0]);
    pieces.push(piece);
    ends.push(letters.length);
  }
  function originOf(letter: number): Range {
    const at = ends.findIndex((end) => end > letter);
    const { 0: piece, index } = pieces[at] as RegExpExecArray;
    const start = index + letter - (ends[at - 1] ?? 0);
    return piece < "\x80" ? [start, start + 1] : [index, index + piece.length];
  }
  return { letters, originOf };
}

const startsWord = (text: string, at: number): boolean =>
  !/^(?:[A-Za-z\d][a-z\d]|[A-Z]{2}(?![a-z]))/.test(text.slice(Math.max(0, at - 1), at + 2)) || at === 0;

/** The letters of each term as typed, and of its other forms. Those must end a word unless they end in `*`. */
interface Wanted {
  typed: string;
  forms: string[];
}

function wantedIn(terms: Term[]): Wanted[] {
  const wanted = terms.map(({ words, forms = [] }) => ({
    typed: words.join(""),
    forms: forms.map((form) => words.slice(0, -1).join("") + form),
  }));
  return [...new Map(wanted.map((term) => [term.typed, term])).values()];
}

const restOfWord = (text: string, at: number): number =>
  /^[a-z\u00df-\u04ff]*/.exec(text.slice(at, at + MAX_ENDING))?.[0].length ?? 0;

function matchesIn(text: string, wanted: Wanted[]): { range: Range; term: number }[] {
  const { letters, originOf } = lettersOf(text);
  function* rangesOf(word: string): Generator<Range> {
    for (let at = letters.indexOf(word); at !== -1; at = letters.indexOf(word, at + 1)) {
      const range: Range = [originOf(at)[0], originOf(at + word.length - 1)[1]];
      if (startsWord(text, range[0])) yield range;
    }
  }
  const matches = [];
  for (const [term, { typed, forms }] of wanted.entries()) {
    for (const range of rangesOf(typed)) matches.push({ range, term });
    for (const form of forms) {
      for (const [start, end] of rangesOf(form.replace("*", ""))) {
        const rest = restOfWord(text, end);
        const isOneWord = !/\s/.test(text.slice(start, end));
        if (isOneWord && (rest === 0 || form.endsWith("*")))
          matches.push({ range: [start, end + rest] as Range, term });
      }
    }
  }
  return matches.sort((a, b) => a.range[0] - b.range[0]);
}

/** Where most of the terms stand close together. Only windows that may hold one are looked at closely. */
function bestStart(text: string, wanted: Wanted[]): number {
  let best = { start: 0, terms: 0 };
  for (let offset = 0; offset < text.length && best.terms < wanted.length; offset += WINDOW) {
    const window = text.slice(offset, offset + WINDOW + OVERLAP);
    const folded = foldedLetters(window);
    const isHeld = (word: string): boolean => folded.includes(word.replace("*", ""));
    if (wanted.filter(({ typed, forms }) => isHeld(typed) || forms.some(isHeld)).length <= best.terms) continue;
    const matches = matchesIn(window, wanted);
    for (const [index, { range }] of matches.entries()) {
      const near = matches.slice(index, index + 40).filter((match) => match.range[0] < range[0] + LENGTH - BEFORE);
      const terms = new Set(near.map(({ term }) => term)).size;
      if (terms > best.terms) best = { start: offset + range[0], terms };
    }
  }
  return best.start;
}

function merged(ranges: Range[]): Range[] {
  const result: Range[] = [];
  for (const [start, end] of ranges) {
    const last = result.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else result.push([start, end]);
  }
  return result;
}

export function snippetOf(whole: string, terms: Term[]): Snippet {
  const text = whole.replace(COLOUR, "");
  const wanted = wantedIn(terms);
  const start = bestStart(text, wanted);
  const flat = (piece: string): string => piece.replace(/\s+/g, " ");
  const earlier = flat(text.slice(Math.max(0, start - SOURCE), start)).trimStart();
  const before = earlier.length > BEFORE ? `…${tailOf(earlier, BEFORE).replace(/^\S{1,15} /, "")}` : earlier;
  const later = flat(text.slice(start, start + SOURCE)).trimEnd();
  const room = Math.max(LENGTH - before.length, Math.min(OVERLAP, 2 * (wanted[0]?.typed.length ?? 0)));
  const snippet = (before + (later.length > room ? `${headOf(later, room)}…` : later)).trim();
  return { snippet, highlights: merged(matchesIn(snippet, wanted).map(({ range }) => range)) };
}
