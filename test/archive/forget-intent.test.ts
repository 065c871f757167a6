import { readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { withIntent } from "../../src/archive/forget/intent.ts";
import { planForgetText } from "../../src/archive/forget/text.ts";
import { verify } from "../../src/archive/verify.ts";
import { run } from "../../src/cli/commands/forget.ts";
import { filesUnder } from "../../src/io/read-files.ts";
import { dataFolder } from "../../src/sessions/workspace.ts";
import { tempMachine } from "../support/home.ts";
import { claudeSession, hitsFor, inArchive, synced, tracesOf } from "./support.ts";

vi.mock("../../src/archive/forget/text.ts", { spy: true });

const SECRET = "q7zvk29xw41 mnpl8";

const interrupt = (machine, text) =>
  inArchive(machine, ({ store }) =>
    expect(withIntent(store.archive, text, () => Promise.reject(new Error("killed")))).rejects.toThrow("killed"),
  );
const verdictOf = (machine) => inArchive(machine, ({ store }) => verify(store.archive));

test("a forget that got no further than its intent is finished by the next sync", async () => {
  const machine = tempMachine();
  claudeSession(machine).user(`Use ${SECRET} to deploy`).tool("Bash", { command: "env" }, `KEY=${SECRET}`);
  await synced(machine);
  await interrupt(machine, SECRET);
  expect(await verdictOf(machine)).toMatchObject({ ok: true, unfinishedErasure: true });

  expect((await synced(machine)).failed).toEqual([]);
  expect(tracesOf(machine, SECRET)).toEqual([]);
  expect(await hitsFor(machine, "deploy")).toHaveLength(1);
  expect(await verdictOf(machine)).toMatchObject({ ok: true, unfinishedErasure: undefined });
});

test("the command records its intent before it searches, prints or erases", async () => {
  const machine = tempMachine();
  const { path } = claudeSession(machine).user(`Use ${SECRET} to deploy`);
  await synced(machine);
  const outputs = [process.stdout, process.stderr].map((stream) => vi.spyOn(stream, "write"));
  onTestFinished(() => outputs.forEach((output) => output.mockRestore()));
  vi.mocked(planForgetText).mockRejectedValueOnce(new Error("killed"));
  await expect(run({ args: [], options: { text: SECRET, yes: true }, machine })).rejects.toThrow("killed");

  for (const output of outputs) expect(output).not.toHaveBeenCalled();
  expect(readFileSync(path, "utf8")).toContain(SECRET);
  expect(tracesOf(machine, SECRET)).not.toEqual([]);
  await synced(machine);
  expect(tracesOf(machine, SECRET)).toEqual([]);
});

test("the intent holds none of the string, and keeps it out of what the same sync adds", async () => {
  const machine = tempMachine();
  claudeSession(machine).user(`Use ${SECRET} to deploy`);
  await interrupt(machine, SECRET);
  expect(filesUnder(dataFolder(machine)).filter((path) => readFileSync(path).includes("q7zvk2"))).toEqual([]);

  expect(await synced(machine)).toMatchObject({ added: 1, failed: [] });
  expect(tracesOf(machine, SECRET)).toEqual([]);
});

test("an intent to erase a word that files are built of is dropped, and harms nothing", async () => {
  const machine = tempMachine();
  claudeSession(machine).user("Hello").assistant("Good morning");
  await synced(machine);
  await interrupt(machine, "content");
  expect((await synced(machine)).failed).toMatchObject([{ reason: expect.stringContaining("would break it") }]);

  await inArchive(machine, (workspace) =>
    expect(
      withIntent(workspace.store.archive, "content", () => planForgetText(workspace, "content")),
    ).rejects.toMatchObject({ code: "text_is_structure" }),
  );
  expect((await synced(machine)).failed).toEqual([]);
  expect(await hitsFor(machine, "morning")).toHaveLength(1);
});
