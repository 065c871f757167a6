import { asObject, asString, asText, type JsonObject } from "../../../log/json.ts";
import type { Summary } from "../../../log/reading.ts";
import { isoTime, oneLine } from "../../../log/text.ts";
import type { FoundSession } from "../common/agent.ts";
import { blocksOf } from "../common/anthropic-blocks.ts";
import { readEnds } from "../common/file-ends.ts";
import { lastActivityWhere } from "../common/summary.ts";
import { idOf, isSubAgent } from "./store.ts";

/** Why a block of a message is no part of what was said, if it is not. */
export function injectedAs(
  record: JsonObject,
  block: JsonObject,
  index: number,
): "notice" | "boilerplate" | "context" | undefined {
  const { role, visibility } = asObject(record.message);
  const text = asText(block.text).trim();
  if (visibility === "user_only") return "notice";
  if (role === "assistant" || block.type === "tool_result") return undefined;
  if (asText(record.id).startsWith("context-")) return "boilerplate";
  if (text.startsWith("<system-reminder>") && text.endsWith("</system-reminder>")) return "boilerplate";
  const isAttachment = index > 0 && /^Contents of [^\n]*:\n/.test(text);
  return isAttachment || visibility === "llm_only" || text.startsWith("<system-notification>") ? "context" : undefined;
}

const saidIn = (record: JsonObject): JsonObject[] =>
  record.type === "message"
    ? blocksOf(asObject(record.message).content).filter((block, index) => !injectedAs(record, block, index))
    : [];

export class Summarizer {
  hasPrompt = false;
  start: JsonObject = {};
  #prompt: string | undefined;
  #createdAt: string | undefined;

  see(record: JsonObject): void {
    if (record.type === "session_start") this.start = record;
    this.#createdAt ??= isoTime(record.timestamp);
    if (this.#prompt || asObject(record.message).role !== "user") return;
    const said = saidIn(record);
    this.hasPrompt ||= said.length > 0;
    this.#prompt = oneLine(said.map(({ text }) => asText(text)).join(" "));
  }

  summary(path: string): Summary {
    const { id, sessionTitle, title, cwd, parent, callingSessionId } = this.start;
    const named = [sessionTitle, title]
      .map((text) => oneLine(asText(text)))
      .find((text) => text && text !== "New Session");
    return {
      nativeId: asString(id) ?? idOf(path),
      familyKey: callingSessionId === undefined ? asString(parent) : undefined,
      title: named ?? (this.#prompt || undefined),
      cwd: asString(cwd),
      createdAt: this.#createdAt,
    };
  }
}

export function summarize({ path }: FoundSession): Summary | undefined {
  const seen = readEnds(path, new Summarizer());
  return seen.hasPrompt && !isSubAgent(path, seen.start.callingSessionId) ? seen.summary(path) : undefined;
}

export const lastActivity = lastActivityWhere((record) => saidIn(record).length > 0);
