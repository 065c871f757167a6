// A session's rows as JSON Lines: a header, then `{table, row, data?}` for each row. A row's `data` column is
// embedded as it stands, so that its text is escaped only once and goes back byte for byte.
import { linesOf } from "../../../io/lines.ts";
import type { Database, Row, Statement } from "../../../io/sqlite.ts";
import { CarryonError } from "../../../log/errors.ts";
import { asObject, asString, isObject, type JsonObject, tryParse } from "../../../log/json.ts";
import { memoryFile, type SourceFile } from "../../../log/source.ts";
import { tablesOf } from "../common/database.ts";
import { linesFile } from "../common/database-store.ts";
import { familyOf, finishedUpgrade, MIGRATION_TABLES, OWN_TABLES, sessionRow, sessionTables } from "./tables.ts";

export const DUMP_FORMAT = "opencode-rows";
export const SCHEMA_FILE = "rows/schema.jsonl";
/** Version 2 has rows of OpenCode 2's tables. A session of OpenCode 1 is still written as version 1. */
const VERSIONS: unknown[] = [1, 2];
const DATA_KEY = ',"data":';

export interface TableRow {
  table: string;
  row: Row;
}

function lineOf(table: string, { embeddable, ...row }: Row): string {
  const { data, ...rest } = row;
  const embeds = embeddable && typeof data === "string" && data.startsWith("{") && !data.includes("\n");
  if (!embeds) return `${JSON.stringify({ table, row })}\n`;
  return `${JSON.stringify({ table, row: rest }).slice(0, -1)}${DATA_KEY}${data}}\n`;
}

const selecting = (database: Database, table: string, rest: string): Statement =>
  database.prepare(`SELECT *, json_valid(data) AS embeddable FROM ${table} WHERE ${rest}`);

function* messageLines(database: Database, id: string): Generator<string> {
  const partsOf = selecting(database, "part", "message_id = ? ORDER BY id");
  for (const message of selecting(database, "message", "session_id = ? ORDER BY time_created, id").all(id)) {
    yield lineOf("message", message);
    for (const part of partsOf.all(message.id ?? null)) yield lineOf("part", part);
  }
}

/** Each of OpenCode 2's messages follows the files and the parts that it has in other tables. */
function* messageLinesV2(database: Database, id: string, tables: Set<string>): Generator<string> {
  const partsOf = tables.has("session_part") && selecting(database, "session_part", "message_id = ? ORDER BY ordinal");
  const references =
    tables.has("blob_ref") &&
    database.prepare("SELECT * FROM blob_ref WHERE session_id = ? AND message_id = ? ORDER BY hash");
  const written = new Set<unknown>();
  for (const message of selecting(database, "session_message", "session_id = ? ORDER BY seq").all(id)) {
    for (const reference of references ? references.all(id, message.id ?? null) : []) {
      const hash = reference.hash ?? null;
      const { data, ...blob } =
        (!written.has(hash) && database.prepare("SELECT * FROM blob WHERE hash = ?").get(hash)) || {};
      written.add(hash);
      if (data instanceof Uint8Array) yield lineOf("blob", { ...blob, base64: Buffer.from(data).toString("base64") });
      yield lineOf("blob_ref", reference);
    }
    for (const part of partsOf ? partsOf.all(message.id ?? null) : []) yield lineOf("session_part", part);
    yield lineOf("session_message", message);
  }
}

function* sessionLines(database: Database, id: string, tables: Set<string>): Generator<string> {
  const isVersion2 = tables.has("session_v2") && sessionRow(database, "session_v2", id) !== undefined;
  if (tables.has("session")) yield* messageLines(database, id);
  if (isVersion2) yield* messageLinesV2(database, id, tables);
  const others = isVersion2 ? ["todo", "instruction_entry", "session_inbox"] : OWN_TABLES;
  for (const table of others.filter((name) => tables.has(name) && name !== "message" && name !== "part")) {
    const order = table === "todo" ? "position" : "1";
    const rows = database.prepare(`SELECT * FROM ${table} WHERE session_id = ? ORDER BY ${order}`).all(id);
    for (const row of rows) yield lineOf(table, row);
  }
  // This row changes with every turn. Coming last, it leaves the start of a growing session's bytes alone.
  for (const table of sessionTables(tables)) {
    const row = sessionRow(database, table, id);
    if (row) yield lineOf(table, row);
  }
}

// A session cannot be stored without its project. The rest of that row is OpenCode's own, and changes at each start.
const projectQuery = (table: string): string => `SELECT id, worktree, vcs, time_created, time_created AS time_updated,
  '[]' AS sandboxes FROM project WHERE id = (SELECT project_id FROM ${table} WHERE id = ?)`;

