import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { answer, claudeSession, toolStep } from "../move/support.ts";
import { carryon, carryonJson } from "../support/cli.ts";
import { reply, seal, user } from "../support/events.ts";
import { tempMachine } from "../support/home.ts";
import { archive } from "./support.ts";

const HOSTILE = "\x1b]0;owned\x07\x1b[2J\x07";

function machineWithSession() {
  const machine = tempMachine();
  const edit = { file_path: join(machine.cwd, "cart.js"), old_string: "a - b", new_string: `a + b${HOSTILE}` };
  const { id } = claudeSession(machine, [
    ["user", `Make the total add up, please.${HOSTILE}`],
    ...toolStep("t1", `1 failing${HOSTILE}`, "Bash", { command: `npm test ${HOSTILE}` }),
    answer("The sign is wrong."),
    ...toolStep("t2", "Done.", "Edit", edit),
  ]);
  return { machine, id };
}

test("why tells the story of a file with no sync beforehand, and no control code", () => {
  const { machine } = machineWithSession();
  const { stdout, status } = carryon(machine, ["why", "cart.js"]);
  expect(status).toBe(0);
  expect(stdout).toMatch(
    /Changed cart\.js[^]*\+a \+ b[^]*You asked +Make the total[^]*Had read +Bash npm test[^]*Said +The sign is wrong/,
  );
  expect([stdout.includes("\x1b"), stdout.includes("\x07")]).toEqual([false, false]);
  const [action] = carryonJson(machine, ["why", "--command", "npm test"]).actions;
  expect(Object.keys(action)).toEqual(
    expect.arrayContaining(["session", "event", "action", "request", "reasons", "delegations", "gaps"]),
  );
});

test("why and a handoff call a session by its name", () => {
  const { machine, id } = machineWithSession();
  carryon(machine, ["rename", id, "cart total"]);
  expect(carryon(machine, ["why", "cart.js"]).stdout).toContain("cart total · Claude Code");
  expect(carryonJson(machine, ["why", "cart.js"]).actions).toMatchObject([{ name: "cart total" }]);
  expect(carryon(machine, ["continue", id, "--in", "cursor", "--dry-run"]).stderr).toContain('Handoff of "cart total"');
});

test("why still explains a session from which a string was erased, without that string", () => {
  const machine = tempMachine();
  const secret = "hunter2-7c1e0b55";
  claudeSession(machine, [
    ["user", `Log in with ${secret} and save it.`],
    ...toolStep("t", `Saved ${secret}`, "Bash", { command: `echo ${secret} > .env` }),
  ]);
  expect(carryon(machine, ["why", ".env"]).stdout).toContain(secret);
  expect(carryon(machine, ["forget", "--text", secret, "--yes"]).stderr).not.toContain("Error");
  const found = carryonJson(machine, ["why", ".env"]);
  expect(found.actions).toMatchObject([
    { action: { outcome: "done" }, request: { text: expect.stringMatching(/^Log in/) }, gaps: [] },
  ]);
  expect(JSON.stringify(found)).not.toContain(secret);
});

test("continue --at takes an id that show prints from before a move", () => {
  const { machine, id } = machineWithSession();
  const moved = carryonJson(machine, ["continue", id, "--in", "pi"]);
  const [first] = carryonJson(machine, ["show", id]).events;
  const fork = readFileSync(
    carryonJson(machine, ["continue", moved.id, "--in", "codex", "--at", first.id]).path,
    "utf8",
  );
  expect([fork.includes("Make the total"), fork.includes("1 failing")]).toEqual([true, false]);
});

test("audit reports, and fails only when asked to", () => {
  const { machine, id } = machineWithSession();
  const { stdout, status } = carryon(machine, ["audit", id]);
  expect(status).toBe(0);
  expect(stdout).toMatch(/partial +Inspection[^]*pass +Replay[^]*rule 1[^]*carryon run -- claude/);
  const exitOf = (...flags) => carryon(machine, ["audit", id, "--fail-on", ...flags]).status;
  expect([exitOf("fail"), exitOf("partial"), exitOf("partial", "--tests", "export,replay")]).toEqual([0, 1, 0]);
});

test("audit --all counts grades by agent and provider", async () => {
  const { machine } = machineWithSession();
  await archive(machine, [user("Hi."), { ...reply("Hello."), model: "gpt-5" }], { id: "open" });
  await archive(machine, [user("Hi."), { ...reply(seal("a", "reasoning"), "Hello."), model: "gpt-5" }], {
    id: "sealed",
  });
  const { stdout, status } = carryon(machine, ["audit", "--all", "--fail-on", "fail", "--json"]);
  expect(status).toBe(1);
  expect(JSON.parse(stdout).groups).toMatchObject([
    {
      agent: "openai-responses",
      provider: "openai",
      sessions: 2,
      tests: { inspection: { pass: 1, partial: 0, fail: 1 } },
      findings: { "sealed-reasoning": 1 },
    },
    { agent: "claude-code", provider: "anthropic", sessions: 1 },
  ]);
});

test.each([["why"], ["why a.js --command ls"], ["audit"], ["audit --all --fail-on fail --tests speed"]])(
  "`%s` is wrong usage",
  (line) => {
    expect(carryon(tempMachine(), line.split(" "))).toMatchObject({
      status: 2,
      stdout: "",
      stderr: expect.stringMatching(/^Error: .+\n.+\n$/),
    });
  },
);
