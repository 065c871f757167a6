// What the page and its server say to each other. They ship together, so none of it is public.
import type { RemainingCopy } from "../../archive/forget/remaining.ts";
import type { Finding, Grade, TestName } from "../../audit/findings.ts";
import type { Cost } from "../../continuity/cost.ts";
import type { BranchView } from "../../formats/documents/html/outline.ts";
import type { Overview } from "../../formats/documents/html/overview.ts";
import type { DisplayRow, Fork } from "../../formats/documents/html/rows.ts";
import type { LedgerLine } from "../../log/types.ts";
import type { SessionInfo } from "../../sessions/catalogue.ts";

export interface IndexState {
  /** Rises whenever a search could find more. */
  revision: number;
  /** Set until the first sync has ended. */
  progress?: { done: number; total: number };
  problem?: string;
}

/** What the page asks for every second, to learn what it must load again. */
export interface PollState {
  listing: number;
  index: IndexState;
  /** Of the session that was asked about. */
  version?: string;
}

export interface ListEntry extends SessionInfo {
  /** Its git branch. */
  branch?: string;
  /** Its folder, with `~` for the home. */
  place?: string;
  /** Set if another session looks the same: its last step, or "" until it is archived. */
  ending?: string;
}

export interface SessionListing {
  sessions: ListEntry[];
  /** One spelling of each folder that sessions ran in. */
  folders: string[];
  problems: string[];
}

/** Without `at`, `near` or `from`, the last rows. */
export interface RowsQuery extends BranchView {
  /** The rows around this event, in a view that holds it. */
  at?: string;
  /** The same, but in the given view if that still holds it. */
  near?: string;
  from?: number;
  count?: number;
  /** Events whose rows are cut much later, with commas between. */
  whole?: string;
  /** A provisional answer will do. */
  quick?: boolean;
}

export interface RowsPage {
  session: SessionInfo;
  version: string;
  view: BranchView;
  start: number;
  total: number;
  rows: DisplayRow[];
  undone: Fork[];
  /** For a branch that was left behind: how many rows it shares with the live one, and that one's step there. */
  parting?: { sharedRows: number; liveStep?: string };
  /** Made from the end of the log alone, so its numbers mean nothing. */
  isProvisional?: true;
  /** No event has the id in `at`. */
  isMissing?: true;
}

/** A session of the same lineage. */
export interface LineageSession extends SessionInfo {
  arrival?: { from: string; at: string; ledger: LedgerLine[] };
}

export interface SessionDetails extends Overview {
  line: LineageSession[];
  damage: string[];
  cost: Cost;
  /** The command that opens it in its own agent, if that still has it. */
  resume?: string;
}

export interface AuditCard {
  tests: Record<TestName, Grade>;
  /** The first finding of each test, kind and grade. */
  findings: (Finding & { count: number })[];
}

export interface MoveTarget {
  name: string;
  isInstalled: boolean;
  installCommand: string;
}

export interface MoveRequest {
  agent: string;
  cwd?: string;
  at?: string;
  keepSecrets?: boolean;
  history?: "live" | "full";
}

export interface MovePreview {
  /** Where the agent would open. */
  cwd: string;
  ledger: LedgerLine[];
  tokens: number;
  budget: number;
  /** The kind of each likely secret that is replaced. */
  secrets: string[];
  warnings: string[];
}

export interface MoveResult extends MovePreview {
  session: string;
  command: string;
}

export type SessionName = Pick<ListEntry, "id" | "agent" | "title" | "name" | "ending">;

export interface ForgetSurvey {
  targets: SessionName[];
  /** It would be erased there too, and so on the other machines. */
  hasVault: boolean;
  /** How many sessions of its lineage would stay. */
  relatives: number;
  /** How many copies on providers' servers it names. */
  remotes: number;
}

export interface ForgetResult {
  sessions: string[];
  vaults: string[];
  /** A copy is another session, or a place. `command` deletes it. */
  remaining: (RemainingCopy & { session?: SessionName; command?: string })[];
}
