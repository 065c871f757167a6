import { hasCode } from "../../log/errors.ts";
import type { Commit } from "../../store/store.ts";
import type { Labels } from "../model/identity.ts";
import type { Counts } from "../model/reports.ts";
import { addCounts, type CallContext, shortHash, KIND } from "./call.ts";
import { writeState } from "./objects.ts";

/** Counts that no stored session holds. Without labels they are the whole tenant's. */
export interface Totals {
  labels?: Labels;
  counts: Counts;
}

/** A session's cost is known all along, and counts once it has been completed. */
export const countsOf = (counts: Counts): Counts => (counts.completed ? counts : { ...counts, costOfCompleted: 0 });

export async function addToTotals(
  call: CallContext,
  { labels, counts }: Totals,
  together: Pick<Commit, "state" | "outbox" | "idempotencyKey"> = {},
): Promise<void> {
  const key = shortHash(labels);
  for (;;) {
    const row = await call.store.state(KIND.totals, key);
    const value: Totals = { labels, counts: addCounts({ ...(row?.value as Totals | undefined)?.counts }, counts) };
    const write = { kind: KIND.totals, key, value, expectedRevision: row?.revision ?? 0 };
    try {
      return await writeState(call, key, { ...together, state: [write, ...(together.state ?? [])] });
    } catch (error) {
      if (!hasCode(error, "state_conflict") || error.details.kind !== KIND.totals) throw error;
    }
  }
}

export async function saveUnsaved(call: CallContext): Promise<void> {
  const counts = { ...call.unsaved };
  const counters = Object.keys(counts) as (keyof Counts)[];
  if (counters.length === 0) return;
  for (const counter of counters) delete call.unsaved[counter];
  try {
    await addToTotals(call, { counts });
  } catch (error) {
    addCounts(call.unsaved, counts);
    throw error;
  }
}
