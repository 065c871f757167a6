import {
  foldSessionSummary,
  type SessionKey,
  type SessionStoreEntry,
  type SessionSummaryEntry,
} from "@anthropic-ai/claude-agent-sdk";
import { hasCode } from "../../log/errors.ts";
import { randomHex } from "../../log/ids.ts";
import { asString } from "../../log/json.ts";
import { type SessionClient, retrying } from "../common/session-client.ts";
import { StoredList } from "../common/stored-list.ts";
import { digestOf, encode } from "../common/values.ts";
import { type EventScope, type StoredLine, TranscriptEvents } from "./events.ts";
import pLimit from "p-limit";

// Well below what one commit may hold.
const BATCH_ENTRIES = 1000;
const BATCH_CHARACTERS = 4_000_000;

/** What lists show of a transcript that exists. */
export interface TranscriptListing {
  subpath?: string;
  summary: SessionSummaryEntry;
}

export const listingsOf = (projectKey: string): string => `claude-agent/listing/${digestOf(projectKey)}/`;

function batchesOf(entries: SessionStoreEntry[]): SessionStoreEntry[][] {
  const batches: SessionStoreEntry[][] = [];
  let size = Infinity;
  for (const entry of entries) {
    const { length } = encode(entry);
    if (size + length > BATCH_CHARACTERS || batches.at(-1)?.length === BATCH_ENTRIES) {
      batches.push([]);
      size = 0;
    }
    batches.at(-1)?.push(entry);
    size += length;
  }
  return batches;
}

/** The main transcript of a session, or one sub-agent's. */
export class SdkTranscript {
  readonly #key: SessionKey;
  readonly #list: StoredList<StoredLine, EventScope | undefined>;
  readonly #listingKey: string;
  readonly #queue = pLimit(1);
  #events: TranscriptEvents | undefined;

  constructor(client: SessionClient, key: SessionKey) {
    this.#key = key;
    this.#list = new StoredList(client, `claude-agent/${digestOf([key.projectKey, key.subpath])}`);
    this.#listingKey = listingsOf(key.projectKey) + digestOf(key.subpath);
  }

  load(): Promise<SessionStoreEntry[] | null> {
    return this.#queue(async () => {
      await this.#list.refresh();
      const { items } = this.#list;
      return items.length > 0 ? items.map(([, json]) => JSON.parse(json) as SessionStoreEntry) : null;
    });
  }

  append(entries: SessionStoreEntry[]): Promise<void> {
    return this.#queue(async () => {
      for (const batch of batchesOf(entries)) await retrying(() => this.#append(batch));
    });
  }

  delete(): Promise<void> {
    const attempt = async (): Promise<void> => {
      await this.#list.refresh();
      if (this.#list.items.length === 0) return;
      const events = [{ type: "update" as const, leaf: null, thread: this.#list.meta?.thread }];
      await this.#list.write({ keep: 0, add: [], meta: undefined }, { events, records: [{ key: this.#listingKey }] });
      await this.#list.dropEarlierEdits();
    };
    return this.#queue(() => retrying(attempt));
  }

  async #append(entries: SessionStoreEntry[], logged = new Set<string | undefined>()): Promise<void> {
    await this.#list.refresh();
    const { items, client, meta } = this.#list;
    const { subpath } = this.#key;
    const place = meta ?? { tag: `claude-agent-${randomHex(8)}-`, thread: subpath };
    const events = this.#events?.place.tag === place.tag ? this.#events : new TranscriptEvents(place);
    // Kept only once it has read exactly the lines that are stored.
    this.#events = undefined;
    events.catchUp(items);
    const uuids = new Set<string>();
    const isNew = (uuid: string): boolean => !events.has(uuid) && !uuids.has(uuid) && !!uuids.add(uuid);
    const fresh = entries.filter(({ uuid }) => typeof uuid !== "string" || isNew(uuid));
    if (fresh.length === 0) return void (this.#events = events);
    const add = fresh.map((entry): StoredLine => [asString(entry.uuid) ?? null, encode(entry)]);
    const { files, events: gained } = events.gainedBy(add);
    const mirrored = gained.filter(({ id }) => !logged.has(id));

    const before = (await client.record<TranscriptListing>(this.#listingKey))?.value.summary;
    const mtime = Math.max(Date.now(), before?.mtime ?? 0);
    const value: TranscriptListing = { subpath, summary: foldSessionSummary(before, this.#key, fresh, { mtime }) };
    const edit = { keep: items.length, add, meta: place };
    try {
      await this.#list.write(edit, { events: mirrored, files, records: [{ key: this.#listingKey, value }] });
      this.#events = events;
    } catch (error) {
      if (!hasCode(error, "invalid_request")) throw error;
      // An id is in use if another writer stored the same line first, or logged a prompt while it was still queued.
      const ids = new Set<string | undefined>((await client.events()).map(({ id }) => id));
      if (!mirrored.some(({ id }) => ids.has(id))) throw error;
      await this.#append(entries, ids);
    }
  }
}
