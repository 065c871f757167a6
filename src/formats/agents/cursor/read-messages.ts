// The CLI's store and the transcripts both hold messages much as the model got them.
import { asObject, asObjects, asString, asStrings, asText, isObject, type JsonObject } from "../../../log/json.ts";
import type { ReadingBuilder, Summary } from "../../../log/reading.ts";
import { isoTime, oneLine, textOf, textPart } from "../../../log/text.ts";
import type { Part } from "../../../log/types.ts";
import { blockKind, blocksOf } from "../common/anthropic-blocks.ts";
import { firstPrompt } from "../common/first-prompt.ts";
import { numberIn, userMessage } from "../common/reader-parts.ts";
import { Thread } from "../common/thread.ts";
import { callPart } from "./tools.ts";

const [OPEN, CLOSE] = ["<user_query>", "</user_query>"];
const BOILERPLATE =
  /^\s*<(user_info|system_reminder|rules|git_status|agent_transcripts|open_and_recently_viewed_files|timestamp)>/;
const ATTACHED =
  /<(attached_files|code_selection|terminal_selection|cursor_commands|external_links|uploaded_documents)\b/;

export class MessageThread extends Thread {
  /** The folder that the CLI told its model of. */
  cwd: string | undefined;

  /** Returns the parts of a reply. */
  read(key: string, time: unknown, { role, content, providerOptions }: JsonObject): Part[] {
    const blocks = blocksOf(content);
    const partsIn = (list: JsonObject[]): Part[] => list.flatMap((block, index) => this.#partsOf(key, block, index));
    if (role === "assistant") {
      // A transcript has this mark where the model thought.
      const parts = partsIn(blocks).flatMap((part): Part[] => {
        if (part.type !== "text") return [part];
        const text = part.text.replace(/(^|\n\n)\[REDACTED\]$/, "");
        return text ? [textPart(text)] : [];
      });
      const model = [providerOptions, ...blocks.map((block) => block.providerOptions)]
        .map((options) => asString(asObject(asObject(options).cursor).modelName))
        .find(Boolean);
      if (parts.length > 0) this.append(key, time, { type: "message", role, parts, model });
      return parts;
    }
    if (role === "system")
      this.append(key, time, { type: "instructions", kind: "system", text: textOf(partsIn(blocks)) });
    else if (role === "user" || role === "tool") {
      for (const block of blocks) if (block.type === "tool-result") this.#readResult(key, time, block, providerOptions);
      this.#readPrompt(key, time, partsIn(blocks.filter(({ type }) => type !== "tool-result")));
    } else this.appendUnknown(key, time, `message:${asString(role) ?? "no role"}`, { role, content });
    return [];
  }

  #partsOf(key: string, block: JsonObject, index: number): Part[] {
    const { type, text } = block;
    if (type === "text" && typeof text === "string") return [textPart(text)];
    if (type === "reasoning" || type === "thinking") {
      const thought = asString(text) ?? asText(block.thinking);
      return thought ? [{ type: "reasoning", text: thought, form: "summary" }] : [];
    }
    if (type === "tool-call" || type === "tool_use") {
      // A transcript's calls have no ids.
      const id = callIdOf(block) || `call_${key.replace(/\W/g, "_")}_${index}`;
      return [callPart(id, asText(block.toolName ?? block.name), block.args ?? block.input ?? {})];
    }
    const image = type === "image" ? (block.image ?? block.data) : undefined;
    const mediaType = asString(block.mimeType ?? block.mediaType) ?? "image/png";
    const { hex } = asObject(image);
    if (typeof hex === "string") return [this.reading.artifact(Buffer.from(hex, "hex"), mediaType)];
    if (typeof image === "string")
      return [this.reading.artifactAt(/^\w+:/.test(image) ? image : `data:${mediaType};base64,${image}`, mediaType)];
    if (type === "redacted-reasoning") this.reading.bookkeeping(type);
    else this.appendUnknown(`${key}/unknown`, undefined, blockKind(block), block);
    return [];
  }

