import { constants } from "node:os";
import type { Target } from "../../formats/agents/common/agent.ts";
import type { Machine } from "../../io/machine.ts";
import { findProgram } from "../../io/programs.ts";
import { CarryonError } from "../../log/errors.ts";
import { counted } from "../../log/text.ts";
import { latestWork } from "../../move/latest-work.ts";
import { checkPrompt, choosesMode, launchOptionsFor, withPromptHeld } from "../../move/launch-options.ts";
import { limitAtEnd } from "../../move/source-state.ts";
import { workFolderFor } from "../../move/work-folder.ts";
import { checkAgents, GO_ON, type Leg, type LegOptions, newLeg, nextLeg } from "../../relay/legs.ts";
import {
  type LegEnd,
  type LegReport,
  type NextStep,
  type RelayEnd,
  type RelayHost,
  runRelay,
} from "../../relay/relay.ts";
import { loadFromDisk } from "../../sessions/load.ts";
import { titleOfReader } from "../../sessions/readers.ts";
import { withWorkspaceDespiteDamage } from "../../sessions/despite-damage.ts";
import { requireTargetByInput } from "../agent-names.ts";
import { pullFirst } from "../auto-vault.ts";
import { countdown, sleepUntil } from "../countdown.ts";
import type { CommandInput } from "../define.ts";
import { isLeavingKey } from "../keys.ts";
import { invocation } from "../launch.ts";
import { warnOfDamage, withSession } from "../open-session.ts";
import { clockTime, limitText } from "../present/format.ts";
import { hasLosses } from "../present/ledger.ts";
import { laterTurnsWarnings, moveLines, resumeLine, secretsReplaced } from "../present/move.ts";
import { isInteractive, print, printJson, printNotice, warn } from "../terminal.ts";
import { usageError } from "../usage.ts";
import { runOnTerminal } from "./relay-terminal.ts";
import { runUnattended } from "./relay-unattended.ts";

interface Options {
  prompt?: string;
  model?: string;
  continue?: boolean;
  session?: string;
  unattended?: boolean;
  keepSecrets?: boolean;
  countdown: number;
  maxLegs: number;
  maxWait: number;
  dryRun?: boolean;
  json?: boolean;
}

const HOUR_MS = 3_600_000;

function checkInstalled(agents: Target[], machine: Machine, { dryRun }: Options): void {
  for (const { title, program, installCommand } of agents) {
    if (findProgram(program, machine)) continue;
    const message = `${title} is not installed: there is no \`${program}\` on the PATH.`;
    const remedy = `Install it with \`${installCommand}\`, or leave it out.`;
    if (!dryRun) throw new CarryonError({ code: "agent_not_installed", message, remedy });
    warn(message);
  }
}

async function firstLeg(machine: Machine, agent: Target, options: Options, legOptions: LegOptions): Promise<Leg> {
  if (!options.continue && options.session === undefined) return newLeg(machine, agent, legOptions);
  for (const warning of options.dryRun ? [] : await pullFirst(machine)) warn(warning);
  const reference =
    options.session ??
    (await withWorkspaceDespiteDamage(machine, "read", (workspace) => latestWork(workspace, undefined, warn)))?.id;
  if (reference === undefined) {
    const message = `No agent has a session in ${machine.cwd}.`;
    throw new CarryonError({ code: "session_not_found", message, remedy: "Leave out --continue to start a new one." });
  }
  return withSession(
    machine,
    options.dryRun ? "read" : "write",
    reference,
    async (workspace, session) => {
      warnOfDamage(session);
      const folder = await workFolderFor(workspace, session, options.session === undefined);
      const prompt = legOptions.launch.prompt ?? (limitAtEnd(session.events) ? GO_ON : undefined);
      const launch = { ...legOptions.launch, prompt };
      const leg = await nextLeg(workspace, session, agent, { ...legOptions, launch, cwd: folder?.cwd });
      if (leg.plan && choosesMode(agent, launch)) leg.plan.start = undefined;
      return { ...leg, warnings: [leg.warnings, folder?.notice ?? []].flat() };
    },
    { despiteDamage: true },
  );
}

/** Prints a leg's move. True if there is something in it to read before the agent takes the screen. */
function describeLeg({ plan, warnings: others }: Leg, isDryRun: boolean): boolean {
  const warnings = [
    ...(plan ? [...secretsReplaced(plan, {}), ...laterTurnsWarnings(plan), ...plan.warnings] : []),
    ...others,
  ];
  if (plan) process.stderr.write(`${moveLines(plan, isDryRun).join("\n")}\n`);
  for (const warning of warnings) warn(warning);
  return warnings.length > 0 || hasLosses(plan?.ledger ?? []);
}

async function waitFor({ agent, atMs }: NextStep, isUnattended: boolean, signal: AbortSignal): Promise<boolean> {
  if (atMs <= Date.now()) return !signal.aborted;
  printNotice(`Every agent is at its limit. ${agent.title} is next, at ${clockTime(atMs)}.`);
  if (isUnattended) return sleepUntil(atMs, signal);
  const text = (left: string): string => `${agent.title} goes on in ${left}. Esc quits.`;
  return countdown({ untilMs: atMs, text, signal, isWanted: isLeavingKey });
}

