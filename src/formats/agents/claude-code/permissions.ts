import type { Machine } from "../../../io/machine.ts";
import { asObject, asString, type JsonObject } from "../../../log/json.ts";
import type { PermissionMode } from "../../../log/reading.ts";
import type { Permissions } from "../common/permissions.ts";
import { lastSetting } from "../common/settings.ts";
import { settingsLayers } from "./settings.ts";

/** Its interface calls `default` manual mode. Only `default` is known to older versions too. */
export const MODE_NAMES: Record<PermissionMode, string> = {
  plan: "plan",
  ask: "default",
  edit: "acceptEdits",
  auto: "auto",
  full: "bypassPermissions",
};

/** Any other name, such as `manual` or `dontAsk`, counts as asking. */
function modeNamed(name: string): PermissionMode {
  const modes = Object.keys(MODE_NAMES) as PermissionMode[];
  return modes.find((mode) => MODE_NAMES[mode] === name) ?? "ask";
}

/** The mode after a record of the main thread. The model can enter and leave plan mode between prompts. */
export function modeAfter(record: JsonObject, before: PermissionMode | undefined): PermissionMode | undefined {
  const name = asString(record.permissionMode);
  if (name !== undefined) return modeNamed(name);
  const notice = record.type === "attachment" ? asObject(record.attachment).type : undefined;
  if (notice === "plan_mode") return "plan";
  return notice === "plan_mode_exit" && before === "plan" ? "ask" : before;
}

export function permissions(machine: Machine, cwd: string): Permissions {
  const configured = lastSetting(settingsLayers(machine, cwd), "permissions", "defaultMode");
  const start = (mode: PermissionMode, name: string): Permissions["startModes"][0] => ({
    mode,
    name,
    flags: ["--permission-mode", MODE_NAMES[mode]],
  });
  return {
    // With no setting it starts in auto mode wherever the account and the model have it.
    usual: configured === undefined ? "auto" : modeNamed(configured),
    // Versions that record no mode had no auto mode.
    unrecorded: configured === undefined ? "ask" : undefined,
    startModes: [
      start("plan", "plan mode"),
      start("ask", "manual mode"),
      start("edit", "accept-edits mode"),
      start("auto", "auto mode"),
    ],
  };
}
