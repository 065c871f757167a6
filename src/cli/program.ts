import { fileURLToPath } from "node:url";
import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { thisMachine } from "../io/machine.ts";
import { defineArchive } from "./groups/archive.ts";
import { defineContinuity } from "./groups/continuity.ts";
import { defineExchange } from "./groups/exchange.ts";
import { defineExplain } from "./groups/explain.ts";
import { defineModels } from "./groups/models.ts";
import { defineSessions } from "./groups/sessions.ts";
import { defineSetup } from "./groups/setup.ts";
import { defineTeam } from "./groups/team.ts";
import { defineVault } from "./groups/vault.ts";
import { explainUsageError, unknownCommand } from "./usage-errors.ts";
import { isInteractive } from "./terminal.ts";

const GROUPS = [
  defineSessions,
  defineArchive,
  defineVault,
  defineExchange,
  defineExplain,
  defineContinuity,
  defineModels,
  defineTeam,
  defineSetup,
];

/** `targets` are the agents that the help of `continue` lists. No group after that of `wanted` is defined. */
export function createProgram(targets: string[] = [], wanted?: string): Command {
  const program: Command = new Command("carryon")
    .description("Continue an AI session in another agent or on another model.\nWith no command, choose from a list.")
    .version(manifest.version, "-V, --version", "print the version")
    .helpOption("-h, --help", "print help")
    .enablePositionalOptions()
    .showSuggestionAfterError(false)
    .exitOverride((error): never => {
      throw explainUsageError(error, program);
    })
    .configureOutput({ outputError: () => {} })
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .addHelpText("after", () => {
      const manual = fileURLToPath(new URL("../README.md", import.meta.url));
      return `\nStart with \`carryon continue --in codex\`. Each command has --help and examples.\nThe manual: ${manual}`;
    });
  for (const defineGroup of GROUPS) {
    if (!program.commands.some((command) => command.name() === wanted)) defineGroup(program, targets);
  }
  return program.helpCommand("help [command]", "Print a command's help");
}

export async function runProgram(args: string[]): Promise<void> {
  const [first, second, ...rest] = args;
  if (first === undefined && isInteractive()) {
    const { run } = await import("./commands/continue.ts");
    process.exitCode = await run({ args, options: { launch: true }, machine: thisMachine() });
    return;
  }
  // Loading the agents would slow every other command's help and completion.
  const targets = args.includes("continue")
    ? (await import("./agent-names.ts")).DESTINATIONS.map(({ name }) => name)
    : [];
  const program = createProgram(targets, first);
  // What the scripts of `carryon completion` call. Its words are a line that is still being typed, so none is parsed.
  if (first === "__complete")
    return (await import("./completion/complete.ts")).printCompletions(program, args.slice(1), thisMachine());
  // Commander would print the whole help, and not say what is wrong.
  if (first === "help" && second && !["help", ...program.commands.map((each) => each.name())].includes(second)) {
    throw unknownCommand(second, program);
  }
  await program.parseAsync(first === "--json" && second ? [second, first, ...rest] : args, { from: "user" });
}
