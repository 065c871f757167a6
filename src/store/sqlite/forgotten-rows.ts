import { randomBytes } from "node:crypto";
import { type ArchiveStore, type Forgetting, type Forgotten, NOTHING_FORGOTTEN } from "../archive.ts";
import { removeRepairFiles } from "../repair-files.ts";
import { macOf, fingerprintFinder, fingerprintText, type TextFingerprint } from "../scrub/finders.ts";
import { Scrubber } from "../scrub/scrubber.ts";
import type { Commit } from "../store.ts";
import { dropDeletedWords } from "./search-index.ts";
import { isFile } from "./connection.ts";
import type { SqliteScope } from "./session-rows.ts";

const sessionMac = (key: Buffer, id: string): string => macOf(key, `session\0${id}`);

const selectTexts = ({ db, tenant }: SqliteScope, isPending = false): ReturnType<Forgetting["texts"]> =>
  db
    .all(
      `SELECT length, sieve, mac, coalesce(f.key, lower(hex(forgetting.key))) AS key, f.key IS NULL AS own
       FROM forgotten f JOIN forgetting USING (tenant) WHERE tenant = ? AND length IS NOT NULL AND is_pending = ?`,
      tenant,
      Number(isPending),
    )
    .map((row) => ({
      key: String(row.key),
      length: Number(row.length),
      sieve: Number(row.sieve),
      mac: String(row.mac),
      isOwn: row.own === 1,
    }));

function selectForgotten(scope: SqliteScope): Forgotten {
  const { db, tenant } = scope;
  const state = db.get("SELECT key, erasures FROM forgetting WHERE tenant = ?", tenant);
  if (!state) return NOTHING_FORGOTTEN;
  const key = Buffer.from(state.key as Uint8Array);
  const texts = selectTexts(scope);
  return {
    erasures: Number(state.erasures),
    hasSession: (id) => !!db.get("SELECT 1 FROM forgotten WHERE tenant = ? AND mac = ?", tenant, sessionMac(key, id)),
    scrubber: texts.length > 0 ? new Scrubber(fingerprintFinder(texts)) : undefined,
  };
}

/** Clients resend their whole history, so a forgotten string can come back in any commit. */
export function withoutForgotten(scope: SqliteScope, commit: Commit): Commit {
  const { scrubber } = selectForgotten(scope);
  if (!scrubber) return commit;
  const { create, events, artifacts = new Map(), listing, state, outbox } = commit;
  return {
    ...commit,
    ...scrubber.contents(events, artifacts),
    ...scrubber.value({ state, outbox }),
    create: create && scrubber.listing(create),
    listing: listing && scrubber.listing(listing),
  };
}

export function forgettingOn(
  scope: SqliteScope,
  openInMemory: () => ArchiveStore & { scope: SqliteScope },
): Forgetting {
  const { db, tenant } = scope;
  const isSweepDue = (): boolean => !!db.get("SELECT 1 FROM forgetting WHERE tenant = ? AND swept < erasures", tenant);

  /** Adds to the count of erasures, and returns the key for their hashes. */
  function beginErasure(count = 1): Buffer {
    const sql = `INSERT INTO forgetting (tenant, key, erasures) VALUES (?1, ?2, ?3)
                 ON CONFLICT DO UPDATE SET erasures = erasures + ?3 RETURNING key`;
    return Buffer.from(db.get(sql, tenant, randomBytes(32), count)?.key as Uint8Array);
  }

  function insertText({ mac, length, sieve }: TextFingerprint, key: string | null, isPending = false): void {
    const sql = `INSERT INTO forgotten (tenant, mac, length, sieve, key, is_pending) VALUES (?, ?, ?, ?, ?, ?)
                 ON CONFLICT DO UPDATE SET is_pending = is_pending AND excluded.is_pending`;
    db.run(sql, tenant, mac, length, sieve, key, Number(isPending));
  }

  return {
    current: () => selectForgotten(scope),
    addText(text) {
      const key = beginErasure();
      insertText(typeof text === "string" ? fingerprintText(key, text) : text, null);
    },
    addPendingText(text) {
      const fingerprint = fingerprintText(beginErasure(0), text);
      insertText(fingerprint, null, true);
      return fingerprint;
    },
    pendingTexts: () => selectTexts(scope, true),
    dropPendingText: ({ mac }) =>
      void db.run("DELETE FROM forgotten WHERE tenant = ? AND mac = ? AND is_pending", tenant, mac),
    texts: () => selectTexts(scope),
    addForeignText(text) {
      beginErasure();
      insertText(text, text.key);
    },
    addSessions(ids) {
      const key = beginErasure();
      const sql = "INSERT OR IGNORE INTO forgotten (tenant, mac) VALUES (?, ?)";
      for (const id of ids) db.run(sql, tenant, sessionMac(key, id));
    },
    removeSessions(ids) {
      db.run("UPDATE vault_objects SET status = 'listed' WHERE status = 'skipped'");
      const state = db.get("SELECT key FROM forgetting WHERE tenant = ?", tenant);
      const macs = state ? ids.map((id) => sessionMac(Buffer.from(state.key as Uint8Array), id)) : [];
      return macs.filter((mac) => db.run("DELETE FROM forgotten WHERE tenant = ? AND mac = ?", tenant, mac)).length > 0;
    },
    isSweepDue,
    requireSweep: () => void db.run("UPDATE forgetting SET swept = 0 WHERE tenant = ?", tenant),
    sweep() {
      if (!isSweepDue()) return true;
      const { erasures } = selectForgotten(scope);
      if (isFile(db.path)) removeRepairFiles(db.path);
      dropDeletedWords(scope);
      // `secure_delete` clears freed pages, but not the copies that moving a row leaves inside a page still in use.
      db.run("VACUUM");
      if (db.get("PRAGMA wal_checkpoint(TRUNCATE)")?.busy) return false;
      db.run("UPDATE forgetting SET swept = max(swept, ?) WHERE tenant = ?", erasures, tenant);
      return true;
    },
    openScratchStore() {
      const scratch = openInMemory();
      for (const [table, wanted] of Object.entries({ forgetting: "true", forgotten: "length IS NOT NULL" })) {
        for (const row of db.all(`SELECT * FROM ${table} WHERE tenant = ? AND ${wanted}`, tenant)) {
          const values = Object.values(row);
          scratch.scope.db.run(`INSERT INTO ${table} VALUES (${values.map(() => "?").join(", ")})`, ...values);
        }
      }
      return scratch;
    },
  };
}
