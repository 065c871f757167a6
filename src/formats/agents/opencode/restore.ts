import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Database } from "../../../io/sqlite.ts";
import { removeQuietly } from "../../../io/write-files.ts";
import { CarryonError } from "../../../log/errors.ts";
import { tryParse } from "../../../log/json.ts";
import type { Source } from "../../../log/source.ts";
import { columnsOf, tablesOf } from "../common/database.ts";
import { missingFiles, restoreConflict, writeRestored } from "../common/restore.ts";
import { currentDatabase, type Installation, mainDatabase, root } from "./app.ts";
import { changingOrCreating, firstSchema } from "./create.ts";
import { dumpedRows, SCHEMA_FILE, type TableRow } from "./dump.ts";
import { currentTables, generationOf } from "./generation.ts";
import { refuseLaterDatabase } from "./layout.ts";
import { projectOf } from "./project.ts";
import { documentOf, recordsOf, type SessionRecords } from "./records.ts";
import { insertRows, isShared, rowsOf } from "./rows.ts";
import { finishedUpgrade, OWN_TABLES, sessionRow } from "./tables.ts";
import { preparedDatabase, rowsOfExport, sequenceRows } from "./v2/store.ts";

// A source may come from someone else's bundle: these are the only files and tables that it can write to.
const OWN_FILE =
  /^(tool-output\/tool_\w+|shell\/\w+\/sh_\w+\.out|storage\/((session|message|part)\/[\w-]+|todo|session_diff)\/[\w-]+\.json)$/;
const TABLES = ["project", "session", ...OWN_TABLES];
// `session_inbox` is not among them: OpenCode would send the prompts that wait there.
const TABLES_V2 = ["project", "session_v2", "session_message", "session_part", "blob", "blob_ref", "instruction_entry"];

const isSession = ({ table }: TableRow): boolean => table === "session" || table === "session_v2";
const sessionOf = (item: TableRow): unknown => (isSession(item) ? item.row.id : item.row.session_id);

const COMPARED = {
  session: { session: ["title", "revert"], message: ["data"], part: ["data"] },
  session_v2: { session_v2: ["title", "revert"], session_message: ["data"] },
};

/** Whether a stored session holds exactly these messages and parts, and is titled and cut the same. */
function holds(database: Database, id: string, rows: TableRow[], main: keyof typeof COMPARED): boolean {
  const sameJson = (a: unknown, b: unknown): boolean =>
    a === b ||
    (typeof a === "string" && typeof b === "string" && isDeepStrictEqual(tryParse(a) ?? a, tryParse(b) ?? b));
  return Object.entries(COMPARED[main]).every(([table, columns]) => {
    const wanted = new Map(rows.filter((item) => item.table === table).map(({ row }) => [row.id, row]));
    const stored = database.prepare(`SELECT * FROM ${table} WHERE ${table === main ? "id" : "session_id"} = ?`).all(id);
    if (stored.length !== wanted.size) return false;
    return stored.every((row) => columns.every((column) => sameJson(row[column], wanted.get(row.id)?.[column])));
  });
}

/** Refuses rows that would lose a value because the database is older than they are. */
function checkColumns(database: Database, rows: TableRow[], title: string): void {
  const columns = new Map([...TABLES, ...TABLES_V2].map((table) => [table, columnsOf(database, table)]));
  for (const { table, row } of rows) {
    const lacking = Object.keys(row).find((name) => row[name] !== null && !columns.get(table)?.has(name));
    if (lacking === undefined) continue;
    throw new CarryonError({
      code: "unknown_schema",
      message: `${title}'s database has no place for this session's ${table}.${lacking}. Nothing was written.`,
      remedy: `Update ${title} and start it once, so that it brings its database up to date. Then restore again.`,
    });
  }
}

