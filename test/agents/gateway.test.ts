import { describe, expect, test } from "vitest";
import { historyOf } from "../../src/context/history.ts";
import { type ModelRequest, replyAnswer, startMock } from "../support/mock/index.ts";
import { AGENTS, CLAUDE_CODE, CODEX, type Driver } from "./harness/drivers.ts";
import { QWEN_CODE } from "./harness/drivers/qwen-code.ts";
import { HARNESS, KIT, type Sandbox } from "./harness/sandbox.ts";
import { moveAndResume, newMachine } from "./harness/user.ts";

const PROMPT = "Count the quinces";
const SPARE_PORT = 4190;

const offersTools = ({ body }: ModelRequest) => /"tools":\[\{/.test(JSON.stringify(body));
const stepOf = ({ history }: ModelRequest) => history.filter(({ kind }) => kind === "call").length;

/** The same task on any API: three commands, then an answer. */
function taskReply(agent: Driver, request: ModelRequest) {
  const step = stepOf(request);
  if (!offersTools(request)) return { text: "A title" };
  if (step === 3) return { text: "There are three." };
  const { name, input } = agent.tools.shell(`echo quince-$((${step}+1))`);
  const isFreeform = typeof input === "string" && request.api !== "openai-responses";
  return {
    reasoning: `Thought ${step}.`,
    text: `Step ${step}.`,
    calls: [{ name, input: isFreeform ? { input } : input }],
  };
}

async function runThroughGateway(sandbox: Sandbox, agent: Driver, options: string[] = [], bridges: string[] = []) {
  const { args, stdin } = agent.launch({ text: PROMPT });
  const bridge = ["node", `${HARNESS}/bridge.mjs`, `${KIT}/own.sock`, String(agent.port)];
  const command = [...bridges, ...bridge, "carryon", "run", ...options, "--", agent.program, ...args];
  const { status, stdout, stderr } = await sandbox.run(command, {
    env: { ...agent.env, SPARE_KEY: "spare-key" },
    stdin,
  });
  expect(status, `${stderr}\n${stdout.slice(-2000)}`).toBe(0);
  expect(stdout).toContain("There are three.");
  return agent.idInOutput.exec(stdout)?.[1];
}

const json = async (sandbox: Sandbox, ...args: string[]) =>
  JSON.parse((await sandbox.run(["carryon", ...args, "--json"])).stdout);

/** Checks that there is one session, with what the agent sent and every turn once. */
async function expectOneWholeSession(sandbox: Sandbox, agent: Driver, nativeId: unknown, sent: ModelRequest) {
  const { sessions } = await json(sandbox, "list");
  expect(sessions).toMatchObject([{ agent: agent.name, nativeId }]);
  const { events } = await json(sandbox, "show", sessions[0].id);
  const live = historyOf("s", agent.name, events).branch.map(({ event }) => event);
  const instructions = live.filter((event) => event.type === "instructions");
  const longest = sent.history
    .filter(({ role, kind }) => role === "system" && kind === "text")
    .sort((a, b) => b.text.length - a.text.length)[0];
  expect(instructions.map(({ text }) => text).join("\n")).toContain(longest?.text.trim().slice(0, 300));
  const tools = instructions.flatMap((event) => event.tools ?? []);
  expect(tools.find(({ name }) => name === agent.tools.shell("").name)?.description).toBeTruthy();

  const said = events
    .filter((event) => event.type === "message" && !event.injected && !event.thread)
    .flatMap(({ parts }) => parts);
  const texts = said.flatMap((part) => (part.type === "text" ? part.text.trim() : []));
  expect(texts).toEqual([PROMPT, "Step 0.", "Step 1.", "Step 2.", "There are three."]);
  expect(events.flatMap(({ parts = [] }) => parts).filter(({ type }) => type === "tool-call")).toHaveLength(3);
  const results = events.filter(({ type }) => type === "tool-result");
  expect(results.map((result) => /quince-\d/.exec(JSON.stringify(result))?.[0])).toEqual([
    "quince-1",
    "quince-2",
    "quince-3",
  ]);
  return events;
}

const ownProvider = (sandbox, agent) =>
  startMock({ socket: sandbox.outside(`${KIT}/own.sock`), script: (request) => taskReply(agent, request) });

describe.concurrent("carryon run", () => {
  test.each(AGENTS.slice(2))("joins what $name sends to its own file", async (agent) => {
    using sandbox = newMachine();
    await using own = await ownProvider(sandbox, agent);
    const id = await runThroughGateway(sandbox, agent);

    expect(own.requests.flatMap(({ violations }) => violations)).toEqual([]);
    await expectOneWholeSession(sandbox, agent, id, own.requests.findLast(offersTools) as ModelRequest);
    const { findings } = await json(sandbox, "audit", "last");
    expect(findings.filter(({ message }) => /system prompt|tool definitions|sub-agent/.test(message))).toEqual([]);
  });

  test("does not double in the project's list an agent whose capture it cannot join", async () => {
    using sandbox = newMachine();
    await using own = await ownProvider(sandbox, QWEN_CODE);
    const nativeId = await runThroughGateway(sandbox, QWEN_CODE);

    expect(own.requests.flatMap(({ violations }) => violations)).toEqual([]);
    expect((await json(sandbox, "list")).sessions).toContainEqual(expect.objectContaining({ agent: "openai-chat" }));
    expect((await json(sandbox, "list", "--here")).sessions).toMatchObject([{ agent: "qwen-code", nativeId }]);
  });

  test.each([
    { agent: CLAUDE_CODE, api: "openai-responses", model: "gpt-5", next: CODEX },
    { agent: CODEX, api: "anthropic-messages", model: "claude-sonnet-4-6", next: CLAUDE_CODE },
  ])("$agent.name finishes on $api when its upstream dies", async ({ agent, api, model, next }) => {
    using sandbox = newMachine();
    await using own = await startMock({
      socket: sandbox.outside(`${KIT}/own.sock`),
      issuer: "own",
      script(request) {
        if (stepOf(request) === 0) return taskReply(agent, request);
        const { headers, chunks } = replyAnswer(request, { text: "Never seen" });
        return { headers, chunks: chunks.slice(0, 1), cut: true };
      },
    });
    await using spare = await startMock({
      socket: sandbox.outside(`${KIT}/spare.sock`),
      issuer: "spare",
      script: (request) => taskReply(agent, request),
    });
    const providers = { spare: { api, baseUrl: `http://127.0.0.1:${SPARE_PORT}`, keyEnv: "SPARE_KEY" } };
    sandbox.write(
      "routes.json",
      JSON.stringify({ providers, routes: [{ model: "*", fallbacks: [{ provider: "spare", model }] }] }),
    );
    const bridge = ["node", `${HARNESS}/bridge.mjs`, `${KIT}/spare.sock`, String(SPARE_PORT)];
    const id = await runThroughGateway(sandbox, agent, ["--config", "../routes.json"], bridge);

    expect([...own.requests, ...spare.requests].flatMap(({ violations }) => violations)).toEqual([]);
    expect(spare.requests.map(stepOf)).toEqual([1, 2, 3]);
    expect(JSON.stringify(spare.requests.map(({ headers }) => headers))).not.toContain("dummy-key");
    // The agent never saw the spare's seals. They come from the log.
    expect(spare.requests.at(-1)?.history.filter(({ seal }) => seal)).toHaveLength(2);
    const events = await expectOneWholeSession(sandbox, agent, id, own.requests[0] as ModelRequest);
    expect(events.filter(({ type }) => type === "move")).toMatchObject([
      {
        agent: api,
        ledger: expect.arrayContaining([expect.objectContaining({ what: "sealed item", fate: "archived" })]),
      },
    ]);
    expect((await json(sandbox, "search", "quinces", "--exact")).hits).toHaveLength(1);
    expect(await json(sandbox, "verify")).toMatchObject({ ok: true });

    const { history } = await moveAndResume(sandbox, "last", next);
    expect(history.filter(({ text }) => text.includes("Step 1."))).toHaveLength(1);
    expect(history.filter(({ kind }) => kind === "result")).toHaveLength(3);
  });
});

describe.concurrent("carryon run, with other settings", () => {
  const { ANTHROPIC_BASE_URL, ...withoutUrl } = CLAUDE_CODE.env;
  const codexSettings = CODEX.settings[".codex/config.toml"].replace(
    /model_provider = .*/,
    `openai_base_url = "http://127.0.0.1:${CODEX.port}/v1"`,
  );

  test.each([
    {
      how: "whose base URL is in its settings",
      agent: { ...CLAUDE_CODE, env: withoutUrl },
      files: { "shop/.claude/settings.json": JSON.stringify({ env: { ANTHROPIC_BASE_URL } }) },
      header: { "x-api-key": "dummy-key" },
    },
    {
      how: "on its built-in provider, over WebSocket",
      agent: { ...CODEX, env: { CODEX_API_KEY: "dummy-key" } },
      files: { ".codex/config.toml": codexSettings },
      header: { authorization: "Bearer dummy-key", "x-openai-internal-codex-responses-lite": "true" },
    },
  ])("captures $agent.name $how", async ({ agent, files, header }) => {
    using sandbox = newMachine();
    for (const [path, content] of Object.entries(files)) sandbox.write(path, content);
    await using own = await ownProvider(sandbox, agent);
    const id = await runThroughGateway(sandbox, agent);
    expect(own.requests.at(-1)).toMatchObject({ headers: header, violations: [] });
    await expectOneWholeSession(sandbox, agent, id, own.requests.at(-1) as ModelRequest);
    await runThroughGateway(sandbox, { ...agent, launch: () => agent.launch({ text: "Again", id }) });
    const { events } = await json(sandbox, "show", "last");
    expect((await json(sandbox, "list")).sessions).toHaveLength(1);
    expect(events.filter(({ type }) => type === "tool-result")).toHaveLength(3);
    expect(events.filter(({ kind }) => kind === "tools").length).toBeLessThan(3);
  });

  test("Codex on its built-in provider has the token for a route, and its commands do not", async () => {
    using sandbox = newMachine();
    sandbox.write(".codex/config.toml", codexSettings);
    const shell = () => CODEX.tools.shell('echo "project=$OPENAI_PROJECT."');
    const agent = {
      ...CODEX,
      env: { CODEX_API_KEY: "dummy-key", OPENAI_PROJECT: "mine" },
      tools: { ...CODEX.tools, shell },
    };
    await using spare = await ownProvider(sandbox, agent);
    const providers = {
      spare: { api: "openai-responses", baseUrl: `http://127.0.0.1:${CODEX.port}`, keyEnv: "SPARE_KEY" },
    };
    sandbox.write("routes.json", JSON.stringify({ providers, routes: [{ model: "*", to: { provider: "spare" } }] }));
    await runThroughGateway(sandbox, agent, ["--config", "../routes.json"]);
    expect(spare.requests.at(-1)?.headers.authorization).toBe("Bearer spare-key");
    expect(String(spare.requests.at(-1)?.bytes)).toContain("project=mine.");
  });
});
