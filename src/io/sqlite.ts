import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { messageOf } from "../log/errors.ts";
import { statOf } from "./read-files.ts";

export type SqlValue = string | number | bigint | Uint8Array | null;
export type Row = Record<string, SqlValue>;

export interface Statement {
  run(...values: SqlValue[]): { changes: number | bigint; lastInsertRowid: number | bigint };
  get(...values: SqlValue[]): Row | undefined;
  all(...values: SqlValue[]): Row[];
  iterate(...values: SqlValue[]): IterableIterator<Row>;
}

/** The part of the `node:sqlite` API that both drivers share. A bound string is cut at its first NUL. */
export interface Database {
  exec(sql: string): void;
  prepare(sql: string): Statement;
  close(): void;
}

interface Driver {
  DatabaseSync: new (location: string | URL, options: { readOnly: boolean }) => Database;
}

const IS_BUILT_IN = Number.parseInt(process.versions.node, 10) >= 24;

const driver = (): Driver => createRequire(import.meta.url)(IS_BUILT_IN ? "node:sqlite" : "#sqlite") as Driver;

/** The driver for Node 20 and 22 keeps a closed database open, with its locks, until its statements are collected. */
export async function releaseClosedDatabases(): Promise<void> {
  if (IS_BUILT_IN) return;
  const [v8, vm] = await Promise.all([import("node:v8"), import("node:vm")]);
  v8.setFlagsFromString("--expose-gc");
  (vm.runInNewContext("gc") as () => void)();
  // Their destructors run in a later turn.
  await new Promise((resolve) => setImmediate(resolve));
}

const BUSY_TIMEOUT_MS = 60_000;

/** Reads nothing yet, so it opens a damaged file too. */
export const openUnchecked = (location: string | URL, readOnly = false): Database =>
  new (driver().DatabaseSync)(location, { readOnly });

function connect(location: string | URL, readOnly: boolean): Database {
  const database = openUnchecked(location, readOnly);
  try {
    // Opening is lazy: the first query shows whether the file can be used.
    database.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}; SELECT 1 FROM sqlite_master LIMIT 1`);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

export const openDatabase = (path: string): Database => connect(path, false);

/** Never writes to the database, and works in a folder that cannot be written, as inside a sandbox. */
export function openReadOnly(path: string): Database {
  try {
    return connect(path, true);
  } catch (error) {
    // A WAL database needs to create its side files even to be read. With no log pending, the file alone is whole.
    const isPending = statOf(`${path}-wal`)?.size || statOf(`${path}-journal`)?.size;
    if (isPending || /locked/.test(messageOf(error))) throw error;
    return connect(new URL(`${pathToFileURL(path).href}?immutable=1`), true);
  }
}