/** The rows of the sessions, sub-agents included, that the database lacks. */
function missingRows(database: Database, rows: TableRow[], title: string): TableRow[] {
  // For a session that is in both generations' tables, OpenCode 2's decides.
  const mainTables = new Map(rows.filter(isSession).map(({ table, row }) => [String(row.id), table]));
  const missing = new Set<unknown>();
  const leftBehind = new Set<unknown>();
  for (const [id, table] of mainTables) {
    const own = rows.filter((item) => sessionOf(item) === id);
    if (!sessionRow(database, table, id)) missing.add(id);
    else if (!holds(database, id, own, table === "session" ? table : "session_v2"))
      throw restoreConflict(title, `session ${id}`);
    // Deleting a session in OpenCode 2 leaves its old rows.
    if (own.some((item) => item.table === "session") && sessionRow(database, "session", id)) leftBehind.add(id);
  }
  const isMissing = (item: TableRow): boolean =>
    missing.has(sessionOf(item)) && (TABLES_V2.includes(item.table) || !leftBehind.has(sessionOf(item)));
  return missing.size === 0 ? [] : rows.filter((item) => isShared(item) || isMissing(item));
}

const otherGeneration = (title: string, saved: number, present: number): CarryonError =>
  new CarryonError({
    code: "unknown_layout",
    message: `This session is in the form of ${title} ${saved}, which ${title} ${present} would not find. Nothing was written.`,
    remedy: "Move it instead: carryon continue SESSION --in opencode",
  });

function rowsIn(
  source: Source,
  { layout, generation, items }: SessionRecords,
  machine: Installation,
): Iterable<TableRow> {
  if (layout === "database") return dumpedRows(source.files[0]);
  if (generation === 2) return rowsOfExport(documentOf(source.files[0]), machine);
  return rowsOf(items, (folder) => projectOf(folder, machine));
}

/** The tables of this database that a session of OpenCode 2 goes into. */
function tablesForVersion2(database: Database): string[] {
  const present = tablesOf(database);
  // An upgrade that is still to come would copy the old rows again, over the later turns.
  const old = finishedUpgrade(database, present) ? TABLES.filter((table) => present.has(table)) : [];
  return [...TABLES_V2, ...old];
}

/** The database's path, if anything had to be written. */
function restoreRows(source: Source, path: string, machine: Installation): string[] {
  const { title } = machine.app;
  const records = recordsOf(source, () => {});
  const [saved, present] = [records.generation, generationOf(machine)];
  const schema = source.files.find((file) => file.path === SCHEMA_FILE);
  // With no database yet, the session's own is made again. OpenCode 2 upgrades one of OpenCode 1 as it starts.
  const isNew = currentTables(machine).size === 0 && (saved === 1 || schema !== undefined);
  if (saved !== present && !isNew) throw otherGeneration(title, saved, present);
  if (saved === 2 && !isNew) preparedDatabase(machine);
  const all = [...rowsIn(source, records, machine)];
  // OpenCode 2 goes on with a suspended session as soon as it starts.
  for (const { row } of all) if (row.time_suspended) row.time_suspended = null;
  return changingOrCreating(path, schema ? () => dumpedRows(schema) : firstSchema, (database) => {
    refuseLaterDatabase(database, path);
    const tables = saved === 2 ? tablesForVersion2(database) : TABLES;
    const missing = missingRows(
      database,
      all.filter(({ table }) => tables.includes(table)),
      title,
    );
    if (records.layout === "database") checkColumns(database, missing, title);
    const counters = sequenceRows(missing);
    for (const { row } of counters)
      database.prepare("DELETE FROM event_sequence WHERE aggregate_id = ?").run(row.aggregate_id ?? null);
    insertRows(database, [...missing, ...counters]);
    return missing.length > 0 ? [path] : [];
  });
}

export async function restore(source: Source, machine: Installation): Promise<string[]> {
  const own = source.files.filter(({ path }) => OWN_FILE.test(path));
  const files = missingFiles(
    machine.app.title,
    own.map((file) => [join(root(machine), file.path), file]),
  );
  const existing = currentDatabase(machine);
  // Once OpenCode has a database it looks nowhere else, so a session from the older files goes into it too.
  const path = existing ?? (OWN_FILE.test(source.files[0].path) ? undefined : mainDatabase(machine));
  const written = writeRestored(files);
  try {
    return path ? [...restoreRows(source, path, machine), ...written] : written;
  } catch (error) {
    written.forEach(removeQuietly);
    throw error;
  }
}
