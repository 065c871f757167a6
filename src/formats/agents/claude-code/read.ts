import { type JsonRecord, jsonRecords } from "../../../io/json-lines.ts";
import { wholeText } from "../../../io/lines.ts";
import { eventIdFor } from "../../../log/ids.ts";
import { asNumber, asObject, asString, asText, type JsonObject, tryParse } from "../../../log/json.ts";
import type { ReadingBuilder, Summary } from "../../../log/reading.ts";
import type { Source, SourceFile } from "../../../log/source.ts";
import { textPart } from "../../../log/text.ts";
import { blocksOf } from "../common/anthropic-blocks.ts";
import { fileNameOf } from "../common/file-store.ts";
import { isSubagentFile, stemOf } from "./layout.ts";
import { modeAfter } from "./permissions.ts";
import { PromptQueue } from "./prompt-queue.ts";
import { readCompactionPrompts } from "./read-compaction.ts";
import { readRecord } from "./read-record.ts";
import { RecordContext, type SeenRecord, type SessionState } from "./record-context.ts";
import { needsEarlierRecords, restartAt, type RestartState, restore } from "./restart.ts";
import { type SubagentOrigin, Subagents } from "./subagents.ts";
import { Summarizer } from "./summary.ts";
import { taskListFiller } from "./task-list.ts";
import { ClaudeThread } from "./thread.ts";
import { isCaveat, isResumption } from "./user-text.ts";

type ReaderState = SessionState & { queue: PromptQueue };

const contentOf = (record: JsonObject): JsonObject[] => blocksOf(asObject(record.message).content);

const OUTLINED_CHARACTERS = 200;

const isMessage = ({ type }: JsonObject): boolean => type === "user" || type === "assistant";

/** Hooks write many records with the same uuid and different parents. */
const isFromHook = ({ type }: JsonObject): boolean => type === "progress" || type === "saved_hook_context";

/** The text of a message that Claude Code wrote for the user or the model. */
function harnessText(record: JsonObject): string {
  const isOwn = record.isMeta === true || asObject(record.message).model === "<synthetic>";
  return isOwn ? asText(contentOf(record)[0]?.text) : "";
}

function outlineOf(record: JsonObject): string {
  if (!isMessage(record)) {
    return `${kindOf(record)} ${asText(record.timestamp)} ${isFromHook(record) ? asText(record.parentUuid) : ""}`;
  }
  const [first = {}] = contentOf(record);
  const text = asText(first.text);
  const id = asString(first.id) ?? asString(first.tool_use_id);
  return `${asText(record.type)} ${id ?? eventIdFor(`${text.length} ${text.slice(0, OUTLINED_CHARACTERS)}`)}`;
}

function kindOf({ type, subtype, attachment }: JsonObject): string {
  const detail = asString(subtype) ?? asString(asObject(attachment).type);
  return (asString(type) ?? "untyped") + (detail === undefined ? "" : `:${detail}`);
}

const recordAt = (link: unknown, { records }: ReaderState): SeenRecord | undefined =>
  typeof link === "string" ? records.get(link) : undefined;

/** Claude Code writes records again after a compaction or a resume, and a forked sub-agent repeats its parent's. */
function isRepeat(record: JsonObject, session: ReaderState): boolean {
  const earlier = recordAt(record.uuid, session);
  return earlier !== undefined && earlier.outline === outlineOf(record);
}

/** Whether a record's parent link is known to be wrong, and so must not start a branch. */
function hasStaleLink(record: JsonObject, parent: SeenRecord | undefined, session: ReaderState): boolean {
  if (isResumption(harnessText(record))) return true;
  const sameUuid = isMessage(record) ? undefined : recordAt(record.uuid, session);
  return sameUuid !== undefined && (parent === sameUuid || parent === sameUuid.parent);
}

