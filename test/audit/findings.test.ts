import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { auditSession } from "../../src/audit/audit.ts";
import { RULE_OF } from "../../src/audit/findings.ts";
import { replay } from "../../src/audit/replay.ts";
import * as sample from "../../src/audit/sample.ts";
import { historyOf } from "../../src/context/history.ts";
import { openaiChat } from "../../src/formats/providers/openai-chat/index.ts";
import { sha256 } from "../../src/log/ids.ts";
import { withWorkspace } from "../../src/sessions/workspace.ts";
import { answer, claudeSession, move } from "../move/support.ts";
import { ARTIFACTS, anyLog, call, eventsOf, IMAGE, reply, result, seal, text, user } from "../support/events.ts";
import { tempMachine } from "../support/home.ts";
import { archive, audit, inThread } from "./support.ts";

const ALL_PASS = { inspection: "pass", export: "pass", replay: "pass", audit: "pass", deletion: "pass" };
const SOUND = Buffer.from("RIFF");
const artifacts = new Map([...ARTIFACTS, [sha256(SOUND), SOUND]]);

const thought = (words) => ({ type: "reasoning", form: "summary", text: words });
const compaction = (fields) => ({ type: "compaction", replaced: ["e0"], kept: [], ...fields });
const SUMMARY = { summary: "They talked.", instructions: "Sum up." };
const delegation = (fields) => ({
  type: "delegation",
  child: "kid",
  task: [text("Count.")],
  model: "m",
  permissions: "none",
  ...fields,
});
const CHILD = inThread("kid", [user("Count."), reply("Three.")]);
const search = (fields) => ({
  type: "hosted-tool",
  kind: "search",
  name: "web_search",
  input: {},
  output: [],
  evidence: [],
  withheld: [],
  ...fields,
});
const PAGE = { url: "https://example.com", passage: "It is 19%." };
const remote = (fields) => ({
  type: "remote",
  kind: "response",
  remoteId: "resp_1",
  api: "openai-responses",
  ...fields,
});
const mail = (...parts) => ({ type: "agent-message", from: "kid", to: "main", parts });
const RECEIPT = { deleted: { at: "2026-01-02T00:00:00.000Z", receipt: {} } };

