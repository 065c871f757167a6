import { ignoring } from "../../log/errors.ts";
import type { StateRecord } from "../../store/store.ts";
import { after } from "../model/time.ts";
import { retentionOf } from "../policy.ts";
import { addCounts, type CallContext, KIND } from "./call.ts";
import type { Change } from "./change.ts";
import { asSystem, changePastRetention, ifFound, isPastRetention } from "./commit.ts";
import { discardDueFiles, finishErasing, isUndone } from "./disposal.ts";
import { type DueItem, nextDue, scan } from "./indexes.ts";
import { removeWrites, writeState, storedObject } from "./objects.ts";

/** How long past its retention a session is kept, unreadable, for a result that the host has not yet taken. */
const DELIVERY_GRACE = "7d";

function awaitsDelivery({ stored, record, call, now }: Change): boolean {
  if (!record.closing || !Object.values(stored.closingTasks).some(isUndone)) return false;
  return now < after(after(record.closing.at, retentionOf(call.rules, record.retention).session), DELIVERY_GRACE);
}

async function sweepSession(call: CallContext, id: string, depth: SweepDepth): Promise<void> {
  const stored = await changePastRetention(call, id, async (change) => {
    if (depth === "all" && change.record.closing && !change.stored.erasing) {
      if (isPastRetention(call, change.stored) && !awaitsDelivery(change)) change.amend({ erasing: "retention" });
      else if (change.stored.hasAttachments && change.events.length === 0) await discardDueFiles(change);
    }
    // An empty amendment forces a commit, which sets the next due time.
    if (change.stored.due !== nextDue(call.rules, change.stored)) change.amend({});
    return change.stored;
  });
  if (stored.erasing && depth === "all") await finishErasing(call, stored);
}

async function sweepObject(call: CallContext, { key }: StateRecord, id: string): Promise<void> {
  const kept = await storedObject(call, id);
  const isDue = kept && kept.expiresAt <= call.now();
  const dueEntry = { kind: KIND.due, key, value: undefined };
  const writes = isDue ? removeWrites(kept).filter((write) => write.key !== key) : [];
  // On a conflict, another replica has removed it, or it has just been renewed.
  await writeState(call, id, { state: [dueEntry, ...writes] }).catch(ignoring("state_conflict"));
}

/** `clocks` only records expiry. `all` also deletes what retention has ended. */
export type SweepDepth = "clocks" | "all";

/** Deals with everything of a tenant that has fallen due. Safe on several replicas at once. */
export async function sweepDue(caller: CallContext, depth: SweepDepth, signal?: AbortSignal): Promise<void> {
  const call = asSystem(caller);
  // Keys start with their time, and "~" sorts after whatever follows it.
  for await (const row of scan(call.store, KIND.due, { before: `${call.now()}~` })) {
    if (signal?.aborted) return;
    const { what, id } = row.value as DueItem;
    try {
      if (what === "session") await ifFound(sweepSession(call, id, depth));
      else if (depth === "all") await sweepObject(call, row, id);
    } catch (error) {
      if (depth === "clocks") throw error;
      addCounts(call.unsaved, { failedDisposals: 1 });
      call.onError(error, "disposal");
    }
  }
}
