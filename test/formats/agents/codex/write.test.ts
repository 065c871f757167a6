import { mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { codex } from "../../../../src/formats/agents/codex/index.ts";
import { openDatabase } from "../../../../src/io/sqlite.ts";
import { sha256 } from "../../../../src/log/ids.ts";
import { textPart } from "../../../../src/log/text.ts";
import { tempMachine } from "../../../support/home.ts";
import { AT, id, item, meta, put, readBytes, readLines } from "./support.ts";

const BYTES = Buffer.from([1, 2, 3]);
const IMAGE = { type: "artifact", sha256: sha256(BYTES), mediaType: "image/png" };
const ASK = { role: "user", at: AT, typed: true, parts: [textPart("Go")] };

const jobFor = (turns, modelSettings = {}) => ({
  conversation: { turns, artifacts: new Map([[IMAGE.sha256, BYTES]]) },
  nativeId: id(1),
  title: "Cart's fix",
  cwd: "/home/zoë/my shop",
  now: new Date(AT),
  modelSettings,
});
const recordsOf = (turns) =>
  codex
    .write(jobFor(turns))
    .text.trimEnd()
    .split("\n")
    .map((text) => JSON.parse(text));

test("any conversation reads back as it was written", () => {
  const misleading = [
    "<environment_context>x</environment_context>",
    "<image>",
    "</image>",
    "Exit code: 1",
    "Script failed",
    "/a",
  ];
  const text = fc.oneof(fc.string({ minLength: 1, unit: "grapheme" }), fc.constantFrom(...misleading)).map(textPart);
  const content = fc.array(fc.oneof(text, fc.constant(IMAGE)), { minLength: 1, maxLength: 3 });
  const call = fc.record({
    name: fc.constantFrom("exec_command", "exec", "Read", "apply_patch"),
    input: fc.oneof(fc.string({ minLength: 1 }), fc.record({ cmd: fc.string() }, { noNullPrototype: true })),
    result: fc.record({ isError: fc.boolean(), exitCode: fc.option(fc.nat(3), { nil: undefined }), parts: content }),
  });
  const turn = fc.oneof(
    fc.record({ role: fc.constant("user"), typed: fc.boolean(), parts: content }),
    fc.record({
      role: fc.constant("assistant"),
      parts: fc.array(text, { minLength: 1, maxLength: 2 }),
      calls: fc.array(call, { maxLength: 3 }),
    }),
  );
  const complete = ({ calls = [], ...rest }, at) => ({
    ...rest,
    at: AT,
    parts: [
      ...rest.parts,
      ...calls.map(({ name, input }, index) => ({
        type: "tool-call",
        id: `c${at}_${index}`,
        name,
        input,
        ...(typeof input === "string" && { freeform: true }),
      })),
    ],
    results: calls.map(({ result }, index) => ({ ...result, at: AT, callId: `c${at}_${index}` })),
  });
  const eventsOf = ({ role, typed, parts, results }) =>
    role === "user"
      ? [{ role, parts, injected: typed ? undefined : "context" }]
      : [...parts.map((part) => ({ role, parts: [part] })), ...results];
  fc.assert(
    fc.property(fc.array(turn), (drafts) => {
      const turns = [ASK, ...drafts.map(complete)];
      const { events, summary } = readBytes(codex.write(jobFor(turns)).text);
      expect(events).toMatchObject(turns.flatMap(eventsOf));
      expect(summary).toMatchObject({ nativeId: id(1), title: "Cart's fix", cwd: "/home/zoë/my shop" });
    }),
    { seed: 1, numRuns: 150 },
  );
});

test("Codex gets its own sealed items back as it wrote them, and their issuer survives", () => {
  const sealedTask = JSON.stringify({ task_name: "a", message: `gAAAAA${"x".repeat(80)}` });
  const items = [
    { type: "reasoning", id: "rs_1", summary: [{ type: "summary_text", text: "Hm" }], encrypted_content: "SEAL" },
    {
      type: "message",
      id: "msg_1",
      role: "assistant",
      content: [{ type: "output_text", text: "A" }],
      phase: "commentary",
    },
    {
      type: "function_call",
      id: "fc_1",
      call_id: "c",
      name: "spawn_agent",
      namespace: "collaboration",
      arguments: sealedTask,
    },
  ];
  const partsIn = ({ events }) => events.filter(({ role }) => role === "assistant").flatMap(({ parts }) => parts);
  const parts = partsIn(readLines([meta(1, { model_provider: "azure" }), ...items.map((payload) => item(payload))]));
  const records = recordsOf([ASK, { role: "assistant", at: AT, parts, results: [] }]);
  expect(
    records
      .filter(({ type }) => type === "response_item")
      .slice(1)
      .map(({ payload }) => payload),
  ).toEqual(items);
  expect(partsIn(readLines(records))).toEqual(parts);
});

test("a long result lifts Codex's limit on loading, and its call is there for the interface to draw", () => {
  const result = { callId: "c", name: "x", at: AT, isError: false, parts: [textPart("合".repeat(90_000))] };
  const call = { type: "tool-call", id: "c", name: "exec_command", input: { cmd: "cat a" }, actions: [] };
  const records = recordsOf([ASK, { role: "assistant", at: AT, parts: [textPart("Look"), call], results: [result] }]);
  const { metadata } = records.find(({ payload }) => payload.type === "function_call_output");
  expect(metadata.fallback_token_limit_override * 4).toBeGreaterThan(270_000);
  expect(records.flatMap(({ payload }) => payload.item?.type ?? [])).toEqual([
    "UserMessage",
    "AgentMessage",
    "CommandExecution",
  ]);
  expect(records.map(({ ordinal }) => ordinal)).toEqual([...records.keys()]);
});

describe("install", () => {
  const install = (machine, modelSettings?) =>
    codex.install(codex.write(jobFor([ASK])), jobFor([ASK], modelSettings), machine);
  function indexWith(machine, columns) {
    mkdirSync(codex.root(machine));
    const database = openDatabase(join(codex.root(machine), "state_5.sqlite"));
    database.exec(`CREATE TABLE threads (id TEXT PRIMARY KEY, ${columns})`);
    return database;
  }

  test("writes a private file and a title after a torn line, and creates no database", async () => {
    const machine = tempMachine();
    const index = put(machine, "session_index.jsonl", '{"id":"torn');
    const { path, warnings } = await install(machine);
    expect([statSync(path).mode & 0o777, warnings]).toEqual([0o600, []]);
    expect(JSON.parse(readFileSync(index, "utf8").split("\n")[1])).toMatchObject({
      id: id(1),
      thread_name: "Cart's fix",
    });
    expect(readdirSync(codex.root(machine)).sort()).toEqual(["session_index.jsonl", "sessions"]);
  });

  test("adds the session to an existing index under the user's provider, and remove takes it out", async () => {
    const machine = tempMachine();
    const database = indexWith(machine, "rollout_path, title, model_provider, later DEFAULT 1");
    const { path } = await install(machine, { provider: "azure" });
    const rows = () => database.prepare("SELECT * FROM threads").all();
    expect(rows()).toMatchObject([{ rollout_path: path, title: "Cart's fix", model_provider: "azure" }]);
    await codex.remove(codex.find(machine)[0], machine);
    expect(rows()).toEqual([]);
    database.close();
  });

  test.each([
    ["win32", {}, "C:\\Work\\Café Shop", "\\\\?\\C:\\Work\\Café Shop"],
    ["win32", {}, "\\\\nas\\work\\Shop", "\\\\?\\UNC\\nas\\work\\Shop"],
    ["linux", { WSL_DISTRO_NAME: "Debian" }, "/mnt/c/Work/CAFÉ", "/mnt/c/work/cafÉ"],
    ["linux", { WSL_DISTRO_NAME: "Debian" }, "/mnt/data/Shop", "/mnt/data/Shop"],
    ["darwin", {}, "/mnt/c/Shop", "/mnt/c/Shop"],
  ])("on %s with %o the index has %s as %s", async (platform, env, cwd, indexed) => {
    const machine = { ...tempMachine(undefined, env), platform };
    const database = indexWith(machine, "cwd");
    const job = { ...jobFor([ASK]), cwd };
    await codex.install(codex.write(job), job, machine);
    expect(database.prepare("SELECT cwd FROM threads").all()).toEqual([{ cwd: indexed }]);
    database.close();
  });

  test("an index that needs a column we do not know costs only a warning", async () => {
    const machine = tempMachine();
    indexWith(machine, "later TEXT NOT NULL").close();
    expect((await install(machine)).warnings).toEqual([expect.stringContaining(`codex resume ${id(1)}`)]);
    expect(codex.find(machine)).toHaveLength(1);
  });
});

describe("settings", () => {
  const setupWith = (config, machine = tempMachine()) => {
    put(machine, "config.toml", config);
    return codex.modelSettings(machine, machine.cwd);
  };

  test("a profile overrides the top level, and a broken file means the defaults", () => {
    const config =
      '\uFEFFmodel = "a"\r\nprofile = "p"\r\nmodel_context_window = 9000\r\n[profiles.p]\r\nmodel = "b"\r\nmodel_provider = "x"';
    expect(setupWith(config)).toEqual({ model: "b", provider: "x", window: 9000 });
    expect(setupWith("model = ")).toEqual({});
  });

  test("a project's model counts only once it is trusted", () => {
    const machine = tempMachine();
    put(machine, "../shop/.codex/config.toml", 'model = "project"');
    expect(setupWith('model = "user"', machine).model).toBe("user");
    expect(setupWith(`[projects.'${machine.cwd}']\ntrust_level = "trusted"`, machine).model).toBe("project");
  });

  test.each([
    ["", "openai", true],
    ['model_provider = "azure"', "azure", true],
    ['model_provider = "azure"', "openai", false],
    ['[model_providers.azure]\nname = "Azure"', "azure", false],
  ])("with %j, a seal from %s is opened: %s", (config, provider, opened) => {
    const rules = codex.rules(setupWith(config));
    expect([rules.opens({ agent: "codex", provider }), rules.opens({ agent: "pi", provider })]).toEqual([
      opened,
      false,
    ]);
  });

  test("advice is about what the provider seals", () => {
    const machine = tempMachine();
    expect(codex.advise(machine)).toHaveLength(2);
    put(machine, "config.toml", 'model_provider = "ollama"');
    expect(codex.advise(machine)).toEqual([]);
  });
});
