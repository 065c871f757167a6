import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import fc from "fast-check";
import { parse } from "jsonc-parser";
import { parse as parseToml } from "smol-toml";
import { expect, test } from "vitest";
import { applyChanges, planInit } from "../../src/continuity/setup/init.ts";
import { withMember, withoutMember } from "../../src/continuity/setup/json-edit.ts";
import { hookCommand, pluginSource } from "../../src/formats/agents/common/hooks.ts";
import { AGENTS } from "../../src/formats/agents/registry.ts";
import { entriesOf, filesUnder } from "../../src/io/read-files.ts";
import { carryon, carryonJson, environmentOf } from "../support/cli.ts";
import { tempMachine } from "../support/home.ts";
import { read, write } from "./support.ts";

const ON_PATH = { program: "carryon", args: [], env: {}, platform: "linux" };
const contents = ({ cwd }) =>
  Object.fromEntries(filesUnder(cwd).map((path) => [relative(cwd, path), readFileSync(path, "utf8")]));

function init({ cwd }, options = {}) {
  const changes = planInit(cwd, { agents: AGENTS, carryon: ON_PATH, ...options });
  applyChanges(cwd, changes);
  return changes;
}

const THEIRS = {
  "AGENTS.md": "\ufeff# Rules\r\nBe brief.",
  "CLAUDE.md": "Use tabs.\n",
  ".claude/settings.json":
    '{\n\t"model": "opus",\n\t"hooks": {\n\t\t"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]\n\t}\n}\n',
  ".gemini/settings.json": '{\r\n  // dark is best\r\n  "theme": "dark", // really\r\n}',
  ".mcp.json": '{"mcpServers":{"db":{"command":"db"}}}',
  ".codex/config.toml": '# mine\nmodel = "m"\n[mcp_servers.db]\ncommand = "db"',
  "opencode.jsonc": '{ /* mine */ "model": "m" }\n',
};

test("init keeps what is there, changes nothing the second time, and is undone to the byte", () => {
  const machine = tempMachine();
  for (const [name, text] of Object.entries(THEIRS)) write(machine, name, text);
  init(machine);
  expect(JSON.parse(read(machine, ".claude/settings.json"))).toMatchObject({
    model: "opus",
    hooks: {
      Stop: [{ hooks: [{ command: "say done" }] }, { hooks: [{ command: "carryon hook claude-code ; exit 0" }] }],
    },
  });
  expect(parse(read(machine, ".gemini/settings.json"))).toMatchObject({
    theme: "dark",
    mcpServers: { carryon: { args: ["mcp"] } },
  });
  expect(Object.keys(parseToml(read(machine, ".codex/config.toml")).mcp_servers)).toEqual(["db", "carryon"]);
  expect(read(machine, "CLAUDE.md")).toMatch(/^Use tabs.\n[^]*^@AGENTS.md$/m);
  expect(init(machine)).toEqual([]);
  init(machine, { undo: true });
  expect(contents(machine)).toEqual(THEIRS);
});

test("undo leaves an empty project empty, and keeps what was added after init", () => {
  const machine = tempMachine();
  init(machine);
  init(machine, { undo: true });
  expect(entriesOf(machine.cwd)).toEqual([]);

  init(machine);
  write(machine, "AGENTS.md", `${read(machine, "AGENTS.md")}Mine.\n`);
  write(machine, ".mcp.json", read(machine, ".mcp.json").replace(/\}\s*\}\s*$/, ', "db": {}}}'));
  init(machine, { undo: true });
  expect(Object.keys(contents(machine))).toEqual([".mcp.json", "AGENTS.md"]);
  expect([read(machine, "AGENTS.md"), JSON.parse(read(machine, ".mcp.json"))]).toEqual([
    "Mine.\n",
    { mcpServers: { db: {} } },
  ]);
});

test("a member can be added to any JSON object and taken out again", () => {
  const objects = fc.dictionary(fc.stringMatching(/^[a-g]{1,3}$/), fc.jsonValue({ maxDepth: 2 }));
  fc.assert(
    fc.property(objects, fc.constantFrom(0, 2, "\t"), (object, indent) => {
      const [text, edit] = [JSON.stringify(object, null, indent), { at: ["x", "y"] }];
      const added = withMember(text, edit, { z: 1 });
      expect(JSON.parse(added)).toEqual({ ...JSON.parse(text), x: { y: { z: 1 } } });
      expect(withoutMember(added, edit)).toBe(text);
    }),
    { seed: 4 },
  );
});

