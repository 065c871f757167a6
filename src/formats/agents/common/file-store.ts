// The store of an agent that keeps each session in files of its own: JSON Lines, documents, or a folder of both.
import { lstatSync, realpathSync, type Stats } from "node:fs";
import { dirname, join, posix, relative, resolve, sep } from "node:path";
import { jsonDocument } from "../../../io/json-lines.ts";
import type { Machine } from "../../../io/machine.ts";
import { diskFile, entriesOf, filesUnder, statOf } from "../../../io/read-files.ts";
import { CarryonError } from "../../../log/errors.ts";
import { asObject, type JsonObject } from "../../../log/json.ts";
import type { ReadingBuilder } from "../../../log/reading.ts";
import type { Source, SourceFile } from "../../../log/source.ts";
import type { FoundSession, SessionStore, StorageKind, Target } from "./agent.ts";
import type { StoreOf } from "./define.ts";
import { type RestorePaths, restoreTo, staysInside } from "./restore.ts";

interface SessionPaths {
  /** A session's main file under the root, such as `chats/{id}/events.jsonl`. A `*` matches within one name. */
  sessionFile: string;
  /** Its other files, from the main file's folder, such as `../{id}.json`. One that ends in `/**` is a whole folder. */
  sideFiles?: string[];
}

export interface FileLayout extends SessionPaths {
  root: (machine: Machine) => string;
  /** Where `sessionFile` is looked for, if not in the root. */
  folders?: (machine: Machine) => Iterable<string>;
  /** For a `sessionFile` with no `{id}`: reads the id from the file. */
  idIn?: (path: string) => string | undefined;
  /** False for a file that fits `sessionFile` but is no session. */
  isSession?: (path: string) => boolean;
  /** Further files that only the session's content names, such as spilled output. `path` is its main file's. */
  namedFiles?: (files: Source["files"], path: string, machine: Machine) => SourceFile[];
  /** By default, files go back only to the paths that this layout describes. */
  restorePaths?: RestorePaths;
}

export const storageBySuffix = (path: string): StorageKind => (path.endsWith(".jsonl") ? "lines" : "document");

/** The last part of a path that was written on any platform. */
export const fileNameOf = (path: string): string =>
  path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1);

/** Side files are never links: one could lead to any file on the machine. */
export const isPlainFile = (path: string): boolean => statOf(path) !== undefined && lstatSync(path).isFile();

/** Whether a file really lies below a folder. A link on the way could lead to any file on the machine. */
export function liesIn(folder: string, path: string): boolean {
  if (!statOf(path)?.isFile()) return false;
  return realpathSync(path) === join(realpathSync(folder), relative(folder, path));
}

/** A side file that is one JSON object. If it is damaged, that is reported, and the session is read without it. */
export function sideDocument(file: SourceFile | undefined, reading: ReadingBuilder): JsonObject {
  try {
    return asObject(file && jsonDocument(file));
  } catch (error) {
    if (!file || !(error instanceof CarryonError) || error.code !== "damaged_file") throw error;
    reading.damaged({ file: file.path, detail: "a file that is cut short or is not JSON was skipped" });
    return {};
  }
}

const stampOf = (stats: Stats | undefined): string => `${stats?.size}:${stats?.mtimeMs}`;

/** Undefined if the file is missing or empty. */
export function foundFile(
  path: string,
  nativeId: string,
  sideFiles: string[] = [],
  stats = statOf(path),
): FoundSession | undefined {
  if (!stats?.isFile() || stats.size === 0) return undefined;
  const fingerprint = sideFiles.reduce((stamps, side) => `${stamps} ${stampOf(statOf(side))}`, stampOf(stats));
  return { nativeId, path, updatedMs: stats.mtimeMs, fingerprint };
}

/** The first group of the expression is the id. */
const patternOf = (template: string): string =>
  template
    .replace(/[.+?^$()|[\]\\]/g, "\\$&")
    .replaceAll("*", "[^/]*")
    .replace("{id}", "([^/]+)")
    .replaceAll("{id}", "\\1");

/** The sessions of one layout. */
interface LayoutFiles {
  find: SessionStore["find"];
  /** Undefined for a path that does not fit the layout. */
  filesOf(path: string): Source["files"] | undefined;
  describedPaths: RestorePaths;
}

