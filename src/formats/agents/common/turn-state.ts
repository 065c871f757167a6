import type { JsonObject } from "../../../log/json.ts";
import type { UsageLimit } from "../../../log/types.ts";
import { newestIn } from "./file-ends.ts";

/**
 * How a session's last turn stands. An error that the agent is retrying leaves it `working`, and any other error, like
 * an interruption, leaves it `ended`. A limit's `at` is when it was hit.
 */
export type TurnState = { is: "working" | "ended" } | { is: "limited"; at: string; limit: UsageLimit };

export const WORKING: TurnState = { is: "working" };
export const ENDED: TurnState = { is: "ended" };

export const endedAt = (at: string | undefined, limit: UsageLimit | undefined): TurnState =>
  at !== undefined && limit ? { is: "limited", at, limit } : ENDED;

/** A limit that resets at this many seconds since 1970, if that is a time at all. */
export function limitUntil(seconds: number | undefined): UsageLimit {
  const time = new Date((seconds ?? NaN) * 1000);
  return time.getTime() > 0 && time.getUTCFullYear() <= 9999 ? { resetsAt: time.toISOString() } : {};
}

/** The `turnState` of a JSON Lines file. `stateAfter` gives nothing for a record that does not tell. */
export function turnStateFrom(stateAfter: (record: JsonObject) => TurnState | undefined) {
  return ({ path }: { path: string }): TurnState | undefined => newestIn(path, stateAfter);
}