// Each follows one user message, `e0`: a kind, what raises it at `e1`, the grades that it costs, and what does not.
const CASES = [
  [
    "sealed-reasoning",
    [reply(seal("a", "reasoning"), "Hi.")],
    { inspection: "fail", audit: "partial" },
    [reply(thought("Hm."), seal("a", "reasoning"), "Hi.")],
  ],
  [
    "sealed-reasoning",
    [reply(thought(""), seal("a"), "Hi.")],
    { inspection: "fail", audit: "partial" },
    [reply(thought("Hm.")), reply("Hi.", seal("a"))],
  ],
  [
    "sealed-reasoning",
    [{ ...reply("Hi.", seal("a")), usage: { output: 90, reasoning: 80 } }],
    { inspection: "fail", audit: "partial" },
    [{ ...reply("Hi.", seal("a")), usage: { output: 10 } }],
  ],
  ["sealed-content", [reply("Hi.", seal("a", "other"))], { inspection: "fail", replay: "partial" }, [reply("Hi.")]],
  [
    "sealed-compaction",
    [compaction({ sealed: seal("a", "compaction") })],
    { inspection: "fail", replay: "partial", audit: "partial" },
    [compaction({ ...SUMMARY, sealed: seal("a", "compaction") })],
  ],
  [
    "sealed-compaction",
    [compaction({ sealed: seal("a", "compaction"), replaced: [], parent: null })],
    { inspection: "fail", replay: "fail", audit: "partial" },
    [compaction(SUMMARY)],
  ],
  [
    "incomplete-compaction",
    [compaction({ summary: "They talked." })],
    { inspection: "partial" },
    [compaction(SUMMARY)],
  ],
  ["incomplete-compaction", [compaction({})], { inspection: "partial", replay: "partial" }, [compaction(SUMMARY)]],
  [
    "incomplete-compaction",
    [compaction({ ...SUMMARY, replaced: [], parent: null })],
    { export: "partial", audit: "partial" },
    [compaction(SUMMARY)],
  ],
  [
    "sealed-delegation",
    [delegation({ task: [seal("a", "delegation")] }), ...CHILD],
    { inspection: "fail", audit: "fail" },
    [delegation(), ...CHILD],
  ],
  [
    "sealed-delegation",
    [mail(text("Header"), seal("a", "delegation"))],
    { inspection: "fail", audit: "fail" },
    [mail(text("Three."))],
  ],
  [
    "incomplete-delegation",
    [delegation({ permissions: undefined }), ...CHILD],
    { audit: "partial" },
    [delegation({ permissions: undefined, tools: [] }), ...CHILD],
  ],
  ["incomplete-delegation", [delegation()], { inspection: "partial", audit: "partial" }, [delegation(), ...CHILD]],
  ["incomplete-delegation", CHILD, { audit: "partial" }, [delegation(), ...CHILD]],
  [
    "withheld-evidence",
    [search({ withheld: ["the pages"] })],
    { inspection: "fail", replay: "partial", audit: "partial" },
    [search({ evidence: [PAGE] })],
  ],
  [
    "withheld-evidence",
    [search({ evidence: [{ url: PAGE.url }, { ...PAGE, fetchedLater: true }] })],
    { inspection: "fail", replay: "partial", audit: "partial" },
    [search({ kind: "code", output: [text("42")] })],
  ],
  [
    "unresolved-id",
    [{ type: "native", format: "openai-responses", kind: "item_reference", value: { id: "msg_1" } }],
    { inspection: "fail", export: "fail", replay: "fail" },
    [reply("Hi.")],
  ],
  [
    "missing-artifact",
    [user({ type: "artifact", mediaType: "image/png", name: "a.png" })],
    { inspection: "fail", export: "fail" },
    [user(IMAGE)],
  ],
  [
    "missing-artifact",
    [user({ ...IMAGE, sha256: "0".repeat(64) })],
    { inspection: "fail", export: "fail" },
    [user(IMAGE)],
  ],
  [
    "missing-artifact",
    [user({ type: "artifact", mediaType: "image/png", url: "https://example.com/a.png" })],
    { inspection: "partial", replay: "partial" },
    [user(IMAGE)],
  ],
  [
    "missing-artifact",
    [{ ...result("c", "Preview"), spilled: { type: "artifact", mediaType: "text/plain" } }],
    { export: "fail" },
    [{ ...result("c", "Preview"), spilled: IMAGE }],
  ],
  ["remote-copy", [remote()], { deletion: "partial" }, [remote(), remote(RECEIPT)]],
  ["remote-copy", [remote({ api: "anthropic-messages", kind: "container" })], { deletion: "fail" }, []],
  ["missing-result", [reply(call("c"))], { inspection: "partial" }, [reply(call("c")), result("c", "Done.")]],
  [
    "missing-history",
    [{ ...reply("Hi."), parent: null }],
    { inspection: "partial", export: "partial", audit: "partial", deletion: "partial" },
    [reply("Hi.")],
  ],
  [
    "unknown-record",
    [{ type: "native", format: "x", kind: "novelty", value: 1 }],
    { inspection: "partial" },
    [{ type: "update", title: "T" }],
  ],
  [
    "erased",
    [{ type: "erased", was: "message", digest: "0".repeat(64) }],
    { inspection: "partial", replay: "partial", audit: "partial" },
    [reply("Hi.")],
  ],
  [
    "lost-in-replay",
    [user({ type: "artifact", mediaType: "audio/x-odd", sha256: sha256(SOUND) })],
    { replay: "fail" },
    [user(IMAGE)],
  ],
];

async function auditOf(bodies, options = {}) {
  const machine = tempMachine();
  return audit(machine, await archive(machine, [user("Hello."), ...bodies], { artifacts, ...options }));
}
const kindsIn = ({ findings }) => [...new Set(findings.map(({ kind }) => kind))];

describe.each(CASES)("%s (%#)", (kind, raising, grades, clean) => {
  test("is raised, with its event, rule and remedy", async () => {
    const { tests, findings } = await auditOf(raising);
    expect(tests).toEqual({ ...ALL_PASS, ...grades });
    const named = {
      kind,
      rule: RULE_OF[kind],
      event: "e1",
      message: expect.stringMatching(/\.$/),
      remedy: expect.stringMatching(/\.$/),
    };
    expect(findings).toMatchObject(Object.entries(grades).map(([name, grade]) => ({ ...named, test: name, grade })));
  });

  test("is not raised without its cause", async () => {
    expect(await auditOf(clean)).toMatchObject({ tests: ALL_PASS, findings: [] });
  });
});

