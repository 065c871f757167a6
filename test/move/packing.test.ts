import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { writeClaudeSession } from "../../bench/data/claude-session.ts";
import { openSession } from "../../src/cli/open-session.ts";
import { requireAgent } from "../../src/formats/agents/registry.ts";
import { bytesOf } from "../../src/log/source.ts";
import { prepareToSave, saveLoadedSource } from "../../src/sessions/save-source.ts";
import { withWorkspace } from "../../src/sessions/workspace.ts";
import { archivedSource } from "../../src/store/source-blocks.ts";
import { carryon, carryonJson } from "../support/cli.ts";
import { tempMachine } from "../support/home.ts";

const archivedFiles = (machine, id) =>
  withWorkspace(machine, "read", async ({ store }) => archivedSource(store, id).files.map(bytesOf));
const line = (fields) => `${JSON.stringify({ type: "progress", ...fields })}\n`;
const PADDING = line({ data: "x".repeat(100_000) }).repeat(90);

test("a source that is large enough for the worker is archived byte for byte, also after it grew", async () => {
  const machine = tempMachine();
  const { id, path } = writeClaudeSession(machine.home, 1000);
  for (const gained of [PADDING, line({})]) {
    appendFileSync(path, gained);
    const { source, warnings } = carryonJson(machine, ["continue", id, "--in", "pi"]);
    expect(warnings.join()).not.toContain("later move");
    expect((await archivedFiles(machine, source))[0].equals(readFileSync(path))).toBe(true);
  }
});

test("a move that fails while the worker packs says why, and writes nothing", () => {
  const machine = tempMachine();
  const { id, path } = writeClaudeSession(machine.home, 1000);
  appendFileSync(path, PADDING);
  const { status, stderr } = carryon(machine, ["continue", id, "--in", "pi", "--budget", "10"]);
  expect([status, stderr]).toEqual([1, expect.stringContaining("budget")]);
  expect(existsSync(join(machine.home, ".pi"))).toBe(false);
});

test("what was packed ahead is not used once another command has saved the session", async () => {
  const machine = tempMachine();
  const { id, path } = writeClaudeSession(machine.home, 300_000);
  await withWorkspace(machine, "write", async (workspace) => {
    const { store } = workspace;
    await saveLoadedSource(store, await openSession(workspace, id));
    appendFileSync(path, line({}));
    const grown = readFileSync(path);
    const session = await openSession(workspace, id);
    // It leaves out the first block, which the archive has.
    await prepareToSave(store, session);
    const other = join(machine.home, "other.jsonl");
    writeFileSync(other, grown.subarray(0, grown.indexOf("\n") + 1));
    await saveLoadedSource(store, await openSession(workspace, other));
    await saveLoadedSource(store, session);
    expect(bytesOf(archivedSource(store, session.info.id).files[0]).equals(grown)).toBe(true);
  });
});

test("a large session keeps the side files that it only mentions", () => {
  const machine = tempMachine();
  const { id, path } = writeClaudeSession(machine.home, 1000);
  const output = join(dirname(path), "aaaaaaaa-2222-4333-8444-555555555555", "tool-results", "out.txt");
  mkdirSync(dirname(output), { recursive: true });
  writeFileSync(output, "spilled");
  writeFileSync(join(dirname(path), "agent-a1.jsonl"), "delegated");
  appendFileSync(path, PADDING + line({ agentId: "a1", output }));
  const [, ...sides] = requireAgent("claude-code").open({ path, nativeId: id }, machine).files;
  expect(sides.map((file) => bytesOf(file).toString())).toEqual(["spilled", "delegated"]);
});
