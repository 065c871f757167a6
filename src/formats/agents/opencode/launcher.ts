import type { Machine } from "../../../io/machine.ts";
import type { Launcher } from "../common/launcher.ts";
import type { Installation } from "./app.ts";
import { generationOf } from "./generation.ts";
import { modelSettings } from "./settings.ts";

export const launcher = (on: (machine: Machine) => Installation): Launcher => ({
  modeFlags: [["--agent"], ["--auto", "--yolo", "--dangerously-skip-permissions"]],
  settingsFor: (machine, cwd, model) => modelSettings(on(machine), cwd, model),
  lacksModelFlag: (machine) => generationOf(on(machine)) === 2,
  // In a resumed session, version 1 sends the message only from its small interface.
  promptArguments: (prompt, opening, machine) => [
    ...(opening !== "new" && generationOf(on(machine)) === 1 ? ["--mini"] : []),
    `--prompt=${prompt}`,
  ],
  unattended: ({ nativeId, flags, prompt }, machine) =>
    [on(machine).app.name, "run", nativeId ? ["--session", nativeId] : [], flags, "--", prompt].flat(),
});
