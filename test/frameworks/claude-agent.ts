// The SDK's real runner starts Claude Code, so it is driven in test/agents/claude-agent.test.ts.
import { runSessionStoreConformance } from "@anthropic-ai/claude-agent-sdk/testing";
import { describe, expect, test, vi } from "vitest";
import { Summarizer } from "../../src/formats/agents/claude-code/summary.ts";
import { CarryonSessionStore } from "../../src/frameworks/claude-agent/index.ts";
import { eventIdFor } from "../../src/log/ids.ts";
import { refuses, signIn } from "../governance/world.ts";
import { allowRefund, ENDINGS, type NewWorld, REFUNDED, storedBytes, storyOf } from "./world.ts";

const KEY = { projectKey: "-shop", sessionId: "70000000-0000-4000-8000-000000000000" };

const line = (uuid: string, parentUuid: string | null, role: string, content: unknown) => ({
  type: role,
  uuid,
  parentUuid,
  sessionId: KEY.sessionId,
  message: { id: `msg_${uuid}`, role, content },
});

export const CLAUDE_LINES = [
  line("1", null, "user", "Refund order 7"),
  line("2", "1", "assistant", [{ type: "tool_use", id: "call_1", name: "refund", input: { order: "7" } }]),
  line("3", "2", "user", [{ type: "tool_result", tool_use_id: "call_1", content: "Refunded 7" }]),
  line("4", "3", "assistant", [{ type: "text", text: "Done" }]),
];

