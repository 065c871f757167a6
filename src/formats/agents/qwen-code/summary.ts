import { asObject, asString, asText, type JsonObject } from "../../../log/json.ts";
import type { Summary } from "../../../log/reading.ts";
import { isoTime, oneLine } from "../../../log/text.ts";
import type { FileSample, FoundSession } from "../common/agent.ts";
import { readEnds } from "../common/file-ends.ts";
import { lastActivityWhere, PromptSummarizer } from "../common/summary.ts";
import { userRuns } from "./user-text.ts";

const ACTIVITY = new Set<unknown>(["user", "assistant", "tool_result"]);

export class Summarizer extends PromptSummarizer {
  #first: JsonObject | undefined;
  #title = "";

  see(record: JsonObject): void {
    if (typeof record.sessionId === "string") this.#first ??= record;
    // Qwen Code repeats the title often enough for it to be near the file's end.
    if (record.subtype === "custom_title") this.#title = oneLine(asText(asObject(record.systemPayload).customTitle));
    this.hasConversation ||= ACTIVITY.has(record.type);
    if (record.type !== "user" || this.hasPrompt) return;
    const typed = userRuns(record).flatMap(({ injected, blocks }) => (injected ? [] : blocks));
    this.prompt = oneLine(typed.map(({ text }) => asText(text)).join("\n"));
  }

  summary(fallbackId: string): Summary {
    const { sessionId, uuid, forkedFrom, cwd, timestamp, version } = this.#first ?? {};
    return {
      nativeId: asString(sessionId) || fallbackId,
      // A fork starts with copies of its parent's records.
      familyKey: asString(asObject(forkedFrom).messageUuid ?? uuid),
      title: this.#title || this.prompt || undefined,
      cwd: asString(cwd) || undefined,
      createdAt: isoTime(timestamp),
      version: asString(version),
    };
  }
}

export function summarize({ path, nativeId }: FoundSession): Summary | undefined {
  const summarizer = readEnds(path, new Summarizer());
  return summarizer.hasConversation ? summarizer.summary(nativeId) : undefined;
}

export const lastActivity = lastActivityWhere(({ type }) => ACTIVITY.has(type));

/** Claude Code's records have the same links, but no `parts` and no `systemPayload`. */
export const recognizes = ({ records }: FileSample): boolean =>
  records.some(
    (record) =>
      typeof record.uuid === "string" &&
      typeof record.sessionId === "string" &&
      (Array.isArray(asObject(record.message).parts) || "systemPayload" in record),
  );
