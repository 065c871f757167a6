import { randomUUID } from "node:crypto";
import type { ToolSet, UIMessage } from "ai";
import { required, TEXT } from "../../client/option-checks.ts";
import { refusal } from "../../governance/errors.ts";
import { MirroredList, upserting } from "../common/mirrored-list.ts";
import { type AdapterOptions, checked } from "../common/options.ts";
import { Sessions, type Settle } from "../common/sessions.ts";
import { copyWith } from "../common/values.ts";
import { dialect } from "./dialect.ts";
import { acceptFromBrowser, requireMessage } from "./incoming.ts";

export type { AdapterOptions, ToolCall } from "../common/options.ts";

export interface CarryonChatOptions extends AdapterOptions {
  /** The application's id for the chat, or a governed session's. */
  chatId: string;
}

/** Options for `toUIMessageStream`. */
export interface Persistence<Message> {
  originalMessages: Message[];
  generateMessageId: () => string;
  onStepEnd: (event: { responseMessage: Message }) => Promise<void>;
  onEnd: (event: { responseMessage: Message }) => Promise<void>;
}

type Execute = (input: unknown, options: { toolCallId: string }) => unknown;

const isStream = (value: unknown): value is AsyncIterable<unknown> =>
  typeof value === "object" && value !== null && Symbol.asyncIterator in value;

/**
 * The messages of one Vercel AI SDK chat, in a governed Carryon session.
 * @example
 * const history = await new CarryonChat({ api, chatId: "case-7" }).begin(message);
 */
export class CarryonChat<Message extends UIMessage = UIMessage> {
  readonly #sessions: Sessions;
  readonly #id: string;
  #list: MirroredList<UIMessage> | undefined;

  constructor(options: CarryonChatOptions) {
    this.#sessions = new Sessions(checked("CarryonChat", options, { chatId: required(TEXT) }));
    this.#id = options.chatId;
  }

  /** The governed session's id, for grants and everything else in `GovernedApi`. */
  async governedId(): Promise<string> {
    return (await this.#sessions.open(this.#id)).session;
  }

  async load(): Promise<Message[]> {
    if (!(await this.#sessions.find(this.#id))) return [];
    return (await (await this.#open()).read()).items as Message[];
  }

  /** The guard before a run. Stores the one message that the browser sent, and returns the history for the model. */
  async begin(message: Message): Promise<Message[]> {
    requireMessage(message);
    await this.#sessions.requireRunnable(this.#id);
    await (await this.#open()).change((view) => acceptFromBrowser(view, message));
    return this.load();
  }

  /** Adds a message that the server made, or revises the one with its id. */
  async save(message: Message): Promise<void> {
    await (await this.#open()).change((view) => upserting(view, message.id, message));
  }

  /** Takes back a message and all after it, to edit or regenerate. The journal keeps them as a branch. */
  async rewind(messageId: string): Promise<void> {
    await (await this.#open()).change((view) => {
      const keep = view.indexOf(messageId);
      if (keep !== -1) return { keep };
      throw refusal("not_found", "The chat has no such message.", "Load the chat again.");
    });
  }

  /** Saves the reply after each step and at the end, also when the stream fails or is aborted. */
  persist(originalMessages: Message[]): Persistence<Message> {
    const save = async ({ responseMessage }: { responseMessage: Message }): Promise<void> => {
      if (responseMessage.parts.some(({ type }) => type !== "step-start")) await this.save(responseMessage);
    };
    return { originalMessages, generateMessageId: () => randomUUID(), onStepEnd: save, onEnd: save };
  }

  /** Copies of the tools that ask the session before they run. A call that needs consent asks for an approval. */
  guard<Tools extends ToolSet>(tools: Tools): Tools {
    const guarded = Object.entries(tools).map(([name, tool]) => {
      const execute = tool.execute?.bind(tool) as Execute | undefined;
      if (!execute) return [name, tool];
      const needsApproval = this.#needsApproval(name, (tool as { needsApproval?: boolean | Execute }).needsApproval);
      return [name, copyWith<object>(tool, { execute: this.#guarded(name, execute), needsApproval })];
    });
    return Object.fromEntries(guarded) as Tools;
  }

  #needsApproval(tool: string, own: boolean | Execute | undefined): Execute {
    return async (input, options) => {
      const approval = await this.#sessions.approvalFor(this.#id, { tool, input, callId: options.toolCallId });
      return approval !== undefined || (typeof own === "function" ? own(input, options) : !!own);
    };
  }

  #guarded(tool: string, execute: Execute): Execute {
    const claim = async (input: unknown, callId: string): Promise<Settle> => {
      const answer = await this.#sessions.claim(this.#id, { tool, input, callId });
      if ("settle" in answer) return answer.settle;
      throw refusal("tool_refused", answer.refusal, "Give the session a grant, or resume it.");
    };
    async function* outputs(...[input, options]: Parameters<Execute>): AsyncGenerator {
      const settle = await claim(input, options.toolCallId);
      let last: unknown;
      try {
        const result = await execute(input, options);
        for await (last of isStream(result) ? result : [result]) yield last;
      } catch (error) {
        await settle("failed", error);
        throw error;
      }
      await settle("succeeded", last);
    }
    // The SDK must know at once whether a tool streams, which is before the tool may be called.
    if (Object.prototype.toString.call(execute) === "[object AsyncGeneratorFunction]") return outputs;
    return async (input, options) => {
      let last: unknown;
      for await (const output of outputs(input, options)) last = output;
      return last;
    };
  }

  async #open(): Promise<MirroredList<UIMessage>> {
    const client = await this.#sessions.open(this.#id);
    if (this.#list?.session !== client.session) this.#list = new MirroredList(client, dialect);
    return this.#list;
  }
}
