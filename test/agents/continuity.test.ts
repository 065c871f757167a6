import { expect, test } from "vitest";
import { sha256 } from "../../src/log/ids.ts";
import { type ModelRequest, type Reply, startMock } from "../support/mock/index.ts";
import { AGENTS, CLAUDE_CODE, CODEX, type Driver, GEMINI_CLI, OPENCODE, PI, type Prompt } from "./harness/drivers.ts";
import { COPILOT_CLI } from "./harness/drivers/copilot-cli.ts";
import { QWEN_CODE } from "./harness/drivers/qwen-code.ts";
import { HARNESS, KIT, PROJECT, type Sandbox } from "./harness/sandbox.ts";
import { move, newMachine, takeTurn } from "./harness/user.ts";

const RULE = "Never touch the migrations folder.";
const BRIEFING = "# Briefing from Carryon";
// Codex names an MCP tool only to a script that asks.
const LIST_TOOLS = { name: "exec", input: "text(ALL_TOOLS.map(({ name }) => name).join());" };
const WINDOWS = new Map([
  [CLAUDE_CODE, 200_000],
  [CODEX, 475_000],
  [GEMINI_CLI, 1_048_576],
  [OPENCODE, 1_000_000],
  [PI, 1_000_000],
]);

/** Each agent as a user has it who has allowed what `init` asks them to. */
function allowed(agent: Driver): Driver {
  const change = new Map<Driver, (args: string[]) => string[]>([
    [CODEX, (args) => [...args, "--dangerously-bypass-hook-trust"]],
    [OPENCODE, (args) => args.filter((arg) => arg !== "--pure")],
    [PI, (args) => ["--approve", ...args]],
  ]).get(agent);
  return {
    ...agent,
    // Before it loads any plugin OpenCode installs a package, and with no network it would try for minutes.
    env: { ...agent.env, npm_config_offline: "true" },
    launch: (prompt) => ({ ...agent.launch(prompt), args: (change ?? Array.from)(agent.launch(prompt).args) }),
  };
}

async function carryon(machine: Sandbox, ...args: string[]) {
  const { status, stdout, stderr } = await machine.run(["carryon", ...args, "--json"]);
  expect(status, stderr + stdout).toBe(0);
  return JSON.parse(stdout);
}

/** `both` gives the two set-ups different commands, since some agents run equal ones only once. */
async function projectAfterInit(scope: "project" | "global" | "both") {
  const machine = newMachine();
  await machine.run(["git", "init", "--quiet"]);
  machine.write(
    ".codex/config.toml",
    `${CODEX.settings[".codex/config.toml"]}[projects."${PROJECT}"]\ntrust_level = "trusted"\n`,
  );
  const claude = JSON.parse(CLAUDE_CODE.settings[".claude/settings.json"]);
  machine.write(".claude/settings.json", JSON.stringify({ ...claude, enableAllProjectMcpServers: true }));
  const pi = JSON.parse(PI.settings[".pi/agent/settings.json"]);
  machine.write(".pi/agent/settings.json", JSON.stringify({ ...pi, compaction: { keepRecentTokens: 12 } }));
  if (scope !== "global") await carryon(machine, "init");
  if (scope !== "project") {
    const env = scope === "both" ? { CARRYON_HOME: "/home/dev/.local/share/carryon" } : {};
    expect(await machine.run(["carryon", "init", "--global"], { env })).toMatchObject({ status: 0 });
  }
  return machine;
}

const sent = ({ history }: ModelRequest) => history.map(({ text }) => text).join("\n");
const briefingIn = ({ history }: ModelRequest) => history.findLast(({ text }) => text.includes(BRIEFING))?.text ?? "";
const times = (request: ModelRequest, text: string) => sent(request).split(text).length - 1;

