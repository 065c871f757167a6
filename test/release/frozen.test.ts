import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { TARGETS } from "../move/support.ts";
import { BUNDLE_VERSION } from "../../src/formats/documents/bundle/manifest.ts";
import { openArchive, openGovernance, provider, toRequest, toTranscript } from "../../src/index.ts";
import { openDatabase } from "../../src/io/sqlite.ts";
import { Branches } from "../../src/log/branches.ts";
import { sha256 } from "../../src/log/ids.ts";
import { dataFolder } from "../../src/sessions/workspace.ts";
import { MIGRATIONS } from "../../src/store/sqlite/migrations.ts";
import { write } from "../archive/support.ts";
import { unzipped as bundleFiles } from "../exchange/support.ts";
import { tempFolder, tempMachine } from "../support/home.ts";
import { apis, startMock } from "../support/mock/index.ts";
import { listen, post, succeed } from "./programs.ts";
import { gistOf, KEY } from "./samples/archive.ts";
import { frozenPath, recordedIn, unzipped, versionsUpTo } from "./samples/frozen.ts";

function rowsOf(path: string, query: string) {
  const database = openDatabase(path);
  const rows = database.prepare(query).all();
  database.close();
  return rows;
}

const versionOf = (path: string) => rowsOf(path, "PRAGMA user_version")[0].user_version;
const schemaOf = (path: string) =>
  rowsOf(path, "SELECT name, sql FROM sqlite_master ORDER BY name").map(({ name, sql }) =>
    [name, sql].join(": ").replace(/--.*/g, "").replace(/\s+/g, " "),
  );

