import { spawnSync } from "node:child_process";
import { cpSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { claudeSession } from "../move/support.ts";
import { CLI, environmentOf } from "../support/cli.ts";
import { tempFolder, tempMachine } from "../support/home.ts";

/** A copy of the built command line without some of the files in its folder of chunks. */
function builtWithout(names: RegExp) {
  const folder = tempFolder();
  for (const name of ["carryon.cjs", "cli", "sqlite"]) {
    const filter = (path) =>
      !path.includes("prebuilds") || path.endsWith("prebuilds") || path.includes(process.platform);
    cpSync(join(dirname(CLI), name), join(folder, name), { recursive: true, filter });
  }
  writeFileSync(join(folder, "package.json"), "{}");
  const removed = readdirSync(join(folder, "cli")).filter((name) => names.test(name));
  expect(removed).not.toEqual([]);
  for (const name of removed) rmSync(join(folder, "cli", name), { recursive: true });
  const machine = tempMachine();
  claudeSession(machine, [["user", "Fix the cart."]]);
  const options = { cwd: machine.cwd, env: environmentOf(machine), encoding: "utf8" } as const;
  return (...args: string[]) => spawnSync(process.execPath, [join(folder, "carryon.cjs"), ...args], options);
}

test("a list and a search load no large library, and a chunk that an upgrade removed is named as the cause", () => {
  const run = builtWithout(/^(acorn|fzstd|jsonc|toml|secretlint|model-table|continue|mcp)\./);
  expect(run("list").stdout).toContain("Fix the cart.");
  expect(run("search", "cart").stdout).toContain("Fix the cart.");
  expect(run("continue", "--in", "codex").stderr).toContain("upgraded or removed while this command ran");
});

test("a package that was built on another Node runs without its compiled form", () => {
  const { status, stdout } = builtWithout(/^v8-/)("continue", "--in", "codex", "--json");
  expect([status, JSON.parse(stdout).agent]).toEqual([0, "codex"]);
});
