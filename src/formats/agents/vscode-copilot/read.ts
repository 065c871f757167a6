import { asNumber, asObject, asObjects, asString, asText, type JsonObject, parseInner } from "../../../log/json.ts";
import type { ReadingBuilder, Summary } from "../../../log/reading.ts";
import type { Source } from "../../../log/source.ts";
import { isoTime, oneLine, textOf, textPart } from "../../../log/text.ts";
import type { EventBody, EventOf, Part, ToolCallPart } from "../../../log/types.ts";
import { pathOfUri } from "../common/editor.ts";
import { fileNameOf, sideDocument } from "../common/file-store.ts";
import { firstPrompt } from "../common/first-prompt.ts";
import { notASession, numberIn, toolCall, userMessage } from "../common/reader-parts.ts";
import { Thread } from "../common/thread.ts";
import { attachedFiles, attachedImages, displayedCall, markdownOf, referenceText, resultParts } from "./content.ts";
import { chatIn } from "./document.ts";
import { tools } from "./tools.ts";

export const NAME = "vscode-copilot";

/** The parts of a response that only steer its display. */
const DISPLAY_ONLY = new Set(
  `prepareToolInvocation undoStop codeblockUri mcpServersStarting progressMessage progressTask progressTaskSerialized
  command confirmation elicitation elicitationSerialized extensions clearToPreviousToolInvocation`.split(/\s+/),
);
const ENDINGS = new Map<unknown, EventOf<"message">["incomplete"]>([
  [0, "interrupted"],
  [2, "interrupted"],
  [3, "error"],
]);

const metadataOf = ({ result }: JsonObject): JsonObject => asObject(asObject(result).metadata);
export const endOf = ({ modelState, timestamp }: JsonObject): unknown => asObject(modelState).completedAt ?? timestamp;

function storedCall({ id, name, arguments: given }: JsonObject): ToolCallPart {
  const input = typeof given === "string" ? (parseInner(given || "{}") ?? given) : (given ?? {});
  return toolCall(tools, asText(id), asText(name), input);
}

/** One prompt and all that answered it. */
class RequestReader {
  readonly #thread: Thread;
  readonly #record: JsonObject;
  readonly #key: string;
  readonly #model: string | undefined;
  #lastReply: EventOf<"message"> | undefined;

  constructor(thread: Thread, record: JsonObject, index: number) {
    this.#thread = thread;
    this.#record = record;
    this.#key = asString(record.requestId) ?? `@${index}`;
    this.#model = (asString(metadataOf(record).resolvedModel) ?? asString(record.modelId))?.replace(/^copilot\//, "");
  }

  /** `summaries` has each compaction's text, by the last round that it stands for. */
  read(summaries: Map<unknown, string>): void {
    const record = this.#record;
    const typed = asString(record.message) ?? asText(asObject(record.message).text);
    const parts = [...(typed ? [textPart(typed)] : []), ...attachedImages(record, this.#thread.reading)];
    const attached = attachedFiles(record);
    const injected = record.isSystemInitiated === true ? "context" : undefined;
    if (parts.length > 0) this.#thread.append(this.#key, record.timestamp, userMessage(parts, injected));
    if (attached) this.#add("attached", userMessage([textPart(attached)], "context"));

    const rounds = asObjects(metadataOf(record).toolCallRounds);
    if (rounds.length === 0) this.#readDisplay();
    else this.#readRounds(rounds, summaries);
    this.#finish();
  }

  #add(key: string, body: EventBody): void {
    this.#thread.append(`${this.#key}/${key}`, this.#record.timestamp, body);
  }

  #reply(parts: Part[]): void {
    if (parts.length === 0) return;
    const body = { type: "message", role: "assistant", parts, model: this.#model } as const;
    this.#lastReply = this.#thread.append(`${this.#key}/reply`, endOf(this.#record), body);
  }

  #result(call: ToolCallPart, stored: Part[], displayed: JsonObject = {}): void {
    const shown = displayedCall(displayed);
    const parts = stored.length > 0 ? stored : shown.output ? [textPart(shown.output)] : [];
    const isShell = call.actions[0]?.kind === "shell";
    const stated = isShell ? numberIn(textOf(parts).slice(-80), /Command exited with code (\d+)\s*$/) : undefined;
    const exitCode = shown.exitCode ?? stated;
    // A call with no trace of its end must not count as one that succeeded.
    if (parts.length === 0 && exitCode === undefined && (isShell || displayed.isComplete !== true)) return;
    if (parts.length === 0) parts.push(textPart("VS Code did not store what this call returned."));
    const body = {
      type: "tool-result",
      callId: call.id,
      isError: shown.isError || Boolean(exitCode),
      parts,
      exitCode,
    } as const;
    this.#thread.append(`${this.#key}/result`, endOf(this.#record), body);
  }

