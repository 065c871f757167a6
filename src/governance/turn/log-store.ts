// The library's loop reads and writes a `SessionLog`. This is the store behind it in a governed turn: it reads from
// the context, in memory, and writes through to the governed session.
import { isReply } from "../../log/parts.ts";
import type { Artifacts, Draft, Event } from "../../log/types.ts";
import { isHistory, type NewEvent } from "../contract/events.ts";
import { callKey, turnEventId } from "../model/conversation-order.ts";
import type { TurnRecorder, TurnContext } from "./recorder.ts";

/**
 * A message is logged before a provider is chosen. Its recipient is the provider that answered it, or else `recipient`.
 */
function withRecipients(events: Event[], recipient: string | undefined): Event[] {
  const marked = events.toReversed().map((event) => {
    if (isReply(event)) recipient = event.sentTo;
    return event.sentTo ? event : { ...event, sentTo: recipient };
  });
  return marked.reverse();
}

export class TurnLogStore {
  readonly #recorder: TurnRecorder;
  readonly #lines: string[] = [];
  readonly #artifacts: Artifacts = new Map();
  /** The governed session's id for each event that the loop has written. */
  readonly #ids = new Map<string, string>();
  readonly #callKeys = new Map<string, string>();

  constructor(recorder: TurnRecorder, { instructions, events, artifacts }: TurnContext, at: string, recipient: string) {
    this.#recorder = recorder;
    this.remember({ type: "instructions", kind: "system", text: instructions, id: "briefing", at, sentTo: recipient });
    for (const event of withRecipients(events, recipient)) this.remember(event);
    for (const [hash, base64] of Object.entries(artifacts)) this.#artifacts.set(hash, Buffer.from(base64, "base64"));
  }

  /** The session's name for a call of the latest reply. */
  keyOf(callId: string): string {
    return this.#callKeys.get(callId) ?? callId;
  }

  /** Adds what is already recorded. The log takes it in at its next `refresh`. */
  remember(event: Draft, artifacts: Artifacts = new Map()): void {
    this.#lines.push(JSON.stringify({ ...event, seq: this.#lines.length + 1 }));
    for (const [hash, bytes] of artifacts) this.#artifacts.set(hash, bytes);
  }

  journal(_session: string, { after = 0 }: { after?: number } = {}): Promise<string[]> {
    return Promise.resolve(this.#lines.slice(after));
  }

  artifact(sha256: string): Promise<Uint8Array | undefined> {
    return Promise.resolve(this.#artifacts.get(sha256));
  }

  session(): Promise<undefined> {
    return Promise.resolve(undefined);
  }

  async append({ events = [], artifacts = new Map() }: { events?: Draft[]; artifacts?: Artifacts }): Promise<void> {
    // A switch of model is also a `move`, which a governed session does not take. Its note says the same.
    const kept = events.filter(({ type }) => isHistory(type));
    if (kept.length > 0) {
      await this.#recorder.putFiles(kept, artifacts);
      const commit = await this.#recorder.record({ events: kept.map((event) => this.#outgoing(event)) });
      for (const [index, event] of kept.entries()) this.#noteIds(event, turnEventId(commit, index));
    }
    for (const event of events) this.remember(event, artifacts);
  }

  #outgoing(event: Draft): NewEvent {
    const { id: _id, seq: _seq, at: _at, parent: _parent, supersedes, ...body } = event as Event;
    return { ...body, supersedes: supersedes && this.#ids.get(supersedes) } as NewEvent;
  }

  #noteIds(event: Draft, id: string): void {
    this.#ids.set(event.id, id);
    if (event.type !== "message" || event.supersedes) return;
    for (const part of event.parts) if (part.type === "tool-call") this.#callKeys.set(part.id, callKey(id, part.id));
  }
}
