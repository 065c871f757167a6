import { CarryonError } from "../../log/errors.ts";
import { formsOf, isFunctionWord } from "./forms.ts";
import { isUnspaced, wordsOf } from "./words.ts";

const MAX_QUERY_WORDS = 1000;

/** Words that must follow each other: a quoted phrase, or whatever stood between spaces. */
export interface Term {
  words: string[];
  isQuoted: boolean;
  /** What may stand for the last word, as `formsOf` gives it. */
  forms?: string[];
}

/** Any text is valid. Quotes are the only syntax, and an unclosed one runs to the end. */
export function parseQuery(query: string): Term[] {
  const terms = [...query.matchAll(/(?<=^|\s)["“„]([^"“”]*)(?:["“”]|$)|\S+/g)]
    .map(([whole, quoted]) => ({ words: wordsOf(quoted ?? whole), isQuoted: quoted !== undefined }))
    .filter(({ words }) => words.length > 0);
  if (terms.reduce((sum, { words }) => sum + words.length, 0) <= MAX_QUERY_WORDS) return terms;
  const message = `The query has more than ${MAX_QUERY_WORDS} words, which is past Carryon's limit.`;
  throw new CarryonError({ code: "too_large", message, remedy: "Search for its most telling part." });
}

/** Words hold no quote, so nothing that was typed can be taken for FTS5's syntax. */
export const phraseOf = (words: string[]): string => `"${words.join(" ")}"`;

const MAX_SPELLINGS = 8;
const MAX_RESPELLED_TERMS = 8;
const MAX_LOOSE_TERMS = 32;
const MIN_PREFIX = 3;
const MIN_SENTENCE = 5;
const RESPELLABLE = /^[a-z\d]{4,40}$/;

/** The ways to cut a word into exactly `count` indexed words, as `typescript` into `type script`. */
function* cutsOf(word: string, count: number, has: (word: string) => boolean): Generator<string[]> {
  if (count === 1) {
    if (has(word)) yield [word];
    return;
  }
  for (let at = word.length - 2; at >= 1; at--) {
    const rest = word.slice(at);
    if (has(word.slice(0, at))) for (const cut of cutsOf(rest, count - 1, has)) yield [word.slice(0, at), ...cut];
  }
}

function spellingsOf({ words }: Term, maxPieces: number, has: (word: string) => boolean): string[] {
  const whole = words.join("");
  const spellings = new Set([phraseOf(words)]);
  for (let pieces = 1; pieces <= maxPieces && RESPELLABLE.test(whole); pieces++) {
    for (const cut of cutsOf(whole, pieces, has)) {
      if (spellings.add(phraseOf(cut)).size === MAX_SPELLINGS) return [...spellings];
    }
  }
  return [...spellings];
}

const formPhrases = ({ words, forms = [] }: Term): string[] =>
  forms.map((form) => phraseOf([...words.slice(0, -1), form.replace("*", "")]) + (form.endsWith("*") ? "*" : ""));

const isFiller = ({ words, isQuoted }: Term): boolean => !isQuoted && words.every(isFunctionWord);

const withForms = (term: Term): Term =>
  term.isQuoted || isFiller(term) ? term : { ...term, forms: formsOf(term.words.at(-1) ?? "") };

/** A sentence in a script without spaces is taken as its pairs of characters, most of which are words. */
function piecesOf(term: Term, isAlone: boolean): Term[] {
  const { words, isQuoted } = term;
  if (isQuoted) return [term];
  if (words.length < (isAlone ? MIN_SENTENCE : 3) || !words.some(isUnspaced)) {
    return [words.length > 1 && words.at(-1) === "s" ? { words: words.slice(0, -1), isQuoted } : term];
  }
  return words.flatMap((word, at) => {
    if (!isUnspaced(word)) return { words: [word], isQuoted };
    const next = words[at + 1];
    return next !== undefined && isUnspaced(next) ? { words: [word, next], isQuoted } : [];
  });
}

const allOf = (terms: Term[], choices: (term: Term, at: number) => string[]): string =>
  terms.map((term, at) => `(${choices(term, at).join(" OR ")})`).join(" AND ");

/** A way to match a query. */
export interface Matcher {
  /** In FTS5's syntax. */
  expression: string;
  /** What a snippet marks. */
  terms: Term[];
  isLooser: boolean;
}

/** The ways to match a query. They ask the index which words it has, so each is made only when it is needed. */
export class Matchers {
  readonly #terms: Term[];
  readonly #has: (word: string) => boolean;

  constructor(terms: Term[], isIndexed: (word: string) => boolean) {
    const known = new Map<string, boolean>();
    this.#terms = terms;
    this.#has = (word) => known.get(word) ?? !!known.set(word, isIndexed(word)).get(word);
  }

  /** It has words such as `the` or `why`. */
  get isSentence(): boolean {
    return this.#terms.some(isFiller);
  }

  /** Every term in one event: as typed, and then as the start of a word. */
  *asTyped(): Generator<Matcher> {
    const terms = this.#terms;
    if (terms.length === 0) return;
    const exact = allOf(terms, (term) => this.#spellings(term, 2));
    yield { expression: exact, terms, isLooser: false };
    const longer = allOf(terms, (term, at) => this.#beginnings(term, at));
    if (longer !== exact) yield { expression: longer, terms, isLooser: false };
  }

  /** Every term in one event, in any of its forms. */
  inOtherForms(): Matcher[] {
    const terms = this.#terms.length > MAX_LOOSE_TERMS ? [] : this.#terms.map(withForms);
    if (!terms.some(({ forms }) => forms?.length)) return [];
    const expression = allOf(terms, (term, at) => [...this.#beginnings(term, at), ...formPhrases(term)]);
    return [{ expression, terms: terms.filter((term) => !isFiller(term)), isLooser: true }];
  }

  /** One for each term that says something, in all its forms. None if the query is a single term. */
  termByTerm(): Matcher[] {
    const all = this.#terms.flatMap((term) => piecesOf(term, this.#terms.length === 1));
    const pieces = new Map(all.map((term) => [JSON.stringify(term), term]));
    if (pieces.size < 2 || this.#terms.filter(({ isQuoted }) => isQuoted).length > MAX_LOOSE_TERMS) return [];
    const length = ({ words }: Term): number => words.join("").length;
    // Of a pasted text the longest words are taken, which tend to be the rarest.
    const telling = [...pieces.values()]
      .filter((term) => !isFiller(term))
      .sort((a, b) => Number(b.isQuoted) - Number(a.isQuoted) || length(b) - length(a))
      .slice(0, MAX_LOOSE_TERMS);
    return telling.map(withForms).map((term) => {
      const spellings = spellingsOf(term, telling.length > MAX_RESPELLED_TERMS ? 0 : 2, this.#has);
      return { expression: [...spellings, ...formPhrases(term)].join(" OR "), terms: [term], isLooser: true };
    });
  }

  #beginnings(term: Term, at: number): string[] {
    // The last word may be half typed.
    const isWhole = term.isQuoted || (isFiller(term) && at < this.#terms.length - 1);
    const mayGoOn = !isWhole && (term.words.at(-1)?.length ?? 0) >= MIN_PREFIX;
    const [typed = "", ...others] = this.#spellings(term, isWhole ? 2 : 5);
    return [mayGoOn ? `${typed}*` : typed, ...others];
  }

  /** The index splits camelCase, so a word typed in another case is tried with every split that it could have made. */
  #spellings(term: Term, maxPieces: number): string[] {
    return spellingsOf(term, this.#terms.length > MAX_RESPELLED_TERMS ? 0 : maxPieces, this.#has);
  }
}
