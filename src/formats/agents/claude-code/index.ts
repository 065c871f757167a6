import { defineTarget } from "../common/define.ts";
import { fileStore } from "../common/file-store.ts";
import { customizations } from "./customizations.ts";
import { lastActivity, recognizes, root, summarize } from "./find.ts";
import { gateway } from "./gateway.ts";
import { hooks } from "./hooks.ts";
import { launcher } from "./launcher.ts";
import { isSubagentFile, NAME } from "./layout.ts";
import { turnState } from "./limits.ts";
import { open, restorePaths } from "./open.ts";
import { permissions } from "./permissions.ts";
import { read, readFrom } from "./read.ts";
import { advise, modelSettings, rules } from "./settings.ts";
import { removeCopies } from "./task-files.ts";
import { tools } from "./tools.ts";
import { install, write } from "./write.ts";

export const claudeCode = defineTarget({
  name: NAME,
  title: "Claude Code",
  color: "#d9774f",
  aliases: ["claude"],
  program: "claude",
  installCommand: "npm install -g @anthropic-ai/claude-code",
  readerVersion: 2,
  store: fileStore({
    root,
    sessionFile: "projects/*/{id}.jsonl",
    sideFiles: ["{id}/**"],
    isSession: (path) => !isSubagentFile(path),
    restorePaths,
  }),
  open,
  removeCopies,
  promptHistory: { path: "history.jsonl" },
  recognizes,
  read,
  readFrom,
  summarize,
  lastActivity,
  turnState,
  tools,
  customizations,
  permissions,
  advise,
  hooks,
  gateway,
  modelSettings,
  rules,
  write,
  install,
  launcher,
  resumeCommand: (nativeId) => ["claude", "--resume", nativeId],
});
