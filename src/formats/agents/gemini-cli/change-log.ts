import { asObjects, asString, asStrings, isObject, type JsonObject } from "../../../log/json.ts";
import { type BlockLink, type HistoryMessage, keysOf, UnclaimedLinks } from "./block-links.ts";
import { OWN_FIELD } from "./format.ts";
import { MessageReader, type SessionContext } from "./messages.ts";
import { isSummary } from "./prompts.ts";
import { type GeminiMessage, isFirstHand, isMessage, messagesOf } from "./records.ts";
import type { GeminiThread } from "./thread.ts";

const linksOf = (slots: HistoryMessage[]): BlockLink[] => slots.flatMap(({ links }) => links);

/** Replays a file's changes to Gemini CLI's history, and keeps in the log whatever they overwrite. */
export class ChangeLog {
  readonly #thread: GeminiThread;
  readonly #messages: MessageReader;
  readonly #slots = new Map<string, HistoryMessage>();
  #history: HistoryMessage[] = [];
  /**
   * The messages since the last reply began, not yet read. A reply is written again as its calls run, and a
   * compression appends copies of old turns before the record that shows them to be copies.
   */
  readonly #pending = new Map<string, GeminiMessage>();
  #position = 0;

  constructor(thread: GeminiThread, sessionContext: SessionContext) {
    this.#thread = thread;
    this.#messages = new MessageReader(thread, sessionContext);
  }

  apply(record: JsonObject): void {
    this.#position++;
    if (typeof record.$rewindTo === "string") this.#rewind(record.$rewindTo);
    else if (isObject(record.$patch)) this.#patch(record.$patch);
    else if (isMessage(record)) this.#append(record);
    else if (isObject(record.$set)) this.#set(record.$set);
    else if (typeof record.sessionId === "string") {
      this.#thread.reading.bookkeeping("header");
      for (const message of messagesOf(record)) this.#append(message);
    } else {
      this.flush();
      const kind = asString(record.type) ?? Object.keys(record)[0] ?? "empty";
      this.#thread.unknown(`@${this.#position}`, record.timestamp, kind, record);
    }
  }

  /** Reads the first `count` pending messages as new turns. */
  flush(count = this.#pending.size): void {
    const messages = [...this.#pending.values()];
    for (const [index, message] of messages.slice(0, count).entries()) {
      const summarizes = isSummary(message, messages[index + 1]);
      const stored = {
        id: message.id,
        type: message.type,
        links: summarizes ? [this.#thread.compact(message, [])] : this.#messages.read(message),
      };
      this.#pending.delete(stored.id);
      this.#slots.set(stored.id, stored);
      this.#history.push(stored);
    }
  }

  #append(message: GeminiMessage): void {
    const stored = this.#slots.get(message.id);
    if (stored || this.#pending.has(message.id)) this.#thread.reading.bookkeeping("repeated message");
    else if (isFirstHand(message)) this.flush();
    if (stored) this.#reread([message]);
    else this.#pending.set(message.id, message);
  }

  #holdsSummary({ id }: GeminiMessage): boolean {
    return this.#slots.get(id)?.links[0]?.event.type === "compaction";
  }

  #rewind(id: string): void {
    this.flush();
    // Gemini CLI would drop the whole history here. A missing id far more likely means a damaged line, so it is kept.
    if (!this.#slots.has(id)) return this.#thread.reading.bookkeeping("rewind to a missing message");
    const removed = this.#history.splice(this.#history.findLastIndex((stored) => stored.id === id));
    for (const stored of removed) this.#slots.delete(stored.id);
    this.#thread.reading.bookkeeping("$rewindTo");
    this.#thread.rewindPast(linksOf(removed));
  }

  #set(fields: JsonObject): void {
    this.#thread.reading.bookkeeping("$set");
    if (!Array.isArray(fields.messages)) return;
    const messages = messagesOf(fields);
    const order = new Set(messages.map(({ id }) => id));
    this.#settle((id) => !order.has(id));
    const changed = messages.filter(({ id }) => this.#slots.has(id));
    for (const message of messages) {
      if (!this.#slots.has(message.id)) this.#pending.set(message.id, message);
    }
    this.#rewrite([...order], changed);
  }

  #patch(patch: JsonObject): void {
    this.#thread.reading.bookkeeping("$patch");
    const updates = [patch, ...asObjects(patch.updates)].filter(isMessage);
    const removed = new Set(asStrings(patch.removeIds));
    const updated = new Set(updates.map(({ id }) => id));
    this.#settle((id) => removed.has(id) || updated.has(id));
    const changed = updates.flatMap((update): GeminiMessage[] => {
      const stored = this.#slots.get(update.id);
      if (!stored) this.#thread.unknown(`@${this.#position}`, undefined, "patch of a missing message", update);
      return stored && !removed.has(stored.id) ? [{ ...update, type: stored.type }] : [];
    });
    const ordered = new Set(asStrings(patch.orderIds));
    // A sub-agent's compression reuses the old ids for the shorter history, so these are copies too.
    const reusesIds = changed.some(
      (message, index) => isSummary(message, changed[index + 1]) && !this.#holdsSummary(message),
    );
    if (removed.size + ordered.size === 0 && !reusesIds) return this.#reread(changed);
    const ids = [...this.#history.map(({ id }) => id), ...this.#pending.keys()].filter((id) => !ordered.has(id));
    const order = [...ids, ...ordered].filter((id) => !removed.has(id));
    for (const message of reusesIds ? changed : []) this.#pending.set(message.id, message);
    this.#rewrite(order, reusesIds ? [] : changed);
  }

  /** Reads the pending messages that were turns before this change: those up to the last that it touches. */
  #settle(touches: (id: string) => boolean): void {
    this.flush(
      [...this.#pending.values()].findLastIndex(
        (message) => isFirstHand(message) || OWN_FIELD in message || touches(message.id),
      ) + 1,
    );
  }

  #reread(changed: GeminiMessage[]): void {
    for (const message of changed) {
      const stored = this.#slots.get(message.id);
      if (!stored) continue;
      this.#messages.reread(stored, message);
      this.#messages.reviseText(stored, message);
    }
  }

