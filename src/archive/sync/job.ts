import type { FoundSession } from "../../formats/agents/common/agent.ts";
import type { Summary } from "../../log/reading.ts";

/** One session to bring up to date: from its agent's store, or else from its archived bytes. */
export interface SyncJob {
  id: string;
  found?: FoundSession & { agent: string };
}

/** Numbers of sessions. */
export interface SyncReport {
  added: number;
  updated: number;
  unchanged: number;
  failed: { path: string; reason: string }[];
}

export interface SyncOptions {
  progress?: (done: number, total: number) => void;
  /** Told what each agent noted of a session's repository, so that its file need not be opened again. */
  noted?: (id: string, git: Summary["git"]) => void;
  /** Skips new sessions written this recently, because a move may be about to record their origin. */
  settleMs?: number;
  /** Looks at the sessions' repositories only if a session changed. The index does not depend on them. */
  onlyIfChanged?: boolean;
}
