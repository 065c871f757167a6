import { oneLine } from "../../../log/text.ts";
import type { Event } from "../../../log/types.ts";
import { eventSummary } from "./rows.ts";

/** About as much of a label as is seen. */
const VISIBLE = 24;
const COMPARED = 2000;
const LABEL_LENGTH = 140;

function sharedLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/**
 * A label for each branch, given its first events. A retry often begins as the try before it did, so a branch that
 * would look like another is labelled from where they part.
 */
export function forkLabels(branches: Event[][]): string[] {
  const texts = branches.map((events) => events.map((event) => eventSummary(event, COMPARED).text).join("\n"));
  return texts.map((text, own) => {
    const shared = Math.max(0, ...texts.map((other, index) => (index === own ? 0 : sharedLength(text, other))));
    const isAlike = shared < text.length && (shared >= VISIBLE || text.slice(0, shared).includes("\n"));
    const start = isAlike ? Math.max(...[" ", "\n"].map((gap) => text.lastIndexOf(gap, shared) + 1)) : 0;
    // Some scripts put no space between words.
    const from = isAlike && shared - start >= VISIBLE ? shared : start;
    const [line = ""] = text.slice(from).split("\n", 1);
    return oneLine(from > 0 ? `…${line}` : line, LABEL_LENGTH).toWellFormed();
  });
}
