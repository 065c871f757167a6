// Bundles the command line, its workers and the library into one folder: `node scripts/build.mjs [FOLDER]`.
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { buildCatalogue, CATALOGUE_SOURCES } from "./build-catalogue.mjs";
import { buildCommandLine, warmCache } from "./build-command-line.mjs";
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
function licences(inputs) {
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

buildCatalogue();
if (existsSync(join(outdir, "carryon.cjs"))) rmSync(outdir, { recursive: true });
const [commandLineInputs, ...results] = await Promise.all([
  buildCommandLine(root, outdir, { version: manifest.version, external: common.external }),
  buildModules(),
  buildSqlite(),
  buildWeb(join(outdir, "web")),
]);
cpSync(join(root, "examples/claude-code-session.jsonl"), join(outdir, "example-session.jsonl"));
cpSync(join(root, "src/formats/agents/gemini-cli/gemini-unattended.toml"), join(outdir, "gemini-unattended.toml"));
await build({
  ...common,
  entryPoints: {
    "pi-ask-first": "src/formats/agents/pi/ask-first-extension.ts",
    "gemini-wait": "src/formats/agents/gemini-cli/wait-for-history.ts",
  },
  outExtension: { ".js": ".mjs" },
  format: "esm",
});
warmCache(outdir);
const inputs = [...commandLineInputs, ...results.flatMap(({ metafile }) => Object.keys(metafile.inputs))];
writeFileSync(join(outdir, "THIRD-PARTY-LICENSES.txt"), licences(inputs).join(`\n${"-".repeat(80)}\n`));
