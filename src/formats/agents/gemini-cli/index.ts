import { defineTarget } from "../common/define.ts";
import { customizations } from "./customizations.ts";
import { files, find, lastActivity, recognizes, summarize } from "./find.ts";
import { NAME } from "./format.ts";
import { gateway } from "./gateway.ts";
import { hooks } from "./hooks.ts";
import { install, remove, restore } from "./install.ts";
import { launcher } from "./launcher.ts";
import { turnState } from "./limits.ts";
import { open } from "./open.ts";
import { permissions } from "./permissions.ts";
import { read } from "./read.ts";
import { canResume, otherRoots } from "./sandbox.ts";
import { advise, modelSettings, rules } from "./settings.ts";
import { tools } from "./tools.ts";
import { write } from "./write.ts";

// Ids must be random throughout, as they are by default: its clean-up deletes sessions whose ids start alike.
export const geminiCli = defineTarget({
  name: NAME,
  title: "Gemini CLI",
  color: "#4b86f0",
  aliases: ["gemini"],
  program: "gemini",
  installCommand: "npm install -g @google/gemini-cli",
  readerVersion: 2,
  store: () => ({ ...files, otherRoots, find, open, restore, remove }),
  recognizes,
  read,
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
  defaultWindow: 1_048_576,
  launcher,
  canResume,
  resumeCommand: (nativeId) => ["gemini", "--resume", nativeId],
});
