import type { Conversation } from "../context/conversation.ts";
import { MIN_FIT_TOKENS } from "../context/fit.ts";
import type { HistoryEntry } from "../context/history.ts";
import { inOrderOfFate, Ledger } from "../context/ledger.ts";
import { budgetTooSmall, prepare, type PrepareOptions } from "../context/prepare.ts";
import type { HistoryMode } from "../context/select.ts";
import { tokensOf } from "../context/tokens.ts";
import type { ModelSettings, Target, WriteJob, WrittenSession } from "../formats/agents/common/agent.ts";
import type { StartMode } from "../formats/agents/common/permissions.ts";
import { agentNamed } from "../formats/agents/registry.ts";
import { CarryonError } from "../log/errors.ts";
import { partsOf } from "../log/parts.ts";
import { oneLine, textPart } from "../log/text.ts";
import type { LedgerLine } from "../log/types.ts";
import type { LoadedSession } from "../sessions/load.ts";
import { titleOfReader } from "../sessions/readers.ts";
import { prepareToSave } from "../sessions/save-source.ts";
import type { Workspace } from "../sessions/workspace.ts";
import { type Arrival, arrivalNote } from "./arrival-note.ts";
import { assumedWindow } from "./assumed-window.ts";
import type { PendingChanges } from "./changes/pending.ts";
import { checkStore } from "./check-store.ts";
import { forkPoint } from "./context-at.ts";
import { destinationOf } from "./destination.ts";
import { instructionLines } from "./instructions.ts";
import { type LaterTurns, laterTurnsOf } from "./later-turns.ts";
import { lineOfWork } from "./line-of-work.ts";
import { type SecretOptions, secretsFor } from "./secrets.ts";
import { surroundingsOf } from "./surroundings.ts";
import { openTodoList, type TodoList } from "./todo-list.ts";
import { unreadTextWarnings } from "./unread-text.ts";

export interface MoveOptions extends SecretOptions {
  target: Target;
  cwd?: string;
  budget?: number;
  /** The model that the target will be opened with, if not the one in its settings. */
  model?: string;
  history?: HistoryMode;
  /** Forks from this event instead of the live leaf. */
  at?: string;
  /** How the target's model can run Carryon, where plain `carryon` will not do. */
  invocation?: string;
  /** A copy within one agent keeps its sealed state, which a repair leaves out. */
  keepsSeals?: boolean;
  /** The source was seen to stop at a usage limit, which its log may not say. */
  isStopped?: boolean;
  /** The plan will only be shown. */
  dryRun?: boolean;
}

/** A move that is ready in memory. Nothing has been written. */
export interface MovePlan {
  source: LoadedSession;
  target: Target;
  job: WriteJob;
  written: WrittenSession;
  ledger: LedgerLine[];
  leaf: string | undefined;
  tokens: number;
  budget: number;
  /** The kinds of the likely secrets that were replaced, one entry a secret. */
  secrets: string[];
  /** The instruction files that came along. */
  instructions: string[];
  gained: LaterTurns[];
  /** Absent if the target starts as its own settings say. */
  start: StartMode | undefined;
  /** The uncommitted changes that the work made elsewhere. `warnings` names those that the folder lacks. */
  changes: PendingChanges | undefined;
  warnings: string[];
  /** More to record in the archive, once the source is in it. */
  afterWriting?(): Promise<void>;
}

const REPAIR = "a repaired copy leaves out sealed state, the usual cause of a refusal";

/** Gives foreign calls the target's own tools, and collects the names of those that have none. */
function translator(
  target: Target,
  settings: ModelSettings,
  gone: Set<string>,
  todos: TodoList | undefined,
): PrepareOptions["translate"] {
  const tools = target.toolsFor?.(settings) ?? target.tools;
  return (call, format) => {
    if (format === target.name) return undefined;
    const portable = agentNamed(format)?.tools.toPortable(call);
    const setsTodos =
      todos?.callId === call.id && todos.format === format && call.actions.some(({ steps }) => steps === todos.steps);
    const own = setsTodos ? tools.fromPlan(todos.steps) : portable && tools.fromPortable(portable);
    if (!own) gone.add(call.name);
    return own;
  };
}

function foreignTools(branch: HistoryEntry[], target: Target): string[] {
  const names = new Set<string>();
  for (const { event, format } of branch) {
    if (format !== target.name) for (const part of partsOf(event)) if (part.type === "tool-call") names.add(part.name);
  }
  return [...names].sort((a, b) => b.length - a.length);
}

export function openLedger({ bookkeeping, damage }: LoadedSession): Ledger {
  const ledger = new Ledger();
  const records = Object.values(bookkeeping).reduce((sum, count) => sum + count, 0);
  ledger.archive("bookkeeping record", records, "not a part of the conversation");
  ledger.archive("damaged line", damage.length, "could not be read whole");
  return ledger;
}

