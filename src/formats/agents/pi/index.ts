import { defineTarget } from "../common/define.ts";
import { timeUuid } from "../common/record-ids.ts";
import { customizations } from "./customizations.ts";
import { lastActivity, recognizes, store, summarize, unknownLayout } from "./find.ts";
import { NAME } from "./format.ts";
import { gateway } from "./gateway.ts";
import { hooks } from "./hooks.ts";
import { launcher } from "./launcher.ts";
import { turnState } from "./limits.ts";
import { permissions } from "./permissions.ts";
import { read } from "./read.ts";
import { advise, modelSettings, rules } from "./settings.ts";
import { tools } from "./tools.ts";
import { install, write } from "./write.ts";

export const pi = defineTarget({
  name: NAME,
  title: "Pi",
  color: "#a567e0",
  program: "pi",
  installCommand: "npm install -g @earendil-works/pi-coding-agent",
  readerVersion: 2,
  store,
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
  newId: timeUuid,
  unknownLayout,
  launcher,
  resumeCommand: (nativeId) => ["pi", "--session", nativeId],
});
