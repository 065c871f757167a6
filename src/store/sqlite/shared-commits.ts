import type { Connection } from "./connection.ts";
import type { Generation } from "./generation.ts";

interface Waiting {
  /** Does the work, and returns how to report its result once that is on disk. */
  run(): () => void;
  reject(error: unknown): void;
}

/** Lets writes that arrive together share one transaction, and so one wait for the disk. Each still fails alone. */
export class SharedCommits {
  readonly #db: Connection;
  readonly #generation: Generation;
  #waiting: Waiting[] = [];

  constructor(db: Connection, generation: Generation) {
    this.#generation = generation;
    this.#db = db;
  }

  /** Settles only after the commit. */
  add<Result>(work: () => Result): Promise<Result> {
    return new Promise((resolve, reject) => {
      const run = () => {
        const result = work();
        return () => resolve(result);
      };
      if (this.#waiting.push({ run, reject }) === 1) setImmediate(() => this.flush());
    });
  }

  flush(): void {
    const batch = this.#waiting.splice(0);
    if (batch.length === 0) return;
    try {
      const reports = this.#commit(batch);
      for (const report of reports) report();
    } catch (error) {
      for (const waiting of batch) waiting.reject(error);
    }
  }

  #commit(batch: Waiting[]): (() => void)[] {
    if (batch.length === 1) return this.#generation.commit(() => batch.map((waiting) => waiting.run()));
    // A savepoint copies each page that its write changes. In a temporary file that was 200 KB for a small write.
    this.#db.database.exec("PRAGMA temp_store = MEMORY");
    try {
      return this.#generation.commit(() => batch.map((waiting) => this.#attempt(waiting)));
    } finally {
      this.#db.database.exec("PRAGMA temp_store = DEFAULT");
    }
  }

  #attempt(waiting: Waiting): () => void {
    this.#db.run("SAVEPOINT one");
    try {
      const report = waiting.run();
      this.#db.run("RELEASE one");
      return report;
    } catch (error) {
      try {
        this.#db.database.exec("ROLLBACK TO one; RELEASE one");
      } catch {
        // SQLite gave up the whole transaction, as it may on a full disk.
        throw error;
      }
      return () => waiting.reject(error);
    }
  }
}
