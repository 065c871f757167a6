import { spawnSync } from "node:child_process";
import {
  appendFileSync,
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { archive } from "../audit/support.ts";
import { answer, claudeSession, toolStep } from "../move/support.ts";
import { CLI, carryon, carryonJson, environmentOf } from "../support/cli.ts";
import { tempMachine } from "../support/home.ts";

const talk = [["user", "Fix the cart."], ...toolStep("toolu_1", "cart.js"), answer("Fixed.")];
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));

describe("a move", () => {
  test("writes a private session, leaves the source as it was, and prints the contract's JSON", () => {
    const machine = tempMachine();
    const source = claudeSession(machine, talk);
    const before = [readFileSync(source.path), statSync(source.path).mtimeMs];

    const moved = carryonJson(machine, ["continue", source.id.slice(0, 6), "--in", "codex"]);

    expect(moved).toMatchObject({
      agent: "codex",
      cwd: machine.cwd,
      command: ["codex", "resume", moved.id, "--sandbox", "read-only", "--ask-for-approval", "on-request"],
    });
    expect(moved.ledger).toContainEqual({ what: "user message", fate: "carried", count: 1 });
    expect(readFileSync(moved.path, "utf8")).toContain("Fix the cart.");
    expect(statSync(moved.path).mode & 0o777).toBe(0o600);
    expect(statSync(join(machine.home, ".local/share/carryon")).mode & 0o777).toBe(0o700);
    expect([readFileSync(source.path), statSync(source.path).mtimeMs]).toEqual(before);
    const { sessions } = carryonJson(machine, ["list"]);
    expect(sessions.map(({ agent, title }) => [agent, title])).toEqual([
      ["codex", "Fix the cart."],
      ["claude-code", "Fix the cart."],
    ]);
    expect(sessions[0].lineage).toBe(sessions[1].lineage);
    expect(carryon(machine, ["show", moved.id]).stdout).toContain("Line of work: Claude Code → Codex");
  });

  test("with no session named, takes this folder's latest work", () => {
    const machine = tempMachine();
    const old = claudeSession(machine, [["user", "Older, here."]], "aaaaaaaa-2222-4333-8444-555555555555");
    writeFileSync(old.path, readFileSync(old.path, "utf8").replace("2026-", "2025-"));
    claudeSession(machine, talk);
    claudeSession(machine, [["user", "Newer, elsewhere."]], "bbbbbbbb-2222-4333-8444-555555555555", machine.home);
    const plain = () => carryon(machine, ["continue", "--in", "codex"]).stdout;
    expect(plain()).toMatch(/^Moved "Fix the cart\."\nClaude Code → Codex/);
    expect(plain()).toMatch(/is already in Codex\.\nResume it with: codex resume /);
  });

  test("says so when it passes over later work that has only ever been in the target", () => {
    const machine = tempMachine();
    const { id } = claudeSession(machine, talk);
    carryon(machine, ["continue", id, "--in", "codex"]);
    const later = claudeSession(machine, [["user", "Add tax."]], "aaaaaaaa-2222-4333-8444-555555555555");
    writeFileSync(later.path, readFileSync(later.path, "utf8").replace("2026-", "2999-"));
    const { stdout, stderr } = carryon(machine, ["continue", "--in", "claude", "--dry-run"]);
    expect(stdout).toContain('Would move "Fix the cart."');
    expect(stderr).toMatch(/"Add tax\." is later.*in Claude Code already/);
  });

  test("a library session in which nothing was said is not the latest work", async () => {
    const machine = tempMachine();
    claudeSession(machine, talk);
    await archive(machine, [{ type: "update", model: "m" }], { minute: 100_000_000 });
    expect(carryon(machine, ["continue", "--in", "codex", "--dry-run"]).stdout).toContain('Would move "Fix the cart."');
  });

  test("honours the agents' and the archive's variables", () => {
    const plain = tempMachine();
    const { id } = claudeSession(plain, talk);
    const [CODEX_HOME, CARRYON_HOME] = [join(plain.home, "cx"), join(plain.home, "co")];
    const machine = tempMachine(undefined, {
      CLAUDE_CONFIG_DIR: join(plain.home, ".claude"),
      CODEX_HOME,
      CARRYON_HOME,
    });
    expect(carryonJson(machine, ["continue", id, "--in", "codex"]).path).toContain(CODEX_HOME);
    expect(readdirSync(CARRYON_HOME)).toContain("archive.db");
    expect(filesIn(machine.home)).toEqual([]);
  });

  test("archives its own two ends, and no other session", () => {
    const machine = tempMachine();
    const { id } = claudeSession(machine, talk);
    claudeSession(machine, [["user", "Unrelated."]], "bbbbbbbb-2222-4333-8444-555555555555");
    const moved = carryonJson(machine, ["continue", id, "--in", "codex"]);
    for (const folder of [".claude", ".codex"]) rmSync(join(machine.home, folder), { recursive: true });
    const archived = carryonJson(machine, ["list"]).sessions.map((session) => session.id);
    expect(archived).toContain(moved.source);
    expect(archived.filter((other) => other !== moved.source && other !== moved.session)).toEqual([]);
  });

  test("a dry run writes nothing at all", () => {
    const machine = tempMachine();
    const { id, path } = claudeSession(machine, talk);
    expect(carryonJson(machine, ["continue", id, "--in", "opencode", "--dry-run"]).ledger).not.toEqual([]);
    expect(filesIn(machine.home)).toEqual([path]);
  });

  test("the budget follows the target's model, and the user's table", () => {
    const machine = tempMachine();
    const { id } = claudeSession(machine, talk);
    const budget = () => carryonJson(machine, ["continue", id, "--in", "codex", "--dry-run"]).budget;
    mkdirSync(join(machine.home, ".codex"));
    writeFileSync(join(machine.home, ".codex/config.toml"), 'model = "gpt-4o"\n');
    expect(budget()).toBe(76_800);
    mkdirSync(join(machine.home, ".local/share/carryon"), { recursive: true });
    writeFileSync(join(machine.home, ".local/share/carryon/config.json"), '\ufeff{"windows": {"gpt-4o": 10000}}');
    expect(budget()).toBe(6000);
  });

  test("replaces a secret with no terminal and no flag, and sends it with --keep-secrets", () => {
    const machine = tempMachine();
    const key = `ghp_${"a1B2".repeat(9)}`;
    const { id } = claudeSession(machine, [...talk, ...toolStep("toolu_2", `TOKEN=${key}`)]);
    const { stdout, stderr } = carryon(machine, ["continue", id, "--in", "codex", "--json"]);
    expect(stderr).toMatch(/1 likely secret \(github\)[^]*--keep-secrets/);
    expect(stdout + stderr).not.toContain(key);
    const written = readFileSync(JSON.parse(stdout).path, "utf8");
    expect([written.includes(key), written.includes("TOKEN=[REDACTED:github]")]).toEqual([false, true]);
    expect(carryon(machine, ["show", id, "--full"]).stdout).toContain(key);
    const result = carryonJson(machine, ["show", id]).events.findLast(({ type }) => type === "tool-result");
    const pointer = ["show", id, "--event", result.id];
    expect(carryon(machine, pointer).stdout).toContain("TOKEN=[REDACTED:github]");
    expect(carryon(machine, [...pointer, "--keep-secrets"]).stdout).toContain(key);
    const kept = carryonJson(machine, ["continue", id, "--in", "pi", "--keep-secrets"]);
    expect([kept.secrets, readFileSync(kept.path, "utf8").includes(key)]).toEqual([0, true]);
  });

  test("a pointer gives back what was cut, page by page, after the source is gone", () => {
    const machine = tempMachine();
    const output = Array.from({ length: 5000 }, (_, line) => `línea ${line} 商店`).join("\n");
    const source = claudeSession(machine, [...talk, ...toolStep("toolu_2", output)]);
    const written = readFileSync(
      carryonJson(machine, ["continue", source.id, "--in", "pi", "--budget", "2k"]).path,
      "utf8",
    );
    expect(written).not.toContain("línea 2500");
    rmSync(source.path);

    let recovered = "";
    for (let pointer = /carryon (show \w+ --event \w+) /.exec(written)?.[1]; pointer; ) {
      const { stdout } = carryon(machine, pointer.split(" "));
      expect(Buffer.byteLength(stdout)).toBeLessThan(25_000);
      const [page, next] = stdout.split(/\n\[Page \d+ of \d+\. Next: carryon (.*) \]\n$/);
      recovered += page;
      pointer = next;
    }
    expect(recovered).toContain(output);
  });

  test("a torn last line and a damaged one are reported, and the rest moves", () => {
    const machine = tempMachine();
    const { id, path } = claudeSession(machine, talk);
    writeFileSync(path, readFileSync(path, "utf8").replace("\n", "\nnot a record\n"));
    appendFileSync(path, '{"type":"user","mess');
    const { status, stdout, stderr } = carryon(machine, ["continue", id, "--in", "codex", "--json"]);
    expect(status).toBe(0);
    expect(stderr).toMatch(/line 2: .*not JSON[^]*line 6: an unfinished record/);
    expect(readFileSync(JSON.parse(stdout).path, "utf8")).toContain("Fixed.");
  });

  test("to an agent that is not installed, says how to install it", () => {
    const machine = tempMachine(undefined, { PATH: "" });
    expect(carryon(machine, ["continue", claudeSession(machine, talk).id, "--in", "codex"]).stderr).toMatch(
      /not installed.*npm install -g @openai\/codex/,
    );
  });
});

