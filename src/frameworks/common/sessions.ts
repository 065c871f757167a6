import { randomUUID } from "node:crypto";
import { inStatus, invalid } from "../../governance/errors.ts";
import type { Admission } from "../../governance/contract/turns.ts";
import type { Approval, GovernedSession } from "../../governance/model/session.ts";
import { EFFECT_RESULT_CHARACTERS } from "../../governance/model/values.ts";
import { LruMap } from "../../io/lru-map.ts";
import { hasCode, ignoring, messageOf } from "../../log/errors.ts";
import { asString } from "../../log/json.ts";
import { headOf } from "../../log/text.ts";
import { SessionClient } from "./session-client.ts";
import type { AdapterOptions, ToolCall } from "./options.ts";
import { asName, digestOf, wordsOf } from "./values.ts";

const GOVERNED_ID = /^ses_[0-9a-f]{32}$/;
const UNREADABLE = ["session_blocked", "session_expired", "channel_restricted", "not_found"];

export type Settle = (status: "succeeded" | "failed", result: unknown) => Promise<void>;
/** `refusal` is written for the model. `earlier` is the start of the result, if this very call has succeeded before. */
export interface ToolRefusal {
  refusal: string;
  earlier?: string;
}

export type Claim = ToolRefusal | { settle: Settle };

/** Maps a framework's ids to governed sessions, and asks them what may run. */
export class Sessions {
  readonly #options: AdapterOptions;
  readonly #labels: { agent: string; purpose: string };
  readonly #known = new LruMap<SessionClient>(1000);

  constructor(options: AdapterOptions) {
    this.#options = options;
    this.#labels = { agent: options.open?.agent ?? "agent", purpose: options.open?.purpose ?? "conversation" };
  }

