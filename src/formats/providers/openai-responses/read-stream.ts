import {
  asArray,
  asNumber,
  asObject,
  asObjects,
  asString,
  asText,
  isObject,
  type JsonObject,
} from "../../../log/json.ts";
import type { Delta, ReadContext, Reply, StreamReader } from "../common/api.ts";
import { extend, inOrder, DeltaTracker } from "../common/deltas.ts";
import { inputField, isCall } from "./client-calls.ts";
import { HOSTED_READERS, hostedName } from "./read-hosted.ts";
import { replyOf } from "./read-response.ts";

/** An item whose `done` has not come, with the parts of its `content` and `summary` by position. */
interface PartialItem {
  item: JsonObject;
  lists?: Record<"content" | "summary", Map<number, JsonObject>>;
}

interface TextDeltaKind {
  /** The item that it belongs to, for a server that never announced one. */
  item: JsonObject;
  list: "content" | "summary";
  part: string;
  field: string;
}

const MESSAGE = { type: "message", role: "assistant" };
const REASONING = { type: "reasoning" };
const TEXT_PIECES = new Map<unknown, TextDeltaKind>([
  ["response.output_text.delta", { item: MESSAGE, list: "content", part: "output_text", field: "text" }],
  ["response.refusal.delta", { item: MESSAGE, list: "content", part: "refusal", field: "refusal" }],
  ["response.reasoning_summary_text.delta", { item: REASONING, list: "summary", part: "summary_text", field: "text" }],
  ["response.reasoning_text.delta", { item: REASONING, list: "content", part: "reasoning_text", field: "text" }],
]);
const INPUT_PIECES = new Map<unknown, string>([
  ["response.function_call_arguments.delta", "arguments"],
  ["response.custom_tool_call_input.delta", "input"],
  ["response.mcp_call_arguments.delta", "arguments"],
  ["response.code_interpreter_call_code.delta", "code"],
]);
const ENDINGS = new Map<unknown, string>([
  ["response.completed", "completed"],
  ["response.incomplete", "incomplete"],
  ["response.failed", "failed"],
  ["response.cancelled", "cancelled"],
]);

function itemOf({ item, lists }: PartialItem): JsonObject {
  if (!lists) return item;
  // The seal that an item is announced with is not its last.
  const whole: JsonObject = { ...item, encrypted_content: undefined };
  for (const list of ["content", "summary"] as const) if (lists[list].size > 0) whole[list] = inOrder(lists[list]);
  return whole;
}

/** Items are known by position, since some servers change their ids in mid-stream. */
export class ResponseStream implements StreamReader {
  ended = false;
  readonly #context: ReadContext;
  readonly #progress = new DeltaTracker();
  readonly #items = new Map<number, PartialItem>();
  readonly #unknown: JsonObject[] = [];
  #response: JsonObject = {};
  #status = "in_progress";
  #error: unknown;
  #latest = -1;

  constructor(context: ReadContext) {
    this.#context = context;
  }

  push(event: JsonObject): Delta[] {
    const { type } = event;
    const piece = TEXT_PIECES.get(type);
    const field = INPUT_PIECES.get(type);
    const index = asNumber(event.output_index) ?? Math.max(0, this.#latest);
    if (piece) this.#extendText(index, piece, event);
    else if (field) extend(this.#items.get(index)?.item ?? {}, field, event.delta);
    else if (type === "response.output_item.added" || type === "response.output_item.done") this.#place(event);
    else if (isObject(event.response)) this.#update(type, event.response);
    else if (type === "error" || event.error) {
      this.#error = event.error ?? event;
      this.ended = true;
    } else if (!/^(response\.|keepalive$|ping$)/.test(asText(type))) this.#unknown.push(event);
    return this.#progress.drain();
  }

  finish(): Reply {
    const output = [...inOrder(this.#items).map(itemOf), ...this.#unknown];
    const error = this.#error ?? this.#response.error;
    return replyOf({ ...this.#response, status: this.#status, error, output }, this.#context);
  }

  whole(): JsonObject {
    return { ...this.#response, output: inOrder(this.#items).map(itemOf) };
  }

  #update(type: unknown, response: JsonObject): void {
    this.#response = { ...this.#response, ...response };
    const ending = ENDINGS.get(type);
    if (!ending) return;
    this.ended = true;
    this.#status = response.status === "incomplete" ? "incomplete" : ending;
    // Some servers list nothing here, or less than they streamed.
    const output = asObjects(response.output);
    if (output.length < this.#items.size) return;
    const places = [...this.#items.keys()].sort((a, b) => a - b);
    const next = (places.at(-1) ?? -1) + 1 - places.length;
    for (const [position, item] of output.entries()) {
      const index = places[position] ?? next + position;
      // The streamed item is the one that clients keep and send back.
      if (this.#items.get(index)?.lists || !this.#items.has(index)) this.#set(index, item, true);
    }
  }

  #place({ type, output_index, item }: JsonObject): void {
    const isDone = type === "response.output_item.done";
    const isOpen = !!this.#items.get(this.#latest)?.lists;
    this.#set(asNumber(output_index) ?? (isDone && isOpen ? this.#latest : this.#latest + 1), asObject(item), isDone);
  }

  #set(index: number, given: JsonObject, isDone: boolean): PartialItem {
    const item = { ...given };
    const key = String(index);
    const partial = isDone ? { item } : { item, lists: { content: new Map(), summary: new Map() } };
    this.#items.set(index, partial);
    this.#latest = Math.max(this.#latest, index);
    if (isCall(item)) {
      const id = asString(item.call_id) || asString(item.id) || `call_${index}`;
      item.call_id = this.#progress.firstId(key, id);
      this.#progress.call();
      if (!isDone && !inputField(item)) item[item.type === "function_call" ? "arguments" : "input"] = "";
    } else if (HOSTED_READERS.has(item.type)) {
      if (!asText(item.type).endsWith("_output")) this.#progress.hosted(key, hostedName(item));
    } else if (isDone && (item.type === "message" || item.type === "reasoning")) this.#catchUp(key, item);
    return partial;
  }

  #catchUp(key: string, item: JsonObject): void {
    for (const list of ["summary", "content"]) {
      for (const [place, part] of asArray(item[list]).map(asObject).entries()) {
        const type = item.type === "reasoning" ? "reasoning" : "text";
        this.#progress.whole(type, `${key}/${list}/${place}`, part.text ?? part.refusal);
      }
    }
  }

  #extendText(index: number, { item, list, part, field }: TextDeltaKind, event: JsonObject): void {
    const parts = (this.#items.get(index) ?? this.#set(index, item, false)).lists?.[list];
    if (!parts) return;
    const place = asNumber(event.summary_index ?? event.content_index) ?? 0;
    const holder = parts.get(place) ?? { type: part };
    parts.set(place, holder);
    extend(holder, field, event.delta);
    this.#progress.more(item === REASONING ? "reasoning" : "text", `${index}/${list}/${place}`, event.delta);
  }
}
