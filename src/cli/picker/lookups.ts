// Reads sessions and searches the archive in other threads, so that no key waits for either.
import { Worker } from "node:worker_threads";
import { type Machine, type MachineData, machineData } from "../../io/machine.ts";
import { messageOf } from "../../log/errors.ts";
import type { Standing } from "./lines.ts";

/** Each question takes the place of the one before it. */
export type Question = { standings: string[] } | { query: string; lines: string[][] };

export type Answer =
  | { session: string; standing: Standing }
  | { query: string; hits: [session: string, snippet: string][]; isDone: boolean }
  /** How the index stands while it is behind. Empty once it is not. */
  | { index: string };

export interface LookupSetup extends MachineData {
  /** False leaves the archive as it is, and searches what it has. */
  mayIndex: boolean;
}

export interface Lookups {
  ask(question: Question): void;
  stop(): Promise<unknown>;
}

export function startLookups(machine: Machine, mayIndex: boolean, hear: (answer: Answer) => void): Lookups {
  const workerData: LookupSetup = { ...machineData(machine), mayIndex };
  const start = (): Worker =>
    new Worker(new URL("lookups.worker.js", import.meta.url), { workerData })
      .on("message", hear)
      .on("error", (error) => hear({ index: `Cannot look into the sessions: ${messageOf(error)}` }));
  // One each, since a large session takes seconds to read.
  const workers: { reader?: Worker; searcher?: Worker } = {};
  return {
    // oxlint-disable-next-line unicorn/require-post-message-target-origin
    ask: (question) => (workers["query" in question ? "searcher" : "reader"] ??= start()).postMessage(question),
    stop: () => Promise.all(Object.values(workers).map((worker) => worker.terminate())),
  };
}
