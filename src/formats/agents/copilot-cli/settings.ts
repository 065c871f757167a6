import { join, resolve } from "node:path";
import type { TargetRules } from "../../../context/conversation.ts";
import { windowOf } from "../../../context/windows.ts";
import type { Machine } from "../../../io/machine.ts";
import { asString, asStrings, type JsonObject } from "../../../log/json.ts";
import type { ModelSettings } from "../common/agent.ts";
import { type Customizations, enabledServers, markdownUnder, pathsIn } from "../common/customizations.ts";
import { SAFE_RULES } from "../common/rules.ts";
import { asWindow, foldersInRepository, jsoncAt } from "../common/settings.ts";
import { ANTHROPIC, NAME } from "./format.ts";

/** The same on Windows and macOS. */
export const root = ({ agentRoot, env, home, cwd }: Machine): string =>
  agentRoot ?? resolve(cwd, env.COPILOT_HOME || join(home, ".copilot"));

/** Earlier versions keep the user's settings in config.json. */
function settingsFor(machine: Machine, cwd: string): JsonObject {
  const project = join(foldersInRepository(cwd).at(-1) ?? cwd, ".github", "copilot");
  const files = [
    ...pathsIn(root(machine), ["config.json", "settings.json"]),
    ...pathsIn(project, ["settings.json", "settings.local.json"]),
  ];
  return Object.fromEntries(files.flatMap((path) => Object.entries(jsoncAt(path))));
}

/** Copilot CLI has its own limit for each model, often below the maker's. Only a signed-in client can look it up. */
const LIKELY_WINDOW = 128_000;

export function modelSettings(machine: Machine, cwd: string, ranOn?: string): ModelSettings {
  const { env } = machine;
  const named = ranOn ?? (env.COPILOT_MODEL || asString(settingsFor(machine, cwd).model));
  const model = named === "auto" ? undefined : named;
  const stated = env.COPILOT_PROVIDER_BASE_URL ? asWindow(Number(env.COPILOT_PROVIDER_MAX_PROMPT_TOKENS)) : undefined;
  if (stated) return { model, window: stated };
  return { model, window: Math.min(LIKELY_WINDOW, model ? windowOf(model) : Infinity), isWindowAssumed: true };
}

export const rules = ({ model }: ModelSettings): TargetRules => ({
  ...SAFE_RULES,
  // The limits that Copilot CLI states for a model that sees images.
  mediaTypes: ["image/png", "image/jpeg", "image/webp"],
  maxImageBytes: 3 * 1024 * 1024,
  resultAttachments: false,
  opens: (issuer) => issuer.agent === NAME && issuer.provider === ANTHROPIC && !!model && issuer.model === model,
  // An event holds a reply's reasoning apart from the rest, and sends it first.
  takesBack: (parts) => {
    const isReasoning = parts.map(({ type }) => type === "reasoning" || type === "sealed");
    return isReasoning.lastIndexOf(true) < isReasoning.indexOf(false);
  },
});

const INSTRUCTION_FILES = [".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md"];

export function customizations(machine: Machine, cwd: string): Customizations {
  const home = root(machine);
  const folders = foldersInRepository(cwd).reverse();
  const settings = settingsFor(machine, cwd);
  const serversIn = (path: string): unknown => jsoncAt(path).mcpServers;
  const projectServers = folders.flatMap((folder) => pathsIn(folder, [".github/mcp.json", ".mcp.json"]));
  const disabled = asStrings(settings.disabledMcpServers);
  return {
    userInstructions: [join(home, "copilot-instructions.md"), ...markdownUnder(join(home, "instructions"))],
    projectInstructions: folders.flatMap((folder) => pathsIn(folder, INSTRUCTION_FILES)),
    followsImports: true,
    skillFolders: [
      join(home, "skills"),
      ...(machine.env.COPILOT_HOME ? [] : [join(machine.home, ".agents", "skills")]),
      ...folders.flatMap((folder) => pathsIn(folder, [".github/skills", ".agents/skills", ".claude/skills"])),
      ...asStrings(settings.skillDirectories),
    ],
    mcpServers: enabledServers([join(home, "mcp-config.json"), ...projectServers].map(serversIn)).filter(
      (name) => !disabled.includes(name),
    ),
  };
}
