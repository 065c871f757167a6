import { type JsonRecord, jsonDocument, jsonRecords } from "../../../io/json-lines.ts";
import { asObject, asObjects, asString, asText, isObject, type JsonObject } from "../../../log/json.ts";
import { addTo } from "../../../log/lists.ts";
import type { ReadingBuilder, Summary } from "../../../log/reading.ts";
import type { Source, SourceFile } from "../../../log/source.ts";
import { oneLine, textOf, textPart } from "../../../log/text.ts";
import type { Event, EventBody, EventOf, Part } from "../../../log/types.ts";
import { fileNameOf } from "../common/file-store.ts";
import { type Injected, userMessage } from "../common/reader-parts.ts";
import { type RecordNode, RecordTree } from "../common/record-tree.ts";
import { type SpilledOutputs, spilledOutputs } from "../common/spills.ts";
import { keptIds, Thread } from "../common/thread.ts";
import { matchMessages, parseCompression } from "./compression.ts";
import { NAME, OURS, TEXT_GAP } from "./format.ts";
import { blocksOf, outputOf, partsOf, resultOf, usageOf } from "./parts.ts";
import { modeAfter } from "./permissions.ts";
import { spillNamedIn } from "./store.ts";
import { Summarizer } from "./summary.ts";
import { userRuns } from "./user-text.ts";
import { limitIn } from "./limits.ts";

/** These lie in the file but not in the tree, so they do not move its leaf. */
const OUTSIDE_TREE = /^(session_artifact_|session_sources_snapshot|managed_session_)/;
const BOOKKEEPING = new Set([
  "ui_telemetry",
  "attribution_snapshot",
  "file_history_snapshot",
  "at_command",
  "rewind",
  "branch_checkpoint",
  "session_model",
  "session_source",
  "parent_session",
  "turn_result",
  "goal_turn_end",
  "user_text_elements",
  "agent_bootstrap",
  "agent_retry",
  "agent_session_ready",
  "background_task_completed",
]);
/** Far past Qwen Code's own default of five. Deeper sub-agents are read after the rest. */
const MAX_DEPTH = 100;

interface SubAgent {
  file: SourceFile;
  meta: JsonObject;
}

interface SharedState {
  reading: ReadingBuilder;
  spilled: SpilledOutputs;
  /** Those not yet read, by the id of the call that started them. */
  subAgents: Map<string, SubAgent[]>;
}

/** Reads the records of one file: the session's own, or a sub-agent's. */
class ThreadReader {
  readonly #session: SharedState;
  readonly #thread: Thread;
  readonly #tree: RecordTree;
  readonly #depth: number;
  /** What the model had right after each compaction. */
  readonly #kept = new Map<Event, Event[]>();
  #key = "";
  #time: unknown;

  constructor(session: SharedState, id?: string, depth = 0) {
    this.#session = session;
    this.#thread = new Thread(session.reading, id);
    this.#tree = new RecordTree(this.#thread);
    this.#depth = depth;
  }

  read({ value: record, index }: JsonRecord): void {
    const { type, uuid, parentUuid } = record;
    const subtype = asText(record.subtype);
    this.#key = asString(uuid) ?? `${this.#thread.id ?? ""}@${index}`;
    this.#time = record.timestamp;
    if (OUTSIDE_TREE.test(subtype)) return this.#session.reading.bookkeeping(subtype);
    // A repeated id continues its record, and only a rewind can take a system record back to the start.
    const follows = this.#tree.get(uuid) || (type === "system" && parentUuid === null && subtype !== "rewind");
    this.#tree.addRecord(this.#key, follows ? undefined : parentUuid);

    if (type === "system") this.#system(subtype, record);
    else if (type !== "user" && type !== "assistant" && type !== "tool_result")
      this.#unknown(asText(type) || "untyped", record);
    else if (blocksOf(record.message).length === 0) this.#session.reading.bookkeeping(`empty ${type}`);
    else if (type === "assistant") this.#reply(record);
    else this.#resultsAndPrompt(record);
  }

  finish(): void {
    this.#tree.finish();
  }

