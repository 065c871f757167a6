// `string-width` would load Unicode's segmenter, which slows every command's start.
import stringWidth from "fast-string-width";
import { headOf, tailOf } from "../log/text.ts";

/** The terminal columns that a text takes. Composed first, since macOS stores Korean file names as separate letters. */
export const columnsOf = (text: string): number =>
  /^[ -~\u00a0\u00c0-\u024f–—‘’“”…└→]*$/.test(text) ? text.length : stringWidth(text.normalize());

/** Shortens a text to at most `columns`, with an ellipsis on the side that was cut. */
export function truncate(text: string, columns: number, keep: "start" | "end" = "start"): string {
  if (columnsOf(text) <= columns) return text;
  const take = keep === "start" ? headOf : tailOf;
  let rest = text.normalize();
  // No character is wider than two columns, so a step never removes too much.
  for (let excess; rest && (excess = columnsOf(rest) + 1 - columns) > 0; ) {
    rest = take(rest, Math.max(0, rest.length - Math.ceil(excess / 2)));
  }
  if (keep === "end") return `…${rest.replace(/^[\p{M}\u200d]+/u, "")}`;
  // Without its variation selector, an emoji such as ❤️ would show as another, narrower symbol.
  return `${text.normalize()[rest.length] === "\ufe0f" ? headOf(rest, rest.length - 1) : rest}…`;
}

export const unbreakable = (text: string): string => text.replaceAll(" ", "\u00a0");

/** Breaks lines between words and keeps their indentation. A short command in backticks stays whole, to be copied. */
export function wrapWords(text: string, columns: number): string[] {
  return text.split("\n").flatMap((paragraph) => {
    if (columnsOf(paragraph) <= columns) return paragraph.trimEnd().replaceAll("\u00a0", " ");
    // This loads the segmenter too, so it waits for a line that needs it.
    const { wrapAnsi } = require("fast-wrap-ansi") as typeof import("fast-wrap-ansi");
    const margin = /^ {0,8}/.exec(paragraph)?.[0] ?? "";
    const lines = wrapAnsi(paragraph.replace(/`[^`]{1,76}`/g, unbreakable), columns - margin.length).split("\n");
    return lines.map((line) => (margin + line).replaceAll("\u00a0", " "));
  });
}
