import {
  BasePlugin,
  type BaseTool,
  type Context,
  createEvent,
  type Event,
  getFunctionResponses,
  type InvocationContext,
  isFunctionTool,
  type Session,
} from "@google/adk";
import { isObject } from "../../log/json.ts";
import type { Sessions, Settle } from "../common/sessions.ts";

interface ToolInvocation {
  tool: BaseTool;
  toolArgs: Record<string, unknown>;
  toolContext: Context;
}

/** Whether ADK will only ask a person to confirm this call. If so, it must not use up the grant. */
async function onlyAsks({ tool, toolArgs, toolContext }: ToolInvocation): Promise<boolean> {
  if (!isFunctionTool(tool) || toolContext.toolConfirmation?.confirmed) return false;
  return tool.checkRequireConfirmation(toolArgs, toolContext).catch(() => false);
}

const WAITING = { error: "This tool call requires confirmation, please approve or reject." };

/**
 * When a reply's call asks for a confirmation, ADK 2.0 drops the responses to all of that reply's calls. Without its
 * response a confirmation that the tool itself did not ask for cannot be answered, and the others' results are lost.
 */
async function storeResponse({ tool, toolContext }: ToolInvocation, result: unknown): Promise<void> {
  const { invocationContext, functionCallId: id, actions, agentName: author } = toolContext;
  const { session, sessionService, invocationId, branch } = invocationContext;
  const response = isObject(result) ? result : { result };
  const content = { role: "user", parts: [{ functionResponse: { id, name: tool.name, response } }] };
  const { requestedToolConfirmations } = actions;
  const event = createEvent({ invocationId, author, branch, content, actions: { requestedToolConfirmations } });
  await sessionService?.appendEvent({ session, event });
}

export class GuardPlugin extends BasePlugin {
  readonly #sessions: Sessions;
  readonly #idOf: (session: Session) => string;
  readonly #running = new WeakMap<Context, Settle>();

  /** For each run, the calls that have ended since its last event. */
  readonly #ended = new WeakMap<Session, (ToolInvocation & { result: unknown })[]>();

  constructor(sessions: Sessions, idOf: (session: Session) => string) {
    super("carryon");
    this.#sessions = sessions;
    this.#idOf = idOf;
  }

  override async onUserMessageCallback(run: { invocationContext: InvocationContext }): Promise<undefined> {
    await this.#sessions.requireRunnable(this.#idOf(run.invocationContext.session));
  }

  override async beforeToolCallback(use: ToolInvocation): Promise<{ error: string } | undefined> {
    const { tool, toolArgs: input, toolContext } = use;
    const id = this.#idOf(toolContext.invocationContext.session);
    const call = { tool: tool.name, input, callId: toolContext.functionCallId };
    const answer = toolContext.toolConfirmation;
    if (answer && !answer.confirmed)
      return { error: (await this.#sessions.withdraw(id, call)) ?? "This tool call is rejected." };
    const approval = answer ? undefined : await this.#sessions.approvalFor(id, call);
    if (approval) {
      toolContext.requestConfirmation({ hint: approval.reason, payload: { approval: approval.id } });
      toolContext.actions.skipSummarization = true;
      await storeResponse(use, WAITING);
      return WAITING;
    }
    if (await onlyAsks(use)) return undefined;
    const claim = await this.#sessions.claim(id, call);
    if ("refusal" in claim) return { error: claim.refusal };
    this.#running.set(toolContext, claim.settle);
    return undefined;
  }

  override onToolErrorCallback({ toolContext, error }: ToolInvocation & { error: Error }): Promise<undefined> {
    return this.#settle(toolContext, "failed", error);
  }

  override async onEventCallback(run: { invocationContext: InvocationContext; event: Event }): Promise<undefined> {
    const { invocationContext, event } = run;
    const { session } = invocationContext;
    const answered = new Set(getFunctionResponses(event).map(({ id }) => id));
    const ended = (this.#ended.get(session) ?? []).filter(
      ({ toolContext }) => !answered.has(toolContext.functionCallId),
    );
    const asked = event.actions.requestedToolConfirmations ?? {};
    const isDropped = ({ toolContext }: ToolInvocation): boolean =>
      Object.keys(asked).length > 0 && toolContext.invocationContext.branch === event.branch;
    this.#ended.set(
      session,
      ended.filter((use) => !isDropped(use)),
    );
    for (const use of ended.filter(isDropped)) {
      if (!asked[use.toolContext.functionCallId ?? ""]) await storeResponse(use, use.result);
    }
  }

  override afterToolCallback(use: ToolInvocation & { result: unknown }): Promise<undefined> {
    const { toolContext, result } = use;
    const { session } = toolContext.invocationContext;
    this.#ended.set(session, [...(this.#ended.get(session) ?? []), use]);
    return this.#settle(toolContext, "succeeded", result);
  }

  async #settle(context: Context, ...outcome: Parameters<Settle>): Promise<undefined> {
    const settle = this.#running.get(context);
    this.#running.delete(context);
    await settle?.(...outcome);
  }
}
