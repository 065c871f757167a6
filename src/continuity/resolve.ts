// Finds the one item of a handoff that `--resolves` names, by its citation or by its words.
import { plainWords } from "../context/handoff/sentences.ts";
import { type Handoff, type HandoffItem, STATED_LISTS, type StatedList } from "../context/handoff/types.ts";
import { CarryonError } from "../log/errors.ts";
import { oneLine } from "../log/text.ts";

export interface ListedItem extends HandoffItem {
  list: StatedList;
}

export const statedItems = (handoff: Handoff): ListedItem[] =>
  STATED_LISTS.flatMap((list) =>
    handoff[list].flatMap(({ text, basis, by, session, event, at, file }) =>
      basis === "stated" ? { list, text, basis, by, session, event, at, file } : [],
    ),
  );

const NAMES: Record<StatedList, string> = {
  goal: "goal",
  constraints: "constraint",
  next: "next step",
  unfinished: "question",
  blockers: "blocker",
  decisions: "decision",
  findings: "finding",
  done: "done",
  progress: "progress",
  said: "remark",
};

export const describeItem = ({ list, text }: ListedItem): string => `${NAMES[list]}: ${oneLine(text, 160)}`;

const MAX_LISTED = 8;
const MIN_WORDS_LENGTH = 4;

/** The items that contain these words. If a rule and the request that it came from both do, the rule is meant. */
function withWords(items: ListedItem[], reference: string): ListedItem[] {
  const words = plainWords(reference);
  if (words.length < MIN_WORDS_LENGTH) return [];
  const found = items.filter(({ text }) => plainWords(text).includes(words));
  const exact = found.filter(({ text }) => plainWords(text) === words);
  const candidates = exact.length > 0 ? exact : found;
  const quotesAnother = (item: ListedItem): boolean =>
    (item.list === "goal" || item.list === "progress") &&
    candidates.some((other) => other.list !== item.list && other.list !== "said" && item.text.includes(other.text));
  const inner = candidates.filter((item) => !quotesAnother(item));
  return inner.length > 0 ? inner : candidates;
}

/** Among the items of one event, a note of a kind replaces an item of that kind. Progress never retires a rule. */
function ofKind(items: ListedItem[], kind: string): ListedItem[] {
  if (items.length === 1) return items;
  const fitting = items.filter(({ list }) => NAMES[list] === (kind === "progress" ? "goal" : kind));
  return fitting.length > 0 ? fitting : items;
}

export function resolvedItem(items: ListedItem[], reference: string, kind: string): ListedItem {
  const id = reference.trim().replace(/^[\w-]+\//, "");
  const cited = items.filter(({ event }) => event === id);
  const found = cited.length > 0 ? ofKind(cited, kind) : withWords(items, reference);
  // The sentences of a long request go with it.
  const goals = new Set(found.flatMap(({ list, event }) => (list === "goal" ? [event] : [])));
  const matches = found.filter(({ list, event }) => list !== "said" || !goals.has(event));
  const [item] = matches;
  const named = `"${oneLine(reference, 80)}"`;
  if (!item) {
    throw new CarryonError({
      code: "event_not_found",
      message: `No stated item of the handoff cites or says ${named}. Nothing was noted.`,
      remedy: "Give some words of the item, or the id at the end of its line in `carryon handoff --all`.",
    });
  }
  if (matches.length > 1) {
    const lines = matches.slice(0, MAX_LISTED).map((match) => `\n  ${describeItem(match)}`);
    throw new CarryonError({
      code: "ambiguous_id",
      message: `${named} fits ${matches.length} items. Nothing was noted.${lines.join("")}`,
      remedy: "Give words that only one of them has. `carryon done` ends the whole task.",
    });
  }
  if (item.by === "file") {
    const message = `That item is a person's line, at ${item.file}. Nothing was noted.`;
    throw new CarryonError({ code: "usage", message, remedy: "Delete or change the line in the file." });
  }
  return item;
}
