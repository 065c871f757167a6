// Amp keeps threads on its vendor's server, so none can be written. `amp threads export ID` prints one, and versions
// until early 2026 kept the same document on disk.
import { join } from "node:path";
import type { Machine } from "../../../io/machine.ts";
import { isSamePath } from "../../../io/paths.ts";
import { asString } from "../../../log/json.ts";
import type { FileSample } from "../common/agent.ts";
import { type Customizations, enabledServers, firstFile, pathsIn } from "../common/customizations.ts";
import { defineAgent } from "../common/define.ts";
import { fileStore } from "../common/file-store.ts";
import { foldersUpFrom, jsoncAt } from "../common/settings.ts";
import { permissions } from "./permissions.ts";
import { lastActivity, NAME, read } from "./read.ts";
import { tools } from "./tools.ts";

const root = ({ agentRoot, env, home }: Machine): string =>
  agentRoot ?? join(env.XDG_DATA_HOME || join(home, ".local", "share"), NAME);

function recognizes(sample: FileSample): boolean {
  // A document that is cut short still shows whose it is.
  if (/^\s*\{\s*"v"\s*:\s*\d+\s*,\s*"id"\s*:\s*"T-/.test(sample.text)) return true;
  const { id, messages } = sample.document ?? {};
  return Array.isArray(messages) && /^T-[\da-f-]{36}$/i.test(asString(id) ?? "");
}

function customizations({ home }: Machine, cwd: string): Customizations {
  const config = join(home, ".config");
  const settings = [join(config, "amp"), join(cwd, ".amp")].map((folder) => jsoncAt(join(folder, "settings.json")));
  return {
    userInstructions: pathsIn(config, ["amp/AGENTS.md", "AGENTS.md"]),
    projectInstructions: foldersUpFrom(cwd, (folder) => isSamePath(folder, home))
      .reverse()
      .flatMap((folder) => firstFile(...pathsIn(folder, ["AGENTS.md", "AGENT.md", "CLAUDE.md"]))),
    followsImports: true,
    skillFolders: [...pathsIn(config, ["agents/skills", "amp/skills"]), join(cwd, ".agents", "skills")],
    mcpServers: enabledServers(settings.map((layer) => layer["amp.mcpServers"])),
  };
}

export const amp = defineAgent({
  name: NAME,
  title: "Amp",
  color: "#e0483e",
  program: "amp",
  readerVersion: 1,
  promptHistory: { path: "history.jsonl" },
  store: fileStore({ root, sessionFile: "threads/{id}.json" }),
  recognizes,
  read,
  lastActivity,
  tools,
  customizations,
  permissions,
  starter: { installCommand: "npm install -g @ampcode/cli", command: (flags) => ["amp", ...flags], input: "stdin" },
});
