// Notes and checkpoints are stored in whichever session was newest, but apply to the whole project.
import { basename } from "node:path";
import { saveNewTurns } from "../archive/save-new-turns.ts";
import type { HistoryEntry } from "../context/history.ts";
import { redactSecretsIn } from "../context/handoff/build.ts";
import { isSamePath } from "../io/paths.ts";
import { eventOf } from "../log/chain.ts";
import { newEventId, sessionIdFor, sha256 } from "../log/ids.ts";
import type { Event, EventOf, Pointer } from "../log/types.ts";
import type { Listed } from "../sessions/catalogue.ts";
import { Project } from "../sessions/project.ts";
import { NOTES_AGENT } from "../sessions/provenance.ts";
import { recordRepositories } from "../sessions/record-repositories.ts";
import { saveLoadedSource } from "../sessions/save-source.ts";
import type { LoadedSession } from "../sessions/load.ts";
import type { Workspace } from "../sessions/workspace.ts";
import { forgottenIn } from "../store/archive.ts";
import { type NewSession, newSessionRow, type Store } from "../store/store.ts";

/** Names the sessions that were given a note in a folder, which need not be the one that they ran in. */
const NOTE_SESSIONS_KIND = "continuity";

type JournalEventBody = Omit<EventOf<"note">, "id" | "seq" | "at"> | Omit<EventOf<"checkpoint">, "seq" | "at">;

const prefixFor = (root: string): string => `${sha256(root).slice(0, 16)}/`;

export const isJournalItem = ({ type }: Event): boolean => type === "note" || type === "checkpoint";

/** The notes of all of the project's sessions. A checkpoint describes one work tree, so only this one's count. */
export async function projectJournal(workspace: Workspace, root: string): Promise<HistoryEntry[]> {
  const { store } = workspace;
  const project = await Project.open(workspace, root);
  const { repositories } = project;
  const isOwn = new Map<string, boolean>();
  for (const { id, info } of await project.archived()) {
    if (repositories.index.entries.get(id)?.hasNotes) isOwn.set(id, project.ranHere(info));
  }
  const prefix = prefixFor(root);
  for (const { key } of await store.states(NOTE_SESSIONS_KIND, { prefix })) {
    const id = key.slice(prefix.length);
    // Another repository may have been at this path.
    const wasReplaced =
      !isOwn.has(id) && isSamePath(repositories.recorded(id)?.root ?? "", root) && repositories.ranHere(id);
    if (!wasReplaced) isOwn.set(id, true);
  }
  const entries: HistoryEntry[] = [];
  for (const [session, withCheckpoints] of isOwn) {
    for (const event of (await store.journal(session)).map(eventOf)) {
      if (withCheckpoints ? isJournalItem(event) : event.type === "note")
        entries.push({ session, format: NOTES_AGENT, event });
    }
  }
  return entries;
}

/** Only sessions of this work tree count, because a checkpoint describes one work tree. */
async function newestSession(workspace: Workspace, root: string): Promise<Listed | undefined> {
  const project = await Project.open(workspace, root);
  for await (const listed of project.sessions()) if (project.ranHere(listed.info)) return listed;
  return undefined;
}

/** For a project that has no session yet. */
function newNotesSession(root: string, now: string): NewSession {
  const nativeId = `notes-${newEventId()}`;
  const row = newSessionRow(sessionIdFor(NOTES_AGENT, nativeId), NOTES_AGENT, now, nativeId);
  return { ...row, title: `Notes for ${basename(root)}`, cwd: root };
}

async function sessionForNotes(workspace: Workspace, root: string, named?: LoadedSession): Promise<NewSession> {
  const { store, machine } = workspace;
  const newest = named ? undefined : await newestSession(workspace, root);
  if (named) await saveLoadedSource(store, named);
  else if (newest?.live) await saveNewTurns(workspace, newest.live.agent, newest.live);
  const id = named?.info.id ?? newest?.id;
  return (id && (await store.session(id))) || newNotesSession(root, machine.now().toISOString());
}

/** Appends to the journal of `session`, by default the project's newest. Likely secrets are replaced first. */
export async function recordInJournal(
  workspace: Workspace,
  root: string,
  body: JournalEventBody,
  session?: LoadedSession,
): Promise<Pointer> {
  const create = await sessionForNotes(workspace, root, session);
  const { id } = create.header;
  const event = { id: newEventId(), at: workspace.machine.now().toISOString(), ...redactSecretsIn(body) };
  const state = [{ kind: NOTE_SESSIONS_KIND, key: prefixFor(root) + id, value: true }];
  await workspace.store.append({ session: id, create, events: [event], state });
  await recordRepositories(workspace, { only: [id] });
  return { session: id, event: event.id };
}

export const wasForgotten = (store: Store, session: string): boolean => forgottenIn(store).hasSession(session);
