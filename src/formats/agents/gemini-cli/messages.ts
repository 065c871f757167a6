import { sha256 } from "../../../log/ids.ts";
import { asObject, asObjects, asString, type JsonObject } from "../../../log/json.ts";
import { textPart } from "../../../log/text.ts";
import type { Event, EventOf, Part } from "../../../log/types.ts";
import type { SpilledOutputs } from "../common/spills.ts";
import { type BlockLink, type HistoryMessage, isTextKey, keyOf, resultKey } from "./block-links.ts";
import { isMedia, partsOf, replyBlocks, sealOf, usageOf } from "./blocks.ts";
import { OWN_FIELD } from "./format.ts";
import { limitIn } from "./limits.ts";
import { instructionFilesIn, isMadeUpReply, isMadeUpText, SESSION_CONTEXT, splitByAuthor } from "./prompts.ts";
import { blocksOf, type GeminiMessage, textIn } from "./records.ts";
import { type FunctionResponse, isMasked, responseIn, resultOf, splitResponses } from "./results.ts";
import type { GeminiThread } from "./thread.ts";

type Author = Pick<EventOf<"message">, "role" | "injected" | "limit" | "model" | "usage">;

export interface SessionContext {
  spilled: SpilledOutputs;
  /** Told of each call's record before its result is added, as the call may have started a sub-agent. */
  onCall(call: JsonObject, thread: GeminiThread): void;
}

const NOTICES = new Set<unknown>(["info", "warning", "error"]);

/** Turns the messages of one thread into events. */
export class MessageReader {
  readonly #thread: GeminiThread;
  readonly #sessionContext: SessionContext;
  readonly #results = new Map<string, Event>();
  readonly #instructions = new Map<string, string>();

  constructor(thread: GeminiThread, sessionContext: SessionContext) {
    this.#thread = thread;
    this.#sessionContext = sessionContext;
  }

  /** Reads a message that has not been seen before. */
  read(message: GeminiMessage): BlockLink[] {
    if (message.type === "user") return this.#user(message);
    if (message.type === "gemini") return this.#reply(message, replyBlocks(message), usageOf(message.tokens));
    if (!NOTICES.has(message.type)) {
      this.#thread.unknown(message.id, message.timestamp, `message:${asString(message.type) ?? "untyped"}`, message);
      return [];
    }
    const blocks = blocksOf(message.content).filter(({ text }) => text !== "");
    if (blocks.length === 0) this.#thread.reading.bookkeeping("empty notice");
    // Audio and video that a tool read reach the model in an `info` message.
    else {
      const injected = blocks.some(isMedia) ? "context" : "notice";
      return this.#add(message, blocks, { role: "user", injected, limit: limitIn(message) });
    }
    return [];
  }

  /** Reads what a later form of a message adds to the first. Output that was masked since is kept whole. */
  reread(stored: HistoryMessage, message: GeminiMessage): void {
    const blocks = message.type === "gemini" ? replyBlocks(message) : blocksOf(message.content);
    const known = new Map(stored.links.map((link) => [link.key, link]));
    for (const block of blocks) addSignature(known.get(keyOf(block, message.type) ?? "")?.event, block);
    // A patch names a call by its id alone, and only one that the message has.
    const calls = blocks.filter(
      (block) => asObject(block.functionCall).name !== undefined && !known.has(keyOf(block, message.type) ?? ""),
    );
    const added =
      message.type === "gemini"
        ? this.#reply(message, calls)
        : this.#responses(message, splitResponses(blocks).responses);
    stored.links = [...stored.links, ...added];
    this.#instructionFiles(message);
  }

