import { asArray } from "../../../log/json.ts";
import { append } from "../../../log/lists.ts";
import type { Delta } from "./api.ts";

/**
 * Turns a stream into deltas. It tracks how much of each part was emitted, so that each character is emitted once
 * whether a server sends the part whole, in increments or both.
 */
export class DeltaTracker {
  readonly #given = new Map<string, number>();
  readonly #callIds = new Map<string, string>();
  #deltas: Delta[] = [];

  /** More of the piece at `key`. */
  more(type: "text" | "reasoning", key: string, text: unknown): void {
    if (typeof text !== "string" || text === "") return;
    this.#deltas.push({ type, text });
    this.#given.set(key, (this.#given.get(key) ?? 0) + text.length);
  }

  /** All of the piece at `key` so far. */
  whole(type: "text" | "reasoning", key: string, text: unknown): void {
    if (typeof text === "string") this.more(type, key, text.slice(this.#given.get(key) ?? 0));
  }

  call(): void {
    this.#deltas.push({ type: "call" });
  }

  /** The id that the call at `key` first came with, since some servers change it in mid-stream. */
  firstId(key: string, id: string): string {
    if (!this.#callIds.has(key)) this.#callIds.set(key, id);
    return this.#callIds.get(key) ?? id;
  }

  hosted(key: string, name: string): void {
    if (!this.#given.has(key)) this.#deltas.push({ type: "hosted", name });
    this.#given.set(key, 0);
  }

  drain(): Delta[] {
    const deltas = this.#deltas;
    this.#deltas = [];
    return deltas;
  }
}

/** `holder[field] += piece`, for a field that may be missing. */
export function extend(holder: Record<string, unknown>, field: string, piece: unknown): void {
  const before = holder[field];
  if (typeof piece === "string") holder[field] = typeof before === "string" ? before + piece : piece;
}

const ownLists = new WeakSet<unknown[]>();

/** `list` with more items. A list that came in an event is copied, once, and then grows in place. */
export function appendItems(list: unknown, items: unknown[]): unknown[] {
  const given = asArray(list);
  const own = ownLists.has(given) ? given : [...given];
  ownLists.add(own);
  append(own, items);
  return own;
}

/** The values of a map whose keys are positions, in order. */
export const inOrder = <Value>(places: Map<number, Value>): Value[] =>
  [...places].sort(([a], [b]) => a - b).map(([, value]) => value);
