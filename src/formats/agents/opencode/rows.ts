import { isWindowsPath } from "../../../io/paths.ts";
import type { Database, Row, SqlValue } from "../../../io/sqlite.ts";
import { asNumber, asObject, asString, type JsonObject } from "../../../log/json.ts";
import { inserter } from "../common/database.ts";
import type { TableRow } from "./dump.ts";
import type { OpenCodeProject } from "./project.ts";
import type { SessionItem } from "./items.ts";
import { createdAt } from "./records.ts";

const jsonOrNull = (value: unknown): SqlValue => (value === undefined ? null : JSON.stringify(value));

/** OpenCode's columns hold a Windows folder with `/`, and its lists compare them as strings. */
const storedFolder = (folder: string): string => (isWindowsPath(folder) ? folder.replaceAll("\\", "/") : folder);

export const projectRow = ({ id, worktree, vcs }: OpenCodeProject, time: number): TableRow => ({
  table: "project",
  row: { id, worktree: storedFolder(worktree), vcs, sandboxes: "[]", time_created: time, time_updated: time },
});

export function rowOfSession(id: string, info: JsonObject, project: OpenCodeProject): Row {
  const created = createdAt(info) ?? 0;
  return {
    id,
    project_id: project.id,
    parent_id: asString(info.parentID) ?? null,
    slug: asString(info.slug) ?? id,
    directory: storedFolder(asString(info.directory) ?? ""),
    path: project.path,
    title: asString(info.title) ?? "",
    version: asString(info.version) ?? "",
    revert: jsonOrNull(info.revert),
    permission: jsonOrNull(info.permission),
    time_created: created,
    time_updated: asNumber(asObject(info.time).updated) ?? created,
  };
}

/** The rows that `opencode import` would make of an export document, or of the older files. */
export function* rowsOf(
  items: Iterable<SessionItem>,
  projectAt: (folder: string) => OpenCodeProject,
): Generator<TableRow> {
  for (const item of items) {
    if (item.kind !== "session" && item.kind !== "message") continue;
    const time = createdAt(item.info) ?? 0;
    const times = { time_created: time, time_updated: time };
    if (item.kind === "session") {
      const project = projectAt(asString(item.info.directory) ?? "/");
      yield projectRow(project, time);
      yield { table: "session", row: rowOfSession(item.session, item.info, project) };
      continue;
    }
    const rowOf = ({ id, sessionID: _session, messageID: _message, ...data }: JsonObject): Row => ({
      id: asString(id) ?? "",
      session_id: item.session,
      ...times,
      data: JSON.stringify(data),
    });
    const message = rowOf(item.info);
    yield { table: "message", row: message };
    for (const part of item.parts) yield { table: "part", row: { ...rowOf(part), message_id: message.id ?? "" } };
  }
}

/** The tables whose rows sessions share, with their keys. */
const SHARED = new Map([
  ["project", "id"],
  ["blob", "hash"],
]);
export const isShared = ({ table }: TableRow): boolean => SHARED.has(table);

/** Takes rows in any order. A shared row that is there already stays as it is. */
export function insertRows(database: Database, rows: Iterable<TableRow>): void {
  database.exec("PRAGMA defer_foreign_keys = ON");
  const insert = inserter(database);
  for (const { table, row } of rows) {
    const key = SHARED.get(table);
    if (!key || !database.prepare(`SELECT 1 FROM ${table} WHERE ${key} = ?`).get(row[key] ?? null)) insert(table, row);
  }
}
