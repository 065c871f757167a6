import { Branches, detached, isConversation } from "../log/branches.ts";
import { eventOf, isTombstone } from "../log/chain.ts";
import type { Event, EventOf, Pointer } from "../log/types.ts";
import type { ArchiveDatabase } from "./archive.ts";
import { JOURNAL } from "./event-blocks.ts";
import type { SessionRecord } from "./store.ts";

/** The latest revision of an event, at the position of its first. */
export interface StoredEvent<Type extends Event = Event> {
  log: StoredLog;
  position: number;
  event: Type;
}

export const pointerAt = ({ log, event }: StoredEvent): Pointer => ({ session: log.id, event: event.id });

interface CachedBlock {
  start: number;
  end: number;
  lineAt: (position: number) => string | undefined;
  events: (Event | undefined)[];
}

const MAX_CACHED_BLOCKS = 64;
/** How many events are read at first to find a parent. */
const FIRST_REACH = 4;

/** Rules out the lines that lack a string, so that they need no parsing. */
const holding = (name: string) => (line: string) => line.includes(JSON.stringify(name));
const withoutParts = (event: Event): Event => ("parts" in event ? { ...event, parts: [] } : event);

/**
 * Reads parts of an archived session a block at a time, for callers that need a few events of what may be millions.
 * An event's position, which is its `seq` here, counts from 1 through the latest reading and then the journal.
 */
export class StoredLog {
  readonly id: string;
  readonly record: SessionRecord;
  readonly length: number;
  readonly #archive: ArchiveDatabase;
  readonly #reading: { number: number; count: number };
  readonly #blocks: CachedBlock[] = [];
  readonly #delegations = new Map<string | undefined, StoredEvent<EventOf<"delegation">>>();
  /** By position, as far as they have been needed. */
  readonly #parents = new Map<number, number>();
  #indexed: Map<string, number> | undefined;

  constructor(archive: ArchiveDatabase, record: SessionRecord) {
    this.id = record.header.id;
    this.record = record;
    this.#archive = archive;
    this.#reading = archive.readings(this.id).at(-1) ?? { number: JOURNAL, count: 0 };
    this.length = this.#reading.count + record.version;
  }

