import { posix } from "node:path";
import { fileEffectsOf, simpleCommands } from "../../../context/shell.ts";
import { append } from "../../../log/lists.ts";
import type { Action } from "../../../log/types.ts";

const RUNNERS = new Set(["sudo", "env", "time", "command", "npx", "bunx", "pnpx", "uvx"]);
/** Programs that rewrite the files they are given, each with the words that make it do so. */
const REWRITERS: [program: RegExp, when?: RegExp][] = [
  [/^(black|isort|rustfmt)$/],
  [/^(prettier|biome|eslint|oxlint|ruff|rubocop|stylelint)$/, /^(--write|--fix|-w)$/],
  [/^(gofmt|goimports|shfmt)$/, /^-w$/],
  [/^clang-format$/, /^-i$/],
  [/^ruff$/, /^format$/],
];
const NEEDS_A_CLOSER_LOOK =
  /\b(cd|pushd|git|sudo|env|time|command|black|isort|prettier|biome|\w+lint|ruff|rubocop|\w+fmt|goimports|clang-format)\s/;
const SUBSHELL = /(\(\s*cd\s[^()]*\))/;

const isRooted = (path: string): boolean => /^([/~]|[A-Za-z]:)/.test(path);
/** The words that are plain paths, unquoted. Only the shell knows what `$DIR` or `*.js` stands for. */
const pathsAmong = (words: string[]): string[] => fileEffectsOf(`touch ${words.join(" ")}`).at(-1)?.paths ?? [];

function rewrittenBy([program = "", ...words]: string[]): string[] {
  const end = words.findIndex((word) => /^\d?[<>]/.test(word));
  const args = end === -1 ? words : words.slice(0, end);
  if (program === "git") {
    const [verb = "", ...rest] = args;
    if (rest.some((word) => /^(--staged|--cached|--dry-run)$/.test(word))) return [];
    // Without the dashes, what follows `checkout` may be a branch.
    if (verb === "checkout") return rest.includes("--") ? pathsAmong(rest.slice(rest.indexOf("--") + 1)) : [];
    return ["restore", "rm", "mv"].includes(verb) ? pathsAmong(rest) : [];
  }
  const rewrites = REWRITERS.some(
    ([name, when]) => name.test(program) && (!when || args.some((word) => when.test(word))),
  );
  if (!rewrites || args.some((word) => /^--(check|diff)/.test(word))) return [];
  const operands = args.filter((_word, index) => !args[index - 1]?.startsWith("--config"));
  return pathsAmong(operands).filter((path) => /\.\w+$/.test(path));
}

/** `start` is relative to the session's folder. After a `cd` to an unknown place, only absolute paths are known. */
function effectsFrom(start: string | undefined, command: string): { actions: Action[]; folder: string | undefined } {
  let folder = start;
  const placed = (path: string): string[] => {
    if (isRooted(path) || folder === "") return [path];
    return folder === undefined ? [] : [posix.join(folder, path)];
  };
  const actions: Action[] = [];
  for (const typed of simpleCommands(command)) {
    const words = typed.slice(
      Math.max(
        0,
        typed.findIndex((word) => !RUNNERS.has(word) && !/^\w+=/.test(word)),
      ),
    );
    if (words[0] === "cd" || words[0] === "pushd" || words[0] === "popd") {
      [folder] = pathsAmong(words.slice(1, 2)).flatMap(placed);
      continue;
    }
    const effects: Action[] = [
      ...fileEffectsOf(words.join(" ")),
      { kind: "edit", paths: rewrittenBy(words), inferred: true },
    ];
    for (const effect of effects) {
      const paths = effect.paths?.flatMap(placed) ?? [];
      if (paths.length > 0) actions.push({ ...effect, paths });
    }
  }
  return { actions, folder };
}

/** A shell command's actions: the command itself, then the reads and writes that its text shows. */
export function shellActions(command: string, workdir = ""): Action[] {
  const actions: Action[] = [{ kind: "shell", command }];
  if (workdir === "" && !NEEDS_A_CLOSER_LOOK.test(command)) return [...actions, ...fileEffectsOf(command)];
  let folder: string | undefined = workdir;
  // A here-document may hold anything, so a command with one is not cut at its brackets.
  for (const [index, piece] of (command.includes("<<") ? [command] : command.split(SUBSHELL)).entries()) {
    const effects = effectsFrom(folder, piece);
    append(actions, effects.actions);
    if (index % 2 === 0) folder = effects.folder;
  }
  return actions;
}
