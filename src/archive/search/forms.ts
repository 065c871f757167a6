// The index holds words as they were written. A query is widened to their other forms instead.
import { stem } from "porter2";

const FUNCTION_WORDS = `
  a about above after again all also am an and another any are aren as at be because been before behind being below
  between both but by can could d did didn do does doesn doing don during each every for from had has have having he her
  here him his how i if in into is isn it its just ll m many me much my no nor not of off on once only onto or other our
  out re s several she should so some something such t than that the their them then there these they this those through
  to too under until up us ve very was wasn we were weren what when where whether which while who whom whose why will
  with without would you your`;

let functionWords: Set<string> | undefined;

/** The English words that make a question a sentence, and say nothing of its subject. */
export const isFunctionWord = (word: string): boolean =>
  (functionWords ??= new Set(FUNCTION_WORDS.trim().split(/\s+/))).has(word);

/** The forms that no ending explains. */
const IRREGULAR = `
  begin began begun, break broke broken, bring brought, build built, buy bought, catch caught, child children,
  choose chose chosen, draw drew drawn, find found, forget forgot forgotten, freeze froze frozen, get got, give gave given,
  go goes went gone, gray grey, grow grew grown, hang hung, hide hid hidden, hold held, index indices, keep kept,
  know knew known, leave left, lose lost, make made, matrix matrices, mean meant, overwrite overwrote overwritten,
  pay paid, person people, rebuild rebuilt, rewrite rewrote rewritten, run ran, say said, see saw seen, send sent,
  show shown, spend spent, stick stuck, take took taken, tell told, think thought, throw threw thrown, undo undid undone,
  write wrote written`;

const ENDINGS = ["", "e", "s", "es", "ed", "ing", "ings", "y", "ies", "ied", "ying", "ly", "ion", "ions", "ation"];

/** From this length on, whatever starts with a stem is nearly always of the same family. */
const MIN_STEM_AS_PREFIX = 6;

function inflectionsOf(word: string): string[] {
  const root = stem(word);
  const starts = [root, root.slice(0, -1), root + root.slice(-1), word.replace(/(e[ds]?|ing|s|ations?)$/, "")];
  const forms = starts
    .flatMap((start) => ENDINGS.map((ending) => start + ending))
    .filter((form) => stem(form) === root);
  return root.length < MIN_STEM_AS_PREFIX ? forms : [`${root}*`, ...forms.filter((form) => !form.startsWith(root))];
}

/** British spellings as American ones, and the reverse. */
const SPELLINGS: [RegExp, string][] = [
  [/(?<=...)is(?=e[dsr]?$|ing$|ations?$)/, "iz"],
  [/(?<=...)iz(?=e[dsr]?$|ing$|ations?$)/, "is"],
  [/(?<=...)our(?=s?$|ed$|ing$)/, "or"],
  [/(?<=...)or(?=s?$|ed$|ing$)/, "our"],
  [/(?<=..)tre(?=s?$)/, "ter"],
];

/** Greek and Cyrillic words inflect in their last two letters. */
const INFLECTING = /^[\u0370-\u04ff]{5,}$/;

/** The other forms of a word of the index. One that ends in `*` stands for every word that starts so. */
export function formsOf(word: string): string[] {
  if (INFLECTING.test(word)) return [`${word.slice(0, Math.max(4, word.length - 2))}*`];
  if (!/^[a-z]{2,30}$/.test(word)) return [];
  const root = stem(word);
  const irregular = IRREGULAR.split(",")
    .map((family) => family.trim().split(" "))
    .find((family) => family.includes(word) || stem(family[0] ?? "") === root);
  const [base = word, ...others] = irregular ?? [];
  const spellings = new Set([word, base, ...SPELLINGS.map(([pattern, other]) => word.replace(pattern, other))]);
  return [...new Set([...[...spellings].flatMap(inflectionsOf), ...others])].filter((form) => form !== word);
}
