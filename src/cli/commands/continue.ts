import type { HistoryMode } from "../../context/select.ts";
import { type Agent, isStartable, type Target } from "../../formats/agents/common/agent.ts";
import type { Machine } from "../../io/machine.ts";
import { findProgram } from "../../io/programs.ts";
import { statOf } from "../../io/read-files.ts";
import { CarryonError } from "../../log/errors.ts";
import { sessionIdFor } from "../../log/ids.ts";
import { oneLine } from "../../log/text.ts";
import { absentChanges, pendingChanges } from "../../move/changes/pending.ts";
import { sessionHolding } from "../../move/context-at.ts";
import { executeMove, type Moved, previewMove } from "../../move/execute.ts";
import { forkWarningsFor, latestWork, ownRequests } from "../../move/latest-work.ts";
import {
  checkPrompt,
  choosesMode,
  launchCommand,
  launchOptionsFor,
  withPromptHeld,
} from "../../move/launch-options.ts";
import { type MovePlan, planMove } from "../../move/plan.ts";
import { reloadWithFullBranch } from "../../move/reload-branch.ts";
import { resumeInPlace } from "../../move/resume.ts";
import { workFolderFor } from "../../move/work-folder.ts";
import { withWorkspaceDespiteDamage } from "../../sessions/despite-damage.ts";
import { type LoadedSession, loadSession } from "../../sessions/load.ts";
import { Project } from "../../sessions/project.ts";
import { isLocal } from "../../sessions/provenance.ts";
import { recordRepositories } from "../../sessions/record-repositories.ts";
import { resolveSession } from "../../sessions/resolve.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import { ignoreDamage } from "../../store/errors.ts";
import { findAgentByInput, requireTargetByInput, TARGET_NAMES } from "../agent-names.ts";
import { pullFirst } from "../auto-vault.ts";
import { resolveCitation } from "../citations.ts";
import type { CommandInput } from "../define.ts";
import { waitForEnter } from "../keys.ts";
import { invocation, launch } from "../launch.ts";
import { warnOfDamage, withSession } from "../open-session.ts";
import { hasLosses } from "../present/ledger.ts";
import { laterTurnsWarnings, moveLines, resumeLine, secretsReplaced } from "../present/move.ts";
import { isInteractive, paint, print, printJson, terminalSafe, warn } from "../terminal.ts";
import { usageError } from "../usage.ts";
import { appliedLines, applyIfWanted } from "./continue-changes.ts";

interface Options {
  in?: string;
  model?: string;
  prompt?: string;
  yes?: boolean;
  cwd?: string;
  budget?: number;
  history?: HistoryMode | "handoff";
  at?: string;
  redact?: boolean;
  keepSecrets?: boolean;
  applyChanges?: boolean;
  /** Not a flag: a copy that only changes the folder is no repair. */
  keepsSeals?: boolean;
  dryRun?: boolean;
  launch: boolean;
  json?: boolean;
}

const picker = (): Promise<typeof import("../picker/questions.ts")> => import("../picker/questions.ts");
const canAsk = ({ json }: Options): boolean => !json && isInteractive();

const notInstalled = ({ title, program, installCommand }: Target): { message: string; remedy: string } => ({
  message: `${title} is not installed: there is no \`${program}\` on the PATH.`,
  remedy: `Install it with \`${installCommand}\``,
});

async function chooseSession(
  workspace: Workspace,
  target: Agent | undefined,
  { history, dryRun }: Options,
): Promise<string> {
  const { machine } = workspace;
  if (target) {
    // A clean start is as useful in the same agent as in another.
    const latest = await latestWork(workspace, history === "handoff" ? undefined : target, warn);
    if (latest) return latest.id;
  } else {
    const project = await Project.open(workspace, machine.cwd, { withNested: true });
    const lines = await (await import("../picker/lines.ts")).linesOfWork(project, warn);
    if (lines.length > 0)
      return (await (await import("../picker/pick-session.ts")).pickSession(lines, machine, !dryRun)).id;
  }
  throw new CarryonError({
    code: "session_not_found",
    message: target ? `No agent has a session in ${machine.cwd}.` : "There is no session on this machine yet.",
    remedy: target
      ? "Go to the project's folder, or name a session from `carryon list`."
      : "Run `carryon demo` to see a move, or `carryon doctor` to see where Carryon looks.",
  });
}

/** Whether an option asks for something that only a new session can have. */
const needsCopy = ({ cwd, budget, history = "live", at, redact, keepSecrets }: Options): boolean =>
  history !== "live" || [cwd, budget, at, redact, keepSecrets].some((option) => option !== undefined);

