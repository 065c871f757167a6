// Kilo is a fork of OpenCode, with the same tables, export document, settings and plugins under other names.
import type { IncomingHttpHeaders } from "node:http";
import { join } from "node:path";
import { asObject, asString } from "../../../log/json.ts";
import type { FileSample } from "../common/agent.ts";
import { markdownUnder } from "../common/customizations.ts";
import { SQLITE_MAGIC } from "../common/database.ts";
import { defineTarget } from "../common/define.ts";
import type { AppProfile } from "../opencode/app.ts";
import { openCodeFamily } from "../opencode/family.ts";

const KILO: AppProfile = {
  name: "kilo",
  title: "Kilo",
  variablePrefix: "KILO_",
  settingsNames: ["kilo", "opencode"],
  projectFolders: [".kilocode", ".kilo"],
  mainAgent: "code",
  readOnlyAgents: ["plan", "ask"],
  defaultPermission: { bash: "ask" },
};

/** Other programs send these headers too. */
const sessionIn = (headers: IncomingHttpHeaders): string | undefined =>
  /^kilo/i.test(headers["user-agent"] ?? "")
    ? asString(headers["x-parent-session-id"] ?? headers["x-session-affinity"])
    : undefined;

const family = openCodeFamily(KILO, sessionIn);

function recognizes(sample: FileSample): boolean {
  if (!family.recognizes(sample)) return false;
  const { path, text } = sample;
  if (text.startsWith(SQLITE_MAGIC)) return /kilo[^/\\]*$/.test(path) || text.includes("kilo_board");
  // Only its version tells an export from OpenCode's: Kilo's are 7 and up.
  const version = asString(asObject(sample.document?.info).version) ?? /"version"\s*:\s*"([^"]*)"/.exec(text)?.[1];
  return Number.parseInt(version ?? "", 10) >= 7;
}

export const kilo = defineTarget({
  ...family,
  forkOf: "opencode",
  color: "#9aa81f",
  installCommand: "npm install -g @kilocode/cli",
  recognizes,
  customizations(machine, cwd) {
    const own = family.customizations(machine, cwd);
    const rulesIn = (base: string): string[] =>
      KILO.projectFolders.flatMap((folder) => markdownUnder(join(base, folder, "rules")));
    return {
      ...own,
      userInstructions: [...own.userInstructions, ...rulesIn(machine.home)],
      projectInstructions: [...own.projectInstructions, ...rulesIn(cwd)],
    };
  },
});
