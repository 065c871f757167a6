import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { isSamePath } from "../../../io/paths.ts";
import { entriesOf } from "../../../io/read-files.ts";
import { asStrings } from "../../../log/json.ts";
import { type Launcher, withVariable } from "../common/launcher.ts";
import { jsoncAt } from "../common/settings.ts";
import { holdPrompt, obstacleToHook } from "./hold-prompt.ts";
import { hiddenLimitWarning, limitInText } from "./limits.ts";
import { modelSettings, settingsFiles, systemFolder } from "./settings.ts";

export const launcher: Launcher = {
  modeFlags: [["--approval-mode", "--yolo", "-y"]],
  settingsFor: (machine, cwd, model) => modelSettings(withVariable(machine, "GEMINI_MODEL", model), cwd),
  promptArguments: (prompt) => [`--prompt-interactive=${prompt}`],
  obstacleToPrompt(opening, machine, flags) {
    const obstacle = opening === "new" ? undefined : obstacleToHook(machine, flags);
    return obstacle && `it would send it without the history, since ${obstacle}`;
  },
  holdPrompt,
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
  obstacleToUnattended(machine) {
    const folder = join(systemFolder(machine), "policies");
    if (!entriesOf(folder).some(({ name }) => name.endsWith(".toml"))) return undefined;
    return `with the policies in ${folder} it ignores the one that keeps its model from approving everything`;
  },
  hiddenLimitWarning,
  limitInOutput: limitInText,
};
