import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { renderHandoff } from "../../src/context/handoff/render.ts";
import { endTask, reopenTask } from "../../src/continuity/done.ts";
import { recordInJournal } from "../../src/continuity/journal.ts";
import { writeNote } from "../../src/continuity/notes.ts";
import { withWorkspace } from "../../src/sessions/workspace.ts";
import { carryon, carryonJson } from "../support/cli.ts";
import { reply, user } from "../support/events.ts";
import { tempMachine } from "../support/home.ts";
import {
  briefingOn,
  ClaudeSession,
  edited,
  handoffOf,
  hook,
  ran,
  read,
  step,
  textOfHandoff,
  texts,
  write,
} from "./support.ts";

const RULE = "Never touch migrations/.";
const GOAL = "Add coupon codes to the checkout.";
const NEXT = "Next, wire up the coupon field.";
const DECISION = "I decided to store cents rather than floats.";
const FINDING = "The root cause is that the discount is applied after rounding.";

const times = (text: string, words: string) => text.split(words).length - 1;
const inArchive = (machine, work) => withWorkspace(machine, "write", (workspace) => work(workspace, machine.cwd));
const note = (machine, body) => inArchive(machine, (workspace, root) => writeNote(workspace, root, body));

function firstDay() {
  const machine = tempMachine();
  const session = new ClaudeSession(machine)
    .user(`${GOAL} ${RULE}`)
    .edits("coupon.js")
    .runs("npm test", "1 failed")
    .says(`${FINDING} ${DECISION} ${NEXT}`);
  return { machine, session };
}

async function briefedSession(machine) {
  const session = new ClaudeSession(machine);
  return session.briefed(await hook(machine, session, "SessionStart"));
}

describe("a new session", () => {
  test.each([
    "Coupons are shipped. New task: write a Dockerfile",
    "Write a Dockerfile",
    "写一个 Dockerfile",
    "Fix login",
  ])("that opens with %j has that goal, and the standing rules", async (request) => {
    const { machine } = firstDay();
    (await briefedSession(machine)).user("hi").says("Hello.").user(request).edits("Dockerfile").says("Written.");
    const { handoff, text } = await briefingOn(machine);
    expect([handoff.goal, handoff.next, handoff.files].map(texts)).toEqual([[request], [], ["Dockerfile"]]);
    for (const kept of [RULE, DECISION, FINDING]) expect(text).toContain(kept);
    // Unless the user said that it was over, the earlier task may only be on hold.
    expect(text.match(/.*coupon codes/g)).toEqual(
      request.includes("New task") ? null : ["- Set aside, not the present task: Add coupon codes"],
    );
  });

  test.each([
    "go on",
    "Next",
    "OK, pick up where we left off.",
    "继续",
    "Endelea",
    "Continue with the tests",
    "Never use floats.",
  ])("that opens with %j goes on with the task", async (request) => {
    const { machine } = firstDay();
    (await briefedSession(machine)).user(request).edits("field.js").user("Use a map for the lookup").says("Edited.");
    const { handoff } = await briefingOn(machine);
    expect(handoff.goal[0].text).toContain(GOAL);
    expect(renderHandoff(handoff).text).toContain(`${NEXT} (may be done by now)`);
    expect([handoff.next, handoff.files].map(texts)).toEqual([[NEXT], ["coupon.js", "field.js"]]);
  });

  test("keeps a finding, also one that no cue word marks, and no filler", async () => {
    const { machine, session } = firstDay();
    const unmarked = "Safari sends the form twice, so each coupon is redeemed two times over.";
    session.user("And in Safari?").says(unmarked);
    for (const filler of ["go on", "next", "go on", "yes"])
      (await briefedSession(machine)).user(filler).says("Edited.");
    const { text } = await briefingOn(machine);
    for (const kept of [FINDING, unmarked]) expect(times(text, kept)).toBe(1);
    expect(text).not.toMatch(/^- (go on|next|yes) /m);
  });

  test.each(["a mark", "a variable"])("starts unbriefed by %s, and the one after it has the rules", async (way) => {
    const { machine } = firstDay();
    if (way === "a mark") expect(carryon(machine, ["briefing", "--skip-next"]).status).toBe(0);
    const env = way === "a mark" ? machine.env : { ...machine.env, CARRYON_BRIEFING: "off" };
    const session = new ClaudeSession(machine);
    const given = await hook({ ...machine, env }, session, "SessionStart");
    expect(given).not.toMatch(/coupon|migrations/);
    expect(await hook(machine, session.briefed(given).user("Explain the tax."), "UserPromptSubmit")).toBeUndefined();
    expect(await hook(machine, new ClaudeSession(machine), "SessionStart")).toMatch(/Explain the tax[^]*migrations/);
  });
});

test("announcing a new task ends the old one within a session too", () => {
  const handoff = handoffOf(
    user(`${GOAL} ${RULE}`),
    edited("/shop/a.js"),
    user("New task: write a Dockerfile"),
    reply("OK."),
  );
  expect([handoff.goal, handoff.constraints, handoff.files].map(texts)).toEqual([
    ["New task: write a Dockerfile"],
    [RULE],
    [],
  ]);
});

