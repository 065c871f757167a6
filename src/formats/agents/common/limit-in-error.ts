// For agents that work with many providers, and log what the provider said and no more.
import type { UsageLimit } from "../../../log/types.ts";
import { endedAt, limitUntil, type TurnState } from "./turn-state.ts";

/** Only words that no provider uses for a throttle, a full context or an empty account. */
const LIMIT = new RegExp(
  [
    String.raw`usage[ _]limit(?: has been)?[ _](?:reached|exceeded)|UsageLimitError`,
    String.raw`(?:hit|reached) your [^.\n]{0,40}(?:usage|ClinePass) limit`,
    "free limit reached on model|free allocated quota exceeded",
    String.raw`quota (?:has been )?exhausted[^]{0,200}reset|exhausted your daily quota|PerDayPerProject`,
    String.raw`ratelimit-unified-status\W+rejected`,
  ].join("|"),
  "i",
);
const MAX_SCANNED = 20_000;
/** A shorter wait is a throttle. */
const MIN_RESET_SECONDS = 60;
const UNIT_SECONDS: Record<string, number> = { d: 86_400, h: 3600, m: 60, s: 1 };
const SPAN = /(\d+) ?(d|h|m(?!s|o)|s)[a-z]*/gi;

/** In seconds since 1970. */
function resetIn(text: string, now: Date): number | undefined {
  const numberAfter = (name: string): number => Number(new RegExp(`${name}[\\\\": ]+(\\d+)`, "i").exec(text)?.[1]);
  const stated = numberAfter("(?:resets_at|unified-reset)");
  if (stated) return stated;
  const [, date, time] = /reset at (\d\d-\d\d) (\d\d:\d\d:\d\d) UTC/.exec(text) ?? [];
  // It names no year.
  const dated = [0, 1].map((later) => Date.parse(`${now.getUTCFullYear() + later}-${date}T${time}Z`));
  const next = dated.find((ms) => ms > now.getTime() - 86_400_000);
  if (next) return next / 1000;
  const words = /(?:resets?|try again) in ~?((?:\d+ ?[a-z]+,? ?){1,4})/i.exec(text)?.[1] ?? "";
  const spans = [...words.matchAll(SPAN)].map(
    ([, n, unit = ""]) => Number(n) * (UNIT_SECONDS[unit.toLowerCase()] ?? 0),
  );
  const wait =
    spans.length > 0 ? spans.reduce((a, b) => a + b) : numberAfter("retryAfterMs") / 1000 || numberAfter("retry-after");
  return Number.isNaN(wait) ? undefined : Math.floor(now.getTime() / 1000) + wait;
}

/** `error` is a text, or a record of one with its headers and body. `at` is when it was logged. */
export function limitInError(error: unknown, at: string | undefined): UsageLimit | undefined {
  const text = (typeof error === "string" ? error : JSON.stringify(error ?? "")).slice(0, MAX_SCANNED);
  if (at === undefined || !LIMIT.test(text)) return undefined;
  const reset = resetIn(text, new Date(at));
  return (reset ?? Infinity) - Date.parse(at) / 1000 < MIN_RESET_SECONDS - 1 ? undefined : limitUntil(reset);
}

export const endedWith = (error: unknown, at: string | undefined): TurnState => endedAt(at, limitInError(error, at));
