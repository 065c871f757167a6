import { targetNamed } from "../../formats/agents/registry.ts";
import { isNetworkPath, isSamePath } from "../../io/paths.ts";
import { statOf } from "../../io/read-files.ts";
import { CarryonError } from "../../log/errors.ts";
import { destinationFolder } from "../../move/destination.ts";
import { executeMove } from "../../move/execute.ts";
import { planMove } from "../../move/plan.ts";
import { loadArchived, WHOLE } from "../../sessions/load.ts";
import { wasArchivedHere } from "../../sessions/provenance.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import { restore, type Restored } from "./restore.ts";

export interface RestoreOptions {
  sourceVersion?: number;
  cwd?: string;
}

/**
 * Restores a session for the folder that the user names. An agent's files tie a session to the folder that it ran in,
 * so for any other folder the agent gets a copy.
 */
export async function restoreInFolder(
  workspace: Workspace,
  id: string,
  { sourceVersion, cwd: asked }: RestoreOptions,
): Promise<Restored & { isCopy?: true; warnings?: string[] }> {
  const { machine, store } = workspace;
  const record = await store.session(id);
  const target = targetNamed(record?.source?.format ?? "");
  const cwd = destinationFolder(machine, null, asked);
  const own = record?.cwd ?? machine.cwd;
  const versions = record?.source?.version ?? 0;
  if (!record || !target || isSamePath(own, cwd) || (sourceVersion ?? 1) > versions)
    return restore(workspace, id, sourceVersion);
  if (asked === undefined) {
    const isGone = !isNetworkPath(own) && !statOf(own);
    if (isGone || wasArchivedHere(record, machine)) return restore(workspace, id, sourceVersion);
    throw new CarryonError({
      code: "folder_not_chosen",
      message: `Session ${id} came from elsewhere, and would open ${target.title} in ${own}. Nothing was written.`,
      remedy: "If that is the right folder, give it with --cwd. Otherwise give another, such as --cwd . for this one.",
      details: { folder: own },
    });
  }
  const source = await loadArchived(store, id, { ...WHOLE, sourceVersion });
  const plan = await planMove(workspace, source, { target, cwd, budget: Infinity, keepsSeals: true });
  const { path, command, warnings } = await executeMove(workspace, plan);
  const altered = !!store.archive.sourceFiles(id, sourceVersion)?.altered;
  return { paths: [path], command, cwd, altered, versions, isCopy: true, warnings: [...plan.warnings, ...warnings] };
}
