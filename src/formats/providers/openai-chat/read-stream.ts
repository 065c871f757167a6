import { asArray, asObject, asObjects, asString, isObject, type JsonObject, tryParse } from "../../../log/json.ts";
import type { Delta, ReadContext, Reply, StreamReader } from "../common/api.ts";
import { madeUpId } from "../common/calls.ts";
import { itemsOf } from "../common/collector.ts";
import { extend, appendItems, DeltaTracker } from "../common/deltas.ts";
import { defined } from "../common/wires.ts";
import { replyOf } from "./read-response.ts";

interface PartialCall {
  place: number;
  fields: JsonObject;
  isCustom: boolean;
  name: string;
  text: string;
}

const HEAD_FIELDS = ["id", "model", "usage", "error", "citations", "search_results"];

const textIn = (content: unknown): string =>
  itemsOf(content)
    .map(({ text }) => asString(text) ?? "")
    .join("");

export class CompletionStream implements StreamReader {
  ended = false;
  readonly #context: ReadContext;
  readonly #progress = new DeltaTracker();
  readonly #head: JsonObject = {};
  readonly #choice: JsonObject = {};
  readonly #fields = new Map<string, unknown>();
  readonly #content: JsonObject[] = [];
  readonly #details: JsonObject[] = [];
  readonly #audio: Buffer[] = [];
  readonly #calls: PartialCall[] = [];
  readonly #callsByIndex = new Map<unknown, PartialCall>();
  readonly #unknown: JsonObject[] = [];

  constructor(context: ReadContext) {
    this.#context = context;
  }

  push(chunk: JsonObject): Delta[] {
    // Azure opens with a chunk whose id and model are empty.
    for (const field of HEAD_FIELDS) if (chunk[field]) this.#head[field] = chunk[field];
    if (chunk.object === "error") this.#head.error = chunk;
    for (const choice of asObjects(chunk.choices)) {
      if (choice.index) this.#unknown.push({ type: "choice", ...choice });
      else this.#extend(choice);
    }
    if (this.#head.error) this.ended = true;
    else if (!chunk.choices && !chunk.usage && chunk.type !== "ping") this.#unknown.push(chunk);
    return this.#progress.drain();
  }

  finish(): Reply {
    const tool_calls = this.#calls.map(({ fields, isCustom, name, text }) =>
      isCustom ? { ...fields, custom: { name, input: text } } : { ...fields, function: { name, arguments: text } },
    );
    const audio = { transcript: this.#fields.get("audio"), data: Buffer.concat(this.#audio).toString("base64") };
    const built = { content: this.#content, reasoning_details: this.#details, tool_calls, audio };
    const choices = [{ ...this.#choice, message: { ...Object.fromEntries(this.#fields), ...built } }];
    return replyOf({ ...this.#head, choices }, this.#context, !this.ended, this.#unknown);
  }

  #extend({ delta, message, finish_reason, error }: JsonObject): void {
    const { content, reasoning_details, tool_calls, function_call, audio, ...rest } = asObject(delta ?? message);
    const details = asObjects(reasoning_details);
    const detailed = details.map(({ text, summary }) => asString(text ?? summary) ?? "").join("");
    this.#progress.more("reasoning", "reasoning", rest.reasoning_content || rest.reasoning || detailed);
    for (const detail of details) this.#extendDetail(detail);
    for (const part of itemsOf(content)) this.#extendContent(part);
    this.#progress.more("text", "text", rest.refusal);
    for (const call of asObjects(tool_calls)) this.#extendCall(call);
    if (isObject(function_call)) this.#extendCall({ index: 0, function: function_call });
    if (isObject(audio)) {
      this.#audio.push(Buffer.from(asString(audio.data) ?? "", "base64"));
      this.#extendField("audio", audio.transcript);
      this.#progress.more("text", "text", audio.transcript);
    }
    for (const field in rest) this.#extendField(field, rest[field]);
    if (!finish_reason && !error) return;
    Object.assign(this.#choice, defined({ finish_reason, error }));
    this.ended = true;
  }

  #extendField(field: string, piece: unknown): void {
    if (piece == null) return;
    const before = this.#fields.get(field);
    if (typeof before === "string" && before !== "" && !/^role$|signature$/.test(field)) {
      this.#fields.set(field, before + (asString(piece) ?? ""));
    } else this.#fields.set(field, Array.isArray(before) ? appendItems(before, asArray(piece)) : piece);
  }

  /** Mistral streams its reasoning as parts of the content. */
  #extendContent(part: JsonObject): void {
    const last = this.#content.at(-1);
    if (part.type !== "text" && part.type !== "thinking") {
      this.#content.push(part);
      return;
    }
    const text = part.type === "text" ? asString(part.text) : textIn(part.thinking);
    if (!text) return;
    if (last?.type === part.type) extend(last, part.type, text);
    else this.#content.push({ type: part.type, [part.type]: text });
    this.#progress.more(part.type === "text" ? "text" : "reasoning", part.type, text);
  }

  #extendDetail(detail: JsonObject): void {
    const last = this.#details.at(-1);
    const isClosed = !last || "data" in detail || (last.signature && detail.text);
    if (isClosed || last.type !== detail.type || last.index !== detail.index) {
      this.#details.push({ ...detail });
      return;
    }
    const { text, summary, signature, ...rest } = detail;
    for (const [field, piece] of Object.entries({ text, summary, signature })) extend(last, field, piece);
    this.#details[this.#details.length - 1] = { ...last, ...defined(rest) };
  }

  /** Servers leave out the index, give every call the same one, or repeat the id and name in each piece. */
  #extendCall({ index, id, function: plain, custom, ...fields }: JsonObject): void {
    const { name, arguments: given, input } = asObject(plain ?? custom);
    let call = index == null ? this.#calls.at(-1) : this.#callsByIndex.get(index);
    const isAnother = (open: PartialCall): boolean =>
      id && open.fields.id ? id !== open.fields.id : isObject(tryParse(open.text));
    if (!call || (name && call.name && isAnother(call))) {
      call = { place: this.#calls.length, fields: {}, isCustom: isObject(custom), name: "", text: "" };
      this.#calls.push(call);
      this.#callsByIndex.set(index, call);
    }
    call.fields = { ...call.fields, ...defined(fields), id: call.fields.id || id };
    call.text += isObject(given) ? JSON.stringify(given) : (asString(given ?? input) ?? "");
    if (call.name) return;
    call.name = asString(name) ?? "";
    if (!call.name) return;
    call.fields.id = asString(call.fields.id) || madeUpId(asString(this.#head.id) ?? this.#context.at, call.place);
    this.#progress.call();
  }
}
