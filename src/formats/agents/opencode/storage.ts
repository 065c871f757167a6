// Before 1.2, OpenCode kept one JSON file for each session, message and part under storage/.
import { basename, dirname, join } from "node:path";
import { entriesOf } from "../../../io/read-files.ts";
import { isPlainFile } from "../common/file-store.ts";
import { jsonAt } from "../common/settings.ts";
import { isId } from "./app.ts";

export const idOfFile = (path: string): string => basename(path, ".json");

const jsonFilesIn = (folder: string): string[] =>
  entriesOf(folder)
    .filter((entry) => entry.isFile() && entry.name.endsWith(".json"))
    .map(({ name }) => join(folder, name));

export const messageFolder = (root: string, sessionId: string): string => join(root, "storage", "message", sessionId);
export const messageFiles = (root: string, sessionId: string): string[] => jsonFilesIn(messageFolder(root, sessionId));
export const partFiles = (root: string, messageId: string): string[] =>
  jsonFilesIn(join(root, "storage", "part", messageId));

export function sessionFiles(root: string): string[] {
  const folder = join(root, "storage", "session");
  return entriesOf(folder).flatMap(({ name }) => jsonFilesIn(join(folder, name)));
}

/** The root that a session file lies in, if it is at `storage/session/PROJECT/ID.json`. */
export function rootAround(path: string): string | undefined {
  const sessions = dirname(dirname(path));
  const inPlace = basename(sessions) === "session" && basename(dirname(sessions)) === "storage";
  return inPlace ? dirname(dirname(sessions)) : undefined;
}

/** The files of a session's sub-agents, at any depth, and every file below it and them. */
export function filesBelow(root: string, sessionId: string): string[] {
  if (!isId(sessionId)) return [];
  const sessions = sessionFiles(root).map((path) => ({ path, parent: jsonAt(path).parentID }));
  const family = new Set([sessionId]);
  const files: string[] = [];
  for (const id of family) {
    for (const { path, parent } of sessions) {
      if (parent !== id || family.has(idOfFile(path))) continue;
      family.add(idOfFile(path));
      files.push(path);
    }
    for (const path of messageFiles(root, id)) files.push(path, ...partFiles(root, idOfFile(path)));
    files.push(
      ...["todo", "session_diff"].map((kind) => join(root, "storage", kind, `${id}.json`)).filter(isPlainFile),
    );
  }
  return files;
}
