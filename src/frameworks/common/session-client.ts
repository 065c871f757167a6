import { setTimeout as sleep } from "node:timers/promises";
import type { GovernedApi } from "../../governance/api.ts";
import type { NewEvent } from "../../governance/contract/events.ts";
import type { Lease } from "../../governance/model/session.ts";
import { hasCode, ignoring } from "../../log/errors.ts";
import type { Artifacts, Event } from "../../log/types.ts";
import type { Files } from "./events.ts";

const PAGE = 1000;
const MAX_ATTEMPTS = 50;

export interface KeyedRecord<Value> {
  key: string;
  value: Value;
  revision: number;
}

export interface ClientCommit {
  events?: NewEvent[];
  records?: { key: string; value?: unknown; expectedRevision?: number }[];
  /** The files that the events name. */
  files?: Files;
  expectedVersion?: number;
}

/** Reads and writes one governed session's events, and a framework's records beside them. */
export class SessionClient {
  readonly api: GovernedApi;
  readonly session: string;
  readonly #lease: Lease | undefined;

  constructor(api: GovernedApi, session: string, lease?: Lease) {
    this.api = api;
    this.session = session;
    this.#lease = lease;
  }

  async record<Value>(key: string): Promise<KeyedRecord<Value> | undefined> {
    const { items } = await this.api.readRecords({ session: this.session, keys: [key] });
    return items[0] as KeyedRecord<Value> | undefined;
  }

  /** The rows are no older than the version. */
  async records<Value>(
    prefix: string,
    range: { after?: string; before?: string } = {},
  ): Promise<{ rows: KeyedRecord<Value>[]; version: number }> {
    const query = { session: this.session, prefix, ...range, limit: PAGE };
    const first = await this.api.readRecords(query);
    const rows = first.items;
    for (let after = first.next; after !== undefined; ) {
      const page = await this.api.readRecords({ ...query, after });
      rows.push(...page.items);
      after = page.next;
    }
    return { rows: rows as KeyedRecord<Value>[], version: first.version };
  }

  async events(after = 0): Promise<Event[]> {
    const events: Event[] = [];
    for (let next: number | undefined = after; next !== undefined; ) {
      const page = await this.api.readEvents({ session: this.session, after: next, limit: PAGE });
      events.push(...page.items);
      next = page.next;
    }
    return events;
  }

  /** A file that was withdrawn or has passed its retention is left out. */
  async artifacts(hashes: Iterable<string>): Promise<Artifacts> {
    const artifacts: Artifacts = new Map();
    for (const sha256 of new Set(hashes)) {
      const file = await this.api.getArtifact({ session: this.session, sha256 }).catch(ignoring("not_found"));
      if (file) artifacts.set(sha256, Buffer.from(file.base64, "base64"));
    }
    return artifacts;
  }

  async commit({ files, ...change }: ClientCommit): Promise<void> {
    const { session } = this;
    for (const { bytes, mediaType } of files?.values() ?? []) {
      await this.api.putArtifact({ session, base64: Buffer.from(bytes).toString("base64"), mediaType });
    }
    await this.api.append({ session, ...change, onConflict: "refuse", lease: this.#lease });
  }

  async deleteRecords(prefix: string, before?: string): Promise<void> {
    const records = (await this.records(prefix, { before })).rows.map(({ key }) => ({ key }));
    while (records.length > 0) await this.commit({ records: records.splice(0, PAGE) });
  }
}

/** Repeats a read and its conditional write for as long as another writer comes between them. */
export async function retrying<Result>(attempt: (isRepeat: boolean) => Promise<Result>): Promise<Result> {
  for (let count = 0; ; count++) {
    try {
      return await attempt(count > 0);
    } catch (error) {
      if (count >= MAX_ATTEMPTS || !hasCode(error, "version_conflict", "state_conflict")) throw error;
      await sleep(Math.random() * Math.min(count * 5, 100));
    }
  }
}
