import { addTo } from "../log/lists.ts";
import type { Event, Fate, LedgerLine, Part } from "../log/types.ts";

/** One thing in the source that gets one fate: a part of a message, a result, or any other event. */
export interface LedgerItem {
  what: string;
  fate: Fate;
  reason: string | undefined;
}

/** Attached to each piece of a draft: the ledger items that it came from, and their fate if it is sent as it is. */
export interface Trace {
  items: readonly LedgerItem[];
  fate: Fate;
  reason?: string;
}

export type Traced<Piece> = Piece & { trace: Trace };

export const FATES: readonly Fate[] = ["carried", "converted", "rebuilt", "shortened", "archived"];

export const inOrderOfFate = (lines: LedgerLine[]): LedgerLine[] =>
  lines.toSorted((a, b) => FATES.indexOf(a.fate) - FATES.indexOf(b.fate));

/** For text that the move wrote itself. */
export const NO_TRACE: Trace = { items: [], fate: "carried" };

/** An item that changes twice reports the greater loss. */
export const withFate = (trace: Trace, fate: Fate, reason: string): Trace =>
  FATES.indexOf(fate) > FATES.indexOf(trace.fate) ? { items: trace.items, fate, reason } : trace;

export function leaveBehind(items: readonly LedgerItem[], reason: string): void {
  for (const item of items) item.reason = reason;
}

function partName(part: Part, textName: string): string {
  switch (part.type) {
    case "text":
      return textName;
    case "reasoning":
      return "reasoning block";
    case "tool-call":
      return "tool call";
    case "artifact":
      return part.mediaType.startsWith("image/") ? "image" : "file";
    case "sealed":
      return "sealed item";
  }
}

const MESSAGE_NAMES = { user: "user message", assistant: "assistant message" };

const EVENT_NAMES: Partial<Record<Event["type"], string>> = {
  instructions: "instruction block",
  "hosted-tool": "hosted tool call",
  delegation: "delegation",
  compaction: "compaction",
  native: "unknown record",
  erased: "erased event",
};

/** The names of an event's items, in the order of its parts. A result comes before its attachments. */
export function itemNames(event: Event): string[] {
  switch (event.type) {
    case "message": {
      const textName = event.injected ? "harness message" : MESSAGE_NAMES[event.role];
      return event.parts.length > 0 ? event.parts.map((part) => partName(part, textName)) : [textName];
    }
    case "agent-message":
      return event.parts.length > 0 ? event.parts.map((part) => partName(part, "agent message")) : ["agent message"];
    case "tool-result":
      return ["tool result", ...event.parts.filter(({ type }) => type !== "text").map((part) => partName(part, ""))];
    default:
      return [EVENT_NAMES[event.type] ?? "bookkeeping record"];
  }
}

/**
 * Every item starts as archived, and only a piece of the final conversation can change that. So the counts
 * always add up, and nothing is reported as sent that was not.
 */
export class Ledger {
  readonly #items: LedgerItem[] = [];
  readonly #bulk: LedgerLine[] = [];

  open(event: Event, reason: string): LedgerItem[] {
    return itemNames(event).map((what) => {
      const item: LedgerItem = { what, fate: "archived", reason };
      this.#items.push(item);
      return item;
    });
  }

  /** For records that never became events. */
  archive(what: string, count: number, reason: string): void {
    if (count > 0) this.#bulk.push({ what, fate: "archived", count, reason });
  }

  settle({ items, fate, reason }: Trace): void {
    for (const item of items) {
      item.fate = fate;
      item.reason = reason;
    }
  }

  lines(): LedgerLine[] {
    const lines: LedgerLine[] = [];
    // A name has few lines, and to search them is much quicker than to build a key for each item.
    const byName = new Map<string, LedgerLine[]>();
    const add = ({ what, fate, reason }: LedgerItem | LedgerLine, count: number): void => {
      const known = byName.get(what)?.find((line) => line.fate === fate && line.reason === reason);
      if (known) return void (known.count += count);
      const line = reason === undefined ? { what, fate, count } : { what, fate, count, reason };
      lines.push(line);
      addTo(byName, what, line);
    };
    for (const item of this.#items) add(item, 1);
    for (const line of this.#bulk) add(line, line.count);
    return inOrderOfFate(lines);
  }
}
