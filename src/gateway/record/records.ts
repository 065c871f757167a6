import { setTimeout as sleep } from "node:timers/promises";
import { isRefusalNote } from "../../client/refusals.ts";
import { Branches } from "../../log/branches.ts";
import { eventOf } from "../../log/chain.ts";
import { hasCode } from "../../log/errors.ts";
import type { Event } from "../../log/types.ts";
import type { ArchiveStore } from "../../store/archive.ts";
import { JOURNAL } from "../../store/event-blocks.ts";
import type { Commit, KeyRange, StateWrite } from "../../store/store.ts";

const KIND = "gateway";
const LOCK_WAIT_MS = 15_000;
const RETRY_MS = 10;
/** Parsed logs are kept up to this many characters in all. */
const CACHED_CHARACTERS = 32 * 2 ** 20;

interface CachedLog {
  branches: Branches;
  refusals: Event[];
  count: number;
  characters: number;
}

export const recordAt = (key: string, value: unknown): StateWrite => ({ kind: KIND, key, value });

/**
 * The gateway's view of the archive. Reads are synchronous and see commits that still wait for the disk, so two
 * requests that arrive together cannot both take a turn for new.
 */
export class GatewayStore {
  readonly store: ArchiveStore;
  /** Why the latest commit failed, until one succeeds. */
  failure: string | undefined;
  readonly #waiting = new Map<string, StateWrite>();
  /** How many commits to each session wait for the disk. */
  readonly #writing = new Map<string, number>();
  readonly #logs = new Map<string, CachedLog>();
  #cachedCharacters = 0;
  #erasures = 0;

  constructor(store: ArchiveStore) {
    this.store = store;
    store.archive.setLockTimeout(0);
  }

  get<Value>(key: string): Value | undefined {
    return (this.#waiting.get(key) ?? this.store.archive.state(KIND, key))?.value as Value | undefined;
  }

  /** Only what is on the disk. */
  list<Value>(range: KeyRange): { key: string; value: Value }[] {
    return this.store.archive.states(KIND, range).map(({ key, value }) => ({ key, value: value as Value }));
  }

  /** What `list` does not show yet. */
  listWaiting<Value>(prefix: string): Value[] {
    return [...this.#waiting.values()].flatMap(({ key, value }) =>
      value && key.startsWith(prefix) ? [value as Value] : [],
    );
  }

  async commit(commit: Commit): Promise<void> {
    const { session, state = [] } = commit;
    this.#writing.set(session, (this.#writing.get(session) ?? 0) + 1);
    for (const write of state) this.#waiting.set(write.key, write);
    try {
      await this.#append(commit);
      this.failure = undefined;
    } finally {
      const left = (this.#writing.get(session) ?? 1) - 1;
      if (left > 0) this.#writing.set(session, left);
      else this.#writing.delete(session);
      for (const write of state) if (this.#waiting.get(write.key) === write) this.#waiting.delete(write.key);
    }
  }

  isWriting(session: string): boolean {
    return this.#writing.has(session);
  }

  /** A session's tree as it is on the disk. */
  branches(session: string): Branches {
    return this.#logOf(session).branches;
  }

  /** A session's notes of what providers refused. */
  refusals(session: string): Event[] {
    return this.#logOf(session).refusals;
  }

  /** Only the events since the last call are read. */
  #logOf(session: string): CachedLog {
    const { archive } = this.store;
    const { erasures } = archive.forgetting.current();
    if (erasures !== this.#erasures) for (const id of this.#logs.keys()) this.#drop(id);
    this.#erasures = erasures;
    const log: CachedLog = this.#logs.get(session) ?? {
      branches: new Branches(),
      refusals: [],
      count: 0,
      characters: 0,
    };
    this.#drop(session);
    for (const line of archive.lines(session, JOURNAL, log.count)) {
      const event = eventOf(line);
      log.branches.add(event);
      if (isRefusalNote(event)) log.refusals.push(event);
      log.count++;
      log.characters += line.length;
    }
    for (const oldest of this.#logs.keys()) {
      if (this.#cachedCharacters + log.characters <= CACHED_CHARACTERS) break;
      this.#drop(oldest);
    }
    this.#logs.set(session, log);
    this.#cachedCharacters += log.characters;
    return log;
  }

  /** SQLite would wait for another command's lock by blocking, and so stop every stream. */
  async #append(commit: Commit): Promise<void> {
    const deadline = performance.now() + (this.failure === undefined ? LOCK_WAIT_MS : 0);
    for (;;) {
      try {
        await this.store.append(commit);
        return;
      } catch (error) {
        if (!hasCode(error, "archive_busy") || performance.now() > deadline) throw error;
        await sleep(RETRY_MS);
      }
    }
  }

  /** Makes writes wait for locks again. Call it at shutdown, when no stream can be blocked. */
  waitForLocks(): void {
    this.store.archive.setLockTimeout(LOCK_WAIT_MS);
  }

  #drop(session: string): void {
    this.#cachedCharacters -= this.#logs.get(session)?.characters ?? 0;
    this.#logs.delete(session);
  }
}
