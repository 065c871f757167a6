import type { HistoryEntry } from "../context/history.ts";
import { buildHandoff, type WorkHistory, redactSecretsIn } from "../context/handoff/build.ts";
import type { Handoff, CommandRun } from "../context/handoff/types.ts";
import { statOf } from "../io/read-files.ts";
import { messageOf } from "../log/errors.ts";
import { workFolderFor } from "../move/work-folder.ts";
import type { LoadedSession } from "../sessions/load.ts";
import { projectRoot } from "../sessions/work-tree.ts";
import { folderToLookAt } from "../sessions/provenance.ts";
import type { Workspace } from "../sessions/workspace.ts";
import { staleIfChanged, type ProjectState, snapshotChanges } from "./drift.ts";
import { withProjectFiles } from "./files/read.ts";
import { Repository } from "./git.ts";
import { projectJournal } from "./journal.ts";
import { readProjectConfig } from "./project-config.ts";
import { workOf } from "./work.ts";

export interface HandoffSubject {
  /** Without one, the handoff holds only the project's notes, files and git state. */
  session?: LoadedSession;
  /** The project. By default the session's own, if that exists on this machine. */
  root?: string;
  /** The last event to cover. */
  leaf?: string;
}

export interface HandoffResult {
  handoff: Handoff;
  work: WorkHistory;
  /** The session's notes and checkpoints, and the project's. */
  journal: HistoryEntry[];
  project?: ProjectState;
  /** What in the project could not be read. The handoff does without it. */
  warnings: string[];
}

const NO_WORK: WorkHistory = { session: "", agent: "", branch: [], allEntries: [], journal: [], folders: [] };

/** The work tree that a session ran in or, if that is gone or elsewhere, the current one if it is of that project. */
export async function projectRootOf(workspace: Workspace, session: LoadedSession): Promise<string | undefined> {
  const cwd = (await workFolderFor(workspace, session, false))?.cwd ?? (await folderToLookAt(workspace, session));
  return cwd !== null && statOf(cwd)?.isDirectory() ? projectRoot(cwd) : undefined;
}

function mergeJournals(own: HistoryEntry[], project: HistoryEntry[]): HistoryEntry[] {
  const byId = new Map([...project, ...own].map((entry) => [entry.event.id, entry]));
  return [...byId.values()].sort((a, b) => a.event.at.localeCompare(b.event.at));
}

/** A handoff from the log and the repository, with no model and no network. */
export async function makeHandoff(workspace: Workspace, subject: HandoffSubject): Promise<HandoffResult> {
  const { session, leaf, root = session && (await projectRootOf(workspace, session)) } = subject;
  const work = session ? await workOf(workspace, session, leaf) : NO_WORK;
  const warnings: string[] = [];
  // As the work stood at an earlier event, the task had not yet ended.
  const until = leaf === undefined ? undefined : work.branch.at(-1)?.event.at;
  const applies = ({ event }: HistoryEntry): boolean =>
    !(until && event.type === "note" && event.endsTask && event.at > until);
  if (root === undefined) {
    const journal = work.journal.filter(applies);
    return { handoff: buildHandoff({ ...work, journal }), work, journal, warnings };
  }
  function attempt<Value>(read: () => Value): Value | undefined {
    try {
      return read();
    } catch (error) {
      warnings.push(messageOf(error));
      return undefined;
    }
  }

  const journal = mergeJournals(work.journal, await projectJournal(workspace, root)).filter(applies);
  const checks = attempt(() => readProjectConfig(root).checks);
  const logged = buildHandoff({ ...work, journal, checks });
  const repository = Repository.at(root, workspace.machine);
  const checkpoints = journal.flatMap(({ event }) => (event.type === "checkpoint" ? [event] : []));
  const changes = snapshotChanges(repository, checkpoints);
  const changesSince = (id?: string): string[] | undefined => attempt(() => changes(id));
  const checkpoint = checkpoints.at(-1);
  // Files that differ from a later checkpoint have also changed since any check before it.
  const baselineOf = ({ event, at = "" }: CommandRun): string | undefined =>
    checkpoint && at < checkpoint.at ? checkpoint.id : event;
  const changesAfter = (run: CommandRun): string[] | undefined =>
    changesSince(run.event) ?? changesSince(baselineOf(run));
  const handoff = {
    ...(attempt(() => withProjectFiles(logged, root)) ?? logged),
    checks: logged.checks.map((run) => (run.status === "passed" ? staleIfChanged(changesAfter(run), run) : run)),
    git: redactSecretsIn(repository?.state()),
  };
  return { handoff, work, journal, project: { root, repository, checkpoint, changesSince }, warnings };
}
