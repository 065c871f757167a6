import { existsSync, readdirSync, readFileSync, renameSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { repair } from "../../src/archive/repair/repair.ts";
import { archivePath, dataFolder } from "../../src/sessions/workspace.ts";
import { openArchiveStore } from "../../src/store/open.ts";
import { carryon, carryonJson } from "../support/cli.ts";
import { tempFolder, tempMachine } from "../support/home.ts";
import { appendEvent, chat, forgot, forgotText, joined, note, pulled, pushed, sessionsOn } from "../vault/support.ts";
import {
  bytesOfArchive,
  holdingsOf,
  loseRoots,
  noise,
  overwritePage,
  PAGE,
  pagesOf,
  repaired,
  snapshotOf,
} from "./damage.ts";
import { claudeSession, inArchive, journalCommit, problemsOf, synced, tracesOf, write } from "./support.ts";

const SECRET = "q7zvk29xw41mnpl8";
const image = (seed) => ({
  type: "image",
  source: { type: "base64", media_type: "image/png", data: btoa(noise(seed, 30_000)) },
});

/** An archive with rows in every table, and with several pages in the large ones. */
async function usedArchive(hasVault: boolean) {
  const machine = hasVault ? await joined(join(tempFolder(), "vault"), "laptop") : tempMachine();
  const live = claudeSession(machine)
    .user([{ type: "text", text: `Fix the cart with ${SECRET}` }, image("live")])
    .tool("Read", { file_path: "cart.ts" }, noise("live", 40_000));
  const gone = claudeSession(machine)
    .user([{ type: "text", text: "Test the cart" }, image("gone")])
    .tool("Bash", { command: "npm test" }, noise("gone", 20_000));
  const unwanted = claudeSession(machine).user("A private matter");
  await synced(machine);
  rmSync(gone.path);
  for (const { id } of [live, gone]) await note(machine, id, "Round the cart once");
  await appendEvent(machine, gone.id, { type: "update", name: "cart-tests" });
  await inArchive(machine, async ({ store }) => {
    for (let number = 0; number < 8; number++) {
      const commit = journalCommit(`chat${number}`, [`cart ${noise(`chat${number}`, 1600)}`]);
      const more = { idempotencyKey: "first", state: [{ kind: "flag", key: `${number}`, value: true }] };
      await store.append({ ...commit, ...(number === 0 && more), listing: { title: noise(`${number}`, 1000) } });
    }
  });
  await forgot(machine, unwanted.id);
  await forgotText(machine, SECRET);
  await (hasVault ? pushed : synced)(machine);
  return { machine, live, gone, unwanted, whole: await holdingsOf(machine), reset: await snapshotOf(machine) };
}

/** A session is as it was, or else the report names it. What was forgotten stays so, also after a sync. */
async function expectRepaired({ machine, whole, unwanted }, what: string) {
  const report = await repaired(machine);
  expect(await synced(machine), what).toMatchObject({ added: 0, failed: [] });
  expect(await problemsOf(machine), what).toEqual([]);
  const named = new Set(
    report.lost.filter(({ message }) => !message.includes("records")).map(({ session }) => session),
  );
  const unnamed = (holdings) => Object.fromEntries(Object.entries(holdings).filter(([id]) => !named.has(id)));
  const now = await holdingsOf(machine);
  expect(unnamed(now), what).toEqual(unnamed(whole));
  expect([now[unwanted.id], tracesOf(machine, SECRET)], what).toEqual([undefined, []]);
  return [...named];
}

// EVERY_PAGE=1 tries each page of the file, which takes a minute.
test("with a vault, a lost page in any table loses no session, note or erasure", async () => {
  const archive = await usedArchive(true);
  const pages = await pagesOf(archive.machine);
  const tables = pages.filter(({ type }) => type !== "index");
  const inner = tables.filter(({ pagetype }) => pagetype === "internal");
  const places = new Map([
    ...tables.map(({ name, pageno }) => [name, pageno] as const),
    ...inner.map(({ name, pageno }) => [`the root of ${name}`, pageno] as const),
  ]);
  expect([...places.keys()]).toEqual(expect.arrayContaining(["sessions", "the root of sessions", "forgotten"]));
  const every = Array.from({ length: bytesOfArchive(archive.machine).length / PAGE }, (_, at) => [
    `page ${at + 1}`,
    at + 1,
  ]);
  const chosen = process.env.EVERY_PAGE ? every : [...places, ["the pointer map", 2]];
  for (const [what, number] of chosen) {
    archive.reset();
    overwritePage(archive.machine, number);
    expect(await expectRepaired(archive, what), what).toEqual([]);
  }
}, 300_000);

test("without a vault, what a page of noise costs is named, and the rest is as it was", async () => {
  const archive = await usedArchive(false);
  const pages = (await pagesOf(archive.machine)).filter(({ name }) => /^(\w+_blocks|artifacts|sessions)$/.test(name));
  const named = new Set();
  for (const { name, pageno } of pages.filter((_, at) => process.env.EVERY_PAGE || at % 5 === 0)) {
    archive.reset();
    // Every other time the page's own header stays, so that the noise is read as rows.
    const header = bytesOfArchive(archive.machine).subarray(
      (pageno - 1) * PAGE,
      (pageno - 1) * PAGE + 12 * (pageno % 2),
    );
    const bytes = Buffer.concat([header, Buffer.from(noise(`${pageno}`, 2 * PAGE), "hex")], PAGE);
    overwritePage(archive.machine, pageno, bytes);
    for (const id of await expectRepaired(archive, `page ${pageno} of ${name}`)) named.add(id);
  }
  expect([named.has(archive.gone.id), named.has(undefined)]).toEqual([true, false]);
}, 300_000);

test.each([
  ["as it was made", async () => {}],
  ["that a forget has compacted", (machine) => forgotText(machine, SECRET)],
])("the first page of an archive %s is lost with its list of tables, and nothing else is", async (_name, change) => {
  const machine = tempMachine();
  const session = claudeSession(machine).user([{ type: "text", text: "Fix the cart" }, image("a")]);
  await synced(machine);
  await note(machine, session.id, "Round the cart once");
  await change(machine);
  await synced(machine);
  rmSync(session.path);
  const whole = await holdingsOf(machine);
  for (const { name, pageno } of await pagesOf(machine)) if (name === "sqlite_schema") overwritePage(machine, pageno);

  expect(await repaired(machine)).toMatchObject({ sessions: 1, lost: [] });
  expect(await holdingsOf(machine)).toEqual(whole);
});

test.each(["sqlite_schema", "sessions"])("an archive of 0.1.0 that lost a page of %s is repaired", async (table) => {
  const [machine, upgraded] = [tempMachine(), tempMachine()];
  const bytes = gunzipSync(readFileSync("test/frozen/sqlite-1/archive.db.gz"));
  for (const each of [machine, upgraded]) write(archivePath(each), bytes);
  await synced(upgraded);
  await loseRoots(machine, table);

  const named = (await repaired(machine)).lost.map(({ session }) => session);
  const listingsOf = async (each) =>
    Object.entries<any>(await holdingsOf(each)).flatMap(([id, { listing }]) => (named.includes(id) ? [] : listing));
  expect(await listingsOf(machine)).toEqual(await listingsOf(upgraded));
  expect((await listingsOf(machine)).length).toBeGreaterThan(1);
  const contentOf = async (each) => (await sessionsOn(each)).map(({ id, said, notes }) => [id, said, notes]).sort();
  expect(await contentOf(machine)).toEqual(await contentOf(upgraded));
  const erasuresOf = (each) => inArchive(each, ({ store }) => store.archive.forgetting.texts());
  expect(await erasuresOf(machine)).toEqual(await erasuresOf(upgraded));
});

test("verify's advice works, and names what is lost for as long as the damaged file is kept", async () => {
  const machine = tempMachine();
  const session = claudeSession(machine).user("Fix the cart");
  await synced(machine);
  await note(machine, session.id, "Round once");
  await loseRoots(machine, "event_blocks");
  const before = bytesOfArchive(machine);

  const advice = /Run `carryon (.*)`/.exec(carryon(machine, ["verify"]).stdout)[1].split(" ");
  const { status, stdout } = carryon(machine, advice);
  const loss = new RegExp(`${session.id} +Fix the cart\\n +Lost 1 event of its notes`);
  expect([status, stdout]).toEqual([0, expect.stringMatching(loss)]);
  expect(carryon(machine, ["verify"])).toMatchObject({ status: 0, stdout: expect.stringMatching(loss) });
  const { kept } = carryonJson(machine, advice).repair;
  expect(readFileSync(kept).subarray(100).equals(before.subarray(100))).toBe(true);

  expect(carryonJson(machine, ["forget", "--text", "the cart", "--yes"]).removed).toContain(kept);
  expect([existsSync(kept), tracesOf(machine, "the cart")]).toEqual([false, []]);
});

test("a forget that damage stopped is finished by the repair, which then keeps no file that holds the string", async () => {
  const machine = tempMachine();
  claudeSession(machine).user(`Use ${SECRET}`);
  await synced(machine);
  await loseRoots(machine, "sessions");
  expect(carryonJson(machine, ["forget", "--text", SECRET, "--yes"]).error.remedy).toContain("verify --repair");

  expect(carryonJson(machine, ["verify", "--repair"])).toEqual({
    ok: true,
    problems: [],
    checked: 1,
    repair: { sessions: 1, mended: [], lost: [] },
  });
  expect(tracesOf(machine, SECRET)).toEqual([]);
});

test("a source with a hole keeps its other lines, and a lost image no longer counts as damage", async () => {
  const machine = tempMachine();
  const session = claudeSession(machine).user("First").tool("Bash", {}, noise("a", 900_000)).user("Last");
  await synced(machine);
  rmSync(session.path);
  await inArchive(machine, async ({ store }) => {
    const attached = { type: "artifact", sha256: noise("image", 64), mediaType: "image/png" };
    const commit = journalCommit("chat", ["Look"]);
    commit.events[0].parts.push(attached);
    await store.append(commit);
    const [, hash] = store.archive.sourceFiles(session.id).files[0].blocks;
    store.scope.db.run("DELETE FROM source_blocks WHERE hash = ?", hash);
  });

  expect((await repaired(machine)).lost).toMatchObject([
    { session: session.id, message: expect.stringMatching(/^Lost 262,144 of the 90\d,\d+ bytes/) },
    { session: "chat", message: "Lost 1 image or attached file." },
  ]);
  expect(await problemsOf(machine)).toEqual([]);
  expect((await sessionsOn(machine)).map(({ said }) => said.join(" ")).sort()).toEqual([
    "First Last",
    expect.stringContaining("Look"),
  ]);
});

test("a vault that is out of reach does not stop a repair, and a later pull brings what was lost", async () => {
  const folder = join(tempFolder(), "vault");
  const machine = await joined(folder, "laptop");
  const session = claudeSession(machine).user("Fix the cart");
  await synced(machine);
  await note(machine, session.id, "Round once");
  await chat(machine, "chat", "Hello");
  await pushed(machine);
  await loseRoots(machine, "event_blocks");
  renameSync(folder, `${folder}-away`);

  const { status, stderr } = carryon(machine, ["verify", "--repair"]);
  expect([status, stderr]).toEqual([0, expect.stringContaining("carryon pull")]);
  renameSync(`${folder}-away`, folder);
  await pulled(machine);
  expect((await sessionsOn(machine)).flatMap(({ said, notes }) => [...said, ...notes]).sort()).toEqual([
    "Fix the cart",
    "Hello",
    "Round once",
  ]);
});

test.each([
  ["cut short", (path) => truncateSync(path, 2 * PAGE + 100)],
  ["overwritten", (path) => writeFileSync(path, noise("file", 5000))],
])(
  "an archive that was %s is filled again from the agents and the vault, and says what may be lost",
  async (_, ruin) => {
    const machine = await joined(join(tempFolder(), "vault"), "laptop");
    claudeSession(machine).user(`Use ${SECRET}`);
    await chat(machine, "chat", "Hello");
    await forgotText(machine, SECRET);
    await pushed(machine);
    await pagesOf(machine);
    ruin(archivePath(machine));

    const { sessions, lost } = carryonJson(machine, ["verify", "--repair"]).repair;
    expect([sessions, lost[0].message]).toEqual([2, expect.stringContaining("what was forgotten is lost")]);
    expect(tracesOf(machine, SECRET)).toEqual([]);
  },
);

test("commits that are only in the write-ahead log are saved, also when the first page is lost", async () => {
  const [busy, machine] = [tempMachine(), tempMachine()];
  await chat(busy, "chat", "Hello");
  await inArchive(busy, async ({ store }) => {
    await store.append(journalCommit("chat", ["Again"]));
    for (const end of ["", "-wal"]) write(archivePath(machine) + end, readFileSync(archivePath(busy) + end));
  });
  overwritePage(machine, 1);

  expect((await repaired(machine)).lost).toEqual([]);
  expect(await sessionsOn(machine)).toMatchObject([{ said: ["Hello", "Again"] }]);
});

test("a repair that fails, or finds the archive in use, changes nothing", async () => {
  const machine = tempMachine();
  await chat(machine, "chat", "Hello");
  await loseRoots(machine, "event_blocks");
  const before = bytesOfArchive(machine).subarray(100);
  await expect(repair(machine, { pull: () => Promise.reject(new Error("power cut")) })).rejects.toThrow("power cut");
  expect(readdirSync(dataFolder(machine))).toEqual(["archive.db"]);

  const other = openArchiveStore(archivePath(machine));
  await other.sessions();
  await expect(repaired(machine)).rejects.toMatchObject({ code: "archive_busy" });
  await other.close();
  expect(bytesOfArchive(machine).subarray(100).equals(before)).toBe(true);
});

test.each(["sessions", "source_blocks", "forgotten", "sqlite_schema"])(
  "a lost page of %s stops no move, and lets no forgotten string through",
  async (table) => {
    const machine = tempMachine();
    claudeSession(machine).user("Earlier work");
    await synced(machine);
    await forgotText(machine, SECRET);
    const session = claudeSession(machine, { day: "2026-03-02" }).user(`Fix the cart of ${SECRET}`).assistant("Done");
    await loseRoots(machine, table);

    const moved = carryonJson(machine, ["continue", "--in", "pi"]);
    expect(moved).toMatchObject({
      source: session.id,
      warnings: expect.arrayContaining([expect.stringContaining("verify --repair")]),
    });
    expect(readFileSync(moved.path, "utf8")).toContain("Fix the cart of ****************");
    expect(readdirSync(join(moved.path, ".."))).toHaveLength(1);
    expect(carryon(machine, ["show", session.id]).stdout).toContain("Fix the cart of ****************");
  },
);
