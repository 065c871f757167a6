import { keptReports } from "../../archive/repair/report.ts";
import { type VerifyReport, verify } from "../../archive/verify.ts";
import { CarryonError } from "../../log/errors.ts";
import { counted } from "../../log/text.ts";
import { pathNamedBy } from "../../sessions/resolve.ts";
import { archivePath, withWorkspace, type Workspace } from "../../sessions/workspace.ts";
import { archiveDamaged } from "../../store/errors.ts";
import type { CommandInput } from "../define.ts";
import { openSession, sessionIdOf } from "../open-session.ts";
import { withProgress } from "../present/progress.ts";
import { keptLine, repairLines } from "../present/repair.ts";
import { paint, print, printJson, prose, terminalSafe, warn } from "../terminal.ts";

/** `isFile` is set if the verdict is on a file outside the archive. */
type Verdict = VerifyReport & { isFile?: boolean };

/** Loading a bundle verifies its hashes. An agent's file has none, so only unreadable lines are reported. */
async function verifyFile(workspace: Workspace, reference: string): Promise<Verdict> {
  const { info, damage } = await openSession(workspace, reference);
  const problems = damage.map(({ file, line, detail }) => ({
    session: info.id,
    kind: "source" as const,
    message: `${file}${line === undefined ? "" : `, line ${line}`}: ${detail}`,
  }));
  return { ok: problems.length === 0, problems, sessions: 1, isFile: true };
}

async function verdictOn(workspace: Workspace, reference: string | undefined): Promise<Verdict> {
  const { archive } = workspace.store;
  if (reference === undefined) return withProgress("Checking", (progress) => verify(archive, undefined, progress));
  if ((await pathNamedBy(workspace, reference)) !== undefined) return verifyFile(workspace, reference);
  const id = await sessionIdOf(workspace, reference);
  if (await workspace.store.session(id)) return verify(archive, id);
  warn(`Session ${id} is not archived yet, so only its agent's file was read. Run \`carryon sync\`.`);
  return verifyFile(workspace, reference);
}

/** Reports damage that aborts the check as a finding instead of an error. */
function asVerdict(error: unknown): Verdict {
  // A parser's message would quote the session.
  if (error instanceof SyntaxError) return asVerdict(archiveDamaged("a record cannot be read"));
  if (!(error instanceof CarryonError && /damaged/.test(error.code))) throw error;
  const kind = error.code === "archive_damaged" ? "database" : "source";
  return {
    ok: false,
    problems: [{ kind, message: error.message.replace(/\.$/, "") }],
    sessions: 0,
    isFile: kind === "source",
  };
}

const REMEDY = "Run `carryon verify --repair`.";

function printVerdict({ ok, problems, sessions, heads = [], isFile }: Verdict): void {
  for (const { chain, count, head } of heads.filter((each) => each.count > 0)) {
    print(
      `Head of ${chain === 0 ? "the journal" : `reading ${chain}`}, after ${counted(count, "event")}:`,
      `  ${terminalSafe(head)}`,
    );
  }
  if (ok)
    return print(
      sessions === 0
        ? "The archive is empty. `carryon sync` fills it."
        : `Checked ${counted(sessions, "session")}: no damage.`,
    );
  for (const { session, message } of problems)
    print(`${paint("red", terminalSafe(session ?? "Damage"))}: ${terminalSafe(message)}.`);
  print("", prose(`${counted(problems.length, "problem")}. ${isFile ? "" : REMEDY}`.trim()));
}

interface Options {
  repair?: boolean;
}

export async function run({ args: [reference], options, machine }: CommandInput<Options>): Promise<number> {
  const verdict = await withWorkspace(machine, "read", (workspace) => verdictOn(workspace, reference)).catch(asVerdict);
  const { isFile, sessions, ...shown } = verdict;
  if (options.repair && !verdict.ok && !isFile) return (await import("./verify-repair.ts")).runRepair(machine, options);
  if (verdict.unfinishedErasure) warn("A `forget` was interrupted. Run `carryon sync` to finish it.");
  const kept = reference === undefined ? keptReports(archivePath(machine)) : [];
  if (options.json) printJson({ ...shown, checked: sessions, repair: kept.at(-1) });
  else {
    printVerdict(verdict);
    for (const report of kept) print("", "An earlier repair:", ...repairLines(report), keptLine(report, machine));
  }
  if (options.repair && !verdict.ok) warn("Only the archive can be repaired, not another program's file or a bundle.");
  return verdict.ok ? 0 : 1;
}
