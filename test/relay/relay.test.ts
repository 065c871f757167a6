import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test, vi } from "vitest";
import { limitIn as claudeLimit } from "../../src/formats/agents/claude-code/limits.ts";
import { limitIn as codexLimit } from "../../src/formats/agents/codex/limits.ts";
import { limitInError } from "../../src/formats/agents/common/limit-in-error.ts";
import { limitInText } from "../../src/formats/agents/gemini-cli/limits.ts";
import * as geminiSettings from "../../src/formats/agents/gemini-cli/settings.ts";
import { TARGETS } from "../../src/formats/agents/registry.ts";
import { checkAgents } from "../../src/relay/legs.ts";
import { Schedule } from "../../src/relay/schedule.ts";
import { SessionWatcher } from "../../src/relay/session-watcher.ts";
import { listSessions } from "../../src/sessions/catalogue.ts";
import { inArchive } from "../archive/support.ts";
import { answer, claudeSession, move } from "../move/support.ts";
import { carryon, carryonJson } from "../support/cli.ts";
import { tempMachine } from "../support/home.ts";

const claude = TARGETS.find(({ name }) => name === "claude-code")!;
const iso = (seconds) => new Date(seconds * 1000).toISOString();
const failure = (text, fields = {}) => ({
  type: "assistant",
  uuid: "failure",
  timestamp: "2099-01-01T00:00:00.000Z",
  isApiErrorMessage: true,
  message: { role: "assistant", model: "<synthetic>", content: [{ type: "text", text }] },
  ...fields,
});
const LIMIT = failure("Out.", { apiError: "usage_limit_reached", quotaLimits: { resetsAt: 4_100_000_000 } });
const add = ({ path }, record) => appendFileSync(path, `${JSON.stringify(record)}\n`);

test("a limit is told from other errors, with its reset", () => {
  expect(claudeLimit(failure("Claude AI usage limit reached|1750000000"))).toEqual({ resetsAt: iso(1_750_000_000) });
  expect(claudeLimit(failure("5-hour limit reached ∙ resets 3pm"))).toEqual({});
  expect(claudeLimit({ ...LIMIT, quotaLimits: { resetsAt: 1e30 } })).toEqual({});
  for (const text of ["API Error: 529 Overloaded", "API Error: Rate limit reached", "Context limit reached"])
    expect(claudeLimit(failure(text))).toBeUndefined();
  expect(claudeLimit(failure("You've hit your limit", { isApiErrorMessage: false }))).toBeUndefined();

  const allowances = (used) => ({
    primary: { used_percent: 100, resets_at: 50 },
    secondary: { used_percent: used, resets_at: 900 },
  });
  const error = { codex_error_info: "usage_limit_exceeded" };
  expect(codexLimit(error, allowances(40), iso(10))).toEqual({ resetsAt: iso(50) });
  expect(codexLimit(error, allowances(100), iso(10))).toEqual({ resetsAt: iso(900) });
  expect(codexLimit(error, allowances(40), iso(60))).toEqual({});
  expect(codexLimit({ message: "exceeded retry limit, last status: 429" }, allowances(100), iso(10))).toBeUndefined();

  const now = new Date("2026-01-10T12:00:00Z");
  expect(limitInText("You have exhausted your daily quota", now)).toEqual({ resetsAt: "2026-01-11T08:00:00.000Z" });
  expect(limitInText("Your quota will reset after 2h3m4s.", now)).toEqual({ resetsAt: "2026-01-10T14:03:04.000Z" });
  for (const wait of ["5s", "500ms"]) expect(limitInText(`Your quota will reset after ${wait}.`, now)).toBeUndefined();
});

test.each([
  ["2026-12-31T07:59:30Z", "2026-12-31T08:00:00.000Z"],
  ["2026-12-31T08:00:00Z", "2027-01-01T08:00:00.000Z"],
  ["2027-03-14T09:00:00Z", "2027-03-15T07:00:00.000Z"],
  ["2027-11-07T07:30:00Z", "2027-11-08T08:00:00.000Z"],
])("Google's daily quota at %s resets at the next Pacific midnight", (now, resetsAt) => {
  expect(limitInText("You have exhausted your daily quota", new Date(now))).toEqual({ resetsAt });
});

