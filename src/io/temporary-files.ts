// A kill leaves a temporary file behind, in a folder that Carryon may never write to again. So each is first noted in
// one folder, where a later command finds the notes of processes that have ended.
import { lstatSync, mkdirSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { basename, join, resolve } from "node:path";
import { randomHex, sha256 } from "../log/ids.ts";
import { asNumber, asObject, asString, tryParse } from "../log/json.ts";
import { errorCode } from "./file-errors.ts";
import { entriesOf, readText, statOf } from "./read-files.ts";

export interface Temporary {
  path: string;
  /** Removes what is still at the path. It never fails: what it cannot remove, a later command will. */
  remove: () => void;
  /** Leaves what is at the path for good. */
  keep: () => void;
}

const NOTE = /^\.temporary-([0-9a-f]{12})-(\d+)-[0-9a-f]{12}$/;
/** A note cannot make Carryon delete a file that is not named as one of its own. */
const OURS = /^\.carryon[-.]/;
/** Whether a process on another machine or in a sandbox lives cannot be asked, so it gets this long. */
const UNKNOWN_OWNER_MS = 24 * 3_600_000;

let notesFolder: string | undefined;

/** Equal for processes that can see each other's ids. */
function processSpace(): string {
  const namespace = statOf("/proc/self/ns/pid") ? readlinkSync("/proc/self/ns/pid") : "";
  return sha256(`${hostname()} ${namespace}`).slice(0, 12);
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) !== "ESRCH";
  }
}

const ageOf = (path: string): number =>
  Math.abs(Date.now() - (lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0));

function attempt(work: () => void): void {
  try {
    work();
  } catch {
    // Tidying up must not fail the command, as it would on a read-only disk.
  }
}

function removeNoted(path: string, note: string | undefined): void {
  // A temporary database has side files.
  for (const ending of ["", "-journal"]) rmSync(path + ending, { force: true, recursive: true });
  if (note !== undefined) rmSync(note, { force: true });
}

/** Removes what killed commands left, and from now on notes this process's temporary files in `folder`. */
export function trackTemporaryFilesIn(folder: string): void {
  notesFolder = folder;
  for (const { name } of entriesOf(folder)) {
    const [, space, pid] = NOTE.exec(name) ?? [];
    if (space === undefined) continue;
    const note = join(folder, name);
    attempt(() => {
      if (space === processSpace() ? isRunning(Number(pid)) : ageOf(note) < UNKNOWN_OWNER_MS) return;
      const noted = asObject(tryParse(readText(note) ?? ""));
      const path = asString(noted.path) ?? "";
      if (!OURS.test(basename(path))) rmSync(note);
      else if (ageOf(path) >= (asNumber(noted.staleMs) ?? 0)) removeNoted(path, note);
    });
  }
}

/**
 * Call it before anything is made at `path`. With `staleMs`, as for a lock, the path may have become another
 * process's, so a later command removes only what is that old.
 */
export function temporary(path: string, staleMs?: number): Temporary {
  const note = notesFolder && join(notesFolder, `.temporary-${processSpace()}-${process.pid}-${randomHex(6)}`);
  attempt(() => {
    if (notesFolder === undefined || note === undefined) return;
    mkdirSync(notesFolder, { recursive: true, mode: 0o700 });
    writeFileSync(note, JSON.stringify({ path: resolve(path), staleMs }), { mode: 0o600 });
  });
  return {
    path,
    remove: () => attempt(() => removeNoted(path, note)),
    keep: () => attempt(() => note !== undefined && rmSync(note, { force: true })),
  };
}

/** A free name in a folder. No agent's pattern matches it, so none picks up a half-written session. */
export const temporaryIn = (folder: string): Temporary => temporary(join(folder, `.carryon-${randomHex(6)}.tmp`));

/** Whether a path with forward slashes is, or lies in, a name from `temporaryIn`. */
export const isTemporary = (path: string): boolean => /(?:^|\/)\.carryon-[0-9a-f]+\.tmp(?:\/|$)/.test(path);

/** Makes a private folder. */
export function temporaryFolderIn(parent: string): Temporary {
  const folder = temporaryIn(parent);
  try {
    mkdirSync(folder.path, 0o700);
    return folder;
  } catch (error) {
    folder.remove();
    throw error;
  }
}
