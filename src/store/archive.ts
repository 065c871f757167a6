import type { Source } from "../log/source.ts";
import type { Artifacts, Header } from "../log/types.ts";
import type { BlockLines } from "./event-blocks.ts";
import type { TextFingerprint } from "./scrub/finders.ts";
import type { Scrubber } from "./scrub/scrubber.ts";
import type { SearchIndex } from "./search-index.ts";
import type {
  EventBlock,
  KeyRange,
  Listing,
  NewSession,
  PackedFile,
  ReadingInfo,
  ReadingSave,
  SessionRecord,
  SourceInfo,
  SourceSave,
  StateRecord,
  Store,
} from "./store.ts";
import type { VaultRecords } from "./vault-records.ts";

/** The store of one person's archive. */
export interface ArchiveStore extends Store {
  readonly archive: ArchiveDatabase;
}

export type BriefRecord = Pick<SessionRecord, "updatedAt" | "version"> & { id: string; cwd: string | null };

/**
 * What a personal archive can do beyond `Store`. Every call is synchronous, so that several can share a transaction.
 * A `chain` is `JOURNAL` or the number of a reading.
 */
export interface ArchiveDatabase {
  readonly path: string;
  readonly index: SearchIndex;
  readonly progress: SyncProgress;
  readonly forgetting: Forgetting;
  readonly vaults: VaultRecords;

  /** All of the writes in `work` are saved, or none. An inner transaction joins the outer one. */
  transaction<Result>(work: () => Result): Result;
  /** The reads in `work` all see the database as it was at the first of them. */
  snapshot<Result>(work: () => Result): Result;
  /** How long a write blocks for another command's lock before it fails with `archive_busy`. */
  setLockTimeout(milliseconds: number): void;
  /** Describes any damage to the database's own pages and references. */
  checkIntegrity(): Iterable<string>;

  /** In the order of their creation. */
  sessionIds(): string[];
  session(id: string): SessionRecord | undefined;
  /** Of every session, in no order, and in a tenth of the time that whole records take. */
  briefRecords(): BriefRecord[];
  /** The sessions whose `divergedFrom` is this one, oldest first. */
  divergedCopies(id: string): string[];
  /** Changes with every write to the session's source, readings or journal. */
  changeStamp(id: string): string;
  /** Oldest first. */
  readings(id: string): ReadingInfo[];
  lines(id: string, chain: number, afterSeq?: number): string[];
  /** The block that holds event number `seq`, or else the next block. It needs no source, and may be uncompressed. */
  block(id: string, chain: number, seq: number): EventBlock | undefined;
  /** The same block, for a caller that needs few of its lines. */
  blockLines(id: string, chain: number, seq: number): BlockLines | undefined;
  /** The versions that the session should have, oldest first. */
  sourceVersions(id: string): number[];
  /** The files of a version, by default the newest, without their bytes. */
  sourceFiles(id: string, version?: number): (SourceInfo & { files: PackedFile[] }) | undefined;
  sourceBlocks(id: string, hashes: Iterable<string>): Map<string, Uint8Array>;
  artifactHashes(id: string): string[];
  artifact(hash: string): Uint8Array | undefined;
  state(kind: string, key: string): StateRecord | undefined;
  states(kind: string, range: KeyRange): StateRecord[];
  hasState(id: string): boolean;

  // Call the rest inside a transaction.

