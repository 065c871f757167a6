// A turn's writes to the governed session, which is the only place where they are kept.
import { setTimeout as sleep } from "node:timers/promises";
import { aborted } from "../../client/http.ts";
import { hasCode } from "../../log/errors.ts";
import { randomHex } from "../../log/ids.ts";
import { artifactsOf } from "../../log/parts.ts";
import type { Artifacts, Event, EventBody } from "../../log/types.ts";
import type { InputOf, Methods, OutputOf } from "../contract/operations.ts";
import type { Lease } from "../model/session.ts";

const HEARTBEAT_MS = 10_000;
const WAIT_FOR_OTHER_TURN = { pollMs: 200, atMostMs: 300_000 };
const RETRY_DELAYS_MS = [100, 500, 2000];

export type TurnContext = OutputOf<"prepareTurn">;
type RecordedStep = Omit<InputOf<"recordTurn">, "session" | "turn" | "commit" | "lease">;
type TurnSetup = Omit<InputOf<"prepareTurn">, "session" | "turn" | "lease">;

export class TurnRecorder {
  readonly api: Methods;
  /** What names this turn in each call. */
  readonly own: { session: string; turn: string; lease: Lease | undefined };
  readonly #lost = new AbortController();
  #heartbeat: NodeJS.Timeout | undefined;

  constructor(api: Methods, session: string, lease: Lease | undefined) {
    this.api = api;
    this.own = { session, turn: randomHex(12), lease };
  }

  /** Aborts, with the reason, once the session takes no more from this turn. */
  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  /** Takes the session, after any turn that is running in it, and gives its context. */
  async prepare(setup: TurnSetup, signal: AbortSignal): Promise<TurnContext> {
    for (let waited = 0; ; waited += WAIT_FOR_OTHER_TURN.pollMs) {
      if (signal.aborted) throw aborted(signal);
      try {
        const context = await this.api.prepareTurn({ ...this.own, ...setup });
        this.#heartbeat ??= setInterval(() => void this.#beat(), HEARTBEAT_MS).unref();
        return context;
      } catch (error) {
        if (!hasCode(error, "lease_held") || waited >= WAIT_FOR_OTHER_TURN.atMostMs) throw error;
      }
      await sleep(WAIT_FOR_OTHER_TURN.pollMs);
    }
  }

  async putFiles(events: readonly EventBody[], artifacts: Artifacts): Promise<void> {
    for (const { sha256 = "", mediaType, name } of events.flatMap((event) => artifactsOf(event as Event))) {
      const bytes = artifacts.get(sha256);
      if (!bytes) continue;
      const base64 = Buffer.from(bytes).toString("base64");
      await this.api.putArtifact({ session: this.own.session, base64, mediaType, name });
    }
  }

  /** Returns the commit's id, from which the events' ids derive. A repeat is harmless, so a transient failure is retried. */
  async record(step: RecordedStep): Promise<string> {
    const commit = randomHex(12);
    for (const delay of [...RETRY_DELAYS_MS, undefined]) {
      try {
        await this.api.recordTurn({ ...this.own, ...step, commit });
        break;
      } catch (error) {
        if (delay === undefined || !isTransient(error)) throw error;
        await sleep(delay);
      }
    }
    return commit;
  }

  /** Releases the session. A failure is ignored: every step is recorded already, and the hold expires by itself. */
  async end(end: "done" | "failed"): Promise<void> {
    if (!this.#heartbeat) return;
    clearInterval(this.#heartbeat);
    await this.api.recordTurn({ ...this.own, commit: randomHex(12), end }).catch(() => {});
  }

  async #beat(): Promise<void> {
    await this.record({}).catch((error: unknown) => isTransient(error) || this.#lost.abort(error));
  }
}

const isTransient = (error: unknown): boolean => hasCode(error, "unavailable", "busy", "rate_limited");