test.each([
  ["You have hit your ChatGPT usage limit (plus plan). Try again in ~45 min.", "2026-12-31T12:45:00.000Z"],
  ['429 {"error":{"type":"GoUsageLimitError","message":"Resets in 2hr 5min."}}', "2026-12-31T14:05:00.000Z"],
  ["Daily free limit reached on model x. Try again in 1 day 3 hours", "2027-01-01T15:00:00.000Z"],
  ["Your quota has been exhausted. The quota will reset at 01-02 09:25:00 UTC.", "2027-01-02T09:25:00.000Z"],
  [{ responseBody: '{"type":"usage_limit_reached","resets_at":1800000000}' }, iso(1_800_000_000)],
  [{ message: "Usage limit reached", retryAfterMs: 7_200_000 }, "2026-12-31T14:00:00.000Z"],
  ["403 You've reached your weekly (7-day) usage limit. Your quota will reset when the window ends.", undefined],
])("a provider's %j is a limit", (error, resetsAt) => {
  expect(limitInError(error, "2026-12-31T12:00:00.000Z")).toEqual({ resetsAt });
});

test.each([
  "429 This request would exceed your account's rate limit. Please try again later.",
  "You exceeded your current quota, please check your plan and billing details. Please retry in 21s.",
  "You have hit your ChatGPT usage limit. Try again in ~0 min.",
  "Context limit reached",
  undefined,
])("%j is none", (error) => {
  expect(limitInError(error, "2026-12-31T12:00:00.000Z")).toBeUndefined();
});

test("Gemini CLI is not run unattended where it would ignore the policy that keeps it in its mode", () => {
  const machine = tempMachine();
  using _ = vi.spyOn(geminiSettings, "systemFolder").mockReturnValue(machine.home);
  const check = (isUnattended) =>
    checkAgents(
      machine,
      TARGETS.filter(({ name }) => name === "gemini-cli"),
      isUnattended,
    );
  mkdirSync(join(machine.home, "policies"));
  expect(() => check(true)).not.toThrow();
  writeFileSync(join(machine.home, "policies/company.toml"), "");
  expect(() => check(true)).toThrow("approving everything");
  expect(() => check(false)).not.toThrow();
});

test("a relay says before it starts that Gemini CLI's settings would hide the limit of a Google login", () => {
  const machine = tempMachine();
  const warned = (selectedType, ui = {}, flags = []) => {
    mkdirSync(join(machine.home, ".gemini"), { recursive: true });
    const settings = { security: { auth: { selectedType } }, ui };
    writeFileSync(join(machine.home, ".gemini/settings.json"), JSON.stringify(settings));
    const { stderr, stdout } = carryon(machine, ["relay", "claude", "gemini", "--dry-run", ...flags]);
    expect(stdout).toContain("Would open");
    return stderr.includes("ui.errorVerbosity");
  };
  expect(warned("oauth-personal")).toBe(true);
  expect(warned("oauth-personal", { errorVerbosity: "full" })).toBe(false);
  expect(warned("oauth-personal", {}, ["--unattended", "--prompt", "Hi"])).toBe(false);
  expect(warned("gemini-api-key")).toBe(false);
});

test("a limit that Gemini CLI logs beside a resumed session counts, until the next request", async () => {
  const machine = tempMachine();
  const { id, path } = await move(machine, claudeSession(machine, [["user", "Hi."], answer("Yes.")]).id, "gemini-cli");
  const record = (type, timestamp, text) => ({ id: timestamp, timestamp, type, content: [{ text }] });
  const limits = () =>
    inArchive(machine, async (each) =>
      (await listSessions(each, { agent: (name) => name === "gemini-cli" })).map(({ limit }) => !!limit),
    );
  add({ path }, record("user", iso(4e9), "Go on."));
  const beside = join(dirname(path), `session-2096-10-02T07-06-1-${id.slice(0, 8)}.jsonl`);
  add({ path: beside }, record("error", iso(4e9 + 1), "You have exhausted your daily quota on this model."));
  expect(await limits()).toEqual([true]);
  add({ path }, record("user", iso(4e9 + 2), "Again."));
  expect(await limits()).toEqual([false]);
});

test("the preferred agent that is free comes next, else the first to reset, and a past reset backs off", () => {
  const schedule = new Schedule(["a", "b"]);
  schedule.noteLimit("a", { resetsAt: iso(500) }, 0);
  expect(schedule.next(0)).toEqual({ agent: "b", atMs: 0 });
  schedule.noteLimit("b", { resetsAt: iso(100) }, 0);
  expect(schedule.next(0)).toEqual({ agent: "b", atMs: 102_000 });
  expect(schedule.next(600_000).agent).toBe("a");
  const alone = new Schedule(["a"]);
  const waits = [1, 2, 3].map(() => (alone.noteLimit("a", { resetsAt: iso(1) }, 9000), alone.next(9000).atMs - 9000));
  expect(waits).toEqual([15_000, 30_000, 60_000]);
});

