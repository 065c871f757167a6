import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { text as readAll } from "node:stream/consumers";
import { expect, test } from "vitest";
import { writeClaudeSession } from "../../bench/data/claude-session.ts";
import { textSource } from "../../bench/data/text.ts";
import { verify } from "../../src/archive/verify.ts";
import { dataFolder, withWorkspace } from "../../src/sessions/workspace.ts";
import { holdingsOf, loseRoots, snapshotOf } from "../archive/damage.ts";
import { claudeSession, tracesOf } from "../archive/support.ts";
import { CLI, carryon, carryonJson, environmentOf } from "../support/cli.ts";
import { tempFolder, tempMachine } from "../support/home.ts";

const SECRET = "q7zvk29xw41mnpl8";

function home(sessions: number, bytes: number) {
  const machine = tempMachine();
  const text = textSource(4);
  const paths = Array.from({ length: sessions }, () => writeClaudeSession(machine.home, bytes, text).path);
  const leaky = claudeSession(machine)
    .user(`Use ${SECRET}`)
    .tool("Bash", { command: `echo ${SECRET}` }, SECRET);
  return { machine, leaky, paths: [...paths, leaky.path] };
}

const start = (machine, args) =>
  spawn(process.execPath, [CLI, ...args, "--json"], { cwd: machine.cwd, env: environmentOf(machine) });

/** The archive's problems, and what it holds apart from salts and times. */
const stateOf = (machine) =>
  withWorkspace(machine, "read", async ({ store: { archive, scope } }) => ({
    problems: verify(archive).problems,
    holds: [
      "SELECT id, title FROM sessions ORDER BY id",
      "SELECT hash FROM source_blocks ORDER BY hash",
      "SELECT sum(count) FROM event_blocks",
      "SELECT count(*) FROM search_entries",
      "SELECT count(*) FROM search_said('ba')",
      "SELECT count(*) FROM search_output('ba')",
    ].map((sql) => scope.db.all(sql)),
  }));

/** Kills a command at random points, each time from the same archive. A rerun must end as an unbroken run does. */
async function survivesKills(machine, args: string[], kills: number, check = (_copy) => {}) {
  mkdirSync(dataFolder(machine), { recursive: true });
  const scratch = tempFolder();
  let copies = 0;
  const copy = () => {
    rmSync(join(scratch, String(copies)), { recursive: true, force: true });
    const folder = join(scratch, String(++copies));
    cpSync(dataFolder(machine), folder, { recursive: true });
    return { ...machine, env: { ...machine.env, CARRYON_HOME: folder } };
  };
  const timed = (on, words) => {
    const began = performance.now();
    const { status, stderr } = carryon(on, words);
    expect(status, stderr).toBe(0);
    return performance.now() - began;
  };
  const unbroken = copy();
  let duration = timed(unbroken, args);
  const expected = await stateOf(unbroken);
  const startUp = timed(machine, ["--version"]);
  const { random } = textSource(kills);
  for (let killed = 0; killed < kills; ) {
    const victim = copy();
    const child = start(victim, args);
    const delay = Math.min(startUp, duration / 2) * (1 - random()) + duration * random() * 0.9;
    const timer = setTimeout(() => child.kill("SIGKILL"), delay);
    const [, signal] = await once(child, "exit");
    clearTimeout(timer);
    if (signal !== "SIGKILL") {
      duration *= 0.9;
      continue;
    }
    killed++;
    expect((await stateOf(victim)).problems, `killed after ${delay} ms`).toEqual([]);
    timed(victim, args);
    expect(await stateOf(victim), `killed after ${delay} ms`).toEqual({ ...expected, problems: [] });
    check(victim);
  }
}

const leavesNoTrace = (machine) => expect(tracesOf(machine, SECRET)).toEqual([]);

test("sync survives 30 kills", () => survivesKills(home(12, 60_000).machine, ["sync"], 30));

test("sync on several threads survives 5 kills", () => survivesKills(home(210, 3000).machine, ["sync"], 5));

test("import survives 30 kills", async () => {
  const { machine, paths } = home(6, 60_000);
  const bundle = join(machine.home, "one.carryon");
  expect(carryon(machine, ["export", paths[0], "--format", "bundle", "-o", bundle]).status).toBe(0);
  await survivesKills(machine, ["import", bundle, ...paths.slice(1)], 30);
});