describe("carryon done", () => {
  test("ends the task, says what went, keeps rules and decisions, and can be undone", async () => {
    const { machine, session } = firstDay();
    session.user("No, the other file instead").says(NEXT);
    await note(machine, { kind: "blocker", text: "No key yet" });
    carryon(machine, ["handoff", "--write"]);
    write(machine, "PROGRESS.md", `${read(machine, "PROGRESS.md")}\n## TODO\n- Ask Ana\n`);
    const before = (await briefingOn(machine)).handoff;

    const { stdout } = carryon(machine, ["done", "Shipped it"]);
    for (const said of [
      `goal: ${GOAL}`,
      NEXT,
      "No key yet",
      "constraint: No, the other",
      "1 rule and 1 decision",
      "Ask Ana",
    ]) {
      expect(stdout).toContain(said);
    }
    const { text } = await briefingOn(machine);
    for (const kept of [RULE, DECISION, "No task is open", "Shipped it", "Ask Ana"]) expect(text).toContain(kept);
    expect(text).not.toMatch(/coupon|npm test|No key|other file|root cause/);
    expect(read(machine, "PROGRESS.md")).not.toMatch(/Add coupon|wire up|No key/);
    expect(carryon(machine, ["done"]).stdout).toContain("No task is open");
    expect(carryonJson(machine, ["handoff", "--at", before.event]).goal).not.toEqual([]);

    expect(carryon(machine, ["done", "--undo"]).stdout).toContain(GOAL);
    const { goal, blockers, files } = before;
    expect((await briefingOn(machine)).handoff).toMatchObject({ goal, blockers, files });
    await expect(inArchive(machine, reopenTask)).rejects.toThrow("No task was ended");
  });

  test("takes the agent's closing words with it, and the next request is the goal, days later too", async () => {
    const { machine, session } = firstDay();
    await inArchive(machine, endTask);
    session.now().says("All done. Next, you could add coupon expiry.");
    expect((await briefingOn(machine)).text).not.toContain("coupon");
    session.user("Write a Dockerfile").edits("Dockerfile").says("Written.");
    for (let day = 0; day < 3; day++) (await briefedSession(machine)).user("go on").says("Edited.");
    const { handoff, text } = await briefingOn(machine);
    expect([handoff.goal, handoff.constraints].map(texts)).toEqual([["Write a Dockerfile"], [RULE]]);
    expect(text).not.toContain("coupon");
  });

  test("leaves alone a session that works beside it", async () => {
    const { machine, session } = firstDay();
    new ClaudeSession(machine).user("Write a Dockerfile").says("Written.");
    await inArchive(machine, endTask);
    expect(await hook(machine, session, "SessionStart", { source: "compact" })).toContain(GOAL);
  });
});

describe("--resolves retires one item", () => {
  const cited = async (machine) => (await briefingOn(machine)).handoff.goal[0].event;

  test("the goal of a first request goes and its rule stays, and both are printed", async () => {
    const { machine } = firstDay();
    const { stdout } = carryon(machine, ["note", "progress", "Shipped", "--resolves", await cited(machine)]);
    expect(stdout).toMatch(/Retired goal: Add coupon.*\nKept constraint: Never touch/);
    const { handoff } = await briefingOn(machine);
    expect([handoff.goal, handoff.constraints].map(texts)).toEqual([[], [RULE]]);
  });

  test.each(["words", "event"])(
    "a rule named by its %s goes from the request, the files and later sessions",
    async (way) => {
      const { machine } = firstDay();
      carryon(machine, ["handoff", "--write"]);
      const resolves = way === "words" ? "never touch migrations/" : await cited(machine);
      const { retired } = await note(machine, { kind: "constraint", text: "The schema may change", resolves });
      expect(retired).toMatchObject({ list: "constraints", text: RULE });
      for (let day = 0; day < 3; day++) {
        const { text } = await briefingOn(machine);
        expect([times(text, GOAL), times(text, "migrations")]).toEqual([1, 0]);
        (await briefedSession(machine)).user("go on").says("Edited.");
      }
      (await briefedSession(machine)).now().user(RULE);
      expect((await briefingOn(machine)).text).toContain(RULE);
    },
  );

  test("a citation that fits several is refused, with the choices", async () => {
    const { machine } = firstDay();
    const resolves = (await briefingOn(machine)).handoff.next[0].event;
    await expect(note(machine, { kind: "progress", text: "Wired", resolves })).rejects.toThrow(
      /fits 4 items[^]*next step: Next, wire[^]*decision: I decided/,
    );
    await note(machine, { kind: "progress", text: "Wired", resolves: "wire up" });
    const { text } = await briefingOn(machine);
    expect([times(text, "wire up"), times(text, DECISION)]).toEqual([0, 1]);
  });

  test("a note of release 0.1 still retires what its event stated", async () => {
    const { machine } = firstDay();
    const body = { type: "note", kind: "progress", text: "Lifted", resolves: await cited(machine) };
    await inArchive(machine, (workspace, root) => recordInJournal(workspace, root, body));
    expect((await briefingOn(machine)).handoff.constraints).toEqual([]);
  });
});

