import type { Event, EventBody } from "../../../log/types.ts";
import { Thread } from "../common/thread.ts";
import { type BlockLink, keysOf } from "./block-links.ts";
import { type GeminiMessage, textIn } from "./records.ts";

/** Adds one thread's events to a reading, and knows which of them are live. */
export class GeminiThread extends Thread {
  #summary: BlockLink | undefined;
  #unanswered: BlockLink[] = [];

  add(key: string, time: unknown, body: EventBody): Event {
    if (body.type !== "message" || body.injected !== "notice") this.#branchBefore(this.#unanswered.splice(0));
    return this.addAside(key, time, body);
  }

  /** Adds an event, such as a revision, after which an unanswered prompt stays live. See `rewindPast`. */
  addAside(key: string, time: unknown, body: EventBody): Event {
    return this.append(this.#keyOf(key), time, body);
  }

  unknown(key: string, time: unknown, kind: string, value: unknown): void {
    this.appendUnknown(`${this.id ?? ""}/${key}/unknown`, time, kind, value);
  }

  #keyOf(key: string): string {
    return this.id === undefined ? key : `${this.id}/${key}`;
  }

  compact(message: GeminiMessage, kept: BlockLink[]): BlockLink {
    const summary = textIn(message.content);
    const events = new Set(kept.map(({ event }) => event).filter(({ type }) => type !== "compaction"));
    const ids = [...events].sort((a, b) => a.seq - b.seq).map(({ id }) => id);
    const event = this.add(message.id, message.timestamp, { type: "compaction", summary, replaced: [], kept: ids });
    this.#summary = { key: keysOf(message)[0] ?? "", event };
    return this.#summary;
  }

  /**
   * Leaves these events, and all that came after them, on a dead branch. Gemini CLI itself takes back a prompt whose
   * request failed, as at a rate limit. That is still what the user wants done, until they ask for something else.
   */
  rewindPast(links: BlockLink[]): void {
    const isUnanswered = links.every(({ event }) => event.type === "message" && event.role === "user");
    this.#unanswered = [...this.#unanswered, ...links];
    if (!isUnanswered) this.#branchBefore(this.#unanswered.splice(0));
  }

  #branchBefore(links: BlockLink[]): void {
    const first = links.reduce<Event | undefined>((a, { event }) => (a && a.seq < event.seq ? a : event), undefined);
    if (!first) return;
    const length = this.history.findLastIndex(({ seq }) => seq < first.seq) + 1;
    const dead = this.rewind(this.#keyOf(`${first.id}/rewind`), undefined, length);
    const summary = this.#summary;
    if (summary?.event.type !== "compaction" || !dead.includes(summary.event) || links.includes(summary)) return;
    // The user went back into the turns that a compression kept. Its summary still stands, with fewer of them.
    const deadIds = new Set(dead.map(({ id }) => id));
    const kept = summary.event.kept.filter((id) => !deadIds.has(id));
    const body: EventBody = { type: "compaction", summary: summary.event.summary, replaced: [], kept };
    summary.event = this.add(`${summary.event.id}/again`, undefined, body);
  }
}
