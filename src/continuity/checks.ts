import { type ChildProcess, spawn } from "node:child_process";
import type { Machine } from "../io/machine.ts";
import { killChild } from "../io/process-tree.ts";
import { tailOf } from "../log/text.ts";
import { isApproved, readProjectConfig } from "./project-config.ts";

export interface CheckResult {
  command: string;
  exitCode: number;
  /** The end of what a failed check printed. */
  output?: string;
}

export interface CheckOptions {
  starting?: (command: string) => void;
  /** Ends the running check, and all that it started. */
  signal?: AbortSignal;
}

const KEPT_OUTPUT = 8000;
// As `timeout` and the shells report them.
const TIMED_OUT = 124;
const NOT_STARTED = 127;
/** How long to wait for the output of a check that has ended, which a server that it left behind may hold open. */
const DRAIN_MS = 300;

function killProcessGroup(child: ChildProcess, { platform }: Machine): void {
  try {
    if (child.pid !== undefined && platform !== "win32") process.kill(-child.pid, "SIGKILL");
    else killChild(child);
  } catch {
    // It has just ended by itself.
  }
}

function runCheck(
  machine: Machine,
  root: string,
  command: string,
  seconds: number,
  signal?: AbortSignal,
): Promise<CheckResult> {
  const detached = machine.platform !== "win32";
  const child = spawn(command, {
    cwd: root,
    env: machine.env,
    shell: true,
    detached,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const stop = (): void => killProcessGroup(child, machine);
  let output = "";
  let timedOut = false;
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text: string) => {
      output += text;
      // Cut at the start of a line, because no rule recognises half a key.
      if (output.length > KEPT_OUTPUT) output = tailOf(output, KEPT_OUTPUT).replace(/^.*\n|^\S*/, "");
    });
  }
  const timer = setTimeout(() => {
    timedOut = true;
    stop();
  }, seconds * 1000);
  signal?.addEventListener("abort", stop);
  return new Promise((resolve) => {
    const finish = (exitCode: number, problem?: string): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", stop);
      resolve({
        command,
        exitCode,
        output: exitCode === 0 ? undefined : problem ? `Error: ${problem}\n${output}` : output,
      });
    };
    child.on("error", (error) => finish(NOT_STARTED, error.message));
    child.on("exit", () =>
      setTimeout(() => [child.stdout, child.stderr].forEach((pipe) => pipe.destroy()), DRAIN_MS).unref(),
    );
    child.on("close", (code) => (timedOut ? finish(TIMED_OUT, `stopped after ${seconds} s`) : finish(code ?? 1)));
  });
}

/** Runs the project's checks that the user has approved, one after another, and names the others. */
export async function runChecks(
  machine: Machine,
  root: string,
  { starting, signal }: CheckOptions = {},
): Promise<{ checks: CheckResult[]; unapproved: string[] }> {
  const { checks: commands, timeout } = readProjectConfig(root);
  const unapproved = commands.filter((command) => !isApproved(machine, root, command));
  const checks: CheckResult[] = [];
  for (const command of commands.filter((text) => !unapproved.includes(text))) {
    starting?.(command);
    checks.push(await runCheck(machine, root, command, timeout, signal));
    signal?.throwIfAborted();
  }
  return { checks, unapproved };
}
