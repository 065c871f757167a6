import { sha256 } from "../../../log/ids.ts";
import { asObject, asString, asStrings, type JsonObject } from "../../../log/json.ts";
import type { Summary } from "../../../log/reading.ts";
import type { SourceFile } from "../../../log/source.ts";
import { headOf, isoTime, oneLine } from "../../../log/text.ts";
import { OWN_FIELD } from "./format.ts";
import { isSummary, splitByAuthor } from "./prompts.ts";
import { blocksOf, type GeminiMessage, isMessage, messagesOf, recordsOf } from "./records.ts";

const FOLDER_IN_CONTEXT = /(?:Workspace Directories:\*\*\s+- |currently working in the directory: )(.+)/;

/** Builds a session's summary from its records, so that a list and a full reading agree. */
export class Summarizer {
  hasConversation = false;
  prompt = "";
  #header: JsonObject = {};
  #title = "";
  #folderInContext: string | undefined;

  get isSubAgent(): boolean {
    return this.#header.kind === "subagent";
  }

  see(record: JsonObject): void {
    if (isMessage(record)) return this.#seeMessage(record);
    const fields = "$set" in record ? asObject(record.$set) : record;
    const { messages: _messages, summary, ...header } = fields;
    if (typeof header.sessionId === "string") this.#header = { ...header, ...this.#header };
    if (typeof summary === "string") this.#title = oneLine(summary);
    for (const message of messagesOf(fields)) this.#seeMessage(message);
  }

  /** `owner` is the working folder that the file's place in the store gives. */
  summary(fallbackId: string, owner: string | undefined): Summary {
    const { sessionId, projectHash, startTime, directories, [OWN_FIELD]: ours } = this.#header;
    // The header holds only the folder's hash, which tells the right one among those that the session names.
    const named = [asString(asObject(ours).cwd), this.#folderInContext, ...asStrings(directories)];
    return {
      nativeId: asString(sessionId) ?? fallbackId,
      // A sub-agent's `summary` is its answer.
      title: (this.isSubAgent ? "" : this.#title) || this.prompt || undefined,
      cwd: named.find((folder) => folder && sha256(folder) === projectHash) ?? owner,
      createdAt: isoTime(startTime),
    };
  }

  #seeMessage(message: GeminiMessage): void {
    this.hasConversation ||= message.type === "gemini";
    if (this.prompt || message.type !== "user") return;
    this.hasConversation ||= isSummary(message);
    if (isSummary(message)) return;
    for (const { injected, blocks } of splitByAuthor(message, blocksOf(message.content))) {
      const text = blocks.flatMap((block) => asString(block.text) ?? []).join("\n");
      if (injected === "boilerplate") this.#folderInContext ??= FOLDER_IN_CONTEXT.exec(headOf(text, 8192))?.[1];
      else this.hasConversation = true;
      if (!injected) this.prompt ||= oneLine(text);
    }
  }
}

/** Reads up to the first prompt. */
export function summarizeStart(file: SourceFile): Summarizer {
  const summarizer = new Summarizer();
  for (const record of recordsOf(file)) {
    summarizer.see(record);
    if (summarizer.prompt) break;
  }
  return summarizer;
}
