import { spawnSync } from "node:child_process";
import type { Machine } from "../../../io/machine.ts";
import { directCommand, findProgram, isBatchFile } from "../../../io/programs.ts";

export interface ProgramRun {
  /** It exited with 0. Some importers do that when they import nothing, so check what they print too. */
  succeeded: boolean;
  stdout: string;
  stderr: string;
}

interface RunOptions {
  cwd?: string;
  /** Added to the machine's. */
  env?: Machine["env"];
  timeout?: number;
  /** With `pipe`, the call also waits for any background process that the program leaves holding its output. */
  output?: "pipe" | "ignore";
}

/** Runs an agent's own program, such as its importer, with no terminal. Undefined if it is not on the PATH. */
export function runProgram(
  [name = "", ...args]: string[],
  machine: Machine,
  { cwd = machine.home, env = {}, timeout = 120_000, output = "pipe" }: RunOptions = {},
): ProgramRun | undefined {
  const found = findProgram(name, machine);
  if (!found) return undefined;
  const [program, ...first] = directCommand(found, machine);
  const shell = isBatchFile(program);
  const word = (text: string): string => (shell ? `"${text}"` : text);
  const options = { cwd, env: { ...machine.env, ...env }, shell, timeout, encoding: "utf8" } as const;
  const { status, stdout, stderr, error } = spawnSync(word(program), [...first, ...args].map(word), {
    ...options,
    windowsHide: true,
    stdio: ["ignore", output, output],
  });
  return { succeeded: status === 0, stdout: stdout ?? "", stderr: stderr || (error?.message ?? "") };
}
