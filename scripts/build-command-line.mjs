// Builds the command line for a quick start: `carryon.cjs`, the chunks in `cli/` that it loads as a command needs them,
// and V8's compiled form of each. Rolldown makes them, because esbuild cannot split CommonJS.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { build } from "rolldown";

/** Few runs need these, but the code that does cannot wait for an `import()`. They load at their first use. */
const DEFERRED_CHUNKS = {
  acorn: /node_modules[\\/]acorn[\\/]/,
  fzstd: /node_modules[\\/]fzstd[\\/]/,
  jsonc: /node_modules[\\/]jsonc-parser[\\/]/,
  toml: /node_modules[\\/]smol-toml[\\/]/,
  secretlint: /node_modules[\\/]@secretlint[\\/]/,
  "model-table": /table\.generated\.js$/,
};
const DEFERRED_BUILTINS = [
  "child_process",
  "fs/promises",
  "querystring",
  "timers/promises",
  "v8",
  "worker_threads",
  "zlib",
];

/** Each holds its files with all that they import, less what an earlier one holds. The rest is split by its users. */
const SHARED_CHUNKS = {
  start: /src[\\/]cli[\\/]program\.ts$/,
  sessions: /src[\\/](cli[\\/]commands[\\/]list|archive[\\/]sync[\\/]sync|sessions[\\/]save-source)\.ts$/,
  move: /src[\\/]move[\\/](plan|execute)\.ts$/,
};

const isDeferred = (name) =>
  Object.keys(DEFERRED_CHUNKS).some((chunk) => name.startsWith(`./${chunk}.`)) ||
  DEFERRED_BUILTINS.some((builtin) => name === `node:${builtin}`);

/** An import becomes a variable whose properties are read where they are used. Now the first read loads the module. */
const deferImports = (code) =>
  code.replace(/(?<== )require\("([^"]+)"\)(?=[,;])/g, (call, name) =>
    isDeferred(name) ? `new Proxy({}, { get: (_, key) => ${call}[key] })` : call,
  );

/** To resolve a name from `imports` in package.json, Node first loads its whole ES module loader. */
const withSqlitePath = (code) => code.replace('"#sqlite"', '"./sqlite/lib/index.cjs"');

/** The launcher reads a chunk a byte a character, which is quickest. */
const asAscii = (code) =>
  code.replace(/[^\0-\x7f]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** Returns the paths of the files that it bundled. */
export async function buildCommandLine(root, outdir, { version, external }) {
  const { output } = await build({
    cwd: root,
    input: { main: "src/cli/main.ts" },
    platform: "node",
    resolve: { mainFields: ["module", "main"] },
    external: (name) => external.some((each) => name === each || name.startsWith(`${each}/`)),
    transform: { target: "node20.19", define: { "import.meta.url": "__programUrl" } },
    // Else the model table is copied out of its chunk, into one that every command loads.
    optimization: { inlineConst: false },
    plugins: [{ name: "quick-imports", renderChunk: (code) => withSqlitePath(deferImports(code)) }],
    logLevel: "warn",
    output: {
      dir: join(outdir, "cli"),
      format: "cjs",
      strict: true,
      dynamicImportInCjs: false,
      entryFileNames: "[name].cjs",
      // A server that outlives an upgrade must not load a chunk of the new version.
      chunkFileNames: "[name].[hash].cjs",
      hashCharacters: "hex",
      comments: false,
      // Stack traces keep the names of functions.
      minify: { compress: { keepNames: { function: true, class: true } }, mangle: { keepNames: true } },
      codeSplitting: {
        groups: Object.entries({ ...DEFERRED_CHUNKS, ...SHARED_CHUNKS }).map(([name, test]) => ({ name, test })),
      },
    },
  });
  for (const { fileName, code } of output) writeFileSync(join(outdir, "cli", fileName), asAscii(code));
  const launcher = readFileSync(join(root, "scripts/launcher.cjs"), "utf8").replace("%VERSION%", version);
  writeFileSync(join(outdir, "carryon.cjs"), launcher, { mode: 0o755 });
  return output.flatMap(({ moduleIds }) => moduleIds.map((id) => relative(root, id).replaceAll("\\", "/")));
}

/** V8 compiles a function when it first runs, so the caches are made by running the common commands on the example. */
export function warmCache(outdir) {
  const home = mkdtempSync(join(tmpdir(), "carryon-build-"));
  const run = (args, input) => {
    const env = { HOME: home, USERPROFILE: home, CARRYON_BUILD_CACHE: "1" };
    return spawnSync(process.execPath, [join(outdir, "carryon.cjs"), ...args], { cwd: home, env, input }).stdout;
  };
  const move = (session, agent, ...flags) => run(["continue", session, "--in", agent, "--cwd", home, ...flags]);
  move(join(outdir, "example-session.jsonl"), "codex", "--budget", "1000");
  const { id, path } = JSON.parse(move("last", "claude-code", "--json"));
  run(["list"]);
  move(id, "codex");
  for (const event of ["Stop", "SessionStart"]) {
    const call = { hook_event_name: event, session_id: id, transcript_path: path, cwd: home, source: "compact" };
    run(["hook", "claude-code"], JSON.stringify(call));
  }
  for (const args of [["sync"], ["list"], ["search", "rolls"], ["show", "last"]]) run(args);
  rmSync(home, { recursive: true, force: true });
}
