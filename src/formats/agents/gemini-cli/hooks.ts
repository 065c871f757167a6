import { join } from "node:path";
import { windowOf } from "../../../context/windows.ts";
import { readRange } from "../../../io/read-files.ts";
import { eventIdFor } from "../../../log/ids.ts";
import { asNumber, asObject, asString, type JsonObject } from "../../../log/json.ts";
import { newestIn } from "../common/file-ends.ts";
import {
  type CarryonCommand,
  commandHooks,
  type ContextUse,
  HOOK_SECONDS,
  type Hooks,
  mcpSetting,
  type Moment,
  parseCall,
  type Setting,
} from "../common/hooks.ts";
import { NAME } from "./format.ts";
import { compressionShare, root } from "./settings.ts";

// Not SessionStart: without a terminal, its text is joined to the user's prompt, which the log then cannot tell apart.
const MOMENTS: Record<string, Moment> = {
  BeforeAgent: "prompt",
  AfterTool: "step",
  AfterAgent: "save",
  SessionEnd: "save",
};

const SCANNED_BYTES = 16 * 1024 * 1024;

function useIn({ type, tokens: usage, model }: JsonObject): ContextUse | undefined {
  const tokens = type === "gemini" ? asNumber(asObject(usage).input) : undefined;
  return tokens ? { tokens, model: asString(model) } : undefined;
}

// It runs a hook in bash, and on Windows in PowerShell.
const setUp = (carryon: CarryonCommand, path: string): Setting[] => [
  ...commandHooks(path, NAME, Object.keys(MOMENTS), carryon, { timeout: HOOK_SECONDS * 1000 }),
  mcpSetting(carryon, path),
];

export const hooks: Hooks = {
  settings: (carryon) => [
    { kind: "block", path: "GEMINI.md", text: "@./AGENTS.md" },
    ...setUp(carryon, ".gemini/settings.json"),
  ],
  userSettings: (carryon, machine) => setUp(carryon, join(root(machine), "settings.json")),
  userApproval: "Trust each folder when it asks.",
  approval: "Trust the folder when it asks.",
  parse: (input) => parseCall(input, MOMENTS),
  contextUse({ transcript, cwd }, machine) {
    const use = newestIn(transcript, useIn);
    if (!use) return undefined;
    const share = compressionShare(machine, cwd ?? machine.cwd);
    return { ...use, willCompact: use.tokens >= share * windowOf(use.model ?? "gemini") };
  },
  compactionIn(transcript, start, end) {
    const bytes = Buffer.concat([...readRange(transcript, Math.max(start, end - SCANNED_BYTES), end)]);
    const opening = bytes.lastIndexOf("<state_snapshot>");
    const closing = opening === -1 ? -1 : bytes.indexOf("</state_snapshot>", opening);
    // The same summary is written again whenever the history is.
    return closing === -1 ? undefined : eventIdFor(bytes.toString("latin1", opening, closing));
  },
};
