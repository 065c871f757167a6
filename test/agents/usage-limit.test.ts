// `carryon relay` in the real agents, against providers that answer with their usage limit.
import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { errorAnswer, startMock } from "../support/mock/index.ts";
import { CLAUDE_CODE, CODEX, GEMINI_CLI, KILO, OPENCODE, PI } from "./harness/drivers.ts";
import { CLINE } from "./harness/drivers/cline.ts";
import { COPILOT_CLI } from "./harness/drivers/copilot-cli.ts";
import { KIMI_CODE } from "./harness/drivers/kimi-code.ts";
import { QWEN_CODE } from "./harness/drivers/qwen-code.ts";
import { goLimitAnswer, googleDailyLimitAnswer, planLimitAnswer, usageLimitAnswer } from "./harness/limits.ts";
import { HARNESS, KIT, PROJECT } from "./harness/sandbox.ts";
import { newMachine, offersTools } from "./harness/user.ts";

const SOCKET = `${KIT}/mock.sock`;
const DRIVERS = [CLAUDE_CODE, CODEX, GEMINI_CLI, PI, OPENCODE, KILO, QWEN_CODE, COPILOT_CLI, CLINE, KIMI_CODE];
const TASK = "Count the plums.";
const limited = (seconds: number) => (request) => usageLimitAnswer(request.api, new Date(Date.now() + seconds * 1000));
const GOOGLE_LIMIT = limited(7200);
const sent = (request) => JSON.stringify(request.body);

/** Runs a shell script beside one mock for all agents, which gives `replies` in order to the conversation's requests. */
async function run(script: string, replies, thereafter?) {
  using machine = newMachine();
  const trusted = { hasCompletedOnboarding: true, projects: { [PROJECT]: { hasTrustDialogAccepted: true } } };
  machine.write(".claude.json", JSON.stringify(trusted));
  machine.write(
    ".claude/settings.json",
    JSON.stringify({ model: CLAUDE_CODE.model, permissions: { defaultMode: "default" } }),
  );
  machine.write(
    ".codex/config.toml",
    `${CODEX.settings[".codex/config.toml"]}[projects."${PROJECT}"]\ntrust_level = "trusted"\n`,
  );
  machine.write(".pi/agent/auth.json", JSON.stringify({ anthropic: { type: "api_key", key: "dummy-key" } }));
  machine.write(".copilot/config.json", JSON.stringify({ trustedFolders: [PROJECT] }));
  const qwen = JSON.parse(QWEN_CODE.settings[".qwen/settings.json"]);
  machine.write(".qwen/settings.json", JSON.stringify({ ...qwen, tools: { todoWrite: { enabled: true } } }));
  const requests = [];
  let googleLimit;
  await using _mock = await startMock({
    socket: machine.outside(SOCKET),
    script(request) {
      if (!offersTools(request)) return { text: "A side answer" };
      // Gemini CLI tries a second model before it gives up.
      if (request.api.startsWith("gemini") && googleLimit) return googleLimit(request);
      const reply = replies[requests.push(request) - 1] ?? thereafter;
      if (reply === GOOGLE_LIMIT || reply === googleDailyLimitAnswer) googleLimit = reply;
      return typeof reply === "function" ? reply(request) : reply;
    },
  });
  // Only a subscription has a usage limit, so Claude Code gets a login's token in place of a key.
  const {
    ANTHROPIC_API_KEY: _key,
    BASH_ENV: _linger,
    ...env
  } = Object.assign({}, ...DRIVERS.map((driver) => driver.env));
  const bridges = [...new Set(DRIVERS.map(({ port }) => port))].flatMap((port) => [
    "node",
    `${HARNESS}/bridge.mjs`,
    SOCKET,
    String(port),
  ]);
  const result = await machine.run([...bridges, "bash", "-c", `git init -q .\n${script}`], {
    env: { ...env, CLAUDE_CODE_OAUTH_TOKEN: "dummy-token", CLAUDE_CODE_MAX_RETRIES: "2", GEMINI_CLI_NO_RELAUNCH: "" },
  });
  const read = (name) => (existsSync(machine.outside(name)) ? readFileSync(machine.outside(name), "utf8") : undefined);
  const printed = `${result.stderr.slice(-5000)}\n${result.stdout.slice(-5000)}`;
  return { ...result, printed, requests, written: read(`${PROJECT}/harvest.txt`), saved: read("saved") };
}

