import type { ClientCommit, SessionClient } from "./session-client.ts";
import { padded } from "./values.ts";

/** One change to a list: keep so many items, then add these. */
export interface ListEdit<Item, Meta> {
  keep: number;
  add: Item[];
  meta: Meta;
}

/**
 * A list stored as its edits, one record each. A write costs only what changed, a read fetches only what is new,
 * and of two writers that saw the same list exactly one lands. It has no lock, so calls must not overlap.
 */
export class StoredList<Item, Meta> {
  readonly client: SessionClient;
  readonly items: Item[] = [];
  meta: Meta | undefined;
  readonly #prefix: string;
  #edits = 0;

  constructor(client: SessionClient, name: string) {
    this.client = client;
    this.#prefix = `${name}/edit/`;
  }

  /** Returns the session's version. */
  async refresh(): Promise<number> {
    const { rows, version } = await this.client.records<ListEdit<Item, Meta>>(this.#prefix, { after: this.#keyOf(0) });
    for (const { key, value } of rows) this.#apply(value, Number(key.slice(this.#prefix.length)));
    return version;
  }

  async write(edit: ListEdit<Item, Meta>, beside: ClientCommit = {}): Promise<void> {
    const records = [{ key: this.#keyOf(1), value: edit, expectedRevision: 0 }, ...(beside.records ?? [])];
    await this.client.commit({ ...beside, records });
    this.#apply(edit, this.#edits + 1);
  }

  /** After an edit that kept nothing, the earlier ones are not needed. */
  dropEarlierEdits(): Promise<void> {
    return this.client.deleteRecords(this.#prefix, this.#keyOf(0));
  }

  #keyOf(ahead: number): string {
    return this.#prefix + padded(this.#edits + ahead);
  }

  #apply({ keep, add, meta }: ListEdit<Item, Meta>, number: number): void {
    this.items.splice(keep);
    for (const item of add) this.items.push(item);
    this.meta = meta;
    this.#edits = number;
  }
}
