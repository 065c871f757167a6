import { join } from "node:path";
import type { HistoryEntry } from "../context/history.ts";
import type { Destination } from "../formats/agents/common/agent.ts";
import type { StartMode } from "../formats/agents/common/permissions.ts";
import { agentNamed } from "../formats/agents/registry.ts";
import { isSamePath } from "../io/paths.ts";
import { counted } from "../log/text.ts";
import type { LoadedSession } from "../sessions/load.ts";
import { isLocal } from "../sessions/provenance.ts";
import { titleOfReader } from "../sessions/readers.ts";
import type { Workspace } from "../sessions/workspace.ts";
import { listed } from "./arrival-note.ts";
import { absentChanges, type PendingChanges, pendingChanges } from "./changes/pending.ts";
import { filesThatDiffer } from "./edited-files.ts";
import { type EarlierAgent, type Instructions, instructionsFor } from "./instructions.ts";
import { forkWarnings } from "./latest-work.ts";
import { missingSkillsAndServers } from "./missing-skills.ts";
import { limitAtEnd, isInMidTurn, lostSinceArchived } from "./source-state.ts";
import { modeOf, startModeFor } from "./start-mode.ts";
import { mapPaths } from "./work-folder.ts";

/** What a move needs to know besides the history, from the folder, the archive and the agents' settings. */
export interface Surroundings {
  /** The folders that the history's paths refer to, where they are not `cwd`. */
  oldFolders: string[];
  instructions: Instructions;
  start: StartMode | undefined;
  changes: PendingChanges | undefined;
  /** For the user. */
  warnings: string[];
  /** For the model. */
  cautions: string[];
}

interface Move {
  source: LoadedSession;
  /** The sessions before it, oldest first. */
  before: LoadedSession[];
  branch: HistoryEntry[];
  isFork: boolean;
  target: Destination;
  isStopped?: boolean;
  cwd: string;
  /** The user named `cwd`. */
  isCwdGiven: boolean;
}

async function earlierAgents(workspace: Workspace, { source, before, cwd }: Move): Promise<EarlierAgent[]> {
  const earlier = new Map<string, EarlierAgent>();
  for (const session of [...before, source]) {
    const folder = (await isLocal(workspace, session)) ? (session.info.cwd ?? cwd) : undefined;
    // A start from a handoff has no sessions before it, but was given their instructions.
    for (const name of [before.length === 0 ? session.arrival?.agent : undefined, session.info.agent]) {
      const agent = agentNamed(name ?? "");
      if (agent) earlier.set(`${name} ${folder}`, { agent, folder });
    }
  }
  return [...earlier.values()];
}

export async function surroundingsOf(workspace: Workspace, move: Move): Promise<Surroundings> {
  const { machine, store } = workspace;
  const { source, before, branch, isFork, target, cwd } = move;
  const { id, agent, cwd: recorded } = source.info;
  const from = titleOfReader(agent);
  const { oldFolders, sessionFolders, sessionFolder, cautions } = await mapPaths(workspace, [...before, source], cwd);
  const earlier = await earlierAgents(workspace, move);
  const instructions = instructionsFor(machine, { branch, earlier, oldFolders }, target, cwd);
  const warnings = instructions.refused.map(({ name, reason }) => `${name} was not sent: ${reason}.`);
  const tell = (user: string, model: string): void => {
    warnings.push(user);
    cautions.push(model);
  };

  const ranHere = await isLocal(workspace, source);
  if (!ranHere && !move.isCwdGiven && recorded !== null && !isSamePath(recorded, cwd)) {
    warnings.push(
      `The session did not come from an agent's folder on this machine, so it opens in ${cwd} and not in ${recorded}. ` +
        "Choose another folder with --cwd DIR.",
    );
  }
  warnings.push(...(await forkWarnings(workspace, [...before, source], target)));
  if (!isFork && (move.isStopped || limitAtEnd(source.events))) {
    cautions.push(`${from} stopped at its usage limit, so the last request has no finished answer.`);
  } else if (!isFork && isInMidTurn(branch)) {
    tell(
      `The session is in mid-turn. If ${from} is still working, stop it first: what it does next is not in this copy.`,
      "It was moved in mid-turn: the last request has no finished answer, and the other agent may have done more since.",
    );
  }
  const lost = await lostSinceArchived(store, source);
  if (lost) {
    const count = counted(lost.count, "message");
    tell(
      `The session's file is shorter than its archived version, and lacks ${count} of it. To get that version back, ` +
        `move the file away and run: carryon restore ${id} --source-version ${lost.version}`,
      `Its file was shorter than an archived version, so the history above lacks ${count}.`,
    );
  }
  const changes = isFork ? undefined : await pendingChanges(workspace, source, cwd);
  const absent = absentChanges(changes);
  warnings.push(...absent.warnings);
  cautions.push(...absent.cautions);
  const named = changes ? [...changes.missing, ...changes.leftOut.map(({ path }) => path)] : [];
  const explained = new Set(named.map((path) => join(changes?.root ?? "", path)));
  const differing = filesThatDiffer(branch, sessionFolders, sessionFolder, explained);
  if (differing.length > 0) {
    tell(
      `Files that the session edited are not as it left them in ${sessionFolder}: ${listed(differing)}.`,
      `These files are not as its edits left them, so read them before you rely on them: ${listed(differing)}.`,
    );
  }
  const { skills, mcpServers } = missingSkillsAndServers(machine, earlier, target, cwd);
  for (const [kind, names] of Object.entries({ skills, "MCP servers": mcpServers })) {
    if (names.length === 0) continue;
    tell(`${target.title} lacks these ${kind}: ${listed(names)}.`, `You lack these ${kind}: ${listed(names)}.`);
  }

  const mode = modeOf(
    machine,
    { agent: source.info.agent, mode: source.mode },
    ranHere ? (recorded ?? cwd) : undefined,
  );
  const start = startModeFor(machine, target, cwd, mode);
  // Not every agent has a plan mode that tells its model so.
  if (mode === "plan") cautions.push("The session could only read and plan. Change nothing until the user says so.");
  return { oldFolders, instructions, start, changes, warnings, cautions };
}
