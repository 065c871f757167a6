// What `push`, `pull` and their automatic forms share.
import type { Machine } from "../io/machine.ts";
import { CarryonError } from "../log/errors.ts";
import { append } from "../log/lists.ts";
import { counted } from "../log/text.ts";
import type { VaultSettings } from "../sessions/vaults.ts";
import type { Workspace } from "../sessions/workspace.ts";
import { setLastFailure } from "../vault/background.ts";
import { pull } from "../vault/pull.ts";
import { type PushOptions, push } from "../vault/push.ts";
import type { ConnectOptions } from "../vault/storage/storage.ts";
import { emptyReport, type TransferProblem, type TransferReport, withVault } from "../vault/vault.ts";
import { bytes, tilde } from "./present/format.ts";
import { withProgress } from "./present/progress.ts";
import { print, printJson, printNotice, prose, warn } from "./terminal.ts";

export async function pushTo(
  workspace: Workspace,
  settings: VaultSettings,
  options: PushOptions & ConnectOptions,
): Promise<TransferReport> {
  try {
    const report = await withVault(workspace, settings, options, (vault) => push(vault, options));
    setLastFailure(workspace.machine, settings, report.problems[0]?.message);
    return report;
  } catch (error) {
    if (error instanceof CarryonError) setLastFailure(workspace.machine, settings, error.message);
    throw error;
  }
}

export const pullFrom = (
  workspace: Workspace,
  settings: VaultSettings,
  options: ConnectOptions = {},
): Promise<TransferReport> =>
  withVault(workspace, settings, options, (vault) => withProgress("Pulling", (progress) => pull(vault, { progress })));

const MAX_SHOWN = 10;

const REMEDIES: Partial<Record<TransferProblem["kind"], string>> = {
  refused:
    "If the vault is still being copied, run this again later. Otherwise delete those files, and run `carryon push --check` on your other machines.",
  incomplete:
    "If the vault is still being copied, pull again later. Otherwise run `carryon push --check` on the machine that it names.",
};

function warnOfProblems(problems: TransferProblem[]): void {
  for (const { message } of problems.slice(0, MAX_SHOWN)) warn(message);
  if (problems.length > MAX_SHOWN) warn(`And ${problems.length - MAX_SHOWN} more, which --json lists.`);
  for (const remedy of new Set(problems.flatMap(({ kind }) => REMEDIES[kind] ?? []))) printNotice(remedy);
}

export function summaryOf(direction: "push" | "pull", report: TransferReport, url: string, machine: Machine): string {
  const { sessions, erased, problems } = report;
  const [did, way] = direction === "push" ? ["Pushed", "to"] : ["Pulled", "from"];
  const place = tilde(url, machine);
  const main =
    sessions + problems.length === 0
      ? `Nothing new to ${direction} ${way} ${place}.`
      : `${did} ${counted(sessions, "session")} (${bytes(report.bytes)}) ${way} ${place}.`;
  return erased > 0 ? `${main} Carried out ${counted(erased, "erasure")} that another machine asked for.` : main;
}

/** One vault that cannot be reached holds no other back. Returns the exit code. */
export async function transferAll(
  direction: "push" | "pull",
  vaults: VaultSettings[],
  { machine, json }: { machine: Machine; json?: boolean },
  transfer: (settings: VaultSettings) => Promise<TransferReport>,
): Promise<number> {
  const total = emptyReport();
  const { problems } = total;
  for (const settings of vaults) {
    try {
      const report = await transfer(settings);
      for (const field of ["sessions", "bytes", "erased"] as const) total[field] += report[field];
      append(problems, report.problems);
      if (!json) print(prose(summaryOf(direction, report, settings.url, machine)));
    } catch (error) {
      if (vaults.length === 1 || !(error instanceof CarryonError)) throw error;
      problems.push({ kind: "failed", name: settings.url, message: `${error.message} ${error.remedy}` });
    }
  }
  if (json) printJson(total);
  else warnOfProblems(problems);
  return problems.length > 0 ? 1 : 0;
}
