import { CarryonError } from "../log/errors.ts";
import { counted } from "../log/text.ts";
import { inParallel } from "../io/in-parallel.ts";
import { deleteReleased } from "./postgres/artifact-rows.ts";
import { earlierCopies, insertCopy, knownTenants, reserveOutboxIds, withdrawCopy } from "./postgres/copy-rows.ts";
import { adoptGeneration } from "./postgres/generation.ts";
import type { PostgresStore } from "./postgres/postgres-store.ts";
import type { PgScope as Target } from "./postgres/scope.ts";
import { exportSession, lastOutboxId, sessionDigest, sessionIds } from "./sqlite/export-rows.ts";
import type { SqliteScope as Origin } from "./sqlite/session-rows.ts";
import { readSqliteStore, type SqliteStore } from "./sqlite/sqlite-store.ts";

/** Counts of sessions, but for `tenants`. */
export interface CopyReport {
  tenants: number;
  copied: number;
  /** The same in the source as when an earlier run copied them. */
  unchanged: number;
  /** Copied by an earlier run, and since deleted from the source. */
  removed: number;
}

/** Returns the sessions that it left alone because the target has its own version of them. */
async function copyTenant(origin: Origin, target: Target, report: CopyReport): Promise<string[]> {
  const conflicts: string[] = [];
  const earlier = await earlierCopies(target);
  // Outdated copies all go before any comes back, because a state record may have passed to another session.
  await inParallel([...earlier], async ([id, copiedDigest]) => {
    const digest = sessionDigest(origin, id);
    if (digest === copiedDigest) report.unchanged++;
    else if (!(await withdrawCopy(target, id, digest !== undefined))) conflicts.push(id);
    else if (digest === undefined) report.removed++;
    else earlier.delete(id);
  });
  const pending = sessionIds(origin).filter((id) => !earlier.has(id));
  await inParallel(pending, async (id) => {
    const session = exportSession(origin, id);
    if (!session) return;
    if (await insertCopy(target, id, session)) report.copied++;
    else conflicts.push(id);
  });
  await deleteReleased(target);
  return conflicts;
}

/**
 * Copies every tenant's sessions exactly, each in one transaction. Run again, it finishes an interrupted copy and
 * brings over what has changed in the source. It never overwrites or brings back what was changed in the target.
 */
export async function copyStore(from: SqliteStore, to: PostgresStore): Promise<CopyReport> {
  const tenants = await from.tenants();
  const report: CopyReport = { tenants: tenants.length, copied: 0, unchanged: 0, removed: 0 };
  const conflicts: { tenant: string; session: string }[] = [];
  await adoptGeneration(to.scope, await from.generation());
  await reserveOutboxIds(to.scope, lastOutboxId(from.scope));
  for (const tenant of new Set([...tenants, ...(await knownTenants(to.scope))])) {
    const sessions = await copyTenant({ ...from.scope, tenant }, { ...to.scope, tenant }, report);
    for (const session of sessions.sort()) conflicts.push({ tenant, session });
  }
  // A source that is still in use may have made more messages by now.
  await reserveOutboxIds(to.scope, lastOutboxId(from.scope));
  const [first] = conflicts;
  if (!first) return report;
  throw new CarryonError({
    code: "copy_conflict",
    message:
      `PostgreSQL has its own changes to ${counted(conflicts.length, "session")}, such as ${first.session} of ` +
      `tenant ${first.tenant}. It keeps them. The other sessions were copied.`,
    remedy: "Stop the server that writes to SQLite. To keep its version instead, copy into an empty database.",
    details: { ...report, conflicts },
  });
}

export async function copySqliteFile(path: string, to: PostgresStore): Promise<CopyReport> {
  const from = readSqliteStore(path);
  return copyStore(from, to).finally(() => from.close());
}
