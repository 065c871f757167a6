import type { Launcher } from "../common/launcher.ts";

export const launcher: Launcher = {
  modeFlags: [["--approval-mode", "--yolo", "-y"]],
  promptArguments: (prompt) => [`--prompt-interactive=${prompt}`],
  newSessionFlags: (nativeId) => ["--session-id", nativeId],
  unattended: ({ nativeId, flags, prompt }) =>
    ["qwen", nativeId ? ["--resume", nativeId] : [], flags, `--prompt=${prompt}`].flat(),
};
