import { spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync, readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { answer, claudeSession, toolStep } from "../move/support.ts";
import { CLI, carryon, carryonJson, environmentOf } from "../support/cli.ts";
import { tempMachine } from "../support/home.ts";

const output = (label, lines) =>
  `${label}-START\n${"some output\n".repeat(lines)}${label}-MIDDLE\n${"more output\n".repeat(lines)}`;

test("a huge session that was rewound to its start moves that start whole, and pointers reach the rest", () => {
  const machine = tempMachine();
  const bulk = Array.from({ length: 70 }, (_, index) =>
    toolStep(`bulk${index}`, output(`BULK${index}`, 100_000)),
  ).flat();
  const { id, path } = claudeSession(machine, [
    ["user", "FIRST-ASK"],
    ...toolStep("early", output("EARLY", 500)),
    answer("Done."),
    ...bulk,
  ]);
  const pointed = readFileSync(carryonJson(machine, ["continue", id, "--in", "pi"]).path, "utf8");
  const pointer = /EARLY-START.*?carryon (show \w+ --event \w+)/.exec(pointed)[1];
  expect(carryon(machine, pointer.split(" ")).stdout).toContain(output("EARLY", 500));

  const message = { role: "user", content: "AFTER-REWIND" };
  appendFileSync(
    path,
    `${JSON.stringify({ type: "user", uuid: "again", parentUuid: `${id}-3`, sessionId: id, message })}\n`,
  );
  const moved = carryonJson(machine, ["continue", id, "--in", "pi"]);
  const written = readFileSync(moved.path, "utf8");
  expect([/EARLY-MIDDLE.*AFTER-REWIND/s.test(written), written.includes("BULK")]).toEqual([true, false]);
  expect(moved.ledger.filter(({ fate }) => fate === "shortened")).toEqual([]);
});

test("a session past the size limit is refused", () => {
  const machine = tempMachine();
  const { id, path } = claudeSession(machine, [["user", "Hello"], answer("x".repeat(300_000))]);
  truncateSync(path, 5 * 2 ** 30);
  expect(carryonJson(machine, ["continue", id, "--in", "pi"]).error).toMatchObject({
    code: "too_large",
    message: expect.stringContaining("4 GB"),
  });
});

describe.skipIf(process.getuid?.() !== 0)("on a real disk", () => {
  /** Runs a script in a mount namespace of its own, where `carryon` is the command line. */
  function withMounts(machine, script) {
    const args = ["--mount", "sh", "-c", `carryon() { "${process.execPath}" "${CLI}" "$@"; }; ${script}`];
    return spawnSync("unshare", args, { cwd: machine.home, env: environmentOf(machine), encoding: "utf8" }).stdout;
  }

  test.each([
    [".codex", "ro", "read_only"],
    [".codex", "size=16k", "disk_full"],
    [".local", "ro", "read_only"],
    [".local", "size=16k", "disk_full"],
  ])("%s mounted %s gives %s, and no session", (folder, option, code) => {
    const machine = tempMachine();
    const { id } = claudeSession(machine, [["user", "Hello"], ...toolStep("a", output("A", 3000))]);
    for (const name of [".codex", ".local"]) mkdirSync(join(machine.home, name));
    const printed = withMounts(
      machine,
      `mount -t tmpfs -o ${option} none ${folder}; carryon continue ${id} --in codex --json; find .codex -type f`,
    );
    expect(JSON.parse(printed).error.code).toBe(code);
  });

  test.each([
    ["an archive", ".local", "sync"],
    ["an agent's database", ".local/share/opencode", "continue last --in opencode"],
    ["an export's folder", "shop", "export last --format markdown -o shop/session.md"],
  ])("%s on a read-only mount is not blamed on permissions", (_name, folder, command) => {
    const machine = tempMachine();
    const { id } = claudeSession(machine, [["user", "Hello"], answer("Hi.")]);
    carryon(machine, ["continue", id, "--in", "opencode"]);
    const mount = `mount --bind ${folder} ${folder}; mount -o remount,ro,bind ${folder}`;
    const printed = withMounts(machine, `${mount}; carryon ${command.replace("last", id)} --json`);
    expect(JSON.parse(printed).error.code).toBe("read_only");
  });

  test("a pointer works when nothing can be written", () => {
    const machine = tempMachine();
    const { id, path } = claudeSession(machine, [["user", "Hello"], ...toolStep("a", output("A", 500))]);
    const written = readFileSync(carryonJson(machine, ["continue", id, "--in", "pi", "--budget", "1000"]).path, "utf8");
    const [pointer] = /carryon show \w+ --event \w+/.exec(written);
    expect(
      withMounts(machine, `rm ${path}; mount --bind . "$HOME"; mount -o remount,ro,bind "$HOME"; cd /; ${pointer}`),
    ).toContain("A-MIDDLE");
  });
});
