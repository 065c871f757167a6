import { parseJsonc } from "../../../io/jsonc.ts";
import { asObject, asString } from "../../../log/json.ts";
import { type Launch, type ProxyLaunchConfig, valuesOf, withOptions } from "../common/gateway.ts";
import { valueAt } from "../common/settings.ts";
import { type Installation, variable } from "./app.ts";
import { generationOf } from "./generation.ts";
import { modelSettings, settingsLayers } from "./settings.ts";

/** The built-in providers whose APIs the gateway reads, with the variables that switch them on. */
const BUILT_IN = new Map([
  ["anthropic", { url: "https://api.anthropic.com/v1", key: "ANTHROPIC_API_KEY", override: "ANTHROPIC_BASE_URL" }],
  ["openai", { url: "https://api.openai.com/v1", key: "OPENAI_API_KEY", override: "OPENAI_BASE_URL" }],
  ["google", { url: "https://generativelanguage.googleapis.com/v1beta", key: "GEMINI_API_KEY", override: "" }],
  ["openrouter", { url: "https://openrouter.ai/api/v1", key: "OPENROUTER_API_KEY", override: "" }],
]);

/** OpenCode 2's background service would not see the gateway's address, or would keep it after the gateway is gone. */
function withOwnServer(args: string[], warnings: string[]): string[] {
  if (valuesOf(args, "--server").length > 0) {
    warnings.push(
      "OpenCode's requests come from the server that --server names, so they do not pass through the gateway.",
    );
    return args;
  }
  return args.includes("--standalone") ? args : withOptions(args, "--standalone");
}

export function launchConfig(machine: Installation, { args, standIn }: Launch): ProxyLaunchConfig {
  const { env, app } = machine;
  const isVersion2 = generationOf(machine) === 2;
  // OpenCode 2 has other names for these, and still reads the earlier ones.
  const [section, options] = isVersion2 ? ["providers", "settings"] : ["provider", "options"];
  const tables = settingsLayers(machine, machine.cwd).flatMap((layer) =>
    ["provider", section].map((key) => asObject(valueAt(layer, key))),
  );
  const chosen = valuesOf(args, "-m", "--model").at(-1)?.split("/")[0] ?? modelSettings(machine, machine.cwd).provider;
  // Naming a provider in the settings switches it on, so only those in use are named.
  const withKeys = [...BUILT_IN].flatMap(([name, { key }]) => (env[key] ? name : []));
  const names = new Set([...tables.flatMap((table) => Object.keys(table)), ...withKeys, ...(chosen ? [chosen] : [])]);
  const content = asObject(parseJsonc(variable(machine, "CONFIG_CONTENT") ?? ""));
  const provider = { ...asObject(content[section]) };
  const warnings: string[] = [];
  for (const name of names) {
    const builtIn = BUILT_IN.get(name);
    const configured = tables
      .map((table) => asString(valueAt(table, name, options, "baseURL") ?? valueAt(table, name, "options", "baseURL")))
      .findLast(Boolean);
    const upstream = configured || (builtIn && (env[builtIn.override] || builtIn.url));
    const own = asObject(provider[name]);
    if (upstream && URL.canParse(upstream))
      provider[name] = { ...own, [options]: { ...asObject(own[options]), baseURL: standIn(upstream) } };
    else if (name === chosen)
      warnings.push(
        `${app.title}'s provider ${name} has no baseURL in its settings, so it does not pass through the gateway.`,
      );
  }
  const config = JSON.stringify({ ...content, [section]: provider });
  return {
    args: isVersion2 ? withOwnServer(args, warnings) : args,
    env: { [`${app.variablePrefix}CONFIG_CONTENT`]: config },
    warnings,
  };
}