describe("bad input gets a cause and a remedy, and nothing is written", () => {
  const file = (content) => (machine) => {
    writeFileSync(join(machine.cwd, "s.jsonl"), content);
    return ["s.jsonl"];
  };
  const twins = (machine) => {
    for (const digit of "12") claudeSession(machine, talk, `zzzz${digit}111-2222-4333-8444-555555555555`);
    return ["zzzz"];
  };
  const blocked = (machine) => {
    writeFileSync(join(machine.home, ".codex"), "");
    return [claudeSession(machine, talk).id];
  };

  test.each([
    ["a missing file", () => ["nowhere/s.jsonl"], "not_found", 1],
    ["a folder with no session", () => ["../shop/"], "empty_file", 1],
    ["an empty file", file("\n"), "empty_file", 1],
    ["a binary file", file(Buffer.from([0x89, 1, 0, 0, 0xff, 7])), "binary_file", 1],
    ["an unknown file", file('{"hello": "world"}\n'), "unknown_format", 1],
    ["an unknown id", () => ["zzzz"], "session_not_found", 1],
    ["no session here", () => [], "session_not_found", 1],
    ["an ambiguous id", twins, "ambiguous_id", 1],
    [
      "a folder that is gone",
      (machine) => [claudeSession(machine, talk, undefined, "/gone/shop").id],
      "folder_not_found",
      1,
    ],
    ["a session with nothing said", (machine) => [claudeSession(machine, [["user", " "]]).path], "empty_session", 1],
    ["a tiny budget", (machine) => [claudeSession(machine, talk).id, "--budget", "50"], "budget_too_small", 1],
    ["a file in place of the agent's folder", blocked, "not_a_folder", 1],
    ["an unknown agent", () => ["last", "--in", "emacs"], "usage", 2],
    ["a budget that is no number", () => ["last", "--budget", "lots"], "usage", 2],
  ])("%s", (_name, arrange, code, exitCode) => {
    const machine = tempMachine();
    const { status, stdout } = carryon(machine, ["continue", "--in", "codex", ...arrange(machine), "--json"]);
    expect(JSON.parse(stdout)).toEqual({
      error: { code, message: expect.any(String), remedy: expect.stringMatching(/\w/) },
    });
    expect(status).toBe(exitCode);
    expect(filesIn(machine.home).filter((path) => /rollout|\.tmp$/.test(path))).toEqual([]);
  });

  test("a disk that fills while the session is written", () => {
    const machine = tempMachine();
    // The output compresses well, so the archive stays under the limit on file size and the new session does not.
    const { id } = claudeSession(machine, [...talk, ...toolStep("toolu_2", "output ".repeat(600_000))]);
    const script = `trap '' XFSZ; ulimit -f 3000; exec "$@"`;
    const args = [
      "-c",
      script,
      "sh",
      process.execPath,
      CLI,
      "continue",
      id,
      "--in",
      "codex",
      "--budget",
      "9m",
      "--json",
    ];
    const { stdout } = spawnSync("bash", args, { env: environmentOf(machine), encoding: "utf8" });
    expect(JSON.parse(stdout).error).toMatchObject({ code: "disk_full", message: expect.stringContaining("rollout") });
    expect(filesIn(join(machine.home, ".codex"))).toEqual([]);
  });
});