/** Reads a record after the parent that it names. A broken link leaves it after the record before. */
function readInPlace(record: JsonObject, position: string, thread: ClaudeThread, session: ReaderState): void {
  const { reading, records } = session;
  const uuid = asString(record.uuid);
  const parent = recordAt(record.parentUuid ?? record.logicalParentUuid, session);
  // A prompt with no parent is a rewind to the very start. For any other record it is a broken link.
  const startsOver = record.parentUuid === null && record.type === "user" && record.isCompactSummary !== true;
  if (thread.id === undefined) session.queue.before(record, thread.reply?.id);
  if (hasStaleLink(record, parent, session)) thread.returnToLiveEnd();
  else if (parent?.thread === thread) thread.step = parent.step;
  else if (startsOver) thread.step = thread.root;

  if (thread.id === undefined) session.subagents.mode = asString(record.permissionMode) ?? session.subagents.mode;
  if (thread.id === undefined) reading.mode = modeAfter(record, reading.mode);
  const from = reading.events.length;
  readRecord(new RecordContext(session, thread, record, uuid ?? position));
  const to = reading.events.length;
  if (from === to) reading.bookkeeping(kindOf(record));
  if (uuid === undefined) return;
  if (parent?.caveat && isMessage(record)) parent.caveat = "used";
  const caveat = isCaveat(harnessText(record)) ? "fresh" : undefined;
  const outline = outlineOf(record);
  records.set(uuid, { thread, step: thread.step, parent, isMessage: isMessage(record), caveat, outline, from, to });
  if (thread.id === undefined || !isMessage(record)) return;
  const model = asString(asObject(record.message).model);
  const permissions = asString(record.permissionMode);
  session.subagents.describe(thread.id, { model: model === "<synthetic>" ? undefined : model, permissions });
}

/** The thread of the sub-agent whose first record this is. One that no call started hangs from `main`. */
function startThread(
  first: JsonObject,
  origin: SubagentOrigin,
  main: ClaudeThread,
  session: ReaderState,
): ClaudeThread {
  const task = contentOf(first)
    .flatMap((block) => asString(block.text) ?? [])
    .join("\n");
  const claimed = session.subagents.claim({ ...origin, task });
  if (claimed !== undefined) return new ClaudeThread(session.reading, claimed);
  const child = origin.agentId ?? asString(first.uuid) ?? "sidechain";
  const body = { type: "delegation" as const, child, task: task ? [textPart(task)] : [] };
  session.subagents.started(main.add(`delegation/${child}`, first.timestamp, body));
  return new ClaudeThread(session.reading, child);
}

function readMainRecord(
  { value: record, index, line }: JsonRecord,
  main: ClaudeThread,
  session: ReaderState,
  { facts, agentId }: Summarizer,
): void {
  const isFirstOfItsId = !recordAt(record.uuid, session);
  readInPlace(record, `${index}`, main, session);
  const state = isFirstOfItsId && agentId === undefined && restartAt(record, index, main, session, facts);
  if (state) session.reading.restart = { line, events: recordAt(record.uuid, session)?.from ?? 0, state };
}

/** Reads a session's own file, which may still be growing: each call of `read` goes on where the last one ended. */
export class MainFileReader {
  readonly session: ReaderState;
  readonly main: ClaudeThread;
  readonly summarizer = new Summarizer();
  #sidechain: ClaudeThread | undefined;
  #count = 0;

  constructor(reading: ReadingBuilder, sideFiles: SourceFile[] = []) {
    this.session = newState(reading, sideFiles);
    this.main = new ClaudeThread(reading);
  }

