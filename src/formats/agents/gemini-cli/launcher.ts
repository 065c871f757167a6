import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { isSamePath } from "../../../io/paths.ts";
import { asStrings } from "../../../log/json.ts";
import { type Launcher, withVariable } from "../common/launcher.ts";
import { jsoncAt } from "../common/settings.ts";
import { limitInText } from "./limits.ts";
import { modelSettings, settingsFiles } from "./settings.ts";

export const launcher: Launcher = {
  modeFlags: [["--approval-mode", "--yolo", "-y"]],
  settingsFor: (machine, cwd, model) => modelSettings(withVariable(machine, "GEMINI_MODEL", model), cwd),
  promptArguments: (prompt) => [`--prompt-interactive=${prompt}`],
  promptsTooEarly: true,
  newSessionFlags: (nativeId) => ["--session-id", nativeId],
  unattended({ nativeId, flags, prompt }, machine, cwd) {
    // The build puts it beside the bundle. The flag hides the policies that the settings name, so they are repeated.
    // A project's own are not: they could approve anything, and count only where the user trusts the folder.
    const ours = fileURLToPath(new URL("gemini-unattended.toml", import.meta.url));
    const named = settingsFiles(machine, cwd)
      .filter((path) => dirname(dirname(path)) !== cwd || isSamePath(cwd, machine.home))
      .flatMap((path) => asStrings(jsoncAt(path).adminPolicyPaths));
    const policies = [...named, ours].map((path) => `--admin-policy=${path}`);
    return ["gemini", nativeId ? ["--resume", nativeId] : [], flags, policies, `--prompt=${prompt}`].flat();
  },
  limitInOutput: limitInText,
};
