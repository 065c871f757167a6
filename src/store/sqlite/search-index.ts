import type { Row, SqlValue } from "../../io/sqlite.ts";
import { asString } from "../../log/json.ts";
import { isWindowsPath } from "../../log/path-keys.ts";
import { JOURNAL } from "../event-blocks.ts";
import {
  type IndexEntry,
  type IndexMatch,
  type Occurrence,
  type SearchFilter,
  type SearchIndex,
  SECTIONS,
  type Section,
} from "../search-index.ts";
import { ensureSession, keyOf, type SqliteScope } from "./session-rows.ts";

const COLUMNS = "key, id, family, lineage, header ->> 'createdAt' AS created_at, chain, seq, event, mark, origin";

const matchOf = (row: Row): IndexMatch => ({
  session: String(row.id),
  sessionOrder: Number(row.key),
  family: String(row.family),
  lineage: String(row.lineage),
  createdAt: String(row.created_at),
  chain: Number(row.chain),
  seq: Number(row.seq),
  event: String(row.event),
  contentHash: Number(row.mark),
  origin: asString(row.origin),
});

const fileNameOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

type Condition = [sql: string, ...values: SqlValue[]];

const joined = (conditions: Condition[], operator: string): Condition => [
  `(${conditions.map(([sql]) => sql).join(` ${operator} `) || "0"})`,
  ...conditions.flatMap(([, ...values]) => values),
];

function isTouch(path: string): Condition {
  // Agents differ in the case of a Windows folder. SQLite lowers only ASCII, and Gemini CLI every letter.
  if (isWindowsPath(path))
    return ["name = ? AND lower(path) IN (lower(?), ?)", fileNameOf(path), path, path.toLowerCase()];
  const ending = path.startsWith("/") ? path : `/${path}`;
  const sql = path.startsWith("/") ? "path = ?" : "(path = ? OR substr(path, -length(?)) = ?)";
  return [`name = ? AND ${sql}`, fileNameOf(path), path, ...(ending === path ? [] : [ending, ending])];
}

function whereOf(
  tenant: string,
  { agent, sessions: ids, file, session, role, sinceMs, untilMs }: SearchFilter,
): Condition {
  const ofSession: Condition[] = [["tenant = ?", tenant]];
  if (agent !== undefined) ofSession.push(["header ->> 'agent' = ?", agent]);
  if (session !== undefined) ofSession.push(["id = ?", session]);
  if (ids) ofSession.push(["id IN (SELECT value FROM json_each(?))", JSON.stringify(ids)]);
  if (file !== undefined) {
    const [sql, ...values] = isTouch(file);
    ofSession.push([
      `key IN (SELECT session FROM touched_files JOIN search_entries USING (entry) WHERE ${sql})`,
      ...values,
    ]);
  }
  const [sessions, ...values] = joined(ofSession, "AND");
  const conditions: Condition[] = [[`+e.session IN (SELECT key FROM sessions WHERE ${sessions})`, ...values]];
  if (role !== undefined) conditions.push(["role = ?", role]);
  if (sinceMs !== undefined) conditions.push(["at_ms >= ?", sinceMs]);
  if (untilMs !== undefined) conditions.push(["at_ms < ?", untilMs]);
  return joined(conditions, "AND");
}

const IN_LIST = "IN (SELECT value FROM json_each(?))";

const sectionOf = (role: string): Section => (role === "tool" ? "output" : "said");

/** The FROM and WHERE of a section's matches, as `e`. */
function matchesIn(tenant: string, section: Section, query: string, filter: SearchFilter): Condition {
  const [where, ...values] = whereOf(tenant, filter);
  const table = `search_${section}`;
  const isPossible = filter.role === undefined || sectionOf(filter.role) === section;
  const from = `${table} CROSS JOIN search_entries e ON entry = ${table}.rowid`;
  return [`FROM ${from} WHERE ${Number(isPossible)} AND ${table} MATCH ? AND ${where}`, query, ...values];
}

/** The first entries of a selection, by its lowest `place`. Only they are joined with their sessions. */
function selectFirst({ db }: SqliteScope, [selection, ...values]: Condition, limit: number): IndexMatch[] {
  const sql = `
    SELECT ${COLUMNS} FROM (${selection} ORDER BY place, entry DESC LIMIT ?)
    CROSS JOIN search_entries e USING (entry) CROSS JOIN sessions ON key = e.session ORDER BY place, entry DESC`;
  return db.all(sql, ...values, sqlLimit(limit)).map(matchOf);
}

const sqlLimit = (limit: number): number => (Number.isSafeInteger(limit) ? limit : -1);

const RELATED = ["lineage", "family"]
  .map(
    (column) => `SELECT id FROM sessions s WHERE tenant = ? AND ${column} ${IN_LIST}
      AND EXISTS (SELECT 1 FROM sessions WHERE tenant = s.tenant AND ${column} = s.${column} AND key != s.key)`,
  )
  .join(" UNION ");

const ADD_SAID = "INSERT INTO search_said (rowid, text, command) VALUES (?, ?, ?)";
const ADD_OUTPUT = "INSERT INTO search_output (rowid, text) VALUES (?, ?)";

/** The index only marks a deleted row, and keeps its words until it is merged. */
export function dropDeletedWords({ db }: SqliteScope): void {
  for (const section of SECTIONS) db.run(`INSERT INTO search_${section} (search_${section}) VALUES ('optimize')`);
}

