import { join, resolve } from "node:path";
import type { TargetRules } from "../../../context/conversation.ts";
import type { Machine } from "../../../io/machine.ts";
import { asObject, asObjects, asString, type JsonObject } from "../../../log/json.ts";
import type { Advice, ModelSettings } from "../common/agent.ts";
import { SAFE_RULES } from "../common/rules.ts";
import { asWindow, expandHome, jsoncAt } from "../common/settings.ts";
import { NAME } from "./format.ts";

const expand = (path: string, machine: Machine, cwd: string): string => resolve(cwd, expandHome(path, machine));

export const root = (machine: Machine): string =>
  machine.agentRoot ?? expand(machine.env.PI_CODING_AGENT_DIR || "~/.pi/agent", machine, machine.cwd);

const settingsFor = (machine: Machine, cwd: string): JsonObject => ({
  ...jsoncAt(join(root(machine), "settings.json")),
  ...jsoncAt(join(cwd, ".pi", "settings.json")),
});

/** The one flat folder that the user chose for sessions, in place of a folder for each project. */
export function chosenSessionFolder(machine: Machine, cwd: string): string | undefined {
  const chosen = machine.env.PI_CODING_AGENT_SESSION_DIR || asString(settingsFor(machine, cwd).sessionDir);
  return chosen ? expand(chosen, machine, cwd) : undefined;
}

export const customProviders = (machine: Machine): JsonObject =>
  asObject(jsoncAt(join(root(machine), "models.json")).providers);

export function modelSettings(machine: Machine, cwd: string, chosen?: string, chosenProvider?: string): ModelSettings {
  const settings = settingsFor(machine, cwd);
  const provider = chosenProvider ?? asString(settings.defaultProvider);
  const model = chosen ?? asString(settings.defaultModel);
  if (!provider || !model) return { provider, model };
  const custom = asObject(customProviders(machine)[provider]);
  const override = asObject(asObject(custom.modelOverrides)[model]);
  const declared = asObjects(custom.models).find(({ id }) => id === model);
  return { provider, model, window: asWindow(override.contextWindow) ?? asWindow(declared?.contextWindow) };
}

export const rules = ({ provider, model }: ModelSettings): TargetRules => ({
  ...SAFE_RULES,
  opens: (issuer) =>
    issuer.agent === NAME &&
    issuer.provider !== undefined &&
    issuer.provider === (provider ?? issuer.provider) &&
    issuer.model === (model ?? issuer.model),
});

/** Pi never deletes a session and its summaries are readable, so only the place of its sessions can lose them. */
export function advise(machine: Machine): Advice[] {
  const folder = chosenSessionFolder(machine, machine.cwd);
  if (!folder || !/^(\/private)?\/tmp(\/|$)/.test(folder)) return [];
  return [
    {
      problem: `Pi keeps its sessions in ${folder}, a temporary folder that the system empties.`,
      remedy: "Point PI_CODING_AGENT_SESSION_DIR, or sessionDir in Pi's settings.json, at a folder that lasts.",
    },
  ];
}
