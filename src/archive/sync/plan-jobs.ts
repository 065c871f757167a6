import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import { machineData } from "../../io/machine.ts";
import { statOf } from "../../io/read-files.ts";
import { messageOf } from "../../log/errors.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import { IN_MEMORY } from "../../store/open.ts";
import type { SyncJob } from "./job.ts";
import { planJob } from "./plan-job.ts";
import {
  FIRST_WORKER_SLOT,
  type JobResult,
  WAITING_KILOBYTES,
  type WorkerMessage,
  type WorkerSetup,
} from "./shared-queue.ts";

/** Exists only in the built package. */
const WORKER = fileURLToPath(new URL("sync.worker.js", import.meta.url));
/** Smaller jobs finish before a worker could start. */
const MIN_BYTES_FOR_WORKERS = 8e6;
/** Each worker compiles the readers anew, for a second or two. Only a long job gains from one on the writer's core. */
const MIN_BYTES_FOR_EVERY_CORE = 400e6;
/** The single writing thread cannot keep up with more. */
const MAX_WORKERS = 3;

async function* inWorkers({ machine, store }: Workspace, jobs: SyncJob[], size: number): AsyncGenerator<JobResult> {
  const counters = new Int32Array(new SharedArrayBuffer(4 * (FIRST_WORKER_SLOT + size))).fill(-1, FIRST_WORKER_SLOT);
  const setup = { machine: machineData(machine), archive: store.archive.path, jobs, counters };
  const workers = new Set<Worker>();
  const arrived: WorkerMessage[] = [];
  let wake = (): void => {};

  const start = (slot: number): void => {
    const workerData: WorkerSetup = { ...setup, slot };
    const worker = new Worker(WORKER, { workerData });
    workers.add(worker);
    worker.on("message", (message: WorkerMessage) => {
      arrived.push(message);
      wake();
    });
    worker.on("error", (error) => {
      // A session too large for the heap ends its worker, and must not end the sync.
      const index = Atomics.exchange(counters, slot, -1);
      if (index === -1) return;
      arrived.push({ index, planned: { kind: "failed", reason: messageOf(error) }, kilobytes: 0 });
      start(slot);
    });
    worker.on("exit", () => {
      workers.delete(worker);
      wake();
    });
  };

  try {
    for (let slot = FIRST_WORKER_SLOT; slot < counters.length; slot++) start(slot);
    while (workers.size > 0 || arrived.length > 0) {
      const message = arrived.shift();
      if (!message) await new Promise<void>((resolve) => (wake = resolve));
      else {
        Atomics.sub(counters, WAITING_KILOBYTES, message.kilobytes);
        Atomics.notify(counters, WAITING_KILOBYTES);
        yield message;
      }
    }
  } finally {
    await Promise.all([...workers].map((worker) => worker.terminate()));
  }
}

function workersFor({ store }: Workspace, jobs: SyncJob[]): number {
  const cores = availableParallelism();
  if (jobs.length < 2 || cores < 2 || store.archive.path === IN_MEMORY || !statOf(WORKER)) return 0;
  const paths = new Set(jobs.flatMap(({ found }) => found?.path ?? []));
  const bytes = [...paths].reduce((sum, path) => sum + (statOf(path)?.size ?? 0), 0);
  if (jobs.length <= 200 && bytes <= MIN_BYTES_FOR_WORKERS) return 0;
  return Math.min(MAX_WORKERS, jobs.length, bytes < MIN_BYTES_FOR_EVERY_CORE ? cores - 1 : cores);
}

/** Plans every job, on all cores when there is enough to do. Results come in any order. */
export async function* planJobs(workspace: Workspace, jobs: SyncJob[]): AsyncGenerator<JobResult> {
  const left = new Map(jobs.entries());
  const workers = workersFor(workspace, jobs);
  if (workers > 0) {
    for await (const result of inWorkers(workspace, jobs, workers)) if (left.delete(result.index)) yield result;
  }
  for (const [index, job] of left) yield { index, planned: await planJob(workspace, job) };
}
