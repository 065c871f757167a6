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
  shellField,
} from "../common/hooks.ts";
import { NAME } from "./format.ts";
import { configFolder, setting } from "./settings.ts";

// Not SessionStart: its text is not recorded, and after a compaction the next request does not wait for it.
const MOMENTS: Record<string, Moment> = {
  UserPromptSubmit: "prompt",
  PostToolUse: "step",
  PreCompact: "save",
  Stop: "save",
  SessionEnd: "save",
};

const DEFAULT_COMPACTION_SHARE = 0.85;

function useIn({ type, subtype, usageMetadata, model, contextWindowSize }: JsonObject): ContextUse | undefined {
  if (subtype === "chat_compression") return { tokens: 0 };
  const tokens = type === "assistant" ? asNumber(asObject(usageMetadata).promptTokenCount) : undefined;
  return tokens ? { tokens, model: asString(model), window: asNumber(contextWindowSize) } : undefined;
}

const setUp = (carryon: CarryonCommand, path: string): Setting[] => [
  ...commandHooks(path, NAME, Object.keys(MOMENTS), carryon, shellField(carryon)),
  mcpSetting(carryon, path),
];

export const hooks: Hooks = {
  settings: (carryon) => setUp(carryon, ".qwen/settings.json"),
  userSettings: (carryon, machine) => setUp(carryon, join(configFolder(machine), "settings.json")),
  parse: (input) => parseCall(input, MOMENTS),
  contextUse({ transcript, cwd }, machine) {
    const use = newestIn(transcript, useIn);
    if (!use?.window) return use;
    const share = asNumber(setting(machine, cwd ?? machine.cwd, "context", "autoCompactThreshold"));
    const compactsAt = use.window * (share ?? DEFAULT_COMPACTION_SHARE);
    return { ...use, compactsAt, willCompact: use.tokens >= compactsAt };
  },
  compactionIn: (transcript, start, end) =>
    asString(recordsGained(transcript, start, end).findLast(({ subtype }) => subtype === "chat_compression")?.uuid),
};
