import { basename, dirname, join } from "node:path";
import { jsonRecords } from "../../../io/json-lines.ts";
import type { Machine } from "../../../io/machine.ts";
import { diskFile, entriesOf, filesUnder, statOf } from "../../../io/read-files.ts";
import { removeFolder, writeAtomically } from "../../../io/write-files.ts";
import { asArray, asObject } from "../../../log/json.ts";
import type { FoundSession } from "../common/agent.ts";
import { changing, columnsOf, deleteRows, emptyLog, mergeSearchIndex, tablesOf } from "../common/database.ts";
import { jsonAt } from "../common/settings.ts";
import { root } from "./settings.ts";
import { SIDE_FILES } from "./store.ts";

/** Copilot CLI copies prompts and replies into a database, where its model can search them. */
function deleteFromIndex(path: string, id: string): void {
  changing(path, (database) => {
    const owned = [...tablesOf(database)].filter((table) => columnsOf(database, table).has("session_id"));
    const columns = owned.map((table) => [table, "session_id"] as const);
    deleteRows(database, [...columns, ["sessions", "id"]], [id]);
    mergeSearchIndex(database, "search_index");
  });
  emptyLog(path);
}

/** Its history of what was typed names no sessions, so a prompt is known by its text. Returns its path if it changed. */
function deletePrompts(path: string, sessionFile: string): string[] {
  const state = jsonAt(path);
  const history = asArray(state.commandHistory);
  if (history.length === 0) return [];
  const typed = new Set<unknown>();
  for (const { value } of jsonRecords(diskFile(sessionFile))) {
    if (value.type === "user.message") typed.add(asObject(value.data).content);
  }
  const commandHistory = history.filter((prompt) => !typed.has(prompt));
  if (commandHistory.length === history.length) return [];
  writeAtomically(path, JSON.stringify({ ...state, commandHistory }, null, 2));
  return [path];
}

export function removeCopies({ nativeId, path }: FoundSession, machine: Machine): string[] {
  const index = join(root(machine), "session-store.db");
  const changed = statOf(index) ? [index] : [];
  if (changed.length > 0) deleteFromIndex(index, nativeId);
  changed.push(...deletePrompts(join(root(machine), "command-history-state.json"), path));
  const folder = dirname(path);
  if (basename(folder) !== nativeId) return changed;
  // These are deleted afterwards, with the session's own file.
  const holdsSideFiles = (other: string): boolean =>
    SIDE_FILES.includes(`${basename(other)}/**`) && filesUnder(other).length > 0;
  const others = entriesOf(folder)
    .map(({ name }) => join(folder, name))
    .filter((other) => other !== path && !holdsSideFiles(other));
  others.forEach(removeFolder);
  return [...changed, ...others];
}
