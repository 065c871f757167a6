import type { Argument, Command, Option } from "commander";
import type { Machine } from "../../io/machine.ts";
import { oneLine } from "../../log/text.ts";
import { print, terminalSafe } from "../terminal.ts";
import type { Completion, Completions } from "./values.ts";

/** No shell needs these quoted. An imported session's id or agent can be anything, and is then not offered. */
const PLAIN_WORD = /^[\p{L}\p{M}\p{N}_.-]+$/u;

const takesValue = ({ required, optional }: Option): boolean => required || optional;

const optionOf = (command: Command, word = ""): Option | undefined =>
  command.options.find(({ long, short }) => word === long || word === short);

/** `--in=co` as two words. Bash has already split it into three, and the other shells not at all. */
function splitFlagValues(words: string[]): string[] {
  return words.flatMap((word, index) => {
    if (word === "=" && words[index - 1]?.startsWith("--")) return index === words.length - 1 ? [""] : [];
    return /^(--[\w-]+)=(.*)$/s.exec(word)?.slice(1) ?? [word];
  });
}

const commandsOf = (program: Command): Completion[] =>
  program
    .createHelp()
    .visibleCommands(program)
    .map((command) => [command.name(), command.description()]);

const flagsOf = (command: Command): Completion[] =>
  command
    .createHelp()
    .visibleOptions(command)
    .map(({ long = "", description }) => [long, description]);

/** What an option or an argument takes: its choices, or else whatever its placeholder stands for. */
async function valuesOf(
  taker: Option | Argument,
  command: Command,
  typed: string,
  machine: Machine,
): Promise<Completions> {
  if (taker.argChoices) return taker.argChoices.map((name) => [name]);
  const placeholder = "flags" in taker ? (/<(.+)>/.exec(taker.flags)?.[1] ?? "") : taker.name();
  if (["file", "path", "command"].includes(placeholder)) return "files";
  if (placeholder === "dir") return "folders";
  const isFilter = "flags" in taker && taker.long === "--agent" && !!optionOf(command, "--here");
  return (await import("./values.ts")).valuesFor(isFilter ? "source" : placeholder, typed, machine);
}

function completionsFor(
  program: Command,
  before: string[],
  typed: string,
  machine: Machine,
): Completions | Promise<Completions> {
  const [name, ...words] = before;
  if (name === undefined) return typed.startsWith("-") ? flagsOf(program) : commandsOf(program);
  if (name === "help") return words.length === 0 ? commandsOf(program) : [];
  const command = program.commands.find((each) => each.name() === name);
  if (!command) return [];

  let waiting: Option | undefined;
  let position = 0;
  let takesFlags = true;
  for (const word of words) {
    const option = takesFlags ? optionOf(command, word) : undefined;
    if (waiting) waiting = undefined;
    else if (option) waiting = takesValue(option) ? option : undefined;
    else if (word === "--") takesFlags = false;
    else position++;
  }
  if (waiting) return valuesOf(waiting, command, typed, machine);
  const last = command.registeredArguments.at(-1);
  const argument = command.registeredArguments[position] ?? (last?.variadic ? last : undefined);
  if (takesFlags && (typed.startsWith("-") || !argument)) return flagsOf(command);
  return argument ? valuesOf(argument, command, typed, machine) : [];
}

/** Tells a shell what may follow. The last of the words is the one that is being typed. */
export async function printCompletions(program: Command, words: string[], machine: Machine): Promise<void> {
  const before = splitFlagValues(words);
  const typed = before.pop() ?? "";
  const offers = await completionsFor(program, before, typed, machine);
  if (typeof offers === "string") return print(offers);
  const lines = offers
    .filter(([word]) => word.startsWith(typed) && PLAIN_WORD.test(word))
    .map(([word, description]) => (description ? `${word}\t${terminalSafe(oneLine(description, 70))}` : word));
  print("words", ...lines);
}