const HAS_LATER_TURNS = `SELECT 1 FROM session_message WHERE session_id = ? AND type = 'user'
  AND time_created > (SELECT max(time_created) FROM message WHERE session_id = ?)`;

function* dumpLines(database: Database, id: string, rows: Map<string, Row>): Generator<string> {
  const [first, second] = [rows.get("session"), rows.get("session_v2")];
  // The upgrade does not copy an undo, so the old row's still applies until the session gets a new prompt.
  const wentOn = first && second && database.prepare(HAS_LATER_TURNS).get(id, id);
  const { messageID, partID } = asObject(tryParse(asString(second?.revert ?? (wentOn ? null : first?.revert)) ?? ""));
  const revert = messageID === undefined ? undefined : { messageID, partID };
  yield `${JSON.stringify({ format: DUMP_FORMAT, version: second ? 2 : 1, session: id, revert })}\n`;
  const tables = tablesOf(database);
  const family = familyOf(database, id);
  for (const member of family) yield* sessionLines(database, member, tables);
  const queries = sessionTables(tables).map((table) => database.prepare(projectQuery(table)));
  const projects = family.flatMap((member) => queries.flatMap((query) => query.all(member)));
  yield* new Set(projects.map((row) => lineOf("project", row)));
}

/** The rows of a session and of its sub-agents. Equal rows give equal bytes. */
export function dumpSession(database: Database, id: string): SourceFile | undefined {
  const rows = new Map<string, Row>();
  for (const table of sessionTables(tablesOf(database))) {
    const row = sessionRow(database, table, id);
    if (row) rows.set(table, row);
  }
  if (rows.size === 0) return undefined;
  const updated = Math.max(...[...rows.values()].map((row) => Number(row.time_updated) || 0));
  return linesFile(`rows/${id}.jsonl`, dumpLines(database, id, rows), updated);
}

/** What it takes to make the database again, empty: its tables, its indexes and the migrations that made them. */
export function dumpSchema(database: Database): SourceFile {
  const definitions = database.prepare(`SELECT sql FROM sqlite_master
    WHERE type IN ('table', 'index') AND sql NOT NULL AND name NOT LIKE 'sqlite%' ORDER BY type DESC, name`);
  const tables = tablesOf(database);
  const migrations = MIGRATION_TABLES.filter((table) => tables.has(table)).flatMap((table) => {
    const rows = database.prepare(`SELECT * FROM ${table} ORDER BY 1`).all();
    return rows.map((row) => lineOf(table, row));
  });
  const lines = definitions.all().map((row) => lineOf("sqlite_master", row));
  const upgrade = finishedUpgrade(database, tables);
  if (upgrade) migrations.push(lineOf("kv", upgrade));
  return memoryFile(SCHEMA_FILE, [...lines, ...migrations].join(""));
}

/** The header of a dump, or undefined for any other file. */
export function dumpHeader(file: SourceFile): JsonObject | undefined {
  for (const line of linesOf(file)) {
    if (line.trim() === "") continue;
    const header = line.length < 4096 ? tryParse(line) : undefined;
    if (!isObject(header) || header.format !== DUMP_FORMAT) return undefined;
    if (VERSIONS.includes(header.version)) return header;
    const message = `${file.path} was saved by a newer version of Carryon.`;
    throw new CarryonError({ code: "newer_version", message, remedy: "Update Carryon." });
  }
  return undefined;
}

const isScalar = (value: unknown): boolean => value === null || ["string", "number"].includes(typeof value);

/** The rows of a dump exactly as they were. Unlike reading, this cannot skip a damaged line. */
export function* dumpedRows(file: SourceFile): Generator<TableRow> {
  for (const text of linesOf(file)) {
    const line = text.trim();
    const { format, table, row, data } = asObject(tryParse(line));
    if (line === "" || format === DUMP_FORMAT) continue;
    if (typeof table !== "string" || !isObject(row) || !Object.values(row).every(isScalar)) {
      const message = `${file.path} holds a line that is not a row of OpenCode's database.`;
      throw new CarryonError({ code: "damaged_file", message, remedy: "Run `carryon verify`." });
    }
    const embedded: Row = data === undefined ? {} : { data: line.slice(line.indexOf(DATA_KEY) + DATA_KEY.length, -1) };
    const { base64, ...columns } = row as Row;
    if (typeof base64 === "string") embedded.data = Buffer.from(base64, "base64");
    yield { table, row: { ...columns, ...embedded } };
  }
}
