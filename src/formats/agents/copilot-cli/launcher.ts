import type { Launcher } from "../common/launcher.ts";

export const launcher: Launcher = {
  modeFlags: [["--plan", "--mode", "--autopilot", "--allow-all", "--allow-all-tools", "--yolo"]],
  promptArguments: (prompt) => [`--interactive=${prompt}`],
  newSessionFlags: (nativeId) => ["--session-id", nativeId],
  unattended: ({ nativeId, flags, prompt }) =>
    ["copilot", nativeId ? ["--resume", nativeId] : [], flags, `--prompt=${prompt}`].flat(),
};
