import pLimit from "p-limit";
import type { HistoryEntry, History } from "../context/history.ts";
import { withoutKeys } from "../formats/providers/common/keys.ts";
import type { Machine } from "../io/machine.ts";
import { Branches, isConversation } from "../log/branches.ts";
import { eventOf } from "../log/chain.ts";
import { hasCode } from "../log/errors.ts";
import { newEventId } from "../log/ids.ts";
import { artifactsOf, isRequest } from "../log/parts.ts";
import { oneLine, textOf } from "../log/text.ts";
import type { Artifacts, Draft, Event, EventBody, Header } from "../log/types.ts";
import type { ArchiveStore } from "../store/archive.ts";
import type { NewSession } from "../store/store.ts";
import { copiedBy } from "./copies.ts";
import type { Endpoint } from "./endpoint.ts";
import { withRecipient } from "./recipients.ts";

const MAX_CONFLICTS = 20;

/** A session's journal, in the store and in memory alike. An append costs the same however long it is. */
export class SessionLog {
  readonly header: Header;
  readonly store: ArchiveStore;
  readonly artifacts: Artifacts = new Map();
  /** The endpoints that the session has used. Their keys are redacted from everything that is logged. */
  readonly endpoints = new Set<Endpoint>();
  /** For each thread, the provider that its new events are meant for. */
  readonly recipients = new Map<string | undefined, string>();
  title: string | undefined;
  events: Event[] = [];
  branches = new Branches();
  readonly #machine: Machine;
  readonly #copiedFrom = new Map<string, string>();
  readonly #queue = pLimit(1);

  private constructor(store: ArchiveStore, machine: Machine, { header, title }: NewSession) {
    this.store = store;
    this.#machine = machine;
    this.header = header;
    this.title = title;
  }

  static async open(store: ArchiveStore, machine: Machine, row: NewSession): Promise<SessionLog> {
    const log = new SessionLog(store, machine, row);
    await log.refresh();
    return log;
  }

  /** Takes in what other writers have added or erased. */
  refresh(): Promise<void> {
    return this.#queue(() => this.#catchUp());
  }

  /** Resolves once the events are on disk. */
  append(bodies: readonly EventBody[], artifacts: Artifacts = new Map()): Promise<Event[]> {
    const at = this.#machine.now().toISOString();
    const drafts = bodies.map((body): Draft => {
      // What a sub-agent reports has been read by the sub-agent's provider alone.
      const recipient = this.recipients.get(body.type === "agent-message" ? body.from : body.thread);
      return withoutKeys({ ...withRecipient(body, recipient), id: newEventId(), at }, this.keys());
    });
    return drafts.length === 0 ? Promise.resolve([]) : this.#queue(() => this.#commit(drafts, artifacts, at));
  }

  keys(): string[] {
    return [...this.endpoints].flatMap((endpoint) => endpoint.keys());
  }

  /** What a request is built from: a thread up to `leaf`, by default its live one. */
  history(thread?: string, leaf = this.branches.leaf(thread)?.id): History {
    const path = this.branches.pathTo(leaf);
    const rest: Event[] = [];
    // A path is in the order of the log.
    let next = 0;
    for (const event of this.events) {
      if (event.id === path[next]?.id) next++;
      else if (event.supersedes === undefined) rest.push(event);
    }
    return { branch: path.map(this.#entryOf), rest: rest.map(this.#entryOf) };
  }

  readonly #entryOf = (event: Event): HistoryEntry => ({
    session: this.header.id,
    format: this.#copiedFrom.get(event.id) ?? this.header.agent,
    event,
  });

  #add(event: Event): void {
    this.events.push(event);
    this.branches.add(event);
    for (const [id, agent] of copiedBy(event)) this.#copiedFrom.set(id, agent);
  }

  async #catchUp(): Promise<void> {
    const { id } = this.header;
    let added = (await this.store.journal(id, { after: this.events.length })).map(eventOf);
    // What was erased must not be sent or exported from memory.
    if (this.events.length > 0 && added.some(({ type }) => type === "erasure")) {
      added = (await this.store.journal(id)).map(eventOf);
      this.title = (await this.store.session(id))?.title;
      this.events = [];
      this.branches = new Branches();
      this.artifacts.clear();
    }
    for (const event of added) this.#add(event);
    for (const { sha256 } of added.flatMap(artifactsOf)) {
      const bytes = sha256 && !this.artifacts.has(sha256) && (await this.store.artifact(sha256, id));
      if (sha256 && bytes) this.artifacts.set(sha256, bytes);
    }
  }

  async #commit(drafts: Draft[], artifacts: Artifacts, at: string): Promise<Event[]> {
    const events = drafts.map((draft) => ({ ...draft, seq: 0 }) as Event);
    const request = this.title ? undefined : events.find(isRequest);
    const title = (request?.type === "message" && oneLine(textOf(request.parts))) || undefined;
    const listing = title ? { updatedAt: at, title } : { updatedAt: at };
    for (let conflicts = 0; ; conflicts++) {
      try {
        const expectedVersion = this.events.length;
        await this.store.append({ session: this.header.id, events, artifacts, listing, expectedVersion });
        break;
      } catch (error) {
        if (!hasCode(error, "version_conflict") || conflicts === MAX_CONFLICTS) throw error;
        await this.#branchOff(events);
      }
    }
    this.title ||= title;
    for (const [hash, bytes] of artifacts) this.artifacts.set(hash, bytes);
    for (const event of events) this.#add(Object.assign(event, { seq: this.events.length + 1 }));
    return events;
  }

  /** After a conflict with another writer, keeps these events under their old parent, as a branch. No turn is lost. */
  async #branchOff(events: Event[]): Promise<void> {
    const turns = events.filter((event) => isConversation(event) && event.supersedes === undefined);
    const firsts = turns.filter((event, index) => turns.findIndex(({ thread }) => thread === event.thread) === index);
    const leaves = firsts.map(({ thread }) => this.branches.leaf(thread)?.id);
    await this.#catchUp();
    for (const [index, event] of firsts.entries()) {
      const hasMoved = this.branches.leaf(event.thread)?.id !== leaves[index];
      if (hasMoved && event.parent === undefined) event.parent = leaves[index] ?? null;
    }
  }
}

/** An event's content, to be appended again as a copy or a revision. */
export function bodyOf(event: Event): EventBody {
  const { id: _id, seq: _seq, at: _at, parent: _parent, supersedes: _supersedes, ...body } = event;
  return body;
}

export const revisionOf = (event: Event): EventBody => ({ ...bodyOf(event), supersedes: event.id });

/** A note about the session, which is logged but never sent to a model. */
export const recordNote = (text: string, reason: string, thread?: string): EventBody => ({
  type: "note",
  kind: "record",
  text,
  reason,
  thread,
});
