import { type JsonRecord, jsonRecords } from "../../../io/json-lines.ts";
import { asArray, asNumber, asObject, asObjects, asString, asText, type JsonObject } from "../../../log/json.ts";
import type { ReadingBuilder, Summary } from "../../../log/reading.ts";
import { bytesOf, type Source } from "../../../log/source.ts";
import { textPart } from "../../../log/text.ts";
import type { ArtifactPart, Event, EventBody } from "../../../log/types.ts";
import { fileNameOf } from "../common/file-store.ts";
import { userMessage } from "../common/reader-parts.ts";
import { type SpilledOutputs, spilledOutputs } from "../common/spills.ts";
import { keptIds, Thread } from "../common/thread.ts";
import { splitParts } from "../common/written-parts.ts";
import { OURS } from "./format.ts";
import { ModeTracker } from "./permissions.ts";
import { replyOf } from "./read-reply.ts";
import { userEvents } from "./read-user.ts";
import { spillNamedIn } from "./store.ts";
import { Summarizer, WORKSPACE_FILE } from "./summary.ts";
import { limitIn } from "./limits.ts";

// `model.*` repeats prompts and history, and `assistant.reasoning` the reply's own. A resume undoes a truncation.
const BOOKKEEPING = new RegExp(
  `^(${[
    "(model|hook|permission|mcp|tool_search|external_tool|human_response)\\..*",
    "assistant\\.(turn_start|turn_end|reasoning|usage|intent)",
    "tool\\.execution_start",
    "skill\\.invoked(_ref)?",
    "subagent\\.(completed|configured|selected|deselected)",
    "session\\.(start|resume|shutdown|truncation|usage_checkpoint|model_change|model_deselected|auto_mode_resolved)",
    "session\\.(mode_changed|mode_notice_delivered|permissions_changed|context_changed|title_changed|plan_changed)",
    "session\\.(task_complete|workspace_file_changed|remote_steerable_changed|session_limits_changed)",
    "abort",
  ].join("|")})$`,
);

class CopilotThread extends Thread {
  /** The usage of the reply that comes next. */
  counts: JsonObject = {};
  systemPrompt: string | undefined;
  hookText: string | undefined;
  /** What the user typed since the context was last cleared. */
  prompts: Event[] = [];
  /** The length of `history` when a compaction began. The turn goes on while it runs. */
  compactionStart: number | undefined;
}

class SessionReader {
  readonly #reading: ReadingBuilder;
  readonly #main: CopilotThread;
  readonly #spilled: SpilledOutputs;
  /** A sub-agent's thread by its `agentId`, and by the id of the call that started it. */
  readonly #threads = new Map<unknown, CopilotThread>();
  readonly #openCalls = new Map<unknown, { thread: CopilotThread; input: unknown }>();
  readonly #assets = new Map<unknown, ArtifactPart>();

  constructor(source: Source, reading: ReadingBuilder) {
    this.#reading = reading;
    this.#main = new CopilotThread(reading);
    this.#spilled = spilledOutputs(source.files.slice(1), reading);
  }

  read({ value: record, index }: JsonRecord): void {
    const type = asString(record.type) ?? "untyped";
    const data = asObject(record.data);
    const key = asString(record.id) ?? `@${index}`;
    // Earlier versions mark a sub-agent's events only with the call that started it.
    const owner = asString(record.agentId ?? data.parentToolCallId);
    const thread = owner === undefined ? this.#main : this.#subAgent(owner);
    const add = (body: EventBody, to = thread): Event => to.append(key, record.timestamp, body);
    const say = (text: unknown, kind: "context" | "notice"): void => {
      if (typeof text === "string" && text)
        add({ type: "message", role: "user", parts: [textPart(text)], injected: kind, limit: limitIn(record) });
      else this.#reading.bookkeeping(type);
    };

    switch (type) {
      case "user.message": {
        const isTask = thread !== this.#main && thread.history.length === 0;
        const events = userEvents(data, { isTask, hookText: thread.hookText }, (file) => this.#fileOf(file)).map(
          (body) => add(body),
        );
        for (const event of events) if (event.type === "message" && !event.injected) thread.prompts.push(event);
        return;
      }
      case "assistant.message": {
        const reply = replyOf(data, thread.counts);
        for (const part of reply.parts) {
          if (part.type === "tool-call") this.#openCalls.set(part.id, { thread, input: part.input });
        }
        thread.counts = {};
        return void add(reply);
      }
      case "tool.user_requested":
        this.#openCalls.set(data.toolCallId, { thread, input: data.arguments });
        return say(`The user ran: ${asString(asObject(data.arguments).command) ?? asText(data.toolName)}`, "context");
      case "tool.execution_complete":
        this.#openCalls.delete(data.toolCallId);
        if (data.isUserRequested === true) return say(outputOf(data), "context");
        return void add(this.#resultOf(data));
      case "subagent.started":
        return this.#delegate(asString(record.agentId), data, add);
      case "system.message":
        if (data.content === thread.systemPrompt) break;
        thread.systemPrompt = asString(data.content);
        return void add({
          type: "instructions",
          kind: data.role === "developer" ? "developer" : "system",
          text: thread.systemPrompt,
        });
      case "system.notification":
      case "skill.context_delivered":
        return say(data.content, "context");
      case "session.error":
      case "session.warning":
      case "session.info":
      case "subagent.failed":
        return say(data.message ?? data.error, "notice");
      case "session.compaction_complete":
        if (data.success !== false && asText(data.summaryContent)) return void add(compactionOf(data, thread));
        thread.compactionStart = undefined;
        return say(data.error, "notice");
      case "session.context_cleared":
        thread.rewind(key, record.timestamp, 0);
        thread.prompts = asText(data.initialMessage) ? [add(userMessage([textPart(asText(data.initialMessage))]))] : [];
        return;
      case "session.compaction_start":
        thread.compactionStart = thread.history.length;
        break;
      case "hook.end":
        thread.hookText = asString(asObject(data.output).additionalContext)?.trim();
        break;
      case "session.usage_record":
        thread.counts = asObject(data.usage);
        break;
      case "session.binary_asset":
        this.#assets.set(data.assetId, this.#fileOf(data));
        break;
      default:
        if (!BOOKKEEPING.test(type)) return thread.appendUnknown(key, record.timestamp, type, record);
    }
    this.#reading.bookkeeping(type);
  }

  #subAgent(id: string): CopilotThread {
    const thread = this.#threads.get(id) ?? new CopilotThread(this.#reading, id);
    this.#threads.set(id, thread);
    return thread;
  }

