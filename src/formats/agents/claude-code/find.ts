import { join, resolve } from "node:path";
import type { Machine } from "../../../io/machine.ts";
import { nameUnder } from "../../../io/read-files.ts";
import { asObject, asString, isObject, type JsonObject } from "../../../log/json.ts";
import type { Summary } from "../../../log/reading.ts";
import type { FileSample, FoundSession } from "../common/agent.ts";
import { blocksOf } from "../common/anthropic-blocks.ts";
import { readEnds } from "../common/file-ends.ts";
import { lastActivityWhere } from "../common/summary.ts";
import { OWN_FIELD } from "./layout.ts";
import { Summarizer } from "./summary.ts";
import { splitByAuthor } from "./user-text.ts";

export const root = ({ agentRoot, env, home, cwd }: Machine): string =>
  agentRoot ?? (env.CLAUDE_CONFIG_DIR ? resolve(cwd, env.CLAUDE_CONFIG_DIR) : join(home, ".claude"));

/** Holds the user's own MCP servers, among much else. */
export const stateFile = (machine: Machine): string =>
  join(machine.env.CLAUDE_CONFIG_DIR ? root(machine) : machine.home, ".claude.json");

export function summarize({ path }: FoundSession, machine: Machine, extent?: "start"): Summary | undefined {
  const summarizer = readEnds(path, new Summarizer(), extent);
  if (!summarizer.hasConversation || summarizer.agentId !== undefined) return undefined;
  return summarizer.summary(nameUnder(root(machine), path));
}

// Record types that can fill a whole sample before the first turn, each with a field that it always has.
const OPENING_RECORDS = new Map([
  ["summary", "leafUuid"],
  ["file-history-snapshot", "messageId"],
  ["queue-operation", "sessionId"],
  ["permission-mode", "sessionId"],
  ["custom-title", "sessionId"],
]);

export const recognizes = ({ records }: FileSample): boolean =>
  records.some((record) => {
    if (typeof record.type !== "string") return false;
    const field = OPENING_RECORDS.get(record.type);
    if (field) return field in record;
    if (typeof record.uuid !== "string" || !("parentUuid" in record)) return false;
    return isObject(record.message) ? "content" in record.message : "isSidechain" in record;
  });

/** Opening and leaving a session adds records too: hooks' output, `/exit`, and a made-up reply. */
export function isActivity(record: JsonObject): boolean {
  const message = asObject(record.message);
  if (record.type === "assistant") return message.model !== "<synthetic>";
  if (record.type !== "user" || record.isCompactSummary === true) return false;
  if (OWN_FIELD in record) return true;
  return blocksOf(message.content).some(
    (block) =>
      block.type === "tool_result" ||
      splitByAuthor(asString(block.text) ?? "", record).some(({ author }) => author === "typed" || author === "shell"),
  );
}

export const lastActivity = lastActivityWhere(isActivity);
