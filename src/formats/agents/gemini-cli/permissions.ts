import type { Machine } from "../../../io/machine.ts";
import { asObjects, asString, type JsonObject } from "../../../log/json.ts";
import type { PermissionMode } from "../../../log/reading.ts";
import { asPermissionMode, type Permissions, type StartMode } from "../common/permissions.ts";
import { jsoncAt, lastSetting, valueAt } from "../common/settings.ts";
import { OWN_FIELD } from "./format.ts";
import { settingsFiles } from "./settings.ts";

const START_MODES: Permissions["startModes"] = [
  { mode: "plan", name: "plan mode", flags: ["--approval-mode", "plan"] },
  { mode: "ask", name: "its default mode, which asks", flags: ["--approval-mode", "default"] },
  { mode: "edit", name: "auto-edit mode", flags: ["--approval-mode", "auto_edit"] },
];

/** Gemini CLI records no mode. There is only what a move wrote, and what the model's calls show. */
export function modeAfter(record: JsonObject, before: PermissionMode | undefined): PermissionMode | undefined {
  let mode = asPermissionMode(valueAt(record, OWN_FIELD, "mode")) ?? before;
  for (const { name, status, args } of OWN_FIELD in record ? [] : asObjects(record.toolCalls)) {
    if (status !== "success") continue;
    if (name === "enter_plan_mode") mode = "plan";
    else if (name === "exit_plan_mode") mode = "ask";
    else if (mode === "plan" && (name === "write_file" || name === "replace")) {
      // In plan mode it may write its plan, which is Markdown, and nothing else.
      if (!asString(valueAt(args, "file_path"))?.endsWith(".md")) mode = "ask";
    }
  }
  return mode;
}

export function permissions(machine: Machine, cwd: string): Permissions {
  const configured = lastSetting(settingsFiles(machine, cwd).map(jsoncAt), "general", "defaultApprovalMode");
  const isConfigured = ({ flags }: StartMode): boolean => flags[1] === configured;
  return { usual: START_MODES.find(isConfigured)?.mode ?? "ask", startModes: START_MODES };
}
