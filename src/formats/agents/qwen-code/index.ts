import { defineTarget } from "../common/define.ts";
import { NAME } from "./format.ts";
import { hooks } from "./hooks.ts";
import { launcher } from "./launcher.ts";
import { turnState } from "./limits.ts";
import { permissions } from "./permissions.ts";
import { read } from "./read.ts";
import { advise, customizations, modelSettings, rules, toolsFor } from "./settings.ts";
import { removeCopies, store } from "./store.ts";
import { lastActivity, recognizes, summarize } from "./summary.ts";
import { tools } from "./tools.ts";
import { install, write } from "./write.ts";

export const qwenCode = defineTarget({
  name: NAME,
  title: "Qwen Code",
  color: "#615ced",
  aliases: ["qwen"],
  forkOf: "gemini-cli",
  program: "qwen",
  installCommand: "npm install -g @qwen-code/qwen-code",
  readerVersion: 2,
  store,
  removeCopies,
  recognizes,
  read,
  summarize,
  lastActivity,
  turnState,
  tools,
  toolsFor,
  customizations,
  permissions,
  advise,
  hooks,
  modelSettings,
  rules,
  write,
  install,
  launcher,
  resumeCommand: (nativeId) => ["qwen", "--resume", nativeId],
});