  #delegate(agentId: string | undefined, data: JsonObject, add: (body: EventBody, to: CopilotThread) => Event): void {
    const callId = asText(data.toolCallId);
    const child = agentId ?? callId;
    this.#threads.set(callId, this.#subAgent(child));
    const call = this.#openCalls.get(callId);
    const task = [textPart(asText(asObject(call?.input).prompt ?? data.agentDescription))];
    const [name, model] = [asString(data.agentName), asString(data.model)];
    add({ type: "delegation", child, callId, name, task, model }, call?.thread ?? this.#main);
  }

  /** Bytes are in the event, or stored once as an asset, or were too large to be kept. */
  #fileOf({ data, assetId, mimeType, displayName }: JsonObject): ArtifactPart {
    const [mediaType, name] = [asString(mimeType) ?? "application/octet-stream", asString(displayName)];
    if (typeof data === "string") return this.#reading.artifact(Buffer.from(data, "base64"), mediaType, name);
    return { type: "artifact", mediaType, ...this.#assets.get(assetId), name };
  }

  #resultOf(data: JsonObject): EventBody {
    const result = asObject(data.result);
    const text = outputOf(data);
    const files = asObjects(result.binaryResultsForLlm).map((file) => this.#fileOf(file));
    const stated = /<(?:exited|shellId: \S+ completed) with exit code (\d{1,10})>$/.exec(text.slice(-100))?.[1];
    const ours = data[OURS];
    const diff = asText(result.detailedContent).trimStart();
    return {
      type: "tool-result",
      callId: asText(data.toolCallId),
      isError: data.success === false,
      parts: splitParts(text, files, asArray(asObject(ours).parts)),
      exitCode: asNumber(asObject(data.shellExecution).exitCode) ?? (stated && !ours ? Number(stated) : undefined),
      spilled: ours ? undefined : this.#spilled(spillNamedIn(text)),
      // A file that was only viewed is shown as a diff too, with no line changed.
      diff: diff.startsWith("diff --git ") && /^[-+](?![-+]{2} )/m.test(diff) ? diff : undefined,
    };
  }
}

/** What the model got: of a failure, only its message. */
function outputOf({ success, result, error }: JsonObject): string {
  const message = success === false ? asString(asObject(error).message) : undefined;
  return message ?? asText(asObject(result).content);
}

/** The model gets all that the user typed, the summary, and what happened while that was being written. */
function compactionOf(data: JsonObject, thread: CopilotThread): EventBody {
  const meanwhile = thread.history.slice(thread.compactionStart ?? thread.history.length);
  thread.compactionStart = undefined;
  return {
    type: "compaction",
    summary: asText(data.summaryContent),
    instructions: asString(data.customInstructions),
    replaced: [],
    kept: keptIds([...new Set([...thread.prompts, ...meanwhile])]),
    summaryLast: meanwhile.length === 0 || undefined,
  };
}

export function read(source: Source, reading: ReadingBuilder): Summary {
  const [file, ...sides] = source.files;
  const reader = new SessionReader(source, reading);
  const summarizer = new Summarizer();
  const modes = new ModeTracker();
  for (const record of jsonRecords(file, reading.damaged)) {
    summarizer.see(record.value);
    modes.see(record.value);
    reader.read(record);
  }
  reading.mode = modes.mode;
  const workspace = sides.find(({ path }) => path === file.path.replace(/[^/]*$/, WORKSPACE_FILE));
  const fallbackId = fileNameOf(file.path.replace(/(\/events)?\.jsonl$/, ""));
  return summarizer.summary(fallbackId, workspace && new TextDecoder().decode(bytesOf(workspace)));
}