  /** Reads the sub-agents that a call started. */
  delegate(callId: string, task: string | undefined): void {
    const started = this.#session.subAgents.get(callId) ?? [];
    this.#session.subAgents.delete(callId);
    for (const { file, meta } of started) {
      const child = fileNameOf(file.path).replace(/^agent-|\.jsonl$/g, "");
      const delegation: EventBody = {
        type: "delegation",
        child,
        callId: asString(meta.toolUseId),
        name: asString(meta.agentType),
        task: [textPart(task ?? asText(meta.description))],
        model: asString(meta.model ?? asObject(meta.persistedCliFlags).model),
        permissions: asString(meta.resolvedApprovalMode),
        inherits: meta.agentType === "fork" || undefined,
      };
      this.#add(delegation, `delegation ${child}`);
      const reader = new ThreadReader(this.#session, child, this.#depth + 1);
      for (const record of jsonRecords(file, this.#session.reading.damaged)) reader.read(record);
      reader.finish();
    }
  }

  #add(body: EventBody, key = this.#key): Event {
    return this.#tree.addEvent(this.#tree.last ?? this.#tree.addRecord(key, null), key, this.#time, body);
  }

  #say(parts: Part[], injected: Injected): void {
    if (parts.length > 0) this.#add(userMessage(parts, injected));
  }

  #unknown(kind: string, value: unknown): Part[] {
    this.#thread.appendUnknown(`${this.#key}/unknown`, this.#time, kind, value);
    return [];
  }

  #parts(blocks: JsonObject[], model?: string): Part[] {
    return blocks.flatMap(
      (block) =>
        partsOf(block, this.#session.reading, model) ?? this.#unknown(`block:${Object.keys(block)[0] ?? ""}`, block),
    );
  }

  #reply(record: JsonObject): void {
    const model = asString(record.model);
    const parts = this.#parts(blocksOf(record.message), model);
    for (const [index, part] of OURS in record ? parts.entries() : []) {
      const hasGap = part.type === "text" && parts[index + 1]?.type === "text" && part.text.endsWith(TEXT_GAP);
      if (hasGap) part.text = part.text.slice(0, -TEXT_GAP.length);
    }
    if (record.subtype === "realtime_message") return this.#say(parts, "notice");
    // The mark lets this reasoning go back to Qwen Code as reasoning.
    const wire = parts.some(({ type }) => type === "reasoning") ? { format: NAME, value: {} } : undefined;
    this.#add({ type: "message", role: "assistant", parts, model, usage: usageOf(record.usageMetadata), wire });
    if (this.#depth >= MAX_DEPTH) return;
    for (const part of parts)
      if (part.type === "tool-call") this.delegate(part.id, asString(asObject(part.input).prompt));
  }

  #resultsAndPrompt(record: JsonObject): void {
    const blocks = blocksOf(record.message);
    const answers = blocks.map((block) => block.functionResponse).filter(isObject);
    const others = blocks.filter((block) => !isObject(block.functionResponse));
    for (const answer of answers) {
      const beside = record.type === "tool_result" && answer === answers.at(-1) ? others.splice(0) : [];
      const path = OURS in record ? undefined : spillNamedIn(outputOf(answer.response));
      const result = resultOf(answer, this.#parts(beside), record, this.#session.reading);
      this.#add({ ...result, spilled: this.#session.spilled(path) });
    }
    for (const run of others.length > 0 ? userRuns({ ...record, message: { parts: others } }) : []) {
      this.#say(this.#parts(run.blocks), run.injected ?? (record.type === "user" ? undefined : "context"));
    }
  }

