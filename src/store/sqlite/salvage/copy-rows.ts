// Copies every readable row of a damaged archive into an empty one. A row that its table lost is put together from the
// table's indexes, where they hold all of it.
import type { Database, Row, Statement } from "../../../io/sqlite.ts";
import { extendHead, firstHead, headerLine } from "../../../log/chain.ts";
import { messageOf } from "../../../log/errors.ts";
import type { Header } from "../../../log/types.ts";
import { isDamage } from "../../errors.ts";
import { JOURNAL, unpackLines } from "../../event-blocks.ts";
import { MIGRATIONS, migrate } from "../migrations.ts";
import { type Layout, type Tree, treesOf } from "./layout.ts";
import { type Pages, UNREADABLE } from "./pages.ts";

/** The search index is made again. */
const NOT_COPIED = /^(search_|touched_files$|sqlite_)/;
const ERASURE_TABLES = ["forgotten", "forgetting", "vault_erasures"];

/** What could not be copied. */
export interface Salvage {
  /** The sessions that lack a reading, which no check of a session would notice. */
  lackingReadings: Set<string>;
  /** The sessions whose header, title and folder are lost. Their header has no `createdAt`. */
  lackingHeaders: Set<string>;
  /** State records and messages that wait to be sent. */
  lostRecords: { session: string; kind: string }[];
  /** Each is true if there may be losses that cannot be named. */
  lostSessions: boolean;
  lostErasures: boolean;
  lostUnknownRecords: boolean;
}

interface TableLoss {
  /** What is known of each row that was lost. */
  rows: Row[];
  /** Rows may be lost that left no trace. */
  hasUnknown: boolean;
}

class Copier {
  readonly #pages: Pages;
  readonly #roots: Layout["roots"];
  readonly #database: Database;
  readonly #inserts = new Map<string, Statement>();
  /** The keys of the sessions that were put together from indexes. */
  readonly rebuiltSessions: number[] = [];
  readonly lackingHeaders = new Set<string>();

  constructor(pages: Pages, { roots }: Layout, database: Database) {
    this.#pages = pages;
    this.#roots = roots;
    this.#database = database;
  }

  copy(table: Tree, indexes: Tree[]): TableLoss {
    const keyOf = (row: Row): string => table.key.map((column) => String(row[column])).join("\n");
    const copied = new Set<string>();
    let isWhole = true;
    for (const row of this.#rows(table)) {
      if (row && this.#insert(table.name, row)) copied.add(keyOf(row));
      else isWhole = false;
    }
    // Read even if the table seems whole: a flipped bit can hide a row and leave its page valid.
    const missing = new Map<string, Row>();
    let hasUnknown = !isWhole;
    for (const index of indexes) {
      let isComplete = !index.isPartial;
      for (const entry of this.#rows(index)) {
        if (!entry) isComplete = false;
        else if (!copied.has(keyOf(entry))) missing.set(keyOf(entry), { ...missing.get(keyOf(entry)), ...entry });
      }
      if (isComplete) hasUnknown = false;
    }
    return { rows: [...missing.values()].filter((row) => !this.#rebuild(table, row)), hasUnknown };
  }

  #rebuild({ name, columns }: Tree, known: Row): boolean {
    if (name !== "sessions") return columns.every((column) => column.name in known) && this.#insert(name, known);
    const isSaved = typeof known.id === "string" && this.#insert(name, sessionFrom(known.id, known));
    if (isSaved) this.rebuiltSessions.push(Number(known.key));
    if (isSaved && known.header === undefined) this.lackingHeaders.add(String(known.id));
    return isSaved;
  }

  /** Undefined stands for rows that cannot be read. */
  *#rows({ name, columns, rowid, hasRowids }: Tree): Generator<Row | undefined> {
    for (const record of this.#pages.records(this.#roots.get(name) ?? 0)) {
      if (
        record === UNREADABLE ||
        record.values.length > columns.length ||
        hasRowids !== (record.rowid !== undefined)
      ) {
        yield undefined;
        continue;
      }
      const row: Row = Object.fromEntries(record.values.map((value, at) => [columns[at]?.name ?? "", value]));
      yield record.rowid === undefined ? row : { ...row, [rowid]: record.rowid };
    }
  }

  /** False for a row that is not valid, or whose session is missing. */
  #insert(table: string, row: Row): boolean {
    const names = Object.keys(row);
    // A migration has put a first row there.
    const verb = table === "generation" ? "REPLACE" : "INSERT";
    const sql = `${verb} INTO ${table} (${names.join()}) VALUES (${names.map(() => "?").join()})`;
    const statement = this.#inserts.get(sql) ?? this.#database.prepare(sql);
    this.#inserts.set(sql, statement);
    try {
      statement.run(...Object.values(row));
      return true;
    } catch (error) {
      if (/constraint failed|cannot store|datatype mismatch|malformed JSON/.test(messageOf(error))) return false;
      throw error;
    }
  }
}

