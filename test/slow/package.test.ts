import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { brokenLinksIn } from "../docs/links.ts";
import { answer, claudeSession } from "../move/support.ts";
import { environmentOf } from "../support/cli.ts";
import { tempFolder, tempMachine } from "../support/home.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

// Left in place, what `npm run` exports would point the inner npm back at this checkout.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_(local_)?prefix)/.test(name)),
);
const npm = (cwd, ...args) =>
  execFileSync("npm", [...args, "--loglevel=error", "--prefer-offline"], { cwd, env, encoding: "utf8" });

/** Installs as a user does, and returns the packages that npm warns of. */
function installGlobally(cwd, prefix, ...args) {
  const words = ["install", "--global", "--prefix", prefix, "--prefer-offline", ...args];
  const { status, stderr } = spawnSync("npm", words, { cwd, env, encoding: "utf8" });
  expect(status, stderr).toBe(0);
  return stderr.match(/(?<=warn (install-scripts|deprecated) +)\S+@.*/g) ?? [];
}

function expectToMove(prefix) {
  const machine = tempMachine();
  const { id } = claudeSession(machine, [["user", "Fix the cart."], answer("Fixed.")]);
  const run = (...args) =>
    JSON.parse(
      execFileSync(join(prefix, "bin/carryon"), [...args, "--json"], {
        env: environmentOf(machine),
        encoding: "utf8",
        stdio: "pipe",
      }),
    );
  const moved = run("continue", id, "--in", "codex");
  expect(JSON.stringify(run("show", moved.id).events)).toContain("Fix the cart.");
  expect(run("search", "cart").hits).not.toEqual([]);
}

test("the packed package holds the build, the manual and the example, and all three work", () => {
  const [folder, prefix] = [tempFolder(), tempFolder()];
  const [{ filename, files }] = JSON.parse(npm(ROOT, "pack", "--json", "--pack-destination", folder));
  expect(files.map(({ path }) => path).filter((path) => !/^(dist|docs|examples)\//.test(path))).toEqual([
    "CHANGELOG.md",
    "CONTRIBUTING.md",
    "LICENSE",
    "README.md",
    "package.json",
  ]);
  expect(installGlobally(folder, prefix, `./${filename}`)).toEqual([]);
  expect(readFileSync(join(ROOT, "package.json"), "utf8")).toContain('"prepare"');
  expectToMove(prefix);
  const installed = join(prefix, "lib/node_modules/carryon");
  expect(readdirSync(join(installed, "dist/types"))).toContain("index.d.ts");
  const pages = files.map(({ path }) => path).filter((path) => path.endsWith(".md"));
  expect(pages).toContain("docs/threat-model.md");
  expect(pages.flatMap((page) => brokenLinksIn(join(installed, page)))).toEqual([]);

  const options = { env: environmentOf(tempMachine()), encoding: "utf8" };
  const [, manual] = /^The manual: (.+)$/m.exec(execFileSync(join(prefix, "bin/carryon"), ["--help"], options));
  expect([manual, existsSync(join(installed, "docs/moving.md"))]).toEqual([join(installed, "README.md"), true]);
  const story = execFileSync(process.execPath, [join(installed, "examples/support-case/main.mjs")], options);
  expect(story).toContain("WhatsApp");
});

test("installed from a git URL as the README says, it draws no warning and moves a session", () => {
  const prefix = tempFolder();
  const [, words] = /^npm install -g ([^#\n]+)/m.exec(readFileSync(join(ROOT, "README.md"), "utf8"));
  const args = words
    .trim()
    .split(" ")
    .map((word) => word.replace("URL", pathToFileURL(ROOT).href));
  expect(installGlobally(tempFolder(), prefix, ...args)).toEqual([]);
  expectToMove(prefix);
});
