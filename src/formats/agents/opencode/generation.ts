// OpenCode 2 has the name and the database file of OpenCode 1, but other tables, tools, settings and plugins.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { realPath } from "../../../io/paths.ts";
import { directCommand, findProgram } from "../../../io/programs.ts";
import { statOf } from "../../../io/read-files.ts";
import { orUndefined } from "../../../log/errors.ts";
import { querying, tablesOf } from "../common/database.ts";
import { runProgram } from "../common/run-program.ts";
import { currentDatabase, type Installation } from "./app.ts";

const VERSION_TIMEOUT_MS = 20_000;
const majorVersions = new Map<string, number | undefined>();

/** Asked in a throwaway home, since OpenCode sets up its folders whatever it is asked. */
function askMajorVersion(machine: Installation): number | undefined {
  const home = mkdtempSync(join(tmpdir(), "carryon-version-"));
  try {
    const env = Object.fromEntries(["DATA", "CONFIG", "STATE", "CACHE"].map((kind) => [`XDG_${kind}_HOME`, home]));
    const run = runProgram([machine.app.name, "--version"], machine, { cwd: home, env, timeout: VERSION_TIMEOUT_MS });
    return Number(/(\d+)\.\d+\.\d+/.exec(run?.stdout ?? "")?.[1]) || undefined;
  } finally {
    rmSync(home, { recursive: true, force: true, maxRetries: 3 });
  }
}

function installedMajorVersion(machine: Installation): number | undefined {
  const program = findProgram(machine.app.name, machine);
  if (!program) return undefined;
  const path = realPath(directCommand(program, machine).at(-1) ?? program);
  // Starting it takes a second, which the name of its npm package saves.
  if (/[/\\]opencode-ai[/\\]/.test(path)) return 1;
  if (/[/\\]@opencode[/\\]cli[-/\\]/.test(path)) return 2;
  const key = `${path}\n${statOf(path)?.mtimeMs}`;
  if (!majorVersions.has(key)) majorVersions.set(key, askMajorVersion(machine));
  return majorVersions.get(key);
}

/** The tables of the database in use. One that cannot be read is for whatever writes there to report. */
export function currentTables(machine: Installation): Set<string> {
  const path = currentDatabase(machine);
  if (path === undefined || !statOf(path)?.size) return new Set();
  return orUndefined(() => querying(path, tablesOf)) ?? new Set();
}

/** Which generation will open a session here. Both can use an upgraded store, and neither sees what the other adds. */
export function generationOf(machine: Installation): 1 | 2 {
  if (!machine.app.hasVersion2) return 1;
  const tables = currentTables(machine);
  const wasOpenedBy2 = tables.has("session_v2");
  if (wasOpenedBy2 && !tables.has("session")) return 2;
  const major = installedMajorVersion(machine) ?? (wasOpenedBy2 ? 2 : 1);
  return major >= 2 ? 2 : 1;
}
