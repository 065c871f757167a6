import { writtenMeanwhile } from "../errors.ts";
import { sourceFilesOf } from "../rows.ts";
import { BLOCK_BYTES, covers, hashesOf } from "../source-blocks.ts";
import type { PackedFile, SourceInfo, SourceSave } from "../store.ts";
import { releaseSourceBlock, selectSourceBlock } from "./referring-blocks.ts";
import { ensureSession, keyOf, type SqliteScope, updateListing } from "./session-rows.ts";

export function selectSource(
  scope: SqliteScope,
  session: string,
  version?: number,
): (SourceInfo & { files: PackedFile[] }) | undefined {
  const row = scope.db.get(
    `SELECT *, version AS source_version FROM sources WHERE session = ? AND version = coalesce(?, version)
     ORDER BY version DESC LIMIT 1`,
    keyOf(scope, session) ?? null,
    version ?? null,
  );
  return row && sourceFilesOf(row);
}

export function selectBlocks(scope: SqliteScope, session: string, hashes: Iterable<string>): Map<string, Uint8Array> {
  const key = keyOf(scope, session) ?? null;
  const blocks = new Map<string, Uint8Array>();
  for (const hash of hashes) {
    const data = selectSourceBlock(scope, key, hash);
    if (data) blocks.set(hash, data);
  }
  return blocks;
}

export function insertSource(scope: SqliteScope, save: SourceSave): number {
  const { session, source, path, fingerprint, grewFrom } = save;
  const { db } = scope;
  const { id } = session.header;
  const key = ensureSession(scope, id, session);
  const newest = selectSource(scope, id);
  const replaced = newest && newest.version === grewFrom && covers(source.files, newest.files) ? newest : undefined;
  const version = replaced?.version ?? (newest?.version ?? 0) + 1;

  for (const [hash, data] of source.blocks) {
    db.run("INSERT OR IGNORE INTO source_blocks (session, hash, data) VALUES (?, ?, ?)", key, hash, data);
  }
  const stored = new Set(db.all("SELECT hash FROM source_blocks WHERE session = ?", key).map((row) => row.hash));
  if (!hashesOf(source.files).every((hash) => stored.has(hash))) throw writtenMeanwhile(id);

  const altered = Number(!!(save.altered || replaced?.altered));
  const values = [key, version, source.format, path, fingerprint, altered, JSON.stringify(source.files)];
  db.run("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?, ?, ?)", ...values);
  db.run("UPDATE sessions SET source_version = ?, machine = NULL WHERE key = ?", version, key);
  updateListing(scope, key, session);
  if (replaced) dropUnusedBlocks(scope, key, replaced.files, source.files);
  return version;
}

/** Deletes the blocks of `before` that no version has, now that `after` has replaced it. */
export function dropUnusedBlocks(scope: SqliteScope, key: number, before: PackedFile[], after: PackedFile[]): void {
  const { db } = scope;
  const versions = db.all("SELECT files FROM sources WHERE session = ?", key);
  const used = new Set(versions.flatMap((row) => hashesOf(JSON.parse(String(row.files)) as PackedFile[])));
  const replacements = new Map(after.map(({ path, blocks }) => [path, blocks]));
  for (const { path, size, blocks } of before) {
    for (const [index, hash] of blocks.entries()) {
      if (used.has(hash)) continue;
      const next = replacements.get(path)?.[index];
      releaseSourceBlock(scope, key, hash, next ? { hash: next, size: size - index * BLOCK_BYTES } : undefined);
      db.run("DELETE FROM source_blocks WHERE session = ? AND hash = ?", key, hash);
    }
  }
}
