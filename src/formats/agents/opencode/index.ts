import { asString } from "../../../log/json.ts";
import { defineTarget } from "../common/define.ts";
import type { AppProfile } from "./app.ts";
import { openCodeFamily } from "./family.ts";

export const OPENCODE: AppProfile = {
  name: "opencode",
  title: "OpenCode",
  hasVersion2: true,
  variablePrefix: "OPENCODE_",
  settingsNames: ["opencode"],
  projectFolders: [".opencode"],
  mainAgent: "build",
  readOnlyAgents: ["plan"],
};

export const opencode = defineTarget({
  ...openCodeFamily(OPENCODE, (headers) =>
    asString(headers["x-parent-session-id"] ?? headers["x-opencode-session-id"]),
  ),
  color: "#c9a11c",
  // With none installed, a move writes for version 1, and an upgrade to version 2 would clear the session's rules.
  installCommand: "npm install -g opencode-ai",
});