test("a CLAUDE.md that is a link to AGENTS.md gets no pointer to itself", () => {
  const machine = tempMachine();
  write(machine, "AGENTS.md", "Rules.\n");
  symlinkSync("AGENTS.md", `${machine.cwd}/CLAUDE.md`);
  init(machine);
  expect(read(machine, "CLAUDE.md")).toContain("carryon briefing");
  expect(read(machine, "AGENTS.md")).not.toContain("@AGENTS.md");
});

test("a new AGENTS.md does not hide CLAUDE.md from the agents that fell back on it", () => {
  const machine = tempMachine();
  write(machine, "CLAUDE.md", "Use tabs.\n");
  init(machine);
  expect(read(machine, "AGENTS.md")).toContain("instructions are in CLAUDE.md");
  expect(init(machine)).toEqual([]);
});

test.each([
  [".gemini/settings.json", '{\n"theme": ', "line 2 is not valid JSON"],
  [".claude/settings.json", '{"hooks": []}', '"hooks" is not an object'],
  [".codex/config.toml", "model = ", "not valid TOML"],
  [".pi/extensions/carryon.js", "// mine", "Carryon did not write it"],
])("a bad %s stops init before it writes anything", (name, text, cause) => {
  const machine = tempMachine();
  write(machine, name, text);
  expect(() => init(machine)).toThrow(cause);
  expect(contents(machine)).toEqual({ [name]: text });
});

test("--dry-run shows each line, and --check adds an approved check", () => {
  const machine = tempMachine();
  expect(carryon(machine, ["init", "--agent", "codex", "--dry-run"]).stdout).toMatch(
    /create {2}\.codex\/hooks\.json[^]*\+.*hook codex/,
  );
  expect(contents(machine)).toEqual({});
  expect(carryonJson(machine, ["init", "--agent", "codex", "--add-check", "true"]).approvals).toEqual([
    expect.stringContaining("/hooks"),
  ]);
  expect(carryonJson(machine, ["checkpoint"])).toMatchObject({ ok: true, checks: [{ command: "true" }] });
});

