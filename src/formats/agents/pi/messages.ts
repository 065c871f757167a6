import { asNumber, asObject, asObjects, asString, asStrings, type JsonObject } from "../../../log/json.ts";
import { append } from "../../../log/lists.ts";
import type { ReadingBuilder } from "../../../log/reading.ts";
import { isoTime, ARRIVAL_MARK, tailOf, textOf, textPart } from "../../../log/text.ts";
import type { Event, EventBody, EventOf, Part, ToolCallPart } from "../../../log/types.ts";
import { numberIn, userMessage } from "../common/reader-parts.ts";
import type { SpilledOutputs } from "../common/spills.ts";
import { partsOf, splitCallId, usageOf } from "./blocks.ts";
import { UNKNOWN_MODEL, WRITTEN_BY } from "./format.ts";
import { splitPrompt, userShellReport } from "./prompts.ts";
import { SystemPrompt } from "./system-prompt.ts";
import { tools } from "./tools.ts";
import { limitInError } from "../common/limit-in-error.ts";

/** Where one message's events go. */
export interface EventSink {
  key: string;
  time: unknown;
  thread?: string;
  /** A move wrote it, so its text is read as it is, with none of Pi's wrappers taken off. */
  verbatim?: boolean;
  add(body: EventBody): Event;
}

const INCOMPLETE = new Map<unknown, EventOf<"message">["incomplete"]>([
  ["aborted", "interrupted"],
  ["pending", "interrupted"],
  ["error", "error"],
  ["length", "length"],
]);

function shellExitCode(isError: boolean, parts: Part[]): number | undefined {
  return isError ? numberIn(tailOf(textOf(parts), 100), /Command exited with code (\d{1,10})\s*$/) : 0;
}

/** Turns the messages of one thread into events. */
export class MessageReader {
  readonly system = new SystemPrompt();
  readonly #reading: ReadingBuilder;
  readonly #spilled: SpilledOutputs;
  #lastCalls = new Map<string, ToolCallPart>();

  constructor(reading: ReadingBuilder, spilled: SpilledOutputs) {
    this.#reading = reading;
    this.#spilled = spilled;
  }

  read(message: JsonObject, sink: EventSink): void {
    switch (message.role) {
      case "user":
        return this.#user(message, sink);
      case "assistant":
        return this.#assistant(message, sink);
      case "toolResult":
        return this.#result(message, sink);
      case "system":
        return this.#systemMessage(message, sink);
      case "bashExecution":
        return this.#userShell(message, sink);
      // The second format's name for a custom message.
      case "hookMessage":
      case "custom":
        sink.add(userMessage(this.parts(message, sink), "context"));
        return;
      case "branchSummary":
      case "compactionSummary": {
        const subject = message.role === "branchSummary" ? "a branch that the user left" : "the earlier conversation";
        const summary = asString(message.summary);
        if (summary) sink.add(userMessage([textPart(`A summary of ${subject}:\n\n${summary}`)], "context"));
        else this.#reading.bookkeeping("empty summary");
        return;
      }
      default:
        this.#unknown(`message:${asString(message.role) ?? "no role"}`, message, sink);
    }
  }

  parts(message: JsonObject, sink: EventSink): Part[] {
    return partsOf(message, this.#reading, (kind, block) => this.#unknown(kind, block, sink));
  }

  #unknown(kind: string, value: unknown, { key, time, thread }: EventSink): void {
    this.#reading.unknown(`${key}/unknown`, time, kind, value, thread);
  }

  #systemMessage(message: JsonObject, sink: EventSink): void {
    const changes = this.system.patch(message);
    for (const change of changes) sink.add(change);
    if (changes.length === 0) this.#reading.bookkeeping("unchanged system prompt");
  }

  #user(message: JsonObject, sink: EventSink): void {
    const all = this.parts(message, sink);
    const parts = all.flatMap((part): Part[] => {
      if (part.type !== "text" || sink.verbatim) return [part];
      const isNote = part.text.startsWith(`${ARRIVAL_MARK} `);
      const { attached, typed } = isNote ? { attached: part.text, typed: "" } : splitPrompt(part.text);
      if (attached) sink.add(userMessage([textPart(attached)], "context"));
      return typed ? [textPart(typed)] : [];
    });
    if (parts.length > 0 || all.length === 0) sink.add({ type: "message", role: "user", parts });
  }

  #userShell(message: JsonObject, sink: EventSink): void {
    // A command that starts with `!!` is kept from the model.
    const kind = message.excludeFromContext === true ? "notice" : "context";
    sink.add(userMessage([textPart(userShellReport(message))], kind));
  }

  #assistant(message: JsonObject, sink: EventSink): void {
    const parts = this.parts(message, sink);
    const model =
      message.provider === WRITTEN_BY && message.model === UNKNOWN_MODEL ? undefined : asString(message.model);
    const incomplete = INCOMPLETE.get(message.stopReason);
    sink.add({ type: "message", role: "assistant", parts, model, usage: usageOf(message.usage), incomplete });
    this.#lastCalls = new Map(parts.flatMap((part) => (part.type === "tool-call" ? [[part.id, part] as const] : [])));
    const error = asString(message.errorMessage);
    const limit = limitInError(error, isoTime(sink.time));
    if (error) sink.add({ type: "message", role: "user", parts: [textPart(error)], injected: "notice", limit });
  }

  #result(message: JsonObject, sink: EventSink): void {
    const { id: callId } = splitCallId(message.toolCallId);
    const details = asObject(message.details);
    const parts = this.parts(message, sink);
    const isError = message.isError === true;
    for (const [index, run] of asObjects(details.results).entries()) this.#subAgent(run, callId, index, sink);
    // A script's call does what the calls inside it did, and only its result lists them.
    for (const nested of asObjects(asObject(message.nestedCalls).calls)) {
      append(
        this.#lastCalls.get(callId)?.actions ?? [],
        tools.actionsOf(asString(nested.name) ?? "", nested.arguments),
      );
    }
    const ranInPi = !sink.verbatim && (message.toolName === "bash" || message.toolName === "powershell");
    const exitCode = asNumber(details.exitCode) ?? (ranInPi ? shellExitCode(isError, parts) : undefined);
    const spilled = this.#spilled(asString(details.fullOutputPath));
    // `details.diff` is for Pi's screen: it has line numbers and no hunks.
    sink.add({ type: "tool-result", callId, isError, parts, exitCode, spilled, diff: asString(details.patch) });
  }

  /** Sub-agent extensions keep each run's whole conversation in the result's details. */
  #subAgent(run: JsonObject, callId: string, index: number, sink: EventSink): void {
    if (typeof run.task !== "string" || !Array.isArray(run.messages)) return;
    const thread = `${sink.key}.${index + 1}`;
    sink.add({
      type: "delegation",
      child: thread,
      callId,
      name: asString(run.agent),
      task: [textPart(run.task)],
      model: asString(run.model),
      tools: Array.isArray(run.tools) ? asStrings(run.tools) : undefined,
    });
    const reader = new MessageReader(this.#reading, this.#spilled);
    for (const [position, message] of asObjects(run.messages).entries()) {
      const key = `${thread}.${position}`;
      const time = message.timestamp;
      reader.read(message, { key, time, thread, add: (body) => this.#reading.add(key, time, { ...body, thread }) });
    }
  }
}
