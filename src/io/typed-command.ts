// Spells a command for a person or a model to type. On Windows nothing tells for sure whether the shell is cmd or
// PowerShell, since each inherits the other's variables, so the spelling suits both wherever one can.
import type { Machine } from "./machine.ts";
import { shellWord } from "./programs.ts";

// PowerShell also takes typographic quotes for quotes.
export const powerShellWord = (word: string): string => `'${word.replace(/['‘’‚‛]/g, "$&$&")}'`;

const BARE_ON_WINDOWS = /^[\w+=:./-]+$/;
/** What one of the shells acts on even between double quotes. */
const UNQUOTABLE = /["“”„$`]|%.*%|\\$|^$/;
/** PowerShell's `pushd` takes these for wildcards. */
const WILDCARDS = /[[\]]/;

const windowsWord = (word: string): string => (BARE_ON_WINDOWS.test(word) ? word : `"${word}"`);

/** `folder` is entered first. On Windows that takes a line of its own: cmd has no `;`, and PowerShell 5.1 no `&&`. */
export function typedCommand(
  words: string[],
  { platform, env }: Pick<Machine, "platform" | "env">,
  folder?: string,
): string {
  const isGitBash = env.MSYSTEM !== undefined && env.SHELL !== undefined;
  if (platform !== "win32" || isGitBash) {
    return (folder === undefined ? "" : `cd ${shellWord(folder)} && `) + words.map(shellWord).join(" ");
  }
  const suitsBoth = BARE_ON_WINDOWS.test(words[0] ?? "") && !words.some((word) => UNQUOTABLE.test(word));
  const command = suitsBoth ? words.map(windowsWord).join(" ") : ["&", ...words.map(powerShellWord)].join(" ");
  if (folder === undefined) return command;
  // Unlike cmd's `cd`, `pushd` also changes the drive, and enters a network share.
  return UNQUOTABLE.test(folder.replace(/\\$/, "")) || WILDCARDS.test(folder)
    ? `Set-Location -LiteralPath ${powerShellWord(folder)}; if ($?) { ${command} }`
    : `pushd "${folder}"\n${command}`;
}
