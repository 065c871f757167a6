import { asObject, asObjects, asString, type JsonObject } from "../../../log/json.ts";
import type { Summary } from "../../../log/reading.ts";
import { ARRIVAL_MARK, isoTime, oneLine } from "../../../log/text.ts";
import { PromptSummarizer } from "../common/summary.ts";
import { WRITTEN_BY } from "./format.ts";
import { splitPrompt } from "./prompts.ts";

function typedText(entry: JsonObject): string {
  const { content } = asObject(entry.message);
  const texts =
    typeof content === "string" ? [content] : asObjects(content).flatMap(({ text }) => asString(text) ?? []);
  return texts
    .filter((text) => !text.startsWith(`${ARRIVAL_MARK} `))
    .map((text) => (entry.writtenBy === WRITTEN_BY ? text : splitPrompt(text).typed))
    .join("\n");
}

export class Summarizer extends PromptSummarizer {
  #header: JsonObject | undefined;
  #familyKey: string | undefined;
  #name: string | undefined;

  /** Pi gives the entries of a first-format file random ids when it opens one, but leaves its header's fields. */
  get hasLastingIds(): boolean {
    return !this.#header || (this.#header.version !== undefined && !("thinkingLevel" in this.#header));
  }

  see(entry: JsonObject): void {
    if (entry.type === "session") {
      this.#header ??= entry;
      return;
    }
    // A fork starts with a copy of its parent's first entry, however many forks lie between them.
    if (this.hasLastingIds && typeof entry.id === "string") {
      this.#familyKey ??= `${entry.id}@${isoTime(entry.timestamp) ?? asString(this.#header?.id)}`;
    }
    if (entry.type === "session_info") this.#name = oneLine(asString(entry.name) ?? "");
    const role = entry.type === "message" ? asObject(entry.message).role : undefined;
    this.hasConversation ||= entry.type === "custom_message" || (role !== undefined && role !== "system");
    if (role === "user") this.prompt ||= oneLine(typedText(entry));
  }

  summary(fallbackId: string): Summary {
    return {
      nativeId: asString(this.#header?.id) ?? fallbackId,
      familyKey: this.#familyKey,
      title: this.#name || this.prompt || undefined,
      cwd: asString(this.#header?.cwd) || undefined,
      createdAt: isoTime(this.#header?.timestamp),
    };
  }
}
