import type { Workspace } from "../../sessions/workspace.ts";
import type { ArchiveDatabase } from "../../store/archive.ts";
import { isDamage, writtenMeanwhile } from "../../store/errors.ts";
import { commitPlans, indexJournal } from "../commit.ts";
import type { SyncJob, SyncOptions, SyncReport } from "./job.ts";
import { type JobOutcome, memoryOf } from "./plan-job.ts";
import { planJobs } from "./plan-jobs.ts";

/** Larger batches mean less index merging. Smaller ones use less memory and hold the lock for less time. */
const BATCH_BYTES = 12e6;
const MAX_ROUNDS = 5;

type Batch = [SyncJob, JobOutcome][];

/** Returns the jobs to do again, because another command changed their sessions meanwhile. */
function commitBatch(archive: ArchiveDatabase, batch: Batch, report: SyncReport): SyncJob[] {
  const plans = batch.flatMap(([, planned]) => ("plan" in planned ? planned.plan : []));
  const outdated = archive.transaction(() => {
    for (const [{ id }, planned] of batch) {
      if (planned.kind === "no-session") archive.progress.skipFile(id, planned.mark);
    }
    return new Set(commitPlans(archive, plans));
  });
  return batch.flatMap(([job, planned]) => {
    if (!("plan" in planned)) return [];
    if (outdated.has(planned.plan)) return job;
    report[planned.kind]++;
    return [];
  });
}

/** Adds each job's outcome to the report. What is committed stays, whatever stops the rest. */
export async function runJobs(
  workspace: Workspace,
  all: SyncJob[],
  report: SyncReport,
  options: SyncOptions,
): Promise<void> {
  const { archive } = workspace.store;
  const fail = ({ id, found }: SyncJob, reason: string): void =>
    void report.failed.push({ path: found?.path ?? id, reason });
  let jobs = all;
  for (let round = 0; round < MAX_ROUNDS && jobs.length > 0; round++) {
    const again: SyncJob[][] = [];
    const batch: Batch = [];
    let weight = 0;
    let done = 0;
    for await (const { index, planned } of planJobs(workspace, jobs)) {
      const job = jobs[index] as SyncJob;
      if (planned.kind === "failed") fail(job, planned.reason);
      else if (planned.kind !== "skipped") batch.push([job, planned]);
      if ("git" in planned) options.noted?.(job.id, planned.git);
      if (round === 0) options.progress?.(++done, jobs.length);
      weight += memoryOf(planned);
      if (weight < BATCH_BYTES) continue;
      again.push(commitBatch(archive, batch.splice(0), report));
      weight = 0;
    }
    if (batch.length > 0) again.push(commitBatch(archive, batch, report));
    jobs = again.flat();
  }
  for (const job of jobs) fail(job, writtenMeanwhile(job.id).message);
}

const JOURNALS_PER_COMMIT = 200;

export function indexJournals(archive: ArchiveDatabase, ids: string[], report: SyncReport): void {
  for (let start = 0; start < ids.length; start += JOURNALS_PER_COMMIT) {
    archive.transaction(() => {
      for (const id of ids.slice(start, start + JOURNALS_PER_COMMIT)) {
        try {
          indexJournal(archive, id);
        } catch (error) {
          if (!isDamage(error)) throw error;
          report.failed.push({ path: id, reason: "Its journal is damaged. Run `carryon verify`." });
        }
      }
    });
  }
}