test.concurrent("unattended, the work passes three limits and comes back to the first agent, with no permission gained", async () => {
  const write = (driver) => ({ calls: [driver.tools.write(`${PROJECT}/harvest.txt`, "plums")] });
  const { stdout, printed, requests, written, saved } = await run(
    `carryon relay claude codex gemini --json --prompt "${TASK}"; carryon list --json > ~/saved`,
    [
      (request) => errorAnswer(request.api, 529, "Overloaded"),
      { text: "Claude saw 3.", ...write(CLAUDE_CODE) },
      limited(30),
      { text: "Codex saw 4.", ...write(CODEX) },
      limited(7200),
      // Left to itself, Gemini CLI approves everything after these two calls.
      { text: "Gemini saw 5.", calls: [{ name: "enter_plan_mode", input: {} }] },
      (request) => {
        const plans = /\/home\/dev\/\.gemini\/tmp\/[^\s`"\\]+\/plans/.exec(sent(request))?.[0];
        return { calls: [GEMINI_CLI.tools.write(`${plans}/plan.md`, "Pick them.")] };
      },
      { calls: [{ name: "exit_plan_mode", input: { plan_filename: "plan.md" } }] },
      write(GEMINI_CLI),
      GOOGLE_LIMIT,
      { text: "There are 12." },
    ],
  );

  const { legs, ended, status } = JSON.parse(stdout);
  expect(
    legs?.map(({ agent, limit }) => [agent, !!limit?.resetsAt]),
    printed,
  ).toEqual([
    ["claude-code", true],
    ["codex", true],
    ["gemini-cli", true],
    ["claude-code", false],
  ]);
  expect([ended, status, written, requests.length], printed).toEqual(["exited", 0, undefined, 11]);
  expect(legs[3].startedAt > legs[0].limit.resetsAt).toBe(true);
  for (const text of [TASK, "Claude saw 3.", "Codex saw 4.", "Gemini saw 5.", "Go on from where"])
    expect(sent(requests.at(-1))).toContain(text);
  const listed = JSON.parse(saved).sessions.find(({ id }) => id === legs[1].session);
  expect(listed.limit).toEqual(legs[1].limit);
}, 150_000);

test.concurrent("unattended, new sessions in Gemini CLI and Codex are followed, and Pi can come last", async () => {
  const { stdout, printed, requests } = await run(
    `carryon relay gemini pi --json --prompt=--plums; carryon relay codex --json --max-wait 1 --prompt Pears --model gpt-5.5`,
    [googleDailyLimitAnswer, { text: "Done." }, limited(7200)],
  );
  const [first, second] = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(first, printed).toMatchObject({ status: 0, legs: [{ agent: "gemini-cli" }, { agent: "pi" }] });
  expect(sent(requests[1])).toContain("--plums");
  expect(second, printed).toMatchObject({ ended: "max-wait", status: 1, legs: [{ session: expect.any(String) }] });
  expect(requests[2].model).toBe("gpt-5.5");
}, 150_000);

const TMUX = `
see() { for i in $(seq 200); do tmux capture-pane -p | grep -q "$1" && return; sleep 0.2; done; echo "Never saw: $1"; tmux capture-pane -p -S -40 | grep .; exit 1; }
say() { tmux send-keys -l "$1"; sleep 1; tmux send-keys Enter; }
tmux new -d -x 120 -y 40 'bash --norc'
`;

test.concurrent("on a terminal a key stays, and otherwise the work moves on and the terminal is left as it was", async () => {
  const { status, printed, requests, stdout } = await run(
    `${TMUX}
    # Otherwise its interface would retry a login's limit for ever.
    sed -i 's/^{/{"ui":{"errorVerbosity":"full"},/' ~/.gemini/settings.json
    say 'stty -g > ~/before; carryon relay claude codex gemini --countdown 3 --prompt Hello; stty -g | cmp - ~/before && echo Sane$?'
    see 'Any key stays'; tmux send-keys x; sleep 5
    say /clear; sleep 2; say '${TASK}'
    see 'Moving to Codex'; see 'Moving to Gemini CLI'
    see 'Keep trying'; sleep 1; tmux send-keys 2
    see 'Waiting for Claude Code'; see 'Claude Code goes on in'; tmux send-keys Escape
    see Sane0; tmux capture-pane -p; tmux display -p 'modes #{alternate_on}#{mouse_any_flag}#{cursor_flag}'
    echo "left $(ls ~/.gemini/extensions | wc -l)"
    echo "stopped $(ps -A -o stat= | grep -c T)"`,
    [limited(600), limited(600), limited(7200), GOOGLE_LIMIT],
  );
  expect(sent(requests.at(-1)).includes(TASK), "the first request has the history").toBe(true);
  expect(sent(requests.at(-1))).toContain("Go on from where");
  expect(status, printed).toBe(0);
  expect(requests.map(({ api }) => api.split("-")[0])).toEqual(["anthropic", "anthropic", "openai", "gemini"]);
  for (const text of ["The relay ran 3 legs", "modes 001", "left 0", "stopped 0"]) expect(stdout).toContain(text);
}, 150_000);

test.concurrent("continue waits to be read, and opens each agent with the prompt and the todos, whose limit is then seen", async () => {
  const create = { calls: [{ name: "TaskCreate", input: { subject: "Weigh the plums", description: "All of them" } }] };
  const others = ["pi", "opencode", "kilo", "qwen-code", "copilot-cli"];
  const { status, printed, requests, saved } = await run(
    `CLAUDE_CODE_ENABLE_TASKS=1 claude --print '${TASK}'
    ${TMUX}
    say 'carryon continue --in codex --model my-model --prompt "And the pears?"'
    see 'Enter opens it'; sleep 1; see archived; tmux send-keys Enter; see 'Seven pears'
    tmux new-window 'carryon continue --in claude --yes --prompt Figs'; see 'Two figs'
    id=$(carryon rename last fruit --json | cut -d'"' -f4)
    for agent in ${others.join(" ")}; do tmux new-window "carryon continue $id --in $agent --yes --prompt '--limes for $agent'"; done
    tmux new-window 'carryon relay cline --max-legs 1 --prompt Dates'; kimi --prompt Kiwis
    for i in $(seq 60); do carryon list --json > ~/saved; [ $(grep -o '"limit"' ~/saved | wc -l) = 7 ] && exit; sleep 1; done
    for window in $(tmux list-windows -F '#I'); do tmux capture-pane -p -t $window | grep . | tail -8; done`,
    [create, { reasoning: "Hm.", text: "Twelve." }, { text: "Seven pears." }, { text: "Two figs." }],
    ({ api, model }) => (model === COPILOT_CLI.model ? goLimitAnswer() : planLimitAnswer(api)),
  );
  expect(status, printed).toBe(0);
  expect(requests[2].model).toBe("my-model");
  const firstOf = (agent) =>
    requests.find((request) => sent(request).includes(`--limes for ${agent}`)) ?? { body: agent };
  for (const request of [requests[2], requests[3], ...others.map(firstOf)])
    for (const text of ["Twelve.", "And the pears?"]) expect(sent(request).includes(text), printed).toBe(true);
  for (const [agent, tool] of Object.entries({ opencode: "todowrite", kilo: "todowrite", "qwen-code": "todo_write" })) {
    const { history, body } = firstOf(agent);
    const { name, input_schema, function: declared } = body.tools.find((each) => (each.function ?? each).name === tool);
    const { required } = (name ? input_schema : declared.parameters).properties.todos.items;
    const call = JSON.stringify(history.filter((item) => item.name === tool));
    for (const text of ["Weigh the plums", ...required]) expect(call, agent).toContain(text);
  }
  expect(requests.some((request) => request.model === CLINE.model && sent(request).includes("Dates"))).toBe(true);
  const limited = JSON.parse(saved).sessions.flatMap(({ agent, limit }) => (limit ? agent : []));
  expect(limited.sort(), printed).toEqual([...others, "cline", "kimi-code"].sort());
}, 150_000);
