import { randomHex, sha256 } from "../../log/ids.ts";
import type { Store } from "../../store/store.ts";
import type { Parsed, OperationName, OutputOf } from "../contract/operations.ts";
import type { Host } from "../host.ts";
import type { Caller, Permission } from "../model/identity.ts";
import type { Counts } from "../model/reports.ts";
import type { TenantRules } from "../policy.ts";
import type { TokenChecker } from "../tokens.ts";
import type { SessionCache } from "./session-cache.ts";

/** What an operation works with: its caller, and that tenant's store and rules. */
export interface CallContext {
  caller: Caller;
  /** The store of the caller's tenant. */
  store: Store;
  rules: TenantRules;
  host: Host;
  now: () => string;
  /** The store's generation, read at most once for an operation. */
  generation(): Promise<string>;
  cache: SessionCache;
  checkToken: TokenChecker;
  /** Called for failures that no caller is told of. */
  onError(error: unknown, during: string): void;
  /** Counts that belong to no session. The sweeper saves them. */
  unsaved: Counts;
}

export type Handlers<Name extends OperationName> = {
  [Each in Name]: (call: CallContext, input: Parsed<Each>) => Promise<OutputOf<Each>>;
};

export const may = ({ caller }: CallContext, permission: Permission): boolean =>
  caller.permissions.includes(permission);

/** 128 random bits. */
export const newId = (prefix: string): string => `${prefix}_${randomHex(16)}`;

/** Hashes values for use in a key, where they must not appear in clear. */
export const shortHash = (...values: unknown[]): string => sha256(JSON.stringify(values)).slice(0, 32);

export function addCounts(total: Counts, more: Counts): Counts {
  for (const [key, amount] of Object.entries(more) as [keyof Counts, number][]) total[key] = (total[key] ?? 0) + amount;
  return total;
}

/** The kinds of state record that governance keeps in the store. */
export const KIND = {
  session: "governed-session",
  index: "governed-index",
  word: "governed-word",
  unindexed: "governed-unindexed",
  tally: "governed-tally",
  due: "governed-due",
  answer: "governed-answer",
  reference: "governed-reference",
  effect: "governed-effect",
  call: "governed-call",
  turn: "governed-turn",
  attachment: "governed-attachment",
  eventId: "governed-event-id",
  framework: "governed-framework",
  object: "governed-object",
  owned: "governed-owned",
  totals: "governed-totals",
  key: "governed-key",
};
