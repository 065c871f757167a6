import type { Connection, FieldDef, Submittable } from "pg";
import { sha256 } from "../../log/ids.ts";
import type { Columns } from "../rows.ts";

export type Value = string | number | boolean | Uint8Array | string[] | null | undefined;
/** The SQL is a constant of the code: each text is prepared once on a connection, and kept. */
export type Statement = [sql: string, ...values: Value[]];

const BOOLEAN = 16;
const BYTES = 17;

const names = new Map<string, string>();
const prepared = new WeakMap<Connection, Set<string>>();

/** From the text alone: behind a pooler, other processes prepare statements on the same connection. */
function nameOf(sql: string): string {
  const name = names.get(sql) ?? `carryon_${sha256(sql).slice(0, 32)}`;
  names.set(sql, name);
  return name;
}

function encode(value: Value): string | Buffer | null {
  if (value === null || value === undefined) return null;
  if (value instanceof Uint8Array) return Buffer.from(value.buffer, value.byteOffset, value.length);
  if (Array.isArray(value)) return `{${value.map((item) => `"${item.replace(/["\\]/g, "\\$&")}"`).join(",")}}`;
  return String(value);
}

function decode(text: string | null | undefined, type: number): unknown {
  if (typeof text !== "string") return null;
  if (type === BYTES) return Buffer.from(text.slice(2), "hex");
  return type === BOOLEAN ? text === "t" : text;
}

/**
 * Several prepared statements in one round trip. They share one Sync message, so PostgreSQL runs them as one
 * transaction, and skips the rest when one fails. `pg` calls the `handle` methods, as it does for its cursors.
 */
export class StatementBatch implements Submittable {
  /** The rows of each statement. Numbers come as text. */
  readonly results: Promise<Columns[][]>;
  readonly #statements: Statement[];
  readonly #reuse: boolean;
  readonly #finished: Columns[][] = [];
  readonly #parsed = new Set<string>();
  #rows: Columns[] = [];
  #fields: FieldDef[] = [];
  #settle: { resolve(results: Columns[][]): void; reject(error: unknown): void } | undefined;

  /** Without `reuse`, each statement is parsed anew and nothing is left on the connection. */
  constructor(statements: Statement[], reuse: boolean) {
    this.#reuse = reuse;
    this.#statements = statements;
    this.results = new Promise((resolve, reject) => {
      this.#settle = { resolve, reject };
    });
  }

  submit(connection: Connection): void {
    connection.stream.cork();
    for (const [text, ...values] of this.#statements) {
      const name = this.#reuse ? nameOf(text) : "";
      if (!this.#reuse) connection.parse({ name, text, types: [] }, true);
      else if (!prepared.get(connection)?.has(name) && !this.#parsed.has(name)) {
        // A batch that failed may or may not have got as far as preparing it.
        connection.close({ type: "S", name }, true);
        connection.parse({ name, text, types: [] }, true);
        this.#parsed.add(name);
      }
      connection.bind({ statement: name, values: values.map(encode) }, true);
      connection.describe({ type: "P" }, true);
      connection.execute({}, true);
    }
    connection.sync();
    connection.stream.uncork();
  }

  handleRowDescription({ fields }: { fields: FieldDef[] }): void {
    this.#fields = fields;
  }

  handleDataRow({ fields }: { fields: (string | null)[] }): void {
    const row: Columns = {};
    for (const [index, { name, dataTypeID }] of this.#fields.entries()) row[name] = decode(fields[index], dataTypeID);
    this.#rows.push(row);
  }

  handleCommandComplete(): void {
    this.#finished.push(this.#rows);
    this.#rows = [];
  }

  handleError(error: unknown): void {
    this.#settle?.reject(error);
  }

  handleReadyForQuery(connection: Connection): void {
    if (this.#parsed.size > 0)
      prepared.set(connection, new Set([...(prepared.get(connection) ?? []), ...this.#parsed]));
    this.#settle?.resolve(this.#finished);
  }
}
