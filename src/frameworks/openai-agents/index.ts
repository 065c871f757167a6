import { randomUUID } from "node:crypto";
import type {
  AgentInputItem,
  FunctionTool,
  RunContext,
  Session,
  SessionHistoryRewriteArgs,
  SessionHistoryTransactionArgs,
  Tool,
} from "@openai/agents-core";
import { TEXT } from "../../client/option-checks.ts";
import { parseArguments } from "../../formats/providers/common/calls.ts";
import { invalid, refusal } from "../../governance/errors.ts";
import { sortedKeys } from "../../log/json.ts";
import { type Decide, MirroredList } from "../common/mirrored-list.ts";
import { type AdapterOptions, checked } from "../common/options.ts";
import { Sessions } from "../common/sessions.ts";
import { copyWith, digestOf, encode } from "../common/values.ts";
import { dialect } from "./dialect.ts";
import { addRunItems, endsWith, NOTHING, noteToolRun, recoverToolRuns, type Unsaved } from "./unsaved.ts";

export type { AdapterOptions, ToolCall } from "../common/options.ts";

export interface CarryonSessionOptions extends AdapterOptions {
  /** The application's id for the conversation, or a governed session's. By default a new one. */
  sessionId?: string;
}

const RUN_STATE = "openai-agents/run-state";

/**
 * A `Session` of the OpenAI Agents SDK that is a governed Carryon session.
 * @example
 * await run(agent, "Refund order 7", { session: new CarryonSession({ api, sessionId: "case-7" }) });
 */
export class CarryonSession implements Session {
  readonly acceptsRunContext = true;
  readonly #sessions: Sessions;
  readonly #id: string;
  readonly #runs = new WeakSet<RunContext>();
  #list: MirroredList<AgentInputItem, Unsaved> | undefined;

  constructor(options: CarryonSessionOptions) {
    this.#sessions = new Sessions(checked("CarryonSession", options, { sessionId: TEXT }));
    this.#id = options.sessionId ?? randomUUID();
  }

