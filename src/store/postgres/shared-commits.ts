import { hasCode } from "../../log/errors.ts";
import type { Columns } from "../rows.ts";
import type { Statement } from "./batch.ts";

/** Small, so that this process prepares one group while the server works on another. */
const GROUP = 4;

/** A group gives up on a lock at once, so that one busy session holds up no other, and groups cannot deadlock. */
const SHORT_LOCK_TIMEOUT: Statement = ["SELECT WHERE set_config('lock_timeout', '5ms', true) IS NULL"];

type Write = (tenant: string, statements: Statement[]) => Promise<Columns[][]>;

interface Waiting {
  statements: Statement[];
  settle: (outcome: Columns[][] | Promise<Columns[][]>) => void;
}

/** Lets a tenant's writes that arrive together share one transaction and one round trip. Each still fails alone. */
export class SharedCommits {
  readonly #write: Write;
  readonly #waiting = new Map<string, Waiting[]>();

  constructor(write: Write) {
    this.#write = write;
  }

  add(tenant: string, statements: Statement[]): Promise<Columns[][]> {
    return new Promise((settle) => {
      const group = this.#waiting.get(tenant) ?? [];
      this.#waiting.set(tenant, group);
      group.push({ statements, settle });
      if (group.length === GROUP) void this.#send(tenant);
      else if (group.length === 1) setImmediate(() => void this.#send(tenant));
    });
  }

  async #send(tenant: string): Promise<void> {
    const group = this.#waiting.get(tenant) ?? [];
    this.#waiting.delete(tenant);
    if (group.length > 1) {
      const shared = this.#write(tenant, [SHORT_LOCK_TIMEOUT, ...group.flatMap(({ statements }) => statements)]);
      try {
        const results = (await shared).slice(1);
        for (const { statements, settle } of group) settle(results.splice(0, statements.length));
        return;
      } catch (error) {
        // After an outage the group may have landed. Any other failure undid it, so each write is retried alone.
        if (hasCode(error, "database_unavailable")) {
          for (const { settle } of group) settle(shared);
          return;
        }
      }
    }
    for (const { statements, settle } of group) settle(this.#write(tenant, statements));
  }
}