/** If nothing was typed in a moved copy, repeating the move starts from the original session. */
async function originalIfCopyUnused(workspace: Workspace, session: LoadedSession): Promise<LoadedSession> {
  const from = session.arrival?.session;
  if (from === undefined || ownRequests(session).length > 0 || !(await workspace.store.session(from))) return session;
  return loadSession(workspace, await resolveSession(workspace, from));
}

/** Asks a person at a terminal about a folder that is gone. */
async function askForFolder(
  workspace: Workspace,
  source: LoadedSession,
  options: Options,
): Promise<string | undefined> {
  const { machine } = workspace;
  const { cwd } = source.info;
  if (!canAsk(options) || cwd === null || !(await isLocal(workspace, source)) || statOf(cwd)) return undefined;
  const isWanted = await (await picker()).askYes(`${cwd} does not exist here. Continue in ${machine.cwd}?`);
  return isWanted ? machine.cwd : undefined;
}

async function plan(workspace: Workspace, source: LoadedSession, target: Target, options: Options): Promise<MovePlan> {
  const { history } = options;
  const wanted = { ...options, target, invocation: invocation(workspace.machine) };
  if (history === "handoff") {
    return (await import("../../continuity/fresh-start.ts")).planFreshStart(workspace, source, wanted);
  }
  return planMove(workspace, source, { ...wanted, history });
}

/** `applied` names the files that got the uncommitted changes. */
type Outcome = Moved & { applied: string[] };

function report(moved: Outcome, planned: MovePlan, options: Options, machine: Machine, willLaunch: boolean): void {
  const { tokens, budget, secrets, source } = planned;
  if (options.json)
    printJson({
      ...moved,
      session: sessionIdFor(moved.agent, moved.id),
      source: source.info.id,
      tokens,
      budget,
      secrets: secrets.length,
      mode: planned.start?.mode,
      dryRun: !!options.dryRun,
    });
  else print(...moveLines(planned, !!options.dryRun));
  for (const warning of moved.warnings) warn(warning);
  if (!options.json) printNextStep(moved, options, machine, willLaunch);
}

function reportResume(
  resumed: Outcome,
  session: LoadedSession,
  options: Options,
  machine: Machine,
  willLaunch: boolean,
): void {
  const { id, agent, name, title } = session.info;
  const unchanged = { session: id, source: id, tokens: 0, budget: 0, secrets: 0, dryRun: !!options.dryRun };
  if (options.json) printJson({ ...resumed, ...unchanged, resumed: true });
  else
    print(
      terminalSafe(
        `The latest work, "${oneLine(name ?? title, 60)}", is already in ${requireTargetByInput(agent).title}.`,
      ),
    );
  for (const warning of resumed.warnings) warn(warning);
  if (!options.json) printNextStep(resumed, options, machine, willLaunch);
}

function printNextStep(moved: Outcome, options: Options, machine: Machine, willLaunch: boolean): void {
  for (const line of appliedLines(moved.applied, !!options.dryRun)) print(terminalSafe(line));
  const next = paint("cyan", resumeLine(moved, machine));
  print(options.dryRun ? "Nothing was written." : willLaunch ? `Opening: ${next}` : `Resume it with: ${next}`);
}

/** The agent to continue in, or undefined if the picker should ask. */
function targetOf(named: string | undefined, options: Options): Target | undefined {
  if (options.in !== undefined) return requireTargetByInput(options.in);
  const meant = findAgentByInput(named ?? "");
  if (meant)
    throw usageError(`${meant.title} is an agent, not a session.`, `Run \`carryon continue --in ${meant.name}\`.`);
  if (canAsk(options)) return undefined;
  throw usageError("No agent was named to continue in.", `Add --in with one of: ${TARGET_NAMES.join(", ")}.`);
}