  getSessionId(): Promise<string> {
    return Promise.resolve(this.#id);
  }

  /** The governed session's id, for grants and everything else in `GovernedApi`. */
  async governedId(): Promise<string> {
    return (await this.#sessions.open(this.#id)).session;
  }

  /** A run's first read is also the guard before that run. */
  async getItems(limit?: number, run?: RunContext): Promise<AgentInputItem[]> {
    if (run && !this.#runs.has(run)) {
      await this.#sessions.requireRunnable(this.#id);
      this.#runs.add(run);
    }
    if (!(await this.#sessions.find(this.#id))) return [];
    const { items } = await (await this.#open()).read();
    return limit === undefined ? items : items.slice(Math.max(0, items.length - limit));
  }

  async addItems(items: AgentInputItem[]): Promise<void> {
    if (items.length > 0) await this.#change(({ meta }) => addRunItems(items, meta));
  }

  async popItem(): Promise<AgentInputItem | undefined> {
    let popped: AgentInputItem | undefined;
    await this.#change(({ items }) => {
      popped = items.at(-1);
      return popped && { keep: items.length - 1 };
    });
    return popped;
  }

  /** Empties what the model sees. The journal keeps it: the runner also clears in order to compact. */
  clearSession(): Promise<void> {
    return this.#change(() => ({ keep: 0, meta: NOTHING }));
  }

  replaceHistoryWithCompaction(items: AgentInputItem[]): Promise<void> {
    return this.#change(({ meta }) => ({ ...addRunItems(items, meta), keep: 0, add: items, isCompaction: true }));
  }

  applyHistoryMutations({ mutations }: SessionHistoryRewriteArgs): Promise<void> {
    const replacements = new Map(mutations.map(({ callId, replacement }) => [callId, replacement]));
    const isNamed = (item: AgentInputItem): boolean => item.type === "function_call" && replacements.has(item.callId);
    return this.#change(({ items }) => {
      const keep = items.findIndex(isNamed);
      if (keep === -1) return undefined;
      const left = new Map(replacements);
      const add = items.slice(keep).flatMap((item): AgentInputItem[] => {
        if (item.type !== "function_call" || !isNamed(item)) return [item];
        const replacement = left.get(item.callId);
        left.delete(item.callId);
        return replacement ? [replacement] : [];
      });
      return { keep, add };
    });
  }

  async applyHistoryTransaction({ operationId, transaction }: SessionHistoryTransactionArgs): Promise<void> {
    if (!operationId?.trim()) throw invalid("operationId: must not be empty.");
    const client = await this.#sessions.open(this.#id);
    const key = `openai-agents/operation/${digestOf(operationId)}`;
    const digest = digestOf(JSON.parse(encode(transaction), sortedKeys));
    const records = [{ key, value: digest, expectedRevision: 0 }];
    await this.#change(async (view) => {
      const earlier = await client.record<string>(key);
      if (earlier?.value === digest) return undefined;
      if (earlier) {
        const message = "This operation id was already used for another transaction. Nothing was written.";
        throw refusal("idempotency_mismatch", message, "Use a new id for each transaction.");
      }
      if (transaction.type === "append_items") return { ...addRunItems(transaction.items, view.meta), records };
      const keep = view.items.length - transaction.expectedSuffix.length;
      if (!endsWith(view.items, transaction.expectedSuffix)) {
        const message = "The history does not end as the transaction expects. Nothing was written.";
        throw refusal("history_changed", message, "Read the items again.");
      }
      return { ...addRunItems(transaction.replacement, view.meta), add: transaction.replacement, keep, records };
    });
  }

  /** Copies of the tools that ask the session before they run. A call that needs consent interrupts the run. */
  guard<Context>(tools: Tool<Context>[]): Tool<Context>[] {
    return tools.map((tool) => {
      if (tool.type === "function")
        return copyWith(tool, { invoke: this.#guardedInvoke(tool), needsApproval: this.#needsApproval(tool) });
      throw invalid(
        `A tool of type ${tool.type} cannot be guarded.`,
        "Offer it as a function tool, or add it unguarded.",
      );
    });
  }

  /**
   * After a run failed or its process died: adds the guarded calls that ran and were never stored, so that the
   * model does not repeat them. Give the run's `input`, which may have been lost with them. Returns how many.
   */
  async recover(input: string | AgentInputItem[] = []): Promise<number> {
    let count = 0;
    await this.#change((view) => {
      count = view.meta?.ran.filter(({ type }) => type === "function_call_result").length ?? 0;
      return count > 0 ? recoverToolRuns(view, input) : undefined;
    });
    return count;
  }

  /** Keeps a run that waits for an approval, which the SDK holds outside the session. `undefined` removes it. */
  async saveRunState(state: { toString(): string } | undefined): Promise<void> {
    const client = await this.#sessions.open(this.#id);
    await client.commit({ records: [{ key: RUN_STATE, value: state?.toString() }] });
  }

  /** For `RunState.fromString`. It is the guard before a resumed run. */
  async loadRunState(): Promise<string | undefined> {
    await this.#sessions.requireRunnable(this.#id);
    return (await (await this.#sessions.open(this.#id)).record<string>(RUN_STATE))?.value;
  }

  #needsApproval<Context>(
    tool: Pick<FunctionTool<Context>, "name" | "needsApproval">,
  ): FunctionTool<Context>["needsApproval"] {
    return async (context, input, callId) => {
      const approval = await this.#sessions.approvalFor(this.#id, { tool: tool.name, input, callId });
      return approval !== undefined || tool.needsApproval(context, input, callId);
    };
  }

  #guardedInvoke<Context>(tool: Pick<FunctionTool<Context>, "name" | "invoke">): FunctionTool<Context>["invoke"] {
    return (context, input, details) => {
      const item = details?.toolCall;
      const run = async (): Promise<unknown> => {
        const output = await tool.invoke(context, input, details);
        if (item) await this.#sessions.afterTool(() => this.#change((view) => noteToolRun(view, item, output)));
        return output;
      };
      const call = { tool: tool.name, input: parseArguments(input), callId: item?.callId };
      return this.#sessions.guarded(this.#id, call, run, ({ refusal: words }) => words);
    };
  }

  async #open(): Promise<MirroredList<AgentInputItem, Unsaved>> {
    const client = await this.#sessions.open(this.#id);
    if (this.#list?.session !== client.session) this.#list = new MirroredList(client, dialect);
    return this.#list;
  }

  async #change(decide: Decide<AgentInputItem, Unsaved>): Promise<void> {
    await (await this.#open()).change(decide);
  }
}
