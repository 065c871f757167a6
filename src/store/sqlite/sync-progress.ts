import { asNumber, asString } from "../../log/json.ts";
import type { SessionProgress, SyncProgress } from "../archive.ts";
import { ensureSession, type SqliteScope } from "./session-rows.ts";

// SQLite returns one JSON text several times faster than thousands of rows, and every search starts with this query.
const ALL_SESSIONS = `
  SELECT json_group_array(json_array(id, format, f.fingerprint,
    iif(p.source_version = f.version AND p.fingerprint = f.fingerprint, reader_version, 0),
    s.version = coalesce(journal_count, 0))) AS list
  FROM sessions s LEFT JOIN sources f ON f.session = key AND f.version = s.source_version
  LEFT JOIN progress p ON p.session = key WHERE +tenant = ?`;

const progressOf = ([id, format, fingerprint, readerVersion, indexed]: unknown[]): SessionProgress => ({
  id: String(id),
  format: asString(format),
  fingerprint: asString(fingerprint),
  readerVersion: asNumber(readerVersion) ?? 0,
  isJournalIndexed: indexed === 1,
});

export function syncProgressOn(scope: SqliteScope): SyncProgress {
  const { db, tenant } = scope;
  const key = (id: string): number => ensureSession(scope, id);
  return {
    sessions() {
      const rows = JSON.parse(String(db.get(ALL_SESSIONS, tenant)?.list)) as unknown[][];
      return new Map(rows.map(progressOf).map((progress) => [progress.id, progress]));
    },
    setRead(id, { sourceVersion, fingerprint, readerVersion }) {
      const sql = `INSERT INTO progress (session, source_version, fingerprint, reader_version) VALUES (?1, ?2, ?3, ?4)
                   ON CONFLICT DO UPDATE SET source_version = ?2, fingerprint = ?3, reader_version = ?4`;
      db.run(sql, key(id), sourceVersion, fingerprint, readerVersion);
    },
    indexedJournalCount: (id) =>
      Number(db.get("SELECT journal_count FROM progress WHERE session = ?", key(id))?.journal_count ?? 0),
    setIndexedJournalCount(id, count) {
      const sql =
        "INSERT INTO progress (session, journal_count) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET journal_count = ?2";
      db.run(sql, key(id), count);
    },
    skippedFiles() {
      const rows = db.all("SELECT id, fingerprint FROM passed_over WHERE tenant = ?", tenant);
      return new Map(rows.map((row) => [String(row.id), String(row.fingerprint)]));
    },
    skipFile: (id, fingerprint) =>
      void db.run("INSERT OR REPLACE INTO passed_over VALUES (?, ?, ?)", tenant, id, fingerprint),
    sessionsWithFile(fileName) {
      const sql = `SELECT id FROM sessions JOIN sources f ON f.session = key AND f.version = source_version
                   WHERE tenant = ? AND instr(files, ?)`;
      return db.all(sql, tenant, JSON.stringify(`/${fileName}`).slice(1)).map((row) => String(row.id));
    },
  };
}
