import { oneLine } from "./text.ts";
import type { Event, EventOf } from "./types.ts";

export const MAX_NAME_LENGTH = 80;

/** The event that last set or cleared a session's name. By time, since machines join their journals in any order. */
export function lastNaming(journal: Event[]): EventOf<"update"> | undefined {
  let last: EventOf<"update"> | undefined;
  for (const event of journal) {
    if (event.type === "update" && event.name !== undefined && event.at >= (last?.at ?? "")) last = event;
  }
  return last;
}

/** An imported journal may hold any text as a name. */
export const nameIn = (journal: Event[]): string | undefined =>
  oneLine(lastNaming(journal)?.name ?? "", MAX_NAME_LENGTH) || undefined;

/** Equal for names that differ only in case or in what parts their words, so that each can be typed as one word. */
export const nameKey = (name: string): string =>
  name
    .normalize()
    .trim()
    .toLowerCase()
    .replace(/[\s/_-]+/g, "-");

/** Such a text never counts as a name, so that a stored pointer to a missing session leads nowhere. */
export const hasFormOfId = (text: string): boolean => /^[\da-f]{12}$/i.test(text);