describe("show and list", () => {
  test("no control code of a session reaches the terminal, in text or JSON", () => {
    const machine = tempMachine();
    const hostile = "a\x1b]0;title\x07b\x1b[2Jc\x9b1md\x08\re\x1bPf";
    const { id } = claudeSession(machine, [
      ["user", hostile],
      ...toolStep("t", hostile, hostile, { x: hostile }),
      answer(hostile),
    ]);
    for (const args of [
      ["list"],
      ["list", "--json"],
      ["show", id],
      ["show", id, "--all", "--full"],
      ["show", id, "--json"],
      ["continue", id, "--in", "pi"],
    ]) {
      const { status, stdout, stderr } = carryon(machine, args);
      expect([status, /[^\P{Cc}\n\t]/u.test(stdout + stderr)]).toEqual([0, false]);
    }
    expect(carryonJson(machine, ["show", id]).events[0].parts[0].text).toBe(hostile);
  });

  test("a closed pipe ends the command quietly", () => {
    const machine = tempMachine();
    const { id } = claudeSession(machine, [["user", "a line\n".repeat(200_000)]]);
    const args = ["-o", "pipefail", "-c", '"$@" | head -1', "sh", process.execPath, CLI, "show", id];
    expect(spawnSync("bash", args, { env: environmentOf(machine), encoding: "utf8" })).toMatchObject({
      status: 0,
      stderr: "",
    });
  });

  test("--context gives what came before a reply", () => {
    const machine = tempMachine();
    const { id } = claudeSession(machine, talk);
    const { events } = carryonJson(machine, ["show", id]);
    expect(carryonJson(machine, ["show", id, "--context", events[3].id]).events).toEqual(events.slice(0, 3));
  });
});

test("doctor reports versions, unknown records and settings that delete history", () => {
  const machine = tempMachine();
  const bin = join(machine.home, "bin");
  mkdirSync(bin);
  writeFileSync(join(bin, "claude"), "#!/bin/sh\necho 99.0.1\n");
  chmodSync(join(bin, "claude"), 0o755);
  appendFileSync(claudeSession(machine, talk).path, '{"type":"hologram"}\n');

  const { agents } = carryonJson({ ...machine, env: { ...machine.env, PATH: bin } }, ["doctor"]);

  expect(agents[0]).toMatchObject({
    agent: "claude-code",
    version: "99.0.1",
    sessions: 1,
    unknownRecords: { hologram: 1 },
  });
  expect(JSON.stringify(agents[0].findings)).toMatch(/cleanupPeriodDays.*99\.0\.1 is newer.*hologram/);
  expect(agents[1]).toMatchObject({ agent: "codex", program: null, sessions: 0, findings: [] });
});
