import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { SessionOutline } from "../../src/formats/documents/html/outline.ts";
import { overviewOf } from "../../src/formats/documents/html/overview.ts";
import { clip, eventsIn, subjectOf } from "../../src/formats/documents/html/rows.ts";
import { lastRows } from "../../src/server/ui/last-rows.ts";
import { diffOf, parseDiff } from "../../web/shared/transcript/diff.tsx";
import { anyLog, call, eventsOf, reply, result, seal, text, user } from "../support/events.ts";

const idsIn = (rows) => rows.flatMap(eventsIn).map(({ id }) => id);
const overview = (bodies) => overviewOf(eventsOf(bodies), new SessionOutline(eventsOf(bodies)));
const SEEDED = { seed: 7, numRuns: 150 };

describe("the outline", () => {
  test("a document's sections hold every event exactly once", () => {
    const property = fc.property(anyLog, (events) => {
      const shown = idsIn(new SessionOutline(events).sections().flatMap(({ rows }) => rows));
      expect(shown.toSorted()).toEqual(events.map(({ id }) => id).toSorted());
    });
    fc.assert(property, SEEDED);
  });

  test("a link to any event leads to a view that shows it", () => {
    const property = fc.property(anyLog, (events) => {
      const outline = new SessionOutline(events);
      for (const { id } of events) expect(idsIn(outline.rows(outline.viewOf(id)))).toContain(id);
    });
    fc.assert(property, SEEDED);
  });

  test("results stand with their calls, also when an id is used again", () => {
    const log = [
      reply(call("a"), call("b")),
      result("b", "B"),
      result("a", "A"),
      reply(call("a")),
      result("a", "A2"),
      result("z", "Z"),
    ];
    const rows = new SessionOutline(eventsOf(log)).rows();
    expect(rows.map((row) => idsIn([row]))).toEqual([["e0", "e2", "e1"], ["e3", "e4"], ["e5"]]);
  });

  test.each([
    [
      ["Use floats.", "a"],
      ["Use integers.", "b"],
      ["Use floats.", "Use integers."],
    ],
    [
      ["Go through all of the billing and use floats.", "a"],
      ["Go through all of the billing and use integers.", "b"],
      ["…floats.", "…integers."],
    ],
    [
      ["Again.", "It failed."],
      ["Again.", "It passed."],
      ["…failed.", "…passed."],
    ],
    [
      ["Again.", "Same."],
      ["Again.", "Same."],
      ["Again.", "Again."],
    ],
  ])("branches that begin %j and %j are labelled %j", (first, second, labels) => {
    const log = [user("ask"), user(first[0]), reply(first[1]), { ...user(second[0]), parent: "e0" }, reply(second[1])];
    const outline = new SessionOutline(eventsOf(log));
    expect(outline.detailed(outline.rows()[1]).forks.map((fork) => fork.text)).toEqual(labels);
  });

  test("a compaction lists the work before the harness's reminders, however many those are", () => {
    const log = [
      ...Array.from({ length: 250 }, () => ({ ...user("Mind the list."), injected: "boilerplate" })),
      user("ask"),
      reply("ok"),
    ];
    const compaction = { type: "compaction", replaced: eventsOf(log).map(({ id }) => id), kept: [] };
    const outline = new SessionOutline(eventsOf([...log, compaction]));
    const { replaced } = outline.detailed(outline.rows().at(-1));
    expect(replaced.slice(0, 3).map(({ who }) => who)).toEqual(["User", "Model", "Harness"]);
  });

  test("a hosted search is ascribed to the provider of its own reply, and not of an earlier one", () => {
    const search = {
      type: "hosted-tool",
      kind: "search",
      name: "search",
      input: {},
      output: [],
      evidence: [],
      withheld: ["all"],
    };
    const outline = new SessionOutline(eventsOf([user("a"), reply(seal("codex")), search, user("b"), search]));
    const issuers = outline
      .rows()
      .flatMap((row) => (row.event.type === "hosted-tool" ? [outline.detailed(row).issuer] : []));
    expect(issuers).toEqual([{ agent: "codex" }, undefined]);
  });

  test("a call that states no action is titled by its file, not its content", () => {
    expect(subjectOf(call("a", "MultiEdit", { file_path: "a.ts", text: "a far longer text" }))).toBe("a.ts");
  });

  test("a rewind offers both branches, and one that nothing followed offers what was taken back", () => {
    const log = [user("ask"), reply("ok"), user("first"), { ...user("second"), parent: "e1" }];
    const outline = new SessionOutline(eventsOf(log));
    expect(outline.detailed(outline.rows()[2]).forks).toMatchObject([
      { text: "first", isLive: false, isShown: false },
      { text: "second", isLive: true, isShown: true },
    ]);
    const rewound = new SessionOutline(eventsOf([...log, { type: "update", leaf: "e0" }]));
    expect(rewound.undone()).toMatchObject([{ text: "ok" }]);
  });

  test("clipping marks what it cut, drops sealed bytes, and leaves a call's own fields alone", () => {
    const input = { wire: "blue", copies: 2, part: { type: "sealed", data: "mine" } };
    const [event] = eventsOf([reply("x".repeat(50), seal("a"), call("c", "run", input))]);
    expect(clip({ event }, 20)).toMatchObject({
      clipped: true,
      event: { parts: [{ text: `${"x".repeat(20)}…` }, { data: "" }, { input }] },
    });
    expect(clip({ event }).clipped).toBeUndefined();
  });
});

