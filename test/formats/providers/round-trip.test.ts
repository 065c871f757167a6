import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { historyOf } from "../../../src/context/history.ts";
import { AGENTS } from "../../../src/formats/agents/registry.ts";
import { RenderCache } from "../../../src/formats/providers/common/cache.ts";
import { API_NAMES, apiNamed } from "../../../src/formats/providers/registry.ts";
import { renderRequest } from "../../../src/formats/providers/render.ts";
import { eventSchema } from "../../../src/log/event-schemas.ts";
import type { EventBody } from "../../../src/log/types.ts";
import { apis as mocks } from "../../support/mock/index.ts";
import {
  answerOf,
  contextOf,
  logOf,
  partsIn,
  render,
  replyOf,
  result,
  says,
  streamed,
  stringsUnder,
  TARGETS,
  user,
} from "./support.ts";

const SEEDED = { seed: 5, numRuns: 80 };
const REPLY = { reasoning: "Hm, é 😀.", text: "Looking 😀.", calls: [{ id: "c1", name: "look", input: { at: "ü" } }] };

const words = fc.constantFrom("", " ", "hello", "naïve 😀", "half \ud83d", "x".repeat(900));
const callId = fc.constantFrom("c1", "c2", "c3", "odd id!", "z".repeat(70));
const call = fc.record({ id: callId, name: fc.constantFrom("look", "a.b"), input: fc.constant({ n: 1 }) });
const reply = fc.record({
  reasoning: fc.constantFrom("", "Hm."),
  text: words,
  calls: fc.array(call, { maxLength: 2 }),
});
const step: fc.Arbitrary<EventBody[]> = fc.oneof(
  words.map((text) => [user(text)]),
  fc.tuple(callId, words).map(([id, text]) => [result(id, text)]),
  fc
    .tuple(fc.constantFrom(...API_NAMES), reply)
    .map(([api, made]) => [...replyOf(api, made).events, ...made.calls.map(({ id }) => result(id))]),
  fc
    .tuple(fc.constantFrom(...API_NAMES), reply, fc.nat(12))
    .map(([api, made, cut]) => streamed(api, answerOf(api, made).events.slice(0, cut).join("")).reply.events),
  fc.constantFrom<EventBody[]>(
    [user("next"), says("fine"), user("and then")],
    [{ type: "instructions", kind: "developer", text: "Be brief." }],
    [{ type: "compaction", summary: "So far.", replaced: [], kept: [] }],
    [{ type: "hosted-tool", kind: "search", name: "search", input: {}, output: [], evidence: [], withheld: [] }],
  ),
);
const histories = fc.array(step, { maxLength: 12 }).map((steps) => steps.flat());

