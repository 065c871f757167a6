import { join } from "node:path";
import { newestIn } from "../common/file-ends.ts";
import {
  type CarryonCommand,
  commandHooks,
  type Hooks,
  mcpSetting,
  type Moment,
  parseCall,
  type Setting,
  shellField,
} from "../common/hooks.ts";
import { root, stateFile } from "./find.ts";
import { NAME } from "./layout.ts";
import { modelSettings } from "./settings.ts";
import { useIn } from "./window.ts";

const MOMENTS: Record<string, Moment> = {
  SessionStart: "start",
  UserPromptSubmit: "prompt",
  PostToolUse: "step",
  PreCompact: "save",
  Stop: "save",
  SessionEnd: "save",
};

// It runs a hook in sh, on Windows in Git Bash, and without Git Bash in PowerShell, unless `shell` says which.
const setUp = (carryon: CarryonCommand, hooksFile: string, serversFile: string): Setting[] => [
  ...commandHooks(hooksFile, NAME, Object.keys(MOMENTS), carryon, shellField(carryon)),
  mcpSetting(carryon, serversFile),
];

export const hooks: Hooks = {
  settings: (carryon) => [
    { kind: "block", path: "CLAUDE.md", text: "@AGENTS.md" },
    ...setUp(carryon, ".claude/settings.json", ".mcp.json"),
  ],
  userSettings: (carryon, machine) => setUp(carryon, join(root(machine), "settings.json"), stateFile(machine)),
  approval: "It asks once whether to use the project's MCP server.",
  parse: (input) => parseCall(input, MOMENTS),
  contextUse({ transcript, cwd }, machine) {
    const use = newestIn(transcript, useIn);
    if (!use?.model) return use;
    const { window, isWindowAssumed, compactsAt } = modelSettings(machine, cwd ?? machine.cwd, use.model);
    return { ...use, window, isWindowAssumed, compactsAt };
  },
};
