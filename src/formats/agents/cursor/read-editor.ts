import {
  asArray,
  asNumber,
  asObject,
  asObjects,
  asString,
  asStrings,
  asText,
  isObject,
  type JsonObject,
} from "../../../log/json.ts";
import { append } from "../../../log/lists.ts";
import type { ReadingBuilder, Summary } from "../../../log/reading.ts";
import { isoTime, oneLine, textOf, textPart } from "../../../log/text.ts";
import type { EventOf, Part, ToolCallPart } from "../../../log/types.ts";
import { pathOfUri } from "../common/editor.ts";
import { firstPrompt } from "../common/first-prompt.ts";
import { userMessage } from "../common/reader-parts.ts";
import { keptIds, Thread } from "../common/thread.ts";
import { callOf, parsed, resultOf } from "./editor-calls.ts";

const USER = 1;
const ASSISTANT = 2;
const MAX_DEPTH = 20;

interface Dump {
  reading: ReadingBuilder;
  rows: Map<unknown, unknown>;
  /** Each composer's bubbles by id. A composer is taken out when it is read. */
  unread: Map<string, Map<unknown, JsonObject>>;
}

function attachedTo({ attachedCodeChunks, context }: JsonObject): Part[] {
  const { selections, terminalSelections, fileSelections } = asObject(context);
  const chunks = asObjects(attachedCodeChunks).map(
    ({ relativeWorkspacePath, lines }) => `${asText(relativeWorkspacePath)}:\n${asStrings(lines).join("\n")}`,
  );
  const selected = [...asObjects(chunks.length > 0 ? [] : selections), ...asObjects(terminalSelections)].map(
    ({ uri, text }) => `${pathOfUri(uri) ?? "a selection"}:\n${asText(text)}`,
  );
  const files = asObjects(chunks.length > 0 ? [] : fileSelections).flatMap(({ uri }) => pathOfUri(uri) ?? []);
  return [...chunks, ...selected, ...files].map((text) => textPart(`The user attached ${text}`));
}

class Composer extends Thread {
  readonly #dump: Dump;
  readonly #depth: number;
  /** The length of `history` after each bubble. */
  readonly #ends = new Map<unknown, number>();
  readonly #summaries = new Set<string>();
  #model: string | undefined;
  /** The reply that further thinking and text join. */
  #open: EventOf<"message"> | undefined;

  constructor(dump: Dump, id?: string, depth = 0) {
    super(dump.reading, id);
    this.#dump = dump;
    this.#depth = depth;
  }

  read(id: string): void {
    const composer = asObject(this.#dump.rows.get(`composerData:${id}`));
    const stored = this.#dump.unread.get(id) ?? new Map<unknown, JsonObject>();
    this.#dump.unread.delete(id);
    this.#model = asString(asObject(composer.modelConfig).modelName);
    // The list of headers gives the order, and can name bubbles that have no row. The oldest versions have no rows.
    const listed = asObjects(composer.fullConversationHeadersOnly).flatMap<JsonObject>(
      ({ bubbleId }) => stored.get(bubbleId) ?? [],
    );
    const named = new Set(listed);
    const others = [...stored.values()].filter((bubble) => !named.has(bubble));
    others.sort((a, b) => (Date.parse(asText(a.createdAt)) || 0) - (Date.parse(asText(b.createdAt)) || 0));
    const inline = asObjects(composer.conversation);
    const live =
      [listed, inline].find(({ length }) => length > 0) ??
      (composer.fullConversationHeadersOnly ? [] : others.splice(0));
    for (const [index, bubble] of live.entries()) {
      const time = bubble.createdAt ?? (index === live.length - 1 ? composer.lastUpdatedAt : undefined);
      this.#readBubble(`${id}/${asString(bubble.bubbleId) ?? `@${index}`}`, time, bubble);
    }
    this.#compact(`${id}/summary`, asObject(composer.latestConversationSummary).summary);
    for (const child of asStrings(composer.subagentComposerIds)) this.#delegate(child);
    // A bubble that is no longer listed was taken back, by editing an earlier message.
    this.#open = undefined;
    if (others.length === 0) return;
    this.appendAbandoned(() => {
      for (const bubble of others) this.#readBubble(`${id}/${asText(bubble.bubbleId)}`, bubble.createdAt, bubble);
    });
  }

  #readBubble(key: string, time: unknown, bubble: JsonObject): void {
    this.#model = asString(asObject(bubble.modelInfo).modelName) ?? this.#model;
    if (bubble.type === USER) this.#readPrompt(key, time, bubble);
    else if (bubble.type === ASSISTANT) this.#readReply(key, time, bubble);
    else this.appendUnknown(key, time, "bubble", bubble);
    for (const id of [bubble.bubbleId, bubble.serverBubbleId]) if (id) this.#ends.set(id, this.history.length);
    this.#compact(`${key}/summary`, bubble.conversationSummary);
  }

