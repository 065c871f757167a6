import { escapeRegExp } from "../log/text.ts";

const NAME = String.raw`[\p{L}\p{N}_](?:[\p{L}\p{N}_.@-]{0,62}[\p{L}\p{N}_])?`;
// Not after a word, which would make it a part of a URL or of another path. An escaped line break is no word.
const START = String.raw`(?:(?<![\w.~-])|(?<=\\[nrt]))`;
const HOME = new RegExp(
  String.raw`${START}(?:(?:/mnt)?/[a-z](?=/Users))?/(?:home|Users)/${NAME}|${START}/mnt/[a-z]/users/${NAME}|${START}[A-Za-z]:[\\/]{1,8}[Uu]sers[\\/]{1,8}(?:${NAME} (?=${NAME}[\\/]))?${NAME}`,
  "gu",
);

/** Anyone's home folders in a text, on Linux, macOS or Windows. */
export const homesIn = (text: string): string[] => (/home|[Uu]sers/.test(text) ? (text.match(HOME) ?? []) : []);

function formsOf(home: string): string[] {
  const names = home.split(/[\\/]+/);
  const path = `${names.map(escapeRegExp).join(String.raw`(?:\\{0,4}/|\\{1,8}|%2[Ff]|%5[Cc])`)}(?![\\p{L}\\p{N}_-])`;
  // A home such as /root is also an ordinary word, so it goes only where a path starts with it.
  if (names.length < 3) return [START + path];
  // Agents name a project's folder after its path, with dashes.
  return [path, `${names.join("/").replace(/[^A-Za-z0-9]/g, "-")}(?![A-Za-z0-9])`];
}

/** Replaces these folders with `~`, however their separators are written. */
export function homeHider(homes: Iterable<string>): (text: string) => string {
  const known = [...new Set(homes)]
    .map((home) => home.replace(/(?<![\\/])[\\/]+$/, ""))
    .filter((home) => /[\\/]./.test(home));
  if (known.length === 0) return (text) => text;
  // Gemini CLI and Qwen Code write a Windows path in lower case, VS Code its drive, and Codex one under WSL.
  const spellings = (home: string): string[] =>
    /^([A-Za-z]:|\/mnt\/[a-z]\/)/.test(home)
      ? [
          home,
          home.toLowerCase(),
          home.charAt(0).toLowerCase() + home.slice(1),
          home.charAt(0).toUpperCase() + home.slice(1),
        ]
      : [home];
  const forms = new Set(
    known
      .sort((a, b) => b.length - a.length)
      .flatMap(spellings)
      .flatMap(formsOf),
  );
  const pattern = new RegExp([...forms].join("|"), "gu");
  return (text) => text.replace(pattern, "~");
}
