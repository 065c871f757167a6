import { statOf } from "../../../io/read-files.ts";
import type { Database } from "../../../io/sqlite.ts";
import { CarryonError } from "../../../log/errors.ts";
import { columnsOf, querying, tablesOf } from "../common/database.ts";
import { currentDatabase, type Installation } from "./app.ts";
import { generationOf } from "./generation.ts";

const NEEDED_COLUMNS = {
  1: {
    project: ["id", "worktree"],
    session: ["id", "project_id", "directory", "title"],
    message: ["id", "session_id", "data"],
    part: ["id", "message_id", "data"],
  },
  2: {
    project: ["id", "worktree"],
    session_v2: ["id", "project_id", "directory", "title", "agent", "permission"],
    session_message: ["id", "session_id", "type", "seq", "data"],
    event_sequence: ["aggregate_id", "seq"],
  },
};

/** The name of a generation after 2, if it has upgraded this database. Only its new table shows that. */
function laterGeneration(database: Database): string | undefined {
  const versions = [...tablesOf(database)].map((table) => Number(/^session_v(\d+)$/.exec(table)?.[1] ?? 0));
  return Math.max(...versions) > 2 ? `OpenCode ${Math.max(...versions)}` : undefined;
}

/** What an upgraded database has in the old tables is out of date, and must not pass for the session. */
export function refuseLaterDatabase(database: Database, path: string): void {
  const generation = laterGeneration(database);
  if (!generation) return;
  throw new CarryonError({
    code: "unknown_layout",
    message: `${path} is a database of ${generation}, which this Carryon can neither read nor write.`,
    remedy: "Update Carryon. This one knows OpenCode 1 and 2.",
  });
}

export function unknownLayout(machine: Installation): string | undefined {
  const path = currentDatabase(machine);
  if (path === undefined || !statOf(path)?.size) return undefined;
  const generation = generationOf(machine);
  return querying(path, (database) => {
    const later = laterGeneration(database);
    if (later) return `${path} is a database of ${later}`;
    const tables = tablesOf(database);
    if (tables.size === 0) return undefined;
    const [missing] = Object.entries(NEEDED_COLUMNS[tables.has("session_v2") ? generation : 1]).flatMap(
      ([table, needed]) => {
        const present = columnsOf(database, table);
        return needed.filter((column) => !present.has(column)).map((column) => `${table}.${column}`);
      },
    );
    return missing && `${path} has no column ${missing}`;
  });
}