export function searchIndexOn(scope: SqliteScope): SearchIndex & { batch<Result>(work: () => Result): Result } {
  const { db, tenant } = scope;
  // A transaction's words are written at its end, because most other statements would make FTS5 flush.
  const unwritten = new Map<number, IndexEntry>();

  function removeWhere(id: string, ...[condition, ...values]: Condition): string[] {
    const sql = `DELETE FROM search_entries WHERE session = ? AND ${condition} RETURNING entry, event`;
    const rows = db.all(sql, ensureSession(scope, id), ...values);
    for (const { entry } of rows) unwritten.delete(Number(entry));
    return rows.map(({ event }) => String(event));
  }

  // SQLite returns one JSON text several times faster than thousands of rows.
  const listOf = <Item>(columns: string, from: string, ...values: SqlValue[]): Item[] =>
    JSON.parse(
      String(db.get(`SELECT json_group_array(json_array(${columns})) AS list FROM (${from})`, ...values)?.list),
    ) as Item[];

  return {
    ranked(section, query, filter, limit) {
      const [from, ...values] = matchesIn(tenant, section, query, filter);
      // BM25 is negative here. What a person wrote counts for more than a model's words.
      const place = `bm25(search_${section}) * iif(role = 'assistant', 1, 1.25)`;
      return selectFirst(scope, [`SELECT entry, ${place} AS place ${from}`, ...values], limit);
    },
    matching(sections, query, filter, limit) {
      const parts = sections.map((section) => matchesIn(tenant, section, query, filter));
      const sql = parts.map(([from]) => `SELECT entry, -at_ms AS place ${from}`).join(" UNION ALL ");
      return selectFirst(scope, [sql, ...parts.flatMap(([, ...values]) => values)], limit);
    },
    occurrences(section, query, filter, limit) {
      const [from, ...values] = matchesIn(tenant, section, query, filter);
      const columns = "entry, session, role, size";
      const latest = `SELECT ${columns} ${from} ORDER BY search_${section}.rowid DESC LIMIT ?`;
      return listOf<Occurrence>(columns, latest, ...values, sqlLimit(limit));
    },
    matchesAt: (entries) =>
      selectFirst(scope, ["SELECT value AS entry, key AS place FROM json_each(?)", JSON.stringify(entries)], Infinity),
    entryCounts: () =>
      new Map(listOf<[number, number]>("session, n", "SELECT session, count(*) AS n FROM search_entries GROUP BY 1")),
    relatedSessions(matches) {
      const all = (column: "lineage" | "family"): string => JSON.stringify(matches.map((match) => match[column]));
      return db.all(RELATED, tenant, all("lineage"), tenant, all("family")).map(({ id }) => String(id));
    },
    touching(path, filter, limit) {
      const [isPath, ...bound] = isTouch(path);
      const [where, ...values] = whereOf(tenant, filter);
      const sql = `SELECT entry, -at_ms AS place FROM search_entries e
                   WHERE entry IN (SELECT entry FROM touched_files WHERE ${isPath}) AND ${where}`;
      return selectFirst(scope, [sql, ...bound, ...values], limit);
    },
    hasWord: (word) => SECTIONS.some((section) => !!db.get(`SELECT 1 FROM search_${section}(?) LIMIT 1`, `"${word}"`)),
    positions(id, journalOffset) {
      const sql = `SELECT event, seq + iif(chain = ${JOURNAL}, ?, 0) AS position FROM search_entries WHERE session = ?`;
      return new Map(listOf<[string, number]>("event, position", sql, journalOffset, keyOf(scope, id) ?? null));
    },
    hasAny(id, events) {
      const sql = `SELECT 1 FROM search_entries WHERE session = ? AND event ${IN_LIST} LIMIT 1`;
      return events.length > 0 && !!db.get(sql, keyOf(scope, id) ?? null, JSON.stringify(events));
    },
    add(id, { chain, entries, retired }) {
      if (retired.length > 0) removeWhere(id, `chain = ? AND event ${IN_LIST}`, chain, JSON.stringify(retired));
      const key = ensureSession(scope, id);
      let entry = Number(db.get("SELECT max(entry) AS last FROM search_entries")?.last);
      for (const item of entries) {
        const { seq, event, role, atMs, contentHash, origin = null, text, command, paths } = item;
        const values = [++entry, key, chain, seq, event, role, atMs, contentHash, origin, text.length + command.length];
        db.run("INSERT INTO search_entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", ...values);
        for (const path of paths) db.run("INSERT INTO touched_files VALUES (?, ?, ?)", entry, fileNameOf(path), path);
        unwritten.set(entry, item);
      }
    },
    remove: (id, chain, seqs) =>
      seqs
        ? removeWhere(id, `chain = ? AND seq ${IN_LIST}`, chain, JSON.stringify(seqs))
        : removeWhere(id, "chain = ?", chain),
    removeByContent: (id, hashes) =>
      void removeWhere(id, `chain != ${JOURNAL} AND mark ${IN_LIST}`, JSON.stringify(hashes)),
    outdatedSessions: () =>
      db
        .all("SELECT id FROM search_outdated CROSS JOIN sessions ON key = session WHERE tenant = ?", tenant)
        .map(({ id }) => String(id)),
    clear(id) {
      removeWhere(id, "true");
      db.run("DELETE FROM search_outdated WHERE session = ?", ensureSession(scope, id));
    },
    batch(work) {
      try {
        const result = work();
        for (const [entry, { role, text, command }] of unwritten) {
          if (sectionOf(role) === "output") db.run(ADD_OUTPUT, entry, command ? `${command} ${text}` : text);
          else db.run(ADD_SAID, entry, text, command);
        }
        return result;
      } finally {
        unwritten.clear();
      }
    },
  };
}
