import { extendHead, firstHead, headerLine } from "../../log/chain.ts";
import type { ArchiveDatabase, ArchiveStore } from "../archive.ts";
import { JOURNAL, packLines } from "../event-blocks.ts";
import { insertArtifacts, releaseArtifacts, selectArtifact } from "./artifact-rows.ts";
import { deleteSession, insertBlocks, insertReading, selectLines, selectReadings, updateName } from "./event-rows.ts";
import { sessionIds } from "./export-rows.ts";
import { forgettingOn } from "./forgotten-rows.ts";
import { selectBlock, selectBlockLines, sourceCache } from "./referring-blocks.ts";
import { columnUpdates, replaceChain, replaceSource } from "./scrub-rows.ts";
import { searchIndexOn } from "./search-index.ts";
import {
  emptySession,
  ensureSession,
  keyOf,
  type SqliteScope,
  selectBriefRecords,
  selectSession,
  updateListing,
} from "./session-rows.ts";
import { insertSource, selectBlocks, selectSource } from "./source-rows.ts";
import { selectState, selectStates } from "./state-rows.ts";
import { syncProgressOn } from "./sync-progress.ts";
import { vaultRecordsOn } from "./vault-records.ts";

const CHANGE_STAMP = `
  SELECT key, s.version, source_version, fingerprint,
    (SELECT info ->> 'head' FROM readings WHERE session = key ORDER BY number DESC LIMIT 1) AS reading
  FROM sessions s LEFT JOIN sources f ON f.session = key AND f.version = source_version WHERE tenant = ? AND id = ?`;

export function archiveOn(
  scope: SqliteScope,
  openInMemory: () => ArchiveStore & { scope: SqliteScope },
): ArchiveDatabase {
  const { db, tenant } = scope;
  const index = searchIndexOn(scope);
  const unpacked = sourceCache();
  const find = (id: string): number | null => keyOf(scope, id) ?? null;
  const key = (id: string): number => ensureSession(scope, id);
  return {
    path: db.path,
    index,
    progress: syncProgressOn(scope),
    forgetting: forgettingOn(scope, openInMemory),
    vaults: vaultRecordsOn(scope),

    transaction: (work) => db.transaction(() => index.batch(work)),
    snapshot: (work) => db.snapshot(work),
    setLockTimeout: (milliseconds) => void db.all(`PRAGMA busy_timeout = ${milliseconds}`),
    *checkIntegrity() {
      for (const { integrity_check: line } of db.all("PRAGMA integrity_check(20)"))
        if (line !== "ok") yield String(line);
      const tables = new Set(db.all("PRAGMA foreign_key_check").map(({ table }) => String(table)));
      for (const table of tables) yield `${table} has rows of a session that is missing`;
      // The last page of a long value can be lost with no trace in the file's structure.
      if (db.get("SELECT 1 FROM state WHERE NOT json_valid(value)")) yield "a state record is damaged";
    },

    sessionIds: () => sessionIds(scope),
    session: (id) => selectSession(scope, id),
    briefRecords: () => selectBriefRecords(scope),
    divergedCopies: (id) =>
      db.all("SELECT id FROM sessions WHERE diverged_from = ? ORDER BY key", id).map((row) => String(row.id)),
    changeStamp: (id) => JSON.stringify(db.get(CHANGE_STAMP, tenant, id) ?? null),
    readings: (id) => selectReadings(scope, id),
    lines: (id, chain, after) => selectLines(scope, id, chain, { after }),
    block: (id, chain, seq) => selectBlock(scope, find(id), chain, seq),
    blockLines: (id, chain, seq) => selectBlockLines(scope, find(id), chain, seq, unpacked),
    sourceVersions(id) {
      const newest = db.get("SELECT source_version FROM sessions WHERE key = ?", find(id))?.source_version;
      return Array.from({ length: Number(newest ?? 0) }, (_, before) => before + 1);
    },
    sourceFiles: (id, version) => selectSource(scope, id, version),
    sourceBlocks: (id, hashes) => selectBlocks(scope, id, hashes),
    artifactHashes: (id) =>
      db.all("SELECT hash FROM artifact_uses WHERE session = ?", find(id)).map(({ hash }) => String(hash)),
    artifact: (hash) => selectArtifact(scope, hash),
    state: (kind, name) => selectState(scope, kind, name),
    states: (kind, range) => selectStates(scope, kind, range),
    hasState: (id) => !!db.get("SELECT 1 FROM state WHERE session = ? LIMIT 1", find(id)),

    createSession: (session) => void ensureSession(scope, session.header.id, session),
    deleteSession: (id) => void deleteSession(scope, id),
    emptySession: (id) => emptySession(scope, id),
    updateListing: (id, listing) => updateListing(scope, key(id), listing),
    setOrigin: (id, { machine = null, divergedFrom = null }) =>
      void db.run("UPDATE sessions SET machine = ?, diverged_from = ? WHERE key = ?", machine, divergedFrom, key(id)),
    replaceHeader(header) {
      const { id, lineage } = header;
      const headOf = (chain: number): string => extendHead(firstHead(header), selectLines(scope, id, chain));
      const sql = "UPDATE sessions SET header = ?, lineage = ?, head = ? WHERE key = ?";
      db.run(sql, headerLine(header), lineage, headOf(JOURNAL), key(id));
      for (const info of selectReadings(scope, id)) {
        insertReading(scope, { session: id, info: { ...info, head: headOf(info.number) }, blocks: [] });
      }
    },
    saveSource: (save) => insertSource(scope, save),
    saveReading: (save) => insertReading(scope, save),
    appendJournal(id, lines) {
      const { version = 0, head = "" } = selectSession(scope, id) ?? {};
      insertBlocks(scope, key(id), JOURNAL, packLines(lines, version + 1));
      const sql = "UPDATE sessions SET version = ?, head = ? WHERE key = ?";
      db.run(sql, version + lines.length, extendHead(head, lines), key(id));
      updateName(scope, key(id), lines);
    },
    addArtifacts: (id, artifacts, referring) => insertArtifacts(scope, key(id), artifacts, referring),
    releaseArtifacts: (id, hashes) => releaseArtifacts(scope, key(id), hashes),
    replaceChain: (id, chain, lines, oldCount) => replaceChain(scope, key(id), chain, lines, oldCount),
    replaceSource: (id, version, source) =>
      replaceSource(scope, key(id), version, source, selectSource(scope, id, version)?.files ?? []),
    fieldUpdates: (id, scrubber) => columnUpdates(scope, key(id), scrubber),
  };
}
