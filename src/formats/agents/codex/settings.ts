import { join, resolve } from "node:path";
import type { TargetRules } from "../../../context/conversation.ts";
import type { Machine } from "../../../io/machine.ts";
import { asObject, asString, type JsonObject } from "../../../log/json.ts";
import type { Advice, ModelSettings } from "../common/agent.ts";
import { SAFE_RULES } from "../common/rules.ts";
import { asWindow, entryForFolder, expandHome, foldersInRepository, tomlAt, valueAt } from "../common/settings.ts";
import { FORMAT } from "./rollout.ts";
import { root } from "./store.ts";
import { windowFor } from "./window.ts";

export const DEFAULT_PROVIDER = "openai";

/** The user's settings, then those of a profile, which is a table or a file of its own. */
export function userLayers(machine: Machine, chosen?: string): JsonObject[] {
  const config = tomlAt(join(root(machine), "config.toml"));
  const profile = chosen ?? asString(config.profile);
  if (profile === undefined) return [config];
  const file = /^[\w.-]+$/.test(profile) ? tomlAt(join(root(machine), `${profile}.config.toml`)) : {};
  return [config, asObject(valueAt(config, "profiles", profile)), file];
}

const merged = (layers: JsonObject[]): JsonObject => layers.reduce((below, layer) => ({ ...below, ...layer }), {});

const userConfig = (machine: Machine): JsonObject => merged(userLayers(machine));

export const trustOf = (config: JsonObject, cwd: string): unknown =>
  foldersInRepository(cwd)
    .map((folder) => valueAt(entryForFolder(config.projects, folder), "trust_level"))
    .find(Boolean);

/** A project's own settings count once the user trusts it. The nearest folder wins. */
export function configFor(machine: Machine, cwd: string, user = userConfig(machine)): JsonObject {
  const folders = trustOf(user, cwd) === "trusted" ? foldersInRepository(cwd).reverse() : [];
  return merged([user, ...folders.map((folder) => tomlAt(join(folder, ".codex", "config.toml")))]);
}

export function modelSettings(machine: Machine, cwd: string, running?: string): ModelSettings {
  const user = userConfig(machine);
  const config = configFor(machine, cwd, user);
  // Settings that define other providers and select none mean the default, and rule out those providers' seals.
  const implied = user.model_providers === undefined ? undefined : DEFAULT_PROVIDER;
  const model = running ?? asString(config.model);
  return {
    model,
    provider: asString(user.model_provider) ?? implied,
    window: asWindow(config.model_context_window) ?? windowFor(machine, model),
  };
}

export function databaseFolder(machine: Machine): string {
  const configured = asString(userConfig(machine).sqlite_home);
  if (configured) return resolve(root(machine), expandHome(configured, machine));
  return machine.env.CODEX_SQLITE_HOME ? resolve(machine.cwd, machine.env.CODEX_SQLITE_HOME) : root(machine);
}

export const rules = ({ provider }: ModelSettings): TargetRules => ({
  ...SAFE_RULES,
  maxCallIdLength: 64,
  freeformCalls: true,
  opens: (issuer) =>
    issuer.agent === FORMAT && (provider === undefined || provider === (issuer.provider ?? DEFAULT_PROVIDER)),
});

export function advise(machine: Machine): Advice[] {
  const config = userConfig(machine);
  const path = join(root(machine), "config.toml");
  const provider = asString(config.model_provider) ?? DEFAULT_PROVIDER;
  const label = asString(valueAt(config, "model_providers", provider, "name")) ?? provider;
  if (!/^(openai|azure)$/i.test(label)) return [];
  const advice = [
    {
      problem: "With this provider, Codex's compaction summaries and the tasks that it gives sub-agents are sealed.",
      remedy:
        "Keep the session files, or run `carryon sync`: a move rebuilds a sealed summary from the turns before it.",
    },
  ];
  if ((config.model_reasoning_summary ?? "none") === "none") {
    advice.push({
      problem: "Codex asks for no summary of the model's reasoning, so only its sealed form is recorded.",
      remedy: `Set model_reasoning_summary = "detailed" in ${path}.`,
    });
  }
  return advice;
}
