import {
  type CheckpointPendingWrite,
  compareWritesSortKeys,
  type PendingWrite,
  type SerializerProtocol,
  WRITES_IDX_MAP,
} from "@langchain/langgraph-checkpoint";
import { type SessionClient, retrying } from "../common/session-client.ts";
import { digestOf } from "../common/values.ts";
import { pack, unpack } from "./packing.ts";
import { deserialize, serialize, type Serialized } from "./values.ts";
import pLimit from "p-limit";

type ChannelWrite = [index: number, channel: string, value: Serialized];

interface TaskWrites {
  id: string;
  path: string;
  writes: ChannelWrite[];
}

const SPECIAL = new Map(Object.entries(WRITES_IDX_MAP));

/** What tasks wrote after a checkpoint, one record for each task. */
export class Writes {
  readonly #client: SessionClient;
  readonly #prefix: string;
  readonly #serde: SerializerProtocol;
  readonly #queue = pLimit(1);

  constructor(client: SessionClient, prefix: string, serde: SerializerProtocol) {
    this.#client = client;
    this.#prefix = prefix;
    this.#serde = serde;
  }

  async read(namespace: string, checkpoint: string): Promise<CheckpointPendingWrite[]> {
    const { rows } = await this.#client.records<string>(this.#under(namespace, checkpoint));
    const tasks = rows.map(({ value }) => unpack(value) as TaskWrites);
    const writes = tasks.flatMap((task) =>
      task.writes.map(([index, channel, value]) => ({ order: [task.path, task.id, index] as const, channel, value })),
    );
    writes.sort((a, b) => compareWritesSortKeys(a.order, b.order));
    return Promise.all(
      writes.map(async ({ order, channel, value }) => [order[1], channel, await deserialize(this.#serde, value)]),
    );
  }

  /** An ordinary write keeps its first value. An error, an interrupt or a resume replaces the one before. */
  put(namespace: string, checkpoint: string, task: Omit<TaskWrites, "writes">, given: PendingWrite[]): Promise<void> {
    const key = this.#under(namespace, checkpoint) + digestOf(task.id);
    const attempt = async (isRepeat: boolean): Promise<void> => {
      const earlier = isRepeat ? await this.#client.record<string>(key) : undefined;
      const writes = new Map(
        (earlier && (unpack(earlier.value) as TaskWrites))?.writes.map((write) => [write[0], write]),
      );
      for (const [position, [channel, value]] of given.entries()) {
        const index = SPECIAL.get(channel) ?? position;
        if (index < 0 || !writes.has(index)) writes.set(index, [index, channel, await serialize(this.#serde, value)]);
      }
      const value = pack({ ...task, writes: [...writes.values()] } satisfies TaskWrites);
      await this.#client.commit({ records: [{ key, value, expectedRevision: earlier?.revision ?? 0 }] });
    };
    return this.#queue(() => retrying(attempt));
  }

  #under(namespace: string, checkpoint: string): string {
    return `${this.#prefix}${digestOf([namespace, checkpoint])}/`;
  }
}