  #user(message: GeminiMessage): BlockLink[] {
    const { responses, others } = splitResponses(blocksOf(message.content));
    if (responses.length + others.length === 0) this.#thread.reading.bookkeeping("empty message");
    const links = [
      ...this.#responses(message, responses),
      ...splitByAuthor(message, others).flatMap(({ injected, blocks }) =>
        this.#add(message, blocks, { role: "user", injected }),
      ),
    ];
    this.#instructionFiles(message);
    return links;
  }

  #reply(message: GeminiMessage, blocks: JsonObject[], usage?: Author["usage"]): BlockLink[] {
    const injected = isMadeUpReply(message) ? "boilerplate" : undefined;
    const author: Author = { role: "assistant", model: asString(message.model), usage, injected };
    const links = blocks.length > 0 || usage ? this.#add(message, blocks, author) : [];
    // Some models use a call id again in a later reply.
    for (const { key } of links) if (key.startsWith("call:")) this.#results.delete(key.slice("call:".length));
    const calls = asObjects(message.toolCalls);
    for (const call of calls) this.#sessionContext.onCall(call, this.#thread);
    const answered = calls.flatMap((call) => {
      const response = responseIn(call);
      return response ? { ...response, call } : [];
    });
    return [...links, ...this.#responses(message, answered)];
  }

  #add(message: GeminiMessage, blocks: JsonObject[], author: Author): BlockLink[] {
    const parts = blocks.flatMap((block) => {
      const known = partsOf(block, author.model, this.#thread.reading);
      if (!known) this.#thread.unknown(message.id, message.timestamp, `part:${Object.keys(block)[0] ?? ""}`, block);
      return known ?? [];
    });
    const event = this.#thread.add(message.id, message.timestamp, { type: "message", ...author, parts });
    // Gemini CLI adds and drops these by itself, so their removal must not count as a rewind.
    if (author.injected === "notice" || author.injected === "boilerplate") return [];
    return blocks.flatMap((block) => keyOf(block, message.type) ?? []).map((key) => ({ key, event }));
  }

  /** A result is stored with its call and again in the next message. The first of the two is read. */
  #responses(message: GeminiMessage, responses: FunctionResponse[]): BlockLink[] {
    // Looked up first, so that calls of one reply that share an id each keep their own result.
    const earlier = responses.map(({ callId }) => this.#results.get(callId));
    return responses.flatMap((response, index) => {
      const known = earlier[index];
      if (known?.type === "tool-result") {
        this.#thread.reading.bookkeeping("repeated result");
        if (isMasked(response)) known.cleared = true;
        return [];
      }
      const key = resultKey(response.callId);
      const body = resultOf(response, this.#sessionContext.spilled, this.#thread.reading);
      const event = this.#thread.add(key, response.call?.timestamp ?? message.timestamp, body);
      this.#results.set(response.callId, event);
      return { key, event };
    });
  }

  #instructionFiles(message: GeminiMessage): void {
    const context = asString(blocksOf(message.content)[0]?.text);
    if (message.type !== "user" || OWN_FIELD in message || !context?.startsWith(SESSION_CONTEXT)) return;
    for (const { path, text } of instructionFilesIn(context)) {
      if (this.#instructions.get(path) === sha256(text)) continue;
      this.#instructions.set(path, sha256(text));
      this.#thread.add(`${message.id}/file`, message.timestamp, { type: "instructions", kind: "project", path, text });
    }
  }

  /** A text that has taken the place of the message's own revises its event. */
  reviseText(stored: HistoryMessage, message: GeminiMessage): void {
    const texts = spokenTextsOf(message);
    const known = new Map(stored.links.map(({ key, event }) => [key, event]));
    if (texts.every(({ key }) => known.has(key))) return;
    const present = new Set(texts.map(({ key }) => key));
    const original = stored.links.find(({ key }) => isTextKey(key) && !present.has(key))?.event;
    const own = texts.filter(({ key }) => (known.get(key) ?? original) === original);
    const parts = own.map(({ text }) => textPart(text));
    if (original?.type !== "message") {
      const role = message.type === "gemini" ? "assistant" : "user";
      stored.links = [...stored.links, ...this.#add(message, parts, { role })];
      return;
    }
    const { id, seq: _seq, at: _at, ...body } = original;
    const revision = { ...body, parts: withTexts(original.parts, parts), supersedes: id };
    this.#thread.addAside(`${message.id}/revised`, undefined, revision);
    const others = stored.links.filter(({ key, event }) => event !== original || !isTextKey(key));
    stored.links = [...own.map(({ key }) => ({ key, event: original })), ...others];
  }
}

/** A message's texts, without those that Gemini CLI made up. */
function spokenTextsOf(message: GeminiMessage): { key: string; text: string }[] {
  if (NOTICES.has(message.type)) return [];
  return blocksOf(message.content).flatMap((block) => {
    const key = keyOf(block, message.type);
    const text = textIn(block);
    return key && isTextKey(key) && !isMadeUpText(text) ? { key, text } : [];
  });
}

function withTexts(parts: Part[], texts: Part[]): Part[] {
  const first = parts.findIndex(({ type }) => type === "text");
  return parts.flatMap((part, index) => (index === first ? texts : part.type === "text" ? [] : [part]));
}

/** A reply is first recorded without its signatures. They reach the file only if the history is saved again. */
function addSignature(event: Event | undefined, block: JsonObject): void {
  if (event?.type !== "message" || !block.thoughtSignature) return;
  const { id } = asObject(block.functionCall);
  const at = event.parts.findIndex((part) =>
    part.type === "tool-call" ? part.id === id : part.type === "text" && part.text === block.text,
  );
  if (at !== -1 && event.parts[at + 1]?.type !== "sealed") event.parts.splice(at + 1, 0, ...sealOf(block, event.model));
}
