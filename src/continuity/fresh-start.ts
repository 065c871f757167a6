import type { Turn } from "../context/conversation.ts";
import { redactSecretsIn } from "../context/handoff/build.ts";
import { DEFAULT_BYTES, MIN_BYTES, renderHandoff } from "../context/handoff/render.ts";
import { HANDOFF_LISTS } from "../context/handoff/types.ts";
import { inOrderOfFate } from "../context/ledger.ts";
import { budgetTooSmall } from "../context/prepare.ts";
import { tokensOf } from "../context/tokens.ts";
import type { Destination, Startable, Target } from "../formats/agents/common/agent.ts";
import { oneLine, textOf } from "../log/text.ts";
import { arrivalNote } from "../move/arrival-note.ts";
import { forkPoint } from "../move/context-at.ts";
import { destinationOf, folderFor } from "../move/destination.ts";
import { instructionLines } from "../move/instructions.ts";
import { lineOfWork } from "../move/line-of-work.ts";
import { type MoveOptions, type MovePlan, noteTurn, nothingToMove, openLedger } from "../move/plan.ts";
import { asPlainPrompt } from "../move/prompt-command.ts";
import { surroundingsOf } from "../move/surroundings.ts";
import type { LoadedSession } from "../sessions/load.ts";
import { titleOfReader } from "../sessions/readers.ts";
import { projectRoot } from "../sessions/work-tree.ts";
import type { Workspace } from "../sessions/workspace.ts";
import { makeHandoff } from "./handoff.ts";
import { rememberInheritance } from "./work.ts";

/** No hook limits this text, so it has more room than a briefing. */
const MAX_BYTES = 2 * DEFAULT_BYTES;
/** Room for the handoff and the instructions that come along, in a model of which nothing is known. */
const PROMPT_TOKENS = 24_000;

type StartOptions<Agent> = Omit<MoveOptions, "history" | "target"> & { target: Agent };

/** What every start from a handoff has, however it reaches the agent. */
type HandoffPlan = Omit<MovePlan, "target" | "job" | "written"> & { turns: Turn[]; title: string; cwd: string };

/** A start with the handoff as the first prompt, in an agent whose sessions cannot be written. */
export type PromptStart = HandoffPlan & { agent: Startable; prompt: string };

async function planHandoff(
  workspace: Workspace,
  source: LoadedSession,
  options: StartOptions<Destination>,
  { cwd, budget }: { cwd: string; budget: number },
): Promise<HandoffPlan> {
  const { machine } = workspace;
  const { target } = options;
  const { info } = source;
  const now = machine.now();
  const leaf = options.at === undefined ? undefined : forkPoint(source, options.at);
  const { handoff, work } = await makeHandoff(workspace, { session: source, root: projectRoot(cwd), leaf });
  if (HANDOFF_LISTS.every((name) => handoff[name].length === 0)) throw nothingToMove(source);

  const { hops } = await lineOfWork(workspace.store, source, { leaf });
  const surroundings = await surroundingsOf(workspace, {
    source,
    before: hops.map((hop) => hop.session),
    branch: work.branch,
    isFork: leaf !== undefined,
    target,
    cwd,
    isCwdGiven: options.cwd !== undefined,
  });
  const { oldFolders, cautions, start, warnings } = surroundings;
  const instructions = redactSecretsIn(surroundings.instructions.missing);
  const note = arrivalNote({
    from: titleOfReader(info.agent),
    isRepair: false,
    session: info.id,
    cwd,
    oldFolders,
    cautions,
    goneTools: [],
    wasCut: true,
    redacted: JSON.stringify(handoff).includes("[REDACTED:"),
    invocation: options.invocation,
    instructions,
    budget,
  });
  const turnsIn = (bytes: number): Turn[] =>
    [renderHandoff(handoff, { budget: bytes }).text, note].map((text) => noteTurn(now.toISOString(), text));
  let turns = turnsIn(MAX_BYTES);
  for (let bytes = MAX_BYTES; tokensOf(turns) > budget; turns = turnsIn(bytes)) {
    if (bytes === MIN_BYTES) throw budgetTooSmall(Math.ceil(tokensOf(turns) / 75) * 100);
    bytes = Math.max(MIN_BYTES, Math.floor(bytes * 0.8));
  }

  const ledger = openLedger(source);
  for (const event of source.events) ledger.open(event, "the handoff stands for it");
  // Taken from the redacted handoff. A session's own title may end in part of a key, which no rule would find.
  const title = oneLine(handoff.goal[0]?.text ?? `Handed over from ${titleOfReader(info.agent)}`, 200).toWellFormed();
  return {
    source,
    turns,
    title,
    cwd,
    ledger: inOrderOfFate([
      ...ledger.lines(),
      ...instructionLines({ ...surroundings.instructions, missing: instructions }, note),
    ]),
    // With no leaf, a later move does not bring back the history that this one set aside.
    leaf: undefined,
    tokens: tokensOf(turns),
    budget,
    secrets: [...new Set(JSON.stringify(turns).match(/(?<=\[REDACTED:)[\w-]+/g))],
    instructions: instructions.map(({ name }) => name),
    gained: [],
    start,
    changes: surroundings.changes,
    warnings,
    afterWriting: () => rememberInheritance(workspace, work),
  };
}

/** A move that carries the handoff in place of the history. */
export async function planFreshStart(
  workspace: Workspace,
  source: LoadedSession,
  options: StartOptions<Target>,
): Promise<MovePlan> {
  const { target } = options;
  const { modelSettings, ...destination } = await destinationOf(workspace, source, options);
  const { turns, title, cwd, ...plan } = await planHandoff(workspace, source, options, destination);
  const now = workspace.machine.now();
  const conversation = { turns, artifacts: new Map() };
  const job = { conversation, nativeId: target.newId(now), title, cwd, now, modelSettings, mode: plan.start?.mode };
  return { ...plan, target, job, written: target.write(job) };
}

export async function planPromptStart(
  workspace: Workspace,
  source: LoadedSession,
  options: StartOptions<Startable>,
): Promise<PromptStart> {
  const { target: agent, budget = PROMPT_TOKENS } = options;
  const cwd = await folderFor(workspace, source, options.cwd);
  const plan = await planHandoff(workspace, source, options, { cwd, budget });
  // Plain words come first, since a `-`, `/` or `!` there would be read as an option or a command.
  const texts = [`Carry on with this work: ${plan.title}`, ...plan.turns.map(({ parts }) => textOf(parts))];
  return { ...plan, agent, prompt: asPlainPrompt(texts.join("\n\n")) };
}
