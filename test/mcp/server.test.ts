import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { ClaudeSession, tempProject } from "../continuity/support.ts";
import { CLI, environmentOf } from "../support/cli.ts";

async function connect(machine, ...flags: string[]) {
  const client = new Client({ name: "test", version: "1" });
  const args = [CLI, "mcp", ...flags];
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, cwd: machine.cwd, env: environmentOf(machine) }),
  );
  onTestFinished(() => client.close());
  const call = async (name: string, input = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: input });
    return { text: content[0].text, isError };
  };
  return { client, call, json: async (name: string, input = {}) => JSON.parse((await call(name, input)).text) };
}

test("the official client can search, read, hand off, ask why and write a note, a page at a time", async () => {
  const machine = tempProject();
  const output = Array.from({ length: 4000 }, (_, n) => `line ${n} of the ledger`).join("\n");
  const session = new ClaudeSession(machine).user("Fix the cart.").calls("Bash", { command: "cat log" }, output);
  session
    .says("The sign is wrong.")
    .edits("cart.js")
    .user(`The zebra key is ghp_${"a1B2".repeat(9)}`);
  for (let n = 0; n < 14; n++) session.says(`A quokka, number ${n}.`);
  const { client, call, json } = await connect(machine);
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual([
    "search",
    "read_event",
    "handoff",
    "why",
    "note",
    "done",
  ]);

  const pages = [await json("search", { query: "quokka" }), await json("search", { query: "quokka", page: 2 })];
  expect(pages.map(({ nextPage }) => nextPage)).toEqual([2, null]);
  expect(new Set(pages.flatMap(({ hits }) => hits.map(({ event }) => event))).size).toBe(14);

  const [{ event, looser }] = (await json("search", { query: "ledger" })).hits;
  expect(looser).toBe(false);
  expect((await json("search", { query: "where are the ledgers" })).hits).toMatchObject([{ event, looser: true }]);
  let whole = "";
  for (let page = 1, more = true; more; page++) {
    const { text } = await call("read_event", { session: session.id, event, page });
    expect(text.length).toBeLessThan(25_000);
    whole += text.replace(/\n\[Page \d+ of.*$/, "");
    more = text.includes("Call again");
  }
  expect(whole).toContain(output);

  const [hit] = (await json("search", { query: "zebra" })).hits;
  expect(hit.snippet + (await call("read_event", hit)).text).not.toContain("ghp_");

  expect((await json("why", { path: "cart.js" })).actions).toMatchObject([
    { request: { text: "Fix the cart." }, reasons: [{ text: "The sign is wrong." }] },
  ]);
  const noted = await json("note", { kind: "decision", text: "Keep the okapi", reason: "It is cheap" });
  expect((await call("handoff")).text).toContain(
    `Keep the okapi | Reason: It is cheap [stated by a note: ${noted.event}]`,
  );
  expect((await json("search", { query: "okapi" })).hits).toMatchObject([noted]);

  expect(await call("note", { kind: "decision", text: "" })).toMatchObject({ isError: true });
  expect(await call("read_event", { session: session.id, event, page: 99 })).toMatchObject({
    isError: true,
    text: expect.stringContaining("no page 99"),
  });
});

test("an agent retires an item and ends the task, and is told what went", async () => {
  const machine = tempProject();
  new ClaudeSession(machine).user("Fix the cart. Never use floats. Never touch migrations/.").says("Next, add a test.");
  const { call, json } = await connect(machine);
  expect(await json("note", { kind: "decision", text: "Floats are fine", resolves: "use floats" })).toMatchObject({
    retired: { text: "Never use floats." },
  });
  expect(await json("done", { summary: "The total adds up" })).toMatchObject({
    ended: expect.arrayContaining([expect.stringContaining("goal: Fix the cart."), "next step: Next, add a test."]),
    kept: ["constraint: Never touch migrations/.", "decision: Floats are fine"],
  });
  const { text } = await call("handoff");
  expect(text).toMatch(/No task is open[^]*migrations[^]*The total adds up/);
  expect(text).not.toMatch(/Fix the cart|add a test/);
});

test("other projects are out of reach until the user widens the server", async () => {
  const machine = tempProject();
  const folders = [`${machine.cwd}-two`, join(machine.cwd, "vendor")];
  const others = folders.map((cwd) => {
    mkdirSync(join(cwd, ".git"), { recursive: true });
    return new ClaudeSession({ ...machine, cwd }).user("A private walrus.").edits("secret.js");
  });
  new ClaudeSession({ ...machine, cwd: join(machine.cwd, "src") }).user("Our own walrus.");

  const { call, json } = await connect(machine);
  expect((await json("search", { query: "walrus" })).hits).toMatchObject([{ snippet: "Our own walrus." }]);
  const unknown = await call("handoff", { session: "ffffffff" });
  for (const [index, { id, path }] of others.entries()) {
    expect(await call("handoff", { session: id })).toEqual(unknown);
    expect(await call("read_event", { session: path, event: "a" })).toEqual(unknown);
    expect((await json("why", { path: join(folders[index], "secret.js") })).actions).toEqual([]);
  }
  expect(unknown.isError).toBe(true);

  const wider = await connect(machine, "--project", folders[0]);
  expect((await wider.json("search", { query: "walrus" })).hits).toHaveLength(2);
  const widest = await connect(machine, "--all");
  expect((await widest.call("handoff", { session: others[1].id })).text).toContain("A private walrus.");
});
