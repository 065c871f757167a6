import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";
import { expect, onTestFinished } from "vitest";
import { Branches } from "../../src/log/branches.ts";
import { eventOf } from "../../src/log/chain.ts";
import { eventSchema } from "../../src/log/event-schemas.ts";
import { parseConfig } from "../../src/gateway/config.ts";
import { startGateway } from "../../src/gateway/server.ts";
import type { GatewayReport } from "../../src/gateway/types.ts";
import { archivePath } from "../../src/sessions/workspace.ts";
import { openSqliteStore } from "../../src/store/sqlite/sqlite-store.ts";
import { tempMachine } from "../support/home.ts";
import { API_NAMES, type Api, type MockOptions, startMock } from "../support/mock/index.ts";

export const KEY = "sk-ana-0123456789abcdef";

export async function mockFor(options?: MockOptions) {
  const mock = await startMock(options);
  onTestFinished(() => mock.close());
  return mock;
}

export const clientsAt = (url: string, apiKey = KEY) => ({
  openai: new OpenAI({ apiKey, baseURL: `${url}/v1`, maxRetries: 0 }),
  anthropic: new Anthropic({ apiKey, authToken: null, baseURL: url, maxRetries: 0 }),
  google: new GoogleGenAI({ apiKey, vertexai: false, httpOptions: { baseUrl: url } }),
});

/** A gateway whose every API leads to `upstream`. */
export async function gatewayTo(
  upstream: string,
  settings = {},
  {
    machine = tempMachine(undefined, { SPARE_KEY: "spare-key-0123456789" }),
    token = undefined as string | undefined,
    run = {} as { agent?: string; folder?: string },
  } = {},
) {
  const store = openSqliteStore(archivePath(machine));
  const reports: GatewayReport[] = [];
  const upstreams = Object.fromEntries(API_NAMES.map((api) => [api, upstream]));
  const config = parseConfig({ upstreams, ...settings }, machine.env);
  const gateway = await startGateway({
    workspace: { machine, store },
    config,
    token,
    ...run,
    report: (report) => reports.push(report),
  });
  let stopping;
  const stop = (graceMs = 100) => (stopping ??= gateway.stop(graceMs).then(() => store.close()));
  onTestFinished(() => stop());

  const post = (path: string, body: unknown, headers = {}, signal?: AbortSignal) =>
    fetch(gateway.url + path, {
      method: "POST",
      headers: { authorization: `Bearer ${KEY}`, "content-type": "application/json", ...headers },
      body: typeof body === "string" || body instanceof Buffer ? body : JSON.stringify(body),
      signal,
    });

  /** Oldest first. */
  async function sessions() {
    const logs = [];
    for (const { header, title } of (await store.sessions()).sort((a, b) =>
      a.header.createdAt.localeCompare(b.header.createdAt),
    )) {
      const events = (await store.journal(header.id)).map(eventOf);
      for (const event of events) expect(eventSchema.safeParse(event).error).toBeUndefined();
      logs.push({ ...header, title, events, all: wordsOf(events), live: wordsOf(new Branches(events).live()) });
    }
    return logs;
  }
  return {
    url: gateway.url,
    origin: gateway.origin,
    machine,
    store,
    reports,
    stop,
    post,
    sessions,
    ...clientsAt(gateway.url),
  };
}

export const wordsOf = (events): string[] =>
  events.flatMap((event) =>
    event.type === "instructions"
      ? (event.text ?? [])
      : (event.parts ?? []).flatMap((part) =>
          part.type === "text" ? part.text : part.type === "tool-call" ? `${part.name}()` : [],
        ),
  );

const SCHEMA = { type: "object" as const, properties: { city: { type: "string" } } };

