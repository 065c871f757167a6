import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { auditSession } from "../../audit/audit.ts";
import { type MachineData, machineData } from "../../io/machine.ts";
import { CarryonError, type ErrorFields, messageOf } from "../../log/errors.ts";
import type { LoadedSession } from "../../sessions/load.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import type { OpenSession } from "./session-cache.ts";
import type { AuditCard } from "./protocol.ts";

/** Up to these sizes an audit holds up other requests for less than a second. Large images may need scaling. */
const MAX_EVENTS_IN_PLACE = 50_000;
const MAX_FILE_BYTES_IN_PLACE = 5_000_000;

export interface AuditJob {
  machine: MachineData;
  session: string;
}

export type AuditAnswer = { card: AuditCard } | { error: ErrorFields };

export async function cardOf(workspace: Workspace, session: LoadedSession): Promise<AuditCard> {
  const { tests, findings } = await auditSession(workspace, session);
  const groups = new Map<string, AuditCard["findings"][number]>();
  for (const finding of findings) {
    const key = `${finding.test} ${finding.kind} ${finding.grade}`;
    const group = groups.get(key) ?? { ...finding, count: 0 };
    group.count++;
    groups.set(key, group);
  }
  return { tests, findings: [...groups.values()] };
}

async function inWorker(job: AuditJob, signal: AbortSignal): Promise<AuditCard> {
  const worker = new Worker(new URL("audit-card.worker.js", import.meta.url), { workerData: job });
  const [answer] = (await once(worker, "message", { signal })
    .catch((error: unknown) => {
      const remedy = `Run \`carryon audit ${job.session}\`.`;
      throw new CarryonError({
        code: "audit_failed",
        message: `The audit did not finish: ${messageOf(error)}`,
        remedy,
      });
    })
    .finally(() => void worker.terminate())) as [AuditAnswer];
  if ("error" in answer) throw new CarryonError(answer.error);
  return answer.card;
}

/** Audits the session that is in memory. A huge one is loaded again aside, and given up when the reader leaves. */
export async function auditCardOf(workspace: Workspace, opened: OpenSession, signal: AbortSignal): Promise<AuditCard> {
  const { session } = opened;
  const fileBytes = [...session.artifacts.values()].reduce((sum, { length }) => sum + length, 0);
  const isHuge = session.events.length > MAX_EVENTS_IN_PLACE || fileBytes > MAX_FILE_BYTES_IN_PLACE;
  // A session that a move made may come from a long one. Only the worker loads those without truncation.
  const needsWorker = isHuge || session.truncated.size > 0 || !!session.arrival;
  opened.audit ??= await (needsWorker
    ? inWorker({ machine: machineData(workspace.machine), session: session.info.id }, signal)
    : cardOf(workspace, session));
  return opened.audit;
}