test("every kind of finding has its pair of tests", () => {
  const below = ["unrecorded-instructions", "unknown-retention"];
  expect(new Set([...CASES.map(([kind]) => kind), ...below])).toEqual(new Set(Object.keys(RULE_OF)));
});

test("what an agent's file cannot show is partial, where the same turns recorded as traffic pass", async () => {
  const setup = [
    { type: "instructions", kind: "system", text: "Be brief." },
    { type: "instructions", kind: "tools", tools: [] },
  ];
  const bare = await auditOf([reply("Hi.")], { agent: "opencode" });
  expect(bare.tests).toEqual({ ...ALL_PASS, inspection: "partial", deletion: "partial" });
  expect(bare.findings).toMatchObject([
    {
      kind: "unrecorded-instructions",
      event: "e1",
      message: expect.stringContaining("system prompt or tool definitions"),
    },
    { kind: "unknown-retention", event: "e1", remedy: expect.stringContaining("carryon run -- opencode") },
  ]);
  expect(kindsIn(await auditOf([...setup, reply("Hi.")], { agent: "opencode" }))).toEqual(["unknown-retention"]);
  expect(kindsIn(await auditOf([reply("Hi.")]))).toEqual([]);
});

test("remote copies are listed with their expiry, and a date that has passed is no receipt", async () => {
  const [past, future] = ["2020-01-01T00:00:00.000Z", "2999-01-01T00:00:00.000Z"];
  const copies = [
    remote({ expiresAt: future }),
    remote({ remoteId: "resp_2", expiresAt: past }),
    remote({ remoteId: "resp_3", ...RECEIPT }),
  ];
  const { remotes, findings } = await auditOf(copies);
  expect(remotes.map(({ state }) => state)).toEqual(["stored", "expired", "deleted"]);
  expect(findings.map(({ message }) => message)).toEqual([
    expect.stringContaining(`until ${future}`),
    expect.stringContaining(`expire at ${past}`),
  ]);
});

test("a saved request that goes on from a stored response has an unresolved id", async () => {
  const machine = tempMachine();
  const path = join(machine.cwd, "request.json");
  const request = { model: "m", store: false, input: [{ role: "user", content: "And then?" }] };
  writeFileSync(path, JSON.stringify({ ...request, previous_response_id: "resp_0" }));
  expect(kindsIn(await audit(machine, path))).toContain("unresolved-id");
  writeFileSync(path, JSON.stringify(request));
  expect(kindsIn(await audit(machine, path))).toEqual([]);
});

test("a damaged line is missing history", async () => {
  const machine = tempMachine();
  const { id, path } = claudeSession(machine, [["user", "Hello."], answer("Hi.")]);
  expect(kindsIn(await audit(machine, id))).not.toContain("missing-history");
  appendFileSync(path, '{"type":"user","mess\n{"type":"mode"}\n');
  expect((await audit(machine, id)).findings).toContainEqual(
    expect.objectContaining({ kind: "missing-history", message: expect.stringContaining("line 3") }),
  );
});

