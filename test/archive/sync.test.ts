import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { saveNewTurns } from "../../src/archive/save-new-turns.ts";
import { claudeCode } from "../../src/formats/agents/claude-code/index.ts";
import { openDatabase } from "../../src/io/sqlite.ts";
import { Branches } from "../../src/log/branches.ts";
import { eventOf } from "../../src/log/chain.ts";
import { bytesOf } from "../../src/log/source.ts";
import { textOf } from "../../src/log/text.ts";
import { archivePath } from "../../src/sessions/workspace.ts";
import { archivedSource } from "../../src/store/source-blocks.ts";
import { CLI, carryonJson, environmentOf } from "../support/cli.ts";
import { tempMachine } from "../support/home.ts";
import { claudeSession, hitsFor, inArchive, journalCommit, problemsOf, synced, write } from "./support.ts";

const readingsOf = (machine, { id }) => inArchive(machine, ({ store }) => store.archive.readings(id));
const storedBytes = (machine, { id }, version?: number) =>
  inArchive(machine, async ({ store }) =>
    archivedSource(store, id, version).files.map((file) => bytesOf(file).toString()),
  );

test("a session is added once, and a new time alone changes nothing", async () => {
  const machine = tempMachine();
  const session = claudeSession(machine).user("Fix the cart").assistant("Done");
  expect(await synced(machine)).toEqual({ added: 1, updated: 0, unchanged: 0, failed: [] });
  expect(await synced(machine)).toEqual({ added: 0, updated: 0, unchanged: 1, failed: [] });
  utimesSync(session.path, new Date(), new Date(2020, 1));
  expect(await synced(machine)).toEqual({ added: 0, updated: 0, unchanged: 1, failed: [] });
});

test("a file that grew extends its reading, even in the middle of a reply or a line", async () => {
  const machine = tempMachine();
  const session = claudeSession(machine).user("Fix the cart").assistant("First half.", "msg_1");
  await synced(machine);
  const before = await inArchive(machine, ({ store }) => store.archive.lines(session.id, 1));
  const whole = readFileSync(session.assistant("Second half.", "msg_1").user("Thanks").path);
  writeFileSync(session.path, whole.subarray(0, -30));
  expect(await synced(machine)).toMatchObject({ updated: 1 });
  appendFileSync(session.path, whole.subarray(-30));
  await synced(machine);

  const lines = await inArchive(machine, ({ store }) => store.archive.lines(session.id, 1));
  expect(lines.slice(0, before.length)).toEqual(before);
  const said = new Branches(lines.map(eventOf)).live().map(({ parts }) => textOf(parts));
  expect(said.join("\n")).toBe("Fix the cart\nFirst half.\nSecond half.\nThanks");
  expect(await readingsOf(machine, session)).toMatchObject([{ sourceVersion: 1, damage: [] }]);
  expect(await hitsFor(machine, '"first half"')).toHaveLength(1);
  expect(await problemsOf(machine)).toEqual([]);
});

test("a file that was rewritten, shrank or vanished loses nothing that it held", async () => {
  const machine = tempMachine();
  const session = claudeSession(machine).user("Keep apples").assistant("Noted pears").user("And plums");
  const original = readFileSync(session.path, "utf8");
  await synced(machine);
  writeFileSync(session.path, original.replace("pears", "quinces"));
  await synced(machine);
  writeFileSync(session.path, `${original.split("\n")[0]}\n`);
  await synced(machine);
  rmSync(session.path);

  for (const word of ["apples", "pears", "quinces", "plums"])
    expect(await hitsFor(machine, word), word).toHaveLength(1);
  expect(await storedBytes(machine, session, 1)).toEqual([original]);
  expect(await readingsOf(machine, session)).toHaveLength(3);
  expect(await problemsOf(machine)).toEqual([]);
});