  /** The history becomes `order`: messages that stay, some of them `changed`, and the pending ones. */
  #rewrite(order: string[], changed: GeminiMessage[]): void {
    const staying = new Set(order);
    const isStaying = (stored: HistoryMessage): boolean => staying.has(stored.id) && !this.#pending.has(stored.id);
    const removed = this.#history.filter((stored) => !isStaying(stored));
    const tail = this.#history.slice(
      this.#history.findLastIndex((stored) => isStaying(stored) && stored.links.length > 0) + 1,
    );
    const tailSize = linksOf(tail).length;
    for (const { id } of removed) this.#slots.delete(id);

    const unclaimed = new UnclaimedLinks(removed);
    for (const message of changed) {
      const stored = this.#slots.get(message.id);
      const own = new Set(stored?.links.map(({ key }) => key));
      if (stored)
        stored.links = [...stored.links, ...unclaimed.claimMerged(keysOf(message).filter((key) => !own.has(key)))];
    }
    const arrivals = [...this.#pending.values()];
    this.#pending.clear();
    const summary = arrivals.find((message, index) => isSummary(message, arrivals[index + 1]));
    for (const message of arrivals.toReversed()) {
      const links = message === summary ? [] : unclaimed.claimCopied(keysOf(message));
      this.#slots.set(message.id, { id: message.id, type: message.type, links });
    }
    this.#history = order.flatMap((id) => this.#slots.get(id) ?? []);

    // A message removed from the middle with no summary was dropped by Gemini CLI, not rewound by the user, so it
    // stays.
    if (!summary) this.#thread.rewindPast(unclaimed.unclaimedTail(tailSize));
    this.#reread(changed);
    this.#readArrivals(arrivals, summary);
  }

  #readArrivals(arrivals: GeminiMessage[], summary: GeminiMessage | undefined): void {
    const lastCopy = arrivals.findLastIndex(({ id }) => this.#slots.get(id)?.links.length);
    for (const [index, message] of arrivals.entries()) {
      const stored = this.#slots.get(message.id);
      if (!stored) continue;
      if (message === summary) stored.links = [this.#thread.compact(message, linksOf(this.#history))];
      else if (stored.links.length === 0 && (index > lastCopy || message.type === "user")) {
        stored.links = this.#messages.read(message);
      } else {
        this.#thread.reading.bookkeeping("copied message");
        this.#messages.reread(stored, message);
      }
    }
  }
}
