import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { vscodeCopilot } from "../../../../src/formats/agents/vscode-copilot/index.ts";
import { carryonJson } from "../../../support/cli.ts";
import { tempMachine } from "../../../support/home.ts";
import { readOnlySession } from "../files.ts";
import { chat, ID, put, request, round } from "./sample.ts";

const said = (id: string, text: string, more = {}) => request(id, text, [{ id, response: `re ${text}` }], {}, more);
function read(name: string, records: object[], machine = tempMachine()) {
  put(machine, name, records);
  return readOnlySession(vscodeCopilot, machine);
}
const readDocument = (requests) => read(`${ID}.json`, [chat(requests)]);
const readLog = (requests, ...changes) => read(`${ID}.jsonl`, [{ kind: 0, v: chat(requests) }, ...changes]);

test("a log of changes reads as the document that it leads to", async () => {
  const [first, second] = [said("r1", "ONE"), said("r2", "TWO")];
  const log = await readLog(
    [first],
    { kind: 2, k: ["requests"], v: [{ ...second, result: undefined, isCanceled: true }] },
    { kind: 1, k: ["requests", 1, "result"], v: second.result },
    { kind: 3, k: ["requests", 1, "isCanceled"] },
  );
  expect(log.sent).toMatch(/ONE.*re ONE.*TWO.*re TWO/);
  expect(log.events).toEqual((await readDocument([first, second])).events);
});

test("a request that was taken back is kept, and does not travel", async () => {
  const cut = await readLog([said("r1", "ONE"), said("r2", "GONE")], {
    kind: 2,
    k: ["requests"],
    i: 1,
    v: [said("r3", "NEW")],
  });
  const undone = await readDocument([
    said("r1", "ONE"),
    said("r3", "NEW"),
    said("r2", "GONE", { shouldBeRemovedOnSend: { requestId: "r2" } }),
  ]);
  for (const { sent, events } of [cut, undone]) {
    expect(sent).toMatch(/ONE.*NEW/);
    expect(sent).not.toContain("GONE");
    expect(JSON.stringify(events)).toContain("GONE");
  }
});

test.each([
  [["__proto__", "polluted"]],
  [["constructor", "prototype", "polluted"]],
  [["requests", 4e9]],
  [["requests", "length"]],
])("a change at %j is reported and skipped", async (k) => {
  const { damage, sent } = await readLog([said("r1", "ONE")], { kind: 1, k, v: 0 });
  expect([damage.length, sent.includes("re ONE"), "polluted" in {}]).toEqual([1, true, false]);
});

test("a result that is a tree becomes text, and the display gives a command's exit code", async () => {
  const node = { children: [{ text: "first" }, { children: [{ text: "second", lineBreakBefore: true }] }] };
  const response = [
    { kind: "toolInvocationSerialized", toolCallId: "c", toolSpecificData: { terminalCommandState: { exitCode: 3 } } },
  ];
  const results = { toolCallResults: { "c__vscode-1": { content: [{ value: { node } }] } } };
  const reading = await readDocument([
    request("r", "Go", [round("c__vscode-1", "run_in_terminal", { command: "x" })], results, { response }),
  ]);
  expect(reading.results).toMatchObject([{ isError: true, exitCode: 3, parts: [{ text: "first\nsecond" }] }]);
});

test("a summary replaces the rounds up to its own", async () => {
  const { sent } = await readDocument([
    said("r1", "OLD"),
    request("r2", "NEW", [{ response: "done" }], { summary: { toolCallRoundId: "r1", text: "SUMMARY" } }),
  ]);
  expect(sent).toMatch(/SUMMARY.*NEW/);
  expect(sent).not.toContain("re OLD");
});

test("a request with no rounds is read from its display", async () => {
  const response = [
    { value: "See " },
    { kind: "inlineReference", inlineReference: { scheme: "file", path: "/shop/a.ts" } },
    { kind: "textEditGroup", uri: { scheme: "file", path: "/shop/a.ts" }, edits: [], done: true },
  ];
  const { events } = await readDocument([request("r", "Go", [], {}, { response, isCanceled: true })]);
  expect(events[1]).toMatchObject({
    incomplete: "interrupted",
    parts: [{ text: "See `a.ts`" }, { actions: [{ kind: "edit", paths: ["/shop/a.ts"] }] }],
  });
});

test.each([
  ["linux", ".config/Code - Insiders/User", "file:///home/dev/caf%C3%A9", "/home/dev/café"],
  ["linux", ".vscode-server/data/User", "vscode-remote://wsl%2Bubuntu/home/dev/shop", "/home/dev/shop"],
  ["linux", "moved/Code/User", "file:///home/dev/shop", "/home/dev/shop"],
  ["darwin", "Library/Application Support/Code/User", "file:///Users/dev/my%20shop", "/Users/dev/my shop"],
  ["win32", "AppData/Roaming/Code/User", "file:///c%3A/Users/dev/shop", "c:\\Users\\dev\\shop"],
])("on %s a chat in %s is found with its project", async (platform, user, folder, cwd) => {
  const machine = { ...tempMachine(), platform };
  machine.env.VSCODE_APPDATA = `${machine.home}/moved`;
  put(machine, `${ID}.json`, [chat([said("r", "Go")])], user, folder);
  expect((await readOnlySession(vscodeCopilot, machine)).summary.cwd).toBe(cwd);
});

test("a chat in both forms stands once, and forgetting it deletes both but not the project's file", async () => {
  const machine = tempMachine();
  const old = put(machine, `${ID}.json`, [chat([said("r", "OLD")])]);
  expect((await read(`${ID}.jsonl`, [{ kind: 0, v: chat([said("r", "NEW")]) }], machine)).summary.title).toBe("NEW");
  carryonJson(machine, ["forget", ID, "--source", "--yes"]);
  expect([old, `${old}l`, `${dirname(dirname(old))}/workspace.json`].map(existsSync)).toEqual([false, false, true]);
});
