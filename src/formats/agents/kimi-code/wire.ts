// Replays one agent's wire log, as Kimi Code does when it resumes.
import { asNumber, asObject, asObjects, asString, type JsonObject } from "../../../log/json.ts";
import { append } from "../../../log/lists.ts";
import type { PermissionMode, ReadingBuilder } from "../../../log/reading.ts";
import { isoTime, tailOf, textOf, textPart } from "../../../log/text.ts";
import type { Event, EventBody, EventOf, Issuer, Part, ToolCallPart } from "../../../log/types.ts";
import { asPermissionMode } from "../common/permissions.ts";
import { keptIds, Thread } from "../common/thread.ts";
import { NAME, OURS } from "./layout.ts";
import { callParts, type PartOwner, partsOf, type SideFiles, storedCallParts, usageOf } from "./parts.ts";
import { injectedAs, isPrompt, slashCommand } from "./prompts.ts";
import { limitInError } from "../common/limit-in-error.ts";

/** Records that repeat the conversation or hold the program's own state, by their type or its first word. */
const BOOKKEEPING = new Set(
  `metadata forked agent.message.appended agent.turn.started agent.turn.ended context.undone context.update_token_count
  cron file_history full_compaction goal interaction interruptionReminder mcp permission plan plugin prompt runtime
  subagent swarm_mode task token_counting tools tower_mode turn usage`.split(/\s+/),
);

const INCOMPLETE = new Map<unknown, EventOf<"message">["incomplete"]>([
  ["interrupted", "interrupted"],
  ["error", "error"],
  ["max_tokens", "length"],
  ["filtered", "refusal"],
]);

/** One message of Kimi's context. Undo and compaction count in these. */
interface ContextMessage {
  kind: "prompt" | "steering" | "summary" | "other";
  events: Event[];
  /** The length of the thread's history before it. */
  start: number;
}

/** Is told of each sub-agent, and of the call that started it. */
export type OnDelegation = (thread: Thread, child: string, call: ToolCallPart | undefined) => void;

/** In logs with no `subagent.spawned`, a result names the sub-agent that gave it, or for a swarm each of them. */
const SUBAGENT_IN_RESULT = /^(?:agent_id: |<subagent [^>\n]{0,30}agent_id=")([^\s"]+)/gm;

export class WireReader extends Thread {
  readonly #files: SideFiles;
  readonly #onDelegation: OnDelegation;
  #context: ContextMessage[] = [];
  readonly #calls = new Map<string, ToolCallPart>();
  #issuer: Issuer = { agent: NAME };
  #instructions = new Map<string, unknown>();
  #permission: PermissionMode | undefined;
  #isPlanning = false;
  /** The parts of a reply come one a record, and wait here until it is whole. */
  #pending: { key: string; time: unknown; parts: Part[] } | undefined;
  #reply: EventOf<"message"> | undefined;
  #key = "";
  #time: unknown;

  constructor(reading: ReadingBuilder, id: string | undefined, files: SideFiles, onDelegation: OnDelegation) {
    super(reading, id);
    this.#files = files;
    this.#onDelegation = onDelegation;
  }

  get mode(): PermissionMode | undefined {
    return this.#isPlanning ? "plan" : this.#permission;
  }