test("only a new limit in the agent's own session counts, and only until it works again", () => {
  const machine = tempMachine();
  const own = claudeSession(machine, [["user", "Mine."], answer("Yes.")]);
  const watcher = new SessionWatcher(claude, machine, machine.cwd, claude.find(machine)[0].nativeId);
  const other = { path: own.path.replace(/[^/]+$/, "11111111-1111-4111-8111-111111111111.jsonl") };
  writeFileSync(other.path, readFileSync(own.path));
  add(other, LIMIT);
  add(own, { ...LIMIT, timestamp: iso(1) });
  expect(watcher.stopOfRunning(1)).toBeUndefined();
  add(own, LIMIT);
  appendFileSync(own.path, '{"type":"us');
  expect(watcher.stopOfRunning(1)?.session.path).toBe(own.path);
  appendFileSync(own.path, 'er","message":{"role":"user","content":"Try again."}}\n');
  expect(watcher.stopOfRunning(1)).toBeUndefined();
});

/** Stand-ins: Claude Code logs a limit each time, and Codex runs `codexScript`. */
function limitedMachine(codexScript) {
  const machine = tempMachine();
  const key = `sk-ant-api03-${"aB3dE6gH9k".repeat(9)}AA`;
  const session = claudeSession(machine, [["user", `Fix the cart with ${key}`], answer("Looking.")]);
  // Only a recent session is listed with its limit.
  writeFileSync(
    session.path,
    readFileSync(session.path, "utf8").replaceAll(/2026-01-01T[^"]+/g, new Date().toISOString()),
  );
  const bin = join(machine.home, "bin");
  mkdirSync(bin);
  const parentUuid = readFileSync(session.path, "utf8")
    .match(/(?<="uuid":")[^"]+/g)
    .at(-1);
  const script = `echo '${JSON.stringify({ ...LIMIT, parentUuid })}' >> '${session.path}'; exit 1`;
  writeFileSync(join(bin, "claude"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  writeFileSync(join(bin, "codex"), `#!/bin/sh\n${codexScript}\n`, { mode: 0o755 });
  return { key, machine: { ...machine, env: { ...machine.env, PATH: `${bin}:/usr/bin:/bin` } } };
}
const TASK = ["--continue", "--prompt", "Go"];

test("a hand-over keeps secrets and flags back, and the last agent's status is the relay's", () => {
  const { machine, key } = limitedMachine("exit 7");
  const flags = ["--json", "--", "--dangerously-skip-permissions"];
  const { status, stdout } = carryon(machine, ["relay", "claude", "codex", ...TASK, ...flags]);
  const { legs, ended } = JSON.parse(stdout);
  expect([status, ended]).toEqual([7, "exited"]);
  expect(legs[1].command.slice(0, 7).join(" ")).toBe(
    "codex --sandbox read-only --ask-for-approval on-request exec resume",
  );
  const moved = readFileSync(TARGETS.find(({ name }) => name === "codex")!.find(machine)[0].path, "utf8");
  expect([moved.includes("Fix the cart"), moved.includes(key)]).toEqual([true, false]);
});

test("it stops at its bounds, and the limit is in the log and the list", () => {
  const { machine } = limitedMachine("exit 0");
  expect(carryonJson(machine, ["relay", "claude", ...TASK])).toMatchObject({ ended: "max-wait", status: 1 });
  expect(carryonJson(machine, ["relay", "claude", "codex", "--max-legs", "1", ...TASK]).ended).toBe("max-legs");
  expect(carryon(machine, ["list"]).stdout).toContain("stopped at a limit");
  expect(carryon(machine, ["show", "last", "--all", "--json"]).stdout).toContain(
    `"limit":{"resetsAt":"${iso(4_100_000_000)}"}`,
  );
});

test("killed after a hand-over, it leaves a session that continue resumes", () => {
  const { machine } = limitedMachine('case "$*" in *" exec "*) kill -9 $PPID; esac');
  expect(carryon(machine, ["relay", "claude", "codex", ...TASK]).status).toBeNull();
  expect(carryonJson(machine, ["continue", "--in", "codex"])).toMatchObject({ agent: "codex", resumed: true });
});

test("told to end, it ends its agent and still reports the legs", () => {
  const { machine } = limitedMachine('case "$*" in *" exec "*) kill $PPID; sleep 600; esac');
  const report = carryonJson(machine, ["relay", "claude", "codex", ...TASK]);
  expect(report).toMatchObject({ ended: "stopped", status: 143, legs: [{ status: 1 }, { status: 143 }] });
});

test.each([
  [["claude", "codex"], "needs a task"],
  [["claude", "claude-code", "--prompt", "Go"], "named twice"],
  [["claude", "cline", "--prompt", "Go"], "cannot be run unattended"],
])("relay %j is refused", (args, cause) => {
  expect(carryonJson(tempMachine(), ["relay", ...args]).error.message).toContain(cause);
});
