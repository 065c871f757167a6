import { spawnSync } from "node:child_process";
import { cpSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { claudeSession } from "../move/support.ts";
import { CLI, environmentOf } from "../support/cli.ts";
import { tempFolder, tempMachine } from "../support/home.ts";

/** A copy of the built command line without some of the files in its folder of chunks. */
function builtWithout(names: RegExp, folder = tempFolder(), env = {}) {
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
  const options = { cwd: machine.cwd, env: { ...environmentOf(machine), ...env }, encoding: "utf8" } as const;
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

// In a process of its own, since V8 refuses every cache under the test runner's flags.
const ACCEPTED = `
  const { readdirSync, readFileSync } = require("fs");
  const caches = readdirSync(".").find((name) => name.startsWith("v8-"));
  for (const name of readdirSync(caches)) {
    const code = require("module").wrap(readFileSync(name.replace(/\\.cache$/, ""), "latin1"));
    console.log(!new (require("vm").Script)(code, { cachedData: readFileSync(caches + "/" + name) }).cachedDataRejected);
  }`;

test("V8 accepts the caches that the build's list writes, so what earlier runs compiled is kept", () => {
  const folder = tempFolder();
  expect(builtWithout(/^v8-/, folder, { CARRYON_BUILD_CACHE: "1" })("list").stdout).toContain("Fix the cart.");
  const { stdout } = spawnSync(process.execPath, ["-e", ACCEPTED], {
    cwd: join(folder, "cli"),
    env: {},
    encoding: "utf8",
  });
  expect(stdout).toMatch(/^(true\n){3,}$/);
});
