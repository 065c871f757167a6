import { defineTarget } from "../common/define.ts";
import { hooks } from "./hooks.ts";
import { launcher } from "./launcher.ts";
import { turnState } from "./limits.ts";
import { NAME } from "./layout.ts";
import { read } from "./read.ts";
import { advise, customizations, modelSettings, permissions, rules } from "./settings.ts";
import { files, install, lastActivity, recognizes, remove, restore, summarize, unknownLayout } from "./store.ts";
import { tools } from "./tools.ts";
import { write } from "./write.ts";

export const cline = defineTarget({
  name: NAME,
  title: "Cline",
  color: "#5f7f99",
  program: "cline",
  installCommand: "npm install -g cline",
  readerVersion: 2,
  store: () => ({ ...files, restore, remove }),
  recognizes,
  read,
  summarize,
  lastActivity,
  turnState,
  tools,
  customizations,
  permissions,
  promptHistory: { path: "../cache/user_input_history.jsonl" },
  advise,
  hooks,
  modelSettings,
  // What Cline assumes of a model that it does not know.
  defaultWindow: 128_000,
  rules,
  write,
  unknownLayout,
  install,
  launcher,
  resumeCommand: (nativeId) => ["cline", "--id", nativeId],
});
