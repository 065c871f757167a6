import { anchorOf } from "../shared/transcript/context.ts";
import type { Place } from "./tab-memory.ts";
import type { ScrollTarget } from "./use-rows.ts";

const NEAR_END = 48;

const rowsIn = (scroller: HTMLElement): HTMLElement[] => [...scroller.querySelectorAll<HTMLElement>(".row")];
const topOf = (element: Element | Range): number => element.getBoundingClientRect().top;
const bottomOf = (element: Element | Range): number => element.getBoundingClientRect().bottom;

export const isAtEnd = ({ scrollHeight, scrollTop, clientHeight }: HTMLElement): boolean =>
  scrollHeight - scrollTop - clientHeight < NEAR_END;

const firstVisible = (scroller: HTMLElement): HTMLElement | undefined => rowsIn(scroller)[firstVisibleIndex(scroller)];

export const firstVisibleIndex = (scroller: HTMLElement): number =>
  rowsIn(scroller).findIndex((row) => bottomOf(row) > topOf(scroller));

export const lastVisibleIndex = (scroller: HTMLElement): number =>
  rowsIn(scroller).findLastIndex((row) => topOf(row) < bottomOf(scroller));

/** `event` is that of the first row in sight. */
export function placeIn(scroller: HTMLElement, event: string): Pick<Place, "row" | "opened"> {
  const row = firstVisible(scroller);
  const inSight = rowsIn(scroller).slice(firstVisibleIndex(scroller), lastVisibleIndex(scroller) + 1);
  const folds = inSight.flatMap((one) => [...one.querySelectorAll<HTMLElement>("details[open]")]);
  return {
    row: row && { event, top: topOf(row) - topOf(scroller) },
    opened: folds.flatMap((fold) => fold.dataset.fold ?? []),
  };
}

/** Scrolls each box around some words, as far out as `outermost`, until they are in sight. */
export function reveal(words: Range, outermost: Element): void {
  for (let box = words.startContainer.parentElement; box && outermost.contains(box); box = box.parentElement) {
    const isInSight = topOf(words) >= topOf(box) && bottomOf(words) <= bottomOf(box);
    if (!isInSight) box.scrollTop += topOf(words) - topOf(box) - box.clientHeight / 3;
  }
}

/** Notes where the reader is. The result puts them back there, after rows have come and gone. */
export function saveScroll(scroller: HTMLElement): () => void {
  const row = firstVisible(scroller);
  const top = row ? topOf(row) : 0;
  return () => {
    if (row?.isConnected) scroller.scrollTop += topOf(row) - top;
  };
}

export function scrollToTarget(scroller: HTMLElement, landing: ScrollTarget): void {
  const found = typeof landing === "string" ? null : document.getElementById(anchorOf(landing.event));
  const target = found ?? (typeof landing === "string" ? null : scroller.querySelector(".target"));
  if (!target) {
    scroller.scrollTop = landing === "start" ? 0 : scroller.scrollHeight;
    return;
  }
  if (typeof landing !== "string" && landing.top !== undefined) {
    scroller.scrollTop += topOf(target) - topOf(scroller) - landing.top;
    return;
  }
  const isInSight = topOf(target) >= topOf(scroller) && bottomOf(target) <= bottomOf(scroller);
  if (!isInSight) scroller.scrollTop += topOf(target) - topOf(scroller) - scroller.clientHeight / 6;
  // The arrow keys keep walking the search results, if that is where the reader came from.
  if (!document.activeElement?.closest(".sidebar")) target.closest<HTMLElement>(".row")?.focus({ preventScroll: true });
}

export function focusStep(scroller: HTMLElement, step: 1 | -1): void {
  const rows = rowsIn(scroller);
  const isVisible = (row: HTMLElement): boolean => bottomOf(row) > topOf(scroller) && topOf(row) < bottomOf(scroller);
  const at = rows.findIndex((row) => row.contains(document.activeElement) && isVisible(row));
  const next = at !== -1 ? rows[at + step] : step === 1 ? rows.find(isVisible) : rows.findLast(isVisible);
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

export function toggleStep(): void {
  const folds = [...(document.activeElement?.closest(".row")?.querySelectorAll("details") ?? [])];
  const outer = folds.filter((fold) => !fold.parentElement?.closest("details"));
  const opens = outer.some((fold) => !fold.open);
  for (const fold of outer) fold.open = opens;
}
