import { randomUUID } from "node:crypto";
import { defineTarget } from "../common/define.ts";
import { hooks } from "./hooks.ts";
import { launcher } from "./launcher.ts";
import { turnState } from "./limits.ts";
import { NAME } from "./layout.ts";
import { read } from "./read.ts";
import { advise, customizations, DEFAULT_WINDOW, modelSettings, permissions, rules } from "./settings.ts";
import { lastActivity, recognizes, remove, store, summarize, unknownLayout } from "./store.ts";
import { tools } from "./tools.ts";
import { write } from "./write.ts";

export const kimiCode = defineTarget({
  name: NAME,
  title: "Kimi Code",
  color: "#1fa3c4",
  aliases: ["kimi"],
  program: "kimi",
  installCommand: "npm install -g @moonshot-ai/kimi-code",
  readerVersion: 2,
  store,
  recognizes,
  read,
  summarize,
  lastActivity,
  turnState,
  remove,
  tools,
  customizations,
  permissions,
  promptHistory: { path: "user-history" },
  advise,
  hooks,
  modelSettings,
  defaultWindow: DEFAULT_WINDOW,
  rules,
  newId: () => `session_${randomUUID()}`,
  write,
  unknownLayout,
  launcher,
  resumeCommand: (nativeId, { alias }) => ["kimi", "--session", nativeId, ...(alias ? ["--model", alias] : [])],
});
