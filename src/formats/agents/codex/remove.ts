import { join } from "node:path";
import type { Machine } from "../../../io/machine.ts";
import { readText, statOf } from "../../../io/read-files.ts";
import type { Database } from "../../../io/sqlite.ts";
import { removeFile, writeAtomically } from "../../../io/write-files.ts";
import { CarryonError, messageOf } from "../../../log/errors.ts";
import { asObject, asString, tryParse } from "../../../log/json.ts";
import type { FoundSession } from "../common/agent.ts";
import { deleteRows, inTransaction } from "../common/database.ts";
import { fileStart } from "../common/file-ends.ts";
import { withDatabase } from "./database.ts";
import { headerOf } from "./rollout.ts";
import { rolloutsUnder, root, type StoredRollout } from "./store.ts";
import { indexPath } from "./titles.ts";

/** The files of a thread and of its sub-agents. The thread that it was forked from is not among them. */
function ownRollouts(threadId: string, home: string): StoredRollout[] {
  const all = rolloutsUnder(home).map((stored) => ({ ...stored, header: headerOf(fileStart(stored.path)) }));
  const threads = new Set([threadId]);
  for (const parent of threads) {
    for (const other of all) if (other.header?.parent === parent) threads.add(other.threadId);
  }
  const own = all.filter((stored) => threads.has(stored.threadId));
  const rollouts = new Set<unknown>(own.map(({ rolloutId }) => rolloutId));
  const fork = all.find((other) => !threads.has(other.threadId) && rollouts.has(other.header?.base?.rolloutId));
  if (!fork) return own;
  throw new CarryonError({
    code: "has_forks",
    message: `Codex's session ${fork.threadId} is a fork that reads its earlier turns from this one. Nothing was deleted.`,
    remedy:
      "Delete that fork first, or make it independent with `carryon continue FORK --in codex` and then delete it.",
  });
}

function deleteThreads(database: Database, ids: string[]): void {
  const columns = database
    .prepare(
      `SELECT t.name AS owner, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'
       AND (c.name IN ('thread_id', 'child_thread_id') OR (t.name = 'threads' AND c.name = 'id'))
       ORDER BY t.name = 'threads'`,
    )
    .all()
    .map(({ owner, name }) => [String(owner), String(name)] as const);
  inTransaction(database, "PRAGMA secure_delete = ON; BEGIN IMMEDIATE", () => deleteRows(database, columns, ids));
  database.exec("PRAGMA wal_checkpoint(TRUNCATE)");
}

function deleteFromIndexes(machine: Machine, ids: string[]): string[] {
  try {
    return ["thread_history", "state"].flatMap(
      (name) => withDatabase(machine, name, (database) => deleteThreads(database, ids)) ?? [],
    );
  } catch (cause) {
    const message = `Codex's index cannot be changed (${messageOf(cause)}). The session's files were not deleted.`;
    throw new CarryonError({ code: "agent_busy", message, remedy: "Close Codex and run the command again.", cause });
  }
}

/** Takes a session's lines out of a file that all sessions share. Returns its path if it changed. */
function deleteLines(path: string, field: string, ids: string[]): string[] {
  const lines = readText(path)?.split("\n") ?? [];
  const kept = lines.filter((line) => !ids.includes(asString(asObject(tryParse(line))[field]) ?? ""));
  if (kept.length === lines.length) return [];
  writeAtomically(path, kept.join("\n"));
  return [path];
}

/** Codex also copies a thread's text into its databases, its titles and its prompt history. */
export async function remove({ nativeId }: FoundSession, machine: Machine): Promise<string[]> {
  const home = root(machine);
  const own = ownRollouts(nativeId, home);
  const ids = [...new Set([nativeId, ...own.flatMap(({ threadId, rolloutId }) => [threadId, rolloutId])])];
  const changed = [
    ...deleteFromIndexes(machine, ids),
    ...deleteLines(indexPath(home), "id", ids),
    ...deleteLines(join(home, "history.jsonl"), "session_id", ids),
  ];
  const files = own.flatMap(({ path }) => [path, `${path}.zst`]).filter((path) => statOf(path));
  files.forEach(removeFile);
  return [...files, ...changed];
}
