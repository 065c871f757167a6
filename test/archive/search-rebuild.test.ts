import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { reindexSession } from "../../src/archive/search/rebuild.ts";
import { search } from "../../src/archive/search/search.ts";
import { sync } from "../../src/archive/sync/sync.ts";
import { openDatabase } from "../../src/io/sqlite.ts";
import { archivePath } from "../../src/sessions/workspace.ts";
import { unzipped } from "../release/samples/frozen.ts";
import { carryonJson } from "../support/cli.ts";
import { tempMachine } from "../support/home.ts";
import { claudeSession, hitsFor, inArchive, journalCommit, problemsOf, synced, write } from "./support.ts";

function inDatabase(machine, work) {
  const database = openDatabase(archivePath(machine));
  try {
    return work(database);
  } finally {
    database.close();
  }
}

/** Every word that the index holds, with the number of events that have it. */
const vocabularyOf = (machine) =>
  inDatabase(machine, (database) =>
    ["said", "output"].flatMap((section) => {
      database.exec(`CREATE VIRTUAL TABLE temp.${section} USING fts5vocab(main, search_${section}, row)`);
      return database.prepare(`SELECT term, doc FROM ${section}`).all();
    }),
  );

test("a session that is indexed again has the same words: of earlier versions too, and none that were forgotten", async () => {
  const machine = tempMachine();
  const session = claudeSession(machine).user("a kept walrus").assistant("an early narwhal");
  await synced(machine);
  write(session.path, `${readFileSync(session.path, "utf8").split("\n")[0]}\n`);
  session.user("the key is hunter2secret").tool("Bash", { command: "env" }, "TOKEN=hunter2secret otter");
  await synced(machine);
  carryonJson(machine, ["forget", "--text", "hunter2secret", "--yes"]);
  const before = vocabularyOf(machine);
  expect(before.map(({ term }) => term)).toEqual(expect.arrayContaining(["walrus", "narwhal", "otter"]));
  expect(before.map(({ term }) => term)).not.toContain("hunter2secret");

  await inArchive(machine, ({ store: { archive } }) => archive.transaction(() => reindexSession(archive, session.id)));
  expect(vocabularyOf(machine)).toEqual(before);
  expect(await problemsOf(machine)).toEqual([]);
});

test("an upgraded archive is indexed by the next sync, which shows progress and goes on after a stop", async () => {
  const machine = tempMachine();
  write(archivePath(machine), unzipped("sqlite-1/archive.db"));
  const ids = Array.from({ length: 230 }, (_, number) => `more${number}`);
  await inArchive(machine, ({ store }) => Promise.all(ids.map((id) => store.append(journalCommit(id, ["a walrus"])))));
  inDatabase(machine, (database) => database.exec("INSERT OR IGNORE INTO search_outdated SELECT key FROM sessions"));
  const outdated = () => inArchive(machine, ({ store }) => store.archive.index.outdatedSessions().length);
  const total = await outdated();

  const steps = [];
  const progress = (done, of) => {
    if (steps.push([done, of]) === 210) throw new Error("stopped");
  };
  await expect(inArchive(machine, (workspace) => sync(workspace, { progress }))).rejects.toThrow("stopped");
  expect(steps.at(-1)).toEqual([210, total]);
  expect(await outdated()).toBe(total - 200);
  expect((await inArchive(machine, ({ store }) => search(store, "sourdough"))).hits).toHaveLength(1);

  expect(await hitsFor(machine, "walrus", { limit: 500 })).toHaveLength(ids.length);
  expect(await outdated()).toBe(0);
  expect(await problemsOf(machine)).toEqual([]);
});
