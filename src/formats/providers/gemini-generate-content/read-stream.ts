import { asArray, asObject, asObjects, isObject, type JsonObject } from "../../../log/json.ts";
import type { Delta, ReadContext, Reply, StreamReader } from "../common/api.ts";
import { extend, appendItems, DeltaTracker } from "../common/deltas.ts";
import { withPartialArg } from "./partial-args.ts";
import { hostedCallIn } from "./read-hosted.ts";
import { replyOf } from "./read-response.ts";

/** Each chunk lists only the sources that are new, while supports count them across all chunks. */
function mergedGrounding(before: unknown, more: unknown): JsonObject {
  const merged = { ...asObject(before), ...asObject(more) };
  for (const field of ["groundingChunks", "groundingSupports"]) {
    const [old, added] = [asArray(asObject(before)[field]), asArray(asObject(more)[field])];
    const isRepeated = old.length <= added.length && JSON.stringify(old) === JSON.stringify(added.slice(0, old.length));
    merged[field] = isRepeated ? added : appendItems(old, added);
  }
  return merged;
}

export class ContentStream implements StreamReader {
  ended = false;
  readonly #context: ReadContext;
  readonly #progress = new DeltaTracker();
  readonly #parts: JsonObject[] = [];
  readonly #unknown: JsonObject[] = [];
  #head: JsonObject = {};
  #candidate: JsonObject = {};
  /** A call whose arguments are still coming. */
  #open: { part: JsonObject; call: JsonObject } | undefined;

  constructor(context: ReadContext) {
    this.#context = context;
  }

  push(chunk: JsonObject): Delta[] {
    const { candidates, ...head } = chunk;
    if (candidates || head.error || head.usageMetadata || head.promptFeedback) this.#head = { ...this.#head, ...head };
    else this.#unknown.push(chunk);
    for (const candidate of asObjects(candidates)) {
      if (candidate.index) this.#unknown.push({ type: "candidate", ...candidate });
      else this.#extend(candidate);
    }
    if (head.error || asObject(head.promptFeedback).blockReason) this.ended = true;
    return this.#progress.drain();
  }

  finish(): Reply {
    const candidates = [{ ...this.#candidate, content: { parts: this.#parts } }];
    return replyOf({ ...this.#head, candidates }, this.#context, !this.ended, this.#unknown);
  }

  #extend({ content, groundingMetadata, ...rest }: JsonObject): void {
    this.#candidate = { ...this.#candidate, ...rest };
    if (groundingMetadata) {
      this.#candidate.groundingMetadata = mergedGrounding(this.#candidate.groundingMetadata, groundingMetadata);
    }
    for (const part of asObjects(asObject(content).parts)) {
      if (isObject(part.functionCall)) this.#extendCall(part, part.functionCall);
      else if (typeof part.text === "string") this.#extendText(part, part.text);
      else {
        const hosted = part.executableCode || part.toolCall ? hostedCallIn(part) : undefined;
        if (hosted) this.#progress.hosted(`part ${this.#parts.length}`, hosted.name);
        this.#parts.push(part);
      }
    }
    if (!rest.finishReason) return;
    this.#closeCall();
    this.ended = true;
  }

  /** Pieces of one text become one part. A second signature, or one on an empty text, keeps a part of its own. */
  #extendText(part: JsonObject, text: string): void {
    const last = this.#parts.at(-1);
    const isSame = typeof last?.text === "string" && !last.thought === !part.thought;
    this.#progress.more(part.thought ? "reasoning" : "text", "text", text);
    if (isSame && !last.thoughtSignature && (text !== "" || !part.thoughtSignature)) {
      extend(last, "text", text);
      extend(last, "thoughtSignature", part.thoughtSignature);
    } else if (isSame && last.text !== "" && !part.thoughtSignature) extend(last, "text", text);
    else if (text !== "" || part.thoughtSignature) this.#parts.push({ ...part });
  }

  #extendCall(part: JsonObject, { partialArgs, willContinue, ...given }: JsonObject): void {
    if (given.name) {
      this.#closeCall();
      const call = { ...given };
      this.#open = { part: { ...part, functionCall: call }, call };
      this.#parts.push(this.#open.part);
    }
    if (!this.#open) return;
    const { call } = this.#open;
    this.#open.part.thoughtSignature ??= part.thoughtSignature;
    if (partialArgs) call.args = asObjects(partialArgs).reduce(withPartialArg, call.args ?? {});
    if (!willContinue && !asObjects(partialArgs).some((piece) => piece.willContinue)) this.#closeCall();
  }

  #closeCall(): void {
    if (this.#open) this.#progress.call();
    this.#open = undefined;
  }
}
