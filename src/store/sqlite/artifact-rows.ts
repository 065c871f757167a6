import type { Artifacts } from "../../log/types.ts";
import { fromReferences, MAX_REFERRING_BYTES } from "../artifact-references.ts";
import { compress, decompress } from "../compression.ts";
import { sourcesOf } from "../event-blocks.ts";
import { sourceBytesOf } from "./referring-blocks.ts";
import { keyOf, type SqliteScope } from "./session-rows.ts";

// CROSS JOIN fixes the order: from the hash's few uses, not from the tenant's many sessions.
const USER =
  "SELECT session FROM artifact_uses CROSS JOIN sessions ON key = session WHERE hash = ? AND tenant = ? LIMIT 1";

/** `referring` are stored in place of new artifacts. One stays so only while no other session uses it. */
export function insertArtifacts(
  { db, tenant }: SqliteScope,
  key: number,
  artifacts: Artifacts,
  referring?: Artifacts,
): void {
  for (const [hash, bytes] of artifacts) {
    const isNewUse = db.run("INSERT OR IGNORE INTO artifact_uses (session, hash) VALUES (?, ?)", key, hash) > 0;
    const sql = `SELECT iif(length(data) <= ${MAX_REFERRING_BYTES}, data, x'00') AS data FROM artifacts
                 WHERE tenant = ? AND hash = ?`;
    const stored = db.get(sql, tenant, hash)?.data as Uint8Array | undefined;
    if (!stored) {
      const data = referring?.get(hash) ?? compress(bytes);
      db.run("INSERT INTO artifacts (tenant, hash, data) VALUES (?, ?, ?)", tenant, hash, data);
    } else if (isNewUse && sourcesOf(stored).length > 0) {
      db.run("UPDATE artifacts SET data = ? WHERE tenant = ? AND hash = ?", compress(bytes), tenant, hash);
    }
  }
}

export function selectArtifact(scope: SqliteScope, hash: string, session?: string): Uint8Array | undefined {
  const { db, tenant } = scope;
  const use = "SELECT 1 FROM artifact_uses WHERE session = ? AND hash = ?";
  if (session !== undefined && !db.get(use, keyOf(scope, session) ?? null, hash)) return undefined;
  return db.snapshot(() => {
    const data = db.get("SELECT data FROM artifacts WHERE tenant = ? AND hash = ?", tenant, hash)?.data;
    if (!(data instanceof Uint8Array)) return undefined;
    if (sourcesOf(data).length === 0) return decompress(data);
    return fromReferences(data, sourceBytesOf(scope, Number(db.get(USER, hash, tenant)?.session ?? 0)));
  });
}

/** Ends a session's use of these artifacts, and drops those that no other session of the tenant uses. */
export function releaseArtifacts({ db, tenant }: SqliteScope, key: number, hashes: Iterable<string>): void {
  for (const hash of hashes) {
    if (db.run("DELETE FROM artifact_uses WHERE session = ? AND hash = ?", key, hash) === 0) continue;
    if (!db.get(USER, hash, tenant)) db.run("DELETE FROM artifacts WHERE tenant = ? AND hash = ?", tenant, hash);
  }
}
