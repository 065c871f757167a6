import fc from "fast-check";
import { toStrictJsonSchema } from "openai/lib/transform";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { TurnConstraints } from "../../src/client/turn-constraints.ts";
import { apiNamed } from "../../src/formats/providers/registry.ts";
import { formatFaults } from "../support/mock/format-rules.ts";
import { API_NAMES, type Api } from "../support/mock/index.ts";
import { CALL, inMemory, MODELS, ofType, resultTexts, said, weatherTool } from "./support.ts";

const FILES = z.object({ files: z.array(z.object({ path: z.string().min(1), lines: z.int().min(0) })) });
const VALUE = { files: [{ path: "a.ts", lines: 3 }] };
const json = (value: unknown) => ({ text: JSON.stringify(value) });

const SCHEMA_IN: Record<Api, (body) => unknown> = {
  "openai-responses": (body) => body.text?.format.strict && body.text.format.schema,
  "openai-chat": (body) => body.response_format?.json_schema.strict && body.response_format.json_schema.schema,
  "anthropic-messages": (body) => body.output_config?.format?.schema,
  "gemini-generate-content": (body) => body.generationConfig.responseJsonSchema,
  "gemini-interactions": (body) => body.response_format?.schema,
};
const CHOICE_IN: Record<Api, (body) => unknown> = {
  "openai-responses": (body) => body.tool_choice?.name,
  "openai-chat": (body) => body.tool_choice?.function.name,
  "anthropic-messages": (body) => body.tool_choice?.name,
  "gemini-generate-content": (body) => body.toolConfig?.functionCallingConfig.allowedFunctionNames[0],
  "gemini-interactions": (body) => body.generation_config.tool_choice?.allowed_tools.tools[0],
};

describe.each(API_NAMES)("%s", (api) => {
  test("an answer is held to the schema, checked and logged, for that turn alone", async () => {
    const { start, last } = await inMemory().serve(api, [json(VALUE)]);
    const session = await start();
    const { output } = await session.send("List the files", { output: FILES });
    expect(output).toEqual(VALUE);
    expect(SCHEMA_IN[api](last().body)).toMatchObject({ required: ["files"] });
    const [, terms, reply] = ofType(session, "message");
    expect(terms).toMatchObject({ injected: "context", parts: [{ text: expect.stringContaining('"lines"') }] });
    expect(JSON.parse(reply.parts[0].text)).toEqual(VALUE);

    expect((await session.send("Thanks")).output).toBeUndefined();
    expect(SCHEMA_IN[api](last().body)).toBeUndefined();
  });

  test("a forced call is forced once, and the output follows it", async () => {
    const { start, mock } = await inMemory().serve(api, [{ calls: [CALL] }, json({ value: ["sleet"] })], {
      reasoning: "low",
    });
    const weather = weatherTool();
    const session = await start({ tools: [weather] });
    const answer = await session.send("Oslo?", { toolChoice: { name: "weather" }, output: z.array(z.string()) });
    expect([answer.output, weather.runs]).toEqual([["sleet"], [CALL.input]]);
    expect(mock.requests.map(({ body }) => CHOICE_IN[api](body))).toEqual(["weather", undefined]);
  });
});

test("a wrong answer is sent back with its fault, and the third is an error", async () => {
  const wrong = json({ files: [{ path: "a.ts", lines: -1 }] });
  const fenced = { text: `Here it is:\r\n\`\`\`json\r\n${JSON.stringify(VALUE)}\r\n\`\`\`` };
  const { start, last } = await inMemory().serve("anthropic-messages", [wrong, fenced, { text: "No" }, wrong, wrong]);
  const session = await start();
  expect((await session.send("List", { output: FILES })).output).toEqual(VALUE);
  expect(last().history.at(-1)?.text).toContain("files.0.lines");
  await expect(session.send("Again", { output: FILES })).rejects.toMatchObject({
    code: "invalid_output",
    details: { text: wrong.text, fault: expect.stringContaining("files.0.lines") },
  });
  expect((await session.send("Never mind")).text).toBe("OK");
});

test("an answer that was cut short is never taken for the output", async () => {
  const cut = { choices: [{ message: { role: "assistant", content: "12" }, finish_reason: "length" }] };
  const answer = { headers: { "content-type": "application/json" }, chunks: [JSON.stringify(cut)] };
  const { start } = await inMemory().serve("openai-chat", [answer]);
  await expect((await start()).send("Count", { output: z.number() })).rejects.toMatchObject({
    code: "invalid_output",
    remedy: expect.stringContaining("maxTokens"),
  });
});