describe("the end of a log", () => {
  test("gives the same last rows as all of it, or none", () => {
    let answered = 0;
    const property = fc.property(anyLog, fc.nat(20), fc.integer({ min: 1, max: 4 }), (events, cut, count) => {
      const rows = lastRows(events.slice(cut), count, "test");
      if (!rows) return;
      answered++;
      // A result whose call lies before the cut has a row of its own for now.
      const steps = (some) =>
        some.flatMap(({ event, quiet }) => (quiet || event.type === "tool-result" ? [] : event.id));
      const all = steps(new SessionOutline(events).rows());
      expect(steps(rows)).toEqual(all.slice(all.length - steps(rows).length));
    });
    fc.assert(property, { seed: 7, numRuns: 400 });
    expect(answered).toBeGreaterThan(50);
  });

  test("is not joined to a branch that was left", () => {
    const log = eventsOf([user("ask"), reply("left"), user("left"), reply("left"), { ...user("anew"), parent: "e0" }]);
    expect(lastRows(log.slice(1), 2, "test")).toBeUndefined();
  });
});

describe("the overview", () => {
  const sized = (input) => ({ ...reply("ok"), usage: { input } });
  const compaction = { type: "compaction", summary: "short", replaced: [], kept: [] };

  test("charts reported sizes, and keeps a long session's peak and drop", () => {
    const sizes = Array.from({ length: 5000 }, (_, step) => (step === 1234 ? 190_000 : step === 4321 ? 7 : 50_000));
    const { points, isEstimated } = overview(sizes.map(sized)).context;
    expect(isEstimated).toBe(false);
    expect(points.length).toBeLessThan(310);
    expect(points.map(({ tokens }) => tokens)).toEqual(expect.arrayContaining([190_000, 7]));
  });

  test("without usage it estimates, and the estimate falls at a compaction", () => {
    const { points, compactions, isEstimated } = overview([user("word ".repeat(900)), reply("ok"), compaction]).context;
    expect({ isEstimated, compactions }).toEqual({
      isEstimated: true,
      compactions: [{ event: "e2", step: 2, isSealed: false }],
    });
    expect(points[2].tokens).toBeLessThan(points[1].tokens / 100);
  });

  test("sub-agents form a tree, with those that nothing started and those that started each other", () => {
    const starts = (thread, child) => ({ type: "delegation", thread, child, task: [text(child)] });
    const { subAgents } = overview([
      starts(undefined, "a"),
      starts(undefined, "b"),
      starts("a", "c"),
      { ...reply("alone"), thread: "d" },
      starts("x", "y"),
      starts("y", "x"),
    ]);
    expect(subAgents.map(({ thread, depth }) => thread + depth)).toEqual(["a0", "c1", "b0", "d0", "y0", "x1"]);
  });
});

describe("diffs", () => {
  test("lines that look like a file's header stay lines", () => {
    const lines = parseDiff(
      "--- a.sql\n+++ a.sql\n@@ -7,2 +7,2 @@\n keep\n--- comment\n+++ count\n--- b\n+++ /dev/null\n",
    );
    expect(lines.map(({ kind, text, number }) => [kind, text, number])).toEqual([
      ["file", "a.sql", undefined],
      ["same", "keep", 7],
      ["removed", "-- comment", 8],
      ["added", "++ count", 8],
      ["file", "b", undefined],
    ]);
  });

  test("a replacement's diff holds both of its texts", () => {
    const anyText = fc.array(fc.constantFrom("a", "b", "", "-- c", "++ d", "@@", "*** End Patch"), { maxLength: 8 });
    const property = fc.property(anyText, anyText, (before, after) => {
      const joined = (lines) => lines.map((line) => `${line}\n`).join("");
      const lines = parseDiff(diffOf({ path: "f", before: joined(before), after: joined(after) })).slice(1);
      const without = (other) => lines.flatMap(({ kind, text }) => (kind === other ? [] : text));
      expect([without("added"), without("removed")]).toEqual([before, after]);
    });
    fc.assert(property, SEEDED);
  });
});
