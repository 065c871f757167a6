import type { OutboxRow } from "../../store/store.ts";
import type { HostTask, TaskTopic } from "../host.ts";
import { isLive } from "../model/lifecycle.ts";
import { addCounts, type CallContext, shortHash } from "./call.ts";
import type { Change } from "./change.ts";
import { asSystem, changeOnce, changePastRetention, ifFound } from "./commit.ts";
import { discardDueFiles } from "./disposal.ts";
import { isNotice, noticeDetails } from "./notices.ts";
import type { StoredState } from "./session-cache.ts";
import { subjectOf } from "./sources.ts";
import { queueStep } from "./leases.ts";
import type { TaskPayload, Topic } from "./closing.ts";

const BATCH = 16;
/** A replica that dies during a delivery leaves it to the others after this long. */
const CLAIM_MS = 60_000;
const MAX_BACKOFF_MS = 3_600_000;

async function transfer(call: CallContext, { record, transfers = [] }: StoredState): Promise<void> {
  for (const { id, step, transferredTo = "" } of transfers) {
    const startedFrom = { session: record.id, version: record.version, execution: id };
    const queue = (change: Change): boolean => {
      // A session that has ended meanwhile would have cancelled it.
      if (isLive(change.record.status)) queueStep(change, step, startedFrom);
      return true;
    };
    await ifFound(changeOnce(call, transferredTo, { operation: "transfer", key: id, request: step }, queue));
  }
}

function taskFor(call: CallContext, topic: TaskTopic, payload: TaskPayload, stored?: StoredState): HostTask {
  const { session, resources = [] } = payload;
  const id = `task_${isNotice(topic) ? shortHash(payload, topic) : shortHash(session, topic)}`;
  const task = { id, topic, tenant: call.caller.tenant, session, resources };
  if (!stored || stored.erasing === "request") return task;
  const { channel, closing } = stored.record;
  if (isNotice(topic)) {
    const details = structuredClone(noticeDetails(stored.record, payload, call.now()));
    return { ...task, ...subjectOf(stored.record), channel, ...details };
  }
  const notice = closing && { outcome: closing.outcome, at: closing.at };
  const told = topic === "deliver-result" ? structuredClone(closing) : notice;
  return { ...task, ...subjectOf(stored.record), channel, closing: told };
}

async function runTask(call: CallContext, topic: Topic, payload: TaskPayload): Promise<"done" | "no-receiver"> {
  const { session } = payload;
  if (topic === "discard-attachments") {
    await ifFound(changePastRetention(call, session, discardDueFiles));
    return "done";
  }
  const stored = await ifFound(changePastRetention(call, session, (change) => change.stored));
  const isErased = !stored || stored.erasing === "request";
  if (topic === "transfer-executions") {
    if (!isErased) await transfer(call, stored);
    return "done";
  }
  if (!call.host.deliver) return "no-receiver";
  if (isErased && (topic === "deliver-result" || topic === "notify-user" || isNotice(topic))) return "done";
  await call.host.deliver(taskFor(call, topic, payload, stored));
  return "done";
}

/** Whether it succeeded. */
async function deliver(call: CallContext, { id, topic, payload, attempts }: OutboxRow): Promise<boolean> {
  const task = payload as TaskPayload;
  const state = await runTask(call, topic as Topic, task).catch((error: unknown) => {
    call.onError(error, topic);
    addCounts(call.unsaved, { [topic === "discard-attachments" ? "failedDisposals" : "failedDeliveries"]: 1 });
    return "failing" as const;
  });
  const recordProgress = (change: Change): void => {
    const { closingTasks, erasing } = change.stored;
    if (!erasing && closingTasks[topic] !== state) change.amend({ closingTasks: { ...closingTasks, [topic]: state } });
  };
  if (!isNotice(topic)) await ifFound(changePastRetention(call, task.session, recordProgress));
  const retryAt = new Date(Date.parse(call.now()) + Math.min(1000 * 2 ** attempts, MAX_BACKOFF_MS));
  await call.store.settleOutbox(id, state === "failing" ? retryAt : undefined);
  return state !== "failing";
}

/** Carries out a tenant's tasks that are due. A task leaves the outbox only after it has succeeded. */
export async function drainOutbox(caller: CallContext, signal?: AbortSignal): Promise<void> {
  const call = asSystem(caller);
  // Fixed, so that a task that fails now is left to a later sweep.
  const start = new Date(call.now());
  while (!signal?.aborted) {
    const rows = await call.store.claimOutbox(start, new Date(Date.parse(call.now()) + CLAIM_MS), BATCH);
    const succeeded = await Promise.all(rows.map((row) => deliver(call, row)));
    // One tenant's dead host must not keep the sweeper from the others for a time-out on every batch.
    if (rows.length < BATCH || !succeeded.includes(true)) return;
  }
}
