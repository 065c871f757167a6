import { isDeepStrictEqual } from "node:util";
import { type BaseMessage, ToolMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import type { StructuredToolInterface } from "@langchain/core/tools";
import {
  BaseCheckpointSaver,
  type ChannelVersions,
  type Checkpoint,
  type CheckpointListOptions,
  type CheckpointMetadata,
  type CheckpointTuple,
  type DeltaChannelHistory,
  getCheckpointId,
  maxChannelVersion,
  type PendingWrite,
  type SerializerProtocol,
  TASKS,
} from "@langchain/langgraph-checkpoint";
import { OBJECT, TEXT } from "../../client/option-checks.ts";
import { invalid } from "../../governance/errors.ts";
import { LruMap } from "../../io/lru-map.ts";
import { asObject, asString } from "../../log/json.ts";
import { arrivalsIn } from "../common/arrivals.ts";
import type { SessionClient } from "../common/session-client.ts";
import { type AdapterOptions, checked } from "../common/options.ts";
import { type ToolRefusal, Sessions } from "../common/sessions.ts";
import { copyWith } from "../common/values.ts";
import { waitForApproval } from "./approvals.ts";
import { messagesFrom } from "./messages.ts";
import { TAG } from "./mirror.ts";
import { type Body, type SaverFormat, type StoredCheckpoint, GraphThread, threadIdIn } from "./thread.ts";
import { deserialize } from "./values.ts";

export type { AdapterOptions, ToolCall } from "../common/options.ts";

export interface CarryonSaverOptions extends AdapterOptions {
  serde?: SerializerProtocol;
  /** The channel whose messages become the session's events. By default `messages`. */
  messagesKey?: string;
}

function threadIdOf(config: RunnableConfig | undefined): string | undefined {
  const id: unknown = config?.configurable?.thread_id;
  return typeof id === "number" ? String(id) : asString(id);
}

function requireThreadId(config: RunnableConfig | undefined): string {
  const id = threadIdOf(config);
  if (id) return id;
  throw invalid("configurable.thread_id: is missing.", "Invoke the graph with `await saver.begin(threadId)`.");
}

const namespaceOf = (config: RunnableConfig): string | undefined => asString(config.configurable?.checkpoint_ns);

const configOf = (thread_id: string, checkpoint_ns: string, checkpoint_id: string): RunnableConfig => ({
  configurable: { thread_id, checkpoint_ns, checkpoint_id },
});

/**
 * A LangGraph checkpoint saver in which each thread is a governed Carryon session.
 * @example
 * const checkpointer = new CarryonSaver({ api });
 * await builder.compile({ checkpointer }).invoke({ messages: [] }, await checkpointer.begin("case-7"));
 */
export class CarryonSaver extends BaseCheckpointSaver {
  readonly #sessions: Sessions;
  readonly #format: SaverFormat;
  readonly #threads = new LruMap<GraphThread>(100);
  /** Threads in which a run found no checkpoint. */
  readonly #missing = new LruMap<true>(1000);

  constructor(options: CarryonSaverOptions) {
    super(options?.serde);
    this.#sessions = new Sessions(checked("CarryonSaver", options, { serde: OBJECT, messagesKey: TEXT }));
    this.#format = {
      serde: this.serde,
      isDefaultSerde: !options.serde,
      messagesKey: options.messagesKey ?? "messages",
    };
  }

  /** The governed session's id, for grants and everything else in `GovernedApi`. */
  async governedId(threadId: string): Promise<string> {
    return (await this.#sessions.open(threadId)).session;
  }

  /** The guard before a run, and the config for it. Without `sync`, a step runs before the last one's save is refused. */
  async begin(threadId: string): Promise<{ configurable: { thread_id: string }; durability: "sync" }> {
    await this.#sessions.requireRunnable(threadId);
    return { configurable: { thread_id: threadId }, durability: "sync" };
  }

  /** What was said in the session since a graph last spoke in it. Put it before the next input's messages. */
  async arrivals(threadId: string): Promise<BaseMessage[]> {
    const client = await this.#sessions.find(threadId);
    if (!client) return [];
    const events = await client.events();
    const own = events.findLastIndex(({ id }) => id.startsWith(TAG));
    const arrivals = await arrivalsIn(client, events.slice(own + 1), TAG, own !== -1);
    return arrivals ? messagesFrom(arrivals) : [];
  }

  /** Copies of the tools that ask the thread's session before they run. A call that needs consent interrupts. */
  guard<Tool extends StructuredToolInterface>(tools: Tool[]): Tool[] {
    return tools.map((tool) => {
      const invoke = async (input: unknown, config?: RunnableConfig): Promise<unknown> => {
        const { type, id, args } = asObject(input);
        const isCall = type === "tool_call";
        const call = { tool: tool.name, input: isCall ? args : input, callId: isCall ? asString(id) : undefined };
        const threadId = requireThreadId(config);
        await waitForApproval(this.#sessions, threadId, call, config);
        // After an interrupt the whole node runs again, with the calls that had not had to wait.
        const refuse = ({ refusal, earlier }: ToolRefusal): unknown => {
          const [content, status] = earlier === undefined ? [refusal, "error" as const] : [earlier, "success" as const];
          return call.callId
            ? new ToolMessage({ content, name: tool.name, tool_call_id: call.callId, status })
            : content;
        };
        const contentOf = (result: unknown): unknown => (ToolMessage.isInstance(result) ? result.content : result);
        return this.#sessions.guarded(threadId, call, () => tool.invoke(input, config), refuse, contentOf);
      };
      return copyWith(tool, { invoke } as Partial<Tool>);
    });
  }

  async getTuple(config: RunnableConfig): Promise<CheckpointTuple | undefined> {
    const threadId = threadIdOf(config);
    if (!threadId) return undefined;
    const [namespace, id] = [namespaceOf(config) ?? "", getCheckpointId(config)];
    const thread = await this.#find(threadId);
    const stored = await (id ? thread?.revisit(namespace, id) : thread?.latest(namespace));
    if (!stored && !id && !namespace) this.#missing.set(threadId, true);
    return thread && stored && this.#tuple(threadId, thread, stored);
  }

  /** As the base class does it, except that a walk through ancestors is not the start of a branch. */
  override getDeltaChannelHistory(options: {
    config: RunnableConfig;
    channels: string[];
  }): Promise<Record<string, DeltaChannelHistory>> {
    const getTuple = async (config: RunnableConfig): Promise<CheckpointTuple | undefined> => {
      const [threadId, id] = [threadIdOf(config), getCheckpointId(config)];
      if (!threadId || !id) return this.getTuple(config);
      const thread = await this.#find(threadId);
      const stored = await thread?.at(namespaceOf(config) ?? "", id);
      return thread && stored && this.#tuple(threadId, thread, stored);
    };
    return super.getDeltaChannelHistory.call({ getTuple }, options);
  }

  async *list(config: RunnableConfig, options: CheckpointListOptions = {}): AsyncGenerator<CheckpointTuple> {
    const only = getCheckpointId(config);
    const before = options.before && getCheckpointId(options.before);
    const filter = Object.entries<unknown>(options.filter ?? {});
    let left = options.limit ?? Infinity;
    for await (const [threadId, thread] of this.#threadsOf(config)) {
      for (const stored of await thread.all(namespaceOf(config))) {
        if (left <= 0) return;
        if ((only && stored.id !== only) || (before && stored.id >= before)) continue;
        const metadata = asObject(((await deserialize(this.serde, stored.body)) as Body).metadata);
        if (!filter.every(([key, value]) => isDeepStrictEqual(metadata[key], value))) continue;
        left--;
        yield this.#tuple(threadId, thread, stored);
      }
    }
  }

  async put(
    config: RunnableConfig,
    checkpoint: Checkpoint,
    metadata: CheckpointMetadata,
    newVersions: ChannelVersions,
  ): Promise<RunnableConfig> {
    const [threadId, namespace] = [requireThreadId(config), namespaceOf(config) ?? ""];
    const parent = getCheckpointId(config) || undefined;
    const thread = this.#threadIn(await this.#sessions.open(threadId));
    const foundEmpty = this.#missing.has(threadId);
    await thread.put({ threadId, namespace, parent, checkpoint, metadata, newVersions, foundEmpty });
    return configOf(threadId, namespace, checkpoint.id);
  }

  async putWrites(config: RunnableConfig, writes: PendingWrite[], taskId: string, taskPath = ""): Promise<void> {
    const [threadId, id] = [requireThreadId(config), getCheckpointId(config)];
    if (!id) throw invalid("configurable.checkpoint_id: is missing.");
    const thread = this.#threadIn(await this.#sessions.open(threadId));
    await thread.writes.put(namespaceOf(config) ?? "", id, { id: taskId, path: taskPath }, writes);
  }

  /** Deletes the checkpoints. The journal's events follow the session's retention. */
  async deleteThread(threadId: string): Promise<void> {
    await (await this.#find(threadId))?.delete();
  }

  #threadIn(client: SessionClient): GraphThread {
    return this.#threads.obtain(client.session, () => new GraphThread(client, this.#format));
  }

  async #find(threadId: string): Promise<GraphThread | undefined> {
    const client = await this.#sessions.find(threadId);
    return client && this.#threadIn(client);
  }

  async *#threadsOf(config: RunnableConfig): AsyncGenerator<[string, GraphThread]> {
    const threadId = threadIdOf(config);
    const thread = threadId && (await this.#find(threadId));
    if (thread) yield [threadId, thread];
    if (threadId) return;
    yield* this.#sessions.each(async (client): Promise<[string, GraphThread] | undefined> => {
      const id = await threadIdIn(client);
      return id === undefined ? undefined : [id, new GraphThread(client, this.#format)];
    });
  }

  async #tuple(threadId: string, thread: GraphThread, stored: StoredCheckpoint): Promise<CheckpointTuple> {
    const { namespace, id, parent } = stored;
    const [body, pendingWrites, values] = await Promise.all([
      deserialize(this.serde, stored.body) as Promise<Body>,
      thread.writes.read(namespace, id),
      Promise.all(stored.values.map(async ([channel, , value]) => [channel, await thread.load(value)] as const)),
    ]);
    const checkpoint: Checkpoint = { ...body.checkpoint, channel_values: Object.fromEntries(values) };
    // Before format 4, a checkpoint's sends were its parent's writes.
    if (checkpoint.v < 4 && parent !== undefined) {
      const sends = (await thread.writes.read(namespace, parent)).filter(([, channel]) => channel === TASKS);
      const versions = Object.values(checkpoint.channel_versions);
      checkpoint.channel_values[TASKS] = sends.map(([, , send]) => send);
      checkpoint.channel_versions[TASKS] = versions.length > 0 ? maxChannelVersion(...versions) : 1;
    }
    return {
      config: configOf(threadId, namespace, id),
      checkpoint,
      metadata: body.metadata,
      pendingWrites,
      ...(parent !== undefined && { parentConfig: configOf(threadId, namespace, parent) }),
    };
  }
}