describe("replay really renders", () => {
  const withChatBody = async (change, bodies = [reply("Hi."), user("Bye.")]) => {
    const emptyTurns = openaiChat.emptyTurns.bind(openaiChat);
    const spy = vi.spyOn(openaiChat, "emptyTurns").mockImplementation((target) => ({
      with: (turns) => ({ body: (frame) => change(emptyTurns(target).with(turns).body(frame)) }),
    }));
    return auditOf(bodies).finally(() => spy.mockRestore());
  };

  test("a writer that drops a turn is caught", async () => {
    const { findings, replays } = await withChatBody((body) => ({
      ...body,
      messages: body.messages.filter(({ role }) => role === "user"),
    }));
    expect(findings).toMatchObject([
      { grade: "partial", event: "e1", message: "Readable text does not reach openai-chat." },
    ]);
    expect(replays.map(({ lost }) => lost)).toEqual([0, 1, 0, 0, 0]);
  });

  const steps = (from: number, count: number) =>
    Array.from({ length: count }, (_, index) => `c${from + index}`).flatMap((id) => [
      reply(`Trying ${id}.`, call(id)),
      result(id, `Output of ${id}.`),
    ]);
  const without = (pattern: RegExp) => (body) => ({
    ...body,
    messages: body.messages.filter((message) => !pattern.test(JSON.stringify(message))),
  });

  test("a long session's steps of one form are written once, and a rare one among them is not missed", async () => {
    const rare = [reply(call("r", "run", { patch: ["A rare input."] })), result("r", "Applied.")];
    const sizes: number[] = [];
    const { findings } = await withChatBody(
      (body) => (sizes.push(body.messages.length), without(/A rare input/)(body)),
      [...steps(0, 300), ...rare, ...steps(300, 300)],
    );
    expect(findings).toMatchObject([{ event: "e601", message: "Readable text does not reach openai-chat." }]);
    expect(sizes).toEqual([expect.toSatisfy((size) => size < 220)]);
  });

  test("a loss in a step that stands for others is looked for in all of them", async () => {
    const { findings } = await withChatBody(without(/Output of/), steps(0, 300));
    expect(findings.map(({ event }) => event)).toEqual(Array.from({ length: 50 }, (_, index) => `e${2 * index + 2}`));
  });

  test("a request that cannot be read fails", async () => {
    const { tests, replays } = await withChatBody(() => ({}));
    expect(tests.replay).toBe("fail");
    expect(replays.filter(({ rendered }) => !rendered)).toMatchObject([{ api: "openai-chat" }]);
  });
});

test("a move hides no gap, and neither does losing the session before it", async () => {
  const machine = tempMachine();
  await archive(machine, [user("Hello."), search({ withheld: ["the pages"] }), reply("Hi.")]);
  const { id } = await move(machine, "s1", "pi");
  const moved = await audit(machine, id);
  expect(kindsIn(moved)).toEqual(["withheld-evidence"]);
  expect(moved.findings[0]).toMatchObject({ session: "s1", event: "e1" });

  await withWorkspace(machine, "write", ({ store }) => store.deleteSession("s1"));
  const orphan = await audit(machine, id);
  expect(kindsIn(orphan)).toEqual(["missing-history"]);
  expect(orphan.tests.inspection).toBe("partial");
});

test("a session that repeats any log has the findings of a replay of every step", async () => {
  const findingsOf = (events) => replay({ ...historyOf("s", "pi", events), artifacts, leaf: undefined, hops: [] });
  const odd = [
    user({ type: "artifact", mediaType: "audio/wav", sha256: sha256(SOUND) }),
    reply(call("j", "run", '{"a": 1}')),
  ];
  for (const log of fc.sample(anyLog, { seed: 11, numRuns: 12 })) {
    const turn = log.filter(({ type }) => type !== "compaction").map(({ id: _id, parent: _parent, ...body }) => body);
    const plain = Array.from({ length: 110 }, () => [user("More."), reply("Yes.")]).flat();
    const events = eventsOf([...turn, ...turn, ...odd, ...turn, ...turn, ...plain]);
    const sampled = await findingsOf(events);
    const spy = vi
      .spyOn(sample, "sampleOf")
      .mockImplementation((all) => ({ chosen: new Set(all), examples: new Set() }));
    expect(sampled).toEqual(await findingsOf(events).finally(() => spy.mockRestore()));
    expect(sampled.findings).not.toEqual([]);
  }
});

test("any log gets a grade that its findings bear out, and renders for every API", async () => {
  const info = { id: "s", agent: "pi" };
  await withWorkspace(tempMachine(), "read", (workspace) =>
    fc.assert(
      fc.asyncProperty(anyLog, async (events) => {
        const session = { info, events, artifacts, damage: [], bookkeeping: {}, truncated: new Map(), options: {} };
        const { tests, findings, replays } = await auditSession(workspace, session);
        for (const [name, grade] of Object.entries(tests))
          expect(grade === "pass").toBe(!findings.some((found) => found.test === name));
        for (const { event } of findings) expect(events.map(({ id }) => id)).toContain(event);
        expect(replays.filter(({ rendered }) => !rendered)).toEqual([]);
        expect(findings.filter(({ message }) => message.startsWith("Readable text"))).toEqual([]);
      }),
      { seed: 7, numRuns: 60 },
    ),
  );
});

test("a request that the gateway saw beside the conversation is held to no sub-agent's duties", async () => {
  const side = inThread("kid", [delegation(), user("Name this chat."), reply(call("c"))]);
  const { findings } = await auditOf(side, { agent: "pi" });
  expect(findings).toEqual([]);
});