/** A conversation with one tool in each API's official SDK. `say` takes words, or answers the open calls. */
export function chatIn(api: Api, { openai, anthropic, google }: ReturnType<typeof clientsAt>, stream: boolean) {
  const turns = [];
  let calls = [];
  const model = "asked";
  const sayers = {
    async "openai-chat"(text) {
      turns.push(
        ...(text
          ? [{ role: "user", content: text }]
          : calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content: "Sunny" }))),
      );
      const body = {
        model,
        messages: turns,
        tools: [{ type: "function" as const, function: { name: "weather", parameters: SCHEMA } }],
      };
      const [{ message }] = (
        await (stream
          ? openai.chat.completions.stream(body).finalChatCompletion()
          : openai.chat.completions.create(body))
      ).choices;
      turns.push(message);
      return {
        text: message.content ?? "",
        calls: (message.tool_calls ?? []).flatMap((call) =>
          call.type === "function"
            ? { id: call.id, name: call.function.name, input: JSON.parse(call.function.arguments) }
            : [],
        ),
      };
    },
    async "openai-responses"(text) {
      turns.push(
        ...(text
          ? [{ role: "user", content: text }]
          : calls.map(({ id }) => ({ type: "function_call_output", call_id: id, output: "Sunny" }))),
      );
      const body = {
        model,
        input: turns,
        tools: [{ type: "function" as const, name: "weather", parameters: SCHEMA, strict: false }],
      };
      const { output } = await (stream ? openai.responses.stream(body).finalResponse() : openai.responses.create(body));
      turns.push(...output);
      const texts = output
        .flatMap((item) => (item.type === "message" ? item.content : []))
        .map((part) => ("text" in part ? part.text : ""));
      return {
        text: texts.join(""),
        calls: output.flatMap((item) =>
          item.type === "function_call" ? { id: item.call_id, name: item.name, input: JSON.parse(item.arguments) } : [],
        ),
      };
    },
    async "anthropic-messages"(text) {
      turns.push({
        role: "user",
        content: text ?? calls.map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: "Sunny" })),
      });
      const body = { model, max_tokens: 2000, messages: turns, tools: [{ name: "weather", input_schema: SCHEMA }] };
      const { content } = await (stream
        ? anthropic.messages.stream(body).finalMessage()
        : anthropic.messages.create(body));
      turns.push({ role: "assistant", content });
      return {
        text: content.map((block) => ("text" in block ? block.text : "")).join(""),
        calls: content.flatMap((block) => (block.type === "tool_use" ? block : [])),
      };
    },
    async "gemini-generate-content"(text) {
      turns.push({
        role: "user",
        parts: text
          ? [{ text }]
          : calls.map(({ id, name }) => ({ functionResponse: { id, name, response: { output: "Sunny" } } })),
      });
      const body = {
        model,
        contents: turns,
        config: { tools: [{ functionDeclarations: [{ name: "weather", parametersJsonSchema: SCHEMA }] }] },
      };
      const parts = [];
      for await (const chunk of stream
        ? await google.models.generateContentStream(body)
        : [await google.models.generateContent(body)])
        parts.push(...(chunk.candidates?.[0]?.content?.parts ?? []));
      turns.push({ role: "model", parts });
      return {
        text: parts.map((part) => (part.thought ? "" : (part.text ?? ""))).join(""),
        calls: parts.flatMap(({ functionCall: call }) => (call ? { ...call, input: call.args } : [])),
      };
    },
    // This client keeps no history: it names the turn before.
    async "gemini-interactions"(text) {
      const input =
        text ?? calls.map(({ id, name }) => ({ type: "function_result", call_id: id, name, result: "Sunny" }));
      const body = {
        model,
        input,
        previous_interaction_id: turns.at(-1),
        tools: [{ type: "function" as const, name: "weather", parameters: SCHEMA }],
      };
      const said = { text: "", calls: [] };
      let id = stream ? "" : (await google.interactions.create(body, { maxRetries: 0 })).id;
      for await (const event of stream
        ? await google.interactions.create({ ...body, stream: true }, { maxRetries: 0 })
        : []) {
        if (event.event_type === "error") throw new Error(event.error?.message);
        if (event.event_type === "interaction.completed") id = event.interaction.id;
        if (event.event_type === "step.delta" && event.delta.type === "text") said.text += event.delta.text;
      }
      turns.push(id);
      for (const step of (await google.interactions.get(id)).steps ?? []) {
        if (step.type === "function_call") said.calls.push({ ...step, input: step.arguments });
        if (step.type === "model_output" && !stream)
          said.text += step.content?.map((part) => ("text" in part ? part.text : "")).join("");
      }
      return said;
    },
  };
  return async (text?: string) => {
    const said = await sayers[api](text);
    calls = said.calls;
    return { text: said.text, calls: calls.map(({ name, input }) => ({ name, input })) };
  };
}

export const routesTo = (api: Api, baseUrl: string, kind: "to" | "fallbacks") => {
  const destination = { provider: "spare", model: "spare-model" };
  return {
    providers: { spare: { api, baseUrl, keyEnv: "SPARE_KEY" } },
    routes: [{ model: "a*d", [kind]: kind === "to" ? destination : [destination] }],
  };
};
