import { dirname, join } from "node:path";
import { parse } from "smol-toml";
import { parseJsonc } from "../../../io/jsonc.ts";
import type { Machine } from "../../../io/machine.ts";
import { pathKey } from "../../../io/paths.ts";
import { readText, statOf } from "../../../io/read-files.ts";
import { asNumber, asObject, asString, type JsonObject, tryParse } from "../../../log/json.ts";

// A file that is missing or broken reads as empty: the agent itself will say what is wrong with it.
export const jsonAt = (path: string): JsonObject => asObject(tryParse(readText(path) ?? ""));

export const jsoncAt = (path: string): JsonObject => asObject(parseJsonc(readText(path) ?? ""));

export function parseToml(text: string): JsonObject | undefined {
  try {
    return parse(text, { integersAsBigInt: "asNeeded" });
  } catch {
    return undefined;
  }
}

export const tomlAt = (path: string): JsonObject => parseToml(readText(path) ?? "") ?? {};

export const valueAt = (settings: unknown, ...keys: string[]): unknown =>
  keys.reduce((value, key) => asObject(value)[key], settings);

/** The string at these keys in the last layer of settings that has one. */
export const lastSetting = (layers: unknown[], ...keys: string[]): string | undefined =>
  layers.map((layer) => asString(valueAt(layer, ...keys))).findLast((value) => value !== undefined);

/** A path from settings, in which a leading `~` stands for the home folder. */
export const expandHome = (path: string, { home }: Machine): string => path.replace(/^~(?=$|[\\/])/, () => home);

/** A folder's entry in a table of folders. On Windows agents key theirs in lower case, with `/`, or after `\\?\`. */
export function entryForFolder(table: unknown, folder: string): unknown {
  const [entries, key] = [asObject(table), pathKey(folder)];
  return entries[folder] ?? Object.entries(entries).find(([other]) => pathKey(other) === key)?.[1];
}

/** A context window in tokens. Settings hold 0 for one that is not known. */
export function asWindow(value: unknown): number | undefined {
  const tokens = asNumber(value) ?? 0;
  return tokens > 0 ? tokens : undefined;
}

export const isRepository = (folder: string): boolean => statOf(join(folder, ".git")) !== undefined;

/** A folder and those above it, nearest first, up to the first for which `isTop` holds, or the root. */
export const foldersUpFrom = (folder: string, isTop: (folder: string) => boolean = () => false): string[] =>
  isTop(folder) || dirname(folder) === folder ? [folder] : [folder, ...foldersUpFrom(dirname(folder), isTop)];

/** A folder and those above it up to its repository's root, nearest first. Outside a repository, itself alone. */
export function foldersInRepository(cwd: string): string[] {
  const folders = foldersUpFrom(cwd, isRepository);
  return isRepository(folders.at(-1) ?? cwd) ? folders : [cwd];
}
