import { sha256 } from "../../../log/ids.ts";
import { asObject, asString, type JsonObject } from "../../../log/json.ts";
import { textPart } from "../../../log/text.ts";
import type { EventBody, EventOf, ToolCallPart } from "../../../log/types.ts";

type Delegation = EventOf<"delegation">;

/** What a sub-agent's own records say about where it came from. */
export interface SubagentOrigin {
  callId?: string;
  agentId?: string;
  task?: string;
}

/** The prompt of a call that starts a sub-agent. */
export const taskOf = ({ name, input }: ToolCallPart): string | undefined =>
  name === "Agent" || name === "Task" ? asString(asObject(input).prompt) : undefined;

/**
 * Ties sub-agents to the calls that started them. A thread takes its call's id, because every layout has that,
 * and has it before the sub-agent starts.
 */
export class Subagents {
  readonly #byCall = new Map<string, Delegation>();
  readonly #callOfAgent = new Map<string, string>();
  readonly #waitingByTask = new Map<string, Set<string>>();
  readonly #taskOfCall = new Map<string, string>();
  /** The main conversation's permission mode. A sub-agent's own records seldom name one. */
  mode: string | undefined;

  delegationFor(call: ToolCallPart): Extract<EventBody, { type: "delegation" }> | undefined {
    const { id, input } = call;
    const { name, subagent_type, model, mode } = asObject(input);
    const prompt = taskOf(call);
    if (prompt === undefined) return undefined;
    const task = sha256(prompt);
    this.#taskOfCall.set(id, task);
    this.#waitingByTask.set(task, (this.#waitingByTask.get(task) ?? new Set<string>()).add(id));
    return {
      type: "delegation",
      child: id,
      callId: id,
      name: asString(name) ?? asString(subagent_type),
      task: [textPart(prompt)],
      model: asString(model),
      permissions: asString(mode) ?? (this.mode && `started while the session's mode was ${this.mode}`),
    };
  }

  started(delegation: Delegation): void {
    this.#byCall.set(delegation.child, delegation);
  }

  finished(callId: string, details: JsonObject): void {
    if (!this.#byCall.has(callId)) return;
    const agentId = asString(details.agentId);
    // A later call may resume the same agent, whose thread stays that of the first.
    if (agentId !== undefined && !this.#callOfAgent.has(agentId)) this.#callOfAgent.set(agentId, callId);
    if (agentId !== undefined) this.#stopWaiting(callId);
    this.describe(callId, { model: asString(details.resolvedModel) });
  }

  /** The thread of the call that started a sub-agent, if that call is known. */
  claim({ callId, agentId, task }: SubagentOrigin): string | undefined {
    const stated = callId !== undefined && this.#byCall.has(callId) ? callId : this.#callOfAgent.get(agentId ?? "");
    const [alike] = this.#waitingByTask.get(sha256(task ?? "")) ?? [];
    const thread = stated ?? alike;
    if (thread !== undefined) this.#stopWaiting(thread);
    return thread;
  }

  describe(thread: string | undefined, facts: Pick<Delegation, "model" | "tools" | "permissions" | "inherits">): void {
    const delegation = thread === undefined ? undefined : this.#byCall.get(thread);
    if (!delegation) return;
    delegation.model = facts.model ?? delegation.model;
    if (facts.inherits) delegation.inherits = true;
    delegation.tools = facts.tools ?? delegation.tools;
    delegation.permissions = facts.permissions ?? delegation.permissions;
  }

  #stopWaiting(callId: string): void {
    this.#waitingByTask.get(this.#taskOfCall.get(callId) ?? "")?.delete(callId);
  }
}
