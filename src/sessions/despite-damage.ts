import type { Machine } from "../io/machine.ts";
import { statOf } from "../io/read-files.ts";
import { CarryonError } from "../log/errors.ts";
import { isDamage } from "../store/errors.ts";
import { archivePath, withWorkspace, type Workspace } from "./workspace.ts";

const WARNINGS = {
  read: "The archive is damaged, so this used a copy of what can be read in it.",
  write: "The archive is damaged, so this used a copy of what can be read in it, and is not recorded.",
};

/**
 * As `withWorkspace`, for work that can start again, such as a move. If it meets damage, it runs on a temporary copy of
 * the archive's readable rows, and if those are no use either, with only the record of what was forgotten.
 */
export async function withWorkspaceDespiteDamage<Result>(
  machine: Machine,
  access: "read" | "write",
  work: (workspace: Workspace) => Promise<Result>,
): Promise<Result> {
  let damage: unknown;
  try {
    return await withWorkspace(machine, access, work);
  } catch (error) {
    if (!isDamage(error) || !statOf(archivePath(machine))?.size) throw error;
    damage = error;
  }
  const { openReadableCopy } = await import("../store/damaged-archive.ts");
  for (const onlyErasures of [false, true]) {
    const { store, lostErasures } = await openReadableCopy(archivePath(machine), onlyErasures);
    const erasures = lostErasures ? " Its record of what you had it forget is incomplete." : "";
    try {
      return await work({ machine, store, warning: `${WARNINGS[access]}${erasures} Run \`carryon verify --repair\`.` });
    } catch (error) {
      // A session that only the archive has is missing from the last copy because of the damage.
      const isMissing = onlyErasures && error instanceof CarryonError && error.code === "session_not_found";
      if (!isDamage(error) && !isMissing) throw error;
    } finally {
      await store.close();
    }
  }
  throw damage;
}
