// What a tab keeps over a reload. It holds ids and what was typed, and no text of a session.
import type { BranchView } from "../../src/formats/documents/html/outline.ts";
import type { Filter } from "./filters.tsx";

/** Where a reader was. Without `row`, at the end. */
export interface Place {
  view: BranchView;
  /** The first row in sight, and how many pixels below the transcript's top it began. */
  row?: { event: string; top: number };
  /** The open folds in sight. */
  opened?: string[];
  /** The events whose long text was asked for. */
  whole?: string[];
}

const KEY = "carryon-tab";
/** More than a browser keeps of a tab's history. */
const MAX_PLACES = 200;

const stored = JSON.parse(sessionStorage.getItem(KEY) ?? "{}") as { filter?: Filter; places?: [string, Place][] };

/** `places` is by visit. */
export const tabMemory = { filter: stored.filter, places: new Map(stored.places) };

function store(): void {
  const { filter, places } = tabMemory;
  sessionStorage.setItem(KEY, JSON.stringify({ filter, places: [...places].slice(-MAX_PLACES) }));
}

addEventListener("pagehide", store);
// A tab in the background may be discarded without a word.
document.addEventListener("visibilitychange", store);
