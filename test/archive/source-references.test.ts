import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { textSource } from "../../bench/data/text.ts";
import { forgetText, planForgetText } from "../../src/archive/forget/text.ts";
import { saveNewTurns } from "../../src/archive/save-new-turns.ts";
import { claudeCode } from "../../src/formats/agents/claude-code/index.ts";
import { sha256 } from "../../src/log/ids.ts";
import { memoryFile } from "../../src/log/source.ts";
import { linesIn, packLines, unpackLines, withoutReferences } from "../../src/store/event-blocks.ts";
import { packSource } from "../../src/store/source-blocks.ts";
import { SourceMatcher } from "../../src/store/source-references.ts";
import { exportSession } from "../../src/store/sqlite/export-rows.ts";
import { tempMachine } from "../support/home.ts";
import { claudeSession, hitsFor, inArchive, problemsOf, synced, tracesOf } from "./support.ts";

test("lines come back exactly, whichever of their parts a source holds", () => {
  const text = fc.tuple(fc.string({ unit: "grapheme", size: "medium" }), fc.constantFrom(1, 3, 200));
  const picks = fc.array(fc.array(fc.nat(11)), { minLength: 1 });
  const property = fc.property(fc.array(text, { minLength: 12 }), picks, picks, (texts, said, held) => {
    const join = (chosen: number[]) => JSON.stringify(chosen.map((at) => texts[at][0].repeat(texts[at][1])));
    const sources = new Map(held.map((chosen) => [sha256(join(chosen)), Buffer.from(join(chosen))]));
    const matcher = new SourceMatcher(4096);
    for (const [hash, bytes] of sources) matcher.add(hash, bytes);
    const lines = said.map(join);
    const blocks = packLines(lines, 1, { matcher });
    expect(blocks.flatMap(({ data }) => unpackLines(withoutReferences(data, (hash) => sources.get(hash))))).toEqual(
      lines,
    );
    for (const block of blocks) {
      const last = block.firstSeq + block.count - 1;
      expect(linesIn(block, (hash) => sources.get(hash)).line(last)).toBe(lines[last - 1]);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test("a line unpacks only the source blocks that it refers to", () => {
  const text = textSource(1);
  const lines = [0, 1, 2].map(() => JSON.stringify(text.output(500)));
  const matcher = new SourceMatcher(4096);
  const sources = new Map(lines.map((line) => [sha256(line), Buffer.from(line)]));
  for (const [hash, bytes] of sources) matcher.add(hash, bytes);
  const [block] = packLines([...lines, '"short"'], 1, { matcher });
  const asked = new Set<string>();
  const { line } = linesIn(block, (hash) => asked.add(hash) && sources.get(hash));
  expect([line(4), line(2)]).toEqual(['"short"', lines[1]]);
  expect([...asked]).toEqual([sha256(lines[1])]);
});

function longSession(machine, outputs: number) {
  const text = textSource(1);
  const session = claudeSession(machine).user("Why is the cart total wrong?");
  const work = (count: number) => {
    for (let step = 0; step < count; step++) session.tool("Bash", { command: "npm test" }, text.output(20_000));
  };
  work(outputs);
  return { session, work };
}

const bytesIn = (machine, table: string) =>
  inArchive(machine, ({ store }) => store.scope.db.get(`SELECT sum(length(data)) AS size FROM ${table}`).size);
const linesOf = (machine, { id }) => inArchive(machine, ({ store }) => store.archive.lines(id, 1));

test("events take little space beside their source, also after it grew through syncs and hooks", async () => {
  const machine = tempMachine();
  const { session, work } = longSession(machine, 20);
  for (let round = 0; round < 4; round++) {
    await synced(machine);
    const before = await linesOf(machine, session);
    work(4);
    await inArchive(machine, (workspace) => saveNewTurns(workspace, claudeCode, session));
    expect(await linesOf(machine, session)).toEqual(before);
    session.user("Go on");
  }
  await synced(machine);
  expect(await bytesIn(machine, "event_blocks")).toBeLessThan((await bytesIn(machine, "source_blocks")) / 10);
  expect(await problemsOf(machine)).toEqual([]);
});

test("events keep their text when the bytes that they refer to are replaced, even while they are read", async () => {
  const machine = tempMachine();
  const { session } = longSession(machine, 20);
  await synced(machine);
  const before = await linesOf(machine, session);
  await inArchive(machine, async ({ store }) => {
    const { count, line } = store.archive.blockLines(session.id, 1, 1);
    const { files, path } = store.archive.sourceFiles(session.id);
    const other = memoryFile(files[0].path, "x".repeat(files[0].size + 1));
    const { source } = await packSource({ format: "claude-code", files: [other] });
    const save = { session: store.archive.session(session.id), source, path, fingerprint: "", grewFrom: 1 };
    expect(store.archive.transaction(() => store.archive.saveSource(save))).toBe(1);
    expect(Array.from({ length: count }, (_, index) => line(index + 1))).toEqual(before.slice(0, count));
  });
  expect(await linesOf(machine, session)).toEqual(before);
});

test("what only an earlier version of a file said can still be found and quoted", async () => {
  const machine = tempMachine();
  const { session } = longSession(machine, 1);
  const said = "The quince is counted twice, because the discount is applied before the basket is summed.";
  session.assistant(said);
  await synced(machine);
  writeFileSync(session.path, readFileSync(session.path, "utf8").replace(said, "Nothing."));
  expect(await hitsFor(machine, "quince")).toMatchObject([{ snippet: said }]);
});

test("rows for another database stand alone, and a lost source block is reported as damage", async () => {
  const machine = tempMachine();
  const { session } = longSession(machine, 2);
  await synced(machine);
  await inArchive(machine, async ({ store: { scope, archive } }) => {
    const rows = new Map(exportSession(scope, session.id).tables)
      .get("event_blocks")
      .filter(({ chain }) => chain === 1);
    expect(rows.flatMap(({ data }) => unpackLines(data))).toEqual(archive.lines(session.id, 1));
    scope.db.run("DELETE FROM source_blocks");
    expect(() => archive.lines(session.id, 1)).toThrow(/source that is missing/);
    expect(() => archive.blockLines(session.id, 1, 3).line(3)).toThrow(/source that is missing/);
  });
});

const imageOf = (bytes: Buffer) => ({
  type: "image",
  source: { type: "base64", media_type: "image/png", data: bytes.toString("base64") },
});
const isWhole = (machine, bytes: Buffer) =>
  inArchive(machine, ({ store }) => bytes.equals(store.archive.artifact(sha256(bytes))));

test("an image and spilled output are stored once, and outlast growth and an erasure beside them", async () => {
  const machine = tempMachine();
  const [image, output] = [randomBytes(300_000), Buffer.from(textSource(1).output(50_000))];
  const session = claudeSession(machine)
    .user([imageOf(image)])
    .user("The key is hunter2-hunter2");
  const path = session.sideFile("long.txt", output);
  session.tool("Bash", { command: "npm test" }, `<persisted-output>\nOutput saved to: ${path}`);
  for (const turn of ["One", "Two"]) {
    session.user(turn);
    await synced(machine);
    expect(await bytesIn(machine, "artifacts")).toBeLessThan(1000);
    expect([await isWhole(machine, image), await isWhole(machine, output)]).toEqual([true, true]);
  }
  await inArchive(machine, async (workspace) =>
    forgetText(workspace, await planForgetText(workspace, "hunter2-hunter2")),
  );
  expect([await isWhole(machine, image), await isWhole(machine, output)]).toEqual([true, true]);
  expect(tracesOf(machine, "hunter2")).toEqual([]);
  expect(await problemsOf(machine)).toEqual([]);
});

test("an image that two sessions have outlasts the first", async () => {
  const machine = tempMachine();
  const image = randomBytes(20_000);
  const first = claudeSession(machine)
    .user([imageOf(image)])
    .assistant("A cart");
  await synced(machine);
  claudeSession(machine)
    .user([imageOf(image)])
    .assistant("A basket");
  await synced(machine);
  await inArchive(machine, ({ store: { archive } }) => archive.transaction(() => archive.deleteSession(first.id)));
  expect(await isWhole(machine, image)).toBe(true);
});
