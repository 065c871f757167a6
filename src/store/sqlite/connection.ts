import { closeSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { errorCode, fileError } from "../../io/file-errors.ts";
import { statOf } from "../../io/read-files.ts";
import { type Database, openDatabase, openReadOnly, type Row, type SqlValue, type Statement } from "../../io/sqlite.ts";
import { makeFolder } from "../../io/write-files.ts";
import { CarryonError, messageOf } from "../../log/errors.ts";
import { archiveDamaged } from "../errors.ts";
import { execWhenUnlocked, isShared, mustLeaveWalMode, withSafeJournal } from "./journal-mode.ts";
import { formatVersion, MIGRATIONS, migrate } from "./migrations.ts";

export const IN_MEMORY = ":memory:";
/** Spills to a file that has no name, so not even a kill leaves it behind. */
export const TEMPORARY = "";
export const isFile = (path: string): boolean => path !== IN_MEMORY && path !== TEMPORARY;
export const PAGE_BYTES = 8192;
/** With auto_vacuum the file notes each page's parent, by which a repair finds the pages below a lost one. */
export const FILE_LAYOUT = `PRAGMA page_size = ${PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL`;

const DAMAGE = /malformed|not a database|corrupt|vtable constructor failed|(unsupported|invalid fts5) file format/;

export function explain(error: unknown, path: string, doing: "read" | "write"): unknown {
  if (error instanceof CarryonError) return error;
  const message = messageOf(error);
  const like = (code: string): CarryonError => fileError(Object.assign(new Error(message), { code }), doing, path);
  if (/disk is full/.test(message)) return like("ENOSPC");
  if (/readonly database|unable to open database/.test(message)) return like("EACCES");
  if (DAMAGE.test(message)) return archiveDamaged(`${path} is not a whole SQLite database`);
  if (/disk I\/O error/.test(message)) {
    const remedy = "Check that the disk has free space and can be written, then run the command again.";
    return new CarryonError({
      code: "io_error",
      message: `Cannot ${doing} ${path}: disk error.`,
      remedy,
      cause: error,
    });
  }
  if (/database is locked/.test(message)) {
    const remedy = "Wait for the other command to end, then run this one again.";
    return new CarryonError({ code: "archive_busy", message: `Another command has locked ${path}.`, remedy });
  }
  return /^E[A-Z]+$/.test(errorCode(error) ?? "") ? fileError(error, doing, path) : error;
}

/** A repair replaces the file, and a command that waited for its lock meanwhile has the old one open. */
function openCurrent(path: string, open: (path: string) => Database): Database {
  for (;;) {
    const before = statOf(path)?.ino;
    try {
      const database = open(path);
      if (statOf(path)?.ino === before) return database;
      database.close();
    } catch (error) {
      if (statOf(path)?.ino === before) throw error;
    }
  }
}

/** An archive's database, with cached statements, transactions, and errors that name a cause and a remedy. */
export class Connection {
  readonly path: string;
  readonly database: Database;
  readonly isReadOnly: boolean;
  readonly #statements = new Map<string, Statement>();
  /** Without a write-ahead log an idle connection holds no lock, so a repair can replace the file under it. */
  readonly #sharedInode: number | undefined;
  #inTransaction = false;
  #wrote = false;
  #closed = false;

  private constructor(path: string, database: Database, isReadOnly = false) {
    this.isReadOnly = isReadOnly;
    this.path = path;
    this.database = database;
    this.#sharedInode = isFile(path) && isShared(path) ? statOf(path)?.ino : undefined;
  }

  /** Creates or upgrades the database as needed, by running `prepare` in a transaction. */
  static open(path: string, prepare: (database: Database) => unknown = migrate): Connection {
    let connection: Connection | undefined;
    try {
      if (isFile(path)) {
        makeFolder(dirname(path));
        createPrivately(path);
      }
      const opened = (connection = new Connection(path, openCurrent(path, openDatabase)));
      const { database } = opened;
      const version = formatVersion(database, path);
      if (version === 0) execWhenUnlocked(database, FILE_LAYOUT);
      database.exec("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON");
      const upgrade = (): void => {
        if (version < MIGRATIONS.length) opened.transaction(() => prepare(database));
      };
      if (isFile(path)) withSafeJournal(database, path, version === 0, upgrade);
      else upgrade();
      return connection;
    } catch (error) {
      connection?.close();
      throw explain(error, path, "write");
    }
  }

  /** Undefined when the database is new, or needs an upgrade, a rollback or another journal, which only `open` can do. */
  static openReadOnly(path: string): Connection | undefined {
    let database: Database | undefined;
    try {
      if (statOf(`${path}-journal`)?.size) return undefined;
      database = openCurrent(path, openReadOnly);
      const isUsable = !mustLeaveWalMode(path) && formatVersion(database, path) === MIGRATIONS.length;
      if (isUsable) return new Connection(path, database, true);
      database.close();
      return undefined;
    } catch (error) {
      database?.close();
      throw explain(error, path, "read");
    }
  }

  get(sql: string, ...values: SqlValue[]): Row | undefined {
    return this.all(sql, ...values)[0];
  }

  all(sql: string, ...values: SqlValue[]): Row[] {
    return this.#use(sql, "read", (statement) => statement.all(...values));
  }

  /** The rows up to the first that brings the size of `column` to `maxBytes`. The others are never read. */
  allWithin(maxBytes: number | undefined, column: string, sql: string, ...values: SqlValue[]): Row[] {
    if (maxBytes === undefined) return this.all(sql, ...values);
    return this.#use(sql, "read", (statement) => {
      const rows: Row[] = [];
      let bytes = 0;
      for (const row of statement.iterate(...values)) {
        rows.push(row);
        bytes += Buffer.byteLength(row[column] as string | Uint8Array);
        if (bytes >= maxBytes) break;
      }
      return rows;
    });
  }

  /** Returns the number of rows changed. */
  run(sql: string, ...values: SqlValue[]): number {
    return this.#use(sql, "write", (statement) => Number(statement.run(...values).changes));
  }

  /** `work` is synchronous, so nothing else on this connection can slip into it. An inner call joins the outer. */
  transaction<Result>(work: () => Result): Result {
    if (this.#inTransaction) return work();
    this.#refuseIfReplaced();
    try {
      this.database.exec("BEGIN IMMEDIATE");
      this.#inTransaction = true;
      const result = work();
      this.database.exec("COMMIT");
      this.#wrote = true;
      return result;
    } catch (error) {
      this.#rollBack();
      throw explain(error, this.path, "write");
    } finally {
      this.#inTransaction = false;
    }
  }

  /** Every read in `work` sees the database as it was at the first. */
  snapshot<Result>(work: () => Result): Result {
    this.run("SAVEPOINT snapshot");
    try {
      return work();
    } finally {
      this.run("RELEASE snapshot");
    }
  }

  /** Overwrites the old pages that a deletion left in the file and in its write-ahead log. */
  dropOldPages(): void {
    if (!this.#closed) this.all("PRAGMA wal_checkpoint(TRUNCATE)");
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    if (this.#wrote && this.#sharedInode === undefined) this.#emptyLog();
    this.#statements.clear();
    this.database.close();
  }

  // The driver for Node 20 and 22 does not really close until its statements are collected. Until then recent
  // commits would be in the log alone, and a copy of the file would lack them.
  #emptyLog(): void {
    try {
      this.database.exec("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)");
    } catch {
      // On a full disk the commits stay in the log, where they are safe.
    }
  }

  #refuseIfReplaced(): void {
    if (this.#sharedInode === undefined || statOf(this.path)?.ino === this.#sharedInode) return;
    const message = `${this.path} was replaced or removed while this command had it open.`;
    throw new CarryonError({ code: "archive_replaced", message, remedy: "Start the command again." });
  }

  #rollBack(): void {
    try {
      this.database.exec("ROLLBACK");
    } catch {
      // After a full disk SQLite has already rolled back.
    }
  }

  #use<Result>(sql: string, doing: "read" | "write", use: (statement: Statement) => Result): Result {
    if (!this.#inTransaction) this.#refuseIfReplaced();
    try {
      let statement = this.#statements.get(sql);
      if (!statement) {
        statement = this.database.prepare(sql);
        this.#statements.set(sql, statement);
      }
      return use(statement);
    } catch (error) {
      throw explain(error, this.path, this.#inTransaction ? "write" : doing);
    }
  }
}

// Only a new file is opened here: closing any descriptor of a database drops this process's locks on it.
function createPrivately(path: string): void {
  try {
    closeSync(openSync(path, "wx", 0o600));
  } catch (error) {
    if (errorCode(error) !== "EEXIST") throw error;
  }
}
