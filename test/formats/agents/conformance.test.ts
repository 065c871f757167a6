// What every registered agent must do. A source-only agent needs `seed` in NAME/sample.ts; a target gets a move.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { historyOf } from "../../../src/context/history.ts";
import { prepare } from "../../../src/context/prepare.ts";
import { isTarget } from "../../../src/formats/agents/common/agent.ts";
import { testedRelease } from "../../../src/formats/agents/common/tested-versions.ts";
import { AGENTS, agentNamed, TARGETS } from "../../../src/formats/agents/registry.ts";
import { filesUnder } from "../../../src/io/read-files.ts";
import { eventSchema } from "../../../src/log/event-schemas.ts";
import { bytesOf } from "../../../src/log/source.ts";
import { activityMs, activityMsFromTail } from "../../../src/sessions/activity.ts";
import { agentOf, sampleOf } from "../../../src/sessions/detect.ts";
import { isImportableName } from "../../../src/sessions/file-names.ts";
import { readSource } from "../../../src/sessions/load.ts";
import { pathNamedBy } from "../../../src/sessions/resolve.ts";
import { withWorkspace } from "../../../src/sessions/workspace.ts";
import {
  answer,
  claudeSession,
  expectCopiesNamed,
  expectInOrder,
  plan,
  readBack,
  said,
  toolStep,
} from "../../move/support.ts";
import { carryon, carryonJson } from "../../support/cli.ts";
import { ARTIFACTS, anyLog } from "../../support/events.ts";
import { tempMachine } from "../../support/home.ts";

const STORY = { prompt: "Fix the café's cart", command: "npm test", output: "THE-OUTPUT", answer: "THE-ANSWER" };
const WORDS = Object.values(STORY);

/** A machine on which the agent has one session, which tells the story. */
async function withSession(agent) {
  const machine = tempMachine();
  if (!isTarget(agent)) await (await import(`./${agent.name}/sample.ts`)).seed(machine, STORY);
  else {
    const items = [
      ["user", STORY.prompt],
      ...toolStep("toolu_1", STORY.output, "Bash", { command: STORY.command }),
      answer(STORY.answer),
    ];
    const { id, path } = claudeSession(machine, items);
    carryonJson(machine, ["continue", id, "--in", agent.name]);
    rmSync(path);
  }
  const sessions = agent.find(machine);
  expect(sessions).toHaveLength(1);
  const [found] = sessions;
  return { machine, found, read: () => readSource(agent, agent.open(found, machine)) };
}

test("the help names every target", () => {
  const { stdout } = carryon(tempMachine(), ["continue", "--help"]);
  for (const { name } of TARGETS) expect(stdout).toMatch(new RegExp(`\\s${name}[,\\s]`));
});

