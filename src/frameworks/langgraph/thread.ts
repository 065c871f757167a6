import { type BaseMessageLike, coerceMessageLikeToMessage } from "@langchain/core/messages";
import {
  type ChannelVersions,
  type Checkpoint,
  type CheckpointMetadata,
  isDeltaSnapshot,
  type SerializerProtocol,
} from "@langchain/langgraph-checkpoint";
import { refusal } from "../../governance/errors.ts";
import { LruMap } from "../../io/lru-map.ts";
import { type ClientCommit, type SessionClient, retrying, type KeyedRecord } from "../common/session-client.ts";
import { digestOf } from "../common/values.ts";
import { messagesIn, reviveList } from "./messages.ts";
import { growthOf, Mirror } from "./mirror.ts";
import { pack, unpack } from "./packing.ts";
import { deserialize, serialize, type Serialized, type StoredValue, Values } from "./values.ts";
import { Writes } from "./writes.ts";
import pLimit from "p-limit";

// Short, because each key is stored in a row and again in its index.
const HEADS = "lg-head/";
const DATA = "lg/";
const CHECKPOINTS = `${DATA}c/`;

export interface SaverFormat {
  serde: SerializerProtocol;
  isDefaultSerde: boolean;
  /** The channel that holds the conversation. */
  messagesKey: string;
}

export interface StoredCheckpoint {
  namespace: string;
  id: string;
  parent?: string;
  /** The checkpoint without its values, and its metadata. */
  body: Serialized;
  values: [channel: string, version: ChannelVersions[string] | null, value: StoredValue][];
  leaf?: string;
}

export interface Body {
  checkpoint: Omit<Checkpoint, "channel_values">;
  metadata: CheckpointMetadata;
}

export interface Put {
  threadId: string;
  namespace: string;
  parent: string | undefined;
  checkpoint: Checkpoint;
  metadata: CheckpointMetadata;
  newVersions: ChannelVersions;
  /** A run found no checkpoint, so it must not start over on top of one that has arrived since. */
  foundEmpty: boolean;
}

interface ThreadHead {
  threadId?: string;
  latest?: string;
}

const scopeOf = (namespace: string): string => (namespace ? digestOf(namespace) : "root");
const keyOf = (namespace: string, id: string): string => `${CHECKPOINTS}${scopeOf(namespace)}/${id}`;
const valueIn = (stored: StoredCheckpoint | undefined, channel: string) =>
  stored?.values.find(([name]) => name === channel);

export const threadIdIn = async (client: SessionClient): Promise<string | undefined> =>
  (await client.records<ThreadHead>(HEADS)).rows.find(({ value }) => value.threadId)?.value.threadId;

/** One thread's checkpoints in its governed session. */
export class GraphThread {
  readonly client: SessionClient;
  readonly writes: Writes;
  readonly #format: SaverFormat;
  readonly #values: Values;
  readonly #queue = pLimit(1);
  /** By namespace, the head as last seen. A write that relies on it fails if it has moved. */
  readonly #heads = new LruMap<{ row?: KeyedRecord<ThreadHead>; stored?: StoredCheckpoint }>(32);
  /** Checkpoints that a caller asked for by id, which is how a deliberate branch begins. */
  readonly #revisited = new LruMap<true>(32);

  constructor(client: SessionClient, format: SaverFormat) {
    this.client = client;
    this.#format = format;
    this.#values = new Values(client, `${DATA}v/`);
    this.writes = new Writes(client, `${DATA}w/`, format.serde);
  }

