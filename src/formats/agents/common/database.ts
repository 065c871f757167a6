// Access to an agent's SQLite database, which the agent may be using at the same time.
import { fileError } from "../../../io/file-errors.ts";
import { readRange, statOf } from "../../../io/read-files.ts";
import { type Database, openDatabase, openReadOnly, type Row, type Statement } from "../../../io/sqlite.ts";
import { CarryonError, messageOf } from "../../../log/errors.ts";

export const SQLITE_MAGIC = "SQLite format 3\0";

export function isDatabase(path: string): boolean {
  // Closing a file drops this process's locks on it, so a database that is known by its name is left to SQLite.
  if (/\.(db|sqlite3?|vscdb)$/.test(path)) return true;
  if (/\.jsonl?$/.test(path) || !statOf(path)?.isFile()) return false;
  return Buffer.concat([...readRange(path, 0, SQLITE_MAGIC.length)]).toString("latin1") === SQLITE_MAGIC;
}

const quoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;

/** The values of a query with one column, as text. */
export function firstColumn(database: Database, query: string, ...values: string[]): string[] {
  const rows = database.prepare(query).all(...values);
  return rows.map((row) => String(Object.values(row)[0]));
}

export const tablesOf = (database: Database): Set<string> =>
  new Set(firstColumn(database, "SELECT name FROM sqlite_master WHERE type = 'table'"));

export const columnsOf = (database: Database, table: string): Set<string> =>
  new Set(firstColumn(database, "SELECT name FROM pragma_table_info(?)", table));

/** Inserts rows, leaving out the columns that this version of the database lacks. */
export function inserter(database: Database, onConflict = ""): (table: string, row: Row) => void {
  const columns = new Map<string, Set<string>>();
  const statements = new Map<string, Statement>();
  return (table, row) => {
    const known = columns.get(table) ?? columnsOf(database, table);
    columns.set(table, known);
    const names = Object.keys(row).filter((name) => known.has(name));
    const slots = names.map(() => "?").join();
    const sql = `INSERT INTO ${quoted(table)} (${names.map(quoted).join()}) VALUES (${slots}) ${onConflict}`;
    const statement = statements.get(sql) ?? database.prepare(sql);
    statements.set(sql, statement);
    statement.run(...names.map((name) => row[name] ?? null));
  };
}

export type TableColumn = readonly [table: string, column: string];

/** Deletes the rows that have one of these ids in one of these columns, in the tables that exist. Returns how many. */
export function deleteRows(database: Database, columns: readonly TableColumn[], ids: string[]): number {
  const tables = tablesOf(database);
  let count = 0;
  for (const [table, column] of columns.filter(([name]) => tables.has(name))) {
    const statement = database.prepare(`DELETE FROM ${quoted(table)} WHERE ${column} = ?`);
    for (const id of ids) count += Number(statement.run(id).changes);
  }
  return count;
}

/** A full-text index keeps the words of deleted rows until it is merged. */
export function mergeSearchIndex(database: Database, table: string): void {
  if (tablesOf(database).has(table)) database.exec(`INSERT INTO ${table} (${table}) VALUES ('optimize')`);
}

const FAULTS: [pattern: RegExp, code: string, remedy: string][] = [
  [/locked|busy/i, "database_busy", "Close its agent and run the command again."],
  [/disk is full/i, "disk_full", "Free some space and run the command again."],
  [/malformed|not a database/i, "damaged_file", "Restore it from a backup, or try `sqlite3 FILE .recover` on a copy."],
  [/no such|constraint/i, "unknown_schema", "Check that this is an agent's database, and update Carryon."],
];

function databaseError(error: unknown, doing: "read" | "write", path: string): CarryonError {
  if (!(error instanceof CarryonError) && /readonly|unable to open/i.test(messageOf(error))) {
    return fileError(Object.assign(new Error(messageOf(error)), { code: "EACCES" }), doing, path);
  }
  const fault = FAULTS.find(([pattern]) => pattern.test(messageOf(error)));
  if (!fault || error instanceof CarryonError) return fileError(error, doing, path);
  const message = `Cannot ${doing} ${path}: ${messageOf(error)}.${doing === "write" ? " Nothing was changed." : ""}`;
  return new CarryonError({ code: fault[1], message, remedy: fault[2], cause: error });
}

// Closing is not enough to end a transaction: on Node 20 a connection lives on until its statements are collected.
export function inTransaction<T>(database: Database, begin: string, work: (database: Database) => T): T {
  database.exec(begin);
  try {
    const result = work(database);
    database.exec("COMMIT");
    return result;
  } catch (error) {
    try {
      database.exec("ROLLBACK");
    } catch {
      // After some errors, a full disk among them, SQLite has rolled back by itself.
    }
    throw error;
  }
}

const readers = new Map<string, Database>();

/** One connection serves a burst of reads, such as a list of 2,000 sessions, and closes when the burst ends. */
function readerOf(path: string): Database {
  const stats = statOf(path);
  const key = [path, stats?.ino, stats?.mtimeMs].join("\n");
  const shared = readers.get(key);
  if (shared) return shared;
  const database = openReadOnly(path);
  readers.set(key, database);
  setImmediate(() => {
    readers.delete(key);
    database.close();
  });
  return database;
}

/** Sees one moment of the database, without holding up an agent that is writing to it. */
export function querying<T>(path: string, work: (database: Database) => T): T {
  try {
    return inTransaction(readerOf(path), "BEGIN", work);
  } catch (error) {
    throw databaseError(error, "read", path);
  }
}

/** Changes the database wholly or not at all. */
export function changing<T>(path: string, work: (database: Database) => T): T {
  let database: Database | undefined;
  try {
    database = openDatabase(path);
    return inTransaction(database, "PRAGMA secure_delete = ON; BEGIN IMMEDIATE", work);
  } catch (error) {
    throw databaseError(error, "write", path);
  } finally {
    database?.close();
  }
}

/** Empties the write-ahead log, which still holds the deleted text, unless the agent is reading at that moment. */
export function emptyLog(path: string): void {
  let database: Database | undefined;
  try {
    database = openDatabase(path);
    database.exec("PRAGMA busy_timeout = 1000; PRAGMA wal_checkpoint(TRUNCATE)");
  } catch (error) {
    throw databaseError(error, "write", path);
  } finally {
    database?.close();
  }
}
