// Codex lists threads from a SQLite index. It fills the index from the files once, and never looks for new ones.
import { join, win32 } from "node:path";
import type { Machine } from "../../../io/machine.ts";
import { realPath } from "../../../io/paths.ts";
import { findProgram } from "../../../io/programs.ts";
import { entriesOf, readText } from "../../../io/read-files.ts";
import { type Database, openDatabase, type Row } from "../../../io/sqlite.ts";
import { makeFolder } from "../../../io/write-files.ts";
import { asObject, asString } from "../../../log/json.ts";
import type { FileSample } from "../common/agent.ts";
import { columnsOf, inserter } from "../common/database.ts";
import { runProgram } from "../common/run-program.ts";
import { databaseFolder } from "./settings.ts";
import { root } from "./store.ts";

// Codex holds its write lock for milliseconds. A move does not wait out anything longer.
const BUSY_TIMEOUT_MS = 2000;
const START_TIMEOUT_MS = 20_000;

function newestDatabase(machine: Machine, name: string): string | undefined {
  const folder = databaseFolder(machine);
  const generations = entriesOf(folder).flatMap((entry) => {
    const [, stem, generation] = /^(\w+)_(\d+)\.sqlite$/.exec(entry.name) ?? [];
    return stem === name ? Number(generation) : [];
  });
  return generations.length > 0 ? join(folder, `${name}_${Math.max(...generations)}.sqlite`) : undefined;
}

/**
 * Has a Codex that never ran make its index. If it first met the thread as a file, it would list it with no name, and
 * then name it after the next prompt. Its server ends with its input; the settings turn off its plugin sync and analytics.
 */
export function createIndex(machine: Machine): void {
  if (newestDatabase(machine, "state") || !findProgram("codex", machine)) return;
  makeFolder(root(machine));
  const command = ["codex", "app-server", "-c", "features.plugins=false", "-c", "analytics.enabled=false"];
  runProgram(command, machine, { env: { CODEX_HOME: root(machine) }, timeout: START_TIMEOUT_MS, output: "ignore" });
}

/** Runs `work` on the newest generation of one of Codex's databases, and returns its path. None is ever created. */
export function withDatabase(machine: Machine, name: string, work: (database: Database) => void): string | undefined {
  const path = newestDatabase(machine, name);
  if (path === undefined) return undefined;
  const database = openDatabase(path);
  try {
    database.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
    work(database);
    return path;
  } finally {
    database.close();
  }
}

const isWsl = ({ env, platform }: Machine): boolean =>
  platform === "linux" && (env.WSL_DISTRO_NAME !== undefined || /microsoft/i.test(readText("/proc/version") ?? ""));

/** The picker compares this column, as a string, with its own folder in the form that Rust's `canonicalize` gives. */
function indexedFolder(cwd: string, machine: Machine): string {
  const real = realPath(cwd);
  if (machine.platform === "win32") return win32.toNamespacedPath(real);
  const isDrive = /^\/mnt\/[a-z](\/|$)/i.test(real) && isWsl(machine);
  return isDrive ? real.replace(/[A-Z]/g, (letter) => letter.toLowerCase()) : real;
}

export interface IndexRow {
  id: string;
  path: string;
  title: string;
  cwd: string;
  provider: string;
  version: string;
  historyMode: string;
  time: Date;
}

/**
 * Adds the row that Codex would make from the file, in one statement. Only columns that this version of the table
 * has are set; if it needs one that we do not know, SQLite refuses the row and nothing changes.
 */
export function listThread(
  machine: Machine,
  { id, path, title, cwd, provider, version, historyMode, time }: IndexRow,
): void {
  const seconds = Math.floor(time.getTime() / 1000);
  const row: Row = {
    id,
    rollout_path: path,
    created_at: seconds,
    updated_at: seconds,
    source: "cli",
    model_provider: provider,
    cwd: indexedFolder(cwd, machine),
    title,
    name: title,
    preview: title,
    first_user_message: title,
    has_user_event: 1,
    sandbox_policy: '{"type":"read-only"}',
    approval_mode: "on-request",
    cli_version: version,
    history_mode: historyMode,
  };
  withDatabase(machine, "state", (database) => inserter(database, "ON CONFLICT (id) DO NOTHING")("threads", row));
}

const HISTORY_MODES = ["legacy", "paginated"];

export function unknownLayout(machine: Machine, newest: FileSample | undefined): string | undefined {
  const mode = asString(asObject(newest?.records[0]?.payload).history_mode) ?? "legacy";
  if (!HISTORY_MODES.includes(mode)) return `${newest?.path} has the history mode "${mode}"`;
  let columns = new Set<string>();
  try {
    const path = withDatabase(machine, "state", (database) => void (columns = columnsOf(database, "threads")));
    return columns.size > 0 && !columns.has("rollout_path") ? `${path} lists threads that have no files` : undefined;
  } catch {
    // A busy or damaged index says nothing about the layout, and a thread resumes without it.
    return undefined;
  }
}
