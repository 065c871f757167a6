import { join } from "node:path";
import { asNumber, asObject, asString, type JsonObject } from "../../../log/json.ts";
import { newestIn, recordsGained } from "../common/file-ends.ts";
import {
  commandHooks,
  type ContextUse,
  type Hooks,
  type Launcher,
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

const setUp = (launcher: Launcher, path: string): Setting[] => [
  ...commandHooks(path, NAME, Object.keys(MOMENTS), launcher, shellField(launcher)),
  mcpSetting(launcher, path),
];

export const hooks: Hooks = {
  settings: (launcher) => setUp(launcher, ".qwen/settings.json"),
  userSettings: (launcher, machine) => setUp(launcher, join(configFolder(machine), "settings.json")),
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
