import { repair } from "../../archive/repair/repair.ts";
import { discard, type RepairReport } from "../../archive/repair/report.ts";
import type { Machine } from "../../io/machine.ts";
import { CarryonError } from "../../log/errors.ts";
import { readVaults } from "../../sessions/vaults.ts";
import { withWorkspace, type Workspace } from "../../sessions/workspace.ts";
import { withProgress } from "../present/progress.ts";
import { keptLine, repairLines } from "../present/repair.ts";
import { isInteractive, print, printJson, warn } from "../terminal.ts";

/** A vault that cannot be reached does not hold the repair back. */
async function pullFromVaults(workspace: Workspace, again?: string[]): Promise<void> {
  const [{ pull }, { withVault }] = await Promise.all([import("../../vault/pull.ts"), import("../../vault/vault.ts")]);
  for (const settings of readVaults(workspace.machine)) {
    try {
      const { problems } = await withVault(workspace, settings, {}, (vault) => pull(vault, { again }));
      for (const { message } of problems) warn(message);
    } catch (error) {
      if (!(error instanceof CarryonError)) throw error;
      warn(`${error.message} A later \`carryon pull\` brings what that vault has of the damaged sessions.`);
    }
  }
}

async function offerToDiscard(report: RepairReport, machine: Machine): Promise<void> {
  const { confirm } = await import("@clack/prompts");
  const question = {
    output: process.stderr,
    message: "Delete the damaged file?",
    initialValue: report.lost.length === 0,
  };
  if ((await confirm(question)) === true) discard(report);
  else print(keptLine(report, machine));
}

export async function runRepair(machine: Machine, { json }: { json?: boolean }): Promise<number> {
  const pull = readVaults(machine).length > 0 ? pullFromVaults : undefined;
  const report = await withProgress("Repairing", (progress) => repair(machine, { pull, progress }));
  await withWorkspace(machine, "write", async ({ store: { archive } }) => {
    const holdsForgotten = archive.forgetting.isSweepDue();
    const shown = { ...report, kept: holdsForgotten ? undefined : report.kept };
    if (json) printJson({ ok: true, problems: [], checked: report.sessions, repair: shown });
    else print(...repairLines(report));
    if (holdsForgotten) {
      archive.forgetting.sweep();
      if (!json) print("The damaged file held something that you had Carryon forget, so it was deleted.");
    } else if (!json && isInteractive()) await offerToDiscard(report, machine);
    else if (!json) print(keptLine(report, machine));
  });
  return 0;
}
