import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { forgetText, planForgetText } from "../../src/archive/forget/text.ts";
import { additionsTo } from "../../src/archive/reading-diff.ts";
import { saveNewTurns } from "../../src/archive/save-new-turns.ts";
import { readAppended, restartOf } from "../../src/archive/sync/read-appended.ts";
import { claudeCode } from "../../src/formats/agents/claude-code/index.ts";
import { codex } from "../../src/formats/agents/codex/index.ts";
import { filesUnder } from "../../src/io/read-files.ts";
import { toJsonLines } from "../../src/io/write-files.ts";
import { memoryFile } from "../../src/log/source.ts";
import { readSource } from "../../src/sessions/load.ts";
import { BLOCK_BYTES } from "../../src/store/source-blocks.ts";
import { attachment, chain, record, reply, result, text, use, user } from "../formats/agents/claude-code/fixtures.ts";
import { tempMachine } from "../support/home.ts";
import { CORPUS, hasCorpus } from "../support/shared.ts";
import { claudeSession, hitsFor, inArchive, problemsOf, synced, write } from "./support.ts";

const plain = (value) => JSON.parse(JSON.stringify(value ?? null));

/** Grows a file by `step` lines at a time. Wherever its end alone can be read, that must agree with the whole. */
function shortcutsIn(agent, content: string, step = 1) {
  const bytes = Buffer.from(content);
  const ends = [...bytes.toString("latin1").matchAll(/\n/g)].map(({ index }) => index + 1);
  let shortcuts = 0;
  let last;
  for (const size of ends.filter((_end, index) => (index + 1) % step === 0)) {
    const start = bytes.subarray(0, size);
    const blocks = Array.from({ length: Math.ceil(size / BLOCK_BYTES) }, (_, place) => `${place}`);
    const files = [{ path: "session.jsonl", size, mtimeMs: 0, blocks }];
    const bytesOf = (place: string) => start.subarray(Number(place) * BLOCK_BYTES).subarray(0, BLOCK_BYTES);
    const whole = readSource(agent, { format: agent.name, files: [memoryFile("session.jsonl", start)] });
    const appended = last && readAppended(agent, last.info, files, bytesOf);
    const { events, damage, bookkeeping, summary } = whole;
    if (appended) {
      shortcuts++;
      expect(plain(appended.additions)).toEqual(plain(additionsTo(last.events, events)));
      expect(plain(appended.read.summary)).toEqual(plain(summary));
      expect(appended.details).toMatchObject({ damage });
      expect(appended.details.bookkeeping).toEqual(bookkeeping);
    }
    const restart = plain(appended ? appended.details.storedRestart : restartOf(whole, files, [start]));
    last = { events, info: { restart, count: events.length, damage, bookkeeping, readerVersion: agent.readerVersion } };
  }
  return shortcuts;
}

test.skipIf(!hasCorpus).each([claudeCode, codex])("the end of real $name sessions reads as the whole does", (agent) => {
  const paths = ["public", "recorded"].flatMap((part) => filesUnder(join(CORPUS, part, agent.name)));
  const shortcuts = paths
    .filter((path) => path.endsWith(".jsonl"))
    .map((path) => readFileSync(path, "utf8"))
    .map((content) => shortcutsIn(agent, content, Math.ceil(content.length / 20_000)));
  expect(shortcuts.reduce((sum, count) => sum + count)).toBeGreaterThan(20);
});