test("a side file that vanished stays with its session", async () => {
  const machine = tempMachine();
  const session = claudeSession(machine).user("Print the log");
  const side = session.sideFile("a.txt", "the long log");
  await synced(machine);
  rmSync(side);
  session.user("More");
  await synced(machine);
  expect(await storedBytes(machine, session)).toEqual([readFileSync(session.path, "utf8"), "the long log"]);
});

test("a better reader reads the archived bytes again, though the file is gone", async () => {
  const machine = tempMachine();
  const session = claudeSession(machine).user("Old news");
  await synced(machine);
  rmSync(session.path);
  const { readerVersion } = claudeCode;
  onTestFinished(() => void Object.assign(claudeCode, { readerVersion }));
  claudeCode.readerVersion++;
  expect(await synced(machine)).toMatchObject({ updated: 1 });
  expect(await readingsOf(machine, session)).toMatchObject([{ readerVersion }, { readerVersion: readerVersion + 1 }]);
  expect(await hitsFor(machine, "news")).toHaveLength(1);
});

test("one bad file stops no other, and is named", () => {
  const machine = tempMachine();
  const { path } = claudeSession(machine).user("Fine");
  const bad = write(join(dirname(path), "bad.jsonl"), Buffer.from([1, 0, 0, 0, 200, 7, 0, 9]));
  expect(carryonJson(machine, ["sync"])).toMatchObject({
    added: 1,
    failed: [{ path: bad, reason: expect.stringContaining("binary") }],
  });
});

test("a journal is indexed as it grows", async () => {
  const machine = tempMachine();
  for (const word of ["walrus", "narwhal"]) {
    await inArchive(machine, ({ store }) => store.append(journalCommit("chat", [`a ${word}`])));
    expect(await hitsFor(machine, word)).toMatchObject([{ session: "chat" }]);
  }
  expect(await hitsFor(machine, "walrus")).toHaveLength(1);
});

test.each([
  [800_000, ["spilled"]],
  [8_100_000, []],
])(
  "a hook saves only the new end of %i bytes, and the next sync catches what it could not see",
  async (size, sides) => {
    const machine = tempMachine();
    const session = claudeSession(machine).user("Begin here").tool("Bash", { command: "ls" }, "x".repeat(size));
    const hook = () => inArchive(machine, (workspace) => saveNewTurns(workspace, claudeCode, session));
    await hook();
    const honest = readFileSync(session.user("One more turn").path, "utf8");
    session.sideFile("a.txt", "spilled");
    writeFileSync(session.path, honest.replace("Begin", "Start"));
    await hook();
    expect(await storedBytes(machine, session)).toEqual([honest, ...sides]);
    expect(await readingsOf(machine, session)).toEqual([]);

    expect(await hitsFor(machine, "start here")).toHaveLength(1);
    expect(await storedBytes(machine, session, 1)).toEqual([honest, ...sides]);
    expect(await problemsOf(machine)).toEqual([]);
  },
);

test("--watch keeps up, and ends cleanly", async () => {
  const machine = tempMachine();
  const child = spawn(process.execPath, [CLI, "sync", "--watch", "--json"], { env: environmentOf(machine) });
  onTestFinished(() => void child.kill());
  const reports = createInterface(child.stdout)[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await reports.next()).value);
  expect(await next()).toMatchObject({ added: 0 });
  claudeSession(machine).user("Hello");
  expect(await next()).toMatchObject({ added: 1 });
  child.kill("SIGINT");
  expect(await once(child, "exit")).toEqual([0, null]);
});

test("an archive from a newer version is refused and left as it is", async () => {
  const machine = tempMachine();
  await synced(machine);
  const database = openDatabase(archivePath(machine));
  database.exec("PRAGMA user_version = 99; PRAGMA wal_checkpoint(TRUNCATE)");
  database.close();
  const before = readFileSync(archivePath(machine));
  for (const args of [["sync"], ["search", "x"], ["verify"], ["restore", "x"], ["forget", "x", "--yes"]]) {
    expect(carryonJson(machine, args).error.code).toBe("newer_version");
  }
  expect(readFileSync(archivePath(machine)).equals(before)).toBe(true);
});
