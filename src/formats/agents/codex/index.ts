import { defineTarget } from "../common/define.ts";
import { storageBySuffix } from "../common/file-store.ts";
import { timeUuid } from "../common/record-ids.ts";
import { customizations } from "./customizations.ts";
import { unknownLayout } from "./database.ts";
import { find, lastActivity, recognizes, summarize } from "./find.ts";
import { gateway } from "./gateway.ts";
import { hooks } from "./hooks.ts";
import { install } from "./install.ts";
import { launcher } from "./launcher.ts";
import { turnState } from "./limits.ts";
import { open } from "./open.ts";
import { permissions } from "./permissions.ts";
import { read, readFrom } from "./read.ts";
import { remove } from "./remove.ts";
import { restore } from "./restore.ts";
import { FORMAT } from "./rollout.ts";
import { advise, modelSettings, rules } from "./settings.ts";
import { root } from "./store.ts";
import { tools } from "./tools.ts";
import { DEFAULT_WINDOW } from "./window.ts";
import { write } from "./write.ts";

export const codex = defineTarget({
  name: FORMAT,
  title: "Codex",
  color: "#1fa37f",
  program: "codex",
  installCommand: "npm install -g @openai/codex",
  readerVersion: 2,
  store: () => ({ root, find, open, storageOf: storageBySuffix, restore, remove }),
  uncompressedPath: (path) => path.replace(/\.zst$/, ""),
  extensions: [".zst"],
  promptHistory: { path: "history.jsonl", isCleared: true },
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
  instructionSeparator: "--- project-doc ---",
  defaultWindow: DEFAULT_WINDOW,
  newId: timeUuid,
  unknownLayout,
  launcher,
  resumeCommand: (nativeId) => ["codex", "resume", nativeId],
});
