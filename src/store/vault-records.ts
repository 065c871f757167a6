/**
 * `listed`: seen in the vault and not yet merged. `merged`: the archive holds all of it. `superseded`: merged, but it
 * holds something that was erased since. `skipped`: its session was forgotten on this machine alone.
 */
export type ObjectStatus = "listed" | "merged" | "superseded" | "skipped";

export interface ObjectRecord {
  status: ObjectStatus;
  /** Known once the object is merged. Never the id of a diverged copy. */
  session?: string;
}

export interface SessionErasure {
  session: string;
  /** How often the session was erased before. Absent until a vault has been asked. */
  generation?: number;
}

/** What the archive knows of its vaults, each of which is named by its id. It holds no key. Write inside a transaction. */
export interface VaultRecords {
  /** The random name of this archive's folder in the vault, and how many erasures were carried out there. */
  open(vault: string): { writer: string; erasuresDone: number };
  setErasuresDone(vault: string, count: number): void;
  remove(vault: string): void;

  /** By name. */
  objects(vault: string): Map<string, ObjectRecord>;
  /** Records as `listed` those that are not yet known. */
  addListed(vault: string, names: string[]): void;
  setObjects(vault: string, names: string[], record: ObjectRecord): void;
  removeObjects(vault: string, names: string[]): void;
  /** The next pull merges this session's objects again, or with no session those of each that the archive lacks. */
  relist(session?: string): void;
  hasSuperseded(vault: string, session: string): boolean;

  /** For each session, its `changeStamp` when the vault last held all of it. */
  sentStamps(vault: string): Map<string, string>;
  /** What the vault holds of a session, in a form that its caller chooses. */
  sent(vault: string, id: string): { stamp: string; contents: unknown } | undefined;
  setSent(vault: string, id: string, stamp: string, contents: unknown): void;
  /** The next push sends the whole of the session and of its diverged copies. */
  clearSent(vault: string, id: string): void;
  /** Something was erased inside the session, so every vault's objects of it must be replaced. */
  markErased(id: string): void;

  sessionErasures(): SessionErasure[];
  addSessionErasure(erasure: SessionErasure): void;
  /** Gives each erasure that has no generation the next one of its session. */
  numberSessionErasures(): void;
}