  /** Does nothing if the session exists. */
  createSession(session: NewSession): void;
  deleteSession(id: string): void;
  /** Deletes its sources, its chains and all that was made from them. Its state records and artifacts stay. */
  emptySession(id: string): void;
  updateListing(id: string, listing: Partial<Listing>): void;
  setOrigin(id: string, origin: Pick<SessionRecord, "machine" | "divergedFrom">): void;
  /** Gives a session another lineage. Every head changes, since a chain starts from the header. */
  replaceHeader(header: Header): void;
  /** Also creates the session, or updates its listing. Returns the source's version. */
  saveSource(save: SourceSave): number;
  saveReading(save: ReadingSave): void;
  /** Appends lines exactly as they are given. */
  appendJournal(id: string, lines: string[]): void;
  /** `referring` has some of them as references to the session's source: see artifact-references.ts. */
  addArtifacts(id: string, artifacts: Artifacts, referring?: Artifacts): void;
  /** Ends the session's use of these artifacts, and deletes those that no other session uses. */
  releaseArtifacts(id: string, hashes: Iterable<string>): void;
  /** `lines` must start with the chain's `oldCount` lines or their tombstones, so that its head stays valid. */
  replaceChain(id: string, chain: number, lines: string[], oldCount: number): void;
  /** Replaces the bytes of one version, and marks it as altered. */
  replaceSource(id: string, version: number, source: Source): void;
  /** The writes, not yet run, that would scrub the session's title, paths, state records and other small fields. */
  fieldUpdates(id: string, scrubber: Scrubber): (() => void)[];
}

export interface SessionProgress {
  id: string;
  /** The format and fingerprint of its newest source. */
  format?: string;
  fingerprint?: string;
  /** The version of the reader that read the source in its present state, or 0 if none has. */
  readerVersion: number;
  isJournalIndexed: boolean;
}

/** What `sync` has already done. */
export interface SyncProgress {
  sessions(): Map<string, SessionProgress>;
  setRead(id: string, read: Pick<ReadingInfo, "sourceVersion" | "fingerprint" | "readerVersion">): void;
  indexedJournalCount(id: string): number;
  setIndexedJournalCount(id: string, count: number): void;
  /** The fingerprints, by id, of agents' files that hold no session and need not be opened again. */
  skippedFiles(): Map<string, string>;
  skipFile(id: string, fingerprint: string): void;
  /** The sessions whose newest source includes a file of this name. */
  sessionsWithFile(fileName: string): string[];
}

/** What an archive was told to forget. */
export interface Forgotten {
  /** The number of erasures so far. Work that began at a lower number must be scrubbed again. */
  erasures: number;
  /** Takes our id or the agent's. */
  hasSession(id: string): boolean;
  /** Absent if no string was forgotten. */
  scrubber?: Scrubber;
}

/** A forgotten string as another archive can recognise it. `key` is that of its hashes, in hexadecimal. */
export interface ForgottenText extends TextFingerprint {
  key: string;
}

/** The record of forgotten sessions and strings. It holds only their keyed hashes. */
export interface Forgetting {
  current(): Forgotten;
  /** Takes the string, or one of `pendingTexts`. */
  addText(text: string | TextFingerprint): void;
  /** Records that a string is to be forgotten. It counts as forgotten only after `addText`. */
  addPendingText(text: string): TextFingerprint;
  pendingTexts(): ForgottenText[];
  dropPendingText(text: TextFingerprint): void;
  /** `isOwn` is false for those that `addForeignText` added. */
  texts(): (ForgottenText & { isOwn: boolean })[];
  addForeignText(text: ForgottenText): void;
  addSessions(ids: string[]): void;
  /** Lets these sessions be saved again. Returns whether any of them was forgotten. */
  removeSessions(ids: string[]): boolean;
  /** Whether erased data may still be in the file's unused space. */
  isSweepDue(): boolean;
  requireSweep(): void;
  /** Overwrites that data, and deletes what a repair kept. Returns false if another program's read keeps it in the write-ahead log. */
  sweep(): boolean;
  /** An empty archive in memory that forgets the same strings as this one. */
  openScratchStore(): ArchiveStore;
}

export const NOTHING_FORGOTTEN: Forgotten = { erasures: 0, hasSession: () => false };

/** For any store. Only a personal archive keeps such a record. */
export const forgottenIn = (store: Store & Partial<ArchiveStore>): Forgotten =>
  store.archive?.forgetting.current() ?? NOTHING_FORGOTTEN;
