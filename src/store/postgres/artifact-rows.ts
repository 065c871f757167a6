import { CarryonError, messageOf } from "../../log/errors.ts";
import { sha256 } from "../../log/ids.ts";
import type { Artifacts } from "../../log/types.ts";
import { compress, decompress } from "../compression.ts";
import { archiveDamaged } from "../errors.ts";
import { inParallel } from "../../io/in-parallel.ts";
import type { Statement } from "./batch.ts";
import { newObjectKey } from "../bucket.ts";
import type { PgScope } from "./scope.ts";

const KEEP = "SELECT carryon.keep_artifact($1, $2, $3, $4, $5)";
const RECORD_SIZE = "UPDATE carryon.artifacts SET object_bytes = $4 WHERE tenant = $1 AND hash = $2 AND object = $3";

/** Deletes the tenant's objects that nothing owns. A row goes after its object, so a crash only delays this. */
async function sweep({ db, tenant, bucket }: PgScope): Promise<void> {
  const rows = await db.read(tenant, "SELECT object FROM carryon.loose_objects WHERE tenant = $1 AND due <= now()");
  const keys = rows.map((row) => String(row.object));
  if (keys.length === 0) return;
  if (!bucket) throw noBucket();
  await inParallel(keys, (key) => bucket.delete(key));
  await db.write(tenant, [["DELETE FROM carryon.loose_objects WHERE tenant = $1 AND object = ANY ($2)", tenant, keys]]);
}

const noBucket = (): CarryonError =>
  new CarryonError({
    code: "bucket_unavailable",
    message: "This database keeps artifacts in an S3 bucket, and none is configured.",
    remedy: "Give every replica the same S3 settings.",
  });

/** After an erasure. Bytes that are still in the bucket must not pass for erased. */
export async function deleteReleased(scope: PgScope): Promise<void> {
  try {
    await sweep(scope);
  } catch (error) {
    throw new CarryonError({
      code: "erasure_incomplete",
      message: `The database was changed, but erased artifacts may still be in the bucket. ${messageOf(error)}`,
      remedy: "Repeat the call when the bucket can be reached. The tenant's next deletion also removes them.",
    });
  }
}

/** Uploads the artifacts if there is a bucket, and gives `commit` the statements that make them the session's. */
export async function withArtifacts<Result>(
  scope: PgScope,
  session: string,
  artifacts: Artifacts | undefined,
  commit: (statements: Statement[]) => Promise<Result>,
): Promise<Result> {
  const { db, tenant, bucket } = scope;
  // Sorted, so that two commits take their locks in one order.
  const sorted = [...(artifacts ?? [])].sort(([a], [b]) => (a < b ? -1 : 1));
  if (!bucket || sorted.length === 0) {
    return commit(sorted.map(([hash, bytes]) => [KEEP, tenant, session, hash, compress(bytes), null]));
  }
  const uploads = sorted.map(([hash, bytes]) => ({ hash, bytes, key: newObjectKey(tenant, hash) }));
  const keys = uploads.map(({ key }) => key);
  const announce = "INSERT INTO carryon.loose_objects SELECT $1, unnest($2::text[]), now() + interval '1 day'";
  await db.write(tenant, [[announce, tenant, keys]]);
  try {
    await inParallel(uploads, ({ key, bytes }) => bucket.put(key, bytes));
    return await commit(
      uploads.flatMap(({ hash, key, bytes }): Statement[] => [
        [KEEP, tenant, session, hash, null, key],
        [RECORD_SIZE, tenant, hash, key, bytes.length],
      ]),
    );
  } finally {
    const abandon = "UPDATE carryon.loose_objects SET due = '-infinity' WHERE tenant = $1 AND object = ANY ($2)";
    // What is still loose was a duplicate or was refused. If this fails, a later sweep finds it.
    await db
      .write(tenant, [[abandon, tenant, keys]])
      .then(() => sweep(scope))
      .catch(() => undefined);
  }
}

export const releaseArtifacts = ({ tenant }: PgScope, session: string, hashes?: string[]): Statement => [
  "SELECT carryon.release_artifacts($1, $2, $3)",
  tenant,
  session,
  hashes,
];

export async function selectArtifact(scope: PgScope, hash: string, session?: string): Promise<Uint8Array | undefined> {
  const { db, tenant, bucket } = scope;
  const sql = `SELECT data, object FROM carryon.artifacts WHERE tenant = $1 AND hash = $2 AND ($3::text IS NULL
    OR EXISTS (SELECT FROM carryon.artifact_uses WHERE tenant = $1 AND session = $3 AND hash = $2))`;
  const [row] = await db.read(tenant, sql, hash, session);
  if (!row) return undefined;
  if (typeof row.object !== "string") return decompress(row.data as Uint8Array);
  if (!bucket) throw noBucket();
  const bytes = await bucket.get(row.object);
  if (bytes && sha256(bytes) === hash) return bytes;
  const [now] = await db.read(tenant, sql, hash, session);
  // It may have been released between the two reads.
  if (now?.object !== row.object) return selectArtifact(scope, hash, session);
  throw archiveDamaged(`the object ${row.object} in the bucket is missing or changed`);
}
