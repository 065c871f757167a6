import { linkSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { errorCode, fileError } from "../../../io/file-errors.ts";
import { statOf } from "../../../io/read-files.ts";
import type { Database } from "../../../io/sqlite.ts";
import { temporaryIn } from "../../../io/temporary-files.ts";
import { makeFolder, removeQuietly } from "../../../io/write-files.ts";
import { changing, inserter, tablesOf } from "../common/database.ts";
import type { TableRow } from "./dump.ts";
import { MIGRATION_TABLES, UPGRADE_KEY } from "./tables.ts";

const TIMES = "time_created integer NOT NULL, time_updated integer NOT NULL";
const owner = (table: string): string => `${table}_id text NOT NULL REFERENCES ${table}(id) ON DELETE CASCADE`;

const FIRST_TABLES = {
  project: `id text PRIMARY KEY, worktree text NOT NULL, vcs text, name text, icon_url text, icon_color text, ${TIMES},
    time_initialized integer, sandboxes text NOT NULL`,
  session: `id text PRIMARY KEY, ${owner("project")}, parent_id text, slug text NOT NULL, directory text NOT NULL,
    title text NOT NULL, version text NOT NULL, share_url text, summary_additions integer, summary_deletions integer,
    summary_files integer, summary_diffs text, revert text, permission text, ${TIMES}, time_compacting integer,
    time_archived integer`,
  message: `id text PRIMARY KEY, ${owner("session")}, ${TIMES}, data text NOT NULL`,
  part: `id text PRIMARY KEY, ${owner("message")}, session_id text NOT NULL, ${TIMES}, data text NOT NULL`,
  todo: `${owner("session")}, content text NOT NULL, status text NOT NULL, priority text NOT NULL,
    position integer NOT NULL, ${TIMES}, PRIMARY KEY (session_id, position)`,
  permission: `${owner("project")} PRIMARY KEY, ${TIMES}, data text NOT NULL`,
  session_share: `${owner("session")} PRIMARY KEY, id text NOT NULL, secret text NOT NULL, url text NOT NULL, ${TIMES}`,
  __drizzle_migrations: "id integer PRIMARY KEY, hash text NOT NULL, created_at numeric, name text, applied_at text",
};
const FIRST_INDEXES = [
  ["message", "session"],
  ["part", "message"],
  ["part", "session"],
  ["session", "project"],
  ["session", "parent"],
  ["todo", "session"],
];

const definition = (sql: string): TableRow => ({ table: "sqlite_master", row: { sql } });

/** OpenCode's first schema. Whichever version the user installs brings it up to date with its own migrations. */
export const firstSchema = (): TableRow[] => [
  ...Object.entries(FIRST_TABLES).map(([name, columns]) => definition(`CREATE TABLE ${name} (${columns})`)),
  ...FIRST_INDEXES.map(([table, key]) => definition(`CREATE INDEX ${table}_${key}_idx ON ${table} (${key}_id)`)),
  {
    table: "__drizzle_migrations",
    row: { hash: "", created_at: Date.UTC(2026, 0, 27, 22, 23, 53), name: "20260127222353_familiar_lady_ursula" },
  },
];

// A schema may come from someone else's bundle: only plain tables and indexes are made, one statement each.
const PLAIN_DEFINITION = /^CREATE (TABLE [`"]?\w+[`"]?\s*\(|(UNIQUE )?INDEX )/;

function applySchema(database: Database, schema: Iterable<TableRow>): void {
  const insert = inserter(database);
  for (const { table, row } of schema) {
    if (MIGRATION_TABLES.includes(table) || (table === "kv" && row.key === UPGRADE_KEY)) insert(table, row);
    else if (typeof row.sql === "string" && PLAIN_DEFINITION.test(row.sql)) database.prepare(row.sql).run();
  }
}

/** False if another process has made the database meanwhile. */
function publish(draft: string, path: string): boolean {
  try {
    linkSync(draft, path);
  } catch (error) {
    if (errorCode(error) === "EEXIST") return false;
    // Some file systems have no hard links.
    renameSync(draft, path);
  }
  return true;
}

/** Changes the database, first making it from `schema` if there is none. A failure leaves no new file. */
export function changingOrCreating<T>(
  path: string,
  schema: () => Iterable<TableRow>,
  work: (database: Database) => T,
): T {
  const prepared = (database: Database): T => {
    if (tablesOf(database).size === 0) applySchema(database, schema());
    return work(database);
  };
  if (statOf(path)) return changing(path, prepared);
  const draft = temporaryIn(dirname(path));
  try {
    makeFolder(dirname(path));
    writeFileSync(draft.path, "", { flag: "wx", mode: 0o600 });
    const result = changing(draft.path, prepared);
    // SQLite would replay a deleted database's log into the new one.
    if (!statOf(path)) for (const ending of ["-wal", "-shm"]) removeQuietly(path + ending);
    return publish(draft.path, path) ? result : changing(path, prepared);
  } catch (error) {
    throw fileError(error, "write", path);
  } finally {
    draft.remove();
  }
}
