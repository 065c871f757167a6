// A leg is one run of one agent. These make its session ready, and say how to start it.
import type { Target } from "../formats/agents/common/agent.ts";
import type { Opening } from "../formats/agents/common/launcher.ts";
import type { Machine } from "../io/machine.ts";
import { CarryonError } from "../log/errors.ts";
import { executeMove, previewMove } from "../move/execute.ts";
import { launchCommand, type LaunchOptions, obstacleToPrompt, withLaunchFlags } from "../move/launch-options.ts";
import { type MoveOptions, type MovePlan, planMove } from "../move/plan.ts";
import { reloadWithFullBranch } from "../move/reload-branch.ts";
import { resumeInPlace } from "../move/resume.ts";
import { resumeModeFor } from "../move/start-mode.ts";
import type { LoadedSession } from "../sessions/load.ts";
import type { Workspace } from "../sessions/workspace.ts";

export const GO_ON = "Go on from where the work stopped.";

export interface Leg {
  agent: Target;
  /** Absent for a new session in an agent that chooses the id itself. */
  nativeId: string | undefined;
  cwd: string;
  command: string[];
  /** Its interface opens with a message. */
  isPrompted: boolean;
  /** The move that made its session. */
  plan?: MovePlan;
  warnings: string[];
}

export interface LegOptions extends Pick<MoveOptions, "cwd" | "invocation" | "keepSecrets" | "isStopped"> {
  launch: LaunchOptions;
  isUnattended: boolean;
  dryRun?: boolean;
}

/** Refuses a list of agents that could not carry the work through, before any is started. */
export function checkAgents(machine: Machine, agents: Target[], isUnattended: boolean): void {
  for (const [index, agent] of agents.entries()) {
    const refuse = (fault: string, remedy: string): never => {
      throw new CarryonError({ code: "usage", message: `${agent.title} ${fault}.`, remedy });
    };
    if (agents.indexOf(agent) < index) refuse("is named twice", "Name each agent once. The relay comes back to it.");
    const { launcher } = agent;
    const obstacle = launcher.unattended
      ? launcher.obstacleToUnattended?.(machine)
      : "it has no safe way to resume a session with no terminal";
    if (isUnattended && obstacle)
      refuse(`cannot be run unattended: ${obstacle}`, "Leave it out, or run the relay on a terminal.");
    if (!agent.turnState && index < agents.length - 1)
      refuse("can only come last, since Carryon cannot see its usage limit", "Move it to the end, or leave it out.");
  }
}

function commandFor(
  machine: Machine,
  { agent, cwd }: Pick<Leg, "agent" | "cwd">,
  session: { resume?: string; opening: Opening; words: string[]; flags: string[] },
  { launch, isUnattended }: LegOptions,
): Pick<Leg, "command" | "isPrompted"> {
  const { resume: nativeId, opening, words, flags } = session;
  if (!isUnattended || !agent.launcher.unattended) {
    const command = launchCommand(machine, agent, [...words, ...flags], launch, opening);
    return { command, isPrompted: launch.prompt !== undefined };
  }
  const run = { nativeId, flags: withLaunchFlags(agent, flags, launch), prompt: launch.prompt ?? GO_ON };
  return { command: agent.launcher.unattended(run, machine, cwd), isPrompted: false };
}

/** A new session, which starts as the agent's own settings say. */
export function newLeg(machine: Machine, agent: Target, options: LegOptions): Leg {
  const { cwd } = machine;
  const id = agent.newId(machine.now());
  const flags = agent.launcher.newSessionFlags?.(id);
  const session = { opening: "new" as const, words: [agent.program], flags: flags ?? [] };
  return { agent, nativeId: flags && id, cwd, ...commandFor(machine, { agent, cwd }, session, options), warnings: [] };
}

/** Goes on with a session: where it is if that is `agent`, and otherwise through an ordinary move. */
export async function nextLeg(
  workspace: Workspace,
  session: LoadedSession,
  agent: Target,
  options: LegOptions,
): Promise<Leg> {
  const { machine } = workspace;
  const isThere = session.info.agent === agent.name;
  const obstacle = !options.isUnattended && obstacleToPrompt(machine, agent, options.launch, { opening: "resumed" });
  const notices = obstacle ? [`${obstacle} Type "go on" there.`] : [];
  const starting = obstacle ? { ...options, launch: { ...options.launch, prompt: undefined } } : options;
  const resuming = (opening: Opening, nativeId: string, cwd: string, flags: string[] = []): Omit<Leg, "warnings"> => {
    const words = agent.resumeCommand(nativeId, agent.modelSettings(machine, cwd));
    const command = commandFor(machine, { agent, cwd }, { resume: nativeId, opening, words, flags }, starting);
    return { agent, nativeId, cwd, ...command };
  };
  const resumed = isThere && options.cwd === undefined ? resumeInPlace(machine, session) : undefined;
  if (resumed) {
    const start = resumeModeFor(machine, agent, resumed.cwd, session.mode);
    return { ...resuming("resumed", resumed.id, resumed.cwd, start?.flags), warnings: notices };
  }
  const source = await reloadWithFullBranch(workspace, session, undefined);
  const { cwd, invocation, keepSecrets, isStopped, launch } = options;
  const wanted = { target: agent, cwd, invocation, keepSecrets, isStopped, model: launch.model, keepsSeals: isThere };
  const plan = await planMove(workspace, source, wanted);
  const moved = options.dryRun ? previewMove(workspace, plan) : await executeMove(workspace, plan);
  return {
    ...resuming("moved", moved.id, moved.cwd, plan.start?.flags),
    plan,
    warnings: [...moved.warnings, ...notices],
  };
}
