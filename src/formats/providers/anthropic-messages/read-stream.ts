import { asNumber, asObject, asObjects, asString, type JsonObject } from "../../../log/json.ts";
import type { Delta, ReadContext, Reply, StreamReader } from "../common/api.ts";
import { parseArguments } from "../common/calls.ts";
import { extend, inOrder, appendItems, DeltaTracker } from "../common/deltas.ts";
import { defined } from "../common/wires.ts";
import { hostedName, isHostedCall } from "./read-hosted.ts";
import { replyOf } from "./read-response.ts";

interface PartialBlock {
  block: JsonObject;
  json?: string;
  isDone?: true;
}

function blockOf({ block, json, isDone }: PartialBlock): JsonObject {
  if (json) return { ...block, input: parseArguments(json) };
  // A compaction that was cut would stand for the whole history with half a summary.
  return block.type === "compaction" && !isDone ? { type: "unfinished_compaction", content: block.content } : block;
}

export class MessageStream implements StreamReader {
  ended = false;
  readonly #context: ReadContext;
  readonly #progress = new DeltaTracker();
  readonly #blocks = new Map<number, PartialBlock>();
  readonly #unknown: JsonObject[] = [];
  #message: JsonObject = {};

  constructor(context: ReadContext) {
    this.#context = context;
  }

  push(event: JsonObject): Delta[] {
    const index = asNumber(event.index) ?? 0;
    switch (event.type) {
      case "message_start":
        this.#message = { ...asObject(event.message) };
        // A reply to a program's call may come whole in its first event.
        for (const [place, block] of asObjects(this.#message.content).entries()) {
          this.#open(place, block);
          this.#close(place);
        }
        break;
      case "content_block_start":
        this.#open(index, asObject(event.content_block));
        break;
      case "content_block_delta":
        if (!this.#extend(index, asObject(event.delta))) this.#unknown.push(event);
        break;
      case "content_block_stop":
        this.#close(index);
        break;
      case "message_delta": {
        const usage = { ...asObject(this.#message.usage), ...defined(asObject(event.usage)) };
        this.#message = { ...this.#message, ...defined(asObject(event.delta)), usage };
        break;
      }
      case "message_stop":
        this.ended = true;
        break;
      case "error":
        this.#message.error = event.error ?? event;
        this.ended = true;
        break;
      case "ping":
        break;
      default:
        this.#unknown.push(event);
    }
    return this.#progress.drain();
  }

  finish(): Reply {
    const content = [...inOrder(this.#blocks).map(blockOf), ...this.#unknown];
    return replyOf({ ...this.#message, content }, this.#context, !this.ended);
  }

  #open(index: number, block: JsonObject): void {
    const key = String(index);
    this.#blocks.set(index, { block: { ...block } });
    if (block.type === "text") this.#progress.more("text", key, block.text);
    else if (block.type === "thinking") this.#progress.more("reasoning", key, block.thinking);
    else if (block.type === "tool_use") this.#progress.call();
    else if (isHostedCall(block)) this.#progress.hosted(key, hostedName(block));
  }

  #close(index: number): void {
    const building = this.#blocks.get(index);
    if (building) building.isDone = true;
  }

  #extend(index: number, delta: JsonObject): boolean {
    const building = this.#blocks.get(index);
    if (!building) return false;
    const { block } = building;
    const key = String(index);
    switch (delta.type) {
      case "text_delta":
        extend(block, "text", delta.text);
        this.#progress.more("text", key, delta.text);
        return true;
      case "thinking_delta":
        extend(block, "thinking", delta.thinking);
        this.#progress.more("reasoning", key, delta.thinking);
        return true;
      case "input_json_delta":
        building.json = (building.json ?? "") + (asString(delta.partial_json) ?? "");
        return true;
      case "signature_delta":
        extend(block, "signature", delta.signature);
        return true;
      case "citations_delta":
        block.citations = appendItems(block.citations, [delta.citation]);
        return true;
      case "compaction_delta":
        for (const field of ["content", "encrypted_content", "signature"]) extend(block, field, delta[field]);
        return true;
      default:
        return false;
    }
  }
}
