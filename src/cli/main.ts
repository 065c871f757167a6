import { setFlagsFromString } from "node:v8";
import { CommanderError } from "commander";
import { CarryonError, messageOf } from "../log/errors.ts";
import { runProgram } from "./program.ts";
import { printError, printJson } from "./terminal.ts";

const args = process.argv.slice(2);

function asCarryonError(error: unknown): CarryonError {
  if (error instanceof CarryonError) return error;
  return new CarryonError({
    code: "internal",
    message: `Carryon failed unexpectedly: ${messageOf(error)}`,
    remedy: "This is a bug. Please report it, with the trace that CARRYON_DEBUG=1 prints.",
  });
}

function fail(error: unknown): void {
  // Commander has already printed the help or the version.
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
    return;
  }
  const { code, message, remedy } = asCarryonError(error);
  const ownArgs = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  if (ownArgs.includes("--json")) printJson({ error: { code, message, remedy } });
  else printError(message, remedy);
  if (process.env.CARRYON_DEBUG && error instanceof Error) process.stderr.write(`${error.stack}\n`);
  process.exitCode = code === "usage" ? 2 : 1;
}

for (const output of [process.stdout, process.stderr]) {
  output.on("error", (error: NodeJS.ErrnoException) => {
    // A reader such as `head` has seen enough, which is no failure.
    if (error.code === "EPIPE") process.exit();
    if (output === process.stdout) printError(`Cannot write the output: ${error.message}`, "Check where it is going.");
    process.exit(1);
  });
}

// A list ends before optimised code would pay off, and it keeps most of what it allocates, which a small young
// generation would copy many times. The flags are set once the command is loaded, because V8 refuses a code cache that
// was made under other flags. A later Node may have dropped one, and would print an error.
if (args[0] === "list" && Number.parseInt(process.versions.node, 10) <= 24)
  import("./commands/list.ts").then(
    () => setFlagsFromString("--no-opt --semi-space-growth-factor=16"),
    () => {},
  );

runProgram(args).catch(fail);
