// State shared between a session's turns. It is committed with the session's record, so only one turn can hold it.
import type { CarryonError } from "../../log/errors.ts";
import { refusal } from "../errors.ts";
import { type CallContext, KIND } from "./call.ts";
import type { Change } from "./change.ts";

export interface RunningTurn {
  id: string;
  /** From then on another turn may take over. */
  until: string;
  /** The channel that its context was filtered for. */
  channel: string;
  /** The version up to which `typed` is complete. */
  checked: number;
  /** The messages that have arrived since its context was built. */
  typed: string[];
  /** The id of its latest reply. */
  lastReply?: string;
}

export interface StoredTurns {
  running?: RunningTurn;
  /** The calls that have no result: for each key, the version of its reply. */
  open: Record<string, number>;
  /** The latest results, with the version of their reply, which may be far older than they are. */
  answered: { result: string; reply: number }[];
  /** The id of a reply that ended early, for which the model is asked again. */
  cutReply?: string;
}

export async function readTurnState({ store }: CallContext, session: string): Promise<StoredTurns> {
  const row = await store.state(KIND.turn, session);
  return row ? (row.value as StoredTurns) : { open: {}, answered: [] };
}

export function writeTurnState(change: Change, value: StoredTurns): void {
  change.writes.push({ kind: KIND.turn, key: change.record.id, value });
}

export const turnLost = (): CarryonError =>
  refusal("lease_lost", "Another turn has taken over this session.", "Leave the session to that turn.");

export async function requireTurn({ call, record }: Change, id: string): Promise<void> {
  if ((await readTurnState(call, record.id)).running?.id !== id) throw turnLost();
}
