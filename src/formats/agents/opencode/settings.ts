import { join, resolve } from "node:path";
import type { TargetRules } from "../../../context/conversation.ts";
import { parseJsonc } from "../../../io/jsonc.ts";
import { readText, statOf } from "../../../io/read-files.ts";
import { orUndefined } from "../../../log/errors.ts";
import {
  asObject,
  asObjects,
  asString,
  asStrings,
  asText,
  isObject,
  type JsonObject,
  tryParse,
} from "../../../log/json.ts";
import type { Advice, ModelSettings } from "../common/agent.ts";
import { querying } from "../common/database.ts";
import { SAFE_RULES } from "../common/rules.ts";
import { asWindow, foldersUpFrom, isRepository, jsonAt, valueAt } from "../common/settings.ts";
import {
  type AppProfile,
  configFolder,
  databases,
  FOREIGN_PROVIDER,
  type Installation,
  isSwitchedOn,
  root,
  stateFolder,
  variable,
} from "./app.ts";
import { generationOf } from "./generation.ts";

/** The value at a path of keys, from the last of the user's settings that has one. */
type SettingLookup = (...keys: string[]) => unknown;

export const settingsFilesIn = ({ app }: Installation, folder: string): string[] =>
  app.settingsNames.flatMap((name) => [join(folder, `${name}.json`), join(folder, `${name}.jsonc`)]);

function settingsFiles(machine: Installation, cwd: string): string[] {
  const [file, ownFolder] = [variable(machine, "CONFIG"), variable(machine, "CONFIG_DIR")];
  const inside = (folder: string): string[] => settingsFilesIn(machine, folder);
  const project = isSwitchedOn(machine, "DISABLE_PROJECT_CONFIG") ? [] : foldersUpFrom(cwd, isRepository);
  return [
    join(configFolder(machine), "config.json"),
    ...inside(configFolder(machine)),
    ...(file ? [resolve(cwd, file)] : []),
    ...project.toReversed().flatMap(inside),
    ...[...project, machine.home].flatMap((folder) =>
      machine.app.projectFolders.flatMap((name) => inside(join(folder, name))),
    ),
    ...(ownFolder ? inside(resolve(cwd, ownFolder)) : []),
  ];
}

/** Each of the user's settings, weakest first, with the variables that they name filled in. */
export const settingsLayers = (machine: Installation, cwd: string): unknown[] =>
  [...settingsFiles(machine, cwd).map(readText), variable(machine, "CONFIG_CONTENT")]
    .flatMap((text) => text || [])
    .map((text) => text.replace(/\{env:([^{}]+)\}/g, (_all, name: string) => asText(machine.env[name])))
    .map((text) => tryParse(text) ?? parseJsonc(text));

function settingsOf(machine: Installation, cwd: string): SettingLookup {
  const layers = settingsLayers(machine, cwd);
  return (...keys) => layers.map((layer) => valueAt(layer, ...keys)).findLast((value) => value != null);
}

/** OpenCode 2 also takes an object, and a variant after `#`. */
function splitModel(name: unknown): JsonObject {
  if (isObject(name)) return { providerID: name.providerID, modelID: name.model ?? name.id };
  const [, providerID, modelID] = /^([^/{]+)\/([^#]+)/.exec(asString(name) ?? "") ?? [];
  return { providerID, modelID };
}

/** The latest replies that OpenCode got without an error, newest first. */
function lastReplies(machine: Installation, generation: number): JsonObject[] {
  const [path] = databases(machine);
  const query = `SELECT data FROM ${generation === 2 ? "session_message" : "message"} ORDER BY rowid DESC LIMIT 200`;
  // A database that cannot be read is for `install` to report.
  const rows = path ? orUndefined(() => querying(path, (database) => database.prepare(query).all())) : [];
  return (rows ?? [])
    .map(({ data }) => asObject(tryParse(asString(data) ?? "")))
    .filter((info) => (info.role === "assistant" || "content" in info) && !info.error)
    .map((info) => (generation === 2 ? splitModel(info.model) : info))
    .filter(({ providerID }) => providerID !== FOREIGN_PROVIDER);
}

/** The models that the user may mean, likeliest first. The first three steps are OpenCode's own. */
function* candidates(machine: Installation, settings: SettingLookup, generation: number): Generator<JsonObject> {
  const agent = asString(settings("default_agent")) ?? machine.app.mainAgent;
  yield splitModel(settings("agents", agent, "model") ?? settings("agent", agent, "model"));
  yield splitModel(settings("model"));
  yield* asObjects(jsonAt(join(stateFolder(machine), "model.json")).recent);
  yield* lastReplies(machine, generation);
  for (const [providerID, provider] of Object.entries(asObject(settings("providers") ?? settings("provider")))) {
    yield { providerID, modelID: Object.keys(asObject(asObject(provider).models))[0] };
  }
}

export function modelSettings(machine: Installation, cwd: string, chosen?: string): ModelSettings {
  const settings = settingsOf(machine, cwd);
  const enabled = settings("enabled_providers");
  const disabled = asStrings(settings("disabled_providers"));
  const generation = generationOf(machine);
  const layout = generation === 2 ? { generation } : {};
  const models = chosen === undefined ? candidates(machine, settings, generation) : [splitModel(chosen)];
  for (const { providerID: provider, modelID: model } of models) {
    if (typeof provider !== "string" || typeof model !== "string") continue;
    if (disabled.includes(provider) || (enabled && !asStrings(enabled).includes(provider))) continue;
    const limit = [provider, "models", model, "limit", "context"];
    const window = asWindow(settings("providers", ...limit) ?? settings("provider", ...limit));
    return { provider, model, window, ...layout };
  }
  return layout;
}

/** Under another model OpenCode drops the seal and sends the reasoning as plain text, so the model must match too. */
export const rules = (app: AppProfile, { provider, model }: ModelSettings): TargetRules => ({
  ...SAFE_RULES,
  opens: (issuer) =>
    issuer.agent === app.name && (provider === undefined || (issuer.provider === provider && issuer.model === model)),
});

export function advise(machine: Installation): Advice[] {
  const { title, variablePrefix } = machine.app;
  const advice: Advice[] = [];
  if (variable(machine, "DB") === ":memory:") {
    advice.push({
      problem: `${variablePrefix}DB is :memory:, so ${title} forgets every session when it exits.`,
      remedy: `Unset ${variablePrefix}DB.`,
    });
  }
  if (statOf(root(machine))) {
    advice.push({
      problem: `${title} deletes the full text of long tool output after 7 days, and has no setting to keep it.`,
      remedy: "Run `carryon sync` at least once a week, or keep `carryon sync --watch` running.",
    });
  }
  return advice;
}
