// Text is normalized here. SQLite's `ascii` tokenizer then only splits it at the separators.

// Scripts that put no space between words. Each character is a word, and a query a phrase of them.
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ー`;
const ACCENTS = /[\u0300-\u036f]|[\u0591-\u05c7]|[\u064b-\u065f]|[\ufe00-\ufe0f]/g;
/** Letters that Unicode does not take apart. */
const PLAIN_LETTERS: Record<string, string> = {
  ß: "ss",
  æ: "ae",
  œ: "oe",
  ø: "o",
  đ: "d",
  ð: "d",
  ł: "l",
  ı: "i",
  þ: "th",
  ς: "σ",
};

// Built on first use: Unicode classes take milliseconds to compile, and most queries are ASCII.
let unspaced: RegExp | undefined;
let between: RegExp | undefined;

/** Whether a word of the index is one character of a script without spaces. */
export const isUnspaced = (word: string): boolean => word >= "\u0e00" && new RegExp(`^[${UNSPACED}]`, "u").test(word);

function normalizeUnicode(run: string): string {
  const words = run
    .normalize("NFKD")
    .replace(ACCENTS, "")
    .normalize("NFC")
    .toLowerCase()
    .replace(/[ßæœøđðłıþς]/g, (letter) => PLAIN_LETTERS[letter] ?? letter)
    .replace((between ??= new RegExp(String.raw`[^\p{L}\p{N}\p{M}]+`, "gu")), " ");
  return /[\u0e00-\uffff]/.test(words)
    ? words.replace((unspaced ??= new RegExp(`[${UNSPACED}]`, "gu")), " $& ")
    : words;
}

const BETWEEN = 0;
const LOWER = 1;
const DIGIT = 2;
const UPPER = 3;
const OTHER = 4;
const KINDS = new Uint8Array(256).map((_zero, code) => {
  if (code >= 0x80 || code === 0x1b) return OTHER;
  return [/[a-z]/, /\d/, /[A-Z]/].findIndex((kind) => kind.test(String.fromCharCode(code))) + 1;
});
const SPACE = 0x20;
const FOLDED = KINDS.map((kind, code) => (kind === BETWEEN ? SPACE : code));
// oxlint-disable-next-line no-control-regex
const COLOUR = /^\x1b\[[\d;]*m/;
const MAX_COLOUR_BYTES = 40;

const kindAt = (bytes: Buffer, at: number): number => (at < bytes.length ? (KINDS[bytes[at] ?? 0] ?? 0) : BETWEEN);

/** The same few symbols, such as ticks and box lines, come again and again. */
const knownRuns = new Map<string, Buffer>();
const MAX_KNOWN_RUNS = 5000;

/** Where a colour code or a run of non-ASCII characters ends, and its normalized form. */
function normalizeRun(bytes: Buffer, start: number): [end: number, folded: Buffer] {
  if (bytes[start] === 0x1b) {
    const colour = COLOUR.exec(bytes.toString("latin1", start, start + MAX_COLOUR_BYTES))?.[0];
    return [start + (colour?.length ?? 1), Buffer.of(SPACE)];
  }
  let end = start;
  while (end < bytes.length && (bytes[end] ?? 0) >= 0x80) end++;
  const run = bytes.toString("utf8", start, end);
  const folded = knownRuns.get(run) ?? Buffer.from(normalizeUnicode(run));
  if (run.length <= 4 && knownRuns.size < MAX_KNOWN_RUNS) knownRuns.set(run, folded);
  return [end, folded];
}

// Reused, because allocating two buffers for each text keeps the garbage collector busier than the folding.
const SCRATCH_CHARACTERS = 32 * 1024;
const scratchIn = Buffer.allocUnsafe(3 * SCRATCH_CHARACTERS);
const scratchOut = Buffer.allocUnsafe(2 * scratchIn.length);

/**
 * Returns the words in lower case, without accents, and with camelCase split. All archived text passes through here, and a
 * loop over bytes is several times faster than regular expressions.
 */
export function normalizeText(text: string): string {
  if (text === "") return text;
  const isShort = text.length <= SCRATCH_CHARACTERS;
  const bytes = isShort ? scratchIn.subarray(0, scratchIn.write(text)) : Buffer.from(text);
  const { length } = bytes;
  let result = isShort ? scratchOut : Buffer.allocUnsafe(2 * length);
  let size = 0;
  let before = BETWEEN;
  for (let at = 0; at < length; at++) {
    const byte = bytes[at] ?? 0;
    const kind = KINDS[byte] ?? BETWEEN;
    if (kind < UPPER) {
      // A second separator is overwritten by what follows. A branch here would be mispredicted at every word.
      result[size] = FOLDED[byte] ?? SPACE;
      size += ((kind | before) + 7) >> 3;
    } else if (kind === UPPER) {
      const endsAcronym = before === UPPER && kindAt(bytes, at + 1) === LOWER && kindAt(bytes, at + 2) === LOWER;
      if (before === LOWER || before === DIGIT || endsAcronym) result[size++] = SPACE;
      result[size++] = byte | 0x20;
    } else {
      const [end, folded] = normalizeRun(bytes, at);
      const needed = size + folded.length + 2 * (length - end);
      if (needed > result.length) result = Buffer.concat([result.subarray(0, size)], 2 * needed);
      result.set(folded, size);
      size += folded.length;
      at = end - 1;
    }
    before = kind;
  }
  return result.toString("utf8", 0, size);
}

/** The words that the index has for this text. */
export const wordsOf = (text: string): string[] => normalizeText(text).match(/[a-z\d\u0080-\uffff]+/g) ?? [];
