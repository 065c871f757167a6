import { join, resolve } from "node:path";
import type { TargetRules } from "../../../context/conversation.ts";
import type { Machine } from "../../../io/machine.ts";
import { asNumber, asObject, asObjects, asString, asStrings, type JsonObject } from "../../../log/json.ts";
import type { Advice, ModelSettings } from "../common/agent.ts";
import { type Customizations, enabledServers, pathsIn } from "../common/customizations.ts";
import { SAFE_RULES } from "../common/rules.ts";
import { asWindow, foldersInRepository, jsoncAt, valueAt } from "../common/settings.ts";
import { NAME, projectFolder } from "./format.ts";
import type { Tools } from "../common/tools.ts";
import { tools } from "./tools.ts";

const expand = (path: string, machine: Machine, cwd: string): string =>
  /^~($|[/\\])/.test(path) ? join(machine.home, ...path.slice(1).split(/[/\\]/)) : resolve(cwd, path);

/** Holds the user's settings, and by default the sessions too. */
export const configFolder = (machine: Machine): string =>
  expand(machine.env.QWEN_HOME || "~/.qwen", machine, machine.cwd);

const SYSTEM_FOLDERS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "/Library/Application Support/QwenCode",
  win32: "C:\\ProgramData\\qwen-code",
};

/** Each over the one before. */
function settingsFiles(machine: Machine, cwd: string): string[] {
  const { env, platform } = machine;
  const system =
    env.QWEN_CODE_SYSTEM_SETTINGS_PATH || join(SYSTEM_FOLDERS[platform] ?? "/etc/qwen-code", "settings.json");
  return [
    env.QWEN_CODE_SYSTEM_DEFAULTS_PATH || join(system, "..", "system-defaults.json"),
    join(configFolder(machine), "settings.json"),
    join(cwd, ".qwen", "settings.json"),
    system,
  ];
}

const valuesOf = (machine: Machine, cwd: string, keys: string[]): unknown[] =>
  settingsFiles(machine, cwd).map((path) => valueAt(jsoncAt(path), ...keys));

export const setting = (machine: Machine, cwd: string, ...keys: string[]): unknown =>
  valuesOf(machine, cwd, keys).findLast((value) => value !== undefined);

/** Where the sessions of a project go. */
export function rootFor(machine: Machine, cwd: string): string {
  const chosen = machine.env.QWEN_RUNTIME_DIR || asString(setting(machine, cwd, "advanced", "runtimeOutputDir"));
  return machine.agentRoot ?? (chosen ? expand(chosen, machine, cwd) : configFolder(machine));
}

export const root = (machine: Machine): string => rootFor(machine, machine.cwd);

/** The models that Qwen Code sends images to. For any other it puts a notice in an image's place. */
const SEES_IMAGES =
  /^(gemini-|gpt-|o\d|claude-|coder-model$|qwen[\d.]*-(omni|vl)|qwen3\.[5-9]-plus|qwen3\.6-35b|qwen3\.8-|deepseek-.*vision|glm-[\d.]+v|glm-5\.3-flash|minimax-m3|kimi-k(3|2\.))/;

/** Qwen Code's own windows, where they may be smaller than the maker's. */
const WINDOWS: [RegExp, number][] = [
  [/^gpt-5/, 272_000],
  [/^gpt-/, 131_072],
  [/^claude-(?!opus)/, 200_000],
  [/^coder-model$/, 1_000_000],
];

interface QwenSettings extends ModelSettings {
  seesImages?: boolean;
  /** With more characters of output than this, Qwen Code clears the older results. */
  clearsOutputAt?: number;
  /** Its todo tool is off unless the user has turned it on. */
  hasTodos?: boolean;
}

export const toolsFor = ({ hasTodos }: QwenSettings): Tools =>
  hasTodos ? tools : { ...tools, fromPlan: () => undefined };

export function modelSettings(machine: Machine, cwd: string, ranOn?: string): QwenSettings {
  const { env } = machine;
  const get = (...keys: string[]): unknown => setting(machine, cwd, ...keys);
  const model =
    ranOn ??
    (asString(get("model", "name")) ||
      env.OPENAI_MODEL ||
      env.QWEN_MODEL ||
      env.ANTHROPIC_MODEL ||
      env.GEMINI_MODEL ||
      undefined);
  const declared = Object.values(asObject(get("modelProviders"))).flatMap((models) =>
    asObjects(asObject(models).models ?? models),
  );
  const config: JsonObject = asObject(
    declared.find(({ id }) => id === model)?.generationConfig ?? get("model", "generationConfig"),
  );
  const plainName = model?.toLowerCase().replace(/^.*\//, "") ?? "";
  return {
    model,
    window: asWindow(config.contextWindowSize) ?? WINDOWS.find(([pattern]) => pattern.test(plainName))?.[1],
    seesImages: config.modalities ? asObject(config.modalities).image === true : !model || SEES_IMAGES.test(plainName),
    hasTodos: get("tools", "todoWrite", "enabled") === true,
    clearsOutputAt: asNumber(get("context", "clearContextOnIdle", "toolResultsTotalCharsThreshold")),
  };
}

const CLEARED_TOOLS =
  "read_file run_shell_command grep_search glob web_fetch web_search read_mcp_resource edit write_file skill";

export const rules = ({ model, seesImages = true, clearsOutputAt = 500_000 }: QwenSettings): TargetRules => ({
  ...SAFE_RULES,
  mediaTypes: seesImages ? SAFE_RULES.mediaTypes : [],
  // From 20 images on, it sends only the last three.
  maxImages: 18,
  resultBudget: clearsOutputAt < 0 ? undefined : { length: clearsOutputAt * 0.9, tools: CLEARED_TOOLS.split(" ") },
  opens: (issuer) => issuer.agent === NAME && !!model && issuer.model === model,
  keepsReasoning: (reply) => reply.wire?.format === NAME && !!model && reply.model === model,
});

export function customizations(machine: Machine, cwd: string): Customizations {
  const home = configFolder(machine);
  const chosen = asStrings([setting(machine, cwd, "context", "fileName")].flat());
  const names = chosen.length > 0 ? chosen : ["QWEN.md", "AGENTS.md"];
  const folders = foldersInRepository(cwd).reverse();
  const project = folders[0] ?? cwd;
  const excluded = asStrings(setting(machine, cwd, "mcp", "excluded"));
  return {
    userInstructions: [
      ...pathsIn(home, names),
      join(rootFor(machine, cwd), "projects", projectFolder(project), "memory", "MEMORY.md"),
    ],
    projectInstructions: [
      ...folders.flatMap((folder) => pathsIn(folder, names)),
      join(project, ".qwen", "QWEN.local.md"),
    ],
    followsImports: true,
    skillFolders: [home, join(machine.home, ".agents"), ...pathsIn(cwd, [".qwen", ".agents"])].map((folder) =>
      join(folder, "skills"),
    ),
    mcpServers: enabledServers([
      jsoncAt(join(cwd, ".mcp.json")).mcpServers,
      ...valuesOf(machine, cwd, ["mcpServers"]),
    ]).filter((name) => !excluded.includes(name)),
  };
}

export function advise(machine: Machine): Advice[] {
  if (setting(machine, machine.cwd, "general", "chatRecording") !== false) return [];
  return [
    {
      problem: "Qwen Code does not save its sessions, and cannot resume one.",
      remedy: "Remove general.chatRecording from its settings.json.",
    },
  ];
}
