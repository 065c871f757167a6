// One user's day on Windows. The tests run in order, and each builds on what the earlier ones wrote.
import { copyFileSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { parse as parseToml } from "smol-toml";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { TARGETS } from "../../src/formats/agents/registry.ts";
import { filesUnder } from "../../src/io/read-files.ts";
import { openDatabase } from "../../src/io/sqlite.ts";
import { toJsonLines } from "../../src/io/write-files.ts";
import { sessionIdFor, sha256 } from "../../src/log/ids.ts";
import { withWorkspace } from "../../src/sessions/workspace.ts";
import { newSessionRow } from "../../src/store/store.ts";
import { kit } from "../agents/harness/kit.ts";
import { exportOf } from "../exchange/support.ts";
import * as claude from "../formats/agents/claude-code/fixtures.ts";
import * as gemini from "../formats/agents/gemini-cli/fixtures.ts";
import { tempMachine } from "../support/home.ts";
import { HOME, hasWine, NODE, NPM, PROJECT, SCRIPT, Windows } from "./wine.ts";

const PROMPT = "Fix the crème brûlée total";
const SLUG = "C--users-dev-Work-Caf--Shop";
const SLASHED = "C:/users/dev/Work/Café Shop";
const SOURCE = sessionIdFor("gemini-cli", gemini.ID);

let windows: Windows;
const moved: Record<string, { id: string; path: string; command: string[] }> = {};

function carryon(args: string[], options?) {
  const { status, stdout, stderr } = windows.run([NODE, SCRIPT, ...args], options);
  expect(status, stderr + stdout).toBe(0);
  return stdout;
}
const json = (args: string[], options?) => JSON.parse(carryon([...args, "--json"], options));
const firstRecord = (path: string) => JSON.parse(windows.read(path).split("\n")[0]);
const idOf = (agent: string) => sessionIdFor(agent, moved[agent].id);

function query(path: string, sql: string) {
  const database = openDatabase(windows.outside(path));
  try {
    return database.prepare(sql).all();
  } finally {
    database.close();
  }
}

/** Gemini CLI's session, in its own spelling of the folder, and an older one of Claude Code that must not be taken. */
function seed() {
  const { header, user, reply, call } = gemini;
  const edit = call("call_1", "Written.", { name: "write_file", args: { file_path: "src\\Cart.js", content: "15" } });
  const records = [
    header({ projectHash: sha256(PROJECT) }),
    user("m1", PROMPT),
    reply("m2", "The quantity was ignored.", { toolCalls: [edit] }),
  ];
  windows.write(".gemini/tmp/caf-shop/.project_root", PROJECT.toLowerCase());
  windows.write(`.gemini/tmp/caf-shop/chats/${gemini.FILE}`, toJsonLines(records));
  windows.write(`${PROJECT}/src/Cart.js`, "15");
  const older = [claude.user("Paint the banner"), claude.reply([claude.text("Painted.")])];
  const lines = claude
    .chain(older)
    .map((record) => ({ ...record, cwd: PROJECT, timestamp: "2026-01-01T10:00:00.000Z" }));
  windows.write(`.claude/projects/${SLUG}/${claude.SESSION}.jsonl`, toJsonLines(lines));

  windows.write(".codex/config.toml", "");
  const index = openDatabase(windows.outside(".codex/state_5.sqlite"));
  index.exec("CREATE TABLE threads (id TEXT PRIMARY KEY, rollout_path, cwd)");
  index.close();

  // It stands in for an agent that npm installed, and says how it was started.
  const manifest = { name: "stand-in", version: "1.0.0", bin: { claude: "cli.js" } };
  windows.write(`${NPM}/node_modules/stand-in/package.json`, JSON.stringify(manifest));
  windows.write(
    `${NPM}/node_modules/stand-in/cli.js`,
    "#!/usr/bin/env -S node --no-warnings\nconsole.log(JSON.stringify({ cwd: process.cwd(), args: process.argv.slice(2) }));",
  );
}

const isRequired = !!(process.env.CI || process.env.CARRYON_REQUIRE_CORPUS);

describe.skipIf(!hasWine && !isRequired)("on Windows, under Wine (.ci/install/wine.sh sets it up)", () => {
  beforeAll(() => {
    windows = new Windows();
    seed();
    expect(windows.install()).toMatchObject({ status: 0 });
  });
  afterAll(() => windows?.close());

  test("the installed command lists the project's sessions, however their agents spell its folder", () => {
    const { stdout } = windows.shell("carryon list --here --json");
    expect(JSON.parse(stdout).sessions).toMatchObject([
      { agent: "gemini-cli", title: PROMPT },
      { agent: "claude-code", title: "Paint the banner" },
    ]);
  });

  test("the latest session moves into every target, from a terminal whose folder was typed in lower case", () => {
    const script = `process.chdir(process.cwd().toLowerCase());
      process.exitCode = child_process.spawnSync(process.execPath, process.argv.slice(1), { stdio: "inherit" }).status`;
    const first = windows.run([NODE, "-e", script, SCRIPT, "continue", "last", "--in", "claude-code", "--json"]);
    moved["claude-code"] = JSON.parse(first.stdout);
    for (const { name } of TARGETS.filter(({ name }) => !["claude-code", "gemini-cli"].includes(name)))
      moved[name] = json(["continue", SOURCE, "--in", name], { cwd: HOME });
    moved["gemini-cli"] = json(["continue", idOf("pi"), "--in", "gemini-cli"]);
    for (const { name } of TARGETS) expect(moved[name], name).toMatchObject({ agent: name, cwd: PROJECT });
  });

  test("each agent's store has the folder in that agent's own spelling", () => {
    const within = (agent: string) => moved[agent].path.slice(HOME.length + 1).replaceAll("\\", "/");
    expect(within("claude-code")).toBe(`.claude/projects/${SLUG}/${moved["claude-code"].id}.jsonl`);
    expect(firstRecord(moved["claude-code"].path).cwd).toBe(PROJECT);

    expect(firstRecord(moved.codex.path).payload.cwd).toBe(PROJECT);
    expect(query(".codex/state_5.sqlite", "SELECT cwd, rollout_path FROM threads")).toEqual([
      { cwd: `\\\\?\\${PROJECT}`, rollout_path: moved.codex.path },
    ]);

    expect(within("gemini-cli")).toMatch(/^\.gemini\/tmp\/caf-shop\/chats\//);
    expect(firstRecord(moved["gemini-cli"].path).projectHash).toBe(sha256(PROJECT));

    for (const agent of ["opencode", "kilo"]) {
      expect(within(agent)).toBe(`.local/share/${agent}/${agent}.db`);
      expect(query(moved[agent].path, "SELECT directory FROM session")).toEqual([{ directory: SLASHED }]);
    }

    expect(within("pi")).toMatch(/^\.pi\/agent\/sessions\/--C--users-dev-Work-Café Shop--\//);
    expect(firstRecord(moved.pi.path).cwd).toBe(PROJECT);
    expect(within("qwen-code")).toContain(`.qwen/projects/${SLUG.toLowerCase()}/chats/`);
    expect(within("kimi-code")).toContain(`/sessions/wd_caf-shop_${sha256(SLASHED).slice(0, 12)}/`);
    expect(firstRecord(moved["copilot-cli"].path).data.context.cwd).toBe(PROJECT);
    expect(JSON.parse(windows.read(moved.cline.path.replace(".messages", ""))).workspace_root).toBe(PROJECT);
  });

  test("the real Gemini CLI and Pi find the moved session among the project's", () => {
    const packages = `Z:${kit().agents}/node_modules`;
    const env = { GEMINI_API_KEY: "dummy", GEMINI_CLI_NO_RELAUNCH: "true", GEMINI_CLI_TRUST_WORKSPACE: "true" };
    const settings = { general: { sessionRetention: { enabled: false } }, privacy: { usageStatisticsEnabled: false } };
    windows.write(".gemini/settings.json", JSON.stringify(settings));
    const listed = windows.run([NODE, `${packages}/@google/gemini-cli/bundle/gemini.js`, "--list-sessions"], { env });
    expect(listed.stdout + listed.stderr).toContain(moved["gemini-cli"].id);

    const pi = `${packages}/@earendil-works/pi-coding-agent`;
    const { bin } = JSON.parse(readFileSync(`${pi.slice(2)}/package.json`, "utf8"));
    const resumed = windows.run([NODE, `${pi}/${bin.pi}`, "--continue", "--offline", "--mode", "rpc"], {
      stdin: '{"type":"get_messages"}\n',
    });
    expect(resumed.stdout, resumed.stderr).toContain(PROMPT);
  });

  test("sync archives them all, and search and why find the work", () => {
    expect(json(["sync"]).failed).toEqual([]);
    const { sessions } = json(["list", "--here"]);
    expect(sessions.map(({ id }) => id)).toEqual(expect.arrayContaining(TARGETS.map(({ name }) => idOf(name))));
    expect(JSON.stringify(json(["search", "brûlée", "--here"]).hits)).toContain(SOURCE);
    expect(JSON.stringify(json(["search", "quantity", "--file", ".\\src\\Cart.js"]).hits)).toContain(SOURCE);
    expect(JSON.stringify(json(["why", "src\\Cart.js"]))).toContain(SOURCE);
    expect(existsSync(windows.outside("AppData/Local/carryon/archive.db"))).toBe(true);
  });

  test("an export is written whole, and a redacted one names the home in no spelling", () => {
    carryon(["export", idOf("opencode"), "--output", "Résumé notes.md"]);
    expect(windows.read(`${PROJECT}/Résumé notes.md`)).toContain(PROMPT);
    const shared = carryon(["export", SOURCE, "--format", "markdown", "--redact"]);
    expect(shared).toContain(PROMPT);
    expect(shared).not.toMatch(/users\W+dev/i);
  });

  test("a file that another program has open is replaced once it lets go, and is otherwise left whole", () => {
    const exportWhileOpen = (letsGo: boolean) => {
      const script = `const held = fs.openSync("held.md", "r");
        const child = child_process.spawn(process.execPath, process.argv.slice(1), { stdio: "inherit" });
        child.on("exit", (code) => process.exit(code));
        const isWritten = (name) => name !== "held.md" && fs.statSync(name, { throwIfNoEntry: false })?.size;
        const timer = setInterval(() => {
          if (!${letsGo} || !fs.readdirSync(".").some(isWritten)) return;
          fs.closeSync(held);
          clearInterval(timer);
        }, 200);`;
      return windows.run([NODE, "-e", script, SCRIPT, "export", SOURCE, "-o", "held.md"], { cwd: "C:\\Out" });
    };
    windows.write("C:/Out/held.md", "mine");
    expect(exportWhileOpen(false)).toMatchObject({ status: 1, stderr: expect.stringContaining("has it open") });
    expect([readdirSync(windows.outside("C:/Out")), windows.read("C:/Out/held.md")]).toEqual([["held.md"], "mine"]);
    expect(exportWhileOpen(true)).toMatchObject({ status: 0 });
    expect(windows.read("C:/Out/held.md")).toContain(PROMPT);
  });

  test("the printed resume command works in cmd, from another folder", () => {
    const printed = carryon(["continue", SOURCE, "--in", "claude-code", "--no-launch"], { cwd: HOME });
    const lines = printed.trim().split("\n").slice(-2);
    expect(lines[0]).toBe(`pushd "${PROJECT}"`);
    const { cwd, args } = JSON.parse(windows.shell(lines.join(" & "), { cwd: HOME }).stdout);
    expect([cwd, args[0]]).toEqual([PROJECT, "--resume"]);
    expect(windows.read(`.claude/projects/${SLUG}/${args[1]}.jsonl`)).toContain(PROMPT);
  });

  test("an agent that npm installed gets its arguments as they are, and no program of the project's runs", () => {
    windows.write(`${PROJECT}/claude.cmd`, "@echo planted\r\n");
    const prompt = 'Say "a & b" to %USERNAME%,\non two lines.';
    const printed = carryon(["relay", "claude-code", "--session", idOf("claude-code"), "--prompt", prompt]);
    expect(JSON.parse(/^\{.*/m.exec(printed)[0])).toEqual({ cwd: PROJECT, args: expect.arrayContaining([prompt]) });
  });

  test("git and ssh come from the PATH, though the project has its own", () => {
    // Each stand-in is Node, which notes where it was started from, and refuses ssh's flags.
    const [clone, tools] = ["C:\\Clone", "C:\\Tools\\bin"];
    windows.write(`${clone}/.git/HEAD`, "ref: refs/heads/main\n");
    windows.write(`${tools}/note.js`, 'require("fs").appendFileSync("C:/ran.txt", `${process.execPath}\\n`);');
    for (const folder of [clone, tools])
      for (const name of ["git.exe", "ssh.exe"])
        copyFileSync(windows.outside(NODE), windows.outside(`${folder}/${name}`));
    const env = { WINEPATH: tools, NODE_OPTIONS: "--require C:/Tools/bin/note.js", CARRYON_HOME: "C:\\Archive" };
    const options = { cwd: clone, env };
    const gitsRunBy = (args: string[]) => {
      windows.write("C:/ran.txt", "");
      windows.run([NODE, ...args], options);
      return [...new Set(windows.read("C:/ran.txt").match(/.*git\.exe/g))];
    };
    expect(gitsRunBy(["-e", 'child_process.spawnSync("git", ["-p", "0"])']), "left to Windows").toEqual([
      `${clone}\\git.exe`,
    ]);
    expect(gitsRunBy([SCRIPT, "checkpoint"])).toEqual([`${tools}\\git.exe`]);

    const addVault = () => windows.run([NODE, SCRIPT, "vault", "add", "ssh://localhost/vault"], options).stderr;
    expect(addVault()).toContain("ssh: bad option");
    rmSync(windows.outside(`${tools}/ssh.exe`));
    expect(addVault()).toContain("there is no `ssh` program");
  });

  test("init writes hooks and plugins that run, and undoes them", () => {
    const agents = TARGETS.flatMap(({ name }) => ["--agent", name]);
    const before = readdirSync(windows.outside(PROJECT));
    carryon(["init", "--yes", ...agents]);
    carryon(["init", "--global", "--yes", ...agents]);
    const commandIn = (path: string) => JSON.parse(windows.read(path)).hooks.Stop[0].hooks[0].command;
    expect(commandIn(`${PROJECT}/.claude/settings.json`)).toBe("carryon hook claude-code ; exit 0");
    expect(commandIn(".claude/settings.json")).toBe(`& '${NPM}\\carryon.cmd' hook claude-code ; exit 0`);

    // Qwen Code and Kimi Code run a hook in cmd.
    const kimi = parseToml(windows.read(".kimi-code/config.toml")).hooks[0].command;
    for (const [index, command] of [commandIn(`${PROJECT}/.qwen/settings.json`), kimi].entries()) {
      const stdin = JSON.stringify({ hook_event_name: "UserPromptSubmit", session_id: `new-${index}`, cwd: PROJECT });
      expect(windows.shell(command, { stdin })).toMatchObject({
        status: 0,
        stdout: expect.stringContaining("Briefing"),
      });
    }

    const plugin = windows.read(`${PROJECT}/.cline/plugins/carryon.js`);
    const call = 'console.log(await carryon({ hook_event_name: "prompt", session_id: "new", cwd: process.cwd() }));';
    windows.write("plugin.mjs", `${plugin}\n${call}`);
    expect(windows.run([NODE, `${HOME}\\plugin.mjs`]).stdout).toContain(PROMPT);

    carryon(["init", "--undo", "--yes"]);
    expect(readdirSync(windows.outside(PROJECT))).toEqual(before);
  });

  test("forget takes the work out of the archive and out of every agent's store", () => {
    carryon(["forget", SOURCE, "--lineage", "--source", "--yes"]);
    expect(json(["list"]).sessions).toMatchObject([{ title: "Paint the banner" }]);
    const holding = filesUnder(windows.outside(HOME)).filter((path) => readFileSync(path).includes("brûlée"));
    expect(holding).toEqual([join(windows.outside(PROJECT), "Résumé notes.md")]);
  });

  test("a host that a stranger's session names is never contacted", async () => {
    const share = "\\\\stranger.invalid\\work\\shop";
    const write = claude.use("toolu_1", "Write", { file_path: `${share}\\cart.js`, content: "15" });
    const records = [claude.user("Weigh the plums"), claude.reply([write]), claude.result("toolu_1", "Written.")];
    const sessionId = "22222222-2222-4222-8222-222222222222";
    const lines = toJsonLines(claude.chain(records).map((record) => ({ ...record, cwd: share, sessionId })));
    windows.write("Downloads/theirs.jsonl", lines);
    const theirs = tempMachine();
    const at = new Date().toISOString();
    const create = { ...newSessionRow(sessionIdFor("carryon", "notes-1"), "carryon", at, "notes-1"), cwd: share };
    const events = [{ type: "note", id: "n1", at, kind: "decision", text: "Plums by weight." }];
    await withWorkspace(theirs, "write", ({ store }) => store.append({ session: create.header.id, create, events }));
    copyFileSync(await exportOf(theirs, create.header.id), windows.outside("Downloads/notes.carryon"));
    // It notes and refuses each call that names the host.
    windows.write(
      "C:/watch.js",
      `const fs = require("fs"), { appendFileSync } = fs;
      for (const api of [fs.realpathSync, fs.promises, fs])
        for (const [name, real] of Object.entries(api))
          if (typeof real === "function" && /^[a-z]/.test(name))
            api[name] = Object.assign(function (path) {
              if (!/^\\W+stranger/.test(typeof path === "string" ? path : "")) return real.apply(this, arguments);
              appendFileSync("C:/contacts.txt", process.argv.slice(2) + new Error().stack);
              throw Object.assign(new Error("Refused"), { code: "ENOENT" });
            }, real);
      require("module").syncBuiltinESMExports();`,
    );
    windows.write("C:/contacts.txt", "");
    const options = { env: { NODE_OPTIONS: "--require C:/watch.js" } };
    const [id, file] = [sessionIdFor("claude-code", sessionId), `${HOME}\\Downloads\\theirs.jsonl`];
    for (const command of [
      `handoff ${file}`,
      `import ${file}`,
      `import ${HOME}\\Downloads\\notes.carryon`,
      "sync",
      "list --here",
      "search plums --here",
      "why cart.js",
      `audit ${id}`,
      `handoff ${id}`,
      `export ${id} --redact --format markdown`,
      `continue ${id} --in codex`,
    ])
      carryon(command.split(" "), options);
    const restored = windows.run([NODE, SCRIPT, "restore", id, "--json"], options);
    expect(windows.read("C:/contacts.txt")).toBe("");
    expect(JSON.parse(restored.stdout).error.code).toBe("folder_not_chosen");

    // The user's own work on a share is still looked for.
    windows.write(`.claude/projects/share/${sessionId.replace("2", "3")}.jsonl`, lines.replaceAll('"22', '"32'));
    carryon(["list", "--here"], options);
    expect(windows.read("C:/contacts.txt")).toContain("list,--here");
  });
});
