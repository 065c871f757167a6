import type { ErasureReport } from "../../archive/forget/remaining.ts";
import { CarryonError } from "../../log/errors.ts";
import { readVaults } from "../../sessions/vaults.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import type { ConnectOptions } from "../../vault/storage/storage.ts";
import { withProgress } from "../present/progress.ts";
import { pushTo } from "../transfers.ts";

/** Takes an erasure to each vault now. A vault that it did not wholly reach stays among the remaining copies. */
export async function eraseInVaults<Report extends ErasureReport>(
  workspace: Workspace,
  report: Report,
  options: ConnectOptions = {},
): Promise<Report> {
  const all = readVaults(workspace.machine);
  const remaining = report.remaining.filter(({ where }) => !all.some(({ url }) => url === where));
  const vaults: string[] = [];
  for (const settings of all) {
    const where = settings.url;
    try {
      const { problems } = await withProgress("Erasing in the vault", (progress) =>
        pushTo(workspace, settings, { ...options, onlyErasures: true, progress }),
      );
      vaults.push(where);
      for (const { message } of problems) remaining.push({ where, reason: `${message} It could not be searched.` });
    } catch (error) {
      if (!(error instanceof CarryonError)) throw error;
      const later =
        "The next `carryon push` erases it there, and your other machines follow at their next push or pull.";
      remaining.push({ where, reason: `${error.message} ${later}` });
    }
  }
  return { ...report, remaining, vaults };
}
