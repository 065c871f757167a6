import type { OutboxMessage, StateWrite } from "../../store/store.ts";
import { labelsOf } from "../model/isolation.ts";
import type { ClosingEvidence } from "../model/reports.ts";
import { after } from "../model/time.ts";
import { retentionOf } from "../policy.ts";
import { attachmentsOf, discardFiles, isDueForDiscard } from "./attachments.ts";
import { type CallContext, KIND } from "./call.ts";
import type { Change } from "./change.ts";
import { removeHeldMemories } from "./held-memories.ts";
import { saveWrites } from "./objects.ts";
import type { StoredState } from "./session-cache.ts";
import { addToTotals, countsOf } from "./totals.ts";
import { RESOURCE_TOPICS, type TaskPayload } from "./closing.ts";

export const isUndone = (state: string | undefined): boolean => state === "pending" || state === "failing";

export async function discardDueFiles(change: Change): Promise<void> {
  const due: string[] = [];
  let left = 0;
  for await (const [hash, attachment] of attachmentsOf(change.call, change.record.id)) {
    if (isDueForDiscard(change.call, change.record, attachment)) due.push(hash);
    else left++;
  }
  await discardFiles(change, due, "retention");
  if (left === 0 && change.stored.hasAttachments) change.amend({ hasAttachments: false });
}

async function evidenceFor(call: CallContext, { record }: StoredState): Promise<StateWrite[]> {
  const { id, createdAt, closing, version: events } = record;
  const head = (await call.store.session(id))?.head;
  if (!closing || !head) return [];
  const { at: closedAt, by: closedBy, outcome, reason, evidence } = closing;
  const expiresAt = after(closedAt, retentionOf(call.rules, record.retention).evidence);
  const closed = { closedAt, closedBy, outcome, reason, references: evidence.references };
  const value: ClosingEvidence = { ...labelsOf(record), id, createdAt, ...closed, events, head, expiresAt };
  return saveWrites({ kind: "evidence", id, owner: record.user, expiresAt, value });
}

/** Deleting a session drops its outbox, but tokens and sandboxes must still be released. */
function survivingTasks({ record, closingTasks, erasing }: StoredState): OutboxMessage[] {
  const session = record.id;
  const tasks = Object.entries(RESOURCE_TOPICS).flatMap(([kind, topic]) => {
    const payload: TaskPayload = { session, resources: record.resources.filter((each) => each.kind === kind) };
    return isUndone(closingTasks[topic]) ? { topic, payload } : [];
  });
  return erasing === "request" ? [...tasks, { topic: "session-erased", payload: { session } }] : tasks;
}

/** Deletes a session that is marked as `erasing`. If this is interrupted, the next sweep runs it again. */
export async function finishErasing(call: CallContext, stored: StoredState): Promise<void> {
  const { record, counts, erasing } = stored;
  const labels = { ...labelsOf(record), user: undefined, channels: [record.channel] };
  const evidence = erasing === "retention" ? await evidenceFor(call, stored) : [];
  await addToTotals(
    call,
    { labels, counts: countsOf(counts) },
    {
      idempotencyKey: `dispose/${record.id}`,
      state: [{ kind: KIND.tally, key: record.id, value: undefined }, ...evidence],
      outbox: survivingTasks(stored),
    },
  );
  await removeHeldMemories(call, record);
  await call.store.deleteSession(record.id);
  call.cache.take(`${call.store.tenant}/${record.id}`);
}