test("forget survives 35 kills", async () => {
  const { machine, leaky } = home(8, 60_000);
  carryon(machine, ["sync"]);
  await survivesKills(machine, ["forget", "--text", SECRET, "--yes"], 20, leavesNoTrace);
  await survivesKills(machine, ["forget", leaky.id, "--yes"], 15, leavesNoTrace);
});

test("verify --repair survives 8 kills", async () => {
  const { machine } = home(4, 60_000);
  carryon(machine, ["sync"]);
  carryon(machine, ["forget", "--text", SECRET, "--yes"]);
  const whole = await holdingsOf(machine);
  await loseRoots(machine, "sessions", "source_blocks");
  const reset = await snapshotOf(machine);
  const began = performance.now();
  expect(carryonJson(machine, ["verify", "--repair"]).repair.lost).toEqual([]);
  const duration = performance.now() - began;
  for (let kill = 0; kill < 8; kill++) {
    reset();
    const child = start(machine, ["verify", "--repair"]);
    setTimeout(() => child.kill("SIGKILL"), duration * (0.3 + kill / 10));
    await once(child, "exit");
    expect(carryonJson(machine, ["verify", "--repair"])).toMatchObject({ ok: true, repair: { lost: [] } });
    expect(await holdingsOf(machine)).toEqual(whole);
    expect(readdirSync(dataFolder(machine)).filter((name) => name.includes("repairing"))).toEqual([]);
  }
  leavesNoTrace(machine);
});

test("commands that run at once lose nothing, and bring nothing back", async () => {
  const { machine, paths } = home(30, 100_000);
  const commands = [
    ["sync"],
    ["forget", "--text", SECRET, "--yes"],
    ["search", "ba"],
    ["import", ...paths.slice(-5)],
    ["sync"],
  ];
  const outputs = await Promise.all(commands.map((args) => readAll(start(machine, args).stdout)));
  expect(outputs.map((output) => JSON.parse(output)).flatMap(({ error, failed }) => error ?? failed ?? [])).toEqual([]);
  expect(carryonJson(machine, ["verify"])).toMatchObject({ ok: true, checked: 31 });
  leavesNoTrace(machine);
});

const OWN_MOUNTS = ["--user", "--map-root-user", "--mount"];
const canMount = spawnSync("unshare", [...OWN_MOUNTS, "true"]).status === 0;

test.skipIf(!canMount).each([
  ["sync", false],
  ["import", false],
  ["forget", true],
])("%s on a full disk fails clearly, and a rerun completes it", (name, isSynced) => {
  const { machine, paths } = home(10, 200_000);
  const args = { sync: ["sync"], import: ["import", ...paths], forget: ["forget", "--text", SECRET, "--yes"] }[name];
  mkdirSync(dataFolder(machine), { recursive: true });
  // A small disk of its own, filled until there is room for an empty archive and little more.
  const script = `
    node=$1 cli=$2 disk=$3 copy=$4; shift 4
    mount -t tmpfs -o size=16m none "$disk" || exit 1
    ${isSynced ? '"$node" "$cli" sync > /dev/null' : ""}
    cat /dev/zero > "$disk/filler" 2> /dev/null; truncate -s -${isSynced ? 400 : 800}K "$disk/filler"
    "$node" "$cli" "$@" --json; "$node" "$cli" verify --json
    rm "$disk/filler"
    "$node" "$cli" "$@" --json; "$node" "$cli" verify --json
    cp "$disk"/* "$copy"`;
  const copy = tempMachine(undefined, { CARRYON_HOME: tempFolder() });
  const words = [
    ...OWN_MOUNTS,
    "sh",
    "-c",
    script,
    "sh",
    process.execPath,
    CLI,
    dataFolder(machine),
    dataFolder(copy),
    ...args,
  ];
  const { stdout } = spawnSync("unshare", words, { env: environmentOf(machine), encoding: "utf8" });
  const [failure, between, rerun, after] = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(failure.error?.message ?? failure.failed[0].reason).toContain("the disk is full");
  expect(between).toMatchObject({ ok: true });
  expect(rerun.error ?? rerun.failed ?? []).toEqual([]);
  expect(after).toEqual({ ok: true, problems: [], checked: 11 });
  if (name === "forget") leavesNoTrace(copy);
});
