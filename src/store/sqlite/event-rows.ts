import { eventOf, extendHead, lineOf } from "../../log/chain.ts";
import { sha256 } from "../../log/ids.ts";
import { nameIn } from "../../log/name.ts";
import { displayable } from "../checks.ts";
import { planErasure, spareNamed } from "../erasure.ts";
import { versionConflict, writtenMeanwhile } from "../errors.ts";
import { eventBlockOf, JOURNAL, linesAfter, packLines, sourcesOf } from "../event-blocks.ts";
import { readingInfoOf } from "../rows.ts";
import type { Commit, Committed, EventBlock, LineRange, ReadingInfo, ReadingSave } from "../store.ts";
import { insertArtifacts, releaseArtifacts } from "./artifact-rows.ts";
import { withoutForgotten } from "./forgotten-rows.ts";
import { resolvedBlocks } from "./referring-blocks.ts";
import { ensureSession, keyOf, type SqliteScope, updateListing } from "./session-rows.ts";
import { insertKeys, insertOutbox, writeState } from "./state-rows.ts";

export function insertBlocks({ db }: SqliteScope, key: number, chain: number, blocks: EventBlock[]): void {
  for (const { firstSeq, count, data } of blocks) {
    const sql = "INSERT INTO event_blocks (session, chain, last_seq, count, data) VALUES (?, ?, ?, ?, ?)";
    db.run(sql, key, chain, firstSeq + count - 1, count, data);
  }
}

export function selectLines(scope: SqliteScope, session: string, chain: number, range: LineRange = {}): string[] {
  const sql = `SELECT last_seq, count, data FROM event_blocks WHERE session = ? AND chain = ? AND last_seq > ?
               ORDER BY last_seq LIMIT ?`;
  const key = keyOf(scope, session) ?? null;
  const select = (): string[] => {
    const rows = scope.db.allWithin(range.maxBytes, "data", sql, key, chain, range.after ?? 0, range.limit ?? -1);
    return linesAfter(resolvedBlocks(scope, key, rows.map(eventBlockOf)), range);
  };
  return chain === JOURNAL ? select() : scope.db.snapshot(select);
}

function selectEventBlocks({ db }: SqliteScope, key: number, chain: number): EventBlock[] {
  const sql = "SELECT * FROM event_blocks WHERE session = ? AND chain = ? ORDER BY last_seq";
  return db.all(sql, key, chain).map(eventBlockOf);
}

const mayName = (line: string): boolean => line.includes('"type":"update"') && line.includes('"name":');

/** Keeps the session's name beside it, so that a list reads no journal. `added` spares the look if it names nothing. */
export function updateName(scope: SqliteScope, key: number, added?: string[]): void {
  if (added && !added.some(mayName)) return;
  const events = linesAfter(selectEventBlocks(scope, key, JOURNAL), {})
    .filter(mayName)
    .map(eventOf);
  scope.db.run("UPDATE sessions SET name = ? WHERE key = ?", displayable(nameIn(events)), key);
}

function eraseEvents(scope: SqliteScope, key: number, commit: Commit): void {
  const { blocks, released } = planErasure(commit, selectEventBlocks(scope, key, JOURNAL));
  for (const { firstSeq, count, data } of blocks) {
    const sql = "UPDATE event_blocks SET data = ? WHERE session = ? AND chain = ? AND last_seq = ?";
    scope.db.run(sql, data, key, JOURNAL, firstSeq + count - 1);
  }
  for (const { number } of selectReadings(scope, commit.session)) {
    if (released.size > 0) spareNamed(released, resolvedBlocks(scope, key, selectEventBlocks(scope, key, number)));
  }
  releaseArtifacts(scope, key, released);
}

export function deleteSession(scope: SqliteScope, id: string): boolean {
  const { db, tenant } = scope;
  const key = keyOf(scope, id);
  if (key === undefined) return false;
  const hashes = db.all("SELECT hash FROM artifact_uses WHERE session = ?", key).map((row) => String(row.hash));
  releaseArtifacts(scope, key, hashes);
  db.run("DELETE FROM outbox WHERE tenant = ? AND session = ?", tenant, id);
  db.run("DELETE FROM sessions WHERE key = ?", key);
  return true;
}

export function applyCommit(scope: SqliteScope, given: Commit): Committed {
  const { db } = scope;
  const commit = withoutForgotten(scope, given);
  const key = ensureSession(scope, commit.session, commit.create);
  const keyHash = commit.idempotencyKey === undefined ? undefined : sha256(commit.idempotencyKey);
  const earlier = keyHash && db.get("SELECT * FROM idempotency_keys WHERE session = ? AND key_hash = ?", key, keyHash);
  if (earlier) return { version: Number(earlier.version), head: String(earlier.head), duplicate: true };

  const row = db.get("SELECT version, head FROM sessions WHERE key = ?", key);
  const before = Number(row?.version);
  if (commit.expectedVersion !== undefined && commit.expectedVersion !== before) {
    throw versionConflict(commit.session, commit.expectedVersion, before);
  }
  if (commit.erase?.length) eraseEvents(scope, key, commit);
  const lines = commit.events.map((draft, index) => lineOf({ ...draft, seq: before + index + 1 }));
  const version = before + lines.length;
  const head = extendHead(String(row?.head), lines);
  insertBlocks(scope, key, JOURNAL, packLines(lines, before + 1));
  db.run("UPDATE sessions SET version = ?, head = ? WHERE key = ?", version, head, key);
  updateName(scope, key, commit.erase?.length ? undefined : lines);

  if (keyHash) db.run("INSERT INTO idempotency_keys VALUES (?, ?, ?, ?)", key, keyHash, version, head);
  if (commit.listing) updateListing(scope, key, commit.listing);
  if (commit.artifacts) insertArtifacts(scope, key, commit.artifacts);
  for (const write of commit.state ?? []) writeState(scope, key, write);
  if (commit.newKeys) insertKeys(scope, key, commit.newKeys);
  for (const message of commit.outbox ?? []) insertOutbox(scope, commit.session, message);
  return { version, head, duplicate: false };
}

export function selectReadings(scope: SqliteScope, session: string): ReadingInfo[] {
  return scope.db
    .all("SELECT info FROM readings WHERE session = ? ORDER BY number", keyOf(scope, session) ?? null)
    .map(readingInfoOf);
}

export function insertReading(scope: SqliteScope, { session, info, blocks }: ReadingSave): void {
  const key = ensureSession(scope, session);
  const stored = selectReadings(scope, session).find(({ number }) => number === info.number)?.count ?? 0;
  if (stored + blocks.reduce((sum, { count }) => sum + count, 0) !== info.count) throw writtenMeanwhile(session);
  for (const hash of new Set(blocks.flatMap(({ data }) => sourcesOf(data)))) {
    const isStored = scope.db.get("SELECT 1 FROM source_blocks WHERE session = ? AND hash = ?", key, hash);
    if (!isStored) throw writtenMeanwhile(session);
  }
  insertBlocks(scope, key, info.number, blocks);
  const sql = "INSERT OR REPLACE INTO readings (session, number, info) VALUES (?, ?, ?)";
  scope.db.run(sql, key, info.number, JSON.stringify(info));
}