describe.each(AGENTS)("$name", (agent) => {
  test("has names of its own, and a colour", () => {
    for (const name of [agent.name, ...agent.aliases]) expect(agentNamed(name)).toBe(agent);
    expect(AGENTS.filter(({ color, title }) => color === agent.color || title === agent.title)).toEqual([agent]);
    expect(agent.color).toMatch(/^#[\da-f]{6}$/);
    if (agent.forkOf) expect(AGENTS.slice(0, AGENTS.indexOf(agent)).map(({ name }) => name)).toContain(agent.forkOf);
  });

  test("is in the table of tested versions, and is proved in the real program if it is a target", () => {
    expect(testedRelease(agent.name)).toBeDefined();
    if (isTarget(agent)) expect(testedRelease(agent.name).package).toBeDefined();
  });

  test("finds nothing in an empty home, and writes nothing there", () => {
    const machine = tempMachine();
    const before = filesUnder(machine.home);
    expect(agent.find(machine)).toEqual([]);
    agent.customizations(machine, machine.cwd);
    agent.advise(machine);
    expect(filesUnder(machine.home)).toEqual(before);
  });

  test("lists, recognises and reads a session, and the list agrees with the reading", async () => {
    const { machine, found, read } = await withSession(agent);
    const { events, summary, damage } = read();
    expectInOrder(said(events), WORDS);
    expect(damage).toEqual([]);
    for (const event of events) expect(eventSchema.parse(JSON.parse(JSON.stringify(event))).type).not.toBe("native");
    const actions = events.flatMap((event) => event.parts ?? []).flatMap((part) => part.actions ?? []);
    expect(actions).toMatchObject([{ kind: "shell", command: STORY.command }]);
    expect(read().events).toEqual(events);
    const listed = { nativeId: found.nativeId, title: STORY.prompt, cwd: machine.cwd };
    expect(summary).toMatchObject(listed);
    expect(agent.summarize(found, machine)).toMatchObject(listed);
    expect(activityMsFromTail(agent, found, summary)).toBe(activityMs({ events, summary }) ?? found.updatedMs);
    expect(agentOf(sampleOf(found.path))?.name).toBe(agent.name);
    expect(agent.find(machine)).toEqual([found]);
  });

  test("declares how its file's name ends, so that an import looks at it", async () => {
    const { found } = await withSession(agent);
    expect(isImportableName(found.path), found.path).toBe(true);
  });

  test("a missing file with one of its endings is reported as a file, not as an unknown id", async () => {
    const machine = tempMachine();
    await withWorkspace(machine, "read", async (workspace) => {
      for (const ending of [".jsonl", ...(agent.extensions ?? [])])
        for (const name of [`gone${ending}`, `GONE${ending.toUpperCase()}`])
          expect(await pathNamedBy(workspace, name)).toBe(join(machine.cwd, name));
      expect(await pathNamedBy(workspace, "v1.2")).toBeUndefined();
    });
  });

  test("reads its file the same with a BOM and CRLF, and notices the change", async ({ skip }) => {
    const { machine, found, read } = await withSession(agent);
    skip(agent.storageOf(found.path) === "database", "a database is not text");
    const { events } = read();
    const torn = agent.storageOf(found.path) === "lines" ? '{"type":"to' : "";
    writeFileSync(found.path, `\ufeff${readFileSync(found.path, "utf8").replaceAll("\n", "\r\n")}\r\n${torn}`);
    expect(read().events).toEqual(events);
    expect(agent.find(machine)[0].fingerprint).not.toBe(found.fingerprint);
  });

  test("its session moves to another agent with its call translated", async () => {
    const { machine, found } = await withSession(agent);
    // Without the archive, the agent's own file is all that there is.
    rmSync(join(machine.home, ".local/share/carryon"), { recursive: true, force: true });
    const [target, tool] = agent.name === "pi" ? ["claude-code", "Bash"] : ["pi", "bash"];
    const events = readBack(await plan(machine, found.nativeId, target));
    expectInOrder(said(events), WORDS);
    expect(events.flatMap((event) => event.parts ?? []).filter(({ type }) => type === "tool-call")).toMatchObject([
      { name: tool },
    ]);
  });

  test("its session is archived, and restored only if it is a target", async () => {
    const { machine, found } = await withSession(agent);
    const contents = () => agent.open(agent.find(machine)[0], machine).files.map((file) => bytesOf(file).toString());
    const before = contents();
    expect(carryonJson(machine, ["sync"]).failed).toEqual([]);
    rmSync(agent.root(machine), { recursive: true });
    const restored = carryon(machine, ["restore", found.nativeId]);
    if (isTarget(agent)) expect(contents(), restored.stderr).toEqual(before);
    else expect([restored.stderr, agent.find(machine)]).toEqual([expect.stringContaining("only reads"), []]);
  });

  test("forgetting its session with --source leaves none of its words in the store", async ({ skip }) => {
    const { machine, found } = await withSession(agent);
    skip(!agent.remove && agent.storageOf(found.path) === "database", "its database is only read");
    carryonJson(machine, ["forget", found.nativeId, "--source", "--yes"]);
    expect(agent.find(machine)).toEqual([]);
    expect(filesUnder(agent.root(machine)).filter((path) => readFileSync(path).includes(STORY.answer))).toEqual([]);
  });

  test.each([
    { kind: "shell", command: "ls" },
    { kind: "read", path: "/a" },
    { kind: "read", path: "/a", offset: 3, limit: 4 },
    { kind: "write", path: "/a", content: "x" },
    { kind: "edit", path: "/a", before: "x", after: "y", everywhere: false },
    { kind: "edit", path: "/a", before: "x", after: "y", everywhere: true },
  ] as const)("if it can write the call %j, it reads it back", (portable) => {
    const call = isTarget(agent) ? agent.tools.fromPortable(portable) : undefined;
    if (!call) return expect(isTarget(agent) && portable.kind === "shell", "every target has a shell").toBe(false);
    expect(agent.tools.toPortable(call)).toEqual(portable);
    expect(agent.tools.actionsOf(call.name, call.input)[0].kind).toBe(portable.kind);
  });
});

test.each([
  ...TARGETS.map((target) => ({ name: target.name, target, modelSettings: {} })),
  { name: "opencode-2", target: agentNamed("opencode"), modelSettings: { generation: 2 } },
])(
  "a random conversation written to $name reads back the same, with each copy named",
  async ({ target, modelSettings }) => {
    const atom = (role, part) =>
      part.type === "tool-call" ? [part.id, part.name, part.input] : [role, part.text?.trim() ?? part.sha256];
    const flat = (turns) =>
      turns.flatMap((turn) => [
        ...turn.parts.map((part) => atom(turn.role, part)),
        ...(turn.results ?? []).map(({ callId, parts }) => [
          callId,
          parts.map((part) => part.text?.replace(/\s/g, "") ?? "").join(""),
          parts.flatMap((part) => part.sha256 ?? []),
        ]),
      ]);
    const prepared = (events, artifacts) =>
      prepare(historyOf("s", "test", events), { rules: { ...target.rules({}), opens: () => false }, artifacts });
    await fc.assert(
      fc.asyncProperty(anyLog, async (events) => {
        const { conversation } = await prepared(events, ARTIFACTS);
        fc.pre(conversation.turns.length > 0);
        const now = new Date("2026-01-02T00:00:00Z");
        const job = { conversation, nativeId: target.newId(now), title: "Title", cwd: "/shop", now, modelSettings };
        const written = target.write(job);
        expect(target.write(job)).toEqual(written);
        const read = readBack({ target, written });
        expectCopiesNamed({ job, written }, read);
        const again = await prepared(read, ARTIFACTS);
        expect(flat(again.conversation.turns)).toEqual(flat(conversation.turns));
      }),
      { seed: Number(process.env.CARRYON_SEED ?? 1), numRuns: Number(process.env.CARRYON_RUNS ?? 60) },
    );
  },
);
