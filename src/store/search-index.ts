/** One event, as it is added to the index. */
export interface IndexEntry {
  seq: number;
  /** For a revision, the id of the event that it revises. */
  event: string;
  role: string;
  atMs: number;
  /** Identifies the copies of the event in forks of its session. */
  contentHash: number;
  /** For a copy, the original as `SESSION/EVENT`. */
  origin?: string;
  /** Normalized words. */
  text: string;
  command: string;
  /** With forward slashes. */
  paths: string[];
}

export interface IndexUpdate {
  chain: number;
  entries: IndexEntry[];
  /** The ids of events whose earlier entries in this chain are removed. */
  retired: string[];
}

export interface SearchFilter {
  agent?: string;
  /** Only these sessions. */
  sessions?: string[];
  /** Sessions that touched a file whose path is, or ends with, this. With forward slashes. */
  file?: string;
  session?: string;
  role?: string;
  sinceMs?: number;
  /** Exclusive. */
  untilMs?: number;
}

/** An event that a search found, with what is needed to tell an original from its copies. */
export interface IndexMatch extends Pick<IndexEntry, "seq" | "event" | "contentHash" | "origin"> {
  session: string;
  /** Lower for a session that was archived earlier. */
  sessionOrder: number;
  family: string;
  lineage: string;
  createdAt: string;
  chain: number;
}

/** An event that holds a word. `entry` and `session` are the index's own numbers. */
export type Occurrence = [entry: number, session: number, role: string, characters: number];

/** The index's halves, in the order of their rank: what people and models said, and what tools gave back. */
export const SECTIONS = ["said", "output"] as const;
export type Section = (typeof SECTIONS)[number];

/** The archive's full-text index. A `query` is in FTS5's syntax. Write only inside the archive's `transaction`. */
export interface SearchIndex {
  /** The best of all the section's matches. */
  ranked(section: Section, query: string, filter: SearchFilter, limit: number): IndexMatch[];
  /** Newest first. */
  matching(sections: readonly Section[], query: string, filter: SearchFilter, limit: number): IndexMatch[];
  /** Those indexed last come first. */
  occurrences(section: Section, query: string, filter: SearchFilter, limit: number): Occurrence[];
  /** The events of these occurrences, in the same order. */
  matchesAt(entries: number[]): IndexMatch[];
  /** How many entries each session has, by its number. */
  entryCounts(): Map<number, number>;
  /** The sessions of these matches that were forked or moved, with their forks and moves. */
  relatedSessions(matches: IndexMatch[]): string[];
  /** The events that name a file, newest first. */
  touching(path: string, filter: SearchFilter, limit: number): IndexMatch[];
  hasWord(word: string): boolean;
  /** The `seq` of each event's latest revision, by id. `journalOffset` is added for events in the journal. */
  positions(id: string, journalOffset: number): Map<string, number>;
  /** Whether the session has an entry for any of these events. */
  hasAny(id: string, events: string[]): boolean;

  add(id: string, update: IndexUpdate): void;
  /** Removes a chain's entries, or only those at `seqs`. Returns the ids of their events. */
  remove(id: string, chain: number, seqs?: number[]): string[];
  /** Removes the entries with these content hashes from all of the session's readings. */
  removeByContent(id: string, contentHashes: number[]): void;
  /** The sessions whose words an upgrade took out of the index. */
  outdatedSessions(): string[];
  /** Removes all of the session's entries, after which it is no longer outdated. */
  clear(id: string): void;
}
