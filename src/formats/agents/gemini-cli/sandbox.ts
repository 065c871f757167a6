// Inside macOS's sandbox Gemini CLI may not write to its own folder, and keeps a second store in `~/.cache/.gemini`.
import { join } from "node:path";
import type { Machine } from "../../../io/machine.ts";
import { pathInside } from "../../../io/paths.ts";
import { statOf } from "../../../io/read-files.ts";
import { asObject, isObject } from "../../../log/json.ts";
import { jsoncAt } from "../common/settings.ts";
import { root, settingsFiles } from "./settings.ts";

const SEATBELT = "sandbox-exec";

const sandboxRoot = (machine: Machine): string => join(root(machine), "..", ".cache", ".gemini");

export const otherRoots = (machine: Machine): string[] =>
  machine.agentRoot === undefined ? [sandboxRoot(machine)] : [];

function isSandboxOn(machine: Machine, cwd: string): boolean {
  const setting = settingsFiles(machine, cwd)
    .map((path) => asObject(jsoncAt(path).tools).sandbox)
    .findLast((value) => value !== undefined);
  const configured = isObject(setting) ? setting.enabled && (setting.command ?? true) : setting;
  const chosen = machine.env.GEMINI_SANDBOX?.trim().toLowerCase() || configured;
  return chosen === SEATBELT || (machine.platform === "darwin" && [true, "true", "1"].some((on) => on === chosen));
}

/**
 * The machine once for each store that a session must be in to resume. `gemini --resume` looks for it before it enters
 * the sandbox, exits if it is missing, and then loads it from the sandbox's store.
 */
export function storesFor(machine: Machine, cwd: string): [Machine, ...Machine[]] {
  const sandboxed = { ...machine, agentRoot: sandboxRoot(machine) };
  if (machine.env.SANDBOX === SEATBELT) return [sandboxed];
  if (isSandboxOn(machine, cwd)) return [sandboxed, machine];
  // No setting tells of a user who passes `--sandbox`, but the store that it left does.
  return machine.platform === "darwin" && statOf(sandboxed.agentRoot) ? [machine, sandboxed] : [machine];
}

/** `path` is a session's newest copy. From the other side of the sandbox Gemini CLI would load an older one, or none. */
export function canResume(path: string, machine: Machine, cwd: string): boolean {
  const name = pathInside(sandboxRoot(machine), path) ?? pathInside(root(machine), path);
  if (name === undefined) return true;
  const [inside, outside] = [sandboxRoot(machine), root(machine)].map((store) => statOf(join(store, name))?.size);
  const newest = statOf(path)?.size;
  if (machine.env.SANDBOX === SEATBELT) return inside === newest;
  return isSandboxOn(machine, cwd) ? inside === newest && outside !== undefined : outside === newest;
}
