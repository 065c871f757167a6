// Puts sessions into OpenCode 2's tables.
import { createHash } from "node:crypto";
import { CarryonError } from "../../../../log/errors.ts";
import { asObject, asObjects, asString, type JsonObject } from "../../../../log/json.ts";
import { oneLine } from "../../../../log/text.ts";
import { runProgram } from "../../common/run-program.ts";
import { currentDatabase, type Installation, mainDatabase } from "../app.ts";
import type { TableRow } from "../dump.ts";
import { currentTables } from "../generation.ts";
import { type OpenCodeProject, projectOf } from "../project.ts";
import { createdAt } from "../records.ts";
import { projectRow, rowOfSession } from "../rows.ts";

/** Outside a repository, each folder is a project of its own. */
function projectAt(folder: string, machine: Installation): OpenCodeProject {
  const project = projectOf(folder, machine);
  if (project.vcs) return project;
  return { id: createHash("sha1").update(`directory:${folder}`).digest("hex"), worktree: folder, vcs: null, path: "" };
}

/** The rows that `opencode session import` would make of an export document. */
export function rowsOfExport(document: JsonObject, machine: Installation): TableRow[] {
  const info = asObject(document.info);
  const [session, directory] = [asString(info.id) ?? "", asString(asObject(info.location).directory) ?? "/"];
  const project = projectAt(directory, machine);
  const row = rowOfSession(session, { ...info, directory, permission: info.permissions }, project);
  const messages = asObjects(document.messages).map(({ id, type, ...data }, index) => {
    const time = createdAt(data) ?? 0;
    const place = { id: asString(id) ?? "", session_id: session, type: asString(type) ?? "", seq: index + 1 };
    return {
      table: "session_message",
      row: { ...place, time_created: time, time_updated: time, data: JSON.stringify(data) },
    };
  });
  return [
    projectRow(project, createdAt(info) ?? 0),
    { table: "session_v2", row: { ...row, agent: asString(info.agent) ?? null } },
    ...messages,
  ];
}

/** OpenCode 2 numbers a session's next message from this counter, and hangs without it. */
export function sequenceRows(rows: TableRow[]): TableRow[] {
  const last = new Map(rows.flatMap(({ table, row }) => (table === "session_v2" ? [[row.id, 0]] : [])));
  for (const { table, row } of rows) {
    const seq = table === "session_message" ? last.get(row.session_id) : undefined;
    if (seq !== undefined) last.set(row.session_id, Math.max(seq, Number(row.seq)));
  }
  return [...last].map(([id = null, seq]) => ({ table: "event_sequence", row: { aggregate_id: id, seq } }));
}

/** The path of a database with OpenCode 2's tables. If it has never run, it is started once to make or upgrade one. */
export function preparedDatabase(machine: Installation): string {
  const { name, title } = machine.app;
  const isReady = (): boolean => currentTables(machine).has("session_v2");
  const run = isReady() ? undefined : runProgram([name, "session", "list", "--standalone"], machine);
  if (isReady()) return currentDatabase(machine) ?? mainDatabase(machine);
  const reason = run?.stderr.trim() ? `: ${oneLine(run.stderr)}` : "";
  throw new CarryonError({
    code: "unknown_schema",
    message: `${title} 2 did not set up ${mainDatabase(machine)}${reason}. The session was not written.`,
    remedy: `Start \`${name}\` once, and run the command again.`,
  });
}
