// What arrives while the model works waits in a queue. Before version 2.1.97, the queue's log is the only record of it.
import { asObject, asString, type JsonObject } from "../../../log/json.ts";
import { textPart } from "../../../log/text.ts";
import { blocksOf } from "../common/anthropic-blocks.ts";
import { addAuthoredParts, groupByAuthor } from "./read-user.ts";
import type { RecordContext } from "./record-context.ts";
import { splitByAuthor } from "./user-text.ts";

interface QueuedPrompt {
  context: RecordContext;
  text: string;
}

const textIn = (content: unknown): string =>
  blocksOf(content)
    .flatMap((block) => asString(block.text) ?? [])
    .join("\n")
    .trim();

const isReport = (text: string): boolean => /^(<[a-z]+-notification>|\{"task_id")/.test(text);

/** Bounds the search of a queue that a damaged file never empties. Real queues are far shorter. */
const MAX_WAITING = 1000;

/** Replays the queue, and adds each item that the model was given and that no other record holds. */
export class PromptQueue {
  #waiting: QueuedPrompt[] = [];
  /** Given to the model. They are added before its next reply, unless an attachment repeats them first. */
  #given: QueuedPrompt[] = [];
  /** This turn's texts that have an event: an attachment and its `remove` may come in either order. */
  readonly #added = new Map<string, "queue" | "attachment">();
  /** How many items left the queue to become the next user records. */
  #dequeued = 0;

  get isIdle(): boolean {
    return this.#waiting.length + this.#given.length + this.#added.size + this.#dequeued === 0;
  }

  readOperation(context: RecordContext): void {
    const { operation, content, reason = "absorbed_mid_turn" } = context.record;
    const text = textIn(content);
    if (operation === "enqueue") {
      if (this.#waiting.push({ context, text }) > MAX_WAITING) this.#keepUnsent(this.#waiting.splice(0, 1));
    } else if (operation === "dequeue") this.#dequeued++;
    else if (operation === "popAll") this.#waiting = this.#waiting.filter((item) => isReport(item.text));
    else if (operation !== "remove") context.unknown(`queue-operation:${asString(operation) ?? "untyped"}`);
    else {
      // Slash commands wait for the end of the turn.
      const taken = this.#take((item) => (text ? item.text === text : !/^\/[\w:-]+(\s|$)/.test(item.text)));
      const item = taken ?? { context, text };
      if (reason !== "absorbed_mid_turn") context.unknown("queue-operation:remove", item.context.record);
      else if (this.#added.get(item.text) === "attachment") this.#added.delete(item.text);
      else if (this.#given.push(item) > MAX_WAITING) this.#addGiven();
    }
  }

  /** Notes an attachment that repeats an item. False if that item already has its event. */
  claim(prompt: unknown): boolean {
    const text = textIn(prompt);
    const at = this.#given.findIndex((item) => item.text === text);
    if (at !== -1) this.#given.splice(at, 1);
    else if (this.#added.get(text) === "queue") return !this.#added.delete(text);
    else this.#added.set(text, "attachment");
    return true;
  }

  /** Called before each record of the main thread is read. */
  before(record: JsonObject, currentReply: string | undefined): void {
    const { id, content } = asObject(record.message);
    if (record.type === "assistant" && (id === undefined || id !== currentReply)) this.#addGiven();
    if (record.type !== "user" || blocksOf(content).some(({ type }) => type === "tool_result")) return;
    if (record.isMeta === true && this.#dequeued === 0) return;
    this.#addGiven();
    const text = textIn(content);
    if (record.isMeta !== true) this.#added.clear();
    if (this.#dequeued > 0) this.#dropDequeued(text);
    else if (splitByAuthor(text, record).some(({ author }) => author === "typed")) {
      // A prompt skips the queue only when the queue is empty, so items that still wait were lost when Claude Code
      // exited.
      this.#keepUnsent(this.#waiting.splice(0).filter((item) => item.text !== text));
    }
  }

  finish(): void {
    this.#addGiven();
    this.#keepUnsent(this.#waiting.splice(0));
  }

  #dropDequeued(text: string): void {
    for (; this.#dequeued > 0 && this.#waiting.length > 0; this.#dequeued--) {
      const at = this.#waiting.findIndex((item) => item.text !== "" && text.includes(item.text));
      // With no match, it was a command that has been expanded.
      this.#waiting.splice(Math.max(0, at), 1);
    }
    this.#dequeued = 0;
  }

  #take(matches: (item: QueuedPrompt) => boolean): QueuedPrompt | undefined {
    const at = this.#waiting.findIndex(matches);
    return at === -1 ? undefined : this.#waiting.splice(at, 1)[0];
  }

  #addGiven(): void {
    for (const { context, text } of this.#given.splice(0)) {
      const groups = groupByAuthor(blocksOf(context.record.content), { isMeta: isReport(text) }, context);
      for (const group of groups) addAuthoredParts(group, context);
      this.#added.set(text, "queue");
    }
  }

  /** The model never saw these, so they can be read and searched but are not sent. */
  #keepUnsent(items: QueuedPrompt[]): void {
    for (const { context, text } of items) {
      if (text) context.add({ type: "message", role: "user", parts: [textPart(text)], injected: "notice" });
    }
  }
}