export const noteTurn = (at: string, text: string): Conversation["turns"][number] => ({
  role: "user",
  typed: false,
  at,
  parts: [textPart(text)],
});

export function nothingToMove({ info, damage }: LoadedSession): CarryonError {
  const cause = damage.length > 0 ? ` (${damage.length} of its lines could not be read)` : "";
  return new CarryonError({
    code: "empty_session",
    message: `Session ${info.id} holds no conversation${cause}. Nothing was written.`,
    remedy: "Run `carryon list` and choose another.",
  });
}

/** Selects, repairs, fits and writes the history, all in memory. */
export async function planMove(workspace: Workspace, source: LoadedSession, options: MoveOptions): Promise<MovePlan> {
  const { machine, store } = workspace;
  const { target } = options;
  const { info } = source;
  checkStore(target, machine);
  const { cwd, modelSettings, budget } = await destinationOf(workspace, source, options);
  if (!options.dryRun) await prepareToSave(store, source);
  const now = machine.now();
  const fork = options.at === undefined ? undefined : forkPoint(source, options.at);
  const line = await lineOfWork(store, source, { leaf: fork });
  const secrets = await secretsFor(target, [...line.hops.map((hop) => hop.session), source], options);
  const isRepair = info.agent === target.name && !options.keepsSeals;
  const { branch } = line;
  const surroundings = await surroundingsOf(workspace, {
    source,
    before: line.hops.map((hop) => hop.session),
    branch,
    isFork: fork !== undefined,
    isStopped: options.isStopped,
    target,
    cwd,
    isCwdGiven: options.cwd !== undefined,
  });
  const { oldFolders, cautions, start, warnings } = surroundings;

  let title = oneLine(info.name || info.title || `Moved from ${titleOfReader(info.agent)}`, 200);
  let instructions = surroundings.instructions.missing;
  const withoutSecrets = secrets?.redactorFor([title, ...instructions.map((file) => file.text)]) ?? String;
  instructions = instructions.map((file) => ({ ...file, text: withoutSecrets(file.text) }));
  const arrival: Arrival = {
    from: titleOfReader(info.agent),
    isRepair,
    session: info.id,
    cwd,
    oldFolders,
    goneTools: foreignTools(line.branch, target),
    wasCut: true,
    hasPointers: branch.some(({ event }) => event.type === "tool-result" && (event.cleared || event.spilled)),
    cautions,
    redacted: true,
    invocation: options.invocation,
    instructions,
    budget,
  };
  // The note depends on what is cut, so room is left for the longest that it could be.
  const reserved = tokensOf([noteTurn("", arrivalNote(arrival))]);
  if (budget - reserved < MIN_FIT_TOKENS) throw budgetTooSmall(Math.ceil((reserved + MIN_FIT_TOKENS) / 75) * 100);

  const gone = new Set<string>();
  const todos = openTodoList(branch);
  const { conversation, ledger, wasCut } = await prepare(line, {
    rules: target.rules(modelSettings),
    artifacts: line.artifacts,
    budget: budget - reserved,
    mode: options.history,
    translate: translator(target, modelSettings, gone, todos),
    redact: secrets?.redactorFor,
    withoutSeals: isRepair && !fork ? REPAIR : undefined,
    ledger: openLedger(source),
  });
  if (conversation.turns.length === 0) throw nothingToMove(source);
  const redacted = !!secrets?.found.length;
  const redact = secrets?.redactorFor([]) ?? String;
  // A title is cut from the first request, possibly through a key, which then escapes every rule.
  if (redacted) title = redact(title).replace(/(?<!\S)(?!\[REDACTED)\S{12,}…$/, "…");
  const note = redact(arrivalNote({ ...arrival, goneTools: [...gone], wasCut, redacted }));
  conversation.turns.push(noteTurn(now.toISOString(), note));

  const redactStep = secrets?.redactorFor(todos?.steps.map(({ text }) => text) ?? []) ?? String;
  const job: WriteJob = {
    conversation,
    nativeId: target.newId(now),
    title: title.toWellFormed(),
    cwd,
    now,
    modelSettings,
    mode: start?.mode,
    todos: todos?.steps.map((step) => ({ ...step, text: redactStep(step.text).toWellFormed() })),
  };
  return {
    source,
    target,
    job,
    written: target.write(job),
    ledger: inOrderOfFate([
      ...ledger,
      ...instructionLines({ ...surroundings.instructions, missing: instructions }, note),
    ]),
    leaf: line.leaf,
    tokens: tokensOf(conversation.turns),
    budget,
    secrets: secrets?.found.map(({ kind }) => kind) ?? [],
    instructions: instructions.map((file) => file.name),
    gained: await laterTurnsOf(workspace, line.hops),
    start,
    changes: surroundings.changes,
    warnings: [
      ...warnings,
      ...unreadTextWarnings(source),
      ...(wasCut ? assumedWindow(machine, target, modelSettings, budget) : []),
    ],
  };
}
