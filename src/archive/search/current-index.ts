import type { Machine } from "../../io/machine.ts";
import { CarryonError } from "../../log/errors.ts";
import { counted } from "../../log/text.ts";
import { type Workspace, withWorkspace } from "../../sessions/workspace.ts";
import type { SyncOptions } from "../sync/job.ts";
import { sync } from "../sync/sync.ts";

const CANNOT_WRITE = new Set(["permission_denied", "read_only", "disk_full", "archive_busy", "io_error"]);

/** Runs `work` on an index that is up to date, or with a warning on one that cannot be written, as in a sandbox. */
export async function withCurrentIndex<Result>(
  machine: Machine,
  { warn, progress }: SyncOptions & { warn: (problem: string) => void },
  work: (workspace: Workspace) => Promise<Result>,
): Promise<Result> {
  let isCurrent = false;
  try {
    return await withWorkspace(machine, "write", async (workspace) => {
      const { failed } = await sync(workspace, { progress, onlyIfChanged: true });
      if (failed.length > 0) warn(`${counted(failed.length, "file")} could not be read. \`carryon sync\` says why.`);
      isCurrent = true;
      return work(workspace);
    });
  } catch (error) {
    if (isCurrent || !(error instanceof CarryonError && CANNOT_WRITE.has(error.code))) throw error;
    return withWorkspace(machine, "read", (workspace) => {
      const outdated = workspace.store.archive.index.outdatedSessions().length;
      const more = outdated > 0 ? `, and ${counted(outdated, "session")} that \`carryon sync\` must index again` : "";
      warn(`${error.message} Sessions since the last sync are left out${more}.`);
      return work(workspace);
    });
  }
}
