// Factory's Droid asks its vendor's server before it resumes a session, so none can be written.
import { defineAgent } from "../common/define.ts";
import { NAME, read } from "./read.ts";
import { customizations, permissions } from "./settings.ts";
import { store } from "./store.ts";
import { lastActivity, summarize } from "./summary.ts";
import { tools } from "./tools.ts";

export const droid = defineAgent({
  name: NAME,
  title: "Droid",
  color: "#ee6018",
  aliases: ["factory"],
  program: "droid",
  readerVersion: 1,
  store,
  storageOf: () => "lines",
  recognizes: ({ records: [first] }) => first?.type === "session_start" && typeof first.id === "string",
  read,
  summarize,
  lastActivity,
  tools,
  customizations,
  permissions,
  starter: { installCommand: "npm install -g droid", command: (flags) => ["droid", ...flags], input: "argument" },
});
