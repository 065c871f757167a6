import { parentPort, workerData } from "node:worker_threads";
import { readRange } from "../io/read-files.ts";
import type { Source, SourceFile } from "../log/source.ts";
import { compress } from "../store/compression.ts";
import { packSource } from "../store/source-blocks.ts";
import type { PackJob } from "./pack-ahead.ts";

const job = workerData as PackJob;
const files: SourceFile[] = job.files.map(({ location, ...file }) => ({
  ...file,
  chunks: () => readRange(location, 0, file.size),
}));
// On this thread alone, since the thread pool would take the cores from the move.
const result = await packSource({ format: job.format, files: files as Source["files"] }, job.earlier, async (block) =>
  compress(block),
);
// Small blocks share their memory with other buffers, and are copied.
const whole = [...result.source.blocks.values()].filter(({ buffer, length }) => buffer.byteLength === length);
parentPort?.postMessage(
  result,
  whole.map(({ buffer }) => buffer as ArrayBuffer),
);