describe("each thing is said once", () => {
  test("a remark that is a request, a rule and a decision is one line, and no heading", () => {
    const { machine, session } = firstDay();
    const remark = "We decided on cents, so do not bring floats back.";
    session.user(remark).says("Understood.");
    const { stdout } = carryon(machine, ["handoff", "--write"]);
    expect(times(stdout, remark)).toBe(1);
    expect(stdout).toMatch(/## Constraints.*\n- Never touch.*\n- We decided on cents/);
    expect(read(machine, "DECISIONS.md").match(/.*We decided on cents/g)).toEqual(["- We decided on cents"]);
  });

  test("whatever is said in whatever order, within the budget", () => {
    const requests = [
      GOAL,
      RULE,
      "We decided on cents, so do not bring floats back.",
      "Only round at the end.",
      "Let's go with SQLite here.",
    ];
    const replies = [NEXT, DECISION, FINDING, "I am blocked on the registry password."];
    const message = (make, sentences) =>
      fc.shuffledSubarray(sentences, { minLength: 1 }).map((all) => make(all.join(" ")));
    fc.assert(
      fc.property(fc.array(fc.oneof(message(user, requests), message(reply, replies)), { maxLength: 6 }), (events) => {
        const handoff = handoffOf(events);
        const { text } = renderHandoff(handoff);
        const said = JSON.stringify(events);
        for (const sentence of requests) expect(times(text, sentence), sentence).toBe(Number(said.includes(sentence)));
        for (const sentence of replies) expect(times(text, sentence), sentence).toBeLessThan(2);
        expect(Buffer.byteLength(renderHandoff(handoff, { budget: 800 }).text)).toBeLessThanOrEqual(800);
      }),
      { seed: 20, numRuns: 200 },
    );
  });
});

test.each([
  ["Found it! The cache key leaves out the locale. Let me fix that.", ["The cache key leaves out the locale."]],
  ["The test fails because the clock is frozen.", ["The test fails because the clock is frozen."]],
  ["根本原因是缓存键没有包含语言。", ["根本原因是缓存键没有包含语言。"]],
  ["Let me find the root cause. Is the problem the cache?", []],
])("the findings of %j", (text, findings) => {
  expect(texts(handoffOf(user("Fix the page."), reply(text)).findings)).toEqual(findings);
});

test("a reply that ends its turn on a failing check explains it, in any language", () => {
  const cause = "Punguzo linahesabiwa baada ya kuzungusha.";
  const findings = (...between) =>
    texts(handoffOf(user("Fix the cart."), ran("npm test", 1), ...between, reply(cause)).findings);
  expect([findings(ran("cat a.js")), findings(edited("/shop/a.js")), findings(ran("npm test"))]).toEqual([
    [cause],
    [],
    [],
  ]);
});

test.each([
  "The user doesn't want to proceed with this tool use. The tool use was rejected.",
  "Permission to use Bash with command npm test has been denied.",
  "exec command rejected by user",
  "[Operation Cancelled] Reason: User denied execution.",
  "The user rejected permission to use this specific tool call.",
  "The user did not allow this.",
  "The user did not allow the call.",
  "The user rejected the call.",
  "The user declined this tool call",
  "Permission denied because no interactive user response was available.",
  'Qwen Code requires permission to use "run_shell_command", but that permission was declined.',
  'Tool blocked by plan mode: "run_shell_command" is not a read-only tool.',
  "This tool call was rejected by the user and not executed.",
  'Tool "Bash" was not run because the user rejected the approval request.',
  'Tool "Bash" was denied by permission rule.',
])("a command answered with %j did not fail, and its last real run stands", (answer) => {
  const declined = () => step([{ kind: "shell", command: "npm test" }], answer, { isError: true });
  const text = textOfHandoff(user("Fix the cart."), declined(), reply("I did not run it."));
  expect(text).toMatch(/Declined.*npm test/);
  expect(text).not.toMatch(/FAILED|failing|## Checks/);
  expect(handoffOf(ran("npm test"), declined()).checks).toMatchObject([{ status: "passed" }]);
  expect(handoffOf(ran("npm test", 1, answer)).checks).toMatchObject([{ status: "failed" }]);
});

test("a search that matches nothing did not fail", () => {
  const { failures } = handoffOf(
    ran("grep -n tax a.js", 1),
    ran("grep tax gone.js", 2),
    ran("./deploy && grep ok log", 1),
  );
  expect(texts(failures)).toEqual(["grep tax gone.js", "./deploy && grep ok log"]);
});

test("search finds the user's words where they were typed, and not in a briefing or an attached file", async () => {
  const { machine, session } = firstDay();
  const attachment = { type: "file", filename: "a.md", content: { file: { content: "About migrations" } } };
  (await briefedSession(machine)).user("go on").add({ type: "attachment", attachment });
  const hits = (...flags) => carryonJson(machine, ["search", "migrations", ...flags]).hits;
  expect(hits("--role", "user")).toMatchObject([{ session: session.id }]);
  expect(
    hits()
      .map(({ role }) => role)
      .sort(),
  ).toEqual(["tool", "user"]);
});
