import { isConversation } from "../../../log/branches.ts";
import { eventIdFor, sha256 } from "../../../log/ids.ts";
import { asString, type JsonObject } from "../../../log/json.ts";
import type { EventBody, EventOf, Issuer, SealedPart } from "../../../log/types.ts";
import { Thread } from "../common/thread.ts";
import { OpenCalls } from "./open-calls.ts";
import { FORMAT, type RolloutLine } from "./rollout.ts";
import { blocksOf } from "./user-text.ts";

/** An item in the model's context, and the events that were read from it. */
export interface ContextItem {
  mark: string;
  events: string[];
  isPrompt: boolean;
  previous: ContextItem | undefined;
}

/** A point in a thread's history. It is immutable, so going back to it is an assignment. */
export interface HistoryPosition {
  leaf: string | null;
  context: ContextItem | undefined;
  beforeTurn: HistoryPosition | undefined;
}

export const START: HistoryPosition = { leaf: null, context: undefined, beforeTurn: undefined };

const MARK_LENGTH = 120;

/**
 * Recognises an item when a compaction repeats it. Older files have no ids, and the copy of a message may be cut,
 * have its texts joined, or lack its images.
 */
export function itemFingerprint(item: JsonObject): string {
  const texts = blocksOf(item.content).map(({ text }) => asString(text)?.slice(0, 4 * MARK_LENGTH) ?? "");
  const text = texts.join("").replace(/<\/?image\b[^<>]*>|\s+/g, "");
  const content = asString(item.call_id ?? item.encrypted_content ?? (text || item.id)) ?? "";
  return eventIdFor(`${asString(item.role ?? item.type)} ${content.slice(0, MARK_LENGTH)}`);
}

/** The state of one thread while its lines are read. */
export class CodexThread extends Thread {
  readonly calls = new OpenCalls();
  /** The results of commands that were still running when they returned, by call id or, in a script, by command. */
  readonly running = new Map<string, EventOf<"tool-result">>();
  readonly delegations = new Map<string, EventOf<"delegation">>();
  /** A digest of those in force, by topic. */
  readonly instructions = new Map<string, string>();
  position = START;
  /** Tells the current file from the thread's others. */
  segment = "";
  model: string | undefined;
  provider: string | undefined;
  permissions: string | undefined;
  toolNames: string[] | undefined;
  /** The last reply of the current turn. */
  reply: EventOf<"message"> | undefined;
  tokensCounted: number | undefined;
  /** The latest `rate_limits`, which say when a usage limit resets. */
  allowances: unknown;

  keyOf({ type, payload, index }: RolloutLine): string {
    const itemId = type === "response_item" ? asString(payload.id) : undefined;
    return `${this.id ?? ""}/${itemId || `${this.segment}/${index}`}`;
  }

  add<Body extends EventBody>(line: RolloutLine, body: Body): EventOf<Body["type"]> {
    const event = this.append(this.keyOf(line), line.time, body);
    const { context, beforeTurn } = this.position;
    if (isConversation(event)) this.position = { leaf: event.id, context, beforeTurn };
    return event;
  }

  unknown(line: RolloutLine, kind: string, value: unknown = line.record): void {
    this.appendUnknown(`${this.keyOf(line)}?`, line.time, kind, value);
  }

  /** Notes that these events stand for an item of the model's context. */
  addToContext(mark: string, events: string[], isPrompt = false): void {
    const { leaf, context, beforeTurn } = this.position;
    this.position = { leaf, context: { mark, events, isPrompt, previous: context }, beforeTurn };
  }

  goBack(line: RolloutLine, position: HistoryPosition): void {
    this.moveLeaf(this.keyOf(line), line.time, position.leaf);
    this.position = position;
    this.reply = undefined;
    this.calls.clear();
    this.instructions.clear();
  }

  /** Codex repeats its instructions; only a change to those on one topic is an event. */
  addInstructions(
    line: RolloutLine,
    topic: string,
    body: Omit<Extract<EventBody, { type: "instructions" }>, "type">,
  ): void {
    const content = body.text ?? JSON.stringify(body.tools);
    const digest = content && sha256(content);
    if (!digest || this.instructions.get(topic) === digest) return this.reading.bookkeeping("repeated instructions");
    this.instructions.set(topic, digest);
    this.add(line, { type: "instructions", ...body });
  }

  seal(kind: SealedPart["kind"], data: string, stated?: Issuer): SealedPart {
    return {
      type: "sealed",
      kind,
      data,
      issuer: stated ?? { agent: FORMAT, provider: this.provider, model: this.model },
    };
  }
}
