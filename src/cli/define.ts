import type { Command } from "commander";
import { type Machine, thisMachine } from "../io/machine.ts";
import { oneLine } from "../log/text.ts";
import { splitCitation } from "./citations.ts";
import { explainUsageError } from "./usage-errors.ts";
import { usageError } from "./usage.ts";

/** What a command's `run` receives. */
export interface CommandInput<Options> {
  args: string[];
  options: Options & { json?: boolean };
  machine: Machine;
  /** The event, where the session was given as `SESSION/EVENT`. */
  cited?: string;
  /** What came after `--`, for a command that `passesFlags`. */
  passed?: string[];
}

/** A command's module. `run` returns the exit code, or nothing for success. */
interface CommandModule {
  run(call: CommandInput<never>): Promise<number | void> | number | void;
}

type Example = [line: string, purpose?: string];

interface CommandDefinition {
  /** The name and arguments, as in `show <session>`. */
  usage: string;
  summary: string;
  examples: [Example, ...Example[]];
  /** The names that an argument may be, for completion. The command checks them itself. */
  choices?: Record<string, readonly string[]>;
  /** Flags that would do nothing without another, as in `{ "--follow": "--event" }`. */
  needs?: Record<string, string>;
  /** Its output has a protocol of its own, so it takes no `--json`. */
  speaksProtocol?: boolean;
  /** What follows `--` is for the program that it starts. */
  passesFlags?: boolean;
  /** Loads the code only when the command is run, which keeps every other command quick to start. */
  load(): Promise<CommandModule>;
}

const COLUMNS = 80;

const SESSION_HELP =
  "A session is Carryon's id, its agent's id, a unique prefix of either, `last`,\nor the path of a session file or a bundle.";

/** Each purpose beside its command or, if any would not fit there, above it. */
function exampleLines(examples: Example[]): string[] {
  const column = Math.max(...examples.map(([line, purpose]) => (purpose ? line.length : 0))) + 2;
  const beside = examples.map(([line, purpose]) => (purpose ? `  ${line.padEnd(column)}# ${purpose}` : `  ${line}`));
  if (beside.every((line) => line.length <= COLUMNS)) return beside;
  return examples.flatMap(([line, purpose]) => [...(purpose ? [`  # ${purpose}`] : []), `  ${line}`]);
}

function checkDependentFlags(command: Command, needs: Record<string, string>): void {
  const isGiven = (flag: string): boolean =>
    command.options.some(
      (option) => option.long === flag && command.getOptionValueSource(option.attributeName()) === "cli",
    );
  for (const [flag, needed] of Object.entries(needs)) {
    if (isGiven(flag) && !isGiven(needed)) {
      throw usageError(`${flag} goes with ${needed}.`, `Add ${needed}, or leave out ${flag}.`);
    }
  }
}

/** Commander drops the `--`, and gives what follows it as the last arguments. */
function takePassedFlags(command: Command): string[] {
  const { argv } = process;
  const dashes = argv.findIndex((word, at) => word === "--" && argv.length - at - 1 <= command.args.length);
  const passed = dashes < 0 ? [] : command.args.splice(command.args.length - (argv.length - dashes - 1));
  const extra = command.args[command.registeredArguments.length];
  if (extra === undefined || command.registeredArguments.at(-1)?.variadic) return passed;
  const remedy = "Put a message in quotes after --prompt, and the agent's own flags after `--`.";
  throw usageError(`\`${command.name()}\` cannot place the argument "${oneLine(extra, 60)}".`, remedy);
}

function commandInputOf(command: Command, passed?: string[]): CommandInput<object> {
  const machine = thisMachine();
  const call: CommandInput<object> = { args: [...command.args], options: command.opts(), machine, passed };
  const [first] = command.registeredArguments;
  for (const [index, word] of command.args.entries()) {
    if (first?.name() !== "session" || (index > 0 && !first.variadic)) break;
    ({ session: call.args[index], event: call.cited } = splitCitation(word, machine.cwd));
  }
  return call;
}

/** Adds a command. Chain its options onto the result. */
export function defineCommand(program: Command, definition: CommandDefinition): Command {
  const { usage, summary, examples, choices = {}, needs = {} } = definition;
  const footer = usage.includes("session") ? ["", SESSION_HELP] : [];
  const command: Command = program
    .command(usage)
    .description(summary)
    .addHelpText("after", () => ["", "Examples:", ...exampleLines(examples), ...footer].join("\n"))
    .exitOverride((error): never => {
      throw explainUsageError(error, command, examples[0][0]);
    });
  for (const argument of command.registeredArguments) argument.argChoices = choices[argument.name()]?.slice();
  if (!definition.speaksProtocol) command.option("--json", "print one JSON object");
  if (definition.passesFlags) command.allowExcessArguments();
  return command.action(async () => {
    const passed = definition.passesFlags ? takePassedFlags(command) : undefined;
    checkDependentFlags(command, needs);
    const runnable = await definition.load();
    const input = commandInputOf(command, passed);
    const [{ trackTemporaryFilesIn }, { dataFolder }] = await Promise.all([
      import("../io/temporary-files.ts"),
      import("../sessions/workspace.ts"),
    ]);
    trackTemporaryFilesIn(dataFolder(input.machine));
    process.exitCode = (await runnable.run(input as CommandInput<never>)) ?? 0;
  });
}
