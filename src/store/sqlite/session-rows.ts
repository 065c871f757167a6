import type { Row, SqlValue } from "../../io/sqlite.ts";
import { firstHead, headerLine } from "../../log/chain.ts";
import type { BriefRecord } from "../archive.ts";
import { displayable, prefixEnd } from "../checks.ts";
import { noSuchSession } from "../errors.ts";
import { type Columns, sessionRecordOf } from "../rows.ts";
import type { Listing, NewSession, SessionFilter, SessionRecord } from "../store.ts";
import type { Connection } from "./connection.ts";

/** One tenant's rows in one database. */
export interface SqliteScope {
  db: Connection;
  tenant: string;
}

/** Sorts after every string that starts with `prefix`. In SQLite any blob sorts after all text. */
export const afterPrefix = (prefix: string): SqlValue => prefixEnd(prefix) ?? Uint8Array.of(0);

// The driver hands over one JSON text several times faster than fifteen columns, and a list reads every row.
const SELECT = `
  SELECT json_object('header', header, 'family', family, 'title', title, 'cwd', cwd, 'updated_at', updated_at,
    'version', s.version, 'head', head, 'source_version', source_version, 'format', format, 'path', path,
    'fingerprint', fingerprint, 'altered', altered, 'machine', machine, 'diverged_from', diverged_from, 'name', name) AS json
  FROM sessions s LEFT JOIN sources f ON f.session = s.key AND f.version = s.source_version WHERE tenant = ?`;

const recordOf = ({ json }: Row): SessionRecord => sessionRecordOf(JSON.parse(String(json)) as Columns);

export function selectSession({ db, tenant }: SqliteScope, id: string): SessionRecord | undefined {
  const row = db.get(`${SELECT} AND id = ?`, tenant, id);
  return row && recordOf(row);
}

export function selectSessions({ db, tenant }: SqliteScope, filter: SessionFilter): SessionRecord[] {
  const conditions: [string, ...SqlValue[]][] = [];
  if (filter.lineage !== undefined) conditions.push(["lineage = ?", filter.lineage]);
  if (filter.family !== undefined) conditions.push(["family = ?", filter.family]);
  if (filter.idPrefix !== undefined) {
    const range = [filter.idPrefix, afterPrefix(filter.idPrefix)];
    conditions.push(["(id >= ? AND id < ? OR native_id >= ? AND native_id < ?)", ...range, ...range]);
  }
  const where = conditions.map(([sql]) => ` AND ${sql}`).join("");
  const values = conditions.flatMap(([, ...bound]) => bound);
  // Without the first `+`, SQLite walks every session in time order rather than use the filter's index. Without the
  // second, it compiles the query again for each run.
  const sql = `${SELECT}${where} ORDER BY ${where && "+"}updated_at DESC, s.key DESC LIMIT +?`;
  return db.all(sql, tenant, ...values, filter.limit ?? -1).map(recordOf);
}

export function selectBriefRecords({ db, tenant }: SqliteScope): BriefRecord[] {
  const sql = `SELECT json_group_array(json_object('id', id, 'cwd', cwd, 'updatedAt', updated_at, 'version', version)) AS list
               FROM sessions WHERE +tenant = ?`;
  return JSON.parse(String(db.get(sql, tenant)?.list)) as BriefRecord[];
}

export const selectTenants = ({ db }: SqliteScope): string[] =>
  db.all("SELECT DISTINCT tenant FROM sessions ORDER BY tenant").map((row) => String(row.tenant));

export function selectStoredBytes({ db, tenant }: SqliteScope): number {
  const sql = `SELECT
    (SELECT total(length(data)) FROM sessions CROSS JOIN event_blocks ON session = key WHERE tenant = ?)
    + (SELECT total(length(data)) FROM artifacts WHERE tenant = ?)
    + (SELECT total(octet_length(key) + octet_length(value)) FROM state WHERE tenant = ?) AS bytes`;
  return Number(db.get(sql, tenant, tenant, tenant)?.bytes);
}

/** The session's row number, which the other tables refer to. */
export function keyOf({ db, tenant }: SqliteScope, id: string): number | undefined {
  const row = db.get("SELECT key FROM sessions WHERE tenant = ? AND id = ?", tenant, id);
  return row && Number(row.key);
}

export function ensureSession(scope: SqliteScope, id: string, session?: NewSession): number {
  const key = keyOf(scope, id);
  if (key !== undefined) return key;
  if (session?.header.id !== id) throw noSuchSession(id);
  const { header, family, title, cwd, updatedAt } = session;
  const row = scope.db.get(
    `INSERT INTO sessions (tenant, id, native_id, lineage, family, header, title, cwd, updated_at, head)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING key`,
    scope.tenant,
    id,
    header.nativeId,
    header.lineage,
    family,
    headerLine(header),
    displayable(title),
    displayable(cwd),
    updatedAt,
    firstHead(header),
  );
  return Number(row?.key);
}

const TABLES_TO_EMPTY = `
  SELECT t.name FROM sqlite_master t JOIN pragma_foreign_key_list(t.name) f
  WHERE t.type = 'table' AND f."table" = 'sessions' AND t.name NOT IN ('state', 'idempotency_keys', 'artifact_uses')`;

export function emptySession(scope: SqliteScope, id: string): void {
  const { db } = scope;
  const record = selectSession(scope, id);
  if (!record) return;
  const key = ensureSession(scope, id);
  for (const { name } of db.all(TABLES_TO_EMPTY)) db.run(`DELETE FROM ${String(name)} WHERE session = ?`, key);
  const sql = "UPDATE sessions SET version = 0, head = ?, source_version = NULL, name = NULL WHERE key = ?";
  db.run(sql, firstHead(record.header), key);
}

export function updateListing({ db }: SqliteScope, key: number, { title, cwd, updatedAt }: Partial<Listing>): void {
  db.run(
    `UPDATE sessions SET title = coalesce(?, title), cwd = coalesce(?, cwd), updated_at = coalesce(?, updated_at)
     WHERE key = ?`,
    displayable(title),
    displayable(cwd),
    updatedAt ?? null,
    key,
  );
}