function program(machine, name: string, text = "") {
  const path = join(machine.home, "bin", name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  return path;
}

/** A machine whose PATH holds only what the test puts there. */
function bareMachine(env = {}) {
  const machine = tempMachine();
  return { ...machine, env: { ...machine.env, PATH: join(machine.home, "bin"), ...env } };
}

test("init sets up the agents that are installed, and undo takes out its checks but not the user's", () => {
  const machine = bareMachine();
  expect(carryon(machine, ["init"])).toMatchObject({ status: 1, stderr: expect.stringContaining("--agent") });
  program(machine, "codex");
  // As an editor's extension leaves it.
  mkdirSync(join(machine.home, ".claude"));
  write(machine, ".carryon.json", '{"checks": ["mine"]}');
  const checks = ["--add-check", "mine", "--add-check", "added"];
  expect(carryonJson(machine, ["init", ...checks]).agents).toEqual(["claude-code", "codex"]);
  expect(Object.keys(contents(machine)).filter((name) => /gemini|opencode|pi|kilo/i.test(name))).toEqual([]);
  carryon(machine, ["init", "--agent", "pi"]);
  carryon(machine, ["init", "--undo"]);
  expect(contents(machine)).toEqual({ ".carryon.json": '{"checks": ["mine"]}' });
});

test("after init --global, adding a check puts nothing else in the repository", () => {
  const machine = tempMachine();
  carryon(machine, ["init", "--global", "--agent", "codex"]);
  expect(carryon(machine, ["init", "--add-check", "true"]).status).toBe(0);
  expect(Object.keys(contents(machine))).toEqual([".carryon.json"]);
  expect(carryonJson(machine, ["checkpoint"])).toMatchObject({ ok: true, checks: [{ command: "true" }] });
});

test("init --global changes no repository, follows the user's links and variables, and is undone to the byte", () => {
  const machine = bareMachine();
  const { home } = machine;
  machine.env.CODEX_HOME = join(home, "elsewhere");
  for (const name of ["claude", "codex", "gemini", "opencode", "pi"]) program(machine, name);
  mkdirSync(machine.env.CODEX_HOME);
  write(machine, "../dotfiles/claude.json", '\ufeff{\r\n  "model": "opus"\r\n}\r\n');
  write(machine, "../.claude.json", `{"primaryApiKey":"ghp_${"a1B2".repeat(9)}"}`);
  mkdirSync(join(home, ".claude"));
  symlinkSync("../dotfiles/claude.json", join(home, ".claude/settings.json"));
  // Any write creates Carryon's own folder in here, which must be left with no file.
  mkdirSync(join(home, ".local"));
  const before = [contents({ cwd: home }), entriesOf(home).map(({ name }) => name)];

  const { stdout } = carryon(machine, ["init", "--global"]);
  expect(stdout).toMatch(/~.elsewhere.hooks\.json[^]*Approve the hooks/);
  expect(read(machine, "../dotfiles/claude.json")).toContain("hook claude-code");
  expect(statSync(join(home, ".gemini/settings.json")).mode & 0o777).toBe(0o600);
  expect(contents(machine)).toEqual({});
  expect(carryonJson(machine, ["init", "--global"]).changes).toEqual([]);
  expect(carryon(machine, ["init", "--global", "--undo", "--dry-run"]).stdout).toMatch(/primaryApiKey":"\[REDACTED/);
  expect(carryon(machine, ["init", "--undo"]).stdout).toContain("init --global --undo");

  carryon(machine, ["init", "--global", "--undo"]);
  expect([contents({ cwd: home }), entriesOf(home).map(({ name }) => name)]).toEqual(before);
});

test("what Codex writes between our markers is the user's, and stays", () => {
  const machine = tempMachine();
  const trust = '[projects."/home/carryon"]\ntrust_level = "trusted"\n';
  init(machine);
  const tuned = `[mcp_servers.carryon.tools.note]\napproval_mode = "approve"\n\n${trust}# carryon:end`;
  write(machine, ".codex/config.toml", read(machine, ".codex/config.toml").replace("# carryon:end", tuned));
  expect(init(machine)).toEqual([]);
  init(machine, { undo: true });
  expect(contents(machine)).toEqual({ ".codex/config.toml": trust });
});

test("a hook of release 0.1 is replaced, not doubled", () => {
  const machine = tempMachine();
  const Stop = [{ hooks: [{ type: "command", command: "carryon hook claude-code || true" }] }];
  write(machine, ".claude/settings.json", JSON.stringify({ hooks: { Stop } }));
  init(machine);
  expect(JSON.parse(read(machine, ".claude/settings.json")).hooks.Stop).toMatchObject([
    { hooks: [{ command: "carryon hook claude-code ; exit 0" }] },
  ]);
});

test("a hook's command is the same on every platform, and exits 0 where Carryon is missing", () => {
  const machine = bareMachine();
  const command = hookCommand("gemini-cli", ON_PATH);
  expect(hookCommand("gemini-cli", { ...ON_PATH, platform: "win32" })).toBe(command);
  expect(spawnSync("/bin/sh", ["-c", command], { env: environmentOf(machine) }).status).toBe(0);
  // What cmd makes of it.
  expect(carryon(machine, command.split(" ").slice(1), "{}")).toMatchObject({ status: 0, stderr: "" });
});

test("on Windows an installation's own path is called as PowerShell needs it", () => {
  const machine = tempMachine();
  const paths = {
    program: "C:\\Program Files\\node.exe",
    args: ["C:\\O'Neil\\carryon.cjs"],
    env: {},
    platform: "win32",
  };
  init(machine, { carryon: paths });
  expect(JSON.parse(read(machine, ".claude/settings.json")).hooks.Stop[0].hooks).toMatchObject([
    {
      shell: "powershell",
      command: "& 'C:\\Program Files\\node.exe' 'C:\\O''Neil\\carryon.cjs' hook claude-code ; exit 0",
    },
  ]);
  expect(read(machine, "AGENTS.md")).toContain(`\`node "C:\\O'Neil\\carryon.cjs" briefing\``);
  expect(hookCommand("kimi-code", paths, "cmd")).toBe(
    `"C:\\Program Files\\node.exe" "C:\\O'Neil\\carryon.cjs" hook kimi-code ; exit 0`,
  );
  init(machine, { undo: true });
  expect(contents(machine)).toEqual({});
});

test("a plugin starts a program whose path has spaces, and of two copies only one speaks", () => {
  const machine = tempMachine();
  const answer = JSON.stringify({ hookSpecificOutput: { additionalContext: "briefed" } });
  const own = { program: program(machine, "my $node", `echo '${answer}'`), args: [], env: {}, platform: "win32" };
  const body = 'console.log(await carryon({ session_id: "s" }));';
  write(machine, "user.mjs", pluginSource("pi", { ...own, isGlobal: true }, body));
  write(machine, "project.mjs", pluginSource("pi", own, body));
  write(machine, "both.mjs", 'await import("./user.mjs"); await import("./project.mjs");');
  expect(execFileSync(process.execPath, ["both.mjs"], { cwd: machine.cwd, encoding: "utf8" })).toBe(
    "briefed\nundefined\n",
  );
});
