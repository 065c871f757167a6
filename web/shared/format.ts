/** The build fills these in from the registries. */
declare const FORMAT_TITLES: [name: string, title: string][];
declare const TARGET_TITLES: string[];

export const targetTitles = (): string => new Intl.ListFormat("en-GB", { type: "disjunction" }).format(TARGET_TITLES);

export const agentTitle = (name: string): string => FORMAT_TITLES.find(([format]) => format === name)?.[1] ?? name;

export const sentence = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export const fileName = (path: string): string => path.split(/[/\\]/).findLast(Boolean) ?? path;

export function compact(count: number): string {
  if (count < 1000) return String(Math.round(count));
  return count < 999_500 ? `${Number((count / 1e3).toPrecision(3))}k` : `${Number((count / 1e6).toPrecision(3))}M`;
}

export const bytes = (size: number): string =>
  size < 1000 ? `${size} B` : compact(size).replace("k", " KB").replace("M", " MB");

const formats = new Map<string, Intl.DateTimeFormat>();

function formatted(time: string, options: Intl.DateTimeFormatOptions): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return time;
  // Making a formatter takes far longer than using one.
  const key = JSON.stringify(options);
  const format = formats.get(key) ?? new Intl.DateTimeFormat(undefined, options);
  formats.set(key, format);
  return format.format(date);
}

export const clockTime = (time: string, timeZone?: string): string => formatted(time, { timeStyle: "short", timeZone });

export const dateTime = (time: string, timeZone?: string): string =>
  formatted(time, { dateStyle: "medium", timeStyle: "short", timeZone }) + (timeZone ? ` ${timeZone}` : "");

export function ago(time: string, now = Date.now()): string {
  const minutes = Math.floor((now - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return minutes < 14 * 24 * 60 ? `${Math.floor(minutes / (24 * 60))} d ago` : formatted(time, { dateStyle: "medium" });
}

/** A time of day, with its date unless that is today. */
export const dayTime = (time: string, now = new Date()): string =>
  new Date(time).toDateString() === now.toDateString() ? clockTime(time) : dateTime(time);

export const dollars = (amount: number): string => (amount < 0.005 ? "< $0.01" : `$${amount.toFixed(2)}`);

// oxlint-disable-next-line no-control-regex
const TERMINAL_SEQUENCES = /\x1b\[[0-9;?]{0,40}[A-Za-z]|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)/g;

export const withoutColours = (text: string): string => text.replace(TERMINAL_SEQUENCES, "");

/** Text with the paths in it made relative to a folder. */
export const relativeTo = (folder: string | null | undefined, text: string): string =>
  folder && folder.length > 1 ? text.replaceAll(`${folder}/`, "").replaceAll(`${folder}\\`, "") : text;