describe.each(versionsUpTo(MIGRATIONS.length))("the SQLite sample of version %i", (version) => {
  const folder = `sqlite-${version}`;
  const copyOf = (name: string, into = tempFolder()) => write(join(into, name), unzipped(`${folder}/${name}`));

  /** A machine that has the archive and no agent's files. */
  function open() {
    const machine = tempMachine();
    copyOf("archive.db", dataFolder(machine));
    const recorded = recordedIn(folder).archive;
    const claude = recorded.sessions.find(({ agent }) => agent === "claude-code").id;
    return { ...recorded, machine, claude, carryon: (...args: string[]) => succeed(machine, ...args) };
  }

  test.each(["archive.db", "server.db"])("%s, once upgraded, has the schema of a new database", async (name) => {
    const [sample, fresh] = [copyOf(name), join(tempFolder(), "fresh.db")];
    expect(versionOf(sample)).toBe(version);
    for (const database of [sample, fresh]) await (await openGovernance({ database, sweepEvery: false })).close();
    expect(versionOf(sample)).toBe(MIGRATIONS.length);
    expect(schemaOf(sample)).toEqual(schemaOf(fresh));
  });

  test("it verifies, with the heads and events that were recorded", async () => {
    const { carryon, sessions } = open();
    await carryon("sync");
    expect(await carryon("verify")).toMatchObject({ ok: true, checked: sessions.length });
    const names = (list) => list.map(({ id, agent, nativeId }) => `${id} ${agent} ${nativeId}`).sort();
    expect(names((await carryon("list")).sessions)).toEqual(names(sessions));
    for (const { id, heads, events } of sessions) {
      const [verdict, shown] = await Promise.all([carryon("verify", id), carryon("show", id)]);
      // A better reader may add a reading, and events to it.
      expect(verdict.heads).toEqual(expect.arrayContaining(heads.map((head) => expect.objectContaining(head))));
      expect(shown.events.map(gistOf).filter((gist) => events.includes(gist))).toEqual(events);
    }
  });

  test("its index finds each kind of session, and the actions on a file", async () => {
    const { carryon } = open();
    const agents = {
      rounding: "claude-code",
      合計: "claude-code",
      cents: "claude-code",
      weekly: "codex",
      bienvenue: "gemini-cli",
      warehouses: "opencode",
      newsletter: "pi",
      sourdough: "chatgpt",
      kiel: "anthropic-messages",
      lighthouse: "openai-responses",
    };
    for (const [word, agent] of Object.entries(agents)) {
      expect((await carryon("search", word, "--exact")).hits, word).toMatchObject([{ agent }]);
    }
    expect((await carryon("why", "src/cart.ts")).actions.map(({ action }) => action.kind)).toEqual(["edit", "read"]);
  });

  test("restore gives each agent the bytes that it had", async () => {
    const { carryon, sessions, sources, machine } = open();
    for (const { id, agent } of sessions) {
      if (TARGETS.includes(agent)) await carryon("restore", id);
    }
    for (const [path, hash] of Object.entries(sources)) {
      expect(sha256(readFileSync(join(machine.home, path))), path).toBe(hash);
    }
    expect(rowsOf(join(machine.home, ".local/share/opencode/opencode.db"), "SELECT data FROM part")).toContainEqual({
      data: expect.stringContaining("Count the warehouses"),
    });
  });

  test("a session that was moved goes back with its image and its seal, and keeps its note", async () => {
    const { carryon, moved, claude, photo } = open();
    const { path } = await carryon("continue", moved, "--in", "claude-code", "--cwd", ".");
    const written = readFileSync(path, "utf8");
    expect(written).toMatch(/rounding bug[^]*"signature":"c2VhbGVk"[^]*"name":"Edit"[^]*The total is fixed/);
    expect(sha256(Buffer.from(/"data":"([^"]+)"/.exec(written)[1], "base64"))).toBe(photo);
    expect(JSON.stringify(await carryon("handoff", claude, "--cwd", "."))).toContain("Store cents");
  });

  test("what was forgotten stays forgotten", async () => {
    const { carryon, machine, secret, claude, forgottenChat } = open();
    const { path } = await carryon("export", claude, "-o", "fix.carryon", "--keep-secrets");
    // A better reader reads the altered source again, so its reading has the mask and needs no tombstone.
    const files = await bundleFiles(path);
    expect(String(files["events.jsonl"])).toContain(`The code is ${"*".repeat(secret.length)}.`);
    expect(Object.values(files).join("")).not.toContain(secret);
    const saved = (name: string, value: object) => write(join(machine.cwd, name), JSON.stringify(value));
    const { sessions } = await carryon("import", saved("new.json", [{ role: "user", content: `Use ${secret}.` }]));
    expect(JSON.stringify(await carryon("show", sessions[0].id))).toContain(`Use ${"*".repeat(secret.length)}.`);
    expect((await carryon("import", saved("conversations.json", [forgottenChat]))).sessions).toEqual([]);
  });

  test("the library and the gateway go on with their sessions", async () => {
    const { carryon, machine, library, gateway: stored } = open();
    await using mock = await startMock();
    const archive = openArchive(dataFolder(machine));
    const model = provider({ api: "openai-chat", model: "gpt-5", baseUrl: mock.url, apiKey: KEY });
    await (await model.resume(library, { archive })).send("Book it");
    await archive.close();
    await using gateway = await listen(machine, "gateway", "--upstream", `openai-responses=${mock.url}`);
    for (const link of [{ previous_response_id: stored.response }, { conversation: stored.conversation }]) {
      await post(`${gateway.url}/v1/responses`, KEY, { model: "gpt-5", input: "Go on", ...link });
    }
    await gateway.stop();

    expect(mock.requests.map(({ history }) => history.map(({ kind, text }) => text || kind).join("|"))).toEqual([
      expect.stringMatching(/Be brief.*Kiel.*image.*The northern one.*Book it/s),
      expect.stringMatching(/lighthouse.*The northern one.*Go on/s),
      "Remember the tide table|Go on",
    ]);
    expect(await carryon("verify")).toMatchObject({ ok: true });
  });
});

test.each(versionsUpTo(BUNDLE_VERSION))(
  "the bundle of version %i is imported with its conversations",
  async (version) => {
    const path = frozenPath(`version-${version}.carryon`);
    const files = await bundleFiles(path);
    const manifest = JSON.parse(files["manifest.json"]);
    expect(manifest.version).toBe(version);
    const machine = tempMachine();
    await succeed(machine, "import", path);
    for (const { header, events } of manifest.sessions) {
      const shown = (await succeed(machine, "show", header.id)).events.map(gistOf);
      const stored = String(files[events])
        .trimEnd()
        .split("\n")
        .map((line) => JSON.parse(line));
      const standing = new Branches(stored).live().filter(({ type }) => type !== "erased");
      expect(standing.length).toBeGreaterThan(0);
      expect(shown).toEqual(expect.arrayContaining(standing.map(gistOf)));
    }
    expect(await succeed(machine, "verify")).toMatchObject({ ok: true, checked: manifest.sessions.length });
  },
);

const written = toTranscript({ api: "openai-chat", request: { messages: [{ role: "user", content: "Hello" }] } });

test.each(versionsUpTo(written.version))("the transcript of version %i is continued", async (version) => {
  const transcript = JSON.parse(readFileSync(frozenPath(`transcript-v${version}.json`), "utf8"));
  expect(transcript.version).toBe(version);
  const { body } = await toRequest(transcript, { api: "openai-chat", model: "gpt-5", input: "Go on" });
  const last = transcript.events.flatMap(({ parts = [] }) => parts).findLast(({ type }) => type === "text");
  expect(apis["openai-chat"].violations(body)).toEqual([]);
  expect(JSON.stringify(body)).toContain(last.text);
});
