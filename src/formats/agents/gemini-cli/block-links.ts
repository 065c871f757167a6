import { eventIdFor } from "../../../log/ids.ts";
import { asObject, asString, isObject, type JsonObject } from "../../../log/json.ts";
import { addTo } from "../../../log/lists.ts";
import type { Event } from "../../../log/types.ts";
import { callIdOf } from "./blocks.ts";
import { GUARD } from "./format.ts";
import { blocksOf, type GeminiMessage } from "./records.ts";

/**
 * Ties one block of Gemini CLI's history to the event that it became. Gemini CLI merges messages and copies them
 * under new ids, and only their blocks tell that they are not new turns.
 */
export interface BlockLink {
  key: string;
  event: Event;
}

/** A message that is in Gemini CLI's history, without its content. */
export interface HistoryMessage {
  id: string;
  type: unknown;
  links: BlockLink[];
}

const SAMPLED = 200;

const digest = (text: string): string => `${text.length}:${eventIdFor(text.slice(0, SAMPLED) + text.slice(-SAMPLED))}`;

export const resultKey = (callId: string): string => `result:${callId}`;
export const isTextKey = (key: string): boolean => key.startsWith("text:");

/** Undefined for a block that a copy may lack, such as a thought. */
export function keyOf(block: JsonObject, type: unknown): string | undefined {
  if (isObject(block.functionCall)) return `call:${callIdOf(block.functionCall)}`;
  if (isObject(block.functionResponse)) return resultKey(callIdOf(block.functionResponse));
  const data = asString(asObject(block.inlineData).data);
  if (data) return `media:${digest(data)}`;
  const text = block.thought || block.text === GUARD ? undefined : asString(block.text)?.trim();
  return text ? `text:${type === "gemini" ? "model" : "user"}:${digest(text)}` : undefined;
}

export const keysOf = (message: GeminiMessage): string[] =>
  blocksOf(message.content).flatMap((block) => keyOf(block, message.type) ?? []);

/** The links of the messages that a rewrite removed. The messages that replace them can claim these. */
export class UnclaimedLinks {
  readonly #links: BlockLink[];
  readonly #positions = new Map<string, number[]>();
  #cursor = Number.POSITIVE_INFINITY;
  #lastClaimed = -1;

  constructor(removed: HistoryMessage[]) {
    this.#links = removed.flatMap(({ links }) => links);
    for (const [position, { key }] of this.#links.entries()) addTo(this.#positions, key, position);
  }

  /** For a message that others were merged into. Call it from the first message to the last. */
  claimMerged(keys: string[]): BlockLink[] {
    return keys.flatMap((key) => {
      const position = this.#positions.get(key)?.shift() ?? -1;
      this.#lastClaimed = Math.max(this.#lastClaimed, position);
      return this.#links[position] ?? [];
    });
  }

  /**
   * For a copy. Call it from the last message to the first: a compression keeps the end of the history, so of two
   * equal texts the later is the original. A copy also takes what lies between it and the next copy.
   */
  claimCopied(keys: string[]): BlockLink[] {
    let end = this.#cursor;
    for (const key of keys.toReversed()) {
      const positions = this.#positions.get(key) ?? [];
      while ((positions.at(-1) ?? -1) >= this.#cursor) positions.pop();
      const position = positions.pop();
      if (position === undefined) continue;
      if (end === Number.POSITIVE_INFINITY) end = position + 1;
      this.#cursor = position;
      this.#lastClaimed = Math.max(this.#lastClaimed, position);
    }
    return this.#links.slice(this.#cursor, end);
  }

  /** Those of the last `count` links that come after every claimed one. */
  unclaimedTail(count: number): BlockLink[] {
    return this.#links.slice(Math.max(this.#lastClaimed + 1, this.#links.length - count));
  }
}
