import { dirname, join } from "node:path";
import { readText } from "../../../io/read-files.ts";
import { asObject, asString, asText, isObject, type JsonObject, tryParse } from "../../../log/json.ts";
import type { Summary } from "../../../log/reading.ts";
import { isoTime, oneLine } from "../../../log/text.ts";
import type { FileSample, FoundSession } from "../common/agent.ts";
import { readEnds } from "../common/file-ends.ts";
import { lastActivityWhere, PromptSummarizer } from "../common/summary.ts";
import { isTyped } from "./read-user.ts";

export const WORKSPACE_FILE = "workspace.yaml";

const ACTIVITY = new Set<unknown>(["user.message", "assistant.message", "tool.execution_complete"]);

/** A top-level value of workspace.yaml, on one line. That file is a flat map of strings, plain, quoted or in a block. */
function workspaceValue(yaml: string, key: string): string {
  const [, first = "", more = ""] = new RegExp(`^${key}:(.*)((?:\\r?\\n(?: .*)?)*)`, "m").exec(yaml) ?? [];
  const value = oneLine(first + more, 1000);
  if (/^[|>][-+\d]*( |$)/.test(value)) return more;
  if (value.startsWith('"')) return asString(tryParse(value)) ?? value.slice(1);
  return value.startsWith("'") ? value.replace(/^'|'$/g, "").replaceAll("''", "'") : value.replace(/^(null|~)$/, "");
}

export class Summarizer extends PromptSummarizer {
  #start: JsonObject | undefined;
  #cwd: string | undefined;
  #firstMessageId: string | undefined;

  see({ type, id, agentId, data }: JsonObject): void {
    if (agentId !== undefined || !isObject(data)) return;
    if (type === "session.start") this.#start ??= data;
    if (type === "session.start" || type === "session.resume") this.#cwd ||= asString(asObject(data.context).cwd);
    if (!ACTIVITY.has(type)) return;
    this.hasConversation = true;
    // A fork starts with copies of its parent's events, under their ids.
    this.#firstMessageId ??= asString(id);
    if (type === "user.message" && isTyped(data)) this.prompt ||= oneLine(asText(data.content));
  }

  summary(fallbackId: string, workspace = ""): Summary {
    const name = workspaceValue(workspace, "name") || workspaceValue(workspace, "summary");
    return {
      nativeId: asString(this.#start?.sessionId) || fallbackId,
      familyKey: this.#firstMessageId,
      title: oneLine(name) || this.prompt || undefined,
      cwd: this.#cwd || workspaceValue(workspace, "cwd") || undefined,
      createdAt: isoTime(this.#start?.startTime),
      version: asString(this.#start?.copilotVersion),
    };
  }
}

export function summarize({ path, nativeId }: FoundSession): Summary | undefined {
  const summarizer = readEnds(path, new Summarizer());
  if (!summarizer.hasConversation) return undefined;
  return summarizer.summary(nativeId, readText(join(dirname(path), WORKSPACE_FILE)));
}

export const lastActivity = lastActivityWhere(({ type }) => ACTIVITY.has(type));

export const recognizes = ({ records }: FileSample): boolean =>
  records.some(({ type, data }) => isObject(data) && (type === "session.start" || ACTIVITY.has(type)));
