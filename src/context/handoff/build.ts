import { mapStrings, stringsIn } from "../../log/json.ts";
import { partsOf } from "../../log/parts.ts";
import { textOf } from "../../log/text.ts";
import type { HistoryEntry } from "../history.ts";
import { findSecrets, redactor } from "../secrets.ts";
import { checksIn, errorLine, foundNoMatch } from "./commands.ts";
import { changedFiles, filesRead, mayHaveEdited, markStale, runsOf, unfinishedCalls } from "./effects.ts";
import { type Inheritance, inherit } from "./inherit.ts";
import { commandsOf, type ToolUse, toolUsesOf } from "./tool-uses.ts";
import { type CommandRun, type Handoff, type HandoffItems, lastOfEach, noItems, observed } from "./types.ts";
import { addNotes, dropResolved } from "./notes.ts";
import { withoutRepeats } from "./repeats.ts";
import { type Redact, statementsOf } from "./statements.ts";
import { opensNewTask, type TaskEnd, taskEndsIn, whatOutlasts } from "./tasks.ts";

export interface WorkHistory {
  session: string;
  agent: string;
  /** The live conversation, from its root. */
  branch: HistoryEntry[];
  /** Every event in order, including sub-agents and abandoned branches, since their edits changed files too. */
  allEntries: HistoryEntry[];
  /** Notes and checkpoints, oldest first. */
  journal: HistoryEntry[];
  /** The folders that it ran in. */
  folders: string[];
  /** The sessions that it was moved through. */
  hops?: string[];
  inherited?: Inheritance;
  /** Commands that count as checks whatever they look like. */
  checks?: readonly string[];
}

/** How much of the newest tool output is scanned for secrets, which may later appear with nothing to identify them. */
const SCANNED_OUTPUT = 2_000_000;

function* scannedTexts(allEntries: HistoryEntry[], uses: ToolUse[]): Generator<string> {
  let room = SCANNED_OUTPUT;
  for (const { event } of allEntries.toReversed()) {
    if (event.type === "message" && !event.injected) yield textOf(event.parts);
    else if (room > 0 && event.type === "tool-result") {
      const text = textOf(partsOf(event)).slice(0, room);
      room -= text.length;
      yield text;
    }
  }
  yield* uses.flatMap(commandsOf);
}

/** Replaces the likely secrets in every string of a value. */
export function redactSecretsIn<Value>(value: Value): Value {
  const texts = stringsIn(value).filter((text) => text.length >= 12);
  return mapStrings(value, redactor(findSecrets(texts)));
}

function checkpointRuns(journal: HistoryEntry[]): CommandRun[] {
  return journal.flatMap((entry) =>
    (entry.event.type === "checkpoint" ? entry.event.checks : []).map(({ command, exitCode, output = "" }) => ({
      ...observed(command, entry),
      status: exitCode === 0 ? "passed" : "failed",
      exitCode,
      editedSince: false,
      output: exitCode === 0 ? undefined : errorLine(output),
    })),
  );
}

/**
 * One check is often run in several spellings. `npm test` did not pass if `npm test | tail` failed after it, and a run
 * whose exit code was hidden says nothing once there is a later one.
 */
function withoutContradictions(runs: CommandRun[]): CommandRun[] {
  const repeated = new Set<string>();
  const failedLater = new Set<string>();
  const checked = runs.toReversed().flatMap((run): CommandRun[] => {
    const checks = checksIn(run.text);
    const isSuperseded = run.isMasked && checks.every((check) => repeated.has(check));
    for (const check of checks) repeated.add(check);
    if (run.status === "failed") for (const check of checks) failedLater.add(check);
    if (isSuperseded) return [];
    return [
      run.status === "passed" && checks.some((check) => failedLater.has(check)) ? { ...run, status: "unknown" } : run,
    ];
  });
  return checked.reverse();
}

