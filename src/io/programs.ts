import { delimiter, dirname, join, resolve } from "node:path";
import which from "which";
import type { Machine } from "./machine.ts";
import { readText, statOf } from "./read-files.ts";

/** Where a program is on the machine's PATH. */
export function findProgram(name: string, { env }: Pick<Machine, "env">): string | undefined {
  // A folder at a time, since `which` would also look in the current folder, which may be anyone's clone.
  for (const entry of (env.PATH ?? env.Path ?? "").split(delimiter)) {
    // Windows allows quotes around a folder.
    const folder = entry.replace(/^"(.*)"$/, "$1");
    const path = folder && which.sync(resolve(folder, name), { pathExt: env.PATHEXT, nothrow: true });
    if (path) return path;
  }
  return undefined;
}

/** Only cmd can start one. It ends a command at a line break, and acts on `%` and `&` in the arguments. */
export const isBatchFile = (program: string): boolean => /\.(cmd|bat)$/i.test(program);

/** The last line of the batch file that npm makes for a package's command: Node's flags, if it runs Node, and the file. */
const NPM_SHIM = /(?:^|"%_prog%" ([^"\r\n]*))"%dp0%\\([^"\r\n]+)" +%\*\s*$/m;

/**
 * The words that start a program that `findProgram` found. On Windows npm installs a batch file, and this gives what
 * that would start, so that the arguments arrive as they are.
 */
export function directCommand(program: string, machine: Pick<Machine, "env">): [string, ...string[]] {
  const text = isBatchFile(program) ? (readText(program) ?? "") : "";
  const [, flags, file] = NPM_SHIM.exec(text) ?? [];
  if (file === undefined || /^@SET /m.test(text)) return [program];
  const target = join(dirname(program), ...file.split("\\"));
  if (flags === undefined) return /\.exe$/i.test(target) ? [target] : [program];
  const beside = join(dirname(program), "node.exe");
  const node = text.includes('"_prog=node"') && (statOf(beside) ? beside : findProgram("node", machine));
  return node && !isBatchFile(node) ? [node, ...flags.split(" ").filter(Boolean), target] : [program];
}

/** One argument as a POSIX shell needs it typed. */
export const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
