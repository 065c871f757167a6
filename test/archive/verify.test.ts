import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { releaseClosedDatabases } from "../../src/io/sqlite.ts";
import { tombstoneOf } from "../../src/log/chain.ts";
import { archivePath } from "../../src/sessions/workspace.ts";
import { compress, decompress } from "../../src/store/compression.ts";
import { withoutReferences } from "../../src/store/event-blocks.ts";
import { carryon, carryonJson } from "../support/cli.ts";
import { tempMachine } from "../support/home.ts";
import { claudeSession, inArchive, problemsOf, synced } from "./support.ts";

async function archived() {
  const machine = tempMachine();
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data: btoa("pay 10") } };
  const session = claudeSession(machine).user([{ type: "text", text: "pay 10" }, image]);
  await synced(machine);
  return { machine, session };
}

const rewrite = (table, change) => (db) => {
  // Events that stand alone are not damaged along with their source.
  const source = () => decompress(db.get("SELECT data FROM source_blocks").data);
  db.run("UPDATE event_blocks SET data = ?", withoutReferences(db.get("SELECT data FROM event_blocks").data, source));
  db.run(
    `UPDATE ${table} SET data = ?`,
    compress(Buffer.from(change(decompress(db.get(`SELECT data FROM ${table}`).data).toString()))),
  );
};
const raise = (text) => text.replace("pay 10", "pay 99");

test.each([
  ["a changed event", rewrite("event_blocks", raise), "chain", /does not match its head/],
  ["an unlisted tombstone", rewrite("event_blocks", tombstoneOf), "chain", /no erasure lists it/],
  ["lost events", (db) => db.run("DELETE FROM event_blocks"), "chain", /0 events, not 1/],
  ["a block of noise", (db) => db.run("UPDATE event_blocks SET data = x'01ffff'"), "chain", /cannot be read/],
  ["a changed artifact", rewrite("artifacts", raise), "artifact", /is changed/],
  ["a lost artifact", (db) => db.run("DELETE FROM artifacts"), "artifact", /is missing/],
  ["a changed source", rewrite("source_blocks", raise), "source", /\.jsonl .* is changed/],
  ["a lost source", (db) => db.run("DELETE FROM sources"), "source", /is missing/],
])("%s is found and named", async (_name, damage, kind, message) => {
  const { machine, session } = await archived();
  expect(await problemsOf(machine)).toEqual([]);
  await inArchive(machine, ({ store }) => damage(store.scope.db));
  expect(await problemsOf(machine)).toEqual([{ session: session.id, kind, message: expect.stringMatching(message) }]);
});

test("a damaged source is not restored, and the advice of verify mends it", async () => {
  const { machine, session } = await archived();
  await inArchive(machine, ({ store }) => rewrite("source_blocks", raise)(store.scope.db));
  const content = readFileSync(session.path);
  rmSync(session.path);
  expect(carryonJson(machine, ["restore", session.id]).error.code).toBe("archive_damaged");
  expect(carryon(machine, ["verify", session.id]).status).toBe(1);
  writeFileSync(session.path, content);
  await releaseClosedDatabases();
  expect(carryonJson(machine, ["verify", session.id, "--repair"]).repair).toMatchObject({
    mended: [session.id],
    lost: [],
  });
  expect(carryonJson(machine, ["verify"])).toMatchObject({ ok: true, checked: 1 });
});

test("a file that was cut short is a finding", async () => {
  const { machine } = await archived();
  const other = tempMachine(undefined, { CARRYON_HOME: machine.home });
  writeFileSync(archivePath(other), readFileSync(archivePath(machine)).subarray(0, 40_000));
  expect(carryonJson(other, ["verify"])).toMatchObject({ ok: false, problems: [{ kind: "database" }] });
});
