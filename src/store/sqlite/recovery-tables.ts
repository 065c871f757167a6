/** What lets an archive recover from a lost page, and from a `forget` that was killed. */
export const RECOVERY_TABLES = `
  -- A string that is to be forgotten, and has not been checked or erased yet.
  ALTER TABLE forgotten ADD COLUMN is_pending INTEGER NOT NULL DEFAULT 0;

  -- No query needs these indexes. Each is a second copy of rows that nothing else could give back, for salvage.ts.
  CREATE INDEX forgotten_copy ON forgotten (mac, length, sieve, key, is_pending);
  CREATE INDEX forgetting_copy ON forgetting (key, tenant, erasures, swept);
  CREATE INDEX vault_erasures_copy ON vault_erasures (generation);
  CREATE INDEX sessions_copy ON sessions (header, title, cwd, machine, name);
  CREATE INDEX sources_copy ON sources (path, format, fingerprint, altered, files);
  CREATE INDEX state_copy ON state (revision, value) WHERE value = 'true';
`;
