import { jsonDocument } from "../../../io/json-lines.ts";
import { asArray, asNumber, asObject, asObjects, asString, isObject, type JsonObject } from "../../../log/json.ts";
import { addTo } from "../../../log/lists.ts";
import type { PermissionMode, ReadingBuilder, Summary } from "../../../log/reading.ts";
import type { Source, SourceFile } from "../../../log/source.ts";
import { isoTime, oneLine, textOf, textPart } from "../../../log/text.ts";
import type { Event, Part } from "../../../log/types.ts";
import { blocksOf } from "../common/anthropic-blocks.ts";
import { fileNameOf, sideDocument } from "../common/file-store.ts";
import { asPermissionMode } from "../common/permissions.ts";
import { notASession } from "../common/reader-parts.ts";
import { keptIds, Thread } from "../common/thread.ts";
import { COMPACTION_SUFFIX, manifestBeside, MESSAGES_SUFFIX, OURS } from "./layout.ts";
import { eventsOf, summaryIn, unwrapPrompt } from "./messages.ts";

interface SubAgent {
  id: string;
  task: string;
  document: JsonObject;
}

const stemOf = ({ path }: SourceFile): string => fileNameOf(path).replace(/(\.messages)?\.json$/, "");

const promptsIn = (message: JsonObject | undefined): NonNullable<ReturnType<typeof unwrapPrompt>>[] =>
  blocksOf(message?.content).flatMap(({ text }) =>
    typeof text === "string" ? (unwrapPrompt(text) ?? { typed: text }) : [],
  );

/** A sub-agent's file does not name the call that started it, but begins with that call's task. */
class SubAgents {
  /** Grows as they are delegated to. */
  readonly started: SubAgent[] = [];
  readonly #waiting = new Map<string, SubAgent[]>();

