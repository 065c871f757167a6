import { spawn } from "node:child_process";
import { once } from "node:events";
import { utimesSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { columnsOf } from "../../src/cli/columns.ts";
import { withSession } from "../../src/cli/open-session.ts";
import { linesOfWork, standingOf } from "../../src/cli/picker/lines.ts";
import { SessionList } from "../../src/cli/picker/session-list.ts";
import { thisMachine } from "../../src/io/machine.ts";
import { findProgram, shellWord } from "../../src/io/programs.ts";
import { Project } from "../../src/sessions/project.ts";
import { renameSession } from "../../src/sessions/rename.ts";
import { inArchive } from "../archive/support.ts";
import { ClaudeSession, hook } from "../continuity/support.ts";
import { answer, claudeSession, move, toolStep } from "../move/support.ts";
import { CLI, environmentOf } from "../support/cli.ts";
import { tempMachine } from "../support/home.ts";

// util-linux's `script` gives the command a terminal.
const hasScript = process.platform === "linux" && findProgram("script", thisMachine());

test.skipIf(!hasScript)(
  "the picker lists this folder first, searches transcripts as you type, and moves the choice",
  async () => {
    const machine = tempMachine();
    utimesSync(claudeSession(machine, [["user", "Older, here."]]).path, 1000, 1000);
    claudeSession(
      machine,
      [["user", "Newer, elsewhere."], answer("The quokka did it.")],
      "bbbbbbbb-2222-4333-8444-555555555555",
      machine.home,
    );
    const command = `stty cols 120 rows 40; ${[process.execPath, CLI].map(shellWord).join(" ")} continue --no-launch`;
    const env = { ...environmentOf(machine), TERM: "xterm" };
    const child = spawn("script", ["-qec", command, "/dev/null"], { cwd: machine.cwd, env });
    onTestFinished(() => void child.kill());
    const closed = once(child, "close");
    let output = "";
    child.stdout.setEncoding("utf8").on("data", (text) => (output += text));
    const shows = (text: RegExp) =>
      expect.poll(() => stripVTControlCharacters(output), { timeout: 60_000 }).toMatch(text);

    await shows(/Older, here\.[^]*Newer, elsewhere\./);
    await shows(/unfinished[^]*answered/);
    child.stdin.write("zzzzzz\r");
    await shows(/0 matches/);
    child.stdin.write("\x15quokk");
    await shows(/The quokka did it[^]*1 match/);
    child.stdin.write("\r");
    await shows(/Continue in\?[^]*Pi/);
    child.stdin.write("\x1b[B\r");
    await shows(/Moved "Newer, elsewhere\."\s+Claude Code → Codex/);
    expect((await closed)[0]).toBe(0);
  },
);

const SECOND = "bbbbbbbb-2222-4333-8444-555555555555";
const linesOn = (machine) =>
  inArchive(machine, async (each) => linesOfWork(await Project.open(each, machine.cwd), () => {}));
const standing = (machine, id: string) => withSession(machine, "read", id, async (_, { events }) => standingOf(events));

test("a line of work is offered once, at its end, and a fork with its own name apart", async () => {
  const machine = tempMachine();
  const { id } = claudeSession(machine, [["user", "Add coupons."], answer("Added.")]);
  const fork = await move(machine, id, "qwen-code");
  await move(machine, (await move(machine, id, "gemini-cli")).id, "pi");
  const agents = async () => (await linesOn(machine)).map((line) => line.map(({ agent }) => agent).join(" "));
  expect(await agents()).toEqual(["pi gemini-cli qwen-code claude-code"]);
  await withSession(machine, "write", fork.id, (workspace, session) => renameSession(workspace, session, "other way"));
  expect(await agents()).toEqual(["pi gemini-cli claude-code", "qwen-code"]);
});

test('briefed sessions that open with "go on" join the line that they were briefed on, under its name', async () => {
  const machine = tempMachine();
  const first = new ClaudeSession(machine).user("Add coupons.").says("Half.");
  await withSession(machine, "write", first.id, (workspace, session) => renameSession(workspace, session, "coupons"));
  const briefed = async (request: string) => {
    const session = new ClaudeSession(machine);
    const content = [await hook(machine, session, "SessionStart", { source: "startup" })];
    session.add({ type: "attachment", attachment: { type: "hook_additional_context", content } });
    await hook(machine, session.user(request).says("Did so."), "Stop");
    return session.id;
  };
  const ids = [await briefed("go on"), await briefed("next")];
  const other = await briefed("Write a Dockerfile for the shop.");
  const lines = await linesOn(machine);
  expect(lines.map((line) => line.map(({ id }) => id))).toEqual([[other], [ids[1], ids[0], first.id]]);
  expect(new SessionList(lines, machine, () => {}).render(100, 24)[2]).toMatch(/coupons +.*Claude Code \+2/);
});

test("a session shows its last real request and how it ended", async () => {
  const machine = tempMachine();
  const asked = [
    ["user", "Add coupons."],
    answer("Added."),
    ["user", "Now test them."],
    answer("Half."),
    ["user", "go on"],
  ];
  const { id } = claudeSession(machine, [...asked, ...toolStep("a", "ok")]);
  expect(await standing(machine, id)).toEqual({ request: "Now test them.", ending: "unfinished" });
  const moved = await move(machine, id, "pi");
  expect(await standing(machine, moved.id)).toEqual({ request: "Now test them.", ending: "just moved" });
  claudeSession(machine, [["user", "go on"], answer("The tests pass.")], SECOND);
  expect(await standing(machine, SECOND)).toEqual({ request: "The tests pass.", ending: "answered" });
});

test("the list fits any terminal, shows no control code, and keeps its choice as hits arrive", async () => {
  const machine = tempMachine();
  claudeSession(machine, [["user", `Plums \x1b[2J\x07 ${"梅".repeat(90)}`]]);
  claudeSession(machine, [["user", "Pears"]], SECOND);
  const lines = await linesOn(machine);
  const [plums, pears] = ["Plums", "Pears"].map((word) => lines.flat().find(({ title }) => title.startsWith(word)));
  const list = new SessionList(lines, machine, () => {});
  list.hear({ session: plums.id, standing: { request: "x\x1b]0;y\x07".repeat(99), ending: {} } });
  for (let columns = 20; columns < 220; columns++) {
    const rows = list.render(columns, 24).map(stripVTControlCharacters);
    expect(Math.max(...rows.map(columnsOf)), rows.join("\n")).toBeLessThanOrEqual(columns);
    expect(rows.join("")).toContain("stopped at a limit");
  }
  expect(list.render(100, 24).join("")).not.toMatch(/\[2J|\]0;/);
  list.type("pears");
  list.hear({ query: "pea", hits: [[plums.id, "stale"]], isDone: true });
  list.hear({ query: "pears", hits: [[plums.id, "also pears"]], isDone: true });
  expect(list.render(100, 24).join("\n")).toMatch(/Pears[^]*Plums[^]*also pears[^]*2 matches/);
  expect(list.selected).toBe(pears);
});
