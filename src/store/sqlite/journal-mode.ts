// A write-ahead log is indexed in shared memory, which two machines cannot share. On a network folder SQLite advises
// its rollback journal instead: https://sqlite.org/useovernet.html
import { accessSync, constants, realpathSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { isOnLocalDisk } from "../../io/local-disk.ts";
import { statOf } from "../../io/read-files.ts";
import type { Database } from "../../io/sqlite.ts";
import { messageOf } from "../../log/errors.ts";

const PAUSE_MS = 25;
const MAX_WAIT_MS = 5000;

const MARK = "The database beside this file was opened over a network, so it uses no write-ahead log.\n";

/** The folder is local to the machine that serves it, so a file beside the database tells that machine too. */
const markOf = (path: string): string => `${realpathSync(path)}-shared`;

export const isShared = (path: string): boolean => !!statOf(markOf(path)) || !isOnLocalDisk(path);

/** For a database that is open, and so has its log beside it if it uses one. */
export function mustLeaveWalMode(path: string): boolean {
  if (!statOf(`${path}-wal`) || !isShared(path)) return false;
  try {
    accessSync(dirname(path), constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

const isLocked = (error: unknown): boolean => /locked/.test(messageOf(error));

/** A change of mode does not wait for a busy lock, as other statements do. */
export function execWhenUnlocked(database: Database, sql: string, maxWaitMs = MAX_WAIT_MS): void {
  for (let waited = 0; ; waited += PAUSE_MS) {
    try {
      return database.exec(sql);
    } catch (error) {
      if (waited >= maxWaitMs || !isLocked(error)) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PAUSE_MS);
    }
  }
}

/** A backup that VACUUM INTO made has no write-ahead log. It works without one, so a reader is not waited for. */
function returnToWalMode(database: Database): void {
  const timeout = Number(database.prepare("PRAGMA busy_timeout").get()?.timeout);
  try {
    database.exec("PRAGMA busy_timeout = 0; PRAGMA journal_mode = WAL");
  } catch (error) {
    if (!isLocked(error)) throw error;
  } finally {
    database.exec(`PRAGMA busy_timeout = ${timeout}`);
  }
}

/** Gives a database the journal that is safe where it lies. `upgrade` runs at the point where it may write. */
export function withSafeJournal(database: Database, path: string, isNew: boolean, upgrade: () => void): void {
  if (isShared(path)) {
    if (!statOf(markOf(path))) writeFileSync(markOf(path), MARK, { mode: 0o600 });
    // A rollback journal commits by being deleted, and only EXTRA waits until the deletion is on the disk.
    execWhenUnlocked(database, "PRAGMA journal_mode = DELETE; PRAGMA synchronous = EXTRA");
    return upgrade();
  }
  if (isNew) execWhenUnlocked(database, "PRAGMA journal_mode = WAL");
  upgrade();
  if (database.prepare("PRAGMA journal_mode").get()?.journal_mode === "delete") returnToWalMode(database);
}
