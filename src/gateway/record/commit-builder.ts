import type { Reply } from "../../formats/providers/common/api.ts";
import { withoutKeys } from "../../formats/providers/common/keys.ts";
import { newEventId } from "../../log/ids.ts";
import { hashesIn } from "../../log/parts.ts";
import type { Artifacts, Draft, EventBody } from "../../log/types.ts";
import type { NewSession, StateWrite } from "../../store/store.ts";
import { keyFor } from "../caller.ts";
import type { Caller } from "../types.ts";
import { anchorKey, namesSession, positionKey, positionsAt } from "./locate.ts";
import { type OpenEnd, openEndKey } from "./open-ends.ts";
import type { LogPosition } from "./position.ts";
import { type GatewayStore, recordAt } from "./records.ts";
import { shortHash, type HashedStep, hashedSteps } from "./steps.ts";

/** How far an exchange has got. It holds none of the request, so a long reply does not keep that in memory. */
export interface RecordingCursor {
  place: LogPosition;
  lastMark: string;
  /** For a request beside the conversation: the leaf that stays live. */
  liveLeaf?: string | null;
}

/** Builds one commit to one session, advancing a cursor as events are added. */
export class CommitBuilder {
  readonly cursor: RecordingCursor;
  create: NewSession | undefined;
  title: string | undefined;
  readonly #records: GatewayStore;
  readonly #caller: Caller;
  readonly #at: string;
  readonly #events: Draft[] = [];
  readonly #state: StateWrite[] = [];
  readonly #artifacts: Artifacts = new Map();
  /** The leaf before this entry, and the conversation's events in it. */
  readonly #start: string | null;
  readonly #written: Draft[] = [];

  constructor(records: GatewayStore, caller: Caller, cursor: RecordingCursor, now: Date) {
    this.#records = records;
    this.#caller = caller;
    this.cursor = { ...cursor, place: Object.assign({}, cursor.place) };
    this.#at = now.toISOString();
    this.#start = cursor.place.leaf;
  }

  /** Adds an event that is not part of the conversation, so the leaf does not move. */
  addSideEvent(body: EventBody): Draft {
    const draft = Object.assign({}, body, {
      id: newEventId(),
      at: this.#at,
      thread: this.cursor.place.thread,
    }) as Draft;
    this.#events.push(draft);
    return draft;
  }

  note(text: string, reason: string): void {
    this.addSideEvent({ type: "note", kind: "record", text, reason });
  }

  /** The next event of the conversation. Others may write to the session meanwhile, so the first names its parent. */
  addTurnEvent(body: EventBody): string {
    const { place } = this.cursor;
    const draft = this.addSideEvent(body.type === "compaction" ? { ...body, replaced: this.#liveEventIds() } : body);
    if (this.#written.push(draft) === 1) draft.parent = place.leaf;
    place.leaf = draft.id;
    return draft.id;
  }

  step({ events, mark, isReply, callIds }: HashedStep, artifacts: Artifacts): void {
    for (const event of events) {
      if (event.type === "native") this.addSideEvent(event);
      else this.addTurnEvent(event);
      for (const hash of hashesIn(event)) {
        const bytes = artifacts.get(hash);
        if (bytes) this.#artifacts.set(hash, bytes);
      }
    }
    const { place } = this.cursor;
    place.chain = shortHash(place.chain, mark);
    if (isReply) place.callIds = callIds;
    this.cursor.lastMark = mark;
  }

  /** After a failure, the client may send the same request again, and that retry belongs to this session. */
  reply(reply: Reply | undefined, hasFailed = false): void {
    const before = { ...this.cursor.place };
    const awaitsRetry = hasFailed && !namesSession(this.#caller);
    // Any request with the same opening could look like the retry, so none may continue from the broken reply.
    if (reply) this.#addReply(reply, !awaitsRetry || !!before.isAnswered);
    if (awaitsRetry) this.#keepOpenEnd(before, this.cursor.place.leaf);
  }

  #addReply({ events, artifacts }: Reply, canGoOn: boolean): void {
    for (const step of hashedSteps(events)) {
      const anchor = anchorKey(this.#caller, step, this.cursor.lastMark);
      this.step(step, artifacts);
      const { place } = this.cursor;
      place.isAnswered = true;
      if (!canGoOn) continue;
      const rival = this.#otherSessionAmong(positionsAt(this.#records, place.chain, place.openingMark));
      if (rival) this.#keepOpenEnd(place);
      if (rival && !rival.isShared) this.#keepOpenEnd(rival);
      this.keep(positionKey(place.chain, place.openingMark), { ...place, isShared: rival && true });
      if (!step.isReply && !step.isDistinct) continue;
      this.keep(anchor, {
        ...place,
        isShared: this.#otherSessionAmong([this.#records.get<LogPosition>(anchor)]) && true,
      });
    }
    this.remotes(events);
  }

  /** Finds a position at which another session got the same reply. */
  #otherSessionAmong(places: (LogPosition | undefined)[]): LogPosition | undefined {
    if (namesSession(this.#caller)) return undefined;
    return places.find((place) => place && (place.isShared || place.session !== this.cursor.place.session));
  }

  #keepOpenEnd(place: LogPosition, leaf = place.leaf): void {
    this.keep(openEndKey(place), { place: { ...place }, leaf } satisfies OpenEnd);
  }

  /** Logs each remote object once per session, although every request names it. */
  remotes(events: EventBody[]): void {
    for (const event of events) {
      if (event.type !== "remote") continue;
      const key = keyFor(this.#caller, "remote", `${this.cursor.place.session} ${event.kind} ${event.remoteId}`);
      if (this.#records.get(key) || this.#state.some((write) => write.key === key)) continue;
      this.keep(key, true);
      this.addSideEvent(event);
    }
  }

  /** Saves the current position, so that a later request can continue from it. */
  remember(): void {
    const { place } = this.cursor;
    this.keep(positionKey(place.chain, place.openingMark), { ...place });
  }

  keep(key: string, value: unknown): void {
    this.#state.push(recordAt(key, value));
  }

  commit(keys: string[] = this.#caller.keys): Promise<void> {
    const { place, liveLeaf } = this.cursor;
    if (liveLeaf !== undefined && this.#written.length > 0) this.addSideEvent({ type: "update", leaf: liveLeaf });
    const listing = this.create ? undefined : { title: this.title, updatedAt: this.#at };
    const contents = withoutKeys({ create: this.create, listing, events: this.#events, state: this.#state }, keys);
    return this.#records.commit({ session: place.session, artifacts: this.#artifacts, ...contents });
  }

  /** The ids of the events that a compaction here replaces. */
  #liveEventIds(): string[] {
    const { session } = this.cursor.place;
    const path = [...(this.#start ? this.#records.branches(session).pathTo(this.#start) : []), ...this.#written];
    const standing = path.slice(
      Math.max(
        0,
        path.findLastIndex(({ type }) => type === "compaction"),
      ),
    );
    return standing.flatMap(({ type, id }) => (type === "instructions" ? [] : id));
  }
}
