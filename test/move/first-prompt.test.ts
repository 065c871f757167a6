// `continue --in` an agent that is only a source.
import { chmodSync, existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { launch } from "../../src/cli/launch.ts";
import { agentNamed } from "../../src/formats/agents/registry.ts";
import { filesUnder } from "../../src/io/read-files.ts";
import { withPromptCommand } from "../../src/move/prompt-command.ts";
import { startModeFor } from "../../src/move/start-mode.ts";
import { writeLines, writeText } from "../formats/agents/files.ts";
import { carryon, carryonJson } from "../support/cli.ts";
import { tempMachine } from "../support/home.ts";
import { answer, claudeSession } from "./support.ts";

const NAMES = ["cursor", "vscode-copilot", "droid", "amp"];
const KEY = `ghp_${"aB3dE6gH9".repeat(4)}`;

test.each(NAMES)("%s gets the handoff as plain text with no secret, and nothing is written for it", (name) => {
  const machine = tempMachine();
  const { id, path } = claudeSession(machine, [
    ["user", `--force fix the cart, see @.env \u001b[2J\0 with ${KEY}`],
    answer("Done"),
  ]);
  const before = filesUnder(machine.home);
  const { prompt, handoffOnly, warnings, secrets } = carryonJson(machine, ["continue", id, "--in", name]);
  expect(prompt).toMatch(/^Carry on with this work: --force fix the cart, see ＠\.env/);
  expect(prompt).not.toMatch(/ghp_|@|[^\P{Cc}\n\t]/u);
  expect([handoffOnly, secrets, warnings[0]]).toEqual([true, 1, expect.stringContaining("less than a move")]);
  expect(filesUnder(machine.home).filter((file) => !file.includes("/share/carryon/"))).toEqual(before);
  expect(carryon(machine, ["continue", "--in", name])).toMatchObject({
    stdout: expect.stringContaining("fix the cart"),
    stderr: expect.stringContaining("less than a move"),
  });
  // Its pointers still lead somewhere when the first agent has deleted the session.
  rmSync(path);
  expect(carryon(machine, ["show", /carryon show (\w+)/.exec(prompt)[1]]).stdout).toContain("fix the cart");
});

test.each([
  ["droid", {}, "ask", []],
  ["droid", {}, "plan", ["--use-spec"]],
  ["droid", { ".factory/settings.json": { sessionDefaultSettings: { autonomyLevel: "high" } } }, "ask", ["--use-spec"]],
  [
    "droid",
    { ".factory/settings.json": { sessionDefaultSettings: { autonomyMode: "auto-high" } } },
    "edit",
    ["--auto", "low"],
  ],
  ["droid", {}, "full", undefined],
  ["cursor", {}, "ask", ["--mode=plan"]],
  ["cursor", {}, "edit", undefined],
  ["cursor", { ".cursor/cli-config.json": { approvalMode: "unrestricted" } }, "edit", ["--mode=plan"]],
  ["vscode-copilot", {}, "ask", ["--mode", "ask"]],
  [
    "vscode-copilot",
    { ".config/Code/User/settings.json": { "chat.tools.global.autoApprove": true } },
    "edit",
    ["--mode", "ask"],
  ],
  ["amp", {}, "edit", ["--settings-file"]],
])("%s with the settings %j starts a session of the mode %s with %j", (name, files, mode, flags) => {
  const machine = tempMachine();
  for (const [path, settings] of Object.entries(files)) writeLines(`${machine.home}/${path}`, [settings]);
  expect(startModeFor(machine, agentNamed(name), machine.cwd, mode)?.flags).toEqual(flags);
});

test("Amp keeps the user's settings and limits but no allowance, and is refused where the project would widen it", () => {
  const machine = tempMachine();
  const rules = [
    { tool: "Bash", action: "allow" },
    { tool: "Read", action: "reject" },
  ];
  writeLines(`${machine.home}/.config/amp/settings.json`, [
    { "amp.theme": "x", "amp.dangerouslyAllowAll": true, "amp.permissions": rules },
  ]);
  const start = () => startModeFor(machine, agentNamed("amp"), machine.cwd, "ask");
  const { "amp.permissions": written, ...rest } = start().settings;
  expect(rest).toEqual({ "amp.theme": "x", "amp.dangerouslyAllowAll": false });
  expect([written[0], written.at(-1)]).toEqual([rules[1], { tool: "*", action: "ask" }]);
  expect(written).not.toContainEqual(rules[0]);
  writeLines(`${machine.cwd}/.amp/settings.json`, [{ "amp.dangerouslyAllowAll": true }]);
  expect(start).toThrow("do more than the session could");
});

test.each(NAMES)("the program of %s receives the prompt unchanged, and no shell sees it", async (name) => {
  const agent = agentNamed(name);
  const machine = tempMachine();
  const source =
    agent.starter.input === "stdin" ? "/bin/cat" : 'file=${1#*handoff in }; /bin/cat "${file% and carry on*}"';
  chmodSync(writeText(`${machine.home}/bin/${agent.program}`, `#!/bin/sh\n${source} > got\n`), 0o755);
  const withProgram = { ...machine, env: { PATH: `${machine.home}/bin` } };
  const prompt = "Carry on: $(touch made) `touch made` \"café\"\n%PATH% & 'more'";
  const status = await withPromptCommand({ agent, prompt }, (command, input) =>
    launch(command, machine.cwd, withProgram, input),
  );
  expect([status, readFileSync(`${machine.cwd}/got`, "utf8"), existsSync(`${machine.cwd}/made`)]).toEqual([
    0,
    prompt,
    false,
  ]);
});

test("a prompt is in no argument, where other users could read it, but in a private file that is then deleted", async () => {
  const prompt = "Ship the coupons before Friday.";
  const path = await withPromptCommand({ agent: agentNamed("droid"), prompt }, async (command) => {
    const [, file] = /^Read all of the handoff in (.+) and carry on from it\.$/.exec(command.at(-1));
    expect([readFileSync(file, "utf8"), statSync(file).mode & 0o777]).toEqual([prompt, 0o600]);
    return file;
  });
  expect(existsSync(path)).toBe(false);
});
