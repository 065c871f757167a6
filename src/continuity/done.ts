// `carryon done`: ends the project's present task, so that the next briefing holds only what outlasts it.
import { doneNotes } from "../context/handoff/tasks.ts";
import type { Handoff } from "../context/handoff/types.ts";
import { CarryonError } from "../log/errors.ts";
import type { Pointer } from "../log/types.ts";
import type { LoadedSession } from "../sessions/load.ts";
import type { Workspace } from "../sessions/workspace.ts";
import { lastWorkIn } from "./briefing.ts";
import { refreshProgressFile } from "./files/write.ts";
import { makeHandoff } from "./handoff.ts";
import { recordInJournal } from "./journal.ts";
import { checkNoteSize } from "./notes.ts";
import { type ListedItem, statedItems } from "./resolve.ts";

export interface TaskChange {
  /** The note that records it. Absent if there was no task to end. */
  note?: Pointer;
  /** The claims that left the briefing, that came back into it, and that stay. */
  ended: ListedItem[];
  restored: ListedItem[];
  kept: ListedItem[];
  /** PROGRESS.md, if Carryon keeps it and it changed. */
  updated?: string;
  warnings: string[];
}

const identity = ({ list, text }: ListedItem): string => `${list} ${text}`;

function onlyIn(items: ListedItem[], others: ListedItem[]): ListedItem[] {
  const known = new Set(others.map(identity));
  return items.filter((item) => !known.has(identity(item)));
}

async function changeSince(
  before: Handoff,
  workspace: Workspace,
  subject: { root: string; session?: LoadedSession },
  note: Pointer,
): Promise<TaskChange> {
  const { handoff, warnings } = await makeHandoff(workspace, subject);
  const itemsOf = (each: Handoff): ListedItem[] => statedItems(each).filter(({ event }) => event !== note.event);
  const [was, is] = [itemsOf(before), itemsOf(handoff)];
  const [ended, restored] = [onlyIn(was, is), onlyIn(is, was)];
  // With a warning, the file could not be read.
  const updated = warnings.length === 0 ? await refreshProgressFile(subject.root, handoff) : undefined;
  return { note, ended, restored, kept: onlyIn(is, restored), updated, warnings };
}

function hasTask(handoff: Handoff): boolean {
  const { goal, next, unfinished, blockers, findings, progress, said, files, failures } = handoff;
  return [goal, next, unfinished, blockers, findings, progress, said, files, failures].flat().some(({ file }) => !file);
}

export async function endTask(
  workspace: Workspace,
  root: string,
  summary = "",
  named?: LoadedSession,
): Promise<TaskChange> {
  checkNoteSize(summary);
  const session = named ?? (await lastWorkIn(workspace, root, ""));
  const { handoff, warnings } = await makeHandoff(workspace, { root, session });
  if (!hasTask(handoff)) return { ended: [], restored: [], kept: statedItems(handoff), warnings };
  const text = summary.trim() || "The last task is finished.";
  const note = await recordInJournal(
    workspace,
    root,
    { type: "note", kind: "progress", text, endsTask: true },
    session,
  );
  return changeSince(handoff, workspace, { root, session }, note);
}

/** Takes back the last `done` of a session. A session that began after it keeps the briefing that it was given. */
export async function reopenTask(workspace: Workspace, root: string, named?: LoadedSession): Promise<TaskChange> {
  const session = named ?? (await lastWorkIn(workspace, root, ""));
  const { handoff, work, journal } = await makeHandoff(workspace, { root, session });
  const own = [work.session, ...(work.hops ?? [])];
  const notes = doneNotes(journal);
  const done = notes.findLast((entry) => !session || own.includes(entry.session));
  if (!done) {
    const holder = notes.at(-1)?.session;
    throw new CarryonError({
      code: "event_not_found",
      message: `No task was ended in ${named ? "that" : "this project's latest"} session.`,
      remedy: holder
        ? `The last one was in session ${holder}: add --session ${holder}, and go on with \`carryon continue ${holder}\`.`
        : "There is nothing to undo.",
    });
  }
  const body = { kind: "record", text: "The task is open again.", resolves: done.event.id } as const;
  const note = await recordInJournal(workspace, root, { type: "note", ...body, retires: [] }, session);
  const change = await changeSince(handoff, workspace, { root, session }, note);
  return { ...change, ended: [] };
}
