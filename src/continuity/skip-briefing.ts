// The two ways to start a session unbriefed: a variable for an agent started from a shell, and a mark for any other.
import { unlinkSync } from "node:fs";
import { join } from "node:path";
import { errorCode } from "../io/file-errors.ts";
import type { Machine } from "../io/machine.ts";
import { statOf } from "../io/read-files.ts";
import { writeAtomically } from "../io/write-files.ts";
import { sha256 } from "../log/ids.ts";
import { dataFolder } from "../sessions/workspace.ts";

/** A mark expires, so that an unused one does not skip the briefing of a much later session. */
const VALID_MS = 3_600_000;

const markPath = (machine: Machine, root: string): string =>
  join(dataFolder(machine), "hooks", `${sha256(root).slice(0, 16)}.skip`);

export const skipNextBriefing = (machine: Machine, root: string): void => writeAtomically(markPath(machine, root), "");

/** Whether the session that is starting goes unbriefed. A mark serves exactly one. */
export function takeSkip(machine: Machine, root: string): boolean {
  if (/^(off|0|false|no)$/i.test(machine.env.CARRYON_BRIEFING?.trim() ?? "")) return true;
  const path = markPath(machine, root);
  const markedMs = statOf(path)?.mtimeMs;
  if (markedMs === undefined) return false;
  try {
    unlinkSync(path);
  } catch (error) {
    if (errorCode(error) === "ENOENT") return false;
    throw error;
  }
  return machine.now().getTime() - markedMs < VALID_MS;
}