  /** Opens the session if it is new. The id of a governed session names that session. */
  async open(id: string): Promise<SessionClient> {
    const known = this.#known.get(id);
    if (known) return known;
    const { api, open } = this.#options;
    const reference = referenceTo(id);
    const session = isGovernedId(id) ? id : (await api.createSession({ ...open, ...this.#labels, reference })).id;
    return this.#known.obtain(id, () => this.#client(session));
  }

  /** For reading, which must leave no empty session behind. */
  async find(id: string): Promise<SessionClient | undefined> {
    if (this.#known.has(id) || isGovernedId(id)) return this.open(id);
    const { items } = await this.#options.api.listSessions({ ...this.#labels, reference: referenceTo(id), limit: 1 });
    // The listed session may be another user's with the same id. Opening it finds the caller's own.
    return items.length > 0 ? this.open(id) : undefined;
  }

  /** What `read` finds in each of this agent's sessions that the caller may read, newest first. */
  async *each<Found>(read: (client: SessionClient) => Promise<Found | undefined>): AsyncGenerator<Found> {
    let cursor: string | undefined;
    do {
      const page = await this.#options.api.listSessions({ ...this.#labels, cursor, limit: 200 });
      for (const { id, record } of page.items) {
        // A list ignores letter case, but names that differ in it are different agents.
        if (record && (record.agent !== this.#labels.agent || record.purpose !== this.#labels.purpose)) continue;
        const found = await read(this.#client(id)).catch(ignoring(...UNREADABLE));
        if (found !== undefined) yield found;
      }
      cursor = page.next;
    } while (cursor);
  }

  /** The guard before a run. An agent whose authority has lapsed may still talk; its tools are refused one by one. */
  async requireRunnable(id: string): Promise<void> {
    const read = async (): Promise<GovernedSession> => {
      const { api, session } = await this.open(id);
      return api.getSession({ session });
    };
    const { status, access } = await read().catch((error: unknown) => {
      // After an erasure the id is free again, as it is for a process that never knew the old session.
      if (hasCode(error, "not_found") && this.#known.delete(id)) return read();
      throw error;
    });
    if (access.may === "read" || status === "paused") throw inStatus(status);
  }

  /** The approval that a call must wait for, which this opens if no grant covers the call. It uses no grant. */
  async approvalFor(id: string, call: ToolCall): Promise<Approval | undefined> {
    // Without an id, the call could not be recognised when it comes again.
    if (this.#options.approvals === false || !call.callId) return undefined;
    const admission = await this.#admit(id, call, { claim: false, ask: true });
    return admission.outcome === "waiting" ? admission.approval : undefined;
  }

  /** For a call that the application has declined. It cancels a pending approval, and gives any reason for the model. */
  async withdraw(id: string, call: ToolCall): Promise<string | undefined> {
    const admission = await this.#admit(id, call, { claim: false, ask: false });
    return admission.outcome === "refused" && admission.code === "approval_denied" ? admission.message : undefined;
  }

  /** The guard before a tool. If the store cannot be asked it throws, so the tool does not run then either. */
  async claim(id: string, call: ToolCall): Promise<Claim> {
    const admission = await this.#admit(id, call, { claim: true, ask: false });
    if (admission.outcome !== "allowed" || !admission.effect) return refusalOf(admission);
    const { api, session } = await this.open(id);
    const effect = admission.effect.id;
    return {
      settle: (status, output) =>
        this.afterTool(() => {
          const result = headOf(wordsOf(output instanceof Error ? output.message : output), EFFECT_RESULT_CHARACTERS);
          return api.recordEffect({ session, effect, status, result });
        }),
    };
  }

  /** Runs a tool if it may run, and records what it did. */
  async guarded<Result>(
    id: string,
    call: ToolCall,
    run: () => Promise<Result>,
    refuse: (refusal: ToolRefusal) => Result,
    contentOf = (result: Result): unknown => result,
  ): Promise<Result> {
    const claim = await this.claim(id, call);
    if ("refusal" in claim) return refuse(claim);
    try {
      const result = await run();
      await claim.settle("succeeded", contentOf(result));
      return result;
    } catch (error) {
      await claim.settle("failed", error);
      throw error;
    }
  }

  /** Reports a failure to record, without throwing. The model would take an error for the tool's, and run it again. */
  async afterTool(record: () => Promise<unknown>): Promise<void> {
    try {
      await record();
    } catch (error) {
      this.reportUnrecorded(error);
    }
  }

  reportUnrecorded(error: unknown): void {
    if (this.#options.onError) this.#options.onError(error);
    else process.emitWarning(`Carryon could not record what an agent did. ${messageOf(error)}`);
  }

  async #admit(id: string, call: ToolCall, mode: { claim: boolean; ask: boolean }): Promise<Admission> {
    const { api, session } = await this.open(id);
    const { describe, lease, open } = this.#options;
    const { action, object, effect, reason, dependsOn } = describe?.(call) ?? {};
    const request = { session, tool: asName(call.tool), input: call.input, action, object, effect, reason, dependsOn };
    return api.admitCall({ ...request, ...mode, call: keyOf(call), lease, agentVersion: open?.agentVersion });
  }

  #client(session: string): SessionClient {
    return new SessionClient(this.#options.api, session, this.#options.lease);
  }
}

export const isGovernedId = (id: string): boolean => GOVERNED_ID.test(id);

function referenceTo(id: unknown): string {
  if (typeof id === "string" && id !== "") return asName(id);
  throw invalid("The id of the conversation is missing, or is not a string.");
}

// With the input, because some model servers number their calls from zero in every reply.
const keyOf = ({ tool, input, callId }: ToolCall): string =>
  callId ? asName(`${callId}:${digestOf([tool, input]).slice(0, 8)}`) : randomUUID();

function refusalOf(admission: Admission): ToolRefusal {
  if ("code" in admission) return { refusal: `The tool was not run (${admission.code}). ${admission.message}` };
  const refusal = "The tool was not run (effect_claimed). This effect has already been claimed.";
  const effect = "effect" in admission ? admission.effect : undefined;
  return { refusal, earlier: effect?.status === "succeeded" ? asString(effect.result) : undefined };
}