test("with the project's and the user's set-up, each agent's first request holds one briefing from the agent before it", async () => {
  using machine = await projectAfterInit("both");
  const opening = {
    text: `Fix the cart total. ${RULE}`,
    replies: [{ calls: [PI.tools.shell("node --test nothing.js")] }, { text: "It fails." }],
  };
  await takeTurn(machine, allowed(PI), opening);

  let before = PI;
  for (const agent of AGENTS) {
    const write = agent.tools.write(`${PROJECT}/by-${agent.name}.txt`, "done");
    // Gemini CLI compresses at half its window, before a warning is due.
    const inputTokens = agent === GEMINI_CLI ? 100 : WINDOWS.get(agent) * 0.65;
    const replies = [
      { calls: [write], inputTokens },
      { calls: [agent === CODEX ? LIST_TOOLS : agent.tools.shell("true")], inputTokens },
      { text: "Done." },
    ];
    const { id, first, last } = await takeTurn(machine, allowed(agent), { text: "Go on.", replies });
    const briefing = briefingIn(first);
    expect.soft(briefing, agent.title).toContain(`Work in ${before.name} `);
    expect.soft(briefing, agent.title).toContain(RULE);
    expect.soft(briefing, agent.title).toContain("`node --test nothing.js` FAILED (exit 1)");
    if (agent !== CLAUDE_CODE) expect.soft(briefing, agent.title).toContain(`by-${before.name}.txt`);
    expect.soft(times(last, BRIEFING), `${agent.title} is briefed once`).toBe(1);
    expect
      .soft(times(last, "Prepare your handoff"), `${agent.title} is warned once`)
      .toBe(agent === GEMINI_CLI ? 0 : 1);
    expect.soft(sent(first), `${agent.title} has the routine`).toContain("carryon checkpoint");
    expect.soft(JSON.stringify(last.body), `${agent.title} has the MCP tools`).toMatch(/carryon_+read_event/);

    // Only the hook has archived it: with its agent's store out of sight, it can still be read.
    const away = { HOME: "/tmp", CARRYON_HOME: "/home/dev/.local/share/carryon" };
    const { stdout } = await machine.run(["carryon", "show", id], { env: away });
    expect.soft(stdout, `${agent.title}'s turn is archived`).toContain(`by-${agent.name}.txt`);
    before = agent;
  }
});

test.each(["project", "global"] as const)(
  "the %s set-up alone briefs each agent, until it is undone",
  async (scope) => {
    using machine = await projectAfterInit(scope);
    const untracked = async () => (await machine.run(["git", "status", "--porcelain", "--ignored"])).stdout;
    if (scope === "global") expect(await untracked()).toBe("");
    await carryon(machine, "note", "constraint", RULE);
    for (const agent of AGENTS) {
      const replies = [...(agent === CODEX ? [{ calls: [LIST_TOOLS] }] : []), { text: "Done." }];
      const { first, last } = await takeTurn(machine, allowed(agent), { text: "Go on.", replies });
      expect.soft([times(first, BRIEFING), times(first, RULE)], agent.title).toEqual([1, 1]);
      expect.soft(JSON.stringify(last.body), `${agent.title} has the MCP tools`).toMatch(/carryon_+done/);
    }
    if (scope === "project") return;

    for (const agent of AGENTS) {
      const unbriefed = { ...allowed(agent), env: { ...allowed(agent).env, CARRYON_BRIEFING: "off" } };
      const { first } = await takeTurn(machine, unbriefed, { text: "Hello." });
      expect.soft([times(first, "# No briefing"), times(first, RULE)], `${agent.title}, unbriefed`).toEqual([1, 0]);
    }
    // Codex rewrites the file that holds our table.
    await machine.run(["codex", "mcp", "add", "theirs", "--", "true"], { env: CODEX.env });
    await carryon(machine, "init", "--global", "--undo");
    const settings = ".claude/settings.json .claude.json .codex/*.toml .codex/*.json .gemini/*.json .pi/agent/*.json";
    const left = `cd; grep -rlis carryon ${settings} .pi/agent/extensions .config/opencode/{plugins,opencode.json}`;
    expect((await machine.run(["bash", "-c", left])).stdout).toBe("");
    expect((await machine.run(["codex", "mcp", "list"], { env: CODEX.env })).stdout).toContain("theirs");
    expect(await untracked()).toBe("");
  },
);

