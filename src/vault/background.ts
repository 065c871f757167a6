// Pushes that nobody waits for. A hook asks for one after each turn, and one process at a time does them.
import { spawn } from "node:child_process";
import { readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Machine } from "../io/machine.ts";
import { readText, statOf } from "../io/read-files.ts";
import { createIfAbsent, removeQuietly } from "../io/write-files.ts";
import { autoVaults, type VaultSettings, vaultFolder } from "../sessions/vaults.ts";
import { dataFolder } from "../sessions/workspace.ts";

/** A lock that was not renewed for this long is of a process that hangs, or whose id another program now has. */
const STALE_MS = 10 * 60_000;

const pathOf = (machine: Machine, name: string): string => join(vaultFolder(machine), name);

function isHeld(lock: string): boolean {
  try {
    if (Date.now() - (statOf(lock)?.mtimeMs ?? 0) > STALE_MS) return false;
    process.kill(Number(readFileSync(lock, "utf8")) || process.pid, 0);
    return true;
  } catch {
    return false;
  }
}

function takeLock(lock: string): boolean {
  if (statOf(lock) && !isHeld(lock)) removeQuietly(lock);
  return createIfAbsent(lock, String(process.pid));
}

/** Returns at once. `script` is Carryon's own. Does nothing unless a vault was added with `--auto`. */
export function requestBackgroundPush(machine: Machine, script: string): void {
  if (autoVaults(machine).length === 0) return;
  writeFileSync(pathOf(machine, "push.wanted"), "", { mode: 0o600 });
  if (isHeld(pathOf(machine, "push.lock"))) return;
  const env = { ...machine.env, CARRYON_HOME: dataFolder(machine) };
  const options = { cwd: vaultFolder(machine), env, detached: true, stdio: "ignore", windowsHide: true } as const;
  spawn(process.execPath, [script, "push", "--background"], options)
    .on("error", () => {})
    .unref();
}

/** Runs `work` until no more is asked for, unless another process does. Two at once would only send something twice. */
export async function whileRequested(machine: Machine, work: () => Promise<void>): Promise<void> {
  const [wanted, lock] = [pathOf(machine, "push.wanted"), pathOf(machine, "push.lock")];
  // The request is looked for after the lock is freed, so that none is missed.
  while (statOf(wanted) && takeLock(lock)) {
    const renewal = setInterval(() => statOf(lock) && utimesSync(lock, new Date(), new Date()), STALE_MS / 10);
    try {
      removeQuietly(wanted);
      await work();
    } finally {
      clearInterval(renewal);
      removeQuietly(lock);
    }
  }
}

/** Why the last push failed, for `vault list`: a background push has nowhere else to say it. */
export const lastFailure = (machine: Machine, { id }: VaultSettings): string | undefined =>
  readText(pathOf(machine, `${id}.failure`));

export function setLastFailure(machine: Machine, { id }: VaultSettings, message: string | undefined): void {
  const path = pathOf(machine, `${id}.failure`);
  if (message === undefined) removeQuietly(path);
  else writeFileSync(path, message, { mode: 0o600 });
}