const UNKNOWN_AGENT = "unknown";

/** Version 1 kept no second copy of a header. */
function sessionFrom(id: string, known: Row): Row {
  const [lineage, nativeId] = [String(known.lineage ?? id), String(known.native_id ?? id)];
  const header = headerLine({ version: 1, id, lineage, agent: UNKNOWN_AGENT, nativeId, createdAt: "" });
  return {
    native_id: nativeId,
    lineage,
    family: id,
    header,
    updated_at: new Date(0).toISOString(),
    head: "",
    ...known,
  };
}

/** Works out the columns that no index holds, from the session's other rows. */
function completeSession(database: Database, key: number): void {
  const run = (sql: string, ...values: (string | number)[]): void => void database.prepare(sql).run(...values);
  const journal = `FROM event_blocks WHERE session = ?1 AND chain = ${JOURNAL}`;
  run(
    `UPDATE sessions SET version = (SELECT coalesce(max(last_seq), 0) ${journal}),
       source_version = (SELECT max(version) FROM sources WHERE session = ?1),
       header = replace(header, '"agent":"${UNKNOWN_AGENT}"',
         '"agent":' || json_quote(coalesce((SELECT format FROM sources WHERE session = ?1), '${UNKNOWN_AGENT}')))
     WHERE key = ?1`,
    key,
  );
  try {
    const header = database.prepare("SELECT header FROM sessions WHERE key = ?").get(key)?.header;
    const blocks = database.prepare(`SELECT data ${journal} ORDER BY last_seq`).all(key);
    const lines = blocks.flatMap(({ data }) => unpackLines(data as Uint8Array));
    run(
      "UPDATE sessions SET head = ? WHERE key = ?",
      extendHead(firstHead(JSON.parse(String(header)) as Header), lines),
      key,
    );
  } catch (error) {
    // With no head the session fails its check, and is mended.
    if (!isDamage(error)) throw error;
  }
}

function summaryOf(database: Database, losses: Map<string, TableLoss>): Omit<Salvage, "lackingHeaders"> {
  const idOf = (row: Row): string[] =>
    database
      .prepare("SELECT id FROM sessions WHERE key = ?1 OR id = ?1")
      .all(row.session ?? null)
      .map(({ id }) => String(id));
  const rowsOf = (table: string): Row[] => losses.get(table)?.rows ?? [];
  const hasUnknown = (table: string): boolean => !!losses.get(table)?.hasUnknown;
  const isIncomplete = (table: string): boolean => hasUnknown(table) || rowsOf(table).length > 0;
  return {
    lackingReadings: new Set(rowsOf("readings").flatMap(idOf)),
    lostRecords: [
      ...rowsOf("state").flatMap((row) => idOf(row).map((session) => ({ session, kind: String(row.kind) }))),
      ...rowsOf("outbox").flatMap((row) => idOf(row).map((session) => ({ session, kind: "outbox" }))),
    ],
    lostSessions: isIncomplete("sessions"),
    lostErasures: ERASURE_TABLES.some(isIncomplete),
    lostUnknownRecords: ["state", "outbox"].some(hasUnknown) || isIncomplete("idempotency_keys"),
  };
}

/** Fills a new database at the damaged file's version, and then upgrades it. Call it inside a transaction. */
export function copyRows(pages: Pages, layout: Layout, database: Database, onlyErasures: boolean): Salvage {
  migrate(database, MIGRATIONS.slice(0, layout.version));
  const trees = treesOf(database);
  const copier = new Copier(pages, layout, database);
  const losses = new Map<string, TableLoss>();
  for (const tree of trees) {
    const { name, table } = tree;
    if (name !== table || NOT_COPIED.test(name) || (onlyErasures && !ERASURE_TABLES.includes(name))) continue;
    const indexes = trees.filter((other) => other.table === name && other !== tree);
    losses.set(name, copier.copy(tree, indexes));
  }
  for (const key of copier.rebuiltSessions) completeSession(database, key);
  migrate(database);
  return { ...summaryOf(database, losses), lackingHeaders: copier.lackingHeaders };
}
