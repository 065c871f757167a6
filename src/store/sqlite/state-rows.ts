import { stateConflict } from "../errors.ts";
import { outboxRowsOf, stateRecordOf } from "../rows.ts";
import type { Commit, KeyRange, OutboxMessage, OutboxRow, StateRecord, StateWrite } from "../store.ts";
import { afterPrefix, type SqliteScope } from "./session-rows.ts";

export function selectState({ db, tenant }: SqliteScope, kind: string, key: string): StateRecord | undefined {
  const row = db.get("SELECT * FROM state WHERE tenant = ? AND kind = ? AND key = ?", tenant, kind, key);
  return row && stateRecordOf(row);
}

export function selectStates({ db, tenant }: SqliteScope, kind: string, range: KeyRange): StateRecord[] {
  const { prefix = "", after = "", before = afterPrefix(prefix), limit = -1 } = range;
  // Without the `+`, SQLite plans by the limit's value, and so compiles the statement again for every call.
  const sql = `SELECT kind, key, value, revision FROM state
               WHERE tenant = ? AND kind = ? AND key >= max(?, ?) AND key < min(?, ?) AND key != ?
               ORDER BY key LIMIT +?`;
  const values = [tenant, kind, prefix, after, before, afterPrefix(prefix), after, limit];
  return db.allWithin(range.maxBytes, "value", sql, ...values).map(stateRecordOf);
}

export function writeState(
  scope: SqliteScope,
  session: number,
  { kind, key, value, expectedRevision }: StateWrite,
): void {
  const { db, tenant } = scope;
  if (expectedRevision !== undefined) {
    const revision = selectState(scope, kind, key)?.revision ?? 0;
    if (expectedRevision !== revision) throw stateConflict(kind, expectedRevision, revision);
  }
  if (value === undefined) db.run("DELETE FROM state WHERE tenant = ? AND kind = ? AND key = ?", tenant, kind, key);
  else {
    const sql = `INSERT INTO state VALUES (?, ?, ?, ?, 1, ?) ON CONFLICT DO UPDATE
                 SET session = excluded.session, revision = revision + 1, value = excluded.value`;
    db.run(sql, tenant, kind, key, session, JSON.stringify(value));
  }
}

export function insertKeys(
  { db, tenant }: SqliteScope,
  session: number,
  { kind, keys }: NonNullable<Commit["newKeys"]>,
): void {
  const sql = "INSERT OR IGNORE INTO state SELECT ?, ?, value, ?, 1, '0' FROM json_each(?)";
  db.run(sql, tenant, kind, session, JSON.stringify(keys));
}

export function insertOutbox({ db, tenant }: SqliteScope, session: string, { topic, payload }: OutboxMessage): void {
  const sql = "INSERT INTO outbox (tenant, session, topic, payload) VALUES (?, ?, ?, ?)";
  db.run(sql, tenant, session, topic, JSON.stringify(payload ?? null));
}

export function claimOutbox({ db, tenant }: SqliteScope, now: Date, until: Date, limit: number): OutboxRow[] {
  const rows = db.all(
    `UPDATE outbox SET attempts = attempts + 1, due_ms = ?
     WHERE id IN (SELECT id FROM outbox WHERE tenant = ? AND due_ms <= ? ORDER BY id LIMIT ?) RETURNING *`,
    until.getTime(),
    tenant,
    now.getTime(),
    limit,
  );
  return outboxRowsOf(rows);
}

export function settleOutbox({ db, tenant }: SqliteScope, id: string, retryAt?: Date): void {
  if (retryAt) db.run("UPDATE outbox SET due_ms = ? WHERE tenant = ? AND id = ?", retryAt.getTime(), tenant, id);
  else db.run("DELETE FROM outbox WHERE tenant = ? AND id = ?", tenant, id);
}
