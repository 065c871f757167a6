import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { TARGETS } from "../../src/formats/agents/registry.ts";
import {
  launchCommand,
  launchOptionsFor,
  modelSettingsFor,
  obstacleToPrompt,
  withPromptHeld,
} from "../../src/move/launch-options.ts";
import { answer, claudeSession, move as moveTo } from "../move/support.ts";
import { carryonJson } from "../support/cli.ts";
import { tempMachine } from "../support/home.ts";

const target = (name) => TARGETS.find((each) => each.name === name)!;

function machineWith(config) {
  const machine = tempMachine();
  mkdirSync(join(machine.home, ".local/share/carryon"), { recursive: true });
  writeFileSync(join(machine.home, ".local/share/carryon/config.json"), `\ufeff${JSON.stringify(config)}\r\n`);
  return machine;
}

test("the model, the prompt and the agent's flags reach the command, and the budget follows the model", () => {
  const windows = { small: 20_000, large: 100_000 };
  const machine = machineWith({ windows, agents: { Codex: { model: "large", args: ["--search"] } } });
  claudeSession(machine, [["user", "Fix the cart."], answer("Fixed.")]);
  const move = (...args) => carryonJson(machine, ["continue", "--in", "codex", "--dry-run", ...args]);

  const usual = move();
  expect([usual.budget, usual.command.slice(-3)]).toEqual([60_000, ["--model", "large", "--search"]]);
  const asked = move("--model", "small", "--prompt", "--go; $(on)");
  expect(asked.budget).toBe(12_000);
  expect(asked.command.slice(-5)).toEqual(["--model", "small", "--search", "--", "--go; $(on)"]);
  const passed = move("--json", "--", "-m", "small", "-a", "never");
  expect(passed.budget).toBe(12_000);
  expect(passed.command.slice(3).join(" ")).toBe("--sandbox read-only --model small --search -a never --json");
  expect(move("last", "stray").error.message).toContain('"stray"');
  expect(carryonJson(machine, ["continue", "--in", "gemini", "--prompt", "Go"]).error.code).toBe("usage");
  expect(carryonJson(machine, ["continue", "--in", "amp", "--model", "small"]).error.message).toContain("no --model");
  expect(existsSync(join(machine.home, ".gemini"))).toBe(false);
});

test.each([
  [{ codx: {} }, '"codx", which is no agent'],
  [{ claude: {}, "claude-code": {} }, "twice"],
  [{ claude: { flags: [] } }, 'not "flags"'],
  [{ claude: { args: "--verbose" } }, "list of strings"],
  [{ claude: { args: ["--permission-mode=bypassPermissions"] } }, "chooses a permission mode"],
])("config.json with %j is refused", (agents, cause) => {
  expect(() => launchOptionsFor(machineWith({ agents }), target("claude-code"), { flags: [] })).toThrow(cause);
});

test("a mode that the user gives replaces ours, since agents refuse both together", () => {
  const command = ["gemini", "--resume", "id", "--approval-mode", "default"];
  expect(launchCommand(tempMachine(), target("gemini-cli"), command, { flags: ["-y"] }, "moved")).toEqual([
    "gemini",
    "--resume",
    "id",
    "-y",
  ]);
});

test.each(TARGETS.filter(({ name }) => name !== "kimi-code"))("$name is fitted to the model that is named", (agent) => {
  const machine = tempMachine();
  expect(modelSettingsFor(machine, agent, machine.cwd, "acme/tiny").model).toMatch(/tiny$/);
});

test("Gemini CLI's message is held back only while it runs, and refused where the hook could not run", async () => {
  const machine = tempMachine();
  const gemini = target("gemini-cli");
  const { id } = await moveTo(machine, claudeSession(machine, [["user", "Hi."]]).id, "gemini-cli");
  const extensions = join(machine.home, ".gemini/extensions");
  for (const name of ["mine", "carryon-wait-2000000000"]) mkdirSync(join(extensions, name), { recursive: true });
  const during = await withPromptHeld(machine, gemini, id, async () => readdirSync(extensions));
  expect([during, readdirSync(extensions)]).toEqual([[`carryon-wait-${process.pid}`, "mine"], ["mine"]]);

  const obstacle = (opening, ...flags: string[]) =>
    obstacleToPrompt(machine, gemini, { prompt: "Go", flags }, { opening });
  expect(obstacle("resumed")).toBeUndefined();
  expect(obstacle("resumed", "-e", "none")).toContain("extensions");
  writeFileSync(join(machine.home, ".gemini/settings.json"), '\ufeff{"hooksConfig": {"enabled": false}} // off');
  expect([obstacle("resumed"), obstacle("new")]).toEqual([expect.stringContaining("hooks are turned off"), undefined]);
});

test("OpenCode 2, whose interface refuses --model, gets the model only through a move", () => {
  const opencode = target("opencode");
  const second = { ...opencode, launcher: { ...opencode.launcher, lacksModelFlag: () => true } };
  const command = (opening) => launchCommand(tempMachine(), second, ["opencode"], { model: "a/b", flags: [] }, opening);
  expect(command("moved")).toEqual(["opencode"]);
  expect(() => command("resumed")).toThrow("only in a move");
});

test("a prompt gives Cline no approval that the user did not, and Kimi Code is given none", () => {
  const machine = tempMachine();
  const words = (...flags: string[]) =>
    launchCommand(machine, target("cline"), ["cline"], { prompt: "Go", flags }, "new");
  expect(words().join(" ")).toBe("cline --tui --auto-approve false -- Go");
  expect(words("--yolo").join(" ")).toBe("cline --yolo --tui -- Go");
  const refused = TARGETS.filter((each) =>
    obstacleToPrompt(machine, each, { prompt: "Go", flags: [] }, { opening: "moved" }),
  );
  expect(refused.map(({ name }) => name).sort()).toEqual(["cline", "kimi-code"]);
});