  /** The last events as they are stored. */
  tail(count: number): Event[] {
    return [...this.#read(Math.max(0, this.length - count), 1)];
  }

  find(id: string): StoredEvent | undefined {
    const indexed = this.#storedAt(this.#indexedAt(id));
    return indexed?.event.id === id ? indexed : this.#storedAt(this.#earlier(id, this.length + 1));
  }

  /** The event before this one on its branch. It reads further back until `Branches` finds that. */
  parentOf({ position }: StoredEvent): StoredEvent | undefined {
    if (!this.#parents.has(position) && this.#opensThread(position)) return undefined;
    for (let after = position, reach = FIRST_REACH; after > 0 && !this.#parents.has(position); reach *= 4) {
      after = Math.max(0, position - reach);
      this.#findParents(after, position);
    }
    return this.#storedAt(this.#parents.get(position));
  }

  /** The events of one type after or before a position, nearest first. With `name`, those that hold that string. */
  *scan<Type extends Event["type"]>(
    type: Type,
    from: number,
    step: 1 | -1,
    name: string = type,
  ): Generator<StoredEvent<EventOf<Type>>> {
    const [hasType, hasName] = [holding(type), holding(name)];
    // Erasing a string leaves a tombstone in the event's position, and the rest of the event in a revision.
    for (const first of this.#read(from, step, (line) => (hasName(line) || isTombstone(line)) && hasType(line))) {
      const stored = this.#storedAt(first.seq);
      if (stored?.position !== first.seq || stored.event.type !== type) continue;
      if (first.type === type || hasName(JSON.stringify(stored.event))) yield stored as StoredEvent<EventOf<Type>>;
    }
  }

  /** The delegation that started an event's thread. */
  delegationOf({ position, event: { thread } }: StoredEvent): StoredEvent<EventOf<"delegation">> | undefined {
    if (thread === undefined || this.#delegations.has(thread)) return this.#delegations.get(thread);
    for (const step of [-1, 1] as const) {
      for (const stored of this.scan("delegation", position, step, thread))
        if (stored.event.child === thread) return this.#delegations.set(thread, stored).get(thread);
    }
    return undefined;
  }

  #findParents(after: number, last: number): void {
    const events = Array.from(this.#read(after, 1, undefined, last), withoutParts);
    const part = after === 0 ? events : detached(events);
    // Only the events before this part can show whether the one that was left out is a revision.
    if (part.length < events.length) return;
    const branches = new Branches();
    for (const event of part) {
      branches.add(event);
      const parent = isConversation(event) ? branches.parentOf(event.id) : branches.leaf(event.thread);
      if (parent) this.#parents.set(event.seq, parent.seq);
    }
  }

  /** Spares parsing all that lies between a sub-agent's first event and the start of the log. */
  #opensThread(position: number): boolean {
    const { thread, parent } = this.#event(position) ?? {};
    if (thread === undefined || parent) return false;
    const [before] = this.#read(position, -1, holding(thread));
    return !before || (before.type === "delegation" && before.child === thread);
  }

  /** The conversation event with this id before a position. */
  #earlier(id: string, from: number): number | undefined {
    for (const event of this.#read(from, -1, holding(id)))
      if (event.id === id && isConversation(event)) return event.seq;
    return undefined;
  }

  #storedAt(position: number | undefined): StoredEvent | undefined {
    const first = position === undefined ? undefined : this.#event(position);
    if (position === undefined || !first) return undefined;
    const revised = first.supersedes === undefined ? undefined : this.#earlier(first.supersedes, position);
    if (revised !== undefined) return this.#storedAt(revised);
    let latest = first;
    for (let at = position, next = this.#indexedAt(first.id) ?? 0; next > at; next = this.#indexedAt(latest.id) ?? 0) {
      latest = this.#event(next) ?? latest;
      at = next;
    }
    return { log: this, position, event: latest === first ? first : { ...latest, id: first.id } };
  }

  /** The index lists a revision under the id of the event that it revises, so this is the latest revision. */
  #indexedAt(id: string): number | undefined {
    this.#indexed ??= this.#archive.index.positions(this.id, this.#reading.count);
    return this.#indexed.get(id);
  }

  /** The events after or before a position, nearest first. */
  *#read(from: number, step: 1 | -1, mayMatch?: (line: string) => boolean, last = this.length): Generator<Event> {
    for (let seq = from + step; seq >= 1 && seq <= last; seq += step) {
      const event = mayMatch?.(this.#blockAt(seq).lineAt(seq) ?? "") === false ? undefined : this.#event(seq);
      if (event) yield event;
    }
  }

  /** Undefined only if the session was erased a moment ago. */
  #event(position: number): Event | undefined {
    const { start, lineAt, events } = this.#blockAt(position);
    const line = lineAt(position);
    return line === undefined
      ? undefined
      : (events[position - start] ??= Object.assign(eventOf(line), { seq: position }));
  }

  #blockAt(position: number): CachedBlock {
    const cached = this.#blocks.findLast(({ start, end }) => position >= start && position < end);
    if (cached) return cached;
    const { number, count } = this.#reading;
    const [chain, before] = position <= count ? [number, 0] : [JOURNAL, count];
    const stored = this.#archive.blockLines(this.id, chain, position - before);
    const start = stored ? before + stored.firstSeq : position;
    const lines: (string | undefined)[] = [];
    const lineAt = (at: number): string | undefined => (lines[at - start] ??= stored?.line(at - before));
    const block = { start, end: start + (stored?.count ?? 0), lineAt, events: [] };
    if (stored && this.#blocks.push(block) > MAX_CACHED_BLOCKS) this.#blocks.shift();
    return block;
  }
}
