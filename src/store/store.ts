import type { Damage } from "../log/reading.ts";
import type { Artifacts, Draft, Header } from "../log/types.ts";

/** The tenant of a personal archive. */
export const LOCAL_TENANT = "local";

/** What a list shows. Unlike the header it can change, and be erased. */
export interface Listing {
  title?: string;
  cwd?: string;
  updatedAt: string;
}

/** A session to create if the store does not have it yet. */
export interface NewSession extends Listing {
  header: Header;
  /** Shared by a native session and the forks that its agent made of it. */
  family: string;
}

/** A session that is the first of its lineage, and no fork. */
export const newSessionRow = (id: string, agent: string, createdAt: string, nativeId = id): NewSession => ({
  header: { version: 1, id, lineage: id, agent, nativeId, createdAt },
  family: id,
  updatedAt: createdAt,
});

export interface SourceInfo {
  /** From 1. A rewritten source gets a new version; one that only grew keeps its number. */
  version: number;
  format: string;
  /** Where it was found. */
  path: string;
  fingerprint: string;
  /** Something was erased from it, so it is no longer what the agent wrote. */
  altered: boolean;
}

export interface SessionRecord extends NewSession {
  /** The number of events in its journal. */
  version: number;
  /** The journal's head. */
  head: string;
  /** The name that its journal gives it. Only a personal archive lists it. */
  name?: string;
  /** The newest. */
  source?: SourceInfo;
  /** The name of the machine that it was pulled from, until an agent here writes to it. */
  machine?: string;
  /** Where a session went on in two places, each other continuation is a session that names the first here. */
  divergedFrom?: string;
}

export interface SessionFilter {
  lineage?: string;
  family?: string;
  /** The start of our id or of the native one. */
  idPrefix?: string;
  limit?: number;
}

/**
 * A small mutable record that commits together with events. Its key is unique in its tenant and kind, and sorts as
 * bytes. It belongs to the session that last wrote it, and is deleted with that session.
 */
export interface StateRecord {
  kind: string;
  key: string;
  value: unknown;
  /** From 1, raised by each write. */
  revision: number;
}

export interface StateWrite {
  kind: string;
  key: string;
  /** Undefined deletes the record. */
  value: unknown;
  /** The whole commit fails with `state_conflict` unless the record is at this revision. 0: it must not exist. */
  expectedRevision?: number;
}

export interface KeyRange {
  prefix?: string;
  after?: string;
  before?: string;
  limit?: number;
  /** Ends with the record that brings the JSON of the values to this size. */
  maxBytes?: number;
}

export interface LineRange {
  /** A `seq`. */
  after?: number;
  limit?: number;
  /** May end early, so that the lines stay within this size. The first line is given whatever its size. */
  maxBytes?: number;
}

export interface OutboxMessage {
  topic: string;
  payload: unknown;
}

export interface OutboxRow extends OutboxMessage {
  id: string;
  session: string;
  /** Counts claims, this one included. */
  attempts: number;
}

/** Everything in one commit lands, or none of it. */
export interface Commit {
  session: string;
  create?: NewSession;
  events: Draft[];
  /** Fails with `version_conflict` unless the journal has exactly this many events. */
  expectedVersion?: number;
  /** A second commit with this key in this session changes nothing, and returns the first one's result. */
  idempotencyKey?: string;
  listing?: Partial<Listing>;
  artifacts?: Artifacts;
  state?: StateWrite[];
  /** State records with the value 0, written in bulk. A key that exists is left as it is. */
  newKeys?: { kind: string; keys: string[] };
  outbox?: OutboxMessage[];
  /**
   * Ids of journal events to replace with tombstones. `events` must hold an `erasure` that lists them. Heads stay
   * valid. An artifact that they named goes too, unless another event of this session names it or another session
   * uses it.
   */
  erase?: string[];
}

export interface Committed {
  version: number;
  head: string;
  duplicate: boolean;
}

export interface PackedFile {
  path: string;
  size: number;
  mtimeMs: number;
  /** The SHA-256 of each block of its bytes, in order. */
  blocks: string[];
}

/** A source as it is stored: see source-blocks.ts. */
export interface PackedSource {
  format: string;
  files: PackedFile[];
  /** Compressed, by hash. When saving, those that the session already has may be left out. */
  blocks: Map<string, Uint8Array>;
}

export interface SourceSave {
  session: NewSession;
  source: PackedSource;
  path: string;
  fingerprint: string;
  /** The version whose every byte this one still holds, and so replaces. Otherwise all earlier ones stay. */
  grewFrom?: number;
  /** A forgotten string was taken out of it. */
  altered?: boolean;
}

/** Consecutive event lines, compressed together: see event-blocks.ts. */
export interface EventBlock {
  firstSeq: number;
  count: number;
  data: Uint8Array;
}

/** Where a reading of a file that grows can be taken up again. */
export interface StoredRestart {
  /** The byte of the main file to read from, and the size that the file had. */
  offset: number;
  size: number;
  /** Digests of the other files, and of the ids of the main thread's events from there on. */
  sideFiles: string;
  ids: string;
  /** The reader's own. */
  state: object;
}

export interface ReadingInfo {
  /** From 1, in the order made. */
  number: number;
  sourceVersion: number;
  /** The source's fingerprint when it was read. If the source has another by now, the reading is behind it. */
  fingerprint: string;
  readerVersion: number;
  count: number;
  head: string;
  damage: Damage[];
  bookkeeping: Record<string, number>;
  restart?: StoredRestart;
}

export interface ReadingSave {
  session: string;
  /** With the number of an existing reading, the blocks extend it. */
  info: ReadingInfo;
  blocks: EventBlock[];
}

/**
 * One tenant's view of a database. Nothing of another tenant can be reached through it, and no bytes are shared
 * between tenants, so that not even a deduplicated write reveals what another holds.
 */
export interface Store {
  readonly tenant: string;
  /** The same database as another tenant sees it. Closing either closes both. */
  forTenant(tenant: string): Store;
  /** Every tenant that has a session, sorted. The one call that looks beyond this tenant. */
  tenants(): Promise<string[]>;
  /**
   * Changes when the database has been restored from a backup, and so may have lost commits. A restart leaves it as
   * it is. Empty in a database that was never restored.
   */
  generation(): Promise<string>;
  /** The size of the tenant's events, artifacts and state records. It visits every row, so ask seldom. */
  storedBytes(): Promise<number>;

  session(id: string): Promise<SessionRecord | undefined>;
  /** Newest first. */
  sessions(filter?: SessionFilter): Promise<SessionRecord[]>;
  /**
   * Removes a session's events, sources, readings, state records, idempotency keys and undelivered messages, and the
   * artifacts that no other session uses. False if there was no such session.
   */
  deleteSession(id: string): Promise<boolean>;

  append(commit: Commit): Promise<Committed>;
  /** The exact lines of the journal's events. */
  journal(session: string, range?: LineRange): Promise<string[]>;

  /** With `session`, only if that session uses it. */
  artifact(hash: string, session?: string): Promise<Uint8Array | undefined>;

  state(kind: string, key: string): Promise<StateRecord | undefined>;
  states(kind: string, range?: KeyRange): Promise<StateRecord[]>;

  /** Takes messages that are due, and hides them from other claimants until `until`. */
  claimOutbox(now: Date, until: Date, limit: number): Promise<OutboxRow[]>;
  /** Removes a delivered message, or with `retryAt` makes it due again then. */
  settleOutbox(id: string, retryAt?: Date): Promise<void>;

  close(): Promise<void>;
}