export async function run(input: CommandInput<Options>): Promise<number> {
  const {
    args: [given],
    options: flags,
    machine,
    cited,
    passed = [],
  } = input;
  const { session: named, event: at } = resolveCitation(given, flags.at ?? cited);
  const options = { ...flags, at };
  const startable = [findAgentByInput(options.in ?? "") ?? []].flat().find(isStartable);
  const asked = startable ? undefined : targetOf(named, options);
  if (startable && (options.model !== undefined || options.prompt !== undefined || passed.length > 0)) {
    const message = `${startable.title} starts from a handoff, and takes no --model, --prompt or flags from Carryon.`;
    throw usageError(message, "Leave them out, and set them in the agent.");
  }
  const willLaunch = options.launch && !options.dryRun && canAsk(options);
  const pullWarnings = options.dryRun ? [] : await pullFirst(machine);
  // Told at once: they may be why no session is found, and a person may be about to choose one.
  if (!options.json) for (const warning of pullWarnings.splice(0)) warn(warning);
  const reference =
    named ??
    (await withWorkspaceDespiteDamage(machine, "read", (workspace) =>
      chooseSession(workspace, startable ?? asked, options),
    ));
  const ask = canAsk(options) ? async (question: string) => (await picker()).askYes(question) : undefined;
  if (startable) {
    const wanted = { ...options, ask, willLaunch, isLatestWork: named === undefined, warnings: pullWarnings };
    return (await import("./continue-from-handoff.ts")).continueFromHandoff(machine, reference, startable, wanted);
  }

  const move = async (workspace: Workspace, opened: LoadedSession): Promise<Moved> => {
    warnOfDamage(opened);
    const target = asked ?? (await (await picker()).pickAgent(opened.info.agent, machine));
    const launching = launchOptionsFor(machine, target, { ...options, flags: passed });
    checkPrompt(machine, target, launching, { opening: "resumed", isPrinted: !willLaunch && !options.dryRun });
    const missing = findProgram(target.program, machine) ? undefined : notInstalled(target);
    if (missing && willLaunch) {
      const remedy = `${missing.remedy}, or add --no-launch to write the session anyway.`;
      throw new CarryonError({
        code: "agent_not_installed",
        message: `${missing.message} Nothing was written.`,
        remedy,
      });
    }
    const isThere = named === undefined && asked?.name === opened.info.agent;
    const isLatestWork = named === undefined && asked !== undefined;
    const folder = options.cwd === undefined ? await workFolderFor(workspace, opened, isLatestWork) : undefined;
    const notices = [pullWarnings, folder?.notice ?? [], missing ? `${missing.message} ${missing.remedy}.` : []].flat();
    const isAsItWas = isThere && !needsCopy(options);
    const resumed = isAsItWas && !folder ? resumeInPlace(machine, opened) : undefined;
    if (resumed) {
      const pending = await pendingChanges(workspace, opened, resumed.cwd);
      const applied = await applyIfWanted(pending, { ...options, ask });
      if (applied.length > 0 && !options.dryRun) await pending?.markApplied();
      const { warnings } = absentChanges(pending && applied.length > 0 ? { ...pending, missing: [] } : pending);
      const forks = await forkWarningsFor(workspace, opened, target);
      const command = launchCommand(machine, target, resumed.command, launching, "resumed");
      const outcome = { ...resumed, command, applied, warnings: [...warnings, ...forks, ...notices] };
      reportResume(outcome, opened, options, machine, willLaunch);
      return outcome;
    }
    const latest = isThere && needsCopy(options) ? await originalIfCopyUnused(workspace, opened) : opened;
    const holding = at === undefined ? latest : await sessionHolding(workspace.store, latest, at);
    const source = await reloadWithFullBranch(workspace, holding, at);
    const cwd = options.cwd ?? folder?.cwd ?? (await askForFolder(workspace, source, options));
    const wanted = { ...options, cwd, model: launching.model, keepsSeals: isAsItWas && folder !== undefined };
    // Planned first, so that a move that cannot be made changes no file, and again with the files as they then are.
    let planned = await plan(workspace, source, target, wanted);
    const applied = await applyIfWanted(planned.changes, { ...options, ask });
    if (applied.length > 0 && !options.dryRun) planned = await plan(workspace, source, target, wanted);
    if (applied.length > 0 && options.dryRun && planned.changes) {
      const [notApplied] = absentChanges(planned.changes).warnings;
      planned.warnings = planned.warnings.filter((warning) => warning !== notApplied);
    }
    const moved = options.dryRun ? previewMove(workspace, planned) : await executeMove(workspace, planned);
    const known = options.dryRun ? [] : (folder?.project.formerNames ?? []);
    if (known.length > 0) await recordRepositories(workspace, { known }).catch(ignoreDamage);
    const command = launchCommand(machine, target, moved.command, launching, "moved");
    const warnings = [...secretsReplaced(planned, options), ...laterTurnsWarnings(planned), ...planned.warnings];
    const outcome = { ...moved, command, applied, warnings: [...warnings, ...moved.warnings, ...notices] };
    if (choosesMode(target, launching)) planned.start = undefined;
    report(outcome, planned, options, machine, willLaunch);
    return outcome;
  };
  const moved = await withSession(machine, options.dryRun ? "read" : "write", reference, move, { despiteDamage: true });
  if (!willLaunch) return 0;
  // Most agents clear the screen as they open.
  const hasNews = hasLosses(moved.ledger) || moved.warnings.length > 0;
  if (hasNews && !options.yes && !(await waitForEnter("Enter opens it. Esc leaves it for later."))) return 130;
  const open = (): Promise<number> => launch(moved.command, moved.cwd, machine);
  return options.prompt === undefined
    ? open()
    : withPromptHeld(machine, requireTargetByInput(moved.agent), moved.id, open);
}
