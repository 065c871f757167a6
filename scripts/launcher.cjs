#!/usr/bin/env node
// Starts the command line from V8's compiled form of its chunks. Compiling would take a third of a small move.
const { existsSync, mkdirSync, readFileSync, writeFileSync } = require("node:fs");
const Module = require("node:module");
const { pathToFileURL } = require("node:url");
const { Script } = require("node:vm");

const chunks = `${__dirname}/cli`;
const caches = `${chunks}/v8-${process.versions.v8}-${process.arch}`;
const isBuilding = process.env.CARRYON_BUILD_CACHE !== undefined;
const modules = new Map();

function requireCompiled(name) {
  if (!name.startsWith("./")) return require(name);
  if (modules.has(name)) return modules.get(name).exports;
  const [filename, cache] = [chunks + name.slice(1), `${caches + name.slice(1)}.cache`];
  if (!existsSync(filename)) throw new Error("it was upgraded or removed while this command ran. Start it again.");
  const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
  const script = new Script(Module.wrap(readFileSync(filename, "latin1")), { filename, cachedData });
  if (isBuilding) process.on("exit", () => writeFileSync(cache, script.createCachedData()));
  const chunk = { exports: {} };
  modules.set(name, chunk);
  script.runInThisContext()(chunk.exports, requireCompiled, chunk, filename, chunks);
  return chunk.exports;
}

if (process.argv.length === 3 && process.argv[2] === "--version") {
  // Scripts and prompts ask this often, and it needs no chunk. The build fills it in.
  process.stdout.write("%VERSION%\n");
} else {
  // What the chunks have for `import.meta.url`, so that they find the workers and other files beside this one.
  globalThis.__programUrl = pathToFileURL(__filename).href;
  if (isBuilding) {
    mkdirSync(caches, { recursive: true });
    // V8 refuses a cache that was written under other flags.
    require("node:v8").setFlagsFromString = () => {};
  }
  if (existsSync(caches)) requireCompiled("./main.cjs");
  else {
    // The package was built on another Node. From version 22 on, Node can keep such a cache itself.
    Module.enableCompileCache?.();
    require(`${chunks}/main.cjs`);
  }
}
