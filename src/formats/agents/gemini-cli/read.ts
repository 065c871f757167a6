import { posix } from "node:path";
import { CarryonError } from "../../../log/errors.ts";
import { asObject, asString, type JsonObject } from "../../../log/json.ts";
import type { ReadingBuilder, Summary } from "../../../log/reading.ts";
import type { Source, SourceFile } from "../../../log/source.ts";
import { textPart } from "../../../log/text.ts";
import type { Event } from "../../../log/types.ts";
import { type SpilledOutputs, spilledOutputs } from "../common/spills.ts";
import { callOf } from "./blocks.ts";
import { ChangeLog } from "./change-log.ts";
import { fallbackIdOf } from "./find.ts";
import { OWN_FIELD } from "./format.ts";
import type { SessionContext } from "./messages.ts";
import { modeAfter } from "./permissions.ts";
import { isMessage, messagesOf, recordsOf, textIn } from "./records.ts";
import { type SideFiles, sortSideFiles } from "./side-files.ts";
import { Summarizer } from "./summary.ts";
import { GeminiThread } from "./thread.ts";
import { taskOf } from "./tools.ts";

interface SideFileStart {
  isSubAgent: boolean;
  task: string;
  model?: string;
}

/** What a side file says up to its first reply. */
function readSideFileStart(file: SourceFile): SideFileStart {
  const opening: SideFileStart = { isSubAgent: false, task: "" };
  try {
    for (const record of recordsOf(file)) {
      opening.isSubAgent ||= record.kind === "subagent";
      for (const message of isMessage(record) ? [record] : messagesOf(asObject(record.$set ?? record))) {
        if (message.type === "gemini") return { ...opening, model: asString(message.model) };
        opening.task += textIn(message.content);
      }
    }
  } catch {
    // Reading the file reports the damage.
  }
  return opening;
}

class SessionReader implements SessionContext {
  readonly spilled: SpilledOutputs;
  readonly #unread: SideFiles["children"];
  readonly #reading: ReadingBuilder;
  readonly #delegating = new Set<string>();
  /** Calls that name no file: the sub-agent is still running, or the version is older. */
  readonly #unlinked: { task: string; child: string; delegation: Event }[] = [];

  constructor({ outputs, children }: SideFiles, reading: ReadingBuilder) {
    this.spilled = spilledOutputs([...outputs.values()], reading);
    this.#unread = children;
    this.#reading = reading;
  }

  onCall(record: JsonObject, thread: GeminiThread): void {
    const { id: callId, name: tool, input, actions } = callOf(record);
    const agentId = asString(record.agentId);
    const display = asObject(record.resultDisplay);
    const delegates = agentId !== undefined || display.isSubagentProgress === true || actions[0]?.kind === "delegate";
    const child = agentId ?? callId;
    if (!delegates || OWN_FIELD in record || this.#delegating.has(callId)) return;
    this.#delegating.add(callId);
    const file = this.#unread.get(child);
    const task = taskOf(input);
    const delegation = thread.add(`delegation:${callId}`, undefined, {
      type: "delegation",
      child,
      callId,
      name: asString(asObject(input).agent_name) ?? asString(display.agentName) ?? tool,
      task: [textPart(task)],
      model: file && readSideFileStart(file).model,
    });
    if (file) this.#readChild(child, file, child);
    else this.#unlinked.push({ task, child, delegation });
  }

  /** A damaged side file must not cost the session. */
  readSideFile(file: SourceFile, log: ChangeLog): void {
    try {
      for (const record of recordsOf(file, this.#reading.damaged)) log.apply(record);
    } catch (error) {
      if (!(error instanceof CarryonError)) throw error;
      this.#reading.damaged({ file: file.path, detail: error.message });
    }
    log.flush();
  }

  /** Ties each sub-agent that no call named to the call whose task it was given. */
  readOtherChildren(main: GeminiThread): void {
    for (const [id, file] of this.#unread) {
      const { task, model } = readSideFileStart(file);
      const at = this.#unlinked.findIndex((call) => task.includes(call.task));
      const [call] = at === -1 ? [] : this.#unlinked.splice(at, 1);
      if (call?.delegation.type === "delegation") call.delegation.model = model;
      else main.add(`delegation:${id}`, undefined, { type: "delegation", child: id, task: [textPart(task)], model });
      this.#readChild(id, file, call?.child ?? id);
    }
  }

  #readChild(id: string, file: SourceFile, name: string): void {
    this.#unread.delete(id);
    this.readSideFile(file, new ChangeLog(new GeminiThread(this.#reading, name), this));
  }
}

export function read(source: Source, reading: ReadingBuilder): Summary {
  const [file] = source.files;
  const sideFiles = sortSideFiles(source);
  const reader = new SessionReader(sideFiles, reading);
  const main = new GeminiThread(reading);
  const log = new ChangeLog(main, reader);
  for (const sameIdFile of sideFiles.sameIdFiles) {
    if (readSideFileStart(sameIdFile).isSubAgent) sideFiles.children.set(posix.basename(sameIdFile.path), sameIdFile);
    else if (sameIdFile.path < file.path) reader.readSideFile(sameIdFile, log);
  }
  const summarizer = new Summarizer();
  for (const record of recordsOf(file, reading.damaged)) {
    summarizer.see(record);
    reading.mode = modeAfter(record, reading.mode);
    log.apply(record);
  }
  log.flush();
  reader.readOtherChildren(main);
  return summarizer.summary(fallbackIdOf(file.path), sideFiles.owner);
}
