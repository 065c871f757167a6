import { resolve } from "node:path";
import { DEFAULT_SHARE, windowOf } from "../context/windows.ts";
import type { ModelSettings, Target } from "../formats/agents/common/agent.ts";
import type { Machine } from "../io/machine.ts";
import { isWindowsPath, plainPath, workingFolder } from "../io/paths.ts";
import { statOf } from "../io/read-files.ts";
import { CarryonError } from "../log/errors.ts";
import { windowOverrides } from "../sessions/config.ts";
import type { LoadedSession } from "../sessions/load.ts";
import { isLocal } from "../sessions/provenance.ts";
import type { Workspace } from "../sessions/workspace.ts";
import { modelSettingsFor } from "./launch-options.ts";

/** The folder that the moved session will work in: the one asked for, else its own, else the current one. */
export function destinationFolder(machine: Machine, recorded: string | null, asked?: string): string {
  const wanted = asked ?? recorded ?? machine.cwd;
  // A Windows path is not a relative one just because this machine is not Windows.
  const isForeign = machine.platform !== "win32" && isWindowsPath(wanted);
  const folder = isForeign ? wanted : resolve(machine.cwd, isWindowsPath(wanted) ? plainPath(wanted) : wanted);
  if (!isForeign && statOf(folder)?.isDirectory()) return workingFolder(folder);
  const subject = asked === undefined ? `The session's folder, ${folder},` : `The folder ${folder}`;
  throw new CarryonError({
    code: "folder_not_found",
    message: `${subject} does not exist on this machine. Nothing was written.`,
    remedy: "Say where the project is now with --cwd DIR, or use --cwd . for this folder.",
    details: { folder },
  });
}

function defaultBudget(machine: Machine, target: Target, { model, window }: ModelSettings): number {
  const overrides = windowOverrides(machine);
  const stated = overrides[target.name] ?? window;
  const tokens = model === undefined ? (stated ?? target.defaultWindow) : windowOf(model, overrides, stated);
  return Math.floor(tokens * DEFAULT_SHARE);
}

/** A folder's own settings and hooks run when an agent opens it, so a session from elsewhere does not choose one. */
export const folderFor = async (
  workspace: Workspace,
  source: LoadedSession,
  asked: string | undefined,
): Promise<string> =>
  destinationFolder(workspace.machine, (await isLocal(workspace, source)) ? source.info.cwd : null, asked);

/** Where a move arrives, how its agent is set up there, and how many tokens it may bring. */
export async function destinationOf(
  workspace: Workspace,
  source: LoadedSession,
  { target, ...asked }: { target: Target; cwd?: string; budget?: number; model?: string },
): Promise<{ cwd: string; modelSettings: ModelSettings; budget: number }> {
  const { machine } = workspace;
  const cwd = await folderFor(workspace, source, asked.cwd);
  const modelSettings = modelSettingsFor(machine, target, cwd, asked.model);
  return { cwd, modelSettings, budget: asked.budget ?? defaultBudget(machine, target, modelSettings) };
}
