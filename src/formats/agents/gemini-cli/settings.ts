import { dirname, join, resolve } from "node:path";
import type { TargetRules } from "../../../context/conversation.ts";
import type { Machine } from "../../../io/machine.ts";
import { asNumber, asObject, asString, type JsonObject } from "../../../log/json.ts";
import { counted } from "../../../log/text.ts";
import type { Advice, ModelSettings } from "../common/agent.ts";
import { SAFE_RULES } from "../common/rules.ts";
import { jsoncAt, valueAt } from "../common/settings.ts";
import { NAME } from "./format.ts";

/** GEMINI_CLI_HOME stands for the home folder, not for `.gemini` itself. */
export const root = ({ agentRoot, env, home, cwd }: Machine): string =>
  agentRoot ?? resolve(cwd, env.GEMINI_CLI_HOME || home, ".gemini");

const SYSTEM_FOLDERS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "/Library/Application Support/GeminiCli",
  win32: "C:\\ProgramData\\gemini-cli",
};

/** Where an administrator's settings and policies are. */
export const systemFolder = ({ platform }: Machine): string => SYSTEM_FOLDERS[platform] ?? "/etc/gemini-cli";

/** The user's settings, then the project's, which win. */
export const settingsFiles = (machine: Machine, cwd: string): string[] => [
  join(root(machine), "settings.json"),
  join(cwd, ".gemini", "settings.json"),
];

/** What each layer of settings, the administrator's too, says at `path`. The last one wins. */
export function layeredSettings(machine: Machine): (...path: string[]) => unknown[] {
  const { env, cwd } = machine;
  const system = env.GEMINI_CLI_SYSTEM_SETTINGS_PATH || join(systemFolder(machine), "settings.json");
  const defaults = env.GEMINI_CLI_SYSTEM_DEFAULTS_PATH || join(dirname(system), "system-defaults.json");
  const layers = [defaults, ...settingsFiles(machine, cwd), system].map(jsoncAt);
  return (...path) => layers.map((layer) => valueAt(layer, ...path)).filter((value) => value !== undefined);
}

export function modelSettings(machine: Machine, cwd: string): ModelSettings {
  const named = settingsFiles(machine, cwd)
    .map((path) => jsoncAt(path).model)
    .flatMap((model) => asString(model) ?? asString(asObject(model).name) ?? []);
  const model = machine.env.GEMINI_MODEL || named.at(-1);
  // These aliases leave the choice to Gemini CLI.
  return model && !/^(auto.*|pro|flash|flash-lite)$/.test(model) ? { model } : {};
}

const DEFAULT_COMPRESSION_SHARE = 0.5;

/** The share of its window at which Gemini CLI compresses the history. */
export const compressionShare = (machine: Machine, cwd: string): number =>
  settingsFiles(machine, cwd)
    .flatMap((path) => asNumber(valueAt(jsoncAt(path), "model", "compressionThreshold")) ?? [])
    .at(-1) ?? DEFAULT_COMPRESSION_SHARE;

export const rules = ({ model }: ModelSettings): TargetRules => ({
  ...SAFE_RULES,
  // Ids hold the tool's name, which may be long.
  maxCallIdLength: 128,
  mediaTypes: ["image/png", "image/jpeg", "image/webp", "application/pdf"],
  opens: (issuer) => issuer.agent === NAME && issuer.model === (model ?? issuer.model),
});

export function advise(machine: Machine): Advice[] {
  const files = settingsFiles(machine, machine.cwd);
  const layers = files.map((path) => asObject(asObject(jsoncAt(path).general).sessionRetention));
  const retention: JsonObject = { enabled: true, maxAge: "30d", ...layers[0], ...layers[1] };
  if (retention.enabled !== true) return [];
  const maxAge = asString(retention.maxAge);
  const maxCount = asNumber(retention.maxCount);
  const victims = [
    ...(maxAge ? [`sessions not used for ${maxAge}`] : []),
    ...(maxCount ? [`all but a project's newest ${counted(maxCount, "session")}`] : []),
  ];
  if (victims.length === 0) return [];
  const file = layers[1]?.enabled === true ? files[1] : files[0];
  return [
    {
      problem: `Gemini CLI deletes ${victims.join(", and ")}.`,
      remedy: `Set general.sessionRetention.enabled to false in ${file}, or keep copies with \`carryon sync\`.`,
    },
  ];
}
