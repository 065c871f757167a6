const MAX_SENTENCE = 1500;
const CUT = "[…]";

/** Prose only: fenced blocks are pasted code and output. */
export function sentencesOf(text: string): string[] {
  return text
    .replace(/^[ \t]*```[^]*?(?:^[ \t]*```|$(?![^]))/gm, "")
    .split(
      /(?<![,\p{Ll}] ?)\r?\n|\n(?! *\p{Ll})|(?<=[.!?])(?<!\b(?:e\.g|i\.e|etc|vs|\d)\.) +(?!\p{Ll})|(?<=[。！？।])/u,
    )
    .map((sentence) => sentence.trim().replace(/^(?:[-*•]|\d+[.)])\s+/, ""))
    .filter((sentence) => /\p{L}/u.test(sentence) && sentence.length <= MAX_SENTENCE);
}

/** Takes sentences out of a text, which never makes it longer. Only a cut in the middle is marked. */
export function withoutSentences(text: string, sentences: string[]): string {
  const worthCutting = sentences.filter(({ length }) => length >= Buffer.byteLength(CUT));
  if (worthCutting.length === 0) return text;
  const rest = worthCutting
    .reduce((whole, sentence) => whole.replace(sentence, CUT), text)
    .replace(/(?:(?:[-*•]|\d{1,3}[.)]) )?\[…\](?:[\s*•\d.)-]{0,20}\[…\])*/g, CUT);
  return rest.slice(rest.startsWith(CUT) ? CUT.length : 0, rest.endsWith(CUT) ? -CUT.length : undefined).trim();
}

/** A text without the differences that a repeat may have: case, spacing, a label such as "Rule:" and the closing mark. */
export const plainWords = (text: string): string =>
  text
    .toLowerCase()
    .replace(/\s+/g, " ")
    .trim()
    .replace(/^(?:rule|constraint|important|remember): /, "")
    .replace(/[.!。！]{1,3}$/, "");
