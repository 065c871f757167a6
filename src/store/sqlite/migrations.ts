import type { Database } from "../../io/sqlite.ts";
import { newerFormat, notAnArchive } from "../errors.ts";
import { ARCHIVE_TABLES } from "./archive-tables.ts";
import { RECOVERY_TABLES } from "./recovery-tables.ts";
import { SEARCH_TABLES } from "./search-tables.ts";
import { VAULT_TABLES } from "./vault-tables.ts";

/** "CRYN", in the file's header. */
export const APPLICATION_ID = 0x4352594e;

const VERSION_1 = `
  CREATE TABLE sessions (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant TEXT NOT NULL,
    id TEXT NOT NULL,
    native_id TEXT NOT NULL,
    lineage TEXT NOT NULL,
    family TEXT NOT NULL,
    header TEXT NOT NULL,
    title TEXT,
    cwd TEXT,
    updated_at TEXT NOT NULL,
    version INTEGER NOT NULL DEFAULT 0,
    head TEXT NOT NULL,
    source_version INTEGER,
    UNIQUE (tenant, id)
  ) STRICT;
  CREATE INDEX sessions_by_time ON sessions (tenant, updated_at);
  CREATE INDEX sessions_by_native_id ON sessions (tenant, native_id);
  CREATE INDEX sessions_by_lineage ON sessions (tenant, lineage);
  CREATE INDEX sessions_by_family ON sessions (tenant, family);

  -- Chain 0 is the journal; the others are the readings.
  CREATE TABLE event_blocks (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    chain INTEGER NOT NULL,
    last_seq INTEGER NOT NULL,
    count INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (session, chain, last_seq)
  ) STRICT;

  CREATE TABLE readings (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    number INTEGER NOT NULL,
    info TEXT NOT NULL,
    PRIMARY KEY (session, number)
  ) STRICT;

  CREATE TABLE sources (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    version INTEGER NOT NULL,
    format TEXT NOT NULL,
    path TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    altered INTEGER NOT NULL DEFAULT 0,
    files TEXT NOT NULL,
    PRIMARY KEY (session, version)
  ) STRICT;

  CREATE TABLE source_blocks (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    hash TEXT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (session, hash)
  ) STRICT;

  CREATE TABLE artifacts (
    tenant TEXT NOT NULL,
    hash TEXT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (tenant, hash)
  ) STRICT;

  CREATE TABLE artifact_uses (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    hash TEXT NOT NULL,
    PRIMARY KEY (session, hash)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX artifact_uses_by_hash ON artifact_uses (hash);

  CREATE TABLE state (
    tenant TEXT NOT NULL,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (tenant, kind, key)
  ) STRICT;
  CREATE INDEX state_by_session ON state (session);

  CREATE TABLE idempotency_keys (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    key_hash TEXT NOT NULL,
    version INTEGER NOT NULL,
    head TEXT NOT NULL,
    PRIMARY KEY (session, key_hash)
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant TEXT NOT NULL,
    session TEXT NOT NULL,
    topic TEXT NOT NULL,
    payload TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    due_ms INTEGER NOT NULL DEFAULT 0
  ) STRICT;
  CREATE INDEX outbox_by_due ON outbox (tenant, due_ms);
  CREATE INDEX outbox_by_session ON outbox (session, tenant);
`;

const VERSION_2 = `
  -- One row: see generation.ts. Version 1 left a backup that VACUUM INTO had made without a write-ahead log.
  CREATE TABLE generation (id TEXT NOT NULL, commits INTEGER NOT NULL, file TEXT) STRICT;
  INSERT INTO generation
  SELECT iif(journal_mode = 'delete', lower(hex(randomblob(8))), ''), 0, NULL FROM pragma_journal_mode;

  -- What the journal says: see updateName.
  ALTER TABLE sessions ADD COLUMN name TEXT;

  -- Queues every governed session for the search index.
  INSERT INTO state SELECT tenant, 'governed-unindexed', 'upgraded/' || key, session, 1, '0'
  FROM state WHERE kind = 'governed-session';
`;

/** Entry N takes a database from format version N to N + 1. A released entry never changes. */
export const MIGRATIONS: readonly string[] = [
  VERSION_1 + ARCHIVE_TABLES,
  VERSION_2 + VAULT_TABLES + RECOVERY_TABLES + SEARCH_TABLES,
];

const pragma = (database: Database, name: string): number => Number(database.prepare(`PRAGMA ${name}`).get()?.[name]);

/** The database's format version: 0 for a new file. Refuses what a later Carryon or another program wrote. */
export function formatVersion(database: Database, path: string, known = MIGRATIONS.length): number {
  // One statement, so that another process's first migration is seen whole or not at all.
  const row = database
    .prepare("SELECT *, EXISTS (SELECT 1 FROM sqlite_master) AS used FROM pragma_application_id, pragma_user_version")
    .get();
  if (row?.used && row.application_id !== APPLICATION_ID) throw notAnArchive(path);
  const version = Number(row?.user_version);
  if (version > known) throw newerFormat(path, version, known);
  return version;
}

/** Call it inside a write transaction, so that an upgrade happens once and whole. */
export function migrate(database: Database, migrations = MIGRATIONS): void {
  const pending = migrations.slice(pragma(database, "user_version"));
  if (pending.length === 0) return;
  for (const migration of pending) database.exec(migration);
  database.exec(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${migrations.length}`);
}