const ENDINGS: Partial<Record<RelayEnd, string>> = {
  "max-legs": "The relay has run as many legs as --max-legs allows.",
  "max-wait": "Every agent is at its limit for longer than --max-wait allows.",
  "no-session": "The agent is at its limit, and Carryon cannot tell which session is its own.",
};

function summarize(legs: LegReport[], ended: RelayEnd | undefined, agents: Target[]): void {
  const last = legs.at(-1);
  if (!last) return;
  printNotice(`The relay ran ${counted(legs.length, "leg")}:`);
  for (const [index, { agent, session, limit, status }] of legs.entries()) {
    const end = limit ? limitText(limit) : `exited with ${status}`;
    printNotice(`${index + 1}. ${titleOfReader(agent)}${session === null ? "" : `, session ${session}`}: ${end}`);
  }
  const reason = ended && ENDINGS[ended];
  if (reason) printNotice(reason);
  if (ended !== "exited" && last.session !== null)
    printNotice(`To go on: carryon relay ${agents.map(({ name }) => name).join(" ")} --session ${last.session}`);
}

/** Aborts, with the exit code as its reason, when Carryon is told to end. On a terminal Ctrl-C is the agent's. */
function stopSignal(isUnattended: boolean): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(name, () => {
      if (isUnattended || name !== "SIGINT") controller.abort(128 + constants.signals[name]);
    });
  }
  return controller.signal;
}

export async function run({ args, options, machine, passed = [] }: CommandInput<Options>): Promise<number> {
  const [first, ...others] = args.map(requireTargetByInput);
  if (!first) throw usageError("No agent was named.", "Name them in the order that you prefer, before any `--`.");
  const agents: [Target, ...Target[]] = [first, ...others];
  const { json = false, dryRun = false, keepSecrets, prompt } = options;
  const isUnattended = !!options.unattended || (dryRun && prompt === undefined ? false : json || !isInteractive());
  if (isUnattended && prompt === undefined)
    throw usageError("An unattended relay needs a task.", "Add --prompt TEXT, or run it on a terminal.");
  checkAgents(machine, agents, isUnattended);
  const optionsFor = (agent: Target, message: string | undefined): LegOptions => {
    const asked = agent === first ? { model: options.model, flags: passed } : { flags: [] };
    const launch = launchOptionsFor(machine, agent, { ...asked, prompt: message });
    return { launch, isUnattended, keepSecrets, dryRun, invocation: invocation(machine) };
  };
  // A fault in config.json shows now, not hours later.
  const later = new Map(agents.map((agent) => [agent, optionsFor(agent, GO_ON)]));
  const opening = options.continue || options.session !== undefined ? "resumed" : "new";
  if (!isUnattended) checkPrompt(machine, first, optionsFor(first, prompt).launch, { opening });
  checkInstalled(agents, machine, options);
  const leg = await firstLeg(machine, first, options, optionsFor(first, prompt));
  if (!isUnattended)
    leg.warnings.push(...agents.flatMap(({ launcher }) => launcher.hiddenLimitWarning?.(machine) ?? []));
  if (dryRun) {
    describeLeg(leg, true);
    const { command, cwd } = leg;
    if (json) printJson({ agents: agents.map(({ name }) => name), command, cwd, dryRun });
    else print(`Would open: ${resumeLine(leg, machine)}`, "Nothing was written.");
    return 0;
  }

  const signal = stopSignal(isUnattended);
  const countdownMs = options.countdown * 1000;
  const host: RelayHost = {
    async run(next, watcher, after) {
      if (describeLeg(next, false) && !isUnattended) {
        const text = (left: string): string => `Opening ${next.agent.title} in ${left}. Enter opens it now.`;
        await countdown({ untilMs: Date.now() + countdownMs, text, signal, isWanted: (key) => key === "\r" });
      }
      if (signal.aborted) return { status: Number(signal.reason), session: undefined };
      printNotice(`Opening ${next.agent.title}.`);
      const common = { leg: next, watcher, machine, signal };
      if (isUnattended) return runUnattended({ ...common, json });
      const open = (): Promise<LegEnd> => runOnTerminal({ ...common, after, countdownMs });
      return next.isPrompted ? withPromptHeld(machine, next.agent, next.nativeId, open) : open();
    },
    waitFor: (step) => waitFor(step, isUnattended, signal),
    handOver: (from, found, to) =>
      withWorkspaceDespiteDamage(machine, "write", async (workspace) => {
        const session = await loadFromDisk(workspace, { ...found, agent: from });
        warnOfDamage(session);
        const legOptions = later.get(to) ?? optionsFor(to, GO_ON);
        return nextLeg(workspace, session, to, { ...legOptions, isStopped: true });
      }),
  };
  const legs: LegReport[] = [];
  const bounds = { agents, maxLegs: options.maxLegs, maxWaitMs: options.maxWait * HOUR_MS };
  let ended: RelayEnd | undefined;
  try {
    ended = await runRelay(machine, leg, host, bounds, legs);
    if (signal.aborted) ended = "stopped";
  } finally {
    summarize(legs, ended, agents);
  }
  const lastStatus = legs.at(-1)?.status ?? 0;
  const status = ended === "stopped" ? Number(signal.reason ?? 130) : lastStatus || Number(ended !== "exited");
  if (json) printJson({ legs, ended, status });
  return status;
}
