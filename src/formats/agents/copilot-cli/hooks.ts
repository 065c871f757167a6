import { join } from "node:path";
import { asNumber, asObject, asString, type JsonObject } from "../../../log/json.ts";
import { newestIn, recordsGained } from "../common/file-ends.ts";
import {
  type CarryonCommand,
  commandHooks,
  type ContextUse,
  type Hooks,
  mcpSetting,
  type Moment,
  parseCall,
  type Setting,
} from "../common/hooks.ts";
import { NAME } from "./format.ts";
import { root } from "./settings.ts";

// Spelled as Claude Code does, the events come with its fields. Not SessionStart, whose text is gone after a resume.
const MOMENTS: Record<string, Moment> = {
  UserPromptSubmit: "prompt",
  PostToolUse: "step",
  PreCompact: "save",
  Stop: "save",
  SessionEnd: "save",
};

const isCompaction = ({ type, data, agentId }: JsonObject): boolean =>
  type === "session.compaction_complete" && agentId === undefined && asObject(data).success === true;

function useIn(record: JsonObject): ContextUse | undefined {
  const { type, data, agentId } = record;
  if (isCompaction(record)) return { tokens: 0 };
  if (agentId !== undefined) return undefined;
  const usage = asObject(type === "session.usage_record" ? asObject(data).usage : undefined);
  const [tokens, window] = [asNumber(usage.inputTokens), asNumber(usage.maxPromptTokens)];
  if (tokens === undefined) return undefined;
  return { tokens, model: asString(usage.model), window };
}

const setUp = (carryon: CarryonCommand, hooksFile: string, serversFile: string): Setting[] => [
  ...commandHooks(hooksFile, NAME, Object.keys(MOMENTS), carryon),
  mcpSetting(carryon, serversFile),
];

export const hooks: Hooks = {
  settings: (carryon) => setUp(carryon, ".github/hooks/carryon.json", ".github/mcp.json"),
  userSettings: (carryon, machine) =>
    setUp(carryon, join(root(machine), "hooks", "carryon.json"), join(root(machine), "mcp-config.json")),
  approval: "Trust the folder when it asks.",
  // VS Code runs the hooks in .github too, and names a transcript that is not Copilot CLI's.
  parse: (input) => parseCall({ ...input, transcript_path: undefined }, MOMENTS),
  transcriptOf: ({ nativeId }, machine) =>
    /^[\w-]+$/.test(nativeId) ? join(root(machine), "session-state", nativeId, "events.jsonl") : undefined,
  // It writes its events once it has been idle for 100 ms.
  logDelayMs: 160,
  // Set for its hooks, and not for the commands that its model runs.
  isCaller: ({ env }) => env.COPILOT_PROJECT_DIR !== undefined,
  answer: (text) => ({ additionalContext: text }),
  contextUse: ({ transcript }) => newestIn(transcript, useIn),
  compactionIn: (transcript, start, end) => asString(recordsGained(transcript, start, end).findLast(isCompaction)?.id),
};
