import { sep } from "node:path";
import type { Machine } from "../../io/machine.ts";
import { pathInside } from "../../io/paths.ts";
import { oneLine } from "../../log/text.ts";
import type { UsageLimit } from "../../log/types.ts";
import { columnsOf, truncate } from "../columns.ts";
import { terminalSafe } from "../terminal.ts";

export function ago(time: string, now: Date): string {
  const minutes = Math.floor((now.getTime() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return minutes < 14 * 24 * 60 ? `${Math.floor(minutes / (24 * 60))} d ago` : time.slice(0, 10);
}

export function tilde(path: string, { home, platform }: Machine): string {
  const rest = pathInside(home, path, platform);
  return rest === undefined ? path : ["~", ...(rest ? rest.split("/") : [])].join(sep);
}

export function bytes(size: number): string {
  if (size < 1000) return `${size} B`;
  const power = Math.min(3, Math.floor(Math.log10(size) / 3));
  const value = size / 1000 ** power;
  return `${value.toFixed(value < 10 ? 1 : 0)} ${["KB", "MB", "GB"][power - 1]}`;
}

/** Already one safe line, with a column to each character. A long list has thousands of such cells. */
const PLAIN_WORDS = /^(?! |.*  |.* $)[ -~…]*$/;

/** One safe line that takes exactly this many columns. */
export function cell(text: string, columns: number): string {
  if (PLAIN_WORDS.test(text)) {
    return (text.length > columns ? `${text.slice(0, Math.max(0, columns - 1))}…` : text).padEnd(columns);
  }
  // Accents and joined emoji take several characters a column.
  const line = truncate(terminalSafe(oneLine(text, columns * 8)), columns);
  return line + " ".repeat(Math.max(0, columns - columnsOf(line)));
}

/** A local time of day, with its date unless that is today. */
export function clockTime(ms: number, now = new Date()): string {
  const time = new Date(ms);
  const day = time.toDateString() === now.toDateString() ? "" : `${time.toDateString().slice(0, 10)}, `;
  return day + time.toTimeString().slice(0, 5);
}

export function limitText({ resetsAt }: UsageLimit, now = new Date()): string {
  const ms = Date.parse(resetsAt ?? "");
  return `stopped at a limit${ms > now.getTime() ? ` until ${clockTime(ms, now)}` : ""}`;
}