  /** The model's own replies and calls. The display adds how each call ended. */
  #readRounds(rounds: JsonObject[], summaries: Map<unknown, string>): void {
    const results = asObject(metadataOf(this.#record).toolCallResults);
    const displayed = asObjects(this.#record.response).filter(
      ({ kind, subAgentInvocationId }) => kind === "toolInvocationSerialized" && !subAgentInvocationId,
    );
    const byId = new Map(displayed.map((item) => [item.toolCallId, item]));
    // Older versions give the display ids of its own, which leaves the order to go by.
    const isAligned = displayed.length === rounds.flatMap(({ toolCalls }) => asObjects(toolCalls)).length;
    let position = 0;
    for (const round of rounds) {
      const thought = markdownOf(asObject(round.thinking).text);
      const text = asText(round.response);
      const calls = asObjects(round.toolCalls).map(storedCall);
      const reasoning: Part[] = thought ? [{ type: "reasoning", text: thought, form: "summary" }] : [];
      this.#reply([...reasoning, ...(text ? [textPart(text)] : []), ...calls]);
      for (const call of calls) {
        const item =
          byId.get(call.id.replace(/__vscode-\d+$/, "")) ??
          byId.get(call.id) ??
          (isAligned ? displayed[position] : undefined);
        position++;
        this.#result(call, resultParts(results[call.id], this.#thread.reading), item);
      }
      const summary = summaries.get(round.id) ?? asString(round.summary);
      if (summary) this.#add("summary", { type: "compaction", summary, replaced: [], kept: [] });
    }
  }

  /** For a request that was cut short, or answered outside agent mode. */
  #readDisplay(): void {
    let parts: Part[] = [];
    const say = (text: string): void => {
      const last = parts.at(-1);
      if (last?.type === "text") last.text += text;
      else if (text.trim()) parts.push(textPart(text));
    };
    const call = (index: number, name: string, input: JsonObject, item: JsonObject, stored: Part[] = []): void => {
      const part = toolCall(tools, asString(item.toolCallId) ?? `${this.#key}_${index}`, name, input);
      this.#reply([...parts, part]);
      this.#result(part, stored, item);
      parts = [];
    };
    const items = asObjects(this.#record.response);
    for (const [index, item] of items.entries()) {
      const kind = asString(item.kind) ?? "markdownContent";
      const isEditFence =
        items[index - 1]?.kind === "textEditGroup" ||
        ["undoStop", "codeblockUri"].includes(asText(items[index + 1]?.kind));
      if (isEditFence && /^\s*`{3,}\s*$/.test(asText(item.value))) continue;
      if (kind === "markdownContent" || kind === "markdownVuln") say(markdownOf(item.content ?? item.value));
      else if (kind === "inlineReference") say(referenceText(item));
      else if (kind === "thinking") {
        if (markdownOf(item.value)) parts.push({ type: "reasoning", text: markdownOf(item.value), form: "summary" });
      } else if (kind === "toolInvocationSerialized") {
        const { command } = displayedCall(item);
        const summary = markdownOf(item.pastTenseMessage ?? item.invocationMessage);
        if (command !== undefined) call(index, "run_in_terminal", { command }, item);
        else call(index, asText(item.toolId), { summary }, item);
      } else if (kind === "textEditGroup") {
        const done = item.done === true ? [textPart("The edits were made.")] : [];
        call(index, kind, { filePath: pathOfUri(item.uri), edits: item.edits }, item, done);
      } else if (kind === "warning") this.#notice(markdownOf(item.content));
      else if (DISPLAY_ONLY.has(kind)) this.#thread.reading.bookkeeping(kind);
      else this.#thread.appendUnknown(`${this.#key}/unknown`, undefined, kind, item);
    }
    this.#reply(parts);
  }

  #notice(text: string): void {
    if (text) this.#add("notice", userMessage([textPart(text)], "notice"));
  }

  #finish(): void {
    const { result, modelState, isCanceled } = this.#record;
    const { usage, errorDetails } = asObject(result);
    const counts = asObject(usage ?? metadataOf(this.#record));
    const [input, output] = [counts.promptTokens, counts.completionTokens ?? counts.outputTokens].map(asNumber);
    const incomplete =
      isCanceled === true
        ? "interrupted"
        : (ENDINGS.get(asObject(modelState).value) ?? (errorDetails ? "error" : undefined));
    if (this.#lastReply && incomplete) this.#lastReply.incomplete = incomplete;
    if (this.#lastReply && input !== undefined) this.#lastReply.usage = { input, output };
    this.#notice(asText(asObject(errorDetails).message));
  }
}

export function read({ files: [file, workspace] }: Source, reading: ReadingBuilder): Summary {
  const { document, removed } = chatIn(file, reading);
  if (document.requests === undefined && document.sessionId === undefined) {
    const remedy = 'Make one with the command "Chat: Export Chat" in VS Code.';
    throw notASession(file.path, "a VS Code chat", "requests", remedy);
  }
  const requests = asObjects(document.requests);
  // What the user has undone stays in the file until the next prompt is sent.
  const isUndone = ({ shouldBeRemovedOnSend: removal, isHidden }: JsonObject): boolean =>
    isHidden === true || (Boolean(removal) && asObject(removal).afterUndoStop === undefined);
  const live = requests.filter((request) => !isUndone(request));
  const summaries = new Map(
    live
      .map(metadataOf)
      .flatMap((metadata) => asObjects(metadata.summaries ?? [metadata.summary]))
      .map(({ toolCallRoundId, text }) => [toolCallRoundId ?? null, asText(text)]),
  );
  const thread = new Thread(reading);
  const readAll = (records: JsonObject[]): void =>
    records.forEach((record, index) => new RequestReader(thread, record, index).read(summaries));
  readAll(live);
  const title = oneLine(asText(document.customTitle)) || firstPrompt(reading);
  const abandoned = [...removed, ...requests.filter(isUndone)];
  if (abandoned.length > 0) thread.appendAbandoned(() => readAll(abandoned));

  const mode = asObject(asObject(document.inputState).mode);
  if (mode.kind === "ask" || /(^|\/)(ask|plan)(\.agent\.md)?$/i.test(asText(mode.id))) reading.mode = "plan";
  const id =
    asString(document.sessionId) ??
    asString(metadataOf(requests[0] ?? {}).sessionId) ??
    asString(requests[0]?.requestId);
  return {
    // An export has no id, and is usually called chat.json.
    nativeId: id ?? fileNameOf(file.path).replace(/\.jsonl?$/, ""),
    title,
    cwd: asString(sideDocument(workspace, reading).cwd) ?? pathOfUri(metadataOf(requests[0] ?? {}).cacheKey),
    createdAt: isoTime(document.creationDate),
  };
}