test("so does the end of any mix of Claude Code's records", () => {
  const small = fc.nat(3);
  const earlier = fc.nat(25).map((index) => `r${index}`);
  const records = fc.oneof(
    { weight: 6, arbitrary: small.map((n) => user(`Prompt ${n}`)) },
    { weight: 4, arbitrary: small.map((n) => reply([text("Done")], {}, { id: `m${n}`, usage: { output_tokens: n } })) },
    fc
      .tuple(small, fc.constantFrom("Bash", "Read", "Agent", "TaskCreate"))
      .map(([n, name]) => reply([use(`t${n}`, name, { prompt: "Look", subject: "Fix" })])),
    small.map((n) => result(`t${n}`, "Task #1", { toolUseResult: { stdout: "" } })),
    earlier.map((parentUuid) => user("Back", { parentUuid })),
    earlier.map((leafUuid) => record("last-prompt", { explicit: true, leafUuid })),
    small.map((n) => attachment("prompt_snapshot", { systemPrompt: [`System ${n % 2}`] })),
    small.map((n) => record("api-request-route", { provider: `provider ${n}` })),
    small.map((n) => record("saved_hook_context", { content: `Hook ${n % 2}` })),
    fc
      .constantFrom("enqueue", "dequeue", "remove")
      .map((operation) => record("queue-operation", { operation, content: "Prompt 1" })),
    fc.constantFrom(
      record("custom-title", { customTitle: "Named" }),
      record("ai-title", { aiTitle: "Guessed" }),
      record("progress"),
      user("<command-name>/review</command-name>"),
      user("[Request interrupted by user]"),
      user("From the start", { parentUuid: null }),
      user("The summary", { isCompactSummary: true }),
      user("Look", { isSidechain: true }),
    ),
  );
  let shortcuts = 0;
  const property = fc.property(fc.array(records, { minLength: 25 }), fc.constantFrom(1, 1, 3), (list, step) => {
    shortcuts += shortcutsIn(claudeCode, toJsonLines(chain(list)), step);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
  expect(shortcuts).toBeGreaterThan(100);
});

const AT = "2026-03-01T10:00:00.000Z";
const line = (type: string, payload) => ({ timestamp: AT, type, payload });
const item = (payload) => line("response_item", payload);
const said = (role: string, words: string, id?: string) =>
  item({ type: "message", id, role, content: [{ type: "input_text", text: words }] });
const THREAD = "019c0000-0000-7000-8000-000000000001";
const HEADER = line("session_meta", { id: THREAD, cwd: "/shop", model_provider: "openai" });
const TURN = line("event_msg", { type: "task_started" });

test("and of Codex's lines", () => {
  const small = fc.nat(2);
  const usage = (n: number) => ({ last_token_usage: { input_tokens: n }, total_token_usage: { total_tokens: n } });
  const lines = fc.oneof(
    { weight: 4, arbitrary: small.map((n) => [TURN, said("user", `Prompt ${n}`)]) },
    { weight: 3, arbitrary: small.map((n) => [said("assistant", `Done ${n}`)]) },
    small.map((n) => [said("developer", `Rule ${n}`)]),
    small.map((n) => [line("turn_context", { model: `model ${n}`, cwd: `/shop/${n}` })]),
    small.map((n) => [
      item({ type: "function_call", name: "exec_command", call_id: `c${n}`, arguments: '{"cmd":"ls"}' }),
    ]),
    small.map((n) => [item({ type: "function_call_output", call_id: `c${n}`, output: "Still running" })]),
    small.map((n) => [line("event_msg", { type: "exec_command_end", call_id: `c${n}`, exit_code: n })]),
    small.map((n) => [line("event_msg", { type: "token_count", info: usage(n) })]),
    small.map((n) => [line("event_msg", { type: "thread_name_updated", thread_name: `Name ${n}` })]),
    fc.constantFrom(
      [line("event_msg", { type: "thread_rolled_back", num_turns: 2 })],
      [line("event_msg", { type: "turn_aborted" })],
      [line("compacted", { message: "The summary" })],
    ),
  );
  let shortcuts = 0;
  const property = fc.property(fc.array(lines, { minLength: 25 }), fc.constantFrom(1, 1, 3), (list, step) => {
    shortcuts += shortcutsIn(codex, toJsonLines([HEADER, ...list.flat()]), step);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
  expect(shortcuts).toBeGreaterThan(100);
});

/** A short session is simply read again. */
const LONG = "x ".repeat(BLOCK_BYTES);

function wholeReadings(agent) {
  const spy = vi.spyOn(agent, "read");
  onTestFinished(() => spy.mockRestore());
  return spy;
}

test("a sync does not read the earlier turns again, even after a hook saved the new ones", async () => {
  const machine = tempMachine();
  const session = claudeSession(machine).user("Count the apples").assistant(LONG);
  await synced(machine);
  const read = wholeReadings(claudeCode);
  session.user("And the pears?").tool("Bash", { command: "ls" }, "conference");
  expect(await synced(machine)).toMatchObject({ updated: 1 });
  session.user("And the plums?");
  await inArchive(machine, (workspace) => saveNewTurns(workspace, claudeCode, session));
  session.assistant("One damson");
  for (const word of ["apples", "conference", "plums", "damson"]) expect(await hitsFor(machine, word)).toHaveLength(1);
  expect(read).not.toHaveBeenCalled();
  expect(await inArchive(machine, ({ store }) => store.archive.readings(session.id))).toMatchObject([{ count: 7 }]);
  expect(await problemsOf(machine)).toEqual([]);
});

test("an edit to an early turn is found, though the file grew too", async () => {
  const machine = tempMachine();
  const session = claudeSession(machine).user("Count the apples").assistant(LONG).user("Go on");
  await synced(machine);
  writeFileSync(session.path, readFileSync(session.path, "utf8").replace("apples", "lemons"));
  session.assistant("Done");
  expect(await hitsFor(machine, "lemons")).toHaveLength(1);
});

test("a reply that reuses an early one's id gets an event id of its own", async () => {
  const machine = tempMachine();
  const first = [
    HEADER,
    TURN,
    said("user", "One"),
    said("assistant", `Apples ${LONG}`, "msg_0"),
    TURN,
    said("user", "Two"),
  ];
  const name = `.codex/sessions/2026/03/01/rollout-2026-03-01T10-00-00-${THREAD}.jsonl`;
  const path = write(join(machine.home, name), toJsonLines(first));
  await synced(machine);
  appendFileSync(path, toJsonLines([said("assistant", "Pears", "msg_0")]));
  const [[apples], [pears]] = [await hitsFor(machine, "apples"), await hitsFor(machine, "pears")];
  expect(pears.event).not.toBe(apples.event);
});

test("forgetting a string removes the reader's saved state, which holds digests of text", async () => {
  const machine = tempMachine();
  const session = claudeSession(machine).user("The key is hunter2-hunter2").assistant(LONG);
  const restart = () => inArchive(machine, ({ store }) => store.archive.readings(session.id).at(-1).restart);
  await synced(machine);
  expect(await restart()).toBeDefined();
  await inArchive(machine, async (workspace) =>
    forgetText(workspace, await planForgetText(workspace, "hunter2-hunter2")),
  );
  expect(await restart()).toBeUndefined();
  session.user("Again: hunter2-hunter2");
  expect(await hitsFor(machine, "hunter2")).toEqual([]);
  expect(await restart()).toBeUndefined();
});
