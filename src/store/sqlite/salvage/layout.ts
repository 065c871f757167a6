// Finds the page at which each table and index of a damaged archive starts.
import { type Database, openDatabase, type Row } from "../../../io/sqlite.ts";
import { newerFormat, notAnArchive } from "../../errors.ts";
import { FILE_LAYOUT, IN_MEMORY } from "../connection.ts";
import { APPLICATION_ID, MIGRATIONS, migrate } from "../migrations.ts";
import { type Pages, type StoredRecord, UNREADABLE } from "./pages.ts";

/** A table or an index, as SQLite stores it. */
export interface Tree {
  name: string;
  table: string;
  root: number;
  hasRowids: boolean;
  /** In their stored order. In an index, `rowid` stands for the table's. */
  columns: { name: string; type: string }[];
  /** The column that is the rowid, or else `rowid`. */
  rowid: string;
  /** The columns that tell a table's rows apart. */
  key: string[];
  /** An index that leaves some rows out. */
  isPartial: boolean;
}

export interface Layout {
  version: number;
  /** By name. */
  roots: Map<string, number>;
}

/** In the order of their creation, so a table comes after those that it refers to. */
export function treesOf(database: Database): Tree[] {
  const all = (sql: string, ...values: string[]): Row[] => database.prepare(sql).all(...values);
  return all("SELECT * FROM sqlite_master WHERE rootpage > 0").map((row) => {
    const [name, table] = [String(row.name), String(row.tbl_name)];
    const declared = all("SELECT * FROM pragma_table_info(?)", table);
    const primary = declared.filter(({ pk }) => pk).map((column) => String(column.name));
    const typeOf = (column: string): string => String(declared.find((each) => each.name === column)?.type ?? "INTEGER");
    const isClustered = all("SELECT wr FROM pragma_table_list(?)", table)[0]?.wr === 1;
    const [only = ""] = primary;
    const rowid = !isClustered && primary.length === 1 && typeOf(only) === "INTEGER" ? only : "rowid";
    const hasRowids = name === table && !isClustered;
    const stored = hasRowids ? declared : all("SELECT name FROM pragma_index_xinfo(?)", name);
    const columns = stored
      .map((column) => String(column.name ?? rowid))
      .map((each) => ({ name: each, type: typeOf(each) }));
    const isPartial = all("SELECT 1 FROM pragma_index_list(?) WHERE name = ? AND partial", table, name).length > 0;
    const key = isClustered ? primary : [rowid];
    return { name, table, root: Number(row.rootpage), hasRowids, columns, rowid, key, isPartial };
  });
}

/** The trees of an archive that was last compacted at one version, or never, and then upgraded to another. */
function treesAfter(compactedAt: number, version: number): Tree[] {
  const database = openDatabase(IN_MEMORY);
  try {
    database.exec(FILE_LAYOUT);
    migrate(database, MIGRATIONS.slice(0, compactedAt));
    database.exec("VACUUM");
    migrate(database, MIGRATIONS.slice(0, version));
    return treesOf(database);
  } finally {
    database.close();
  }
}

const TYPES: Record<string, string[]> = { INTEGER: ["number", "bigint"], TEXT: ["string"], BLOB: ["object"] };

/** A row is shorter than its table if a column was added later. */
const fits = ({ name, table, columns }: Tree, { values }: StoredRecord): boolean =>
  (name === table ? values.length <= columns.length : values.length === columns.length) &&
  values.every((value, at) => value === null || (TYPES[columns[at]?.type ?? ""]?.includes(typeof value) ?? true));

/** How well the file agrees that these trees start where they say. */
function agreement(pages: Pages, trees: Tree[], known: Map<string, number>): number {
  let score = -[...known.keys()].filter((name) => !trees.some((tree) => tree.name === name)).length;
  for (const tree of trees) {
    const hasRowids = pages.hasRowids(tree.root);
    const [first] = pages.records(tree.root);
    if (known.has(tree.name)) score += known.get(tree.name) === tree.root ? 1 : -3;
    else if (hasRowids !== tree.hasRowids) score -= hasRowids === undefined ? 0 : 3;
    else score += first === undefined || first === UNREADABLE || fits(tree, first) ? 1 : -3;
  }
  return score;
}

/** Refuses what a later Carryon or another program wrote. */
export function layoutOf(pages: Pages, path: string): Layout {
  const schema = [...pages.records(1)];
  const known = new Map<string, number>();
  for (const record of schema) {
    const [, name, , root] = record === UNREADABLE ? [] : record.values;
    if (typeof name === "string" && typeof root === "number" && root > 0) known.set(name, root);
  }
  const [stated, application] = [pages.header?.readUInt32BE(60) ?? 0, pages.header?.readUInt32BE(68)];
  const isWhole = pages.header !== undefined && !schema.includes(UNREADABLE);
  if (isWhole && application !== APPLICATION_ID) throw notAnArchive(path);
  if (application === APPLICATION_ID && stated > MIGRATIONS.length) throw newerFormat(path, stated, MIGRATIONS.length);
  if (isWhole && stated > 0) return { version: stated, roots: known };

  // The list of tables is itself damaged. But where each starts follows from the file's history, and those are few.
  let best = { score: -Infinity, version: MIGRATIONS.length, trees: [] as Tree[] };
  for (let version = MIGRATIONS.length; version > 0; version--) {
    for (let compactedAt = 0; compactedAt <= version; compactedAt++) {
      const trees = treesAfter(compactedAt, version);
      const score = agreement(pages, trees, known);
      if (score > best.score) best = { score, version, trees };
    }
  }
  return {
    version: best.version,
    roots: new Map([...best.trees.map(({ name, root }) => [name, root] as const), ...known]),
  };
}