function layoutFiles(layout: FileLayout): LayoutFiles {
  const { root, sessionFile, sideFiles = [], isSession = () => true } = layout;
  const names = sessionFile.split("/");
  const pattern = new RegExp(`(?:^|/)${patternOf(sessionFile)}$`);
  const idOf = (path: string): string | undefined => pattern.exec(path.replaceAll(sep, "/"))?.[1];
  const sidesOf = (id: string, sides = sideFiles): string[] => sides.map((side) => side.replaceAll("{id}", () => id));

  const sideFilesOf = (path: string, id: string, sides?: string[]): string[] =>
    sidesOf(id, sides)
      .map((side) => join(dirname(path), side))
      .flatMap((side) => (side.endsWith("**") ? filesUnder(dirname(side)) : side))
      .filter((side) => side !== path);

  // The names in the main file's folder rule out most side files, which saves a look at the disk for each session.
  const firstNames = sideFiles.map((side) => (/^[.*]/.test(side) ? undefined : side.split("/")[0]?.split("{id}")));
  const possibleSides = (id: string, siblings?: Set<string>): string[] =>
    sideFiles.filter((_side, at) => !siblings || !firstNames[at] || siblings.has(firstNames[at].join(id)));

  /** `named` is the id that the path has given so far. This runs for every session before most commands. */
  function walk(found: FoundSession[], path: string, depth: number, named?: string, siblings?: Set<string>): void {
    const name = names[depth];
    if (name === undefined) {
      const stats = isSession(path) ? statOf(path) : undefined;
      const id = stats?.isFile() ? (layout.idIn ? layout.idIn(path) : named) : undefined;
      if (id === undefined) return;
      const sides = possibleSides(id, siblings);
      const session = foundFile(path, id, sides.length > 0 ? sideFilesOf(path, id, sides) : sides, stats);
      if (session) found.push(session);
    } else if (/[*{]/.test(name)) {
      const matcher = new RegExp(`^${patternOf(name)}$`);
      const present = new Set(entriesOf(path).map((entry) => entry.name));
      for (const entry of present) {
        const match = matcher.exec(entry);
        const id = match?.[1] ?? named;
        if (match && id === (named ?? id)) walk(found, path + sep + entry, depth + 1, id, present);
      }
    } else walk(found, path + sep + name, depth + 1, named);
  }

  const describedPaths: RestorePaths = ([main, ...sides], session) => {
    if (main.split("/").length !== names.length || idOf(main) !== session.nativeId) return [];
    const allowed = sidesOf(session.nativeId).map((side) => posix.join(posix.dirname(main), side));
    const isOwn = (path: string): boolean =>
      path === main ||
      allowed.some((side) => (side.endsWith("**") ? path.startsWith(side.slice(0, -2)) : path === side));
    return [main, ...sides].map((path) => (isOwn(path) && staysInside(path) ? join(session.root, path) : undefined));
  };

  function find(machine: Machine): FoundSession[] {
    const found: FoundSession[] = [];
    for (const folder of layout.folders?.(machine) ?? [root(machine)]) walk(found, folder, 0);
    return found;
  }

  function filesOf(path: string): Source["files"] | undefined {
    const id = idOf(path);
    if (id === undefined) return undefined;
    const store = resolve(path, ...names.map(() => ".."));
    const upwards = sideFiles.flatMap((side) => /^(\.\.\/)+/.exec(side)?.[0] ?? []).sort();
    const folder = resolve(dirname(path), upwards.at(-1) ?? ".");
    const sides = [...new Set(sideFilesOf(path, id))].filter((side) => liesIn(folder, side));
    return [diskFile(path, store), ...sides.map((side) => diskFile(side, store))];
  }

  return { find, filesOf, describedPaths };
}

/** `others` are the places of older or archived sessions. A session is restored to the first layout. */
export function fileStore(
  layout: FileLayout,
  ...others: SessionPaths[]
): StoreOf<SessionStore & Pick<Target, "restore">> {
  const { root, namedFiles = () => [] } = layout;
  const current = layoutFiles(layout);
  const all = [current, ...others.map((other) => layoutFiles({ ...layout, ...other }))];
  return ({ name, title }) => ({
    root,
    find: (machine) => all.flatMap(({ find }) => find(machine)),
    storageOf: storageBySuffix,
    open(session, machine) {
      const path = resolve(machine.cwd, session.path);
      // A file that lies outside a store, or a copy of one, has no side files.
      const files = all.map((each) => each.filesOf(path)).find(Boolean) ?? [diskFile(path, root(machine))];
      return { format: name, files: [...files, ...namedFiles(files, path, machine)] };
    },
    restore: restoreTo(layout.restorePaths ?? current.describedPaths, { title, root, find: current.find }),
  });
}
