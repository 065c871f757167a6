// A throwaway Windows under Wine, with no network, on which the packed product is installed.
import { execFileSync, spawnSync } from "node:child_process";
import {
  closeSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, win32 } from "node:path";
import { CHECKOUT, isRoot, SYSTEM_PATH } from "../agents/harness/kit.ts";

const KIT = join(CHECKOUT, ".cache/wine");
export const hasWine = existsSync(join(KIT, "ready"));

export const HOME = "C:\\users\\dev";
export const PROJECT = `${HOME}\\Work\\Café Shop`;
export const NODE = "C:\\Program Files\\nodejs\\node.exe";
/** npm's global folder. Its dot and its space are those of a user's name. */
export const NPM = "C:\\Tools\\ana.lee npm";
export const SCRIPT = `${NPM}\\node_modules\\carryon\\dist\\carryon.cjs`;

const NO_NETWORK = isRoot ? ["--net"] : ["--user", "--map-current-user", "--net"];
const RUN_LIMIT_MS = 180_000;

interface RunOptions {
  cwd?: string;
  env?: Record<string, string>;
  stdin?: string;
}

export class Windows {
  readonly #box = mkdtempSync(join(tmpdir(), "carryon-wine-"));
  readonly #env = {
    PATH: SYSTEM_PATH,
    HOME: this.#box,
    USER: "dev",
    LANG: "C.UTF-8",
    WINEPREFIX: this.#box,
    WINEDEBUG: "-all",
    WINEPATH: `${NPM};${win32.dirname(NODE)}`,
  };

  constructor() {
    if (!hasWine) throw new Error("Wine is not set up. Run .ci/install/wine.sh.");
    for (const name of ["system.reg", "user.reg", "userdef.reg", ".update-timestamp", "dosdevices"])
      cpSync(join(KIT, "prefix", name), join(this.#box, name), { recursive: true, verbatimSymlinks: true });
    for (const folder of [PROJECT, `${HOME}\\Temp`, `${NPM}\\node_modules`, "C:\\Program Files"])
      mkdirSync(this.outside(folder), { recursive: true });
    symlinkSync(join(KIT, "prefix/drive_c/windows"), this.outside("C:\\windows"));
    cpSync(join(KIT, "node"), this.outside(win32.dirname(NODE)), { recursive: true });
    // Wine takes seconds to start, so its server stays for all the commands. It ends by itself if the test is killed.
    execFileSync("unshare", [...NO_NETWORK, "wineserver", "--persistent=120"], { env: this.#env, stdio: "ignore" });
  }

  /** Where a path on drive C, absolute or from the home, really is. Its case must be the disk's. */
  outside(path: string) {
    return join(this.#box, "drive_c", ...win32.resolve(HOME, path).split("\\").slice(1));
  }

  read(path: string) {
    return readFileSync(this.outside(path), "utf8");
  }

  write(path: string, text: string) {
    mkdirSync(dirname(this.outside(path)), { recursive: true });
    writeFileSync(this.outside(path), text);
  }

  /** Linux's npm fetches the dependencies, since Wine has no network, and Windows' npm makes the commands. */
  install() {
    // Left in place, what `npm run` exports would point the inner npm back at this checkout.
    const env = Object.fromEntries(
      Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_(local_)?prefix)/.test(name)),
    );
    const npm = (cwd, ...args) => execFileSync("npm", [...args, "--loglevel=error"], { cwd, env, encoding: "utf8" });
    const [{ filename }] = JSON.parse(npm(CHECKOUT, "pack", "--json", "--pack-destination", this.#box));
    const staged = join(this.#box, "staged");
    npm(this.#box, "install", "--global", "--prefix", staged, "--os=win32", "--prefer-offline", `./${filename}`);
    renameSync(join(staged, "lib/node_modules/carryon"), this.outside(`${NPM}\\node_modules\\carryon`));
    const cli = `${win32.dirname(NODE)}\\node_modules\\npm\\bin\\npm-cli.js`;
    const linked = this.run([NODE, cli, "rebuild", "--global", "--prefix", NPM, "--no-update-notifier"]);
    // npm's batch files jump to a missing label to silence a prompt of cmd's. Wine's cmd stops there.
    for (const name of readdirSync(this.outside(NPM)).filter((file) => file.endsWith(".cmd")))
      this.write(`${NPM}/${name}`, this.read(`${NPM}/${name}`).replace(/^endLocal & goto .* title %COMSPEC% & /m, ""));
    return linked;
  }

  run(command: string[], { cwd = PROJECT, env, stdin = "" }: RunOptions = {}) {
    // Node for Windows cannot use a Unix pipe.
    const files = ["stdin", "stdout", "stderr"].map((name) => join(this.#box, name));
    for (const file of files) rmSync(file, { force: true });
    writeFileSync(files[0], stdin);
    const stdio = files.map((file, index) => openSync(file, index === 0 ? "r" : "w"));
    const options = { cwd: this.outside(cwd), env: { ...this.#env, ...env }, stdio, timeout: RUN_LIMIT_MS };
    const { status } = spawnSync("unshare", [...NO_NETWORK, "wine", ...command], options);
    stdio.forEach(closeSync);
    return { status, stdout: readFileSync(files[1], "utf8"), stderr: readFileSync(files[2], "utf8") };
  }

  /** Runs a line in cmd as Node's `shell` option does, which is how agents run a hook. */
  shell(line: string, options?: RunOptions) {
    const script =
      'process.exitCode = child_process.spawnSync(process.argv[1], { shell: true, stdio: "inherit" }).status';
    return this.run([NODE, "-e", script, line], options);
  }

  close() {
    for (const flag of ["--kill", "--wait"]) spawnSync("wineserver", [flag], { env: this.#env });
    if (process.env.CARRYON_KEEP_HOMES) console.log(`Kept ${this.#box}`);
    else rmSync(this.#box, { recursive: true, force: true });
  }
}
