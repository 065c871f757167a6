import { outboxRowsOf, stateRecordOf } from "../rows.ts";
import type { Commit, KeyRange, OutboxRow, StateRecord, StateWrite } from "../store.ts";
import type { Statement } from "./batch.ts";
import type { PgScope } from "./scope.ts";
import { Bindings } from "./session-rows.ts";
import { withinBytes } from "./within-bytes.ts";

const SELECT = "SELECT kind, key, value, revision FROM carryon.state WHERE tenant = $1";

export async function selectState(
  { db, tenant }: PgScope,
  kind: string,
  key: string,
): Promise<StateRecord | undefined> {
  const [row] = await db.read(tenant, `${SELECT} AND kind = $2 AND key = $3`, kind, key);
  return row && stateRecordOf(row);
}

export async function selectStates({ db, tenant }: PgScope, kind: string, range: KeyRange): Promise<StateRecord[]> {
  const bindings = new Bindings();
  const conditions = [`kind = ${bindings.bind(kind)}`];
  if (range.prefix) conditions.push(bindings.startsWith("key", range.prefix));
  if (range.after !== undefined) conditions.push(`key > ${bindings.bind(range.after)}`);
  if (range.before !== undefined) conditions.push(`key < ${bindings.bind(range.before)}`);
  const sql = `${SELECT} AND ${conditions.join(" AND ")} ORDER BY key LIMIT ${bindings.bind(range.limit)}`;
  const bounded = range.maxBytes === undefined ? sql : withinBytes(sql, "value", "key", bindings.bind(range.maxBytes));
  return (await db.read(tenant, bounded, ...bindings.values)).map(stateRecordOf);
}

const compare = (a: string, b: string): number => Number(a > b) - Number(a < b);
const inLockOrder = (a: StateWrite, b: StateWrite): number => compare(a.kind, b.kind) || compare(a.key, b.key);

export const writeStates = ({ tenant }: PgScope, { session, state = [] }: Commit): Statement[] =>
  [...state].sort(inLockOrder).map(({ kind, key, value, expectedRevision }) => {
    const text = value === undefined ? null : JSON.stringify(value);
    return ["SELECT carryon.write_state($1, $2, $3, $4, $5, $6)", tenant, session, kind, key, text, expectedRevision];
  });

export function insertKeys({ tenant }: PgScope, { session, newKeys }: Commit): Statement[] {
  const sql = "INSERT INTO carryon.state SELECT $1, $2, unnest($3::text[]), $4, 1, '0' ON CONFLICT DO NOTHING";
  return newKeys ? [[sql, tenant, newKeys.kind, newKeys.keys, session]] : [];
}

export const insertOutbox = ({ tenant }: PgScope, { session, outbox = [] }: Commit): Statement[] =>
  outbox.map(({ topic, payload }) => {
    const sql = "INSERT INTO carryon.outbox (tenant, session, topic, payload) VALUES ($1, $2, $3, $4)";
    return [sql, tenant, session, topic, JSON.stringify(payload ?? null)];
  });

export async function claimOutbox(
  { db, tenant }: PgScope,
  now: Date,
  until: Date,
  limit: number,
): Promise<OutboxRow[]> {
  const sql = `
    UPDATE carryon.outbox SET attempts = attempts + 1, due_ms = $3 WHERE tenant = $1 AND id = ANY (ARRAY (
      SELECT id FROM carryon.outbox WHERE tenant = $1 AND due_ms <= $2 ORDER BY id LIMIT $4 FOR UPDATE SKIP LOCKED
    )) RETURNING id, session, topic, payload, attempts`;
  const [rows = []] = await db.write(tenant, [[sql, tenant, now.getTime(), until.getTime(), limit]]);
  return outboxRowsOf(rows);
}

export async function settleOutbox({ db, tenant }: PgScope, id: string, retryAt?: Date): Promise<void> {
  const statement: Statement = retryAt
    ? ["UPDATE carryon.outbox SET due_ms = $3 WHERE tenant = $1 AND id = $2", tenant, id, retryAt.getTime()]
    : ["DELETE FROM carryon.outbox WHERE tenant = $1 AND id = $2", tenant, id];
  await db.write(tenant, [statement]);
}
