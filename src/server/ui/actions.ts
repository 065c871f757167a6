import { ExportJob, type ExportOptions } from "../../archive/exchange/export.ts";
import { EXPORT_FORMATS } from "../../archive/exchange/export-formats.ts";
import type { SessionToExport } from "../../archive/exchange/outgoing.ts";
import { requireTarget, TARGETS } from "../../formats/agents/registry.ts";
import type { Machine } from "../../io/machine.ts";
import { findProgram } from "../../io/programs.ts";
import { typedCommand } from "../../io/typed-command.ts";
import { CarryonError, orUndefined } from "../../log/errors.ts";
import { sessionIdFor } from "../../log/ids.ts";
import { counted } from "../../log/text.ts";
import { executeMove, type Moved } from "../../move/execute.ts";
import { lineOfWork } from "../../move/line-of-work.ts";
import { type MovePlan, planMove } from "../../move/plan.ts";
import { reloadWithFullBranch } from "../../move/reload-branch.ts";
import { resumeInPlace } from "../../move/resume.ts";
import { workFolderFor } from "../../move/work-folder.ts";
import type { SessionRef } from "../../sessions/catalogue.ts";
import { type LoadedSession, loadSession, WHOLE } from "../../sessions/load.ts";
import { titleOfReader } from "../../sessions/readers.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import type { MovePreview, MoveRequest, MoveResult, MoveTarget } from "./protocol.ts";

export const targetsOn = (machine: Machine): MoveTarget[] =>
  TARGETS.map(({ name, program, installCommand }) => ({
    name,
    installCommand,
    isInstalled: findProgram(program, machine) !== undefined,
  }));

/** No shell has seen what was typed into the page. Windows copies a path with quotes around it. */
const typedFolder = (text: string, { home }: Machine): string =>
  text
    .trim()
    .replace(/^(["'])(.*)\1$/, "$2")
    .replace(/^~(?=$|[/\\])/, () => home);

export async function planFor(
  workspace: Workspace,
  session: LoadedSession,
  { agent, cwd, ...options }: MoveRequest & { invocation?: string },
): Promise<MovePlan> {
  const target = requireTarget(agent);
  const typed = typedFolder(cwd ?? "", workspace.machine);
  const found = typed ? undefined : await workFolderFor(workspace, session, false);
  const source = await reloadWithFullBranch(workspace, session, options.at);
  const plan = await planMove(workspace, source, { ...options, cwd: typed || found?.cwd, target });
  return found?.notice ? { ...plan, warnings: [found.notice, ...plan.warnings] } : plan;
}

const commandOf = ({ cwd, command }: Moved, machine: Machine): string => typedCommand(command, machine, cwd);

/** Undefined if the session cannot be resumed as it is. "Continue in…" then says why, or asks for a folder. */
export function resumeCommandOf(machine: Machine, session: LoadedSession): string | undefined {
  const resumed = orUndefined(() => resumeInPlace(machine, session));
  return resumed && commandOf(resumed, machine);
}

export function previewOf({ job, ledger, tokens, budget, secrets, gained, warnings: found }: MovePlan): MovePreview {
  const warnings = gained.map(
    ({ session, turns }) =>
      `The ${titleOfReader(session.agent)} session gained ${counted(turns, "turn")} after the work left it, which this move does not include.`,
  );
  return { cwd: job.cwd, ledger, tokens, budget, secrets, warnings: [...warnings, ...found] };
}

export async function move(workspace: Workspace, plan: MovePlan): Promise<MoveResult> {
  const moved = await executeMove(workspace, plan);
  const preview = previewOf(plan);
  return {
    ...preview,
    warnings: [...preview.warnings, ...moved.warnings],
    session: sessionIdFor(moved.agent, moved.id),
    command: commandOf(moved, workspace.machine),
  };
}

interface Exported {
  name: string;
  content: Blob;
  secrets: number;
  warnings: string[];
}

/** Made whole before it is sent, so that a failure is an error on the page and not half a file. */
export async function exportOf(
  workspace: Workspace,
  candidate: SessionRef,
  name: string,
  options: Pick<ExportOptions, "redact" | "keepSecrets"> = {},
): Promise<Exported> {
  const { store } = workspace;
  const format = EXPORT_FORMATS.get(name);
  if (!format) {
    const remedy = `Use one of: ${[...EXPORT_FORMATS.keys()].join(", ")}.`;
    throw new CarryonError({ code: "usage", message: "There is no such format.", remedy });
  }
  async function* sessions(): AsyncGenerator<SessionToExport> {
    const session = await loadSession(workspace, candidate, WHOLE);
    yield { store, session, line: await lineOfWork(store, session) };
  }
  const job = new ExportJob(workspace, sessions(), options);
  const pieces: (string | Uint8Array<ArrayBuffer>)[] = [];
  for await (const piece of format.write(job)) pieces.push(typeof piece === "string" ? piece : Uint8Array.from(piece));
  const { secrets, warnings } = job;
  return { name: candidate.id + format.extension, content: new Blob(pieces), secrets, warnings };
}