  /** What the user typed is inside `<user_query>`, with what Cursor added around it. */
  #readPrompt(key: string, time: unknown, parts: Part[]): void {
    const typed: Part[] = [];
    const hasQuery = textOf(parts).includes(OPEN);
    const inject = (text: string): void => {
      if (!text.trim()) return;
      this.cwd ??= /^Workspace Path: (.+)$/m.exec(text)?.[1];
      const injected = BOILERPLATE.test(text) && !ATTACHED.test(text) ? "boilerplate" : "context";
      this.append(`${key}/added`, time, userMessage([textPart(text.trim())], injected));
    };
    for (const part of parts) {
      const text = part.type === "text" ? part.text : "";
      const [start, end] = [text.indexOf(OPEN), text.lastIndexOf(CLOSE)];
      if (start !== -1 && end > start) {
        inject(text.slice(0, start) + text.slice(end + CLOSE.length));
        typed.push(textPart(text.slice(start + OPEN.length, end).trim()));
      } else if (part.type === "text" && start === -1 && (hasQuery || BOILERPLATE.test(text))) inject(text);
      else typed.push(part);
    }
    if (typed.length > 0) this.append(key, time, { type: "message", role: "user", parts: typed });
  }

  #readResult(key: string, time: unknown, block: JsonObject, providerOptions: unknown): void {
    const { result = block.output, experimental_content: rich } = block;
    const text = asString(result) ?? JSON.stringify(result) ?? "";
    const images = asObjects(rich).flatMap((item) => (item.type === "image" ? this.#partsOf(key, item, 0) : []));
    const exitCode = block.toolName === "Shell" ? numberIn(text, /^Exit code: (-?\d+)/) : undefined;
    const outcome = asObject(asObject(asObject(providerOptions).cursor).highLevelToolCallResult);
    const isError = block.isError === true || outcome.isError === true || Boolean(exitCode);
    const parts = [...(text ? [textPart(text)] : []), ...images];
    this.append(key, time, { type: "tool-result", callId: callIdOf(block), isError, parts, exitCode });
  }
}

const callIdOf = ({ toolCallId, id }: JsonObject): string => asText(toolCallId ?? id).split("\n")[0] ?? "";

export function readCli(header: JsonObject, records: JsonObject[], file: string, reading: ReadingBuilder): Summary {
  const settings = asObject(header.settings);
  const messages = new Map(records.map(({ key, value }) => [asText(key), value]));
  const summaries = asObjects(header.summaries);
  const listed = asStrings(header.live);
  // With no root that names them, the order of writing is all that there is.
  const live = listed.some((id) => messages.has(id)) ? listed : [...messages.keys()];
  const summaryMessages = new Set(summaries.map(({ message }) => message));
  const unread = new Set(messages.keys());
  const thread = new MessageThread(reading);
  const readAll = (ids: string[], endTime?: unknown): void => {
    for (const [index, id] of ids.entries()) {
      const message = messages.get(id);
      unread.delete(id);
      if (summaryMessages.has(id)) reading.bookkeeping("summary message");
      else if (!isObject(message))
        reading.damaged({ file, detail: "a message that is missing or is not JSON was skipped" });
      else thread.read(id, message.createdAt ?? (index === ids.length - 1 ? endTime : undefined), message);
    }
  };
  for (const [index, { replaced, summary }] of (live === listed ? summaries : []).entries()) {
    readAll(asStrings(replaced));
    thread.append(`summary/${index}`, undefined, {
      type: "compaction",
      summary: asString(summary),
      replaced: [],
      kept: [],
    });
  }
  readAll(live, settings.updatedAtMs);
  const named = [settings.title, settings.name]
    .map((name) => oneLine(asText(name)))
    .find((name) => name && name !== "New Agent");
  const title = named ?? firstPrompt(reading);
  if (unread.size > 0) thread.appendAbandoned(() => readAll([...unread]));
  if (["plan", "ask", "search"].includes(asText(settings.mode))) reading.mode = "plan";
  return {
    nativeId: asText(header.id),
    title,
    cwd: asString(settings.cwd) ?? asString(settings.workspacePath) ?? thread.cwd,
    createdAt: isoTime(settings.createdAtMs ?? settings.createdAt),
  };
}
