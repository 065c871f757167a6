import { jsonRecords } from "../../../io/json-lines.ts";
import { asObject, asString, type JsonObject } from "../../../log/json.ts";
import type { ReadingBuilder, Summary } from "../../../log/reading.ts";
import type { Source, SourceFile } from "../../../log/source.ts";
import { isoTime, oneLine, textPart } from "../../../log/text.ts";
import type { ToolCallPart } from "../../../log/types.ts";
import { blocksOf } from "../common/anthropic-blocks.ts";
import { sideDocument } from "../common/file-store.ts";
import { derivedUuid } from "../common/record-ids.ts";
import { PromptSummarizer } from "../common/summary.ts";
import type { Thread } from "../common/thread.ts";
import { SideFiles } from "./parts.ts";
import { isPrompt, slashCommand } from "./prompts.ts";
import { WireReader } from "./wire.ts";

export class Summarizer extends PromptSummarizer {
  #familyKey: string | undefined;
  #createdAt: string | undefined;
  #cwd: string | undefined;

  see(record: JsonObject): void {
    if (record.type === "metadata") this.#createdAt ??= isoTime(record.created_at);
    if (record.type === "profile.bind") this.#cwd ??= asString(asObject(record.environmentDisclosure).cwd);
    if (record.type !== "context.append_message" || this.hasPrompt) return;
    const message = asObject(record.message);
    this.hasConversation = true;
    if (!isPrompt(message)) return;
    // A fork copies its parent's records.
    this.#familyKey ??= asString(message.id);
    const texts = blocksOf(message.content).flatMap(({ text }) => asString(text) ?? []);
    this.prompt = oneLine(slashCommand(asObject(message.origin)) ?? texts.join("\n"));
  }

  /** `state` is the session's state.json, and `id` the name of its folder. */
  summary(state: JsonObject, id: string | undefined): Summary {
    const title = oneLine(asString(state.title) ?? "");
    return {
      nativeId: id ?? `session_${derivedUuid(this.#familyKey ?? "", this.#createdAt ?? "")}`,
      familyKey: this.#familyKey,
      title: (title === "New Session" ? "" : title) || this.prompt || undefined,
      cwd: asString(state.cwd) || asString(state.workDir) || asString(asObject(state.custom).cwd) || this.#cwd,
      createdAt: isoTime(state.createdAt) ?? this.#createdAt,
    };
  }
}

export function read({ files: [file, ...sides] }: Source, reading: ReadingBuilder): Summary {
  const folder = /^(.*?([^/]+)\/)agents\/main\/wire\.jsonl$/.exec(file.path);
  const state = sideDocument(
    sides.find(({ path }) => path === `${folder?.[1]}state.json`),
    reading,
  );
  const files = new SideFiles(sides, reading);
  const waiting = new Map<string, SourceFile>();
  for (const side of sides) {
    const id = /\/agents\/([^/]+)\/wire\.jsonl$/.exec(side.path)?.[1];
    if (id) waiting.set(id, side);
  }

  const started = new Map<string, SourceFile>();
  function start(thread: Thread, child: string, call?: ToolCallPart): void {
    const wire = waiting.get(child);
    if (!wire) return;
    waiting.delete(child);
    started.set(child, wire);
    const name = asString(asObject(call?.input).subagent_type);
    const task = call?.actions.flatMap(({ subject }) => (subject ? textPart(subject) : [])) ?? [];
    thread.append(`${child}/start`, undefined, { type: "delegation", child, callId: call?.id, name, task });
  }
  function replay(wire: SourceFile, id?: string, summarizer?: Summarizer): WireReader {
    const reader = new WireReader(reading, id, files, start);
    for (const { value, index } of jsonRecords(wire, reading.damaged)) {
      summarizer?.see(value);
      reader.read(value, index);
    }
    reader.finishReply();
    return reader;
  }

  const summarizer = new Summarizer();
  const main = replay(file, undefined, summarizer);
  while (started.size > 0 || waiting.size > 0) {
    // A sub-agent that nothing names still belongs to the session.
    if (started.size === 0) start(main, waiting.keys().next().value ?? "");
    for (const [id, wire] of started) {
      started.delete(id);
      replay(wire, id);
    }
  }
  reading.mode = main.mode;
  return summarizer.summary(state, folder?.[2]);
}
