import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { eventsRunning, eventsTouching, search } from "../../src/archive/search/search.ts";
import { carryon, carryonJson } from "../support/cli.ts";
import { tempMachine } from "../support/home.ts";
import { claudeSession, hitsFor, inArchive, synced, write } from "./support.ts";

const marked = ({ snippet, highlights }) => highlights.map(([start, end]) => snippet.slice(start, end));

test.each([
  ["数据库", "请修复数据库连接的问题", "数据库"],
  ["接続", "データベースの接続エラー", "接続"],
  ["ベース", "データベースの接続エラー", "ベース"],
  ["데이터", "데이터베이스를 고쳐 주세요", "데이터"],
  ["resume", "Mon résumé est prêt", "résumé"],
  ["Zürich", "the ZURICH office", "ZURICH"],
  ["lodz", "Łódź", "Łódź"],
  ["strasse", "Die Straße", "Straße"],
  ["привет", "ПРИВЕТ, мир", "ПРИВЕТ"],
  ["discount", "call applyDiscountCode()", "Discount"],
  ["applydiscountcode", "call applyDiscountCode()", "applyDiscountCode"],
  ["applyDisc", "call applyDiscountCode()", "applyDisc"],
  ["typescript", "in TypeScript", "TypeScript"],
  ["TypeScript", "in typescript", "typescript"],
  ["server", "new HTTPServer", "Server"],
  ["retry_count", "MAX_RETRY_COUNT = 3", "RETRY_COUNT"],
  ["cart/total.ts", "see src/cart/total.ts:12", "cart/total.ts"],
  ["failed", "\x1b[31mfailed\x1b[0m", "failed"],
  ["after", "before\0after", "after"],
  ['"connection refused"', "The connection\nrefused us", "connection refused"],
  ['"connection refused"', "It refused the connection", undefined],
  ["库据", "请修复数据库连接", undefined],
])("%s in %j", async (query, text, match) => {
  const machine = tempMachine();
  claudeSession(machine).user(text);
  expect((await hitsFor(machine, query)).map(marked)).toEqual(match ? [[match]] : []);
});

test("whatever is typed is a query, and finds the text that it came from", async () => {
  const machine = tempMachine();
  const pieces = [
    '"',
    "*",
    "(",
    ")",
    "AND",
    "OR",
    "NOT",
    "NEAR(",
    "-",
    "^",
    ":",
    "text:",
    "é",
    "語",
    " ",
    "aB",
    "\0",
    "'",
  ];
  const texts = fc.sample(fc.array(fc.constantFrom(...pieces), { maxLength: 8 }), { seed: 4, numRuns: 80 });
  const session = claudeSession(machine);
  const queries = texts.map((text, index) => `q${index}x ${text.join("")}`);
  for (const query of queries) session.user(query);
  await synced(machine);
  await inArchive(machine, async ({ store }) => {
    for (const query of queries) expect((await search(store, query, { exact: true })).hits, query).toHaveLength(1);
    const anything = fc.asyncProperty(fc.string({ unit: "binary" }), async (query) => !!(await search(store, query)));
    await fc.assert(anything, { seed: 4 });
  });
});

test("the closer match comes first, and a snippet shows the match in a long output", async () => {
  const machine = tempMachine();
  claudeSession(machine)
    .user("Why the rounding?")
    .tool("Bash", { command: "make" }, `${"noise ".repeat(9000)}a rounding error`);
  const hits = await hitsFor(machine, "rounding");
  expect(hits.map(({ role }) => role)).toEqual(["user", "tool"]);
  expect(hits[1].snippet).toMatch(/^…(noise )+a rounding error$/);
});

test("filters", () => {
  const machine = tempMachine();
  const shop = claudeSession(machine)
    .user("budget")
    .tool("Read", { file_path: join(machine.cwd, "src/cart.ts") }, "ok");
  const other = claudeSession(machine, { cwd: `${machine.cwd}ping`, day: "2026-05-10" })
    .user("hi")
    .assistant("budget");
  const found = (...flags) => carryonJson(machine, ["search", "budget", ...flags]).hits.map(({ session }) => session);
  expect(found("--here")).toEqual([shop.id]);
  expect(found("--project", "..", "--role", "assistant")).toEqual([other.id]);
  expect(found("--file", "src/cart.ts")).toEqual([shop.id]);
  expect(found("--file", "rc/cart.ts")).toEqual([]);
  expect(found("--since", "2026-04-01", "--agent", "claude")).toEqual([other.id]);
  expect(found("--until", "2026-03-02")).toEqual([shop.id]);
  expect(found("--agent", "codex")).toEqual([]);
  expect(carryon(machine, ["search", "x", "--since", "2026-02-30"]).status).toBe(2);
});

test("the copies that a fork and a move made count once", async () => {
  const machine = tempMachine();
  const session = claudeSession(machine).user("Find the platypus").assistant("Looking");
  const forkId = "ffffffff-0000-4000-8000-000000000000";
  write(
    session.path.replace(session.nativeId, forkId),
    readFileSync(session.path, "utf8").replaceAll(`"sessionId":"${session.nativeId}`, `"sessionId":"${forkId}`),
  );
  carryonJson(machine, ["continue", session.id, "--in", "pi"]);
  expect(await hitsFor(machine, "platypus")).toMatchObject([{ session: session.id }]);
  expect(await hitsFor(machine, "platypus", { agent: "pi" })).toHaveLength(1);
});

test("the index finds the calls that touched a file or ran a command", async () => {
  const machine = tempMachine();
  claudeSession(machine)
    .user("git push is what I want, after cart.ts")
    .tool("Edit", { file_path: "src/cart.ts", old_string: "a", new_string: "b" }, "ok")
    .tool("Bash", { command: "git push --force" }, "ok");
  await synced(machine);
  const names = ({ hits }) => [...hits].map(({ event }) => event.parts[0].name);
  await inArchive(machine, async ({ store }) => {
    expect(names(await eventsTouching(store, join(machine.cwd, "src/cart.ts")))).toEqual(["Edit"]);
    expect(names(await eventsTouching(store, "/elsewhere/src/cart.ts"))).toEqual([]);
    expect(names(await eventsRunning(store, "git push"))).toEqual(["Bash"]);
  });
});

test("a session's control codes do not reach the terminal", () => {
  const machine = tempMachine();
  claudeSession(machine).user("alarm \x1b]0;title\x07 \x1b[2J \x9b1m");
  const { stdout } = carryon(machine, ["search", "alarm"]);
  expect(stdout).toContain("alarm");
  for (const control of "\x1b\x07\x9b") expect(stdout).not.toContain(control);
});