test("a JSON Schema is checked too, in a stream and in a sub-agent", async () => {
  const output = {
    type: "object",
    properties: { n: { $ref: "#/definitions/even" } },
    required: ["n"],
    definitions: { even: { type: "integer", multipleOf: 2 } },
  };
  const { start } = await inMemory().serve("openai-responses", [json({ n: 1 }), json({ n: 2 }), json({ n: 4 })]);
  const session = await start();
  let value: unknown;
  for await (const update of session.stream("Pick", { output }))
    if (update.type === "answer") value = update.answer.output;
  expect([value, (await session.delegate("Pick", { output })).output]).toEqual([{ n: 2 }, { n: 4 }]);
});

test("a model that refuses a forced call is asked for it until it calls", async () => {
  const script = [{ text: "Probably rain." }, { calls: [CALL] }, { text: "Sleet." }];
  const { start, mock } = await inMemory().serve("anthropic-messages", script, { model: "claude-opus-5-5" });
  const answer = await (await start({ tools: [weatherTool()] })).send("Oslo?", { toolChoice: "required" });
  expect(answer.text).toBe("Sleet.");
  expect(answer.warnings[0]).toContain("refuses a forced call");
  expect(said(mock.requests[0])).toContain("Begin by calling");
});

test("a call that the choice rules out does not run, whatever the server does", async () => {
  const { start } = await inMemory().serve("openai-chat", [{ calls: [CALL] }]);
  const weather = weatherTool();
  const session = await start({ tools: [weather] });
  await session.send("Oslo?", { toolChoice: "none" });
  expect([weather.runs, resultTexts(session.events)]).toEqual([[], [expect.stringContaining("Not run")]]);
});

test("a schema or a choice that cannot be met is refused before anything is logged", async () => {
  const { start, mock } = await inMemory().serve("openai-chat");
  const session = await start();
  const logged = session.events;
  const withoutJson = { "~standard": { validate: (value) => ({ value }) } };
  const outputs = [{ name: z.string() }, { schema: FILES }, "json", null, withoutJson, z.object({ at: z.date() })];
  const choices = ["any", "required", { name: "weather" }, { type: "tool", toolName: "weather" }];
  for (const options of [...outputs.map((output) => ({ output })), ...choices.map((toolChoice) => ({ toolChoice }))]) {
    await expect(session.send("Hi", options)).rejects.toMatchObject({ code: "invalid_option" });
  }
  expect([mock.received, session.events]).toEqual([[], logged]);
});

const tree = z.object({
  get children() {
    return z.array(tree);
  },
});
const forest = z.array(z.lazy(() => forest));
const { schema: anySchema } = fc.letrec((tie) => ({
  schema: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(z.string().max(5), z.int(), z.email(), z.url(), z.enum(["a", "b"]), z.literal(1), z.boolean()),
    fc.constantFrom(z.any(), tree, forest, z.string().default("a"), z.tuple([z.string(), z.number()])),
    fc
      .dictionary(fc.constantFrom("a", "type", "properties", "const"), tie("schema"))
      .map((shape) => z.object({ ...shape })),
    tie("schema").chain((inner) =>
      fc.constantFrom(
        z.array(inner).min(2),
        inner.nullable().describe("Something"),
        z.object({ maybe: inner.optional() }),
        z.record(z.string(), inner),
        z.discriminatedUnion("kind", [z.object({ kind: z.literal("a"), inner }), z.object({ kind: z.literal("b") })]),
      ),
    ),
  ),
}));

test("no schema makes a request that a provider refuses, and strict ones are those of OpenAI's SDK", () => {
  const models = [...Object.entries(MODELS), ["anthropic-messages", "claude-sonnet-4-0"]];
  let strictOnes = 0;
  const property = fc.property(anySchema, (output) => {
    const { settings } = new TurnConstraints({ output });
    for (const [api, model] of models) {
      const target = { api, model };
      const frame = { target, instructions: [], tools: [], settings, warn() {} };
      const body = apiNamed(api).emptyTurns(target).body(frame);
      expect([...formatFaults(api, body, model)]).toEqual([]);
      const strict = api === "openai-responses" && SCHEMA_IN[api](body);
      if (strict) expect(toStrictJsonSchema(strict)).toEqual(strict);
      if (strict) strictOnes++;
    }
  });
  fc.assert(property, { seed: 15, numRuns: 200 });
  expect(strictOnes).toBeGreaterThan(40);
});
