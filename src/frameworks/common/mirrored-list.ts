import pLimit from "p-limit";
import type { Conversation, Turn } from "../../context/conversation.ts";
import type { NewEvent } from "../../governance/contract/events.ts";
import { randomHex } from "../../log/ids.ts";
import { arrivalsIn } from "./arrivals.ts";
import { Files } from "./events.ts";
import { type ClientCommit, type SessionClient, retrying } from "./session-client.ts";
import { StoredList } from "./stored-list.ts";
import { decode, digestOf, encode } from "./values.ts";

/** Converts between one framework's items and ordinary events. */
export interface Dialect<Item> {
  name: string;
  /** For a framework whose items have ids. */
  idOf?(item: Item): string;
  toEvents(item: Item, files: Files): NewEvent[];
  /** `id` is the same whenever this turn is read. */
  fromTurn(turn: Turn, conversation: Conversation, id: string): Item[];
}

interface Mirrored {
  id?: string;
  json: string;
  events: { id: string; digest?: string }[];
}

export interface ListView<Item, Meta> {
  items: Item[];
  /** Where the item with this id is, or -1. */
  indexOf(id: string): number;
  meta: Meta | undefined;
}

export interface ListChange<Item, Meta> {
  /** How many items stay as they are. By default all. */
  keep?: number;
  add?: Item[];
  /** The items that it drops were summarised, not taken back, so their events stay in the conversation. */
  isCompaction?: boolean;
  meta?: Meta;
  records?: ClientCommit["records"];
}

export type Decide<Item, Meta> = (
  view: ListView<Item, Meta>,
) => ListChange<Item, Meta> | undefined | Promise<ListChange<Item, Meta> | undefined>;

/**
 * A framework's list of items, kept exactly, and in the same commit as ordinary events. What anyone else adds to
 * the session's conversation joins the list, so a conversation can pass from framework to framework.
 */
export class MirroredList<Item, Meta = undefined> {
  readonly session: string;
  readonly #list: StoredList<Mirrored, { seen: number; own?: Meta }>;
  readonly #dialect: Dialect<Item>;
  readonly #tag: string;
  readonly #queue = pLimit(1);

  constructor(client: SessionClient, dialect: Dialect<Item>) {
    this.session = client.session;
    this.#list = new StoredList(client, dialect.name);
    this.#dialect = dialect;
    this.#tag = `${dialect.name}-`;
  }

  read(): Promise<ListView<Item, Meta>> {
    return this.#queue(async () => this.#view((await this.#load()).entries));
  }

  /** `decide` runs again if another writer comes between. It returns undefined to write nothing. */
  change(decide: Decide<Item, Meta>): Promise<void> {
    const attempt = async (): Promise<void> => {
      const { entries, version } = await this.#load();
      const change = await decide(this.#view(entries));
      if (!change) return;
      const { keep = entries.length, add = [], meta = this.#list.meta?.own, records } = change;
      const { added, ...commit } = change.isCompaction ? this.#compact(entries, add) : this.#mirror(entries, keep, add);
      const stored = Math.min(keep, this.#list.items.length);
      const edit = {
        keep: stored,
        add: [...entries.slice(stored, keep), ...added],
        meta: { seen: version, own: meta },
      };
      await this.#list.write(edit, { ...commit, records, expectedVersion: version });
      if (stored === 0 && entries.length > 0) await this.#list.dropEarlierEdits();
    };
    return this.#queue(() => retrying(attempt));
  }

  #entry(item: Item, events: Mirrored["events"]): Mirrored {
    return { id: this.#dialect.idOf?.(item), json: encode(item), events };
  }

  #view(entries: Mirrored[]): ListView<Item, Meta> {
    let items: Item[] | undefined;
    return {
      meta: this.#list.meta?.own,
      indexOf: (id) => entries.findLastIndex((entry) => entry.id === id),
      // On demand, so that an append need not parse the history.
      get items() {
        return (items ??= entries.map(({ json }) => decode(json) as Item));
      },
    };
  }

  async #load(): Promise<{ entries: Mirrored[]; version: number }> {
    const version = await this.#list.refresh();
    const { client, items, meta } = this.#list;
    const events = (await client.events(meta?.seen)).filter(({ seq }) => seq <= version);
    const arrivals = await arrivalsIn(client, events, this.#tag, items.length > 0);
    const arrived = arrivals?.turns.flatMap((turn, index, turns) => {
      const source = turn.role === "assistant" ? (turn.results.at(-1)?.origin ?? turn.origin) : turn.origin;
      const id = index === turns.length - 1 ? arrivals.leaf : source?.event;
      const made = this.#dialect.fromTurn(turn, arrivals, `carryon-${meta?.seen ?? 0}-${index}`);
      return made.map((item, at) => this.#entry(item, id && at === made.length - 1 ? [{ id }] : []));
    });
    return { entries: [...items, ...(arrived ?? [])], version };
  }

  /** Only items that are new to the list produce events. The summary's parent is the last event that it replaces. */
  #compact(entries: Mirrored[], add: Item[]): ClientCommit & { added: Mirrored[] } {
    const held = new Map(entries.map((entry) => [entry.json, entry]));
    const fresh = add.filter((item) => !held.has(encode(item)));
    const { added, ...commit } = this.#mirror(entries, entries.length, fresh);
    const all = add.flatMap((item) => held.get(encode(item)) ?? added.shift() ?? []);
    const keptIds = new Set(all.flatMap(({ events }) => events.map(({ id }) => id)));
    const last = entries.flatMap(({ events }) => events).findLast(({ id }) => !keptIds.has(id));
    const [first] = all;
    if (first?.events.length === 0 && last) all[0] = { ...first, events: [last] };
    return { ...commit, added: all };
  }

  /** Events that a rewrite leaves as they were stay. From the first that differs, the old ones become a dead branch. */
  #mirror(entries: Mirrored[], keep: number, add: Item[]): ClientCommit & { added: Mirrored[] } {
    const replaced = entries.slice(keep).flatMap((entry) => entry.events);
    const files = new Files();
    const events: NewEvent[] = [];
    let reused = 0;
    const place = (event: NewEvent): Mirrored["events"][number] => {
      const digest = digestOf(event);
      const old = replaced[reused];
      if (events.length === 0 && old?.digest === digest) {
        reused++;
        return old;
      }
      const id = this.#tag + randomHex(8);
      events.push({ ...event, id });
      return { id, digest };
    };
    const added = add.map((item) => this.#entry(item, this.#dialect.toEvents(item, files).map(place)));
    if (reused < replaced.length) {
      const keptEvents = entries.slice(0, keep).flatMap((entry) => entry.events);
      const last = replaced[reused - 1] ?? keptEvents.at(-1);
      events.unshift({ type: "update", leaf: last?.id ?? null });
    }
    return { added, events, files };
  }
}

/** Puts an item in the place of the one with its id, or else at the end. */
export function upserting<Item, Meta>(view: ListView<Item, Meta>, id: string, item: Item): ListChange<Item, Meta> {
  const keep = view.indexOf(id);
  return keep === -1 ? { add: [item] } : { keep, add: [item, ...view.items.slice(keep + 1)] };
}
