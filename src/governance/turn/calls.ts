// Runs a turn's tool calls: each is admitted first, and its result is recorded with its effect in one commit.
import type { BoundModel } from "../../client/agent-loop.ts";
import { withRecipient, recipientOf } from "../../client/recipients.ts";
import { checkCall, OUTCOME_UNKNOWN, resultOf, type ToolResult } from "../../client/tool-calls.ts";
import type { Tool } from "../../client/tools.ts";
import { withoutKeys } from "../../formats/providers/common/keys.ts";
import { hasCode, messageOf } from "../../log/errors.ts";
import { headOf, textOf } from "../../log/text.ts";
import type { NewEvent } from "../contract/events.ts";
import type { Admission, OpenCall } from "../contract/turns.ts";
import type { Approval, Effect } from "../model/session.ts";
import { inputText } from "../model/json-values.ts";
import { EFFECT_RESULT_CHARACTERS } from "../model/values.ts";
import { wordsOf } from "../model/words.ts";
import type { TurnRecorder } from "./recorder.ts";
import type { Traces } from "./traces.ts";
import type { CallDescription, TurnOptions, TurnUpdate } from "./types.ts";

export interface CallResult extends ToolResult {
  /** False if the call named no tool of the turn, or its input was wrong. */
  isValid: boolean;
}

interface RunOutcome {
  value: unknown;
  isError: boolean;
  isInvalid?: true;
  /** The effect that this call claimed and that is now to be settled. */
  effect?: string;
}

export interface CallRunnerOptions {
  recorder: TurnRecorder;
  options: TurnOptions;
  models: [BoundModel, ...BoundModel[]];
  traces: Traces;
  /** Stops calls from starting. */
  signal: AbortSignal;
  emit: (update: TurnUpdate) => void;
}

const notRun = (value: string): RunOutcome => ({ value, isError: true });
const isSame = (a: OpenCall, b: OpenCall): boolean => a.name === b.name && inputText(a.input) === inputText(b.input);

/** What the model reads of a call that an earlier turn started and never recorded. */
function outcomeOf({ status, result }: Effect): RunOutcome {
  if (status === "claimed") return { value: OUTCOME_UNKNOWN, isError: true };
  return { value: result === undefined ? `The call ${status}.` : wordsOf(result), isError: status === "failed" };
}

export class CallRunner {
  readonly #deps: CallRunnerOptions;
  /** The calls that wait for a decision, or without an approval for a resume. */
  readonly #waiting: { call: OpenCall; approval?: Approval }[] = [];

  constructor(deps: CallRunnerOptions) {
    this.#deps = deps;
  }

  get approvals(): Approval[] {
    return this.#waiting.flatMap(({ approval }) => approval ?? []);
  }

  get needsResume(): boolean {
    return this.#waiting.some(({ approval }) => !approval);
  }

  /** Side by side. A call that has no result yet gives undefined. A failure is thrown only once all have ended. */
  async runAll(calls: OpenCall[], isFromEarlierTurn: boolean): Promise<(CallResult | undefined)[]> {
    const waiting = this.#waiting.map(({ call }) => call);
    const settled = await Promise.allSettled(
      calls.map(async (call) => {
        const { id, name, input } = call;
        if (!isFromEarlierTurn) this.#deps.emit({ type: "tool-call", id, name, input: structuredClone(input) });
        const outcome = waiting.some((other) => isSame(other, call))
          ? notRun("Not run: the same call already waits for a person's approval.")
          : await this.#admitAndRun(call, isFromEarlierTurn);
        return outcome && this.#record(call, outcome);
      }),
    );
    return settled.map((each) => {
      if (each.status === "rejected") throw each.reason;
      return each.value;
    });
  }

