// Installs what is missing and builds what is stale. `npm start`, `npm test` and `prepare` all begin here.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const readJson = (path) => JSON.parse(readFileSync(join(root, path), "utf8"));
const changedAt = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

function run(command, args, options = {}) {
  // Standard output belongs to the command that follows, which may be printing JSON.
  const { status } = spawnSync(command, args, { cwd: root, stdio: ["ignore", 2, 2], ...options });
  if (status !== 0) process.exit(status ?? 1);
}

function isInstalled() {
  const { dependencies, devDependencies } = readJson("package.json");
  const { packages } = readJson("package-lock.json");
  return Object.keys({ ...dependencies, ...devDependencies }).every((name) => {
    const folder = `node_modules/${name}`;
    return (
      existsSync(join(root, folder, "package.json")) &&
      readJson(`${folder}/package.json`).version === packages[folder]?.version
    );
  });
}

function install() {
  // A global install from git runs `prepare` with these set, which would send our own tools to the global folder.
  // npm refuses `--allow-scripts` in any other install.
  const inherited = /^npm_config_(global|prefix|location|dry_run|install_links|allow_scripts)$/i;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !inherited.test(name)));
  const args = ["ci", "--global=false", "--include=dev", "--ignore-scripts", "--loglevel=error"];
  run("npm", args, { env, shell: process.platform === "win32" });
}

function newestInput() {
  const folders = ["src", "web", "scripts", "examples"].filter((folder) => existsSync(join(root, folder)));
  const files = folders.flatMap((folder) =>
    readdirSync(join(root, folder), { recursive: true }).map((name) => join(folder, name)),
  );
  return Math.max(...["package.json", "package-lock.json", ...files].map(changedAt));
}

if (!isInstalled()) install();
// Tests import the generated model catalogue from src/, so a fresh dist/ is not enough.
const hasCatalogue = existsSync(join(root, "src/context/models/table.generated.js"));
if (!hasCatalogue || changedAt("dist/THIRD-PARTY-LICENSES.txt") < newestInput())
  run(process.execPath, ["scripts/build.mjs"]);
// Only a package needs the library's types, and they take longer than all the rest.
if (process.argv.includes("--types") && !existsSync(join(root, "dist/types"))) {
  run(process.execPath, ["node_modules/typescript/bin/tsc", "--project", "tsconfig.types.json"]);
}
