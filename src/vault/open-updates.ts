// Decrypts and parses updates on another core, while the main thread writes the ones before.
import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import { statOf } from "../io/read-files.ts";
import type { VaultKey } from "./key.ts";
import { openObject, type VaultObject } from "./object.ts";
import type { ParsedReading } from "./parse-reading.ts";
import type { SessionUpdate } from "./update.ts";

/** Only the command line's bundle has it. */
const WORKER = fileURLToPath(new URL("open-updates.worker.js", import.meta.url));
/** With fewer updates, opening them here is faster than starting a worker. */
const MIN_UPDATES_FOR_WORKER = 50;

export interface OpenedUpdate extends VaultObject<SessionUpdate> {
  /** Readings that were parsed ahead, by the index of their first part. */
  parsed?: Map<number, ParsedReading>;
}

export interface UpdateOpener {
  /** Undefined if the object is refused. */
  open(name: string, bytes: Uint8Array): Promise<OpenedUpdate | undefined>;
  close(): Promise<unknown>;
}

export function updateOpener(key: VaultKey, count: number): UpdateOpener {
  const openHere = (name: string, bytes: Uint8Array) => openObject<SessionUpdate>(key, name, bytes);
  if (count < MIN_UPDATES_FOR_WORKER || availableParallelism() < 2 || !statOf(WORKER)) {
    return { open: openHere, close: async () => {} };
  }
  const worker = new Worker(WORKER, { workerData: key.reveal() });
  const waiting = new Map<string, (update?: OpenedUpdate) => void>();
  let hasEnded = false;
  worker.on("message", ({ name, update }: { name: string; update?: OpenedUpdate }) => waiting.get(name)?.(update));
  worker.on("error", () => {});
  worker.on("exit", () => {
    hasEnded = true;
    for (const resolve of waiting.values()) resolve();
  });
  return {
    // Whatever the worker cannot open is tried here, which gives the reason.
    async open(name, bytes) {
      if (hasEnded) return openHere(name, bytes);
      const update = await new Promise<OpenedUpdate | undefined>((resolve) => {
        waiting.set(name, resolve);
        worker.postMessage({ name, bytes }, []);
      });
      waiting.delete(name);
      return update ?? openHere(name, bytes);
    },
    close: () => worker.terminate(),
  };
}
