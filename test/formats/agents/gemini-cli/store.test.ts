import { existsSync, readFileSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { join, relative } from "node:path";
import { describe, expect, test } from "vitest";
import { geminiCli } from "../../../../src/formats/agents/gemini-cli/index.ts";
import { filesUnder } from "../../../../src/io/read-files.ts";
import { sha256 } from "../../../../src/log/ids.ts";
import { memoryFile } from "../../../../src/log/source.ts";
import { tempMachine } from "../../../support/home.ts";
import { jobFor, lines, live, put, readPath, told, userTurn } from "../pi/support.ts";
import { call, FILE, header, ID, opening, reply, user } from "./fixtures.ts";

const at = (machine, path) => join(machine.home, ".gemini", path);
const stored = (machine) => filesUnder(at(machine, "")).map((path) => relative(at(machine, ""), path));
const talk = lines([header(), user("u", "hello"), reply("g", "hi")]);
const document = (fields, ...messages) => JSON.stringify({ ...header(fields), messages }, null, 2);

async function install(machine, text?) {
  const job = jobFor(geminiCli, [userTurn("hello")], { cwd: machine.cwd });
  const { path } = await geminiCli.install({ ...geminiCli.write(job), ...(text && { text }) }, job, machine);
  return relative(at(machine, "tmp"), path).split("/")[0];
}

/** A session with a sub-agent, a sub-agent of that one, and spilled output. */
function family(machine) {
  const delegate = (id, agentId) =>
    call(id, "report", { name: "invoke_agent", args: { agent_name: "scout", prompt: id }, agentId });
  const spilling = call(
    "big",
    "Output too large. Showing first 1 and last 2 characters. For full output see: /old/big.txt\nx",
  );
  const child = (sessionId, ...messages) => lines([header({ sessionId, kind: "subagent" }), ...messages]);
  put(at(machine, "tmp/shop/.project_root"), "/shop");
  put(
    at(machine, `tmp/shop/chats/${ID}/kid.jsonl`),
    child("kid", user("u", "find"), reply("g", "", { toolCalls: [delegate("dig", "grandkid")] })),
  );
  put(at(machine, "tmp/shop/chats/kid/grandkid.jsonl"), child("grandkid", user("u", "dig"), reply("g", "dug")));
  put(at(machine, `tmp/shop/tool-outputs/session-${ID}/big.txt`), "whole output");
  const records = [header(), user("u", "go"), reply("g", "", { toolCalls: [delegate("find", "kid"), spilling] })];
  return put(at(machine, `tmp/shop/chats/${FILE}`), lines(records));
}

describe("installing", () => {
  test("a new project gets a marker, and projects.json is left to Gemini CLI", async () => {
    const machine = tempMachine();
    expect(await install(machine)).toBe("shop");
    const [found] = geminiCli.find(machine);
    expect(stored(machine)).toEqual(["tmp/shop/.project_root", relative(at(machine, ""), found.path)]);
    expect(readFileSync(at(machine, "tmp/shop/.project_root"), "utf8")).toBe(machine.cwd);
    expect(statSync(found.path).mode & 0o777).toBe(0o600);
    expect(found.path).toContain(`-${found.nativeId.slice(0, 8)}.jsonl`);
  });

  test.each([
    ["the registry's slug", (cwd) => ({ "projects.json": { projects: { [cwd]: "mine" } } }), "mine"],
    ["a slug that only a marker gives", (cwd) => ({ "history/mine/.project_root": `${cwd}\n` }), "mine"],
    [
      "no slug that the registry gives to another",
      () => ({ "projects.json": { projects: { "/other/shop": "shop" } } }),
      "shop-1",
    ],
    [
      "no slug that another's marker is in",
      (cwd) => ({ "projects.json": { projects: { [cwd]: "shop" } }, "tmp/shop/.project_root": "/other" }),
      "shop-1",
    ],
    ["no folder that is something else", () => ({ "tmp/shop/tool": "binary" }), "shop-1"],
    ["no slug that leads out of the store", (cwd) => ({ "projects.json": { projects: { [cwd]: "../x" } } }), "shop"],
  ])("uses %s", async (_, filesFor, slug) => {
    const machine = tempMachine();
    for (const [path, content] of Object.entries(filesFor(machine.cwd))) put(at(machine, path), content);
    expect([await install(machine), await install(machine)]).toEqual([slug, slug]);
  });

  test("joins the sessions in a hashed folder until Gemini CLI has moved them", async () => {
    const machine = tempMachine();
    put(at(machine, `tmp/${sha256(machine.cwd)}/chats/${FILE}`), talk);
    put(at(machine, "tmp/shop/.project_root"), machine.cwd);
    expect(await install(machine)).toBe(sha256(machine.cwd));
    put(at(machine, `tmp/shop/chats/${FILE}`), talk);
    expect(await install(machine)).toBe("shop");
  });

  test("a failed write leaves no file", async () => {
    const machine = tempMachine();
    const failing = {
      *[Symbol.iterator]() {
        yield "half";
        throw Object.assign(new Error("full"), { code: "ENOSPC" });
      },
    };
    await expect(install(machine, failing)).rejects.toMatchObject({ code: "disk_full" });
    expect(existsSync(at(machine, "tmp/shop"))).toBe(false);
  });

  test("GEMINI_CLI_HOME stands for the home folder", () => {
    expect(geminiCli.root(tempMachine(undefined, { GEMINI_CLI_HOME: "/data" }))).toBe("/data/.gemini");
  });
});

describe("finding", () => {
  test("of a session's copies, the newest with a conversation counts", () => {
    const machine = tempMachine();
    const files = [
      [`tmp/${sha256("/shop")}/chats/${FILE}`, talk],
      [`tmp/shop/chats/${FILE}`, talk],
      [`tmp/shop/chats/${FILE.slice(0, -1)}`, document({}, user("u", "hello"))],
      [`tmp/shop/chats/${FILE.replace("10-00", "11-00")}`, lines([header(), opening])],
    ].map(([path, content]) => put(at(machine, path), content));
    for (const [age, path] of files.entries()) utimesSync(path, age, age);
    expect(geminiCli.find(machine)).toMatchObject([{ nativeId: ID, path: files[1] }]);
  });

  test("a hashed folder's project is known from the registry, and a long session's title from its end", () => {
    const machine = tempMachine();
    put(at(machine, "projects.json"), { projects: { "/shop": "shop" } });
    const rest = lines([reply("long", "x".repeat(200_000)), { $set: { summary: "Greetings" } }]);
    const path = put(at(machine, `tmp/${sha256("/shop")}/chats/${FILE}`), talk + rest);
    const summary = geminiCli.summarize(geminiCli.find(machine)[0], machine);
    expect(summary).toMatchObject({ cwd: "/shop", title: "Greetings" });
    expect(readPath(geminiCli, path, machine).summary).toEqual(summary);
  });

  test.each([[[header(), opening]], [[header({ kind: "subagent" }), user("u", "task")]]])(
    "a file that no person spoke in has no summary",
    (records) => {
      const machine = tempMachine();
      put(at(machine, `tmp/shop/chats/${FILE}`), lines(records));
      expect(geminiCli.summarize(geminiCli.find(machine)[0], machine)).toBeUndefined();
    },
  );

  test("a sub-agent that grows changes its parent's fingerprint", () => {
    const machine = tempMachine();
    family(machine);
    const [before] = geminiCli.find(machine);
    put(at(machine, `tmp/shop/chats/${ID}/kid.jsonl`), "");
    expect(geminiCli.find(machine)[0].fingerprint).not.toBe(before.fingerprint);
  });

  test("recognizes both layouts, and no other agent's", () => {
    const samples = [
      [[header()], ""],
      [[], document({})],
      [[{ sessionId: "s", type: "user" }], ""],
      [[], '{\n"info": {}'],
    ];
    expect(samples.map(([records, text]) => geminiCli.recognizes({ records, text }))).toEqual([
      true,
      true,
      false,
      false,
    ]);
  });
});

describe("side files", () => {
  test("sub-agents nest, and spilled output is whole", () => {
    const machine = tempMachine();
    const reading = readPath(geminiCli, family(machine), machine);
    expect(reading.events.filter(({ type }) => type === "delegation")).toMatchObject([
      { child: "kid", callId: "find", name: "scout", model: "gemini-3" },
      { child: "grandkid", callId: "dig", thread: "kid" },
    ]);
    expect(told(live(reading, "grandkid"))).toEqual(["user: dig", "assistant: dug"]);
    expect(String(reading.artifacts.get(reading.events.at(-1).spilled.sha256))).toBe("whole output");
  });

  test("an older session spans documents, and its sub-agent is known by its task", () => {
    const machine = tempMachine();
    const file = (time) => at(machine, `tmp/shop/chats/session-2026-03-01T${time}-0123abcd.json`);
    const asking = call("c", "report", { name: "cli_help", args: { question: "Where?" } });
    put(file("10-00"), document({}, user("u1", "before")));
    const path = put(file("11-00"), document({}, user("u2", "after"), reply("g", "", { toolCalls: [asking] })));
    put(file("11-05"), document({ kind: "subagent" }, user("t", "Answer this: Where?")));
    put(at(machine, `tmp/shop/chats/${ID}/torn.json`), document({ sessionId: "torn" }).slice(0, -9));
    expect(geminiCli.find(machine)).toMatchObject([{ path }]);
    const reading = readPath(geminiCli, path, machine);
    expect(told(live(reading))).toEqual(["user: before", "user: after", "assistant: (cli_help)", "result: report"]);
    expect(told(live(reading, reading.events.find(({ callId, child }) => callId && child).child))).toEqual([
      "user: Answer this: Where?",
    ]);
    expect(reading.damage).toHaveLength(1);
  });

  test("neither a link nor an id can pull in another file", () => {
    const machine = tempMachine();
    const secret = put(at(machine, "tmp/shop/secret.json"), header());
    const path = put(at(machine, `tmp/shop/chats/${FILE}`), lines([header({ sessionId: ".." })]));
    expect(geminiCli.open({ path }, machine).files).toHaveLength(1);
    const count = geminiCli.open({ path: family(machine) }, machine).files.length;
    symlinkSync(secret, at(machine, `tmp/shop/chats/${ID}/link.json`));
    expect(geminiCli.open({ path }, machine).files).toHaveLength(count);
  });
});

describe("restoring and removing", () => {
  test("a session goes back under this machine's slug for its project, and twice is harmless", async () => {
    const [first, second] = [tempMachine(), tempMachine()];
    const path = family(first);
    put(at(second, "tmp/shop/.project_root"), "/another/shop");
    const paths = await geminiCli.restore(geminiCli.open({ path }, first), second);
    expect(paths[0]).toBe(at(second, `tmp/shop-1/chats/${FILE}`));
    expect(readFileSync(at(second, "tmp/shop-1/.project_root"), "utf8")).toBe("/shop");
    expect(readFileSync(paths[0])).toEqual(readFileSync(path));
    expect(readPath(geminiCli, paths[0], second)).toEqual(readPath(geminiCli, path, first));
    expect(await geminiCli.restore(geminiCli.open({ path }, first), second)).toEqual(paths);
  });

  test("a file that was imported under any name gets one that Gemini CLI lists", async () => {
    const machine = tempMachine();
    const source = { format: "gemini-cli", files: [memoryFile("/downloads/chat.txt", talk)] };
    expect(await geminiCli.restore(source, machine)).toEqual([at(machine, `tmp/shop/chats/${FILE}`)]);
  });

  test("a different file in the way is not overwritten", async () => {
    const machine = tempMachine();
    const path = family(machine);
    const source = {
      format: "gemini-cli",
      files: [memoryFile(`tmp/shop/chats/${FILE}`, talk), memoryFile("tmp/shop/.project_root", "/shop")],
    };
    await expect(geminiCli.restore(source, machine)).rejects.toMatchObject({ code: "restore_conflict" });
    expect(readFileSync(path, "utf8")).toContain("invoke_agent");
  });

  test("removing takes every copy and side file, and leaves the project's marker", async () => {
    const machine = tempMachine();
    family(machine);
    put(at(machine, `tmp/${sha256("/shop")}/chats/${FILE}`), talk);
    await geminiCli.remove(geminiCli.find(machine)[0], machine);
    expect(stored(machine)).toEqual(["tmp/shop/.project_root"]);
  });
});

describe("settings", () => {
  test("the model comes from the environment, then the project, then the user", () => {
    const machine = tempMachine();
    put(at(machine, "settings.json"), '// mine\n{"model": {"name": "gemini-3-pro"},}');
    expect(geminiCli.modelSettings(machine, machine.cwd)).toEqual({ model: "gemini-3-pro" });
    put(join(machine.cwd, ".gemini/settings.json"), { model: { name: "auto" } });
    expect(geminiCli.modelSettings(machine, machine.cwd)).toEqual({});
    expect(geminiCli.modelSettings({ ...machine, env: { GEMINI_MODEL: "gemma" } }, machine.cwd)).toEqual({
      model: "gemma",
    });
  });

  test("advises on the clean-up, which is on by default", () => {
    const machine = tempMachine();
    const adviceFor = (sessionRetention) => {
      put(at(machine, "settings.json"), { general: { sessionRetention } });
      return geminiCli.advise(machine).map(({ problem }) => problem);
    };
    expect(adviceFor(undefined)).toEqual(["Gemini CLI deletes sessions not used for 30d."]);
    expect(adviceFor({ maxCount: 5 })[0]).toContain("newest 5 sessions");
    expect(adviceFor({ enabled: false })).toEqual([]);
  });
});

describe("macOS's sandbox", () => {
  const mac = (env = {}) => ({ ...tempMachine(undefined, env), platform: "darwin" });
  const inSandbox = (machine, path = "") => join(machine.home, ".cache/.gemini", path);
  const storesUsed = (machine) =>
    filesUnder(machine.home)
      .filter((path) => path.endsWith(".jsonl"))
      .map((path) => relative(machine.home, path).split("/tmp/")[0])
      .sort((a, b) => a.localeCompare(b));
  const BOTH = [".cache/.gemini", ".gemini"];

  test("its sessions are listed, read, removed and restored", async () => {
    const machine = mac({ GEMINI_SANDBOX: "true" });
    put(inSandbox(machine, "tmp/shop/.project_root"), machine.cwd);
    const path = put(inSandbox(machine, `tmp/shop/chats/${FILE}`), talk);
    const [found] = geminiCli.find(machine);
    expect([found.path, geminiCli.summarize(found, machine).cwd]).toEqual([path, machine.cwd]);
    // Gemini CLI looks for it outside the sandbox first.
    expect(geminiCli.canResume(path, machine, machine.cwd)).toBe(false);
    const [main, marker] = geminiCli.open(found, machine).files;
    await geminiCli.remove(found, machine);
    expect(storesUsed(machine)).toEqual([]);
    await geminiCli.restore({ files: [memoryFile(main.path, talk), marker] }, machine);
    expect([storesUsed(machine), geminiCli.canResume(path, machine, machine.cwd)]).toEqual([BOTH, true]);
  });

  test.each([
    [{}, undefined, [".gemini"]],
    [{}, true, BOTH],
    [{}, { enabled: true }, BOTH],
    [{}, { enabled: false }, [".gemini"]],
    [{}, "docker", [".gemini"]],
    [{ GEMINI_SANDBOX: "false" }, true, [".gemini"]],
    [{ GEMINI_SANDBOX: " Sandbox-Exec" }, undefined, BOTH],
    [{ SANDBOX: "sandbox-exec" }, undefined, [".cache/.gemini"]],
  ])(
    "with %o and the setting %o, a move writes to %o, and is one session that resumes",
    async (env, sandbox, stores) => {
      const machine = mac(env);
      put(at(machine, "settings.json"), JSON.stringify({ tools: { sandbox } }));
      await install(machine);
      expect(storesUsed(machine)).toEqual(stores);
      const [found, ...others] = geminiCli.find(machine);
      expect([others, geminiCli.canResume(found.path, machine, machine.cwd)]).toEqual([[], true]);
      await geminiCli.remove(found, machine);
      expect(storesUsed(machine)).toEqual([]);
    },
  );

  test("for a user of --sandbox a move writes both, and the copy that went on is the session", async () => {
    const machine = mac();
    put(inSandbox(machine, "projects.json"), "{}");
    await install(machine);
    expect(storesUsed(machine)).toEqual(BOTH);
    const path = filesUnder(inSandbox(machine)).find((file) => file.endsWith(".jsonl"));
    put(path, readFileSync(path, "utf8") + lines([reply("later", "done")]));
    // A copied home gives both the same age.
    for (const file of filesUnder(machine.home)) utimesSync(file, 1, 1);
    expect(geminiCli.find(machine)).toMatchObject([{ path }]);
    expect(geminiCli.canResume(path, machine, machine.cwd)).toBe(false);
  });
});
