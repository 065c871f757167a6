import { defineTarget } from "../common/define.ts";
import { NAME } from "./format.ts";
import { hooks } from "./hooks.ts";
import { launcher } from "./launcher.ts";
import { turnState } from "./limits.ts";
import { permissions } from "./permissions.ts";
import { read } from "./read.ts";
import { removeCopies } from "./remove.ts";
import { customizations, modelSettings, rules } from "./settings.ts";
import { store } from "./store.ts";
import { lastActivity, recognizes, summarize } from "./summary.ts";
import { tools } from "./tools.ts";
import { write } from "./write.ts";

export const copilotCli = defineTarget({
  name: NAME,
  title: "Copilot CLI",
  color: "#2da44e",
  aliases: ["copilot"],
  program: "copilot",
  installCommand: "npm install -g @github/copilot",
  readerVersion: 2,
  store,
  removeCopies,
  promptHistory: { path: "command-history-state.json" },
  recognizes,
  read,
  summarize,
  lastActivity,
  turnState,
  tools,
  customizations,
  permissions,
  hooks,
  modelSettings,
  rules,
  write,
  launcher,
  resumeCommand: (nativeId) => ["copilot", "--resume", nativeId],
});