  #readPrompt(key: string, time: unknown, bubble: JsonObject): void {
    this.#open = undefined;
    // An image stays in a file of the editor's, which the row only names.
    const images = asObjects(asObject(bubble.context).selectedImages).map(
      ({ path }): Part => ({ type: "artifact", mediaType: "image/png", name: asString(path) }),
    );
    const parts = [...(asText(bubble.text) ? [textPart(asText(bubble.text))] : []), ...images];
    const injected = bubble.isSimulatedMsg === true ? "context" : undefined;
    if (parts.length > 0) this.append(key, time, userMessage(parts, injected));
    const attached = attachedTo(bubble);
    if (attached.length > 0) this.append(key, time, userMessage(attached, "context"));
  }

  #readReply(key: string, time: unknown, bubble: JsonObject): void {
    const data = asObject(bubble.toolFormerData);
    const call = data.name !== undefined || data.tool !== undefined ? callOf(data, asText(bubble.bubbleId)) : undefined;
    const thoughts = [asObject(bubble.thinking), ...asObjects(bubble.allThinkingBlocks)].map(({ text }) =>
      asText(text),
    );
    const parts: Part[] = [...new Set(thoughts)]
      .filter(Boolean)
      .map((text) => ({ type: "reasoning", text, form: "summary" }));
    if (asText(bubble.text)) parts.push(textPart(asText(bubble.text)));
    if (call) parts.push(call);
    const model = this.#model === "default" ? undefined : this.#model;
    // Thinking, text and a call each have a bubble, though the model gave them as one reply.
    if (parts.length === 0) this.reading.bookkeeping("empty bubble");
    else if (this.#open) {
      append(this.#open.parts, parts);
      this.#open.at = isoTime(time) ?? this.#open.at;
    } else this.#open = this.append(key, time, { type: "message", role: "assistant", parts, model });
    const { inputTokens, outputTokens } = asObject(bubble.tokenCount);
    if (this.#open && asNumber(inputTokens))
      this.#open.usage = { input: asNumber(inputTokens), output: asNumber(outputTokens) };
    const error = asText(asObject(bubble.errorDetails).message);
    if (call || error) this.#open = undefined;
    if (call) {
      const child = asString(asObject(data.additionalData).subagentComposerId ?? asObject(parsed(data.result)).agentId);
      const result = resultOf(call, data, this.#dump.rows, child && this.#delegate(child, call));
      if (result) this.append(`${key}/result`, time, result);
    }
    if (error) this.append(`${key}/error`, time, userMessage([textPart(error)], "notice"));
  }

  /** Reads a sub-agent, and returns its last answer. */
  #delegate(child: string, call?: ToolCallPart): string | undefined {
    if (!this.#dump.unread.has(child) || this.#depth >= MAX_DEPTH) return undefined;
    const task = (call?.actions ?? []).flatMap(({ subject }) => (subject ? textPart(subject) : []));
    this.append(`${child}/delegation`, undefined, { type: "delegation", child, callId: call?.id, task });
    const thread = new Composer(this.#dump, child, this.#depth + 1);
    thread.read(child);
    const last = thread.history.at(-1);
    return last?.type === "message" && last.role === "assistant" ? textOf(last.parts) : undefined;
  }

  #compact(key: string, stored: unknown): void {
    const { summary, truncationLastBubbleIdInclusive: last } = asObject(parsed(stored));
    if (typeof summary !== "string" || !summary || this.#summaries.has(summary)) return;
    const end = this.#ends.get(last);
    // A summary that names no known message must not replace any.
    if (end === undefined) return this.appendUnknown(key, undefined, "summary", stored);
    this.#summaries.add(summary);
    this.#open = undefined;
    this.append(key, undefined, { type: "compaction", summary, replaced: [], kept: keptIds(this.history.slice(end)) });
  }
}

export function readEditor(header: JsonObject, records: JsonObject[], file: string, reading: ReadingBuilder): Summary {
  const dump: Dump = { reading, rows: new Map(records.map(({ key, value }) => [key, value])), unread: new Map() };
  let folder: string | undefined;
  for (const { key, value } of records) {
    const [kind, composer = "", bubble] = asText(key).split(":");
    if (kind !== "bubbleId") continue;
    if (!isObject(value)) {
      reading.damaged({ file, detail: "a message that is not JSON was skipped" });
      continue;
    }
    dump.unread.set(composer, (dump.unread.get(composer) ?? new Map<unknown, JsonObject>()).set(bubble, value));
    folder ??= pathOfUri(asArray(value.workspaceUris)[0]);
  }
  const nativeId = asText(header.id);
  new Composer(dump).read(nativeId);
  const { name, createdAt, unifiedMode } = asObject(dump.rows.get(`composerData:${nativeId}`));
  if (["chat", "ask", "plan"].includes(asText(unifiedMode))) reading.mode = "plan";
  return {
    nativeId,
    title: oneLine(asText(name)) || firstPrompt(reading),
    cwd: asString(header.cwd) ?? folder,
    createdAt: isoTime(createdAt),
  };
}
