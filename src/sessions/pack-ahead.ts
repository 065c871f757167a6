// A move saves its source only once it is planned. Hashing and compressing the source need not wait for that.
import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import { locationOf } from "../io/read-files.ts";
import type { Source } from "../log/source.ts";
import { type PackResult, packSource } from "../store/source-blocks.ts";
import type { PackedFile } from "../store/store.ts";

/** Exists only in the built package. */
const WORKER = fileURLToPath(new URL("pack.worker.js", import.meta.url));
/** A smaller source is packed before a worker could start. */
const MIN_BYTES_FOR_WORKER = 8e6;

export interface PackJob {
  format: string;
  files: { path: string; size: number; mtimeMs: number; location: string }[];
  earlier: PackedFile[] | undefined;
}

/** Gives undefined if the packing failed. Whoever then packs again meets the same fault, and can explain it. */
type Packing = () => Promise<PackResult | undefined>;

function inWorker(workerData: PackJob): Packing {
  const worker = new Worker(WORKER, { workerData });
  const result = new Promise<PackResult | undefined>((resolve) => {
    worker.once("message", resolve).once("error", () => resolve(undefined));
  });
  // A move that fails must not wait for it.
  worker.unref();
  return () => {
    worker.ref();
    return result;
  };
}

/** Starts `packSource` on other cores, and returns what waits for it. */
export function packAhead(source: Source, earlier: PackedFile[] | undefined): Packing {
  const files = source.files.flatMap((file) => {
    const location = locationOf(file);
    return location === undefined ? [] : { path: file.path, size: file.size, mtimeMs: file.mtimeMs, location };
  });
  const isLarge = files.reduce((sum, { size }) => sum + size, 0) >= MIN_BYTES_FOR_WORKER;
  if (isLarge && files.length === source.files.length && availableParallelism() > 1 && existsSync(WORKER)) {
    return inWorker({ format: source.format, files, earlier });
  }
  const result = packSource(source, earlier).catch(() => undefined);
  return () => result;
}
