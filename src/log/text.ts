import type { Part, TextPart } from "./types.ts";

/** Starts every note that a move leaves, so that a later move knows it even without the archive. */
export const ARRIVAL_MARK = "[Carryon]";

export const textPart = (text: string): TextPart => ({ type: "text", text });

export const textOf = (parts: readonly Part[]): string =>
  parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");

const isLowSurrogate = (code: number): boolean => code >= 0xdc00 && code <= 0xdfff;

/** The first `length` characters, or one fewer where that would split a surrogate pair. */
export const headOf = (text: string, length: number): string =>
  text.slice(0, isLowSurrogate(text.charCodeAt(length)) ? Math.max(0, length - 1) : length);

export function tailOf(text: string, length: number): string {
  const start = Math.max(0, text.length - length);
  return text.slice(start > 0 && isLowSurrogate(text.charCodeAt(start)) ? start + 1 : start);
}

/** One line of at most `length` characters, for titles and lists. */
export function oneLine(text: string, length = 80): string {
  const flat = headOf(text.trimStart(), length * 8)
    .replace(/\s+/g, " ")
    .trim();
  return flat.length > length ? `${headOf(flat, length - 1).trimEnd()}…` : flat;
}

// Not `toLocaleString`, whose first call loads locale data for as long as a small move takes.
export const grouped = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ",");

export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export const counted = (count: number, noun: string): string =>
  `${grouped(count)} ${noun}${count === 1 ? "" : /(ch|s)$/.test(noun) ? "es" : "s"}`;

/** An ISO time from an ISO string or epoch milliseconds; undefined for anything else. */
export function isoTime(value: unknown): string | undefined {
  if (typeof value === "string" && /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/.test(value)) {
    return Number.isNaN(Date.parse(value)) ? undefined : value;
  }
  if (typeof value !== "string" && typeof value !== "number") return undefined;
  const time = new Date(value);
  const year = time.getUTCFullYear();
  return year >= 1970 && year <= 9999 ? time.toISOString() : undefined;
}

export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Joins small pieces into few, so that each is worth a write. */
export function* batched(pieces: Iterable<string>): Generator<string> {
  let batch = "";
  for (const piece of pieces) {
    batch += piece;
    if (batch.length < 256_000) continue;
    yield batch;
    batch = "";
  }
  if (batch) yield batch;
}