  read(file: SourceFile): void {
    const { session, main, summarizer } = this;
    for (const { value: record, line } of jsonRecords(file, session.reading.damaged)) {
      const index = this.#count++;
      summarizer.see(record);
      if (isRepeat(record, session)) session.reading.bookkeeping("repeated");
      else if (record.isSidechain !== true || summarizer.agentId !== undefined)
        readMainRecord({ value: record, index, line }, main, session, summarizer);
      else readInPlace(record, `${index}`, this.#sidechainOf(record), session);
    }
  }

  #sidechainOf(record: JsonObject): ClaudeThread {
    const { session, main } = this;
    const link = record.parentUuid ?? record.logicalParentUuid ?? null;
    const linked = link === null ? main : (recordAt(link, session)?.thread ?? this.#sidechain ?? main);
    const origin = { agentId: asString(record.agentId) };
    return (this.#sidechain = linked === main ? startThread(record, origin, main, session) : linked);
  }
}

function readSubagentFile(file: SourceFile, meta: JsonObject, main: ClaudeThread, session: ReaderState): void {
  const agentId = stemOf(file.path).replace(/^agent-/, "");
  let thread: ClaudeThread | undefined;
  let isFork = false;
  for (const { value: record, index } of jsonRecords(file, session.reading.damaged)) {
    isFork ||= !thread && (record.type === "fork-context-ref" || isRepeat(record, session));
    if (isRepeat(record, session)) session.reading.bookkeeping("repeated");
    else if (!thread && record.type === "fork-context-ref") session.reading.bookkeeping(record.type);
    else {
      thread ??= startThread(record, { agentId, callId: asString(meta.toolUseId) }, main, session);
      readInPlace(record, `${agentId}/${index}`, thread, session);
    }
  }
  if (isFork) session.subagents.describe(thread?.id, { inherits: true });
}

/** Each sub-agent's file with its `.meta.json`, parents before the agents that they started. */
function subagentFiles(files: SourceFile[]): { file: SourceFile; meta: JsonObject }[] {
  const byPath = new Map(files.map((file) => [file.path, file]));
  return files
    .filter((file) => isSubagentFile(file.path))
    .map((file) => {
      const meta = byPath.get(file.path.replace(/\.jsonl$/, ".meta.json"));
      return { file, meta: asObject(meta && tryParse(wholeText(meta))) };
    })
    .sort((a, b) => (asNumber(a.meta.spawnDepth) ?? 1) - (asNumber(b.meta.spawnDepth) ?? 1));
}

function newState(reading: ReadingBuilder, sideFiles: SourceFile[]): ReaderState {
  const outputs = sideFiles.filter(({ path }) => path.includes("/tool-results/"));
  return {
    reading,
    records: new Map(),
    calls: new Map(),
    hostedCalls: new Map(),
    subagents: new Subagents(),
    queue: new PromptQueue(),
    compactions: new Map(),
    outputs: new Map(outputs.map((output) => [fileNameOf(output.path), output])),
  };
}

export function read({ files: [file, ...sideFiles] }: Source, reading: ReadingBuilder): Summary {
  const reader = new MainFileReader(reading, sideFiles);
  const { session, main, summarizer } = reader;
  reader.read(file);
  session.queue.finish();
  const { length } = reading.events;
  for (const subagent of subagentFiles(sideFiles)) readSubagentFile(subagent.file, subagent.meta, main, session);
  // A sub-agent that no call started ends the main thread, so that later turns belong before it.
  if (reading.events.slice(length).some(({ thread }) => thread === undefined)) reading.restart = undefined;
  const callLog = sideFiles.find(({ path }) => path.endsWith("/model-calls/calls.jsonl.record"));
  if (callLog) readCompactionPrompts(callLog, session);
  taskListFiller()(reading.events);
  return summarizer.summary(file.path);
}

export function readFrom(file: SourceFile, state: object, reading: ReadingBuilder): Summary | undefined {
  const start = state as RestartState;
  const session = newState(reading, []);
  const main = new ClaudeThread(reading);
  const summarizer = new Summarizer(start.summary);
  restore(main, start);
  for (const { value, index, line } of jsonRecords(file, reading.damaged)) {
    if (index === 0 ? value.uuid !== start.uuid : needsEarlierRecords(value, session, start)) return undefined;
    summarizer.see(value);
    if (isRepeat(value, session)) reading.bookkeeping("repeated");
    else readMainRecord({ value, index: start.index + index, line }, main, session, summarizer);
  }
  session.queue.finish();
  const namesSideFile = reading.events.some((event) => event.type === "tool-result" && event.spilled);
  return reading.restart && !namesSideFile ? summarizer.summary(file.path) : undefined;
}
