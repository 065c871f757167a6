import { firstHead, headerLine } from "../../log/chain.ts";
import { displayable, prefixEnd } from "../checks.ts";
import { sessionRecordOf } from "../rows.ts";
import type { NewSession, SessionFilter, SessionRecord } from "../store.ts";
import { deleteReleased, releaseArtifacts } from "./artifact-rows.ts";
import type { Statement, Value } from "./batch.ts";
import { SESSION_TABLES } from "./schema.ts";
import type { PgScope } from "./scope.ts";

const SELECT = `
  SELECT header, family, title, cwd, updated_at, s.version, head, source_version, format, path, fingerprint, altered
  FROM carryon.sessions s
  LEFT JOIN carryon.sources f ON f.tenant = s.tenant AND f.session = s.id AND f.version = s.source_version
  WHERE s.tenant = $1`;

export async function selectSession({ db, tenant }: PgScope, id: string): Promise<SessionRecord | undefined> {
  const [row] = await db.read(tenant, `${SELECT} AND id = $2`, id);
  return row && sessionRecordOf(row);
}

/** Collects a query's values after the tenant, which is `$1`. */
export class Bindings {
  readonly values: Value[] = [];

  bind(value: Value): string {
    return `$${this.values.push(value) + 1}`;
  }

  /** As a range, which an index can serve and in which no character is a wildcard. */
  startsWith(column: string, prefix: string): string {
    const end = prefixEnd(prefix);
    return `${column} >= ${this.bind(prefix)}${end === undefined ? "" : ` AND ${column} < ${this.bind(end)}`}`;
  }
}

export async function selectSessions({ db, tenant }: PgScope, filter: SessionFilter): Promise<SessionRecord[]> {
  const { lineage, family, idPrefix, limit } = filter;
  const bindings = new Bindings();
  const conditions: string[] = [];
  // The comparisons with '' are always true. They let PostgreSQL use the partial indexes.
  if (lineage !== undefined) conditions.push(`lineage > '' AND lineage = ${bindings.bind(lineage)}`);
  if (family !== undefined) conditions.push(`family > '' AND family = ${bindings.bind(family)}`);
  if (idPrefix)
    conditions.push(`(${bindings.startsWith("id", idPrefix)} OR ${bindings.startsWith("native_id", idPrefix)})`);
  const where = conditions.join(" AND ") || "updated_at >= ''";
  const sql = `${SELECT} AND ${where} ORDER BY updated_at DESC, key DESC LIMIT ${bindings.bind(limit)}`;
  return (await db.read(tenant, sql, ...bindings.values)).map(sessionRecordOf);
}

export async function selectTenants({ db, tenant }: PgScope): Promise<string[]> {
  const rows = await db.read(tenant, "SELECT carryon.tenants_in_use($1) AS tenant");
  return rows.map((row) => String(row.tenant));
}

export async function selectStoredBytes({ db, tenant }: PgScope): Promise<number> {
  const sum = (bytes: string, table: string): string =>
    `(SELECT coalesce(sum(${bytes}), 0) FROM carryon.${table} WHERE tenant = $1)`;
  const sql = `SELECT ${sum("octet_length(data)", "event_blocks")}
    + ${sum("coalesce(octet_length(data), object_bytes)", "artifacts")}
    + ${sum("octet_length(key) + octet_length(value)", "state")} AS bytes`;
  return Number((await db.read(tenant, sql))[0]?.bytes);
}

export const registerTenant = ({ tenant }: PgScope): Statement => [
  "INSERT INTO carryon.tenants VALUES ($1) ON CONFLICT DO NOTHING",
  tenant,
];

/** The statements do nothing if the session exists. */
export function createSession(scope: PgScope, id: string, session: NewSession | undefined): Statement[] {
  if (session?.header.id !== id) return [];
  const { header, family, title, cwd, updatedAt } = session;
  const sql = `
    INSERT INTO carryon.sessions (tenant, id, native_id, lineage, family, header, title, cwd, updated_at, head)
    VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT DO NOTHING`;
  const identity = [id, header.nativeId, header.lineage, family, headerLine(header)];
  const listing = [displayable(title), displayable(cwd), updatedAt];
  return [registerTenant(scope), [sql, scope.tenant, ...identity, ...listing, firstHead(header)]];
}

/** Gives no row if there is no such session. */
export const lockSession = ({ tenant }: PgScope, id: string): Statement => [
  "SELECT version FROM carryon.sessions WHERE tenant = $1 AND id = $2 FOR UPDATE",
  tenant,
  id,
];

/** The session must be locked. */
export const removeSession = (scope: PgScope, id: string): Statement[] => [
  releaseArtifacts(scope, id),
  ...SESSION_TABLES.map(
    (table): Statement => [`DELETE FROM carryon.${table} WHERE tenant = $1 AND session = $2`, scope.tenant, id],
  ),
  ["DELETE FROM carryon.sessions WHERE tenant = $1 AND id = $2", scope.tenant, id],
];

export async function deleteSession(scope: PgScope, id: string): Promise<boolean> {
  const deleted = await scope.db.transaction(scope.tenant, async ({ send, commit }) => {
    const [locked] = await send([lockSession(scope, id)]);
    if (!locked?.length) return false;
    await commit(removeSession(scope, id));
    return true;
  });
  await deleteReleased(scope);
  return deleted;
}