  async #admitAndRun(call: OpenCall, isFromEarlierTurn: boolean): Promise<RunOutcome | undefined> {
    const { options, signal } = this.#deps;
    const checked = await checkCall(options.tools ?? [], call);
    if ("refusal" in checked) return this.#invalid(call, checked.refusal, isFromEarlierTurn);
    if (signal.aborted) return isFromEarlierTurn ? undefined : notRun("Not run: the user stopped the turn.");
    const { tool, input } = checked;
    const admission = await this.#describeAndAdmit(call, tool, input);
    if (typeof admission === "string") return this.#invalid(call, `Not run: ${admission}`, isFromEarlierTurn);
    switch (admission.outcome) {
      case "waiting":
      case "suspended":
        this.#waiting.push({ call, approval: "approval" in admission ? admission.approval : undefined });
        return undefined;
      case "refused":
        return notRun(`Not run (${admission.code}). ${admission.message}`);
      case "started":
        return admission.effect.status === "claimed" && tool.repeatable && admission.mayAct
          ? this.#run(call, tool, input, admission.effect.id)
          : outcomeOf(admission.effect);
      case "allowed":
        return this.#run(call, tool, input, admission.effect?.id);
    }
  }

  /**
   * Returns the admission, or the error of `describe` as text. Throwing would leave the call open and fail every later
   * turn.
   */
  async #describeAndAdmit(call: OpenCall, tool: Tool, input: unknown): Promise<Admission | string> {
    let described: CallDescription;
    try {
      described = this.#deps.options.describe?.({ tool: tool.name, input, callId: call.key }) ?? {};
    } catch (error) {
      return messageOf(error);
    }
    const { action, object, effect, reason, dependsOn } = described;
    return this.#admit(call, { action, object, effect, reason, dependsOn, repeatable: tool.repeatable });
  }

  async #invalid(call: OpenCall, why: string, isFromEarlierTurn: boolean): Promise<RunOutcome> {
    // The tools may have changed since the call was made, and it may have started by then.
    const earlier = isFromEarlierTurn && (await this.#admit(call, { claim: false, ask: false }));
    if (typeof earlier === "object" && earlier.outcome === "started") return outcomeOf(earlier.effect);
    return { ...notRun(why), isInvalid: true };
  }

  async #admit({ key, name, input }: OpenCall, terms: object): Promise<Admission | string> {
    const { recorder, options } = this.#deps;
    const request = { ...recorder.own, call: key, tool: name, input, agentVersion: options.agentVersion };
    try {
      return await recorder.api.admitCall({ ...request, ...terms });
    } catch (error) {
      if (hasCode(error, "invalid_request")) return error.message;
      throw error;
    }
  }

  /** The tool gets only the caller's own signal: a closed browser tab must not cut a payment in half. */
  async #run(call: OpenCall, tool: Tool, input: unknown, effect: string | undefined): Promise<RunOutcome | undefined> {
    const { options, traces } = this.#deps;
    const { signal = new AbortController().signal } = options;
    try {
      const value = await traces.tool(call, async () => await tool.run(input, { callId: call.key, signal }));
      return { value, isError: false, effect };
    } catch (error) {
      // Nobody knows how far an aborted tool got, so its effect stays claimed, as after a crash.
      return signal.aborted ? undefined : { value: messageOf(error), isError: true, effect };
    }
  }

  async #record(call: OpenCall, { value, isError, isInvalid, effect }: RunOutcome): Promise<CallResult> {
    const { recorder, models, emit } = this.#deps;
    const { artifacts, ...result } = resultOf(call.id, value, isError);
    const body = withoutKeys(
      withRecipient(result.body, recipientOf(models[0].endpoint.target)),
      models.flatMap(({ endpoint }) => endpoint.keys()),
    );
    const text = textOf(body.parts);
    const status = isError ? "failed" : "succeeded";
    const settled = effect ? ({ effect, status, result: headOf(text, EFFECT_RESULT_CHARACTERS) } as const) : undefined;
    try {
      await recorder.putFiles([body], artifacts);
      await recorder.record({ events: [body as NewEvent], answers: call.key, effect: settled });
    } catch (error) {
      // A result can be too large to store. That the tool ran must still be known.
      if (settled) await recorder.api.recordEffect({ session: recorder.own.session, ...settled }).catch(() => {});
      throw error;
    }
    emit({ type: "tool-result", id: call.id, name: call.name, text, isError: body.isError });
    return { body, artifacts, isValid: !isInvalid };
  }
}
