import type { ChildProcess, StdioOptions } from "node:child_process";
import { constants } from "node:os";
import { errorCode } from "../io/file-errors.ts";
import type { Machine } from "../io/machine.ts";
import { directCommand, findProgram, isBatchFile, shellWord } from "../io/programs.ts";
import { typedCommand } from "../io/typed-command.ts";
import { CarryonError } from "../log/errors.ts";
import { dataFolder } from "../sessions/workspace.ts";

const launchError = (program: string, cause: string, remedy: string): CarryonError =>
  new CarryonError({ code: "launch_failed", message: `Cannot start ${program}: ${cause}.`, remedy });

const noSuchProgram = (program: string): CarryonError =>
  launchError(program, "there is no such program", "Check its name, and that it is on the PATH.");

/** Left to itself, Windows would prefer a program of that name in the project, which may be anyone's clone. */
function windowsCommand(program: string, args: string[], machine: Machine): string[] {
  const found = /[\\/]/.test(program) ? program : findProgram(program, machine);
  if (found === undefined) throw noSuchProgram(program);
  const direct = directCommand(found, machine);
  // A batch file parses its arguments a second time, where a quote in one exposes the rest.
  const isAltered = args.some((arg) => /[\r\n]/.test(arg)) || /".*[&|<>^]/.test(args.join(" "));
  if (!isBatchFile(direct[0]) || !isAltered) return [...direct, ...args];
  throw launchError(
    program,
    `${found} is a batch file, which cannot be given a line break, or a quote and then one of & | < > ^`,
    "Leave those out, or install it with npm or as an .exe.",
  );
}

/** `exited` gives the program's exit code. */
export async function startProgram(
  [program = "", ...args]: string[],
  cwd: string,
  machine: Machine,
  stdio: StdioOptions,
): Promise<{ child: ChildProcess; exited: Promise<number> }> {
  const [file = program, ...words] =
    machine.platform === "win32" ? windowsCommand(program, args, machine) : [program, ...args];
  // It quotes the arguments of a batch file for cmd. Otherwise it is Node's own.
  const { default: spawn } = await import("cross-spawn");
  const child = spawn(file, words, { cwd, env: { ...machine.env, PWD: cwd }, stdio });
  const exited = new Promise<number>((resolve, reject) => {
    child.on("exit", (code, signal) => resolve(code ?? 128 + (signal ? constants.signals[signal] : 0)));
    child.on("error", (error) => {
      const remedy = `Run it yourself in ${cwd}: ${typedCommand([program, ...args], machine)}`;
      reject(errorCode(error) === "ENOENT" ? noSuchProgram(program) : launchError(program, error.message, remedy));
    });
  });
  return { child, exited };
}

/** Hands the terminal to a program, and returns its exit code. `input` takes the place of its stdin. */
export async function launch(command: string[], cwd: string, machine: Machine, input?: string): Promise<number> {
  const stdin = input === undefined ? "inherit" : "pipe";
  const { child, exited } = await startProgram(command, cwd, machine, [stdin, "inherit", "inherit"]);
  // A program that ends without reading it says why itself.
  child.stdin?.on("error", () => {}).end(input);
  // The terminal sends Ctrl-C to both of us, and it is meant for the agent.
  process.on("SIGINT", () => {});
  for (const signal of ["SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
  return exited;
}

/** How another program can run this Carryon on this archive, or undefined if plain `carryon` does. */
export function invocation(machine: Machine): string | undefined {
  const { CARRYON_HOME, npm_command } = machine.env;
  // Under npx, `carryon` is on the path only until the command ends.
  const isOnPath = npm_command !== "exec" && findProgram("carryon", machine) !== undefined;
  const script = process.argv[1] ?? "";
  // Windows' shells share no way to set a variable, or to call a quoted program. The agent inherits CARRYON_HOME.
  if (machine.platform === "win32")
    return isOnPath ? undefined : typedCommand(["node", script], { ...machine, env: {} });
  if (isOnPath && !CARRYON_HOME) return undefined;
  const words = isOnPath ? ["carryon"] : [process.execPath, script];
  return (CARRYON_HOME ? `CARRYON_HOME=${shellWord(dataFolder(machine))} ` : "") + words.map(shellWord).join(" ");
}
