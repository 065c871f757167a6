import { CarryonError } from "../../log/errors.ts";
import type { Artifacts } from "../../log/types.ts";
import type { Columns } from "../rows.ts";
import { withArtifacts } from "./artifact-rows.ts";
import type { Statement, Value } from "./batch.ts";
import type { PgScope } from "./scope.ts";
import { lockSession, registerTenant, removeSession } from "./session-rows.ts";

const digestOfRows = (table: string, owner = "session"): string =>
  `(SELECT string_agg(t::text, '' ORDER BY t::text COLLATE "C") FROM carryon.${table} t WHERE tenant = $1 AND ${owner} = $2)`;

// Every write to a session changes one of these.
const TARGET_DIGEST = `encode(sha256(convert_to(concat(${digestOfRows("sessions", "id")},
  ${["readings", "sources", "state", "idempotency_keys", "outbox", "artifact_uses"].map((table) => digestOfRows(table)).join()}
), 'UTF8')), 'hex')`;

/** For each session that an earlier run copied, its digest in the source at that time. */
export async function earlierCopies({ db, tenant }: PgScope): Promise<Map<string, string>> {
  const rows = await db.read(tenant, "SELECT session, source_digest FROM carryon.copies WHERE tenant = $1");
  return new Map(rows.map((row) => [String(row.session), String(row.source_digest)]));
}

/** Includes tenants that no longer have a session. */
export const knownTenants = async ({ db, tenant }: PgScope): Promise<string[]> =>
  (await db.read(tenant, "SELECT tenant FROM carryon.tenants WHERE $1::text IS NOT NULL")).map((row) =>
    String(row.tenant),
  );

/** Receivers drop a message whose id they have seen, so new ones must not reuse the source's. */
export async function reserveOutboxIds({ db, tenant }: PgScope, last: number): Promise<void> {
  const sql = "SELECT setval('carryon.outbox_id_seq', $1) WHERE nextval('carryon.outbox_id_seq') < $1";
  await db.write(tenant, [[sql, last]]);
}

/** Takes back an earlier copy. False if it has been changed here, or deleted here while the source `stillHasIt`. */
export function withdrawCopy(scope: PgScope, id: string, stillHasIt: boolean): Promise<boolean> {
  const { db, tenant } = scope;
  const copy = "FROM carryon.copies WHERE tenant = $1 AND session = $2";
  return db.transaction(tenant, async ({ send, commit }) => {
    const [locked = [], untouched = []] = await send([
      lockSession(scope, id),
      [`SELECT 1 ${copy} AND target_digest = ${TARGET_DIGEST}`, tenant, id],
    ]);
    const deletedInBoth = locked.length === 0 && !stillHasIt;
    if (untouched.length === 0 && !deletedInBoth) return false;
    await commit([...removeSession(scope, id), [`DELETE ${copy}`, tenant, id]]);
    return true;
  });
}

function insertRow(table: string, row: Columns): Statement {
  const columns = Object.keys(row);
  const places = columns.map((_, index) => `$${index + 1}`);
  return [
    `INSERT INTO carryon.${table} (${columns.join()}) VALUES (${places.join()})`,
    ...(Object.values(row) as Value[]),
  ];
}

const UNIQUE_VIOLATION = "23505";

/** Writes a whole session in one transaction. False if its id, or the key of one of its rows, is taken. */
export async function insertCopy(
  scope: PgScope,
  session: string,
  { digest, tables, artifacts }: { digest: string; tables: [string, Columns[]][]; artifacts: Artifacts },
): Promise<boolean> {
  const { db, tenant } = scope;
  const inserts = tables.flatMap(([table, rows]) =>
    rows.map((row) => insertRow(table, table === "sessions" ? { tenant, ...row } : { tenant, session, ...row })),
  );
  const record: Statement = [
    `INSERT INTO carryon.copies VALUES ($1, $2, $3, ${TARGET_DIGEST})`,
    tenant,
    session,
    digest,
  ];
  try {
    await withArtifacts(scope, session, artifacts, (keep) =>
      db.write(tenant, [registerTenant(scope), ...inserts, ...keep, record]),
    );
    return true;
  } catch (error) {
    if (error instanceof CarryonError && error.details.sqlState === UNIQUE_VIOLATION) return false;
    throw error;
  }
}