export function claudeAgentSuite(newWorld: NewWorld) {
  describe("the official conformance suite", () => {
    runSessionStoreConformance(async () => new CarryonSessionStore({ api: (await newWorld()).api }), { test });

    // The suite passes the tests of a method that is missing.
    test.each(["listSessions", "listSessionSummaries", "delete", "listSubkeys"])("%s is there to be tested", (name) => {
      expect(CarryonSessionStore.prototype).toHaveProperty(name, expect.any(Function));
    });
  });

  async function start() {
    const world = await newWorld();
    const reopen = () => new CarryonSessionStore({ api: world.api });
    return { ...world, reopen, store: reopen(), id: await reopen().governedId(KEY.sessionId) };
  }

  test("lines become events as they arrive, a rewind is a branch, and a sub-agent has its own thread", async () => {
    const { api, id, reopen } = await start();
    for (const entry of CLAUDE_LINES) await reopen().append(KEY, [entry]);
    await reopen().append(KEY, [line("5", "4", "user", "Abandoned")]);
    await reopen().append(KEY, [line("6", "4", "user", "Thanks")]);
    await reopen().append({ ...KEY, subpath: "subagents/agent-1" }, [line("7", null, "user", "Look it up")]);
    expect(await storyOf(api, id)).toEqual([...REFUNDED, "user: Thanks"]);
    expect((await api.search({ query: "look it up" })).items).toHaveLength(1);
  });

  test("writers that take turns, fail or restart log what one reading of the whole transcript gives", async () => {
    const queued = (operation: string, content?: string) => ({ type: "queue-operation", operation, content });
    const task = (id: string, subject: string) => [{ type: "tool_use", id, name: "TaskCreate", input: { subject } }];
    const lines = [
      ...CLAUDE_LINES,
      queued("enqueue", "Plan the rest"),
      queued("dequeue"),
      line("5", "4", "user", "Plan the rest"),
      line("6", "5", "assistant", task("call_2", "Write to the customer")),
      line("7", "6", "user", [{ type: "tool_result", tool_use_id: "call_2", content: "Task #1 created" }]),
      line("8", "7", "assistant", task("call_3", "Close the ticket")),
      line("9", "4", "user", "Rather stop here"),
      { type: "system", subtype: "compact_boundary", uuid: "10", parentUuid: null, logicalParentUuid: "9" },
      { ...line("11", "10", "user", "Order 7 was refunded."), isCompactSummary: true },
      line("12", "11", "user", "Thanks"),
    ];
    const logged = async (write: (world: Awaited<ReturnType<typeof start>>) => Promise<unknown>) => {
      const world = await start();
      await write(world);
      const { events } = await world.api.exportTranscript({ session: world.id });
      const own = events.filter(({ id }) => id.startsWith("claude-agent-"));
      return JSON.stringify(own.map(({ seq: _seq, at: _at, ...event }) => event)).replace(/claude-agent-\w+-/g, "");
    };
    const whole = await logged(({ store }) => store.append(KEY, lines));
    expect(whole).toMatch(
      /Plan the rest.*"steps":\[\{"text":"Write to the customer".*"Close the ticket".*"replaced":\["/,
    );
    const inTurns = await logged(async ({ store, reopen }) => {
      const other = reopen();
      for (const [index, entry] of lines.entries()) {
        const writer = index === 9 ? reopen() : index % 3 ? store : other;
        // One of the two loses the race, after its reader has taken the line.
        const rival = "uuid" in entry && index % 4 === 0 ? (writer === store ? other : store) : undefined;
        await Promise.all([writer.append(KEY, [entry]), rival?.append(KEY, [entry])]);
      }
    });
    expect(inTurns).toBe(whole);
  });

  test("an event that is in the log already does not hold up the lines after it", async () => {
    const { api, id, store } = await start();
    await store.append(KEY, CLAUDE_LINES);
    const { events } = await api.exportTranscript({ session: id });
    const taken = events.find((event) => event.id.endsWith(eventIdFor("4"))).id.slice(0, -8) + eventIdFor("5");
    const parts = [{ type: "text", text: "Thanks" }];
    await api.append({ session: id, events: [{ id: taken, type: "message", role: "user", parts }] });
    await store.append(KEY, [line("5", "4", "user", "Thanks"), line("6", "5", "user", "Bye")]);
    expect(await storyOf(api, id)).toEqual([...REFUNDED, "user: Thanks", "user: Bye"]);
  });

  test("an append reads its own lines only, also after another writer's, and starts afresh after a delete", async () => {
    const { api, id, store, reopen } = await start();
    const other = reopen();
    await store.append(KEY, CLAUDE_LINES);
    await other.append(KEY, [line("5", "4", "user", "Thanks")]);
    const read = vi.spyOn(Summarizer.prototype, "see");
    await store.append(KEY, [line("6", "5", "user", "Bye")]);
    const uuids = read.mock.calls.map(([record]) => record.uuid);
    read.mockRestore();
    expect(uuids).toEqual(["5", "6"]);
    await other.delete(KEY);
    await store.append(KEY, CLAUDE_LINES);
    expect(await storyOf(api, id)).toEqual(REFUNDED);
  });

  test("a replay stores nothing again, however often, and a line without a uuid is always stored", async () => {
    const { api, id, store, reopen } = await start();
    await store.append(KEY, CLAUDE_LINES);
    const size = await storedBytes(api, id);
    for (const each of [store, reopen()]) await each.append(KEY, CLAUDE_LINES);
    expect(await storedBytes(api, id)).toBe(size);
    await store.append(KEY, [{ type: "tag" }, { type: "tag" }]);
    expect(await reopen().load(KEY)).toEqual([...CLAUDE_LINES, { type: "tag" }, { type: "tag" }]);
  });

  test("concurrent writers lose and double nothing", async () => {
    const { store, reopen } = await start();
    const uuids = ["a", "b", "c", "d"];
    await Promise.all(
      uuids.map((uuid) =>
        reopen().append(KEY, [
          { type: "x", uuid: "all" },
          { type: "x", uuid },
        ]),
      ),
    );
    expect((await store.load(KEY))?.map(({ uuid }) => uuid).sort()).toEqual(["a", "all", "b", "c", "d"]);
  });

  test("an import larger than one commit is stored whole", async () => {
    const { store, reopen } = await start();
    const entries = Array.from({ length: 5100 }, (_, n) => line(`${n}`, n ? `${n - 1}` : null, "user", "Hi"));
    await store.append(KEY, entries);
    expect(await reopen().load(KEY)).toHaveLength(entries.length);
  });

  test("two users in one folder share nothing", async () => {
    const { api } = await newWorld();
    await new CarryonSessionStore({ api: await signIn(api, "ana") }).append(KEY, CLAUDE_LINES);
    const bens = new CarryonSessionStore({ api: await signIn(api, "ben") });
    expect([await bens.load(KEY), await bens.listSessions(KEY.projectKey)]).toEqual([null, []]);
  });

  test.each(ENDINGS)("in a session that is %s, the hooks refuse and a dropped batch is reported", async (how) => {
    const { api, id, end } = await start();
    const errors: unknown[] = [];
    const store = new CarryonSessionStore({ api, onError: (error) => errors.push(error) });
    const { hooks } = store.guard();
    const fire = (name: string) =>
      hooks[name][0].hooks[0](
        {
          hook_event_name: name,
          session_id: KEY.sessionId,
          tool_name: "refund",
          tool_use_id: "c",
        },
        "c",
        {},
      );
    await allowRefund(api, id);
    await end(how, id);
    expect(await fire("UserPromptSubmit")).toMatchObject({ decision: "block" });
    expect(await fire("PreToolUse")).toMatchObject({ hookSpecificOutput: { permissionDecision: "deny" } });
    await refuses(store.append(KEY, CLAUDE_LINES), `session_${how}`);
    expect(errors).toHaveLength(1);
  });
}