describe.each(API_NAMES)("%s", (name) => {
  const api = apiNamed(name);
  const target = TARGETS[name];

  test("a stream reads as the whole response does, wherever its chunks end", () => {
    const { whole, events } = answerOf(name, REPLY);
    const expected = api.readResponse(whole, contextOf(name));
    expect(expected).toMatchObject({ stop: "tool-calls", usage: { input: expect.any(Number) } });
    fc.assert(
      fc.property(fc.integer({ min: 1, max: 300 }), (size) => {
        expect(streamed(name, events.join(""), size).reply).toEqual(expected);
      }),
      SEEDED,
    );
  });

  test("a cut stream keeps what came, and marks it", () => {
    const { events } = answerOf(name, { text: "One half, another half." });
    const cuts = events.map((_, count) => streamed(name, events.slice(0, count).join("") + events[count].slice(0, 30)));
    const partial = cuts.filter(
      ({ deltas, reply }) => reply.stop === "cut" && deltas.some(({ type }) => type === "text"),
    );
    expect(partial.length).toBeGreaterThan(0);
    for (const { deltas, reply } of partial) {
      const text = deltas.map((delta) => delta.text ?? "").join("");
      expect(reply.events[0]).toMatchObject({ incomplete: "interrupted", parts: [{ text }] });
    }
  });

  test("an error after HTTP 200 is a failure", () => {
    const error = JSON.stringify(mocks[name].errorBody(429, "Rate limit reached for sk-abcdef123456"));
    const { reply } = streamed(name, `${answerOf(name, REPLY).events[0]}data: ${error}\n\n`);
    expect(reply).toMatchObject({
      stop: "error",
      failure: { kind: "rate-limit", message: "Rate limit reached for [key removed]" },
    });
  });

  test("seals return to their issuer, and to no other account, model or server", async () => {
    const made = replyOf(name, REPLY).events;
    const seals = stringsUnder(made, /^data$/);
    const sent = async (change, options = {}) => {
      const { body } = await render([user("hi"), ...made, result("c1")], { ...target, ...change }, options);
      expect(mocks[name].violations(body, name)).toEqual([]);
      expect(JSON.stringify(body)).toContain("Hm, é 😀.");
      return seals.filter((seal) => JSON.stringify(body).includes(seal));
    };
    expect(await sent({})).toHaveLength(1);
    for (const change of [{ account: "ben" }, { model: "other" }, { baseUrl: "http://localhost:1" }])
      expect(await sent(change)).toEqual([]);
    expect(await sent({}, { withoutSeals: "refused" })).toEqual([]);
  });

  test("a request reads back as what it was made from", async () => {
    const tools = [
      { name: "look", description: "Looks.", schema: { type: "object", properties: { at: { type: "string" } } } },
    ];
    const settings = {
      maxTokens: 4000,
      toolChoice: "auto",
      reasoning: "low",
      responseFormat: { schema: { type: "object", properties: {} } },
    } as const;
    const opening: EventBody[] = [
      { type: "instructions", kind: "system", text: "Be kind." },
      { type: "instructions", kind: "tools", tools },
    ];
    const made = replyOf(name, REPLY).events.filter(({ type }) => type === "message");
    const { body, ledger } = await render([...opening, user("hi"), ...made, result("c1")], target, { settings });
    const read = api.readRequest(JSON.parse(JSON.stringify(body)), contextOf(name));
    expect(read.events).toMatchObject([...opening, user("hi"), { parts: partsIn(made) }, result("c1")]);
    expect(read.settings).toMatchObject({ ...settings, store: false });
    expect(ledger.filter(({ fate }) => fate !== "carried")).toEqual([]);
  });

  test("any history gives a request that the API accepts, within a budget too", async () => {
    await fc.assert(
      fc.asyncProperty(histories, fc.constantFrom(undefined, 400), async (bodies, budget) => {
        expect(mocks[name].violations((await render(bodies, target, { budget })).body, name)).toEqual([]);
      }),
      SEEDED,
    );
  });

  test("a cache changes nothing, as a history grows and is taken back", async () => {
    await fc.assert(
      fc.asyncProperty(histories, fc.constantFrom(undefined, 900), async (bodies, budget) => {
        const log = logOf(bodies);
        const cache = new RenderCache();
        for (const length of [...log.keys(), log.length, log.length >> 1, log.length]) {
          const history = historyOf("s", name, log.slice(0, length));
          const options = { target, budget, artifacts: new Map() };
          expect(await renderRequest(history, { ...options, cache })).toEqual(await renderRequest(history, options));
        }
      }),
      { ...SEEDED, numRuns: 40 },
    );
  });

  test("a longer history renders with the shorter one as its prefix", async () => {
    const turnsOf = ({ body }) => body.messages ?? body.input ?? body.contents;
    await fc.assert(
      fc.asyncProperty(histories, async (bodies) => {
        const before = [...bodies, user("go on")];
        const shorter = turnsOf(await render(before, target));
        const longer = turnsOf(await render([...before, ...replyOf(name, REPLY).events, result("c1")], target));
        expect(longer.slice(0, shorter.length)).toEqual(shorter);
      }),
      SEEDED,
    );
  });

  test("a damaged answer never throws, and gives valid events", () => {
    const { events } = answerOf(name, REPLY);
    const junk = fc.constantFrom(null, 7, "", "text", [], {}, [null], true);
    fc.assert(
      fc.property(fc.nat(200), junk, (place, value) => {
        let count = 0;
        const damage = (key, item) => (key && count++ === place ? value : item);
        const text = events
          .join("")
          .replace(/^data: (\{.*)$/gm, (_, json) => `data: ${JSON.stringify(JSON.parse(json), damage)}`);
        for (const event of logOf(streamed(name, text).reply.events)) eventSchema.parse(event);
      }),
      { ...SEEDED, numRuns: 400 },
    );
  });

  test.each(AGENTS)("$name's instructions and tools stay behind", async ({ name: agent }) => {
    const bodies: EventBody[] = [{ type: "instructions", kind: "system", text: "Harness rules." }, user("hi")];
    const { body, ledger } = await render(bodies, target, {}, agent);
    expect(JSON.stringify(body)).not.toContain("Harness rules.");
    expect(ledger).toContainEqual(expect.objectContaining({ what: "instruction block", fate: "archived" }));
  });
});
