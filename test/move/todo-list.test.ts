import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { querying } from "../../src/formats/agents/common/database.ts";
import { carryonJson } from "../support/cli.ts";
import { tempMachine } from "../support/home.ts";
import { answer, claudeSession, plan } from "./support.ts";

const KEY = `sk-ant-api03-${"aB3dE6gH9k".repeat(9)}AA`;
const setTodos = (id, status) => {
  const todos = [
    { content: "Pick", status: "completed" },
    { content: `Weigh with ${KEY}`, status },
  ];
  return [
    ["assistant", [{ type: "tool_use", id, name: "TodoWrite", input: { todos } }]],
    ["user", [{ type: "tool_result", tool_use_id: id, content: "Noted." }]],
  ];
};

function movedToCodex(status) {
  const machine = tempMachine();
  claudeSession(machine, [
    ["user", "Harvest."],
    ...setTodos("toolu_1", "pending"),
    ...setTodos("toolu_2", status),
    answer("So far."),
  ]);
  const text = readFileSync(carryonJson(machine, ["continue", "--in", "codex"]).path, "utf8");
  const calls = text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).payload)
    .filter((item) => item.type === "function_call");
  return { machine, text, calls };
}

test("the last state of an open todo list arrives as the target's own, without secrets", () => {
  const { text, calls } = movedToCodex("in_progress");
  expect(calls.map(({ name }) => name)).toEqual(["TodoWrite", "update_plan"]);
  expect(JSON.parse(calls[1].arguments).plan).toMatchObject([
    { step: "Pick", status: "completed" },
    { status: "in_progress" },
  ]);
  expect(text).not.toContain(KEY);
});

test("a finished list is only history", () => {
  expect(movedToCodex("completed").calls.map(({ name }) => name)).toEqual(["TodoWrite", "TodoWrite"]);
});

test("Claude Code gets it as tasks, redacted like the rest, and they go when the session is deleted", () => {
  const { machine } = movedToCodex("in_progress");
  const { id } = carryonJson(machine, ["continue", "--in", "claude", "--redact"]);
  const path = join(machine.home, ".claude/tasks", id, "2.json");
  expect(JSON.parse(readFileSync(path, "utf8"))).toMatchObject({
    status: "in_progress",
    subject: expect.stringMatching(/^Weigh with \[REDACTED/),
  });
  expect(carryonJson(machine, ["forget", id, "--source", "--yes"]).error).toBeUndefined();
  expect(existsSync(path)).toBe(false);
});

test("OpenCode's panel gets it, and Qwen Code's tool only where the user has turned that on", async () => {
  const machine = tempMachine();
  const { id } = claudeSession(machine, [["user", "Harvest."], ...setTodos("toolu_1", "in_progress")]);
  const { path } = carryonJson(machine, ["continue", id, "--in", "opencode"]);
  expect(querying(path, (database) => database.prepare("SELECT * FROM todo ORDER BY position").all())).toMatchObject([
    { content: "Pick", status: "completed" },
    { content: expect.stringMatching(/^Weigh with \[REDACTED/), status: "in_progress" },
  ]);
  const hasOwnCall = async () => (await plan(machine, id, "qwen-code")).written.text.includes('"todo_write"');
  expect(await hasOwnCall()).toBe(false);
  mkdirSync(join(machine.home, ".qwen"));
  writeFileSync(join(machine.home, ".qwen/settings.json"), '{"tools": {"todoWrite": {"enabled": true}}}');
  expect(await hasOwnCall()).toBe(true);
});
