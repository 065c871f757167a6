// The user's own text files: changed in place, in the encoding and with the line ends that they were saved with.
import { chmodSync, lstatSync, mkdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { dirname, isAbsolute, join, parse } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileError } from "../../io/file-errors.ts";
import { nameUnder, statOf } from "../../io/read-files.ts";
import { temporary } from "../../io/temporary-files.ts";
import { createIfAbsent, writeAtomically } from "../../io/write-files.ts";
import { CarryonError } from "../../log/errors.ts";

export const MAX_FILE_BYTES = 4 * 1024 * 1024;
/** Claude Code keeps state about every project in the file that lists the user's MCP servers. */
const MAX_USER_FILE_BYTES = 64 * 1024 * 1024;

export interface ProjectFile {
  /** With links followed. */
  path: string;
  exists: boolean;
  /** Without a BOM, and with `\n` line ends. */
  text: string;
  write(text: string): void;
}

const projectFileError = (code: string, path: string, fault: string, remedy: string): CarryonError =>
  new CarryonError({ code, message: `${path} ${fault}. It was left as it is.`, remedy });

/** A repository can ship a link to any file of the user's, so links must stay inside it. */
function realPathIn(root: string, name: string, mayLeave = false): string {
  const path = join(root, name);
  let present = path;
  while (!statOf(present) && present !== root) {
    if (statOf(dirname(present))?.isDirectory() && lstatSync(present, { throwIfNoEntry: false })) {
      throw projectFileError(
        "bad_link",
        present,
        "is a link to nothing",
        "Create the file that it names, or remove the link.",
      );
    }
    present = dirname(present);
  }
  const real = realpathSync(present) + path.slice(present.length);
  if (mayLeave || !isAbsolute(nameUnder(realpathSync(root), real))) return real;
  throw projectFileError("bad_link", path, "leads outside the project", "Replace the link with a file.");
}

function bytesAt(path: string, maxBytes: number): Buffer {
  const stats = statOf(path);
  if (!stats) return Buffer.alloc(0);
  if (!stats.isFile()) throw projectFileError("not_a_file", path, "is not an ordinary file", "Move it out of the way.");
  if (stats.size > maxBytes)
    throw projectFileError(
      "too_large",
      path,
      `is larger than ${maxBytes / 2 ** 20} MB`,
      "Move its older part to another file.",
    );
  try {
    return readFileSync(path);
  } catch (error) {
    throw fileError(error, "read", path);
  }
}

function encodingOf(bytes: Buffer): BufferEncoding {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf16le";
  return Buffer.from(bytes.toString()).equals(bytes) ? "utf8" : "latin1";
}

export const readProjectFile = (root: string, name: string): ProjectFile =>
  readEditable(realPathIn(root, name), MAX_FILE_BYTES, 0o644);

/** One of the user's own settings files. It may be a link to anywhere, and an agent may later keep keys in it. */
export function readUserFile(path: string): ProjectFile {
  const { root } = parse(path);
  return readEditable(realPathIn(root, path.slice(root.length), true), MAX_USER_FILE_BYTES, 0o600);
}

function readEditable(path: string, maxBytes: number, newMode: number): ProjectFile {
  const bytes = bytesAt(path, maxBytes);
  const encoding = encodingOf(bytes);
  const saved = bytes.toString(encoding);
  if (saved.includes("\0")) throw projectFileError("binary_file", path, "is not UTF-8 text", "Save it as UTF-8.");
  const mark = saved.startsWith("\ufeff") ? "\ufeff" : "";
  const lineEnd = /\r\n?|\n/.exec(saved)?.[0] ?? "\n";
  const mode = statOf(path)?.mode;
  return {
    path,
    exists: mode !== undefined,
    text: saved.slice(mark.length).replace(/\r\n?/g, "\n"),
    write(text) {
      if (encoding === "latin1" && /[\u0100-\uffff]/.test(text)) {
        throw projectFileError(
          "bad_encoding",
          path,
          "is not UTF-8, and its encoding cannot hold the new text",
          "Save it as UTF-8.",
        );
      }
      try {
        mkdirSync(dirname(path), { recursive: true });
        writeAtomically(path, Buffer.from(mark + text.replaceAll("\n", lineEnd), encoding));
        chmodSync(path, mode ?? newMode);
      } catch (error) {
        throw fileError(error, "write", path);
      }
    },
  };
}

/** A write takes milliseconds, so a lock this old is a dead process's. */
const STALE_LOCK_MS = 10_000;

function tryToLock(lock: string): boolean {
  if (createIfAbsent(lock)) return true;
  const since = lstatSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
  if (Math.abs(Date.now() - since) > STALE_LOCK_MS) rmSync(lock, { force: true, recursive: true });
  return false;
}

/** Lets one process at a time read and rewrite a project's files. */
export async function withProjectLock<Result>(root: string, work: () => Result): Promise<Result> {
  const lock = join(root, ".carryon.lock");
  const noted = temporary(lock, STALE_LOCK_MS);
  let isHeld = false;
  try {
    while (!(isHeld = tryToLock(lock))) await sleep(5 + Math.random() * 20);
    return work();
  } finally {
    if (isHeld) noted.remove();
    else noted.keep();
  }
}
