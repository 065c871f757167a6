import type { Launcher } from "../common/launcher.ts";

// Its prompt is not used: it is dropped on resuming, and otherwise approves everything by default.
export const launcher: Launcher = {
  modeFlags: [
    ["--plan", "-p", "--act", "--yolo", "-y"],
    ["--auto-approve", "--yolo", "-y"],
  ],
};
