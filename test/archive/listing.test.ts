import { appendFileSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { sync } from "../../src/archive/sync/sync.ts";
import { claudeCode } from "../../src/formats/agents/claude-code/index.ts";
import { listSessions } from "../../src/sessions/catalogue.ts";
import { withWorkspace } from "../../src/sessions/workspace.ts";
import { answer, claudeSession } from "../move/support.ts";
import { tempMachine } from "../support/home.ts";

const list = (machine) => withWorkspace(machine, "read", (workspace) => listSessions(workspace));
const add = (path, record) => appendFileSync(path, `${JSON.stringify(record)}\n`);
const prompt = (content, timestamp) => ({ type: "user", uuid: content, timestamp, message: { role: "user", content } });

test("sessions whose files were all copied at once are listed by their last activity", async () => {
  const machine = tempMachine();
  const days = Array.from({ length: 28 }, (_, index) => ((index * 11) % 28) + 1);
  for (const day of days) {
    const { path } = claudeSession(machine, [["user", `${day}`]], `session-${day}`);
    add(path, prompt("More.", new Date(Date.UTC(2026, 1, day)).toISOString()));
    utimesSync(path, new Date("2026-03-01"), new Date("2026-03-01"));
  }
  expect((await list(machine)).map(({ title }) => Number(title))).toEqual(days.toSorted((a, b) => b - a));
});

test("a limit is shown for eight days after the last activity, however new the file is", async () => {
  const machine = tempMachine();
  const { path } = claudeSession(machine, [["user", "Go."], answer("Going.")]);
  const message = { role: "assistant", model: "<synthetic>", content: [] };
  add(path, {
    type: "assistant",
    timestamp: "2026-01-01T00:00:01.000Z",
    isApiErrorMessage: true,
    apiError: "usage_limit_reached",
    message,
  });
  const limitOn = async (day) => (await list({ ...machine, now: () => new Date(day) }))[0].limit;
  expect([await limitOn("2026-01-08"), await limitOn("2026-01-10")]).toEqual([{}, undefined]);
});

test("a file that a sync found no session in is not read again until it changes", async () => {
  const machine = tempMachine();
  const path = join(dirname(claudeSession(machine, [["user", "First."]]).path), "second.jsonl");
  writeFileSync(path, `${JSON.stringify({ type: "permission-mode", sessionId: "second" })}\n`);
  await withWorkspace(machine, "write", (workspace) => sync(workspace));
  const summarize = vi.spyOn(claudeCode, "summarize");
  onTestFinished(() => summarize.mockRestore());
  expect(await list(machine)).toHaveLength(1);
  expect(summarize).not.toHaveBeenCalled();
  add(path, prompt("Second.", "2026-02-01T00:00:00.000Z"));
  expect((await list(machine)).map(({ title }) => title)).toEqual(["Second.", "First."]);
});