function addRuns(items: HandoffItems, uses: ToolUse[], taskUses: ToolUse[], work: WorkHistory): void {
  const edits = uses.filter(mayHaveEdited).map((use) => (use.result ?? use.entry).event.at);
  const inherited = work.inherited?.handoff;
  const editTimes = [...edits, ...(inherited?.files ?? []).map(({ at = "" }) => at)];
  const lastEdit = editTimes.reduce((a, b) => (a > b ? a : b), "");
  const recorded = checkpointRuns(work.journal).map((run) => (lastEdit > (run.at ?? "") ? markStale(run) : run));
  const before = [...items.checks, ...items.failures].map((run) => (edits.length > 0 ? markStale(run) : run));
  const logged = lastOfEach([...before, ...runsOf(taskUses)]);
  const byTime = (a: CommandRun, b: CommandRun): number => (a.at ?? "").localeCompare(b.at ?? "");
  const runs = withoutContradictions(recorded.length > 0 ? lastOfEach([...logged, ...recorded].sort(byTime)) : logged);
  const known = new Set([...(work.checks ?? []), ...[...items.checks, ...recorded].map(({ text }) => text)]);
  const isCheck = ({ text }: CommandRun): boolean => known.has(text) || checksIn(text).length > 0;
  items.checks = runs.filter(isCheck);
  items.failures = runs.filter(
    (run) => run.status === "failed" && !isCheck(run) && !foundNoMatch(run.text, run.exitCode),
  );
}

function addFailingCheckAsNext(items: HandoffItems): void {
  const failing = items.checks.findLast(({ status }) => status === "failed");
  // A check that failed before the task began is listed, but is not the task's next step.
  if (!failing || items.next.length > 0 || (failing.at ?? "") < (items.goal[0]?.at ?? "")) return;
  const { session, event, at, editedSince } = failing;
  const text = editedSince ? "Run the failing check again: files changed after it." : "Make the failing check pass.";
  items.next.push({ text, basis: "observed", session, event, at });
}

/** What the inherited handoff and the tasks that have ended in this branch leave to the present one. */
function earlierWork({ branch, inherited }: WorkHistory, ends: TaskEnd[], redact: Redact): HandoffItems {
  let items: HandoffItems = inherited?.handoff ?? noItems();
  if (inherited && !inherited.isSameTask && opensNewTask(branch.slice(0, ends[0]?.index))) {
    items = whatOutlasts(items, "replaced");
  }
  let start = 0;
  for (const { how, index } of ends) {
    items = whatOutlasts(inherit(items, statementsOf(branch.slice(start, index), redact)), how);
    start = index;
  }
  return items;
}

/** The tool calls from an entry of the branch on. */
function usesFrom(uses: ToolUse[], { branch, allEntries }: WorkHistory, start: number): ToolUse[] {
  const first = branch[start]?.event;
  if (start === 0 || !first) return start === 0 ? uses : [];
  const position = allEntries.findIndex(({ event }) => event === first);
  return uses.filter((use) => (position === -1 ? use.entry.event.at >= first.at : use.start >= position));
}

/** A handoff from the log alone. It holds no likely secret. */
export function buildHandoff(work: WorkHistory): Handoff {
  const { session, agent, branch, allEntries, journal, folders, inherited } = work;
  const uses = toolUsesOf(allEntries);
  // Redact before splitting or cutting text, because no rule recognises half a key.
  const redact = redactor(findSecrets(scannedTexts(allEntries, uses)));
  const ends = taskEndsIn(branch, journal, [session, ...(work.hops ?? [])]);
  const { index: start = 0, at: taskEndedAt = inherited?.handoff.taskEndedAt } = ends.at(-1) ?? {};
  const taskUses = usesFrom(uses, work, start);
  const own = statementsOf(branch.slice(start), redact);
  const isLive = new Set(branch.map(({ event }) => event));
  own.unfinished = [...unfinishedCalls(taskUses.filter(({ entry }) => isLive.has(entry.event))), ...own.unfinished];
  own.files = changedFiles(taskUses, folders);
  own.read = filesRead(taskUses, folders);
  const found = inherit(earlierWork(work, ends, redact), own);
  addNotes(found, journal, taskEndedAt);
  addRuns(found, uses, taskUses, { ...work, journal: journal.filter(({ event }) => event.at > (taskEndedAt ?? "")) });
  found.files = lastOfEach(found.files);
  const changed = new Set(found.files.map(({ text }) => text));
  found.read = lastOfEach(found.read).filter(({ text }) => !changed.has(text));
  // A note names an item by the words that the handoff showed, which had no secrets.
  const redacted = redactSecretsIn(mapStrings(found, redact));
  const retired = dropResolved(redacted, journal);
  const items = withoutRepeats(redacted);
  addFailingCheckAsNext(items);
  const last = branch.at(-1)?.event;
  const earlier = inherited ? [...inherited.handoff.previous, inherited.handoff.session] : [];
  const previous = [...new Set([...earlier, ...(work.hops ?? [])])].filter((id) => id && id !== session);
  return {
    session,
    agent,
    event: last?.id,
    at: last?.at,
    previous,
    taskEndedAt,
    retired,
    ...items,
  };
}
