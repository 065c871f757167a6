import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { openGovernance } from "../../src/governance/library.ts";
import { isOnLocalDisk } from "../../src/io/local-disk.ts";
import { releaseClosedDatabases } from "../../src/io/sqlite.ts";
import { openSqliteStore, readSqliteStore } from "../../src/store/sqlite/sqlite-store.ts";
import { tempFolder } from "../support/home.ts";
import { idsIn, says, write } from "./support.ts";

vi.mock("node:fs", async (original) => {
  const real = await original<typeof fs>();
  const realpathSync = Object.assign((path: string) => real.realpathSync(path), { native: vi.fn() });
  return { ...real, realpathSync, statfsSync: vi.fn(real.statfsSync) };
});
afterEach(() => void vi.mocked(fs.statfsSync).mockReset());

const [EXT4, NFS] = [0xef53, 0x6969];
const mountAs = (type: number, root = EXT4) =>
  vi.mocked(fs.statfsSync).mockImplementation((path) => ({ type: path === "/" ? root : type }) as never);

function open(path: string, how = openSqliteStore) {
  const store = how(path);
  onTestFinished(() => store.close());
  return store;
}
const modeOf = (store) => store.scope.db.get("PRAGMA journal_mode").journal_mode;

test.each([
  ["ext4", EXT4, true],
  ["Btrfs, as a 32-bit system signs it", 0x9123683e | 0, true],
  ["NFS", NFS, false],
  ["SMB", 0xfe534d42, false],
  ["sshfs", 0x65735546, false],
  ["WSL's Windows drives", 0x01021997, false],
  ["an unknown file system", 0x12345678, false],
])("on Linux, %s", (_name, type, isLocal) => {
  mountAs(type);
  expect(isOnLocalDisk("/home/ana", "linux")).toBe(isLocal);
});

test("on macOS only a disk of the system's kind is local", () => {
  const isLocal = (type: number) => mountAs(type, 26) && isOnLocalDisk("/Users/ana", "darwin");
  expect([26, 2, 30].map(isLocal)).toEqual([true, false, false]);
});

test("on Windows a share is not local, nor a drive that is mapped to one", () => {
  const isLocal = (real: string) =>
    vi.mocked(fs.realpathSync.native).mockReturnValue(real) && isOnLocalDisk("H:\\archive.db", "win32");
  const paths = ["C:\\ana", "\\\\?\\c:\\ana", "\\\\nas\\homes\\ana", "\\\\?\\UNC\\nas\\homes"];
  expect(paths.map(isLocal)).toEqual([true, true, false, false]);
});

test("an archive that is opened over a network gives up its log, on the machine that serves it too", async () => {
  const path = join(tempFolder(), "archive.db");
  mountAs(EXT4);
  const before = open(path);
  await write(before, "s", { events: [says("a")] });
  expect(modeOf(before)).toBe("wal");
  await before.close();
  await releaseClosedDatabases();

  mountAs(NFS);
  expect(modeOf(open(path, readSqliteStore))).toBe("delete");
  const client = open(path);
  await write(client, "s", { events: [says("b")] });
  mountAs(EXT4);
  const server = open(path);
  await write(server, "s", { events: [says("c")] });

  expect([modeOf(client), modeOf(server), await idsIn(client, "s")]).toEqual(["delete", "delete", ["a", "b", "c"]]);
  expect(client.scope.db.get("PRAGMA synchronous")).toEqual({ synchronous: 3 });
  expect(fs.readdirSync(dirname(path)).sort()).toEqual(["archive.db", "archive.db-shared"]);
});

test("a server's database on a network folder has no log either", async () => {
  mountAs(NFS);
  const database = join(tempFolder(), "server.db");
  await using _governance = await openGovernance({ database, sweepEvery: false });
  expect([fs.existsSync(`${database}-wal`), fs.readFileSync(database)[18]]).toEqual([false, 1]);
});

test("a command whose archive was replaced under it touches neither file", async () => {
  mountAs(NFS);
  const path = join(tempFolder(), "archive.db");
  const store = open(path);
  await write(store, "s", { events: [says("a")] });
  fs.copyFileSync(path, `${path}.new`);
  fs.renameSync(`${path}.new`, path);

  await expect(store.sessions()).rejects.toMatchObject({ code: "archive_replaced" });
  await expect(write(store, "s", { events: [says("b")] })).rejects.toMatchObject({ code: "archive_replaced" });
  expect(await idsIn(open(path), "s")).toEqual(["a"]);
});

test("a reader never sees the half of a write that a kill left behind", async () => {
  mountAs(NFS);
  const [path, copy] = [join(tempFolder(), "archive.db"), join(tempFolder(), "archive.db")];
  const store = open(path);
  await write(store, "s", { events: [says("a")] });
  // A small cache makes SQLite write to the file before it commits.
  store.scope.db.database.exec(`PRAGMA cache_size = 1; BEGIN; DELETE FROM event_blocks;
    INSERT INTO artifacts VALUES ('local', 'x', randomblob(500000))`);
  for (const ending of ["", "-journal"]) fs.copyFileSync(path + ending, copy + ending);

  expect(await idsIn(open(copy, readSqliteStore), "s")).toEqual(["a"]);
});