  async latest(namespace: string): Promise<StoredCheckpoint | undefined> {
    return (await this.#queue(() => this.#readHead(namespace))).stored;
  }

  async at(namespace: string, id: string): Promise<StoredCheckpoint | undefined> {
    const row = await this.client.record<string>(keyOf(namespace, id));
    return row && (unpack(row.value) as StoredCheckpoint);
  }

  async revisit(namespace: string, id: string): Promise<StoredCheckpoint | undefined> {
    const latest = await this.latest(namespace);
    if (latest?.id === id) return latest;
    this.#revisited.set(id, true);
    return this.at(namespace, id);
  }

  /** Newest first. */
  async all(namespace: string | undefined): Promise<StoredCheckpoint[]> {
    const prefix = namespace === undefined ? CHECKPOINTS : keyOf(namespace, "");
    const { rows } = await this.client.records<string>(prefix);
    return rows.map(({ value }) => unpack(value) as StoredCheckpoint).sort((a, b) => (a.id < b.id ? 1 : -1));
  }

  async load(value: StoredValue): Promise<unknown> {
    const { serde, isDefaultSerde } = this.#format;
    const read = await this.#values.read(value);
    const isList = isDefaultSerde && read.type === "json" && read.text.startsWith("[");
    return isList ? reviveList(serde, read.text) : deserialize(serde, read);
  }

  put(put: Put): Promise<void> {
    return this.#queue(() => retrying((isRepeat) => this.#put(put, isRepeat)));
  }

  /** The root's head stays, emptied, so that a writer who saw the old thread is refused. */
  delete(): Promise<void> {
    return this.#queue(async () => {
      const { rows } = await this.client.records<ThreadHead>(HEADS);
      const root = HEADS + scopeOf("");
      if (rows.length === 0) return;
      await this.client.commit({ events: [{ type: "update", leaf: null }], records: [{ key: root, value: {} }] });
      await this.client.deleteRecords(HEADS, root);
      await this.client.deleteRecords(DATA);
      this.#heads.clear();
    });
  }

  async #readHead(namespace: string) {
    const row = await this.client.record<ThreadHead>(HEADS + scopeOf(namespace));
    const known = this.#heads.get(namespace);
    if (known && known.row?.revision === row?.revision) return known;
    const id = row?.value.latest;
    const head = { row, stored: id === undefined ? undefined : await this.at(namespace, id) };
    this.#heads.set(namespace, head);
    return head;
  }

  /** Whether another run has moved the thread on since this one read it. Subgraphs follow their root. */
  #isStale({ namespace, parent, checkpoint, metadata, foundEmpty }: Put, head: ThreadHead | undefined): boolean {
    const latest = head?.latest;
    if (namespace || !head || latest === parent || latest === checkpoint.id) return false;
    if (metadata.source === "fork") return false;
    return parent === undefined ? foundEmpty : !this.#revisited.has(parent);
  }

  async #put(put: Put, isRepeat: boolean): Promise<void> {
    const { threadId, namespace, checkpoint, metadata } = put;
    const known = isRepeat ? undefined : this.#heads.get(namespace);
    const head = known && known.stored?.id === put.parent ? known : await this.#readHead(namespace);
    if (this.#isStale(put, head.row?.value)) {
      const message = "Another run has written to this thread since this one read it. This step was not saved.";
      throw refusal("thread_conflict", message, "Invoke the graph again: it will start from the other run's state.");
    }
    const isBranch = head.stored?.id !== put.parent;
    const parent = isBranch ? (put.parent ? await this.at(namespace, put.parent) : undefined) : head.stored;

    const records: NonNullable<ClientCommit["records"]> = [];
    const mirror = new Mirror(parent?.leaf, isBranch && !namespace);
    const values = await this.#storeValues(put, parent, records, mirror);
    if (!namespace) await this.#mirrorDeltas(put, mirror);
    const { channel_values: _values, ...rest } = checkpoint;
    const body = await serialize(this.#format.serde, { checkpoint: rest, metadata } satisfies Body);
    const stored = { namespace, id: checkpoint.id, parent: put.parent, body, values, leaf: mirror.leaf };

    const revision = head.row?.revision ?? 0;
    const row = { key: HEADS + scopeOf(namespace), value: { threadId, latest: checkpoint.id } };
    records.push({ ...row, expectedRevision: revision }, { key: keyOf(namespace, checkpoint.id), value: pack(stored) });
    await this.client.commit({ records, events: mirror.events, files: mirror.files });
    this.#heads.set(namespace, { row: { ...row, revision: revision + 1 }, stored });
    this.#revisited.delete(put.parent ?? "");
  }

  // Values are keyed by checkpoint, not by channel version, since two branches can reach the same version.
  async #storeValues(
    { namespace, checkpoint, metadata, newVersions, parent: parentId }: Put,
    parent: StoredCheckpoint | undefined,
    records: NonNullable<ClientCommit["records"]>,
    mirror: Mirror,
  ): Promise<StoredCheckpoint["values"]> {
    const values: StoredCheckpoint["values"] = [];
    for (const [channel, value] of Object.entries(checkpoint.channel_values)) {
      const version = checkpoint.channel_versions[channel] ?? null;
      const earlier = valueIn(parent, channel);
      const isNew = Object.hasOwn(newVersions, channel);
      if (!isNew && earlier?.[1] === version) values.push(earlier);
      else if (isNew || parentId !== undefined || metadata.source === "fork") {
        const now = await serialize(this.#format.serde, value);
        if (!namespace && channel === this.#format.messagesKey)
          await this.#mirrorList(value, now, earlier?.[2], mirror);
        values.push([channel, version, await this.#values.store(now, earlier?.[2], records)]);
      }
    }
    return values;
  }

  async #mirrorList(list: unknown, now: Serialized, before: StoredValue | undefined, mirror: Mirror): Promise<void> {
    if (!Array.isArray(list)) return;
    const growth = before ? growthOf(await this.#values.read(before), now) : list.length;
    if (growth !== undefined) mirror.add(messagesIn(list.slice(list.length - growth)));
    else if (before) await mirror.compare(messagesIn(await this.load(before)), messagesIn(list), this.client);
  }

  /** A `DeltaChannel` stores no list. Its messages are the writes that led to the checkpoint. */
  async #mirrorDeltas({ parent, checkpoint, newVersions }: Put, mirror: Mirror): Promise<void> {
    const channel = this.#format.messagesKey;
    const value = checkpoint.channel_values[channel];
    if (!Object.hasOwn(newVersions, channel) || (value !== undefined && !isDeltaSnapshot(value))) return;
    if (mirror.leaf === undefined && value) return mirror.add(messagesIn(value.value));
    const writes = parent === undefined ? [] : await this.writes.read("", parent);
    const written = writes.flatMap(([, name, update]) => (name === channel ? update : []));
    mirror.add(written.flatMap(asMessage));
  }
}

function asMessage(value: unknown) {
  try {
    return [coerceMessageLikeToMessage(value as BaseMessageLike)];
  } catch {
    // The channel may hold anything. Only messages become events.
    return [];
  }
}
