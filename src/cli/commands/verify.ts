import { type VerifyReport, verify } from "../../archive/verify.ts";
import type { Machine } from "../../io/machine.ts";
import { CarryonError } from "../../log/errors.ts";
import { counted } from "../../log/text.ts";
import { pathNamedBy } from "../../sessions/resolve.ts";
import { readVaults } from "../../sessions/vaults.ts";
import { archivePath, withWorkspace, type Workspace } from "../../sessions/workspace.ts";
import type { CommandInput } from "../define.ts";
import { openSession } from "../open-session.ts";
import { withProgress } from "../present/progress.ts";
import { sessionIdOf } from "../session-id.ts";
import { paint, print, printJson, prose, terminalSafe, warn } from "../terminal.ts";

/** Loading a bundle verifies its hashes. An agent's file has none, so only unreadable lines are reported. */
async function verifyFile(workspace: Workspace, reference: string): Promise<VerifyReport> {
  const { info, damage } = await openSession(workspace, reference);
  const problems = damage.map(({ file, line, detail }) => ({
    session: info.id,
    kind: "source" as const,
    message: `${file}${line === undefined ? "" : `, line ${line}`}: ${detail}`,
  }));
  return { ok: problems.length === 0, problems, sessions: 1 };
}

async function verdictOn(workspace: Workspace, reference: string | undefined): Promise<VerifyReport> {
  const { archive } = workspace.store;
  if (reference === undefined) return withProgress("Checking", (progress) => verify(archive, undefined, progress));
  if ((await pathNamedBy(workspace, reference)) !== undefined) return verifyFile(workspace, reference);
  const id = await sessionIdOf(workspace, reference);
  if (await workspace.store.session(id)) return verify(archive, id);
  warn(`Session ${id} is not archived yet, so only its agent's file was read. Run \`carryon sync\`.`);
  return verifyFile(workspace, reference);
}

/** Reports damage that aborts the check as a finding instead of an error. */
function asVerdict(error: unknown): VerifyReport {
  if (!(error instanceof CarryonError && /damaged/.test(error.code))) throw error;
  const kind = error.code === "archive_damaged" ? "database" : "source";
  return { ok: false, problems: [{ kind, message: error.message.replace(/\.$/, "") }], sessions: 0 };
}

/** Forgetting a damaged session would also erase its good copy in a vault. */
const remedyFor = (machine: Machine): string =>
  readVaults(machine).length > 0
    ? `Run \`carryon push\` to save what is undamaged, move ${archivePath(machine)} away, and run \`carryon pull\`.`
    : "Restore a backup. Or, for an archived session that its agent still has, run `carryon forget ID` and then `carryon sync --again ID`.";

function printVerdict({ ok, problems, sessions, heads = [] }: VerifyReport, machine: Machine): void {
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
  print("", prose(`${counted(problems.length, "problem")}. ${remedyFor(machine)}`));
}

export async function run({ args: [reference], options, machine }: CommandInput<object>): Promise<number> {
  const verdict = await withWorkspace(machine, "read", (workspace) => verdictOn(workspace, reference)).catch(asVerdict);
  if (verdict.unfinishedErasure) warn("A `forget` was interrupted. Run `carryon sync` to overwrite what it left.");
  if (options.json) printJson({ ...verdict, sessions: undefined, checked: verdict.sessions });
  else printVerdict(verdict, machine);
  return verdict.ok ? 0 : 1;
}
