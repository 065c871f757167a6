import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import { escapeRegExp } from "../log/text.ts";
import { possibleKinds } from "./secret-clues.ts";

export interface Secret {
  /** Safe to print: the issuer or the shape, never the value. */
  kind: string;
  value: string;
}

// Secretlint's rules want each key's exact length and skip secrets with no prefix. These catch the rest. The
// secret is the last group, or the whole match. Every repetition is bounded, so time is linear. Each kind needs a
// clue in `secret-clues.ts`.
export const PATTERNS: [kind: string, pattern: RegExp][] = [
  ["anthropic", /\bsk-ant-[\w-]{16,300}/g],
  ["api-key", /\bsk-(?!ant-)(?=[\w-]{0,300}\d)[\w-]{20,300}/g],
  ["aws", /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/g],
  ["google", /\b(?:AIza[\w-]{30,40}|ya29\.[\w-]{20,400})/g],
  ["github", /\b(?:gh[pousr]_[A-Za-z0-9]{20,255}|github_pat_\w{20,255})/g],
  ["stripe", /\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,200}/g],
  ["jwt", /\beyJ[\w-]{8,2000}\.eyJ[\w-]{8,8000}\.[\w-]{8,2000}/g],
  ["private-key", /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----((?:[^-]|-(?!----)){32,12000})/g],
  ["token", /\b(?:Bearer|Authorization: Basic) ((?=[\w.~+/-]{0,99}\d)[\w.~+/-]{16,2000}=*)/g],
  ["password", /:\/\/[^\s:/@]{0,100}:([^\s@/$<{*[]{4,200})@[\w[]/g],
  [
    "credential",
    /(?:secret|token|passw(?:or)?d|api[_-]?key|access[_-]?key|secret[_-]?key)\\?["']? ?[=:] ?\\?["']?((?=[\w+/.!@#%^~-]{0,200}\d)[\w+/.!@#%^~-]{12,200}=*)(?![\w([])/gi,
  ],
];

const MIN_LENGTH = 4;
/** The shortest start of a key that is redacted. A shorter one is mostly its issuer's prefix. */
const MIN_PREFIX = 20;
/** Each line of a private key is also redacted where it appears alone. */
const KEY_LINE = /[A-Za-z0-9+/=]{32,}/g;
/** Code that says where a secret is kept, such as `process.env.S3_KEY`. */
const REFERENCE =
  /^(?:process|import|os|env|self|this|config|settings|options|args|var|secrets|req|request|res|response|data)(?:\.[A-Za-z_]\w*)+$/;
const ENCODED_RUN = 200;

/** Megabytes of an image or of sealed reasoning hold any short prefix, such as `sk-`, by chance. */
function isInEncodedData(content: string, start: number, end: number): boolean {
  const isEncoded = (at: number): boolean => /[\w+/-]/.test(content.charAt(at));
  let around = 0;
  for (let at = start - 1; around < ENCODED_RUN && isEncoded(at); at--) around++;
  if (around === 0) return false;
  for (let at = end; around < ENCODED_RUN && isEncoded(at); at++) around++;
  return around === ENCODED_RUN || (around > 20 && end - start > ENCODED_RUN);
}

interface SecretlintFinding {
  message: Record<string, unknown> | undefined;
  range: [number, number];
}

/** The part of secretlint's rule interface that scanning a string needs. */
interface SecretlintRule {
  meta: { id: string };
  create(
    context: { createTranslator(): (id: string, data: unknown) => unknown; report(finding: SecretlintFinding): void },
    options: object,
  ): { file?(source: { content: string }): void };
}

function scan(content: string, kinds: Set<string>, found: Map<string, string>): void {
  const add = (value: string, kind: string): void => {
    if (value.length >= MIN_LENGTH && !found.has(value)) found.set(value, kind);
  };
  // Some of secretlint's rules have no clue and never run: they read files, or report a whole URL as the secret.
  for (const rule of rules as unknown as SecretlintRule[]) {
    const kind = rule.meta.id.slice("@secretlint/secretlint-rule-".length);
    if (!kinds.has(kind)) continue;
    // A finding's data holds the secret itself. Its range sometimes starts at the key's name instead.
    const report = ({ message, range }: SecretlintFinding): void => {
      if (isInEncodedData(content, ...range)) return;
      const values = Object.values(message ?? {}).filter((value) => typeof value === "string");
      const value = values.find((text) => text.length >= 16 && content.includes(text, range[0]));
      add(value ?? content.slice(...range), kind);
    };
    rule.create({ createTranslator: () => (_id, data) => data, report }, {}).file?.({ content });
  }
  for (const [kind, pattern] of PATTERNS) {
    if (!kinds.has(kind)) continue;
    for (const match of content.matchAll(pattern)) {
      const value = match.at(-1) ?? "";
      const hasOnlyPrefix = match.length === 1 && kind !== "jwt";
      if (hasOnlyPrefix && isInEncodedData(content, match.index, match.index + value.length)) continue;
      if (!REFERENCE.test(value)) add(value, kind);
    }
  }
}

/** The likely secrets in some texts, each once. `kindsIn` says which rules are worth running on a text. */
export function findSecrets(texts: Iterable<string>, kindsIn = possibleKinds): Secret[] {
  const found = new Map<string, string>();
  for (const text of texts) {
    const kinds = kindsIn(text);
    if (kinds) scan(text, kinds, found);
  }
  return [...found].map(([value, kind]) => ({ kind, value }));
}

const withKeyLines = (secret: Secret): Secret[] =>
  secret.kind === "private-key"
    ? [secret, ...(secret.value.match(KEY_LINE) ?? []).map((value) => ({ ...secret, value }))]
    : [secret];

const startOf = (value: string): string | undefined =>
  value.length > MIN_PREFIX && !/\s/.test(value.slice(0, MIN_PREFIX)) ? value.slice(0, MIN_PREFIX) : undefined;

/** Matches each of at least one secret, and what a title or a preview leaves of one that it cuts through. */
export function secretPattern(secrets: Secret[]): RegExp {
  const values = [...new Set(secrets.flatMap(withKeyLines).map(({ value }) => value))];
  const whole = values
    .sort((a, b) => b.length - a.length)
    // A short password may be an ordinary word, so it goes only where it stands as a password.
    .map((value) => (value.length < 10 ? `(?<=:)${escapeRegExp(value)}(?=@)` : escapeRegExp(value)));
  const starts = new Set(secrets.flatMap(({ value }) => startOf(value) ?? []));
  return new RegExp([...whole, ...[...starts].map((start) => `${escapeRegExp(start)}[\\w+/.=-]*`)].join("|"), "g");
}

/** Replaces the secrets wherever they stand, also where nothing around them gives them away. */
export function redactor(secrets: Secret[]): (text: string) => string {
  if (secrets.length === 0) return (text) => text;
  const kinds = new Map(secrets.flatMap(withKeyLines).map(({ kind, value }) => [value.slice(0, MIN_PREFIX), kind]));
  const pattern = secretPattern(secrets);
  return (text) => text.replace(pattern, (value) => `[REDACTED:${kinds.get(value.slice(0, MIN_PREFIX))}]`);
}
