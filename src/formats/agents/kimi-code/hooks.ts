import { join } from "node:path";
import { readRange, statOf } from "../../../io/read-files.ts";
import { asNumber, asObject } from "../../../log/json.ts";
import { newestIn } from "../common/file-ends.ts";
import {
  type ContextUse,
  HOOK_SECONDS,
  hookCommand,
  type Hooks,
  mcpSetting,
  type Moment,
  parseCall,
} from "../common/hooks.ts";
import { staysInside } from "../common/restore.ts";
import { textsAround } from "../common/scan.ts";
import { MAIN_WIRE, NAME, root, workspaceFolder } from "./layout.ts";
import { usageOf } from "./parts.ts";
import { configFile, modelSettings } from "./settings.ts";

// Only what UserPromptSubmit prints reaches the model.
const MOMENTS: Record<string, Moment> = { UserPromptSubmit: "prompt", Stop: "save", SessionEnd: "save" };

export const hooks: Hooks = {
  settings: (carryon) => [mcpSetting(carryon, ".kimi-code/mcp.json")],
  // Kimi takes hooks only from the user's settings, and on Windows runs them in cmd.
  userSettings(carryon, machine) {
    const command = JSON.stringify(hookCommand(NAME, carryon, "cmd"));
    const tables = Object.keys(MOMENTS).map(
      (event) => `[[hooks]]\nevent = "${event}"\ncommand = ${command}\ntimeout = ${HOOK_SECONDS}`,
    );
    return [
      { kind: "block", path: configFile(machine), text: tables.join("\n\n") },
      mcpSetting(carryon, join(root(machine), "mcp.json")),
    ];
  },
  approval: "Trust the folder when it asks. It takes no hooks from a project: for those, run `carryon init --global`.",
  parse: (input) => parseCall(input, MOMENTS),
  answer: (message) => ({ message }),
  transcriptOf({ nativeId, cwd }, machine) {
    const path = join(root(machine), "sessions", workspaceFolder(cwd ?? machine.cwd), nativeId, MAIN_WIRE);
    return staysInside(nativeId) && statOf(path) ? path : undefined;
  },
  contextUse({ transcript, cwd }, machine): ContextUse | undefined {
    const tokens = newestIn(transcript, ({ type, event, tokensAfter }) =>
      type === "context.apply_compaction" ? (asNumber(tokensAfter) ?? 0) : usageOf(asObject(event).usage)?.input,
    );
    const { model, window } = modelSettings(machine, cwd ?? machine.cwd);
    return tokens ? { tokens, model, window } : undefined;
  },
  // The log only grows, so the end of the range marks a compaction in it.
  compactionIn(transcript, start, end) {
    const [found] = textsAround(readRange(transcript, start, end), ['"type":"context.apply_compaction"'], 0, 0);
    return found && String(end);
  },
};