  read(record: JsonObject, index: number): void {
    const type = asString(record.type) ?? "untyped";
    this.#key = this.id === undefined ? String(index) : `${this.id}/${index}`;
    this.#time = record.time;
    if (type === "context.append_loop_event") return this.#loopEvent(asObject(record.event));
    if (type.startsWith("context.")) this.finishReply();
    switch (type) {
      case "context.append_message":
        return this.#message(asObject(record.message), record[OURS]);
      case "context.apply_compaction":
        return this.#compaction(record);
      case "context.undo":
        return this.#undo(asNumber(record.count) ?? 0);
      case "context.clear":
        this.#context = [];
        return void this.rewind(this.#key, this.#time, 0);
      case "subagent.spawned":
        this.finishReply();
        return this.#onDelegation(
          this,
          asString(record.subagentId) ?? "",
          this.#calls.get(asString(record.parentToolCallId) ?? ""),
        );
      case "turn.ended": {
        const limit = limitInError(record.error, isoTime(record.time));
        if (!limit) break;
        this.finishReply();
        const parts = [textPart(asString(asObject(record.error).message) ?? "")];
        return void this.append(this.#key, this.#time, {
          type: "message",
          role: "user",
          parts,
          injected: "notice",
          limit,
        });
      }
      case "profile.bind":
      case "config.update":
        return this.#instruct(record.systemPrompt, {
          type: "instructions",
          kind: "system",
          text: asString(record.systemPrompt),
        });
      case "llm.tools_snapshot": {
        const tools = asObjects(record.tools).map(({ name, description, parameters }) => ({
          name: asString(name) ?? "",
          description: asString(description),
          schema: parameters,
        }));
        return this.#instruct(tools.length > 0 && (record.hash ?? index), {
          type: "instructions",
          kind: "tools",
          tools,
        });
      }
    }
    if (this.#updateState(type, record) || BOOKKEEPING.has(type) || BOOKKEEPING.has(type.split(".")[0] ?? "")) {
      this.reading.bookkeeping(type);
    } else this.appendUnknown(this.#key, this.#time, type, record);
  }

  finishReply(): void {
    const pending = this.#pending;
    this.#pending = undefined;
    if (!pending || pending.parts.length === 0) return;
    const body = { type: "message", role: "assistant", parts: pending.parts, model: this.#issuer.model } as const;
    const start = this.history.length;
    this.#reply = this.append(pending.key, pending.time, { ...body });
    this.#context.push({ kind: "other", events: [this.#reply], start });
  }

  /** False for a record that says nothing of the model or the mode. */
  #updateState(type: string, record: JsonObject): boolean {
    if (type === "llm.request")
      this.#issuer = { agent: NAME, provider: asString(record.provider), model: asString(record.model) };
    else if (type.startsWith("plan_mode.")) this.#isPlanning = type === "plan_mode.enter";
    else if (type === "permission.set_mode") {
      // What manual mode allows depends on the folder, so `permissions` answers for it.
      this.#permission = record.mode === "manual" ? asPermissionMode(asObject(record[OURS]).mode) : "full";
      // An undo is written twice: as a switch of branch, and as the `context.undo` that is read here.
    } else return type === "agent.switched" && record.legacyUndoLine !== undefined;
    return true;
  }

  #owner(issuer = this.#issuer): PartOwner {
    const unknown = (kind: string, value: unknown): void =>
      this.appendUnknown(`${this.#key}/unknown`, this.#time, kind, value);
    return { reading: this.reading, files: this.#files, issuer, unknown };
  }

  #instruct(version: unknown, body: Extract<EventBody, { type: "instructions" }>): void {
    if (!version || this.#instructions.get(body.kind) === version)
      return this.reading.bookkeeping("unchanged instructions");
    this.#instructions.set(body.kind, version);
    this.append(this.#key, this.#time, body);
  }

  #add(kind: ContextMessage["kind"], ...bodies: EventBody[]): void {
    const start = this.history.length;
    this.#context.push({ kind, start, events: bodies.map((body) => this.append(this.#key, this.#time, body)) });
  }

  #noteCalls(parts: Part[]): Part[] {
    for (const part of parts) if (part.type === "tool-call") this.#calls.set(part.id, part);
    return parts;
  }

  #loopEvent(event: JsonObject): void {
    if (event.type === "content.part" || event.type === "tool.call") {
      const parts =
        event.type === "content.part"
          ? partsOf([event.part], this.#owner())
          : this.#noteCalls(callParts(event.toolCallId, event.name, event.args, event.extras, this.#issuer));
      this.#pending ??= { key: this.#key, time: this.#time, parts: [] };
      return append(this.#pending.parts, parts);
    }
    this.finishReply();
    if (event.type === "tool.result") {
      const { output, isError, note } = asObject(event.result);
      this.#result(event.toolCallId, { content: output, isError, note });
    } else if (event.type === "step.end" || event.type === "step.begin") {
      if (this.#reply && event.type === "step.end") {
        Object.assign(this.#reply, { usage: usageOf(event.usage), incomplete: INCOMPLETE.get(event.finishReason) });
      }
      this.#reply = undefined;
      this.reading.bookkeeping(event.type);
    } else this.appendUnknown(this.#key, this.#time, `loop:${asString(event.type) ?? "untyped"}`, event);
  }

  #result(id: unknown, { content, isError: failed, note }: JsonObject, marks?: unknown): void {
    const callId = asString(id) ?? "";
    const call = this.#calls.get(callId);
    this.#calls.delete(callId);
    const isError = failed === true;
    // The model is shown the note too. It says, for one, that a file was read only in part.
    const parts = [content, asString(note)].flatMap((each) => partsOf(each, this.#owner()));
    if (marks)
      return this.#add("other", {
        type: "tool-result",
        callId,
        isError,
        parts,
        exitCode: asNumber(asObject(marks).exitCode),
      });
    const text = textOf(parts);
    const hasEnded = call?.name === "Bash" && !text.startsWith("task_id: ");
    const code = isError ? /Command failed with exit code: (\d{1,10})\./.exec(tailOf(text, 1000))?.[1] : "0";
    const exitCode = hasEnded && code ? Number(code) : undefined;
    if (call?.actions.some(({ kind }) => kind === "delegate")) {
      for (const [, child = ""] of text.matchAll(SUBAGENT_IN_RESULT)) this.#onDelegation(this, child, call);
    }
    this.#add("other", { type: "tool-result", callId, isError, parts, exitCode, spilled: this.#files.spilled(text) });
  }

  #message(message: JsonObject, marks: unknown): void {
    const origin = asObject(message.origin);
    if (message.role === "tool") return this.#result(message.toolCallId, message, marks);
    if (message.role !== "user" && message.role !== "assistant" && message.role !== "system") {
      return this.appendUnknown(this.#key, this.#time, `message:${asString(message.role) ?? "no role"}`, message);
    }
    const { model, provider } = asObject(marks);
    const issuer = marks ? { agent: NAME, provider: asString(provider), model: asString(model) } : this.#issuer;
    const parts = partsOf(message.content, this.#owner(issuer));
    if (origin.kind === "compaction_summary") {
      return this.#add("summary", { type: "compaction", summary: textOf(parts), replaced: [], kept: [] });
    }
    if (message.role === "assistant" && origin.kind !== "hook_result") {
      append(parts, this.#noteCalls(asObjects(message.toolCalls).flatMap((call) => storedCallParts(call, issuer))));
      return this.#add("other", { type: "message", role: "assistant", parts, model: issuer.model });
    }
    const command = slashCommand(origin);
    this.#add(
      isPrompt(message) ? (origin.inTurn === true ? "steering" : "prompt") : "other",
      { type: "message", role: "user", parts, injected: message.role === "user" ? injectedAs(message) : "boilerplate" },
      ...(command ? [{ type: "message", role: "user", parts: [textPart(command)] } satisfies EventBody] : []),
    );
  }

  /** Takes back so many prompts, or nothing if a compaction or the start comes first. */
  #undo(count: number): void {
    let left = count;
    const cut = this.#context.findLastIndex(({ kind }) => kind === "summary" || (kind === "prompt" && --left === 0));
    const first = this.#context[cut];
    if (first?.kind !== "prompt") return this.reading.bookkeeping("undo with no effect");
    this.#context.length = cut;
    this.rewind(this.#key, this.#time, first.start);
  }

  /** The summary follows the first and the last of the user's prompts. In older logs it precedes the latest messages. */
  #compaction(record: JsonObject): void {
    const keptCount = asNumber(record.keptUserMessageCount);
    const isOlder = record.legacyTail === true || keptCount === undefined;
    const prompts = this.#context.filter(({ kind }) => kind === "prompt" || kind === "steering");
    const head = asNumber(record.keptHeadUserMessageCount) ?? 0;
    const kept = isOlder
      ? this.#context.slice(asNumber(record.compactedCount) ?? asNumber(record.count) ?? Infinity)
      : prompts.filter((_prompt, index) => index < head || index >= prompts.length - (keptCount - head));
    const text = asString(record.summary) ?? asString(record.contextSummary);
    this.#context = [];
    this.#add("summary", {
      type: "compaction",
      summary: text ?? textOf(partsOf(asObject(record.summary).content, this.#owner())),
      replaced: [],
      kept: keptIds(kept.flatMap(({ events }) => events)),
      summaryLast: isOlder ? undefined : true,
    });
    this.#context = isOlder ? [...this.#context, ...kept] : [...kept, ...this.#context];
  }
}
