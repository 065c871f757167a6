// The store of an agent that keeps its sessions in SQLite. Such a database may also hold logins and keys, so a
// session's source is a text dump of its own rows, and never the file.
import type { Machine } from "../../../io/machine.ts";
import type { Database } from "../../../io/sqlite.ts";
import { CarryonError } from "../../../log/errors.ts";
import type { Source, SourceFile } from "../../../log/source.ts";
import { batched } from "../../../log/text.ts";
import type { FoundSession, SessionStore } from "./agent.ts";
import { isDatabase, querying } from "./database.ts";
import type { StoreOf } from "./define.ts";
import { storageBySuffix } from "./file-store.ts";

export interface DatabaseLayout {
  root: (machine: Machine) => string;
  /** Those that exist. A session that is in several counts in the first. */
  databases: (machine: Machine) => string[];
  sessionsIn: (database: Database, path: string) => FoundSession[];
  /** The rows of one session, as files that `linesFile` makes. Undefined if there is no such session. */
  dump: (database: Database, nativeId: string) => Source["files"] | undefined;
}

/** A file in memory, of lines that each end in a line feed. */
export function linesFile(path: string, lines: Iterable<string>, mtimeMs: number): SourceFile {
  const chunks = Array.from(batched(lines), (text) => Buffer.from(text));
  return { path, size: chunks.reduce((sum, chunk) => sum + chunk.length, 0), mtimeMs, chunks: () => chunks };
}

export function databaseStore({ root, databases, sessionsIn, dump }: DatabaseLayout): StoreOf<SessionStore> {
  const sessionsAt = (path: string): FoundSession[] => querying(path, (database) => sessionsIn(database, path));
  return ({ name, title }) => ({
    root,
    sessionsIn: sessionsAt,
    extensions: [".db"],
    storageOf: (path) => (isDatabase(path) ? "database" : storageBySuffix(path)),
    find(machine) {
      const found = new Map<string, FoundSession>();
      for (const session of databases(machine).flatMap(sessionsAt)) {
        if (!found.has(session.nativeId)) found.set(session.nativeId, session);
      }
      return [...found.values()];
    },
    open: ({ path, nativeId }) =>
      querying(path, (database) => {
        // A database that the user names stands for its newest session.
        const id = nativeId ?? sessionsIn(database, path).sort((a, b) => b.updatedMs - a.updatedMs)[0]?.nativeId;
        const files = id === undefined ? undefined : dump(database, id);
        if (files) return { format: name, files };
        const message = `${path} holds no ${title} session${id === undefined ? "" : ` ${id}`}.`;
        throw new CarryonError({ code: "not_found", message, remedy: "Run `carryon list` to see the sessions." });
      }),
  });
}
