// Pauses and ends a program that we started. An agent's command is often a script that starts the real program.
import { type ChildProcess, spawnSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const GRACE_MS = 5000;

function processTable(): { pid: number; parent: number; group: number }[] {
  const { stdout } = spawnSync("ps", ["-A", "-o", "pid=,ppid=,pgid=,stat="], { encoding: "utf8" });
  const rows = Array.from((stdout ?? "").matchAll(/^\s*(\d+)\s+(\d+)\s+(\d+)\s+[^Z\s]/gm));
  return rows.map(([, pid, parent, group]) => ({ pid: Number(pid), parent: Number(parent), group: Number(group) }));
}

/**
 * `pid` and its descendants in its process group, parents first. One that left the group, such as a service that other
 * terminals share, is not ours to signal. Empty where there is no `ps`, as on Windows.
 */
export function processTree(pid: number): number[] {
  const table = process.platform === "win32" ? [] : processTable();
  const tree = table.filter((row) => row.pid === pid);
  for (const { pid: parent, group } of tree)
    tree.push(...table.filter((row) => row.parent === parent && row.group === group));
  return tree.map((row) => row.pid);
}

/** For where `processTree` is empty. On Windows, killing a shell alone would leave its command running. */
export function killChild(child: ChildProcess): void {
  if (process.platform === "win32" && child.pid !== undefined && child.exitCode === null) {
    const taskkill = join(process.env.SystemRoot ?? "C:\\Windows", "System32", "taskkill.exe");
    spawnSync(taskkill, ["/pid", String(child.pid), "/t", "/f"], { stdio: "ignore", windowsHide: true });
  }
  child.kill();
}

export function signalAll(pids: number[], signal: NodeJS.Signals): void {
  for (const pid of pids) {
    try {
      process.kill(pid, signal);
    } catch {
      // It has ended by itself.
    }
  }
}

/** Asks the processes to end, paused or not, and kills those that have not after five seconds. */
export async function endAll(pids: number[]): Promise<void> {
  signalAll(pids, "SIGTERM");
  signalAll(pids, "SIGCONT");
  let left = pids;
  for (const deadline = performance.now() + GRACE_MS; left.length > 0 && performance.now() < deadline; ) {
    await sleep(100);
    const running = new Set(processTable().map(({ pid }) => pid));
    left = left.filter((pid) => running.has(pid));
  }
  signalAll(left, "SIGKILL");
}
