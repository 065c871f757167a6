import { setTimeout as sleep } from "node:timers/promises";
import type { Pool, PoolClient } from "pg";
import { errorCode } from "../../io/file-errors.ts";
import { CarryonError } from "../../log/errors.ts";
import { asObject } from "../../log/json.ts";
import type { Columns } from "../rows.ts";
import { StatementBatch, type Statement, type Value } from "./batch.ts";
import { explain, explainLogin, isCollision, isOutage, isUnprepared, WriteRefused, REFUSED } from "./errors.ts";
import { prepareDatabase } from "./migrations.ts";
import { SharedCommits } from "./shared-commits.ts";

/** How long a call waits for a server that is restarting. */
const RECONNECT_MS = 3000;
const TRIES = 4;

// Everything is local to the transaction, so nothing of one tenant lingers on a pooled connection. The time-out
// frees the locks of a replica that froze. Every query has an index, but a plan made while a table was small would
// scan it, and be kept as it grew.
const ENTER = `SELECT WHERE concat(
  set_config('carryon.tenant', $1, true), set_config('role', coalesce($2, current_setting('role')), true),
  set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true), set_config('plan_cache_mode', $3, true),
  set_config('bytea_output', 'hex', true), set_config('idle_in_transaction_session_timeout', '60s', true)) IS NULL`;

/** Sends statements in one round trip, and returns the rows of each. */
export type Send = (statements: Statement[]) => Promise<Columns[][]>;

export interface Transaction {
  send: Send;
  /** Sends the last statements together with the commit. Without it, the transaction is undone. */
  commit: Send;
}

function describe(url: string): string {
  const parsed = /^postgres(ql)?:\/\//.test(url) && URL.canParse(url) ? new URL(url) : undefined;
  if (parsed) return `PostgreSQL at ${parsed.host}${parsed.pathname}`;
  throw new CarryonError({
    code: "invalid_database_url",
    message: "The database URL is not a PostgreSQL URL.",
    remedy: "Write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded.",
  });
}

const ignore = (): void => undefined;

/** A pool of connections on which every statement runs as one tenant, under row-level security. */
export class TenantPool {
  readonly #pool: Pool;
  readonly #where: string;
  readonly #running = new Set<Promise<unknown>>();
  readonly #shared = new SharedCommits((tenant, statements) => this.write(tenant, statements));
  #role: string | undefined;
  /** Turned off once a connection pooler has lost a prepared statement. */
  #reusesStatements = true;
  #closing: Promise<void> | undefined;

  private constructor(pool: Pool, where: string) {
    this.#pool = pool;
    this.#where = where;
  }

  static async open(url: string, connections: number): Promise<TenantPool> {
    const where = describe(url);
    const { default: pg } = await import("pg");
    const settings = {
      max: connections,
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
      connectionTimeoutMillis: 20_000,
    };
    const pool = new pg.Pool({ connectionString: url, fallback_application_name: "carryon", ...settings });
    // A connection that breaks is replaced. Without these listeners it would end the process.
    pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));
    const database = new TenantPool(pool, where);
    try {
      database.#role = await database.#use((client) => prepareDatabase(client, where));
      return database;
    } catch (error) {
      await database.close();
      throw error;
    }
  }

  /** One query, in one round trip. `$1` is the tenant. */
  async read(tenant: string, sql: string, ...values: Value[]): Promise<Columns[]> {
    const statements: Statement[] = [this.#enter(tenant), [sql, tenant, ...values]];
    return (await this.#use((client) => this.#send(client, statements)))[1] ?? [];
  }

  /** One transaction, in one round trip. */
  async write(tenant: string, statements: Statement[]): Promise<Columns[][]> {
    // Each finds its rows by key. Left to choose, PostgreSQL plans some anew at every call, for their optional values.
    const enter = this.#enter(tenant, "force_generic_plan");
    const results = await this.#use((client, committing) => {
      committing();
      return this.#send(client, [enter, ...statements]);
    });
    return results.slice(1);
  }

  /** As `write`, in a transaction that other small writes may share. */
  writeShared(tenant: string, statements: Statement[]): Promise<Columns[][]> {
    return this.#track(this.#shared.add(tenant, statements));
  }

  /** For a write that must read first. `work` may be run again. */
  transaction<Result>(tenant: string, work: (transaction: Transaction) => Promise<Result>): Promise<Result> {
    return this.#use(async (client, committing) => {
      let opening: Statement[] = [["BEGIN ISOLATION LEVEL READ COMMITTED"], this.#enter(tenant)];
      let committed = false;
      const send: Send = async (statements) => {
        const batch = [...opening, ...statements];
        const skipped = opening.length;
        opening = [];
        return (await this.#send(client, batch)).slice(skipped);
      };
      const commit: Send = async (statements) => {
        committing();
        const results = await send([...statements, ["COMMIT"]]);
        committed = true;
        return results.slice(0, -1);
      };
      try {
        return await work({ send, commit });
      } finally {
        if (!committed) await client.query("ROLLBACK").catch(ignore);
      }
    });
  }

  /** Lets the calls under way finish. The pool alone would abandon those that wait for a connection. */
  close(): Promise<void> {
    this.#closing ??= Promise.allSettled(this.#running).then(() => this.#pool.end());
    return this.#closing;
  }

  #send(client: PoolClient, statements: Statement[]): Promise<Columns[][]> {
    return client.query(new StatementBatch(statements, this.#reusesStatements)).results;
  }

  #enter(tenant: string, plans = "auto"): Statement {
    return [ENTER, tenant, this.#role, plans];
  }

  async #connect(): Promise<PoolClient> {
    for (const deadline = performance.now() + RECONNECT_MS; ; await sleep(100)) {
      try {
        return await this.#pool.connect();
      } catch (error) {
        if (!isOutage(error) || performance.now() > deadline) throw explainLogin(error, this.#where);
      }
    }
  }

  #use<Result>(work: (client: PoolClient, committing: () => void) => Promise<Result>): Promise<Result> {
    return this.#track(this.#retry(work));
  }

  #track<Result>(call: Promise<Result>): Promise<Result> {
    const running = call.finally(() => this.#running.delete(running));
    this.#running.add(running);
    return running;
  }

  async #retry<Result>(work: (client: PoolClient, committing: () => void) => Promise<Result>): Promise<Result> {
    for (let tries = 1; ; tries++) {
      const client = await this.#connect();
      let inDoubt = false;
      try {
        const result = await work(client, () => {
          inDoubt = true;
        });
        client.release();
        return result;
      } catch (error) {
        client.release(isOutage(error));
        if (errorCode(error) === REFUSED) throw new WriteRefused(String(asObject(error).detail));
        if (isUnprepared(error)) this.#reusesStatements = false;
        // A commit that may have landed is never sent again here: only the caller knows whether that is safe.
        const harmless = isCollision(error) || isUnprepared(error) || (isOutage(error) && !inDoubt);
        if (!harmless || tries === TRIES) throw explain(error, this.#where, inDoubt);
      }
    }
  }
}
