import { asObject, asString } from "../../log/json.ts";
import { isOutput } from "../../log/parts.ts";
import { oneLine, textOf } from "../../log/text.ts";
import type { EventOf, ToolCallPart } from "../../log/types.ts";
import type { StoredEvent } from "../../store/stored-log.ts";
import type { Gap, Read, Reason } from "../explanation.ts";
import { isReadable, sealedReasoningIn, withheldBy } from "../replies.ts";
import { gap, quote } from "./quotes.ts";

const MAX_REASONS = 4;
const MAX_READS = 5;
const READ_LENGTH = 600;
/** The arguments in which tools commonly ask a model what a call is for. */
const PURPOSE_FIELDS = ["description", "justification", "instruction", "explanation", "reason"];

const SEALED_REASONING = "The model's reasoning here is sealed, and has no readable summary.";

/** Collects what a model stated before a call, from the events behind it. They are given newest first. */
export class Reasons {
  readonly #found: Reason[] = [];
  readonly #gaps: Gap[] = [];
  readonly #inCall: Reason[];
  #reply: StoredEvent[] = [];

  constructor(holder: StoredEvent, call: ToolCallPart | undefined) {
    const purposes = PURPOSE_FIELDS.flatMap((field) => asString(asObject(call?.input)[field])?.trim() || []);
    this.#inCall = purposes.map((text) => ({ ...quote(holder, text), kind: "call" }));
  }

  /** A reply with only tool calls continues the one before, so the search ends at the first reply with text. */
  add(stored: StoredEvent): void {
    if (isOutput(stored.event)) this.#reply.unshift(stored);
    else if (stored.event.type !== "delegation") this.#endReply();
  }

  finish(): { reasons: Reason[]; gaps: Gap[] } {
    this.#endReply();
    return { reasons: [...this.#found.slice(-MAX_REASONS), ...this.#inCall], gaps: this.#gaps };
  }

  #endReply(): void {
    const reply = this.#found.length > 0 ? [] : this.#reply;
    this.#reply = [];
    const sealed = sealedReasoningIn(reply.map(({ event }) => event));
    for (const stored of reply) {
      const { event } = stored;
      if (sealed.has(event) && this.#gaps.length === 0) this.#gaps.push(gap(stored, "sealed", SEALED_REASONING));
      for (const part of event.type === "message" ? event.parts.filter(isReadable) : []) {
        if ("text" in part)
          this.#found.push({ ...quote(stored, part.text), kind: part.type === "text" ? "said" : "reasoning" });
      }
    }
  }
}

const isMereChange = ({ actions }: ToolCallPart): boolean =>
  actions.length > 0 && actions.every(({ kind }) => kind === "write" || kind === "edit" || kind === "plan");

const subjectOf = ({ actions: [action] }: ToolCallPart): string | undefined =>
  action?.command ?? action?.subject ?? action?.paths?.join(", ");

/** Collects what last reached a model, from the events behind an action. They are given newest first. */
export class Reads {
  readonly #found: { read: Read; order: number }[] = [];
  readonly #gaps: Gap[] = [];
  /** Results whose calls lie further back. */
  readonly #results = new Map<string, { stored: StoredEvent; result: EventOf<"tool-result">; order: number }>();
  #order = 0;

  get isFull(): boolean {
    return this.#found.length >= MAX_READS && this.#results.size === 0;
  }

  add(stored: StoredEvent): void {
    const { event } = stored;
    const order = this.#order++;
    if (event.type === "message" && event.role === "assistant") {
      for (const part of event.parts) if (part.type === "tool-call") this.#answer(part);
    }
    if (this.#found.length >= MAX_READS) return;
    if (event.type === "tool-result") this.#results.set(event.callId, { stored, result: event, order });
    if (event.type === "hosted-tool") {
      const withheld = withheldBy(event);
      const text = [textOf(event.output), ...event.evidence.map(({ passage, url }) => passage ?? url)]
        .filter(Boolean)
        .join("\n");
      this.#note(stored, order, text, event.name, asString(event.input) ?? JSON.stringify(event.input));
      if (withheld.length > 0)
        this.#gaps.push(
          gap(stored, "sealed", `The provider ran ${event.name} and did not disclose ${withheld.join("; ")}.`),
        );
    }
    if (event.type === "agent-message") {
      this.#note(stored, order, textOf(event.parts), `agent ${event.from}`);
      if (event.parts.some(({ type }) => type === "sealed"))
        this.#gaps.push(gap(stored, "sealed", `A message from agent ${event.from} is sealed.`));
    }
    if (event.type === "message" && event.injected === "context")
      this.#note(stored, order, textOf(event.parts), "attached");
    if (event.type === "compaction" && event.summary)
      this.#note(stored, order, event.summary, "summary of earlier turns");
  }

  finish(): { reads: Read[]; gaps: Gap[] } {
    for (const { stored, result, order } of this.#results.values())
      this.#note(stored, order, textOf(result.parts), "a tool");
    const latest = this.#found.toSorted((a, b) => b.order - a.order).slice(-MAX_READS);
    return { reads: latest.map(({ read }) => read), gaps: this.#gaps };
  }

  #answer(call: ToolCallPart): void {
    const waiting = this.#results.get(call.id);
    this.#results.delete(call.id);
    if (!waiting || (isMereChange(call) && !waiting.result.isError)) return;
    this.#note(waiting.stored, waiting.order, textOf(waiting.result.parts), call.name, subjectOf(call));
  }

  #note(stored: StoredEvent, order: number, text: string, source: string, subject?: string): void {
    const read = { ...quote(stored, text, READ_LENGTH), source, subject: subject ? oneLine(subject, 200) : undefined };
    this.#found.push({ read, order });
  }
}
