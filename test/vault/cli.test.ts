import { appendFileSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { identityToRecipient } from "age-encryption";
import { describe, expect, test, vi } from "vitest";
import { filesUnder } from "../../src/io/read-files.ts";
import { openDatabase, releaseClosedDatabases } from "../../src/io/sqlite.ts";
import { toJsonLines } from "../../src/io/write-files.ts";
import { sessionIdFor } from "../../src/log/ids.ts";
import { vaultFolder } from "../../src/sessions/vaults.ts";
import { archivePath } from "../../src/sessions/workspace.ts";
import { VaultKey } from "../../src/vault/key.ts";
import { normalizeUrl } from "../../src/vault/storage/location.ts";
import { contentsOf, problemsOf, synced, write } from "../archive/support.ts";
import { git } from "../continuity/support.ts";
import * as codex from "../formats/agents/codex/support.ts";
import { startCarryon } from "../release/programs.ts";
import { carryon, carryonJson } from "../support/cli.ts";
import { tempFolder, tempMachine } from "../support/home.ts";
import { KEY, newSession, plainTextOf, pulled, pushed, saidOn, sessionsOn, tick, updatesIn, world } from "./support.ts";

const withKey = (machine, key) => ({ ...machine, env: { ...machine.env, CARRYON_VAULT_KEY: key } });

describe("vault add, list and remove", () => {
  test("a new vault shows its key once, and another machine joins with it alone", () => {
    const [laptop, devbox, folder] = [tempMachine(), tempMachine(), join(tempFolder(), "my vault")];
    const { key, keyFile, vault } = carryonJson(laptop, ["vault", "add", folder]);
    expect([key, vault, statSync(keyFile).mode & 0o777]).toEqual([
      expect.stringMatching(/^AGE-SECRET-KEY-1/),
      folder,
      0o600,
    ]);
    for (const args of [["vault", "add", folder], ["vault", "list"], ["push"]]) {
      expect(JSON.stringify([carryon(laptop, args), carryonJson(laptop, args)])).not.toContain(key);
    }

    const before = contentsOf(folder);
    const codeWith = (given) => carryonJson(withKey(devbox, given), ["vault", "add", folder]).error?.code;
    expect(["", KEY, key.slice(0, -1)].map(codeWith)).toEqual(["vault_key_needed", "vault_wrong_key", "vault_bad_key"]);
    expect([contentsOf(folder), contentsOf(devbox.home)]).toEqual([before, {}]);
    expect(carryonJson(withKey(devbox, key), ["vault", "add", folder, "--name", "Büro"])).toMatchObject({
      status: "joined",
    });
    expect(carryonJson(devbox, ["vault", "list"]).vaults).toMatchObject([
      { vault: folder, machine: "Büro", auto: false },
    ]);

    expect(carryon(devbox, ["vault", "remove"]).stdout).toContain("Its key stays");
    expect(carryonJson(devbox, ["push"]).error.code).toBe("vault_not_found");
    expect(carryonJson(devbox, ["vault", "add", folder])).toMatchObject({ status: "joined" });
    expect(contentsOf(folder)).toEqual(before);
  });

  test("a key is taken as people paste it, and a wrong one is never repeated", async () => {
    const recipient = await identityToRecipient(KEY);
    for (const text of [
      ` ${KEY}\r\n`,
      `\ufeff${KEY}`,
      KEY.toLowerCase(),
      `"${KEY}"`,
      `# created: today\r\n# public key: ${recipient}\r\n\r\n${KEY}\r\n`,
    ]) {
      expect((await VaultKey.parse(text)).reveal()).toBe(KEY);
    }
    const faults = {
      [recipient]: "public key",
      [`${KEY}Q`]: "a character",
      [`${KEY}\n${KEY}Q`]: "more than one",
      hunter2: "does not start",
    };
    for (const [text, fault] of Object.entries(faults)) {
      const error = await VaultKey.parse(text).catch((error) => error);
      expect(error.message).toContain(fault);
      expect(`${error.stack} ${error.cause}`).not.toContain(KEY.slice(20, 40));
    }
  });

  test("an address means the same later, and a doubtful one is refused without being repeated", () => {
    const machine = tempMachine(undefined, { AWS_ENDPOINT_URL: "http://127.0.0.1:1", AWS_REGION: "eu-west-1" });
    expect(["~/a/", "../a", `file://${machine.home}/a`].map((url) => normalizeUrl(url, machine))).toEqual(
      Array(3).fill(join(machine.home, "a")),
    );
    expect(normalizeUrl("S3://bucket/a/", machine)).toBe("s3://bucket/a?endpoint=http://127.0.0.1:1&region=eu-west-1");
    const doubtful = [
      "",
      "devbox:vault",
      "ana@devbox:/vault",
      "https://x/y",
      "ssh://devbox",
      "ssh://-oProxyCommand=x/a",
      "ssh://a:hunter2@b/c",
      "ssh://b/c%0Ad",
      "s3://a:hunter2@b/c",
      "s3://b?secret=hunter2",
      KEY,
    ];
    for (const url of doubtful) {
      expect(() => normalizeUrl(url, machine), url).toThrow(
        /^That is not a vault's address: (?!.*(hunter2|AGE-SECRET))/,
      );
    }
  });
});

test("push, pull and continue open the work in the other machine's clone, with its uncommitted changes", async () => {
  const { laptop, devbox } = await world();
  for (const machine of [laptop, devbox])
    write(join(machine.home, ".gitconfig"), "[user]\nname = T\nemail = t@example.com\n");
  write(join(laptop.cwd, "cart.ts"), "old\n");
  for (const args of [
    ["init", "-q"],
    ["add", "."],
    ["commit", "-qm", "Start"],
  ])
    git(laptop, ...args);
  git(devbox, "clone", "-q", laptop.cwd, ".");
  git(laptop, "remote", "add", "origin", "git@example.com:ana/shop.git");
  git(devbox, "remote", "set-url", "origin", "https://example.com/ana/shop");
  newSession(laptop.cwd).say(laptop, "Fix the rounding bug");
  writeFileSync(join(laptop.cwd, "cart.ts"), "new\n");

  expect(carryon(laptop, ["push"]).stdout).toMatch(/go along: cart\.ts[^]*Pushed 1 session/);
  expect(carryon(laptop, ["vault", "list"]).stdout).toContain('this machine is "laptop"');
  expect(carryonJson(devbox, ["pull"])).toMatchObject({ sessions: 1, bytes: expect.any(Number) });
  for (const args of [["list"], ["show", "last"], ["continue", "--in", "codex", "--dry-run"]])
    expect(carryon(devbox, args).stdout).toContain("laptop");
  const { cwd, path } = carryonJson(devbox, ["continue", "--in", "codex", "--apply-changes"]);
  expect([cwd, readFileSync(join(devbox.cwd, "cart.ts"), "utf8")]).toEqual([devbox.cwd, "new\n"]);
  expect(readFileSync(path, "utf8")).toContain("Fix the rounding bug");
});

test("continue says that a session went on in two places, and a move from either way keeps its own history", async () => {
  const { laptop, devbox } = await world();
  // Codex's events have ids by position, so both ways use the same ones.
  const turn = (text) => [codex.user(text), codex.reply("Done.")].map((record) => ({ ...record, timestamp: tick() }));
  codex.put(laptop, codex.nameFor(codex.id(1)), [codex.meta(1, { cwd: laptop.cwd }), ...turn("start")]);
  const id = sessionIdFor("codex", codex.id(1));
  await pushed(laptop);
  await pulled(devbox);
  const [there] = carryonJson(devbox, ["restore", id, "--cwd", laptop.cwd]).paths;
  appendFileSync(there, toJsonLines(turn("cellar")));
  appendFileSync(filesUnder(join(laptop.home, ".codex"))[0], toJsonLines(turn("attic")));
  await pushed(devbox);
  await pulled(laptop);

  const other = (await sessionsOn(laptop)).find((session) => session.original === id && session.id !== id).id;
  const continued = (...args) => carryonJson(laptop, ["continue", ...args]);
  const fork = expect.stringMatching(new RegExp(`also went on in Codex on devbox, for 1 turn.*continue ${other}`));
  expect(continued("--in", "codex")).toMatchObject({ resumed: true, warnings: expect.arrayContaining([fork]) });
  expect(continued(codex.id(1), "--in", "claude-code", "--dry-run").warnings).toContainEqual(fork);

  const moved = carryonJson(devbox, ["continue", id, "--in", "pi", "--cwd", "."]).session;
  await pushed(devbox);
  await pulled(laptop);
  const written = readFileSync(continued(moved, "--in", "claude-code").path, "utf8");
  expect(written).toContain("cellar");
  expect(written).not.toContain("attic");
});

test("forget says that it reaches the vault, and does so at the next push if the vault is away", async () => {
  const { folder, laptop } = await world();
  const [first, second] = ["first words", "second words"].map((text) => newSession().say(laptop, text));
  await pushed(laptop);
  expect(carryon(laptop, ["forget", first.id, "--dry-run"]).stdout).toMatch(/reaches this vault.*your other machines/);
  expect(carryon(laptop, ["forget", first.id, "--yes"]).stdout).toMatch(/Erased it in the vault.*Each other machine/);
  expect(await plainTextOf(folder)).not.toContain("first words");

  renameSync(folder, `${folder}-away`);
  expect(carryonJson(laptop, ["forget", second.id, "--yes"]).remaining).toContainEqual({
    where: folder,
    reason: expect.stringContaining("The next `carryon push`"),
  });
  renameSync(`${folder}-away`, folder);
  expect(carryon(laptop, ["vault", "list"]).stdout).toContain("The last push failed");
  carryon(laptop, ["push"]);
  expect(updatesIn(folder)).toEqual([]);
});

test("verify's advice for a damaged archive mends it from the vault", async () => {
  const { laptop } = await world();
  const session = newSession().say(laptop, "Hello");
  await pushed(laptop);
  rmSync(session.pathOn(laptop));
  const database = openDatabase(archivePath(laptop));
  database.exec("UPDATE source_blocks SET data = x'00414141'");
  database.close();
  await releaseClosedDatabases();
  expect(carryon(laptop, ["verify"]).stdout).toContain("carryon verify --repair");
  expect(carryonJson(laptop, ["verify", "--repair"]).repair).toMatchObject({ mended: [session.id], lost: [] });
  expect([await problemsOf(laptop), await saidOn(laptop)]).toEqual([[], ["Hello"]]);
});

test("a refused object is named, and the pull exits with 1", async () => {
  const { folder, laptop, devbox } = await world();
  newSession().say(laptop, "Hello");
  await pushed(laptop);
  const [path] = updatesIn(folder);
  appendFileSync(path, "x");
  expect(carryon(devbox, ["pull"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(`${path.slice(folder.length + 1)} was refused`),
  });
});

describe("--auto", () => {
  const endTurn = (machine, session) =>
    carryon(
      machine,
      ["hook", "claude-code"],
      JSON.stringify({
        hook_event_name: "Stop",
        session_id: session.nativeId,
        transcript_path: session.pathOn(machine),
        cwd: machine.cwd,
      }),
    );
  const patiently = (check) => vi.waitFor(check, { timeout: 60_000, interval: 200 });
  const pendingIn = (machine) => filesUnder(vaultFolder(machine)).filter((path) => /push\.\w+$/.test(path));

  test("a hook pushes in the background, and only with it", async () => {
    const { folder, laptop, devbox } = await world();
    const session = newSession().say(laptop, "one");
    endTurn(laptop, session);
    expect([pendingIn(laptop), updatesIn(folder)]).toEqual([[], []]);
    carryon(laptop, ["vault", "add", folder, "--auto"]);
    for (const text of ["two", "three"])
      expect(endTurn(laptop, session.say(laptop, text))).toMatchObject({ status: 0, stderr: "" });
    await patiently(() => expect(pendingIn(laptop)).toEqual([]));
    await pulled(devbox);
    expect(await saidOn(devbox)).toEqual(["one two three"]);
  });

  test("sync --watch pushes", async () => {
    const { folder, laptop } = await world();
    carryon(laptop, ["vault", "add", folder, "--auto"]);
    await using watching = startCarryon(laptop, ["sync", "--watch"]);
    await watching.firstLine;
    newSession().say(laptop, "Hello");
    await patiently(() => expect(updatesIn(folder).filter((path) => path.endsWith(".age"))).toHaveLength(1));
    expect((await watching.stop()).status).toBe(0);
  });

  test("continue pulls first, only with it, and goes on offline with a notice", async () => {
    const { folder, laptop, devbox } = await world();
    const session = newSession().say(laptop, "Hello");
    await pushed(laptop);
    const continued = () => carryonJson(devbox, ["continue", session.id, "--in", "codex"]);
    await synced(devbox);
    expect(continued().error.code).toBe("session_not_found");
    carryon(devbox, ["vault", "add", folder, "--auto"]);
    expect(continued()).toMatchObject({ source: session.id });
    renameSync(folder, `${folder}-away`);
    expect(continued().warnings).toContainEqual(expect.stringContaining("Going on offline"));
  });
});
