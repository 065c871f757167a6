import { join } from "node:path";
import { asNumber, asObject, asString, type JsonObject } from "../../../log/json.ts";
import { newestIn } from "../common/file-ends.ts";
import {
  type CarryonCommand,
  commandHooks,
  type ContextUse,
  type Hooks,
  mcpServer,
  type Moment,
  parseCall,
  type Setting,
} from "../common/hooks.ts";
import { modelSettings } from "./settings.ts";
import { root } from "./store.ts";
import { windowIn } from "./window.ts";

const MOMENTS: Record<string, Moment> = {
  SessionStart: "start",
  UserPromptSubmit: "prompt",
  PostToolUse: "step",
  PreCompact: "save",
  Stop: "save",
};

// `token_count` is written only after a reply's tools have run, so it is a step behind the newer `token_usage_record`.
function useIn({ type, payload }: JsonObject): ContextUse | undefined {
  if (type === "compacted") return { tokens: 0 };
  const { usage, info, model } = asObject(payload);
  const counts = type === "token_usage_record" ? usage : asObject(info).last_token_usage;
  const tokens = asNumber(asObject(counts).total_tokens);
  return tokens === undefined ? undefined : { tokens, model: asString(model) };
}

// JSON's strings and lists of strings are TOML's too.
function serverTable(carryon: CarryonCommand): string {
  const { command, args, env = {} } = mcpServer(carryon);
  const variables = Object.entries(env).map(([name, value]) => `env.${name} = ${JSON.stringify(value)}`);
  const lines = [`command = ${JSON.stringify(command)}`, `args = ${JSON.stringify(args)}`, ...variables];
  // Codex gives a server only the variables that are named, and these say where the archive and the sessions are.
  return ["[mcp_servers.carryon]", ...lines, 'env_vars = ["CARRYON_HOME", "XDG_DATA_HOME", "CODEX_HOME"]'].join("\n");
}

// It runs a hook in the user's shell, which on Windows is PowerShell, or cmd where there is none.
const setUp = (carryon: CarryonCommand, hooksFile: string, configFile: string): Setting[] => [
  ...commandHooks(hooksFile, "codex", Object.keys(MOMENTS), carryon),
  { kind: "block", path: configFile, text: serverTable(carryon) },
];

export const hooks: Hooks = {
  settings: (carryon) => [
    {
      kind: "block",
      path: "AGENTS.override.md",
      text: "Also follow the Continuity section of AGENTS.md.",
      onlyIfPresent: true,
    },
    ...setUp(carryon, ".codex/hooks.json", ".codex/config.toml"),
  ],
  userSettings: (carryon, machine) =>
    setUp(carryon, join(root(machine), "hooks.json"), join(root(machine), "config.toml")),
  userApproval: "Approve the hooks in /hooks. Until then it skips them without a word.",
  approval: "Trust the project, then approve the hooks in /hooks. Until then it skips them without a word.",
  parse: (input) => parseCall(input, MOMENTS),
  contextUse({ transcript, cwd }, machine) {
    const use = newestIn(transcript, useIn);
    if (!use) return undefined;
    const model = use.model ?? modelSettings(machine, cwd ?? machine.cwd).model;
    return { ...use, model, window: newestIn(transcript, windowIn) };
  },
};
