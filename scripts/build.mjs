// Bundles the command line, its workers and the library into one folder: `node scripts/build.mjs [FOLDER]`.
import { spawnSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { buildCatalogue, CATALOGUE_SOURCES } from "./build-catalogue.mjs";
import { buildWeb } from "./build-web.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
const outdir = resolve(process.argv[2] ?? join(root, "dist"));
const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const sources = readdirSync(join(root, "src"), { recursive: true }).map((path) => `src/${path.replaceAll("\\", "/")}`);

const common = {
  absWorkingDir: root,
  outdir,
  bundle: true,
  platform: "node",
  target: "node20.19",
  mainFields: ["module", "main"],
  metafile: true,
  logLevel: "warning",
  // What a move needs is a development dependency and is inlined, because each import from node_modules costs
  // milliseconds at every start.
  external: Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies, ...manifest.optionalDependencies }),
};

const entries = (pattern, name) =>
  Object.fromEntries(sources.filter((path) => pattern.test(path)).map((path) => [name(path), path]));

/** One script, as the launcher's cache needs. A command's modules are still evaluated only when it runs. */
const buildCommandLine = () =>
  build({
    ...common,
    entryPoints: { cli: "src/cli/main.ts" },
    outExtension: { ".js": ".cjs" },
    format: "cjs",
    minifyWhitespace: true,
    minifySyntax: true,
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "__bundleUrl" },
    banner: { js: '"use strict";const __bundleUrl=require("node:url").pathToFileURL(__filename).href;' },
  });

const buildModules = () =>
  build({
    ...common,
    entryPoints: {
      ...entries(/^src\/(frameworks\/[^/]+\/)?index\.ts$/, (path) => path.split("/")[2] ?? "index"),
      ...entries(/\.worker\.ts$/, (path) => basename(path, ".ts")),
    },
    format: "esm",
    splitting: true,
    chunkNames: "lib-[hash]",
    banner: {
      js: 'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);',
    },
  });

/**
 * The SQLite driver for Node before 24, with its prebuilt binaries. As a dependency it would bring an install script,
 * which has nothing to do and makes npm warn.
 */
function buildSqlite() {
  const driver = join(root, "node_modules/@photostructure/sqlite");
  cpSync(join(driver, "prebuilds"), join(outdir, "sqlite/prebuilds"), { recursive: true });
  const entryPoints = { "sqlite/lib/index": join(driver, "dist/index.cjs") };
  return build({ ...common, entryPoints, outExtension: { ".js": ".cjs" }, format: "cjs" });
}

/** The licences of the packages that were inlined, or whose data was. */
function licences(results) {
  const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  for (const name of CATALOGUE_SOURCES) folders.add(`node_modules/${name}`);
  return [...folders]
    .sort((a, b) => a.localeCompare(b))
    .map((folder) => {
      const { name, license } = JSON.parse(readFileSync(join(root, folder, "package.json"), "utf8"));
      const file = readdirSync(join(root, folder)).find((entry) => /^licen[cs]e/i.test(entry));
      return `${name}\n\n${file ? readFileSync(join(root, folder, file), "utf8") : license}`;
    });
}

/** V8 compiles a function when it first runs, so the cache is made by running the common commands on the example. */
function warmCache(program) {
  const home = mkdtempSync(join(tmpdir(), "carryon-build-"));
  const move = (session, agent) => ["continue", session, "--in", agent, "--cwd", home, "--budget", "1000"];
  const example = join(outdir, "example-session.jsonl");
  const runs = [move(example, "codex"), move("last", "claude-code"), ["list"], ["sync"], ["search", "rolls"]];
  for (const args of runs) {
    const env = { HOME: home, USERPROFILE: home, CARRYON_BUILD_CACHE: "1" };
    spawnSync(process.execPath, [program, ...args], { cwd: home, env, stdio: "ignore" });
  }
  rmSync(home, { recursive: true, force: true });
}

buildCatalogue();
if (existsSync(join(outdir, "cli.cjs"))) rmSync(outdir, { recursive: true });
const results = await Promise.all([buildCommandLine(), buildModules(), buildSqlite(), buildWeb(join(outdir, "web"))]);

// The launcher reads the bundle a byte a character. esbuild escapes strings, but not regular expressions.
const script = readFileSync(join(outdir, "cli.cjs"), "utf8");
writeFileSync(
  join(outdir, "cli.cjs"),
  script.replace(/[^\0-\x7f]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
);
const program = join(outdir, "carryon.cjs");
writeFileSync(program, readFileSync(join(root, "scripts/launcher.cjs"), "utf8").replace("%VERSION%", manifest.version));
chmodSync(program, 0o755);
cpSync(join(root, "examples/claude-code-session.jsonl"), join(outdir, "example-session.jsonl"));
cpSync(join(root, "src/formats/agents/gemini-cli/gemini-unattended.toml"), join(outdir, "gemini-unattended.toml"));
await build({
  ...common,
  entryPoints: { "pi-ask-first": "src/formats/agents/pi/ask-first-extension.ts" },
  outExtension: { ".js": ".mjs" },
  format: "esm",
});
warmCache(program);
writeFileSync(join(outdir, "THIRD-PARTY-LICENSES.txt"), licences(results).join(`\n${"-".repeat(80)}\n`));
