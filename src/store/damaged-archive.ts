// Reading a damaged archive into a new one, and putting that in its place.
import {
  closeSync,
  copyFileSync,
  fstatSync,
  fsyncSync,
  linkSync,
  openSync,
  realpathSync,
  renameSync,
  writeSync,
} from "node:fs";
import { dirname } from "node:path";
import { type Database, openUnchecked, releaseClosedDatabases } from "../io/sqlite.ts";
import { removeFile } from "../io/write-files.ts";
import { CarryonError, messageOf } from "../log/errors.ts";
import type { ArchiveStore } from "./archive.ts";
import { DAMAGED_ENDING, DRAFT_ENDING, removeRepairFiles } from "./repair-files.ts";
import { Connection, explain, PAGE_BYTES, TEMPORARY } from "./sqlite/connection.ts";
import { execWhenUnlocked } from "./sqlite/journal-mode.ts";
import { APPLICATION_ID } from "./sqlite/migrations.ts";
import { copyRows, type Salvage } from "./sqlite/salvage/copy-rows.ts";
import { layoutOf } from "./sqlite/salvage/layout.ts";
import { HEADER_BYTES, MAGIC, Pages } from "./sqlite/salvage/pages.ts";
import { storeOn } from "./sqlite/sqlite-store.ts";
import { LOCAL_TENANT } from "./store.ts";

/** Its sessions may still be incomplete, and it has no search index. */
export interface Salvaged extends Salvage {
  store: ArchiveStore;
}

function salvage(descriptor: number, from: string, to: string, onlyErasures = false): Salvaged {
  const pages = new Pages(descriptor);
  const layout = layoutOf(pages, from);
  let found: Salvage | undefined;
  const db = Connection.open(to, (database) => (found = copyRows(pages, layout, database, onlyErasures)));
  if (!found) throw inUse(from);
  return { ...found, store: storeOn({ db, tenant: LOCAL_TENANT }) };
}

const inUse = (path: string): CarryonError =>
  new CarryonError({
    code: "archive_busy",
    message: `Another program has ${path} open. Nothing was changed.`,
    remedy:
      "Stop any `sync --watch`, `ui`, `gateway` or `run`, and any program that uses `mcp` or the library. Then run this again.",
  });

/** With this SQLite works on a file whose list of tables is damaged, or that was cut short. */
const IGNORE_DAMAGE = "PRAGMA writable_schema = ON";
const isUnreadable = (error: unknown): boolean => /not a database|malformed/.test(messageOf(error));

/** A copy of what can be read, which is gone once it is closed. The archive stays as it is, and may be in use. */
export async function openReadableCopy(path: string, onlyErasures: boolean): Promise<Salvaged> {
  // Closing any descriptor of a database drops this process's locks on it, so no connection may be left.
  await releaseClosedDatabases();
  const descriptor = openSync(path, "r");
  let reader: Database | undefined;
  try {
    try {
      reader = openUnchecked(path);
      // Recent commits move into the file, and the open transaction keeps later ones out of it.
      reader.exec(
        `${IGNORE_DAMAGE}; PRAGMA busy_timeout = 5000; PRAGMA wal_checkpoint(FULL); BEGIN; PRAGMA user_version`,
      );
    } catch {
      // Where SQLite cannot do that, no other command can write either.
    }
    return salvage(descriptor, path, TEMPORARY, onlyErasures);
  } finally {
    reader?.close();
    closeSync(descriptor);
  }
}

/** Without a header SQLite neither locks the file nor moves the commits of its write-ahead log into it. */
function restoreHeader(descriptor: number, version: number): void {
  const header = Buffer.alloc(HEADER_BYTES);
  header.write(MAGIC);
  header.writeUInt16BE(PAGE_BYTES, 16);
  header.set([1, 1, 0, 64, 32, 32], 18);
  // By offset: the schema's format, that there are pointer maps, UTF-8, our version, incremental vacuum, and our id.
  const fields = { 44: 4, 52: 1, 56: 1, 60: version, 64: 1, 68: APPLICATION_ID };
  for (const [offset, value] of Object.entries(fields)) header.writeUInt32BE(value, Number(offset));
  writeSync(descriptor, header, 0, HEADER_BYTES, 0);
}

/** Long enough for a hook to end. */
const LOCK_WAIT_MS = 2000;

/** Leaving WAL mode empties the log, and succeeds only if no other program has the file open. */
function lock(path: string): Database | undefined {
  const database = openUnchecked(path);
  try {
    execWhenUnlocked(database, `${IGNORE_DAMAGE}; PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE`, LOCK_WAIT_MS);
    return database;
  } catch (error) {
    database.close();
    if (isUnreadable(error)) return undefined;
    throw /locked/.test(messageOf(error)) ? inUse(path) : error;
  }
}

function flushFolderOf(path: string): void {
  if (process.platform === "win32") return;
  const folder = openSync(dirname(path), "r");
  fsyncSync(folder);
  closeSync(folder);
}

function keepCopy(path: string, kept: string): void {
  try {
    linkSync(path, kept);
  } catch {
    // Some file systems have no hard links.
    copyFileSync(path, kept);
  }
}

/** One repair's hold on a damaged archive. Until `replace`, a kill leaves the archive as it was. */
export class DamagedArchive {
  readonly #path: string;
  #descriptor: number | undefined;
  #lock: Database | undefined;

  private constructor(path: string) {
    this.#path = path;
  }

  static async lock(given: string): Promise<DamagedArchive> {
    await releaseClosedDatabases();
    const path = realpathSync(given);
    const damaged = new DamagedArchive(path);
    try {
      const descriptor = (damaged.#descriptor = openSync(path, "r+"));
      const { version } = layoutOf(new Pages(descriptor), path);
      damaged.#lock = lock(path);
      if (!damaged.#lock && fstatSync(descriptor).size % PAGE_BYTES === 0) {
        restoreHeader(descriptor, version);
        damaged.#lock = lock(path);
      }
      return damaged;
    } catch (error) {
      damaged.#unlock();
      throw explain(error, path, "write");
    }
  }

  /** Copies what can be read into a draft beside the archive. */
  salvage(): Salvaged {
    removeRepairFiles(this.#path, [DRAFT_ENDING]);
    return salvage(this.#descriptor ?? -1, this.#path, this.#path + DRAFT_ENDING);
  }

  /** Where `replace` keeps the damaged file. */
  keptPath(now: Date): string {
    return `${this.#path}${DAMAGED_ENDING}${now.toISOString().replace(/\D/g, "")}`;
  }

  /** Call it once the draft is closed. */
  async replace(kept: string): Promise<void> {
    const [path, draft] = [this.#path, this.#path + DRAFT_ENDING];
    await releaseClosedDatabases();
    try {
      // This shows that the draft's file is the whole of it.
      lock(draft)?.close();
      keepCopy(path, kept);
      // Windows replaces no file that is open. If another command opens it now, the rename fails.
      if (process.platform === "win32") this.#unlock();
      // SQLite would play what is left of the old file's log into the new one.
      for (const ending of ["-wal", "-shm", "-journal"]) removeFile(path + ending);
      renameSync(draft, path);
      flushFolderOf(path);
    } catch (error) {
      throw explain(error, path, "write");
    }
  }

  async close(): Promise<void> {
    await releaseClosedDatabases();
    try {
      removeRepairFiles(this.#path, [DRAFT_ENDING]);
    } finally {
      this.#unlock();
    }
  }

  #unlock(): void {
    this.#lock?.close();
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    [this.#lock, this.#descriptor] = [undefined, undefined];
  }
}
