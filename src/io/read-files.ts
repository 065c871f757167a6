import { closeSync, type Dirent, openSync, readdirSync, readSync, type Stats, statSync } from "node:fs";
import { isAbsolute, relative, sep } from "node:path";
import { CarryonError } from "../log/errors.ts";
import { bytesOf, type SourceFile } from "../log/source.ts";
import { fileError } from "./file-errors.ts";
import { decodeText } from "./lines.ts";

/** Small, since many readers want only the first line. */
const CHUNK_BYTES = 256 * 1024;

/** Undefined for a path that is missing or out of reach. */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Sorted by name. Empty for a folder that is missing or out of reach. */
export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch {
    return [];
  }
}

/** Every file below a folder, in a stable order. Links to folders are not followed. */
export function filesUnder(folder: string): string[] {
  return entriesOf(folder).flatMap((entry) => {
    const path = folder + sep + entry.name;
    return entry.isDirectory() ? filesUnder(path) : [path];
  });
}

/** Buffers that no reading is using. */
const spareChunks: Buffer[] = [];

/**
 * With `"reuse"`, a chunk is valid only until the next is asked for or the reading ends. Reading into new memory takes
 * several times as long.
 */
export function* readRange(path: string, start: number, end: number, memory?: "reuse"): Generator<Buffer> {
  let descriptor: number | undefined;
  const reused = memory && (spareChunks.pop() ?? Buffer.allocUnsafe(CHUNK_BYTES));
  try {
    descriptor = openSync(path, "r");
    for (let position = start; position < end; ) {
      const wanted = Math.min(CHUNK_BYTES, end - position);
      const chunk = reused ?? Buffer.allocUnsafe(wanted);
      const length = readSync(descriptor, chunk, 0, wanted, position);
      if (length === 0) return;
      position += length;
      yield chunk.subarray(0, length);
    }
  } catch (error) {
    throw fileError(error, "read", path);
  } finally {
    if (reused) spareChunks.push(reused);
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** The name that a source gives a file: see `SourceFile.path`. */
export function nameUnder(root: string | undefined, path: string): string {
  const inside = root === undefined ? path : relative(root, path);
  const outside = isAbsolute(inside) || inside.split(sep)[0] === "..";
  return (outside ? path : inside).split(sep).join("/");
}

const MAX_SESSION_BYTES = 4 * 2 ** 30;

export function checkSessionSize(path: string, size: number): void {
  if (size <= MAX_SESSION_BYTES) return;
  throw new CarryonError({
    code: "too_large",
    message: `${path} is a session of ${(size / 2 ** 30).toFixed(1)} GB. The limit is 4 GB.`,
    remedy: "Copy its first line and its last part to another file, and give that file.",
  });
}

const locations = new WeakMap<SourceFile, string>();

/** The path of a file that `diskFile` made. A copy of it has none, since its bytes may be others. */
export const locationOf = (file: SourceFile): string | undefined => locations.get(file);

/** With an agent's `root`, the file is part of a session, and is refused at once if it is past their limit. */
export function diskFile(path: string, root?: string): SourceFile {
  let stats: Stats;
  try {
    stats = statSync(path);
  } catch (error) {
    throw fileError(error, "read", path);
  }
  if (!stats.isFile()) {
    const message = `Cannot read ${path}: it is ${stats.isDirectory() ? "a folder" : "not an ordinary file"}.`;
    throw new CarryonError({ code: "not_a_file", message, remedy: "Name a session file." });
  }
  const { size, mtimeMs } = stats;
  if (root !== undefined) checkSessionSize(path, size);
  const chunks = (memory?: "reuse"): Iterable<Buffer> => readRange(path, 0, size, memory);
  const file = { path: nameUnder(root, path), size, mtimeMs, chunks };
  locations.set(file, path);
  return file;
}

/** A small text file such as an agent's settings, without its BOM. Undefined when it cannot be read. */
export function readText(path: string): string | undefined {
  try {
    return decodeText(bytesOf(diskFile(path)));
  } catch {
    return undefined;
  }
}