  constructor(files: SourceFile[], reading: ReadingBuilder) {
    const all = files.map((file) => {
      const document = sideDocument(file, reading);
      const [first] = asObjects(document.messages);
      return {
        id: stemOf(file),
        task: promptsIn(first)[0]?.typed.trim() ?? "",
        document,
        time: asNumber(first?.ts) ?? 0,
      };
    });
    for (const agent of all.sort((a, b) => b.time - a.time)) addTo(this.#waiting, agent.task, agent);
  }

  startFor(part: Part, thread: Thread): void {
    if (part.type !== "tool-call") return;
    const task = part.actions.find(({ kind }) => kind === "delegate")?.subject;
    const agent = task === undefined ? undefined : this.#waiting.get(task.trim())?.pop();
    if (agent) this.#start(agent, thread, part.id);
  }

  startRest(thread: Thread): void {
    for (const agent of [...this.#waiting.values()].flat()) this.#start(agent, thread);
    this.#waiting.clear();
  }

  #start(agent: SubAgent, thread: Thread, callId?: string): void {
    const model = asObjects(agent.document.messages)
      .map(({ modelInfo }) => asString(asObject(modelInfo).id))
      .find(Boolean);
    thread.append(`${agent.id}/start`, undefined, {
      type: "delegation",
      child: agent.id,
      callId,
      task: [textPart(agent.task)],
      model,
    });
    this.started.push(agent);
  }
}

/** The last message that a compaction stands for. Cline ignores one that no longer fits its messages, as after an undo. */
function compactionEnd(compaction: JsonObject, messages: unknown[]): JsonObject | undefined {
  const sent = asObjects(messages).filter(({ metadata }) => asObject(metadata).displayOnly !== true);
  const last = sent[(asNumber(compaction.source_message_count) ?? 0) - 1];
  const id = /^id:(.+)/.exec(asString(compaction.source_last_message_key) ?? "")?.[1];
  return id === undefined || id === last?.id ? last : undefined;
}

function readThread(thread: Thread, document: JsonObject, subAgents: SubAgents, compaction: JsonObject = {}): void {
  const messages = asArray(document.messages);
  const prefix = thread.id === undefined ? "" : `${thread.id}/`;
  const end = compactionEnd(compaction, messages);
  const standing = asObjects(compaction.messages);
  const keptMessages = new Set(standing.map(({ id }) => id));
  const kept: Event[] = [];
  const system = asString(document.system_prompt);
  if (system)
    thread.append(`${prefix}system`, asObject(messages[0]).ts, { type: "instructions", kind: "system", text: system });
  for (const [index, value] of messages.entries()) {
    const message = isObject(value) ? value : { value };
    const key = prefix + (asString(message.id) ?? `@${index}`);
    const unknown = (kind: string, block: unknown): void =>
      thread.appendUnknown(`${key}/unknown`, message.ts, kind, block);
    for (const body of eventsOf(message, { reading: thread.reading, unknown })) {
      const event = thread.append(key, message.ts, body);
      if (message.id !== undefined && keptMessages.has(message.id)) kept.push(event);
      if (body.type === "message") for (const part of body.parts) subAgents.startFor(part, thread);
    }
    if (message !== end) continue;
    // The "basic" strategy drops messages and writes no summary.
    const summary = standing.map(summaryIn).find(Boolean);
    thread.append(`${key}/compaction`, compaction.updated_at, {
      type: "compaction",
      summary,
      replaced: [],
      kept: keptIds(kept),
    });
  }
}

/** A prompt names plan, act or yolo mode. In act mode nothing records whether Cline asked first, unless a move set that. */
function recordedMode(messages: JsonObject[]): PermissionMode | undefined {
  let written: PermissionMode | undefined;
  let mode: PermissionMode | undefined;
  for (const message of messages.filter(({ role }) => role === "user")) {
    const marks = asObject(message.metadata)[OURS];
    const named = marks ? undefined : promptsIn(message).find((prompt) => prompt.mode)?.mode;
    if (marks && !written) mode = written = asPermissionMode(asObject(marks).mode);
    else if (named) mode = named === "plan" ? "plan" : named === "yolo" ? "full" : written && "ask";
  }
  return mode;
}

/** `firstId` is that of the first message, which a fork copies. */
export function manifestSummary(manifest: JsonObject, nativeId: string, firstId: string | undefined): Summary {
  const metadata = asObject(manifest.metadata);
  const titles = [metadata.title, manifest.prompt].flatMap((text) => asString(text) ?? []);
  return {
    nativeId,
    familyKey: firstId,
    title: titles.map((text) => oneLine(unwrapPrompt(text)?.typed ?? text)).find(Boolean),
    cwd: asString(manifest.cwd) || asString(manifest.workspace_root) || undefined,
    createdAt: isoTime(manifest.started_at),
    version: asString(asObject(metadata.sessionHistoryOrigin).version),
  };
}

export function read({ files: [file, ...sides] }: Source, reading: ReadingBuilder): Summary {
  const document = asObject(jsonDocument(file));
  if (!Array.isArray(document.messages)) {
    const remedy = `Name the session's ID${MESSAGES_SUFFIX} file.`;
    throw notASession(file.path, "a Cline session", "list of messages", remedy);
  }
  const named = (name: string): JsonObject =>
    sideDocument(
      sides.find(({ path }) => fileNameOf(path) === name),
      reading,
    );
  const subAgents = new SubAgents(
    sides.filter(({ path }) => path.endsWith(MESSAGES_SUFFIX)),
    reading,
  );
  const main = new Thread(reading);
  readThread(main, document, subAgents, named(stemOf(file) + COMPACTION_SUFFIX));
  const { started } = subAgents;
  for (let index = 0; ; index++) {
    if (index === started.length) subAgents.startRest(main);
    const agent = started[index];
    if (!agent) break;
    readThread(new Thread(reading, agent.id), agent.document, subAgents);
  }

  const messages = asObjects(document.messages);
  reading.mode = recordedMode(messages);
  // Cline finds a session by the names of its files, so these count before the id inside.
  const nativeId = file.path.endsWith(`${stemOf(file)}/${stemOf(file)}${MESSAGES_SUFFIX}`)
    ? stemOf(file)
    : asString(document.sessionId) || stemOf(file);
  const summary = manifestSummary(named(manifestBeside(fileNameOf(file.path))), nativeId, asString(messages[0]?.id));
  const prompt = main.history.find((event) => event.type === "message" && event.role === "user" && !event.injected);
  const typed = prompt?.type === "message" ? oneLine(textOf(prompt.parts)) : "";
  return {
    ...summary,
    title: summary.title ?? (typed || undefined),
    version: summary.version ?? asString(asObject(document.origin).version),
  };
}
