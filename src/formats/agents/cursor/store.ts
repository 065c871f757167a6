// Cursor has three stores. The databases have results and the transcripts do not, so a database's copy is the one read.
import { join, resolve } from "node:path";
import type { Machine } from "../../../io/machine.ts";
import { entriesOf, statOf } from "../../../io/read-files.ts";
import type { Database } from "../../../io/sqlite.ts";
import { CarryonError } from "../../../log/errors.ts";
import type { Source } from "../../../log/source.ts";
import type { FoundSession, SessionStore } from "../common/agent.ts";
import { isDatabase, querying, tablesOf } from "../common/database.ts";
import { linesFile } from "../common/database-store.ts";
import { editorFolders } from "../common/editor.ts";
import { storageBySuffix } from "../common/file-store.ts";
import { cliLines } from "./cli-store.ts";
import { NAME } from "./dump.ts";
import { editorLines, editorSessions } from "./editor-store.ts";
import { transcriptFiles, transcriptsIn } from "./transcript-store.ts";

export const root = ({ agentRoot, home }: Machine): string => agentRoot ?? join(home, ".cursor");

/** The CLI's folder, where the environment moves it, and then where it is otherwise. */
export function cliFolders(machine: Machine): string[] {
  const { CURSOR_CONFIG_DIR, XDG_CONFIG_HOME } = machine.env;
  return [...new Set([CURSOR_CONFIG_DIR, XDG_CONFIG_HOME && join(XDG_CONFIG_HOME, "cursor"), root(machine)])].flatMap(
    (folder) => folder || [],
  );
}

/** From sizes and times alone, since each session has a database of its own. */
function cliSessionsIn(folder: string): FoundSession[] {
  return entriesOf(join(folder, "chats")).flatMap((project) =>
    entriesOf(join(folder, "chats", project.name)).flatMap(({ name: nativeId }) => {
      const session = join(folder, "chats", project.name, nativeId);
      const path = join(session, "store.db");
      if (!statOf(path)?.size) return [];
      // Merely reading a database can leave an empty log beside it.
      const stamps = [path, `${path}-wal`, join(session, "meta.json")]
        .map(statOf)
        .flatMap((stats) => (stats?.size ? stats : []));
      const fingerprint = stamps.map(({ size, mtimeMs }) => `${size}:${mtimeMs}`).join(" ");
      return { nativeId, path, updatedMs: Math.max(...stamps.map(({ mtimeMs }) => mtimeMs)), fingerprint };
    }),
  );
}

const isEditors = (database: Database): boolean => tablesOf(database).has("cursorDiskKV");

function find(machine: Machine): FoundSession[] {
  // A copy that the user imports may be of the editor's folder, or of one inside it.
  const copied = machine.agentRoot === undefined ? [] : [join(machine.agentRoot, "User"), machine.agentRoot];
  const inDatabases = [
    ...[...editorFolders(machine, "Cursor").map((folder) => join(folder, "User")), ...copied]
      .map((user) => join(user, "globalStorage", "state.vscdb"))
      .filter(statOf)
      .flatMap((path) => querying(path, (database) => editorSessions(database, path))),
    ...cliFolders(machine).flatMap(cliSessionsIn),
  ];
  return [...inDatabases, ...transcriptsIn(root(machine), new Set(inDatabases.map(({ nativeId }) => nativeId)))];
}

export function openDatabaseSession(path: string, nativeId: string | undefined, isBrief = false): Source {
  return querying(path, (database) => {
    const isEditor = isEditors(database);
    // A database that the user names stands for its newest session.
    const id = nativeId ?? editorSessions(database, path).sort((a, b) => b.updatedMs - a.updatedMs)[0]?.nativeId;
    const lines = isEditor ? editorLines(database, path, id ?? "", isBrief) : cliLines(database, path, id);
    const file = linesFile(
      `${isEditor ? "editor" : "cli"}/${id ?? "session"}.jsonl`,
      lines,
      statOf(path)?.mtimeMs ?? 0,
    );
    if (file.size > 0) return { format: NAME, files: [file] };
    const message = `${path} holds no Cursor session${id === undefined ? "" : ` ${id}`}.`;
    throw new CarryonError({ code: "not_found", message, remedy: "Run `carryon list` to see the sessions." });
  });
}

export const store = (): SessionStore => ({
  root,
  otherRoots: (machine) => [...editorFolders(machine, "Cursor"), ...cliFolders(machine)],
  find,
  extensions: [".db"],
  storageOf: (path) => (isDatabase(path) ? "database" : storageBySuffix(path)),
  sessionsIn: (path) =>
    querying(path, (database) => (isEditors(database) ? editorSessions(database, path) : undefined)),
  open(session, machine) {
    const path = resolve(machine.cwd, session.path);
    if (isDatabase(path)) return openDatabaseSession(path, session.nativeId);
    return { format: NAME, files: transcriptFiles(path, root(machine), machine) };
  },
});
