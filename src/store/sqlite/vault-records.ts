import { randomBytes } from "node:crypto";
import { asNumber, asString } from "../../log/json.ts";
import type { ObjectRecord, ObjectStatus, VaultRecords } from "../vault-records.ts";
import { ensureSession, keyOf, type SqliteScope } from "./session-rows.ts";

const WITH_COPIES = `session IN (
  SELECT key FROM sessions WHERE tenant = ?1 AND id = ?2 UNION SELECT key FROM sessions WHERE diverged_from = ?2)`;

export function vaultRecordsOn(scope: SqliteScope): VaultRecords {
  const { db, tenant } = scope;
  return {
    open(vault) {
      db.run("INSERT OR IGNORE INTO vaults (id, writer) VALUES (?, ?)", vault, randomBytes(8).toString("hex"));
      const row = db.get("SELECT * FROM vaults WHERE id = ?", vault);
      return { writer: String(row?.writer), erasuresDone: Number(row?.erasures_done) };
    },
    setErasuresDone: (vault, count) => void db.run("UPDATE vaults SET erasures_done = ? WHERE id = ?", count, vault),
    remove: (vault) => void db.run("DELETE FROM vaults WHERE id = ?", vault),

    objects: (vault) =>
      new Map(
        db
          .all("SELECT name, status, session FROM vault_objects WHERE vault = ? ORDER BY name", vault)
          .map((row): [string, ObjectRecord] => [
            String(row.name),
            { status: row.status as ObjectStatus, session: asString(row.session) },
          ]),
      ),
    addListed(vault, names) {
      const sql = "INSERT OR IGNORE INTO vault_objects SELECT ?, value, 'listed', NULL FROM json_each(?)";
      db.run(sql, vault, JSON.stringify(names));
    },
    setObjects(vault, names, { status, session = null }) {
      const sql = "INSERT OR REPLACE INTO vault_objects SELECT ?, value, ?, ? FROM json_each(?)";
      db.run(sql, vault, status, session, JSON.stringify(names));
    },
    removeObjects(vault, names) {
      const sql = "DELETE FROM vault_objects WHERE vault = ? AND name IN (SELECT value FROM json_each(?))";
      db.run(sql, vault, JSON.stringify(names));
    },
    relist(session) {
      const sql = `UPDATE vault_objects SET status = 'listed' WHERE status = 'merged'
                   AND coalesce(session = ?, session NOT IN (SELECT id FROM sessions))`;
      db.run(sql, session ?? null);
    },
    hasSuperseded: (vault, session) =>
      !!db.get("SELECT 1 FROM vault_objects WHERE session = ? AND status = 'superseded' AND vault = ?", session, vault),

    sentStamps: (vault) =>
      new Map(
        db
          .all("SELECT id, stamp FROM vault_sent JOIN sessions ON key = session WHERE vault = ?", vault)
          .map(({ id, stamp }) => [String(id), String(stamp)]),
      ),
    sent(vault, id) {
      const row = db.get("SELECT * FROM vault_sent WHERE session = ? AND vault = ?", keyOf(scope, id) ?? null, vault);
      return row && { stamp: String(row.stamp), contents: JSON.parse(String(row.contents)) };
    },
    setSent(vault, id, stamp, contents) {
      const sql = "INSERT OR REPLACE INTO vault_sent VALUES (?, ?, ?, ?)";
      db.run(sql, ensureSession(scope, id), vault, stamp, JSON.stringify(contents));
    },
    clearSent: (vault, id) =>
      void db.run(`DELETE FROM vault_sent WHERE ${WITH_COPIES} AND vault = ?3`, tenant, id, vault),
    markErased(id) {
      const row = db.get("SELECT diverged_from FROM sessions WHERE tenant = ? AND id = ?", tenant, id);
      const original = asString(row?.diverged_from) ?? id;
      db.run(`DELETE FROM vault_sent WHERE ${WITH_COPIES}`, tenant, original);
      db.run("UPDATE vault_objects SET status = 'superseded' WHERE session = ? AND status = 'merged'", original);
    },

    sessionErasures: () =>
      db
        .all("SELECT session, nullif(generation, -1) AS generation FROM vault_erasures")
        .map((row) => ({ session: String(row.session), generation: asNumber(row.generation) })),
    addSessionErasure: ({ session, generation = -1 }) =>
      void db.run("INSERT OR IGNORE INTO vault_erasures VALUES (?, ?)", session, generation),
    numberSessionErasures() {
      db.run(`UPDATE vault_erasures AS pending
              SET generation = (SELECT max(generation) + 1 FROM vault_erasures WHERE session = pending.session)
              WHERE generation = -1`);
    },
  };
}
