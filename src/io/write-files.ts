import { closeSync, fsyncSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { errorCode, fileError, mayBeInUse } from "./file-errors.ts";
import { filesUnder, statOf } from "./read-files.ts";
import { temporaryIn } from "./temporary-files.ts";

export type FileContent = string | Uint8Array | Iterable<string | Uint8Array>;

/** Creates a folder and those above it with mode 0700. Node's `recursive` reports a read-only disk as ENOENT. */
export function makeFolder(path: string): void {
  try {
    mkdirSync(path, 0o700);
  } catch (error) {
    if (statOf(path)?.isDirectory()) return;
    if (errorCode(error) !== "ENOENT" || dirname(path) === path) throw error;
    makeFolder(dirname(path));
    mkdirSync(path, { recursive: true, mode: 0o700 });
  }
}

const RENAME_ATTEMPTS = 40;
const RENAME_PAUSE_MS = 50;

/** Windows refuses while a program has either file open, as a virus scanner or an indexer does for a moment. */
export function renameFile(from: string, to: string): void {
  for (let attempt = 1; ; attempt++) {
    try {
      return renameSync(from, to);
    } catch (error) {
      if (!mayBeInUse(error) || attempt === RENAME_ATTEMPTS) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RENAME_PAUSE_MS);
    }
  }
}

/** Writes a file with mode 0600 that appears whole or not at all, creating its folders with mode 0700. */
export function writeAtomically(path: string, content: FileContent): void {
  const draft = temporaryIn(dirname(path));
  let descriptor: number | undefined;
  try {
    makeFolder(dirname(path));
    descriptor = openSync(draft.path, "wx", 0o600);
    const pieces = typeof content === "string" || content instanceof Uint8Array ? [content] : content;
    for (const piece of pieces) writeFileSync(descriptor, piece);
    fsyncSync(descriptor);
    closeSync(descriptor);
    descriptor = undefined;
    renameFile(draft.path, path);
  } catch (error) {
    if (descriptor !== undefined) closeSync(descriptor);
    throw fileError(error, "write", path);
  } finally {
    draft.remove();
  }
}

/** Creates a file with mode 0600 unless it exists. Of several processes that try at once, exactly one gets true. */
export function createIfAbsent(path: string, content = ""): boolean {
  try {
    writeFileSync(path, content, { flag: "wx", mode: 0o600 });
    return true;
  } catch (error) {
    if (errorCode(error) === "EEXIST") return false;
    throw fileError(error, "write", path);
  }
}

/** Writes the files in order, all or none. None of them may exist yet. */
export function writeAll(files: (readonly [path: string, content: FileContent])[]): void {
  const written: string[] = [];
  try {
    for (const [path, content] of files) {
      writeAtomically(path, content);
      written.push(path);
    }
  } catch (error) {
    written.forEach(removeQuietly);
    throw error;
  }
}

export function removeFile(path: string): void {
  try {
    rmSync(path, { force: true });
  } catch (error) {
    throw fileError(error, "write", path);
  }
}

/** Deletes a folder with all that it holds, and returns the files. A link in it is deleted, not followed. */
export function removeFolder(path: string): string[] {
  const files = filesUnder(path);
  try {
    rmSync(path, { force: true, recursive: true });
  } catch (error) {
    throw fileError(error, "write", path);
  }
  return files;
}

/** For undoing our own writes, where the first error is the one worth reporting. */
export function removeQuietly(path: string): void {
  try {
    rmSync(path, { force: true });
  } catch {
    // The caller is already failing for a better reason.
  }
}

// U+2028 and U+2029 are legal in JSON, but some agents' line readers split at them.
const escapeSeparators = (json: string): string => json.replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029");

export const toJsonLines = (records: readonly unknown[]): string =>
  records.map((record) => `${escapeSeparators(JSON.stringify(record))}\n`).join("");
