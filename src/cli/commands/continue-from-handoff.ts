// `continue --in` an agent whose sessions cannot be written: it starts with the handoff as its first prompt.
import { type PromptStart, planPromptStart } from "../../continuity/fresh-start.ts";
import type { Startable } from "../../formats/agents/common/agent.ts";
import type { Machine } from "../../io/machine.ts";
import { findProgram } from "../../io/programs.ts";
import { CarryonError } from "../../log/errors.ts";
import { oneLine } from "../../log/text.ts";
import { sessionHolding } from "../../move/context-at.ts";
import { withPromptCommand } from "../../move/prompt-command.ts";
import { reloadWithFullBranch } from "../../move/reload-branch.ts";
import { workFolderFor } from "../../move/work-folder.ts";
import { saveLoadedSource } from "../../sessions/save-source.ts";
import { invocation, launch } from "../launch.ts";
import { warnOfDamage, withSession } from "../open-session.ts";
import { secretsReplaced } from "../present/move.ts";
import { print, printJson, printNotice, terminalSafe, warn } from "../terminal.ts";
import { appliedLines, applyIfWanted, type ChangeOptions } from "./continue-changes.ts";

interface Options extends ChangeOptions {
  cwd?: string;
  budget?: number;
  at?: string;
  json?: boolean;
  /** No session was named. */
  isLatestWork: boolean;
  willLaunch: boolean;
  warnings: string[];
}

const lessThanMove = ({ title }: Startable): string =>
  `This is less than a move. Carryon cannot write a session that ${title} would resume, so it gets the handoff as its first prompt, without the history.`;

function report(plan: PromptStart, applied: string[], { json, dryRun = false, willLaunch, ...options }: Options): void {
  const { agent, source, prompt, cwd, start, ledger, tokens, budget, secrets } = plan;
  const warnings = [...secretsReplaced(plan, { history: "handoff" }), ...plan.warnings, ...options.warnings];
  if (json) {
    const sizes = { tokens, budget, secrets: secrets.length };
    const outcome = { handoffOnly: true, prompt, cwd, mode: start?.mode, ledger, applied, dryRun, ...sizes };
    printJson({ agent: agent.name, source: source.info.id, ...outcome, warnings: [lessThanMove(agent), ...warnings] });
  } else {
    // Alone on stdout, so that it can be piped or pasted.
    if (!willLaunch) print(prompt);
    const mode = start ? ` in ${start.name}, which allows no more than the session had` : "";
    const opening = `${agent.title} in ${cwd}${mode}`;
    const next = willLaunch
      ? `Opening ${opening}.`
      : `${dryRun ? "Nothing was written. " : ""}Paste the prompt into ${opening}. At a terminal, Carryon opens it unless you add --no-launch or --dry-run.`;
    const lines = [
      `Handoff of "${oneLine(source.info.name ?? plan.title, 60)}"`,
      lessThanMove(agent),
      ...appliedLines(applied, dryRun),
      next,
    ];
    for (const line of lines) printNotice(terminalSafe(line));
  }
  for (const warning of warnings) warn(warning);
}

export async function continueFromHandoff(
  machine: Machine,
  reference: string,
  agent: Startable,
  options: Options,
): Promise<number> {
  const { at, dryRun, willLaunch } = options;
  if (willLaunch && !findProgram(agent.program, machine)) {
    throw new CarryonError({
      code: "agent_not_installed",
      message: `${agent.title} cannot be opened: there is no \`${agent.program}\` on the PATH. Nothing was written.`,
      remedy: `Install it with \`${agent.starter.installCommand}\`, or add --no-launch to print the prompt.`,
    });
  }
  const plan = await withSession(
    machine,
    dryRun ? "read" : "write",
    reference,
    async (workspace, opened) => {
      warnOfDamage(opened);
      const folder =
        options.cwd === undefined ? await workFolderFor(workspace, opened, options.isLatestWork) : undefined;
      const holding = at === undefined ? opened : await sessionHolding(workspace.store, opened, at);
      const source = await reloadWithFullBranch(workspace, holding, at);
      const wanted = { ...options, target: agent, cwd: options.cwd ?? folder?.cwd, invocation: invocation(machine) };
      let planned = await planPromptStart(workspace, source, wanted);
      const applied = await applyIfWanted(planned.changes, options);
      if (!dryRun) {
        if (applied.length > 0) planned = await planPromptStart(workspace, source, wanted);
        // The handoff's pointers lead into the archive.
        await saveLoadedSource(workspace.store, source);
        if (planned.changes?.missing.length === 0) await planned.changes.markApplied();
      }
      report(planned, applied, {
        ...options,
        warnings: [options.warnings, workspace.warning ?? [], folder?.notice ?? []].flat(),
      });
      return planned;
    },
    { despiteDamage: true },
  );
  return willLaunch ? withPromptCommand(plan, (command, input) => launch(command, plan.cwd, machine, input)) : 0;
}
