import type { Launcher } from "../common/launcher.ts";

const APPROVAL_FLAGS = ["--auto-approve", "--yolo", "-y"];

export const launcher: Launcher = {
  modeFlags: [["--plan", "-p", "--act", "--yolo", "-y"], APPROVAL_FLAGS],
  promptArguments: (prompt, _opening, _machine, flags) => [
    "--tui",
    // With a prompt it approves everything, whatever its settings say.
    ...(flags.some((flag) => APPROVAL_FLAGS.includes(flag.replace(/=.*/s, ""))) ? [] : ["--auto-approve", "false"]),
    "--",
    prompt,
  ],
  obstacleToPrompt: (opening) => (opening === "new" ? undefined : "it drops the message when it resumes a session"),
};
