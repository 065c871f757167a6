import type { Row } from "../../io/sqlite.ts";
import { sha256 } from "../../log/ids.ts";
import type { Artifacts } from "../../log/types.ts";
import { compressed } from "../compression.ts";
import { archiveDamaged } from "../errors.ts";
import { withoutReferences } from "../event-blocks.ts";
import { selectArtifact } from "./artifact-rows.ts";
import { sourceBytesOf } from "./referring-blocks.ts";
import { keyOf, type SqliteScope } from "./session-rows.ts";

// Each gives the columns that PostgreSQL has too, but for the tenant and the session.
const SMALL_TABLES = {
  sessions: `SELECT id, native_id, lineage, family, header, title, cwd, updated_at, version, head, source_version
             FROM sessions WHERE key = ?`,
  readings: "SELECT number, info FROM readings WHERE session = ? ORDER BY number",
  sources: "SELECT version, format, path, fingerprint, altered, files FROM sources WHERE session = ? ORDER BY version",
  state: "SELECT kind, key, revision, value FROM state WHERE session = ? ORDER BY kind, key",
  idempotency_keys: "SELECT key_hash, version, head FROM idempotency_keys WHERE session = ? ORDER BY key_hash",
  outbox: `SELECT o.id, topic, payload, attempts, due_ms FROM sessions s
           JOIN outbox o ON o.tenant = s.tenant AND o.session = s.id WHERE key = ? ORDER BY o.id`,
};
const LARGE_TABLES = {
  event_blocks: "SELECT chain, last_seq, count, data FROM event_blocks WHERE session = ?",
  source_blocks: "SELECT hash, data FROM source_blocks WHERE session = ?",
};
// An erasure inside a reading leaves its head as it was, and shows only in its blocks.
const BLOCK_SIZES = "SELECT length(data) FROM event_blocks WHERE session = ? ORDER BY chain, last_seq";
const USES = "SELECT hash FROM artifact_uses WHERE session = ? ORDER BY hash";

export interface ExportedSession {
  digest: string;
  tables: [table: string, rows: Row[]][];
  artifacts: Artifacts;
}

export const sessionIds = ({ db, tenant }: SqliteScope): string[] =>
  db.all("SELECT id FROM sessions WHERE tenant = ? ORDER BY key", tenant).map((row) => String(row.id));

/** Changes whenever anything of the session does. Undefined if there is no such session. */
export function sessionDigest(scope: SqliteScope, id: string): string | undefined {
  const key = keyOf(scope, id);
  if (key === undefined) return undefined;
  return sha256(
    JSON.stringify([...Object.values(SMALL_TABLES), BLOCK_SIZES, USES].map((sql) => scope.db.all(sql, key))),
  );
}

/** All of a session as it was at one moment. */
export function exportSession(scope: SqliteScope, id: string): ExportedSession | undefined {
  const { db } = scope;
  return db.snapshot(() => {
    const key = keyOf(scope, id) ?? null;
    const digest = sessionDigest(scope, id);
    if (digest === undefined) return undefined;
    const artifacts: Artifacts = new Map();
    for (const hash of db.all(USES, key).map((row) => String(row.hash))) {
      const bytes = selectArtifact(scope, hash);
      if (!bytes || sha256(bytes) !== hash) throw archiveDamaged(`artifact ${hash} is missing or changed`);
      artifacts.set(hash, bytes);
    }
    const queries = Object.entries({ ...SMALL_TABLES, ...LARGE_TABLES });
    const tables = new Map(queries.map(([table, sql]) => [table, db.all(sql, key)]));
    const sourceBytes = sourceBytesOf(scope, key);
    for (const row of tables.get("event_blocks") ?? [])
      row.data = compressed(withoutReferences(row.data as Uint8Array, sourceBytes));
    return { digest, artifacts, tables: [...tables] };
  });
}

export const lastOutboxId = ({ db }: SqliteScope): number =>
  Number(db.get("SELECT seq FROM sqlite_sequence WHERE name = 'outbox'")?.seq ?? 0);