  #system(subtype: string, record: JsonObject): void {
    const payload = asObject(record.systemPayload);
    const { text = "", limit } = limitIn(record) ?? {};
    if (limit) this.#add({ type: "message", role: "user", parts: [textPart(text)], injected: "notice", limit });
    else if (subtype === "chat_compression" && payload.compressedHistory) this.#compression(payload.compressedHistory);
    else if (subtype === "slash_command") this.#slashCommand(payload);
    else if (subtype === "agent_launch_prompt") this.#say([textPart(asText(payload.displayText))], undefined);
    else if (subtype === "custom_title") {
      this.#thread.append(this.#key, this.#time, {
        type: "update",
        title: oneLine(asText(payload.customTitle)) || undefined,
      });
    } else if (BOOKKEEPING.has(subtype)) this.#session.reading.bookkeeping(subtype);
    else this.#unknown(`system:${subtype}`, record);
  }

  #slashCommand({ phase, rawCommand, sentToModel, outputHistoryItems }: JsonObject): void {
    // An editor records the command as a prompt first. Qwen Code takes that back once it has answered it by itself.
    const before = this.#tree.last?.parent?.events.at(-1);
    const wasPrompt = before?.type === "message" && before.role === "user" && textOf(before.parts) === rawCommand;
    if (wasPrompt && phase === "result" && sentToModel !== true) before.injected = "notice";
    const texts = phase === "result" ? asObjects(outputHistoryItems).map(({ text }) => text) : [rawCommand];
    const text = texts.filter((value) => typeof value === "string").join("\n");
    if (text) this.#say([textPart(text)], "notice");
    else this.#session.reading.bookkeeping("slash_command");
  }

  /** The events that the model had before this record, and the summary that stood for the rest. */
  #contextBefore(record: RecordNode | undefined): { events: Event[]; compaction?: EventOf<"compaction"> } {
    const newestFirst: Event[] = [];
    for (let node = record; node; node = node.parent) {
      for (const event of node.events.toReversed()) {
        if (event.type !== "compaction") newestFirst.push(event);
        else return { events: [...(this.#kept.get(event) ?? []), ...newestFirst.reverse()], compaction: event };
      }
    }
    return { events: newestFirst.reverse() };
  }

  #compression(history: unknown): void {
    const { summary, rest, clearedCallIds } = parseCompression(history);
    const { events, compaction } = this.#contextBefore(this.#tree.last);
    for (const event of events)
      if (event.type === "tool-result" && clearedCallIds.has(event.callId)) event.cleared = true;
    const { kept, added } = matchMessages(rest, events);
    // Clearing old output leaves the whole history in place, with any earlier summary at its head.
    const onlyClears = summary === undefined ? kept.length > 0 : summary === compaction?.summary && kept.length > 0;
    if (onlyClears) return this.#session.reading.bookkeeping("chat_compression");
    const text = summary ?? textOf(this.#parts(blocksOf(added.shift())));
    this.#kept.set(this.#add({ type: "compaction", summary: text, replaced: [], kept: keptIds(kept) }), kept);
    for (const message of added) {
      if (message.role === "model") this.#reply({ message });
      else this.#resultsAndPrompt({ type: "user", provenance: "system", message });
    }
  }
}

function subAgentsOf({ files: [, ...sides] }: Source, reading: ReadingBuilder): SharedState["subAgents"] {
  const files = new Map(sides.map((file) => [file.path, file]));
  const subAgents: SharedState["subAgents"] = new Map();
  for (const file of sides.filter(({ path }) => /\/agent-[^/]*\.jsonl$/.test(path))) {
    const metaFile = files.get(file.path.replace(/\.jsonl$/, ".meta.json"));
    let meta: JsonObject = {};
    try {
      meta = asObject(metaFile && jsonDocument(metaFile));
    } catch {
      reading.damaged({ file: metaFile?.path ?? file.path, detail: "not JSON" });
    }
    const callId = asString(meta.toolUseId) ?? file.path;
    addTo(subAgents, callId, { file, meta });
  }
  return subAgents;
}

export function read(source: Source, reading: ReadingBuilder): Summary {
  const [file] = source.files;
  const session = {
    reading,
    spilled: spilledOutputs(source.files.slice(1), reading),
    subAgents: subAgentsOf(source, reading),
  };
  const reader = new ThreadReader(session);
  const summarizer = new Summarizer();
  for (const record of jsonRecords(file, reading.damaged)) {
    summarizer.see(record.value);
    reading.mode = modeAfter(record.value, reading.mode);
    reader.read(record);
  }
  for (const callId of session.subAgents.keys()) reader.delegate(callId, undefined);
  reader.finish();
  return summarizer.summary(fileNameOf(file.path).replace(/\.jsonl$/, ""));
}
