import { join } from "node:path";
import { findProgram } from "../../../io/programs.ts";
import { writeAll } from "../../../io/write-files.ts";
import { asObject, asString, type JsonObject } from "../../../log/json.ts";
import type { InstalledSession, WriteJob, WrittenSession } from "../common/agent.ts";
import { changing, tablesOf } from "../common/database.ts";
import { runProgram } from "../common/run-program.ts";
import { type AppProfile, currentDatabase, databases, type Installation, mainDatabase, root } from "./app.ts";
import { changingOrCreating, firstSchema } from "./create.ts";
import { sessionRules, version2Rule } from "./permissions.ts";
import { projectOf } from "./project.ts";
import type { SessionItem } from "./items.ts";
import { exportItems } from "./records.ts";
import { insertRows, rowsOf } from "./rows.ts";
import type { TableRow } from "./dump.ts";
import { sessionFiles } from "./storage.ts";
import { preparedDatabase, rowsOfExport, sequenceRows } from "./v2/store.ts";
import { STAND_IN_MODEL } from "./write.ts";

/** The database that the user's OpenCode opens. Undefined if it is old enough to keep files. */
function databaseInUse(machine: Installation): string | undefined {
  const { name } = machine.app;
  const current = currentDatabase(machine);
  if (current) return current;
  if (!findProgram(name, machine) || sessionFiles(root(machine)).length === 0) return mainDatabase(machine);
  // Some versions move their files into a database only if they find none, so this one is OpenCode's to make.
  runProgram([name, "session", "list"], machine, { output: "ignore" });
  return databases(machine)[0];
}

const TODO_STATUS = { pending: "pending", active: "in_progress", done: "completed" };

/** What its side panel shows. */
const todoRows = ({ todos = [], nativeId, now }: WriteJob): TableRow[] =>
  todos.map(({ text, status }, position) => {
    const times = { time_created: now.getTime(), time_updated: now.getTime() };
    const step = { content: text, status: TODO_STATUS[status], priority: "medium", position };
    return { table: "todo", row: { session_id: nativeId, ...step, ...times } };
  });

function installFiles(items: Iterable<SessionItem>, projectID: string, machine: Installation): string {
  const files: [path: string, text: string][] = [];
  const add = (kind: string, owner: unknown, value: JsonObject): void => {
    const path = join(root(machine), "storage", kind, asString(owner) ?? "", `${asString(value.id)}.json`);
    files.push([path, JSON.stringify(value, null, 2)]);
  };
  // The session's own file comes last: until it is there, OpenCode sees nothing.
  for (const item of items) {
    if (item.kind === "session") add("session", projectID, { ...item.info, projectID });
    if (item.kind !== "message") continue;
    add("message", item.session, item.info);
    for (const part of item.parts) add("part", item.info.id, part);
  }
  writeAll(files);
  return files.at(-1)?.[0] ?? "";
}

const noModel = ({ name, title }: AppProfile): string =>
  `No model is set for ${title}, so the session names ${STAND_IN_MODEL.providerID}/${STAND_IN_MODEL.modelID}. ` +
  `If you do not have it, ${title}'s interface picks your default, and \`${name} run\` needs --model. ` +
  `Set "model" in ${name}.json to choose.`;

/** Makes the rows that `opencode import` would, without the seconds that OpenCode takes to start. */
export async function install(
  written: WrittenSession,
  job: WriteJob,
  machine: Installation,
): Promise<InstalledSession> {
  const document = asObject(JSON.parse(written.text));
  const rules = sessionRules(job.mode, machine, job.cwd);
  if (job.modelSettings.generation === 2) {
    asObject(document.info).permissions = rules?.map(version2Rule);
    const [path, rows] = [preparedDatabase(machine), rowsOfExport(document, machine)];
    changing(path, (database) => insertRows(database, [...rows, ...sequenceRows(rows)]));
    return { path, warnings: [] };
  }
  asObject(document.info).permission = rules;
  const items = (): Iterable<SessionItem> => exportItems(document, job.nativeId);
  const project = projectOf(job.cwd, machine);
  const warnings = job.modelSettings.model ? [] : [noModel(machine.app)];
  const path = databaseInUse(machine);
  if (!path) return { path: installFiles(items(), project.id, machine), warnings };
  changingOrCreating(path, firstSchema, (database) => {
    insertRows(
      database,
      rowsOf(items(), () => project),
    );
    if (tablesOf(database).has("todo")) insertRows(database, todoRows(job));
  });
  return { path, warnings };
}
