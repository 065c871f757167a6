import { asArray, asNumber, asObject, asObjects, asString, asText, type JsonObject } from "../../../log/json.ts";
import type { Delta, ReadContext, Reply, StreamReader } from "../common/api.ts";
import { madeUpId, parseArguments } from "../common/calls.ts";
import { itemsOf } from "../common/collector.ts";
import { extend, inOrder, appendItems, DeltaTracker } from "../common/deltas.ts";
import { defined, nonEmpty } from "../common/wires.ts";
import { isContent } from "./read-content.ts";
import { hostedCallIn } from "./read-hosted.ts";
import { replyOf } from "./read-response.ts";

interface PartialStep {
  step: JsonObject;
  /** A reply's content, or a thought's summary. */
  items: JsonObject[];
  json?: string;
}

function stepOf({ step, items, json }: PartialStep): JsonObject {
  if (step.type === "thought") return { ...step, summary: items };
  if (step.type === "model_output" || items.length > 0) return { ...step, content: items };
  return json ? { ...step, arguments: json } : step;
}

/** Earlier versions of the API say `content` for `step`, `start` for `created` and `complete` for `completed`. */
export class InteractionStream implements StreamReader {
  ended = false;
  readonly #context: ReadContext;
  readonly #progress = new DeltaTracker();
  readonly #steps = new Map<number, PartialStep>();
  readonly #unknown: JsonObject[] = [];
  #interaction: JsonObject = {};

  constructor(context: ReadContext) {
    this.#context = context;
  }

  push(event: JsonObject): Delta[] {
    const type = asString(event.event_type ?? event.type) ?? "";
    const index = asNumber(event.index) ?? 0;
    if (/^(step|content)\.start$/.test(type)) this.#open(index, asObject(event.step ?? event.content));
    else if (/^(step|content)\.delta$/.test(type)) this.#extend(index, asObject(event.delta));
    else if (type.startsWith("interaction.")) this.#update(type, event);
    else if (event.error) {
      this.#interaction.error = event.error;
      this.ended = true;
    } else if (!/^(step|content)\.stop$/.test(type)) this.#unknown.push({ type, ...event });
    return this.#progress.drain();
  }

  finish(): Reply {
    const steps = [...inOrder(this.#steps).map(stepOf), ...this.#unknown];
    const status = this.ended ? this.#interaction.status : "in_progress";
    return replyOf({ ...this.#interaction, status, steps }, this.#context);
  }

  whole(): JsonObject {
    const withArguments = (step: JsonObject): JsonObject =>
      step.type === "function_call" ? { ...step, arguments: parseArguments(step.arguments) } : step;
    return { ...this.#interaction, steps: inOrder(this.#steps).map(stepOf).map(withArguments) };
  }

  #update(type: string, { interaction, status, continuation_token }: JsonObject): void {
    this.#interaction = { ...this.#interaction, ...defined({ status, continuation_token }), ...asObject(interaction) };
    if (!type.startsWith("interaction.complete") && status !== "failed" && status !== "cancelled") return;
    this.ended = true;
    if (this.#interaction.status === "in_progress") this.#interaction.status = "completed";
    if (this.#steps.size > 0) return;
    for (const [index, step] of asObjects(this.#interaction.steps).entries()) this.#open(index, step);
  }

  #open(index: number, given: JsonObject): PartialStep {
    const partial: PartialStep = { step: isContent(given) ? { type: "model_output" } : { ...given }, items: [] };
    const hosted = asText(given.type).endsWith("_call") ? hostedCallIn(given) : undefined;
    this.#steps.set(index, partial);
    if (hosted) this.#progress.hosted(String(index), hosted.name);
    else if (given.type === "function_call") this.#announce(index, partial);
    else if (given.type === "thought" || given.type === "model_output") {
      for (const item of itemsOf(given.summary ?? given.content)) partial.items.push(this.#shown(partial, item));
    }
    return partial;
  }

  #announce(index: number, { step }: PartialStep): void {
    if (!step.name) return;
    const id = asString(step.id) || madeUpId(asString(this.#interaction.id) || this.#context.at, index);
    step.id = this.#progress.firstId(String(index), id);
    this.#progress.call();
  }

  #shown({ step }: PartialStep, item: JsonObject): JsonObject {
    this.#progress.more(step.type === "thought" ? "reasoning" : "text", "text", item.text);
    return { ...item };
  }

  #extend(index: number, delta: JsonObject): void {
    const { type, ...fields } = delta;
    const opening = asText(type).startsWith("thought") ? "thought" : isContent(delta) ? "model_output" : type;
    const partial = this.#steps.get(index) ?? this.#open(index, { type: opening });
    const { step, items } = partial;
    if (type === "thought_signature") extend(step, "signature", delta.signature);
    else if (type === "thought_summary") this.#addItem(partial, asObject(delta.content));
    else if (isContent(delta)) this.#addItem(partial, delta);
    else if (type === "text_annotation_delta" || type === "text_annotation") {
      const text = items.findLast((item) => item.type === "text") ?? {};
      text.annotations = appendItems(text.annotations, asArray(delta.annotations));
    } else if (type === "arguments_delta") {
      partial.json = (partial.json ?? "") + asText(delta.arguments ?? delta.partial_arguments);
    } else if (type === step.type) {
      partial.step = { ...step, ...defined(fields) };
      if (type === "function_call") this.#announce(index, partial);
    } else this.#unknown.push({ type: "step.delta", index, delta });
  }

  #addItem(partial: PartialStep, item: JsonObject): void {
    const last = partial.items.at(-1);
    const shown = this.#shown(partial, item);
    if (last?.type !== "text" || item.type !== "text") partial.items.push(shown);
    else {
      extend(last, "text", item.text);
      if (item.annotations) last.annotations = nonEmpty(appendItems(last.annotations, asArray(item.annotations)));
    }
  }
}
