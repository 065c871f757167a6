const wordsTable = (name: string, columns: string): string => `
  CREATE VIRTUAL TABLE ${name} USING fts5(${columns}, content = '', contentless_delete = 1, tokenize = ascii);
  INSERT INTO ${name} (${name}, rank) VALUES ('pgsz', 8000), ('hashsize', 33554432), ('automerge', 16),
    ('crisismerge', 32);`;

/**
 * Replaces the index of version 1. Tool output is most of the text and ranks last, so it has a table of its own, which
 * a search for a common word never reads.
 */
export const SEARCH_TABLES = `
  DROP TRIGGER search_entries_deleted;
  DROP TABLE search_words;
  ${wordsTable("search_said", "text, command")}
  ${wordsTable("search_output", "text")}
  CREATE TRIGGER search_entries_deleted AFTER DELETE ON search_entries BEGIN
    DELETE FROM search_said WHERE rowid = old.entry AND old.role != 'tool';
    DELETE FROM search_output WHERE rowid = old.entry AND old.role = 'tool';
  END;
  ALTER TABLE search_entries ADD COLUMN size INTEGER NOT NULL DEFAULT 0;

  -- The sessions that the next sync indexes again.
  CREATE TABLE search_outdated (session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE) STRICT;
  INSERT INTO search_outdated SELECT DISTINCT session FROM search_entries;
`;
