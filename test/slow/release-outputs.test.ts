import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openDatabase } from "../../src/io/sqlite.ts";
import { eventSchema } from "../../src/log/event-schemas.ts";
import { loseRoots } from "../archive/damage.ts";
import { write } from "../archive/support.ts";
import { startCarryon } from "../release/programs.ts";
import { RUNS } from "../release/runs.ts";
import { objectOf, printShapes, type Shape, shapeOfValues } from "../release/shapes.ts";
import { expectRecorded } from "../release/snapshot.ts";
import { openWorkshop } from "../release/workshop.ts";

/** Events are recorded with the library's types. */
const nameOf = (value: unknown) => (eventSchema.safeParse(value).success ? "Event" : undefined);

function tablesOf(path: string): [string, Shape][] {
  const database = openDatabase(path);
  const tables = database.prepare("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name").all();
  const columns = database.prepare("SELECT name, type FROM pragma_table_info(?)");
  const shapeOf = (table) => objectOf(columns.all(table).map(({ name, type }) => [name, type]));
  const entries = tables.map(({ name }) => [`exported table ${String(name)}`, shapeOf(name)]);
  database.close();
  return entries;
}

test("what each command prints with --json is as recorded", async () => {
  await using workshop = await openWorkshop();
  const { machine, ids, postgres } = workshop;
  const inProject = (name: string) => join(machine.cwd, name);
  write(inProject(".carryon.json"), JSON.stringify({ checks: ["true", "echo broken; false"] }));
  write(inProject("damaged.jsonl"), readFileSync(inProject("run.jsonl"), "utf8").replace("\n", "\n{broken\n"));
  write(inProject("damaged.zip"), "PK\x03\x04");
  const values = {
    SESSION: ids.session,
    EVENT: ids.event,
    KEY: ids.keys.default,
    DATABASE: await postgres.createDatabase(),
  };

  const entries: [string, Shape][] = [];
  for (const run of RUNS) {
    const [name, ...rest] = run.split(" ").map((word) => values[word] ?? word);
    if (run === "verify --repair") await loseRoots(machine, "event_blocks");
    await using command = startCarryon(machine, [name, "--json", ...rest]);
    const line = await command.firstLine;
    const { status, stdout, stderr } = await (rest.includes("--port") ? command.stop() : command.result);
    expect(stdout, `${run} prints one object: ${stderr}`).toBe(`${line}\n`);
    const printed = JSON.parse(line);
    // Otherwise a run that has gone wrong could be recorded as its command's result.
    expect(printed.error !== undefined, `${run}: ${line}`).toBe(run.includes("no-such"));
    entries.push([
      `(exit ${status}${printed.error ? `, ${printed.error.code}` : ""}) ${run}`,
      shapeOfValues([printed], nameOf),
    ]);
  }
  expectRecorded("outputs", printShapes([...entries, ...tablesOf(inProject("sessions.db"))]));
});
