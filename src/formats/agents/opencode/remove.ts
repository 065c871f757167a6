import { basename, dirname, join } from "node:path";
import { diskFile, filesUnder, readText } from "../../../io/read-files.ts";
import type { Database } from "../../../io/sqlite.ts";
import { removeFile } from "../../../io/write-files.ts";
import type { FoundSession } from "../common/agent.ts";
import { changing, deleteRows, emptyLog, querying, tablesOf } from "../common/database.ts";
import { isPlainFile } from "../common/file-store.ts";
import { databases, type Installation, isId, root } from "./app.ts";
import { dumpSession } from "./dump.ts";
import { spilledFiles } from "./side-files.ts";
import { filesBelow, idOfFile, rootAround, sessionFiles } from "./storage.ts";
import { familyOf, OWN_TABLES, OWN_TABLES_V2 } from "./tables.ts";

// OpenCode's event log holds another copy of every message, and no foreign key ties it to the session.
const KEYS = [
  ...[...OWN_TABLES, ...OWN_TABLES_V2, "session_share", "instruction_state", "schedule", "job"].map(
    (table) => [table, "session_id"] as const,
  ),
  ["event", "aggregate_id"],
  ["event_sequence", "aggregate_id"],
  ["job", "child_session_id"],
  ["session", "id"],
  ["session_v2", "id"],
] as const;

function deleteFamily(database: Database, family: string[]): void {
  const blobsOf =
    tablesOf(database).has("blob_ref") && database.prepare("SELECT hash FROM blob_ref WHERE session_id = ?");
  const blobs = blobsOf ? family.flatMap((id) => blobsOf.all(id)) : [];
  deleteRows(database, KEYS, family);
  for (const { hash = null } of blobs) {
    database.prepare("DELETE FROM blob WHERE hash = ? AND hash NOT IN (SELECT hash FROM blob_ref)").run(hash);
  }
}

/** A fork copies its parent's parts, and with them the names of their spilled output. */
function unshared(spilled: string[], stores: string[], folder: string, leaving: Set<string>): string[] {
  let unused = spilled;
  for (const store of stores) {
    unused = querying(store, (database) => {
      const tables = tablesOf(database);
      const naming = ["part", "session_message", "session_part"]
        .filter((table) => tables.has(table))
        .map((table) => database.prepare(`SELECT 1 FROM ${table} WHERE instr(data, ?) LIMIT 1`));
      return unused.filter((file) => !naming.some((query) => query.get(basename(file))));
    });
  }
  for (const part of unused.length > 0 ? filesUnder(join(folder, "storage", "part")) : []) {
    const text = leaving.has(part) ? undefined : readText(part);
    unused = unused.filter((file) => !text?.includes(basename(file)));
  }
  return unused;
}

/** Deletes a session with its sub-agents and side files, from the databases and from the older files alike. */
export async function remove({ nativeId, path }: FoundSession, machine: Installation): Promise<string[]> {
  const folder = root(machine);
  const own = sessionFiles(folder).filter((file) => idOfFile(file) === nativeId);
  const files = [...own, ...filesBelow(folder, nativeId)];
  const holders = files.map((file) => diskFile(file));
  const stores = [...new Set([...(rootAround(path) ? [] : [path]), ...databases(machine)])];
  const changed: string[] = [];
  for (const store of stores) {
    const family = changing(store, (database) => {
      const rows = dumpSession(database, nativeId);
      const ids = familyOf(database, nativeId);
      if (rows) holders.push(rows);
      deleteFamily(database, ids);
      return ids;
    });
    if (family.length === 0) continue;
    emptyLog(store);
    changed.push(store);
    const diffs = family.filter(isId).map((id) => join(dirname(store), "storage", "session_diff", `${id}.json`));
    files.push(...diffs.filter(isPlainFile));
  }
  const spilled = spilledFiles(holders, [folder]).map((file) => join(folder, file.path));
  files.push(...unshared(spilled, stores, folder, new Set(files)));
  new Set(files).forEach(removeFile);
  return [...changed, ...new Set(files)];
}
