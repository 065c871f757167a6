import type { CanUseTool, PermissionResult } from "@anthropic-ai/claude-agent-sdk";
import { inputText } from "../../governance/model/json-values.ts";
import { LruMap } from "../../io/lru-map.ts";
import { asObject } from "../../log/json.ts";
import type { ToolCall } from "../common/options.ts";
import type { ToolRefusal, Sessions } from "../common/sessions.ts";

/**
 * Asks the application's `canUseTool` about a call that needs consent, from within the guard's hook. If the hook
 * answered `ask` or `defer` instead, another hook or a permission rule could let the call run with no grant.
 */
export class ConsentPrompter {
  readonly #sessions: Sessions;
  readonly #own: CanUseTool;
  readonly #answers = new LruMap<PermissionResult>(1000);

  constructor(sessions: Sessions, own: CanUseTool) {
    this.#sessions = sessions;
    this.#own = own;
  }

  /** For Claude Code, whose own permissions may ask about the same call again. */
  readonly canUseTool: CanUseTool = async (tool, input, options) => {
    const earlier = this.#answers.get(options.toolUseID);
    this.#answers.delete(options.toolUseID);
    return earlier ?? this.#own(tool, input, options);
  };

  /** Undefined if the call may go on to be claimed. */
  async refusalOf(
    id: string,
    call: ToolCall & { callId: string },
    signal: AbortSignal,
  ): Promise<ToolRefusal | undefined> {
    const approval = await this.#sessions.approvalFor(id, call);
    if (!approval) return undefined;
    const about = { signal, toolUseID: call.callId, requestId: approval.id, decisionReason: approval.reason };
    const answer = await this.#own(call.tool, asObject(call.input), about);
    if (answer?.behavior === "allow" && !changes(answer, call.input)) {
      this.#answers.set(call.callId, answer);
      return undefined;
    }
    const denial = await this.#sessions.withdraw(id, call);
    return {
      refusal: denial ?? (answer?.behavior === "allow" ? CHANGED : (answer?.message ?? "The tool was not run.")),
    };
  }
}

const CHANGED = "The tool was not run: its input was changed after it had been put to the session.";

const changes = (answer: PermissionResult, input: unknown): boolean =>
  answer.behavior === "allow" &&
  answer.updatedInput !== undefined &&
  inputText(answer.updatedInput) !== inputText(input);
