import { asObject, asObjects, asText, type JsonObject, tryParse } from "../../../log/json.ts";
import type { PermissionMode } from "../../../log/reading.ts";
import type { Permissions } from "../common/permissions.ts";
import { lastSetting, valueAt } from "../common/settings.ts";
import { type AppProfile, type Installation, variable } from "./app.ts";
import { mcpServers } from "./customizations.ts";
import { generationOf } from "./generation.ts";
import { settingsLayers } from "./settings.ts";

/** One of OpenCode's permission rules. The last that matches decides. */
export interface PermissionRule extends JsonObject {
  permission: string;
  pattern: string;
  action: unknown;
}

/** The permissions that OpenCode 2 has renamed, by OpenCode 1's names, which are used here. */
const RENAMED = Object.entries({ bash: "shell", task: "subagent" });
const firstName = (name: string): string => RENAMED.find(([, later]) => later === name)?.[0] ?? name;

export const version2Rule = ({ permission, pattern, action }: PermissionRule): JsonObject => ({
  action: RENAMED.find(([first]) => first === permission)?.[1] ?? permission,
  resource: pattern,
  effect: action,
});

/** A list of rules in the form of either generation. */
export const rulesInList = (list: unknown): PermissionRule[] =>
  asObjects(list).map((rule) =>
    "effect" in rule
      ? { permission: firstName(asText(rule.action)), pattern: asText(rule.resource), action: rule.effect }
      : { permission: asText(rule.permission), pattern: asText(rule.pattern), action: rule.action },
  );

/** Settings give one action for all tools, for a tool, or for each pattern of a tool. */
function rulesIn(setting: unknown): PermissionRule[] {
  const entries = (value: unknown): [string, unknown][] =>
    typeof value === "string" ? [["*", value]] : Object.entries(asObject(value));
  return entries(setting).flatMap(([permission, actions]) =>
    entries(actions).map(([pattern, action]) => ({ permission, pattern, action })),
  );
}

function configuredRules(machine: Installation, cwd: string): PermissionRule[] {
  const layers = settingsLayers(machine, cwd);
  const isVersion2 = generationOf(machine) === 2;
  const { mainAgent } = machine.app;
  const rulesOf = (first: unknown, second: unknown): PermissionRule[] =>
    isVersion2
      ? [...rulesIn(first).map((rule) => ({ ...rule, permission: firstName(rule.permission) })), ...rulesInList(second)]
      : rulesIn(first);
  return [
    ...layers.flatMap((layer) => rulesOf(valueAt(layer, "permission"), valueAt(layer, "permissions"))),
    // OpenCode 2 does not read this variable.
    ...(isVersion2 ? [] : rulesIn(tryParse(variable(machine, "PERMISSION") ?? ""))),
    ...layers.flatMap((layer) =>
      rulesOf(valueAt(layer, "agent", mainAgent, "permission"), valueAt(layer, "agents", mainAgent, "permissions")),
    ),
  ];
}

/** Undefined if the rules let edits and commands run unasked, as OpenCode does by default. */
function modeUnder(rules: JsonObject[]): PermissionMode | undefined {
  const actionFor = (tool: string): unknown =>
    rules.findLast(({ permission, pattern }) => pattern === "*" && (permission === tool || permission === "*"))
      ?.action ?? "allow";
  if (actionFor("edit") !== "allow") return actionFor("edit") === "deny" ? "plan" : "ask";
  return actionFor("bash") === "allow" ? undefined : "edit";
}

/** From the agent of the last prompt and the session's own rules. What a custom agent may do is not recorded. */
export function recordedMode(
  app: AppProfile,
  agent: string | undefined,
  session: JsonObject,
): PermissionMode | undefined {
  if (app.readOnlyAgents.includes(agent ?? "")) return "plan";
  if (agent !== undefined && agent !== app.mainAgent) return "ask";
  return modeUnder(rulesInList(session.permission));
}

/**
 * No flag makes OpenCode ask, but a session has rules of its own. They outrank the user's settings, so what those
 * deny is repeated. The plan agent denies edits by itself, and leaves commands free.
 */
export function sessionRules(
  mode: PermissionMode | undefined,
  machine: Installation,
  cwd: string,
): PermissionRule[] | undefined {
  if (mode === undefined) return undefined;
  const mcpTools = mcpServers(machine, cwd).map((name) => `${name.replace(/[^\w-]/g, "_")}_*`);
  const guarded = [...(mode === "ask" ? ["edit"] : []), "bash", "task", "webfetch", ...mcpTools];
  const configured = configuredRules(machine, cwd).filter(({ action }) => action === "deny");
  const denials = (permission: string): PermissionRule[] =>
    configured
      .filter((rule) => rule.permission === "*" || rule.permission === permission)
      .map((rule) => ({ ...rule, permission }));
  return [
    ...guarded.flatMap((permission) => [{ permission, pattern: "*", action: "ask" }, ...denials(permission)]),
    ...configured.filter(({ permission }) => mcpTools.some((tools) => permission.startsWith(tools.slice(0, -1)))),
  ];
}

export function permissions(machine: Installation, cwd: string): Permissions {
  const agent = lastSetting(settingsLayers(machine, cwd), "default_agent");
  const configured = configuredRules(machine, cwd);
  const modeWith = (rules: PermissionRule[]): PermissionMode =>
    machine.app.readOnlyAgents.includes(agent ?? "") ? "plan" : (modeUnder(rules) ?? "full");
  return {
    usual: modeWith(configured),
    // The app's own defaults cannot be relied on for a new session: Kilo lifts them when it upgrades older settings.
    unrecorded: modeWith([...rulesIn(machine.app.defaultPermission), ...configured]),
    startModes: [
      // OpenCode 2's interface has no such flag, and takes the agent from the session.
      { mode: "plan", name: "its plan agent", flags: generationOf(machine) === 2 ? [] : ["--agent", "plan"] },
      { mode: "ask", name: "a session that asks before edits and commands", flags: [] },
      { mode: "edit", name: "a session that asks before commands", flags: [] },
    ],
  };
}