test("a command that an agent was not allowed to run is no failed check", async () => {
  using machine = newMachine();
  machine.write(".claude/settings.json", JSON.stringify({ model: CLAUDE_CODE.model }));
  const opencode = JSON.parse(OPENCODE.settings[".config/opencode/opencode.json"]);
  machine.write(".config/opencode/opencode.json", JSON.stringify({ ...opencode, permission: { bash: "ask" } }));
  for (const agent of [CLAUDE_CODE, OPENCODE, COPILOT_CLI, QWEN_CODE]) {
    const replies = [{ calls: [agent.tools.shell("npm test")] }, { text: "I may not." }];
    const { id } = await takeTurn(machine, agent, { text: "Run the tests.", replies, flags: [], mayStop: true });
    const { checks, unfinished } = await carryon(machine, "handoff", id);
    expect.soft([checks, unfinished], agent.title).toMatchObject([[], [{ text: expect.stringContaining("Declined") }]]);
  }
});

// Gemini CLI keeps a summary only if it is shorter than the history, and stops a model that repeats itself.
const LONG_WORK = Array.from({ length: 200 }, (_, n) => sha256(String(n))).join(" ");
const SUMMARY = "A summary that forgets the rule.";

const hasTools = ({ body }: ModelRequest) => JSON.stringify(body.tools ?? body.input ?? []).length > 2;

/** A turn that opens with `first`. Every other request, for a summary or not, gets the summary. Returns them all. */
async function freeTurn(machine: Sandbox, agent: Driver, prompt: Prompt, first?: Reply) {
  const socket = `${KIT}/free.sock`;
  const waiting = [first];
  const script = (request: ModelRequest) =>
    (hasTools(request) && waiting.pop()) || { text: `<state_snapshot>${SUMMARY}</state_snapshot>` };
  await using mock = await startMock({ socket: machine.outside(socket), issuer: agent.name, script });
  const { args, stdin } = allowed(agent).launch(prompt);
  const bridge = ["node", `${HARNESS}/bridge.mjs`, socket, String(agent.port)];
  const { status, stdout, stderr } = await machine.run([...bridge, agent.program, ...args], {
    env: allowed(agent).env,
    stdin,
  });
  expect(status, stderr).toBe(0);
  expect(mock.requests.flatMap(({ violations }) => violations)).toEqual([]);
  return { id: agent.idInOutput.exec(stdout)?.[1], requests: mock.requests };
}

test.each(AGENTS)("$title's first request after a real compaction holds the briefing once", async (agent) => {
  using machine = await projectAfterInit("both");
  const full = { inputTokens: Math.round(WINDOWS.get(agent) * 0.995) };
  const opening = { text: LONG_WORK, ...(agent !== CLAUDE_CODE && agent !== GEMINI_CLI && full) };
  const { id, requests } = await freeTurn(machine, agent, { text: `Fix the cart total. ${RULE}` }, opening);
  if (agent === CLAUDE_CODE) await freeTurn(machine, agent, { id, text: "/compact" });
  // Gemini CLI forgets its token count on a resume, so it fills up within a turn. OpenCode has already gone on.
  const reply = agent === GEMINI_CLI ? { ...full, calls: [agent.tools.shell("true")] } : undefined;
  if (agent !== OPENCODE) requests.push(...(await freeTurn(machine, agent, { id, text: "Go on." }, reply)).requests);

  const after = requests.find((request) => hasTools(request) && sent(request).includes(SUMMARY));
  expect(after, "a request that holds the summary").toBeDefined();
  expect(briefingIn(after)).toContain(RULE);
  expect(times(after, BRIEFING)).toBe(1);
});

test("a clean start from the handoff resumes in each agent, without the history", async () => {
  using machine = newMachine();
  const replies = [{ calls: [PI.tools.shell("echo old-output | tr a-z A-Z")] }, { text: "I chose cents over floats." }];
  let { id } = await takeTurn(machine, PI, { text: `Fix the cart total. ${RULE}`, replies });
  for (const agent of AGENTS) {
    ({ id } = await move(machine, id, agent, ["--history", "handoff"]));
    const { first } = await takeTurn(machine, agent, { id, text: "Go on." });
    expect.soft(sent(first), agent.title).toContain(RULE);
    expect.soft(sent(first), agent.title).toContain("I chose cents over floats.");
    expect.soft(sent(first), agent.title).not.toContain("OLD-OUTPUT");
  }
});
