import type { Handlers } from "../engine/call.ts";
import type { Change } from "../engine/change.ts";
import { changeOnce, changeSession } from "../engine/commit.ts";
import { holdsLease, leased, leaseLost, queueStep } from "../engine/leases.ts";
import { inStatus, notFound, refusal, wrongState } from "../errors.ts";
import { isOpenExecution } from "../model/lifecycle.ts";
import type { Execution, Lease } from "../model/session.ts";
import { after, shorter } from "../model/time.ts";

/** Executions go on during a wait, since they can outlive the chat. A pause holds them. */
function requireRunnable(change: Change): void {
  change.requireLive();
  if (change.record.status === "paused") throw inStatus("paused");
}

function requireLease(change: Change, lease: Lease): Execution {
  const execution = leased(change, lease);
  if (!execution) throw leaseLost();
  return execution;
}

const leaseEnd = ({ now, call }: Change, wanted: string): string =>
  after(now, shorter(call.rules.lifetimes.lease, wanted));

export const executionHandlers: Handlers<"queueExecution" | "claimExecution" | "renewLease" | "finishExecution"> = {
  queueExecution: (call, { session, step, idempotencyKey: key }) =>
    changeOnce(call, session, { operation: "queueExecution", key, request: step }, (change) => {
      requireRunnable(change);
      if (change.record.status === "created") change.transition("activate");
      return queueStep(change, step, { session, version: change.record.version });
    }),

  claimExecution: (call, { session, execution: id, worker, leaseFor }) =>
    changeSession(call, session, (change) => {
      requireRunnable(change);
      const execution = change.record.executions.find((each) => each.id === id);
      if (!execution) throw notFound("execution");
      if (!isOpenExecution(execution)) throw wrongState(`The execution has ended: ${execution.status}.`);
      if (holdsLease(execution, change.now)) {
        const until = execution.lease?.until;
        throw refusal("lease_held", `A worker holds the lease until ${until}.`, "Leave the step to it.", { until });
      }
      const lease = { worker, until: leaseEnd(change, leaseFor) };
      return change.execution("claimed", { ...execution, status: "running", fence: execution.fence + 1, lease });
    }),

  renewLease: (call, input) =>
    changeSession(call, input.session, (change) => {
      requireRunnable(change);
      const execution = requireLease(change, input);
      const lease = execution.lease && { ...execution.lease, until: leaseEnd(change, input.leaseFor) };
      return change.execution("renewed", { ...execution, lease });
    }),

  finishExecution: (call, { session, status, ...lease }) =>
    changeSession(call, session, (change) => {
      const known = change.record.executions.find(({ id }) => id === lease.execution);
      // A retry after a lost answer.
      if (known?.fence === lease.fence && known.status === status && status !== "cancelled") return known;
      change.requireLive();
      return change.execution(status, {
        ...requireLease(change, lease),
        status,
        lease: undefined,
        endedAt: change.now,
      });
    }),
};
