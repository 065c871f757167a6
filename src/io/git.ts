import { spawnSync } from "node:child_process";
import { CarryonError } from "../log/errors.ts";
import { oneLine } from "../log/text.ts";
import type { Machine } from "./machine.ts";
import { findProgram } from "./programs.ts";
import { isTemporary } from "./temporary-files.ts";

export type GitVariables = Record<string, string | undefined>;

export interface GitOptions {
  env?: GitVariables;
  input?: string | Uint8Array;
  /** Settings for this command alone, as `NAME=VALUE`. */
  config?: string[];
}

const FIXED: GitVariables = {
  // Set inside git's own hooks, where they would point every command at that hook's repository and index.
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
  GIT_OPTIONAL_LOCKS: "0",
  // A partial clone would otherwise ask its server for any object that a session names.
  GIT_NO_LAZY_FETCH: "1",
};

/** The names in the output of a command that was given `-z`. */
export const splitAtNul = (output = ""): string[] => output.split("\0").filter(Boolean);

/** Runs git in one work tree. */
export class Git {
  readonly root: string;
  readonly #env: GitVariables;
  readonly #program: string | undefined;

  constructor(root: string, { env }: Pick<Machine, "env">) {
    this.root = root;
    this.#env = { ...env, ...FIXED };
    // By its name alone, Windows would prefer a git.exe in the work tree.
    this.#program = process.platform === "win32" ? findProgram("git", { env }) : "git";
  }

  /** For a command whose exit status is a part of its answer. */
  spawn(args: string[], { env, input, config = [] }: GitOptions = {}): { status: number; stdout: Buffer; why: string } {
    if (!this.#program) return { status: -1, stdout: Buffer.alloc(0), why: "git is not on the PATH" };
    const settings = ["core.fsmonitor=false", ...config].flatMap((setting) => ["-c", setting]);
    const options = { cwd: this.root, env: { ...this.#env, ...env }, input, maxBuffer: 2 ** 30, windowsHide: true };
    const { status, stdout, stderr, error } = spawnSync(this.#program, [...settings, ...args], options);
    const why = status === 0 ? "" : (error?.message ?? String(stderr.length > 0 ? stderr : stdout));
    return { status: status ?? -1, stdout: stdout ?? Buffer.alloc(0), why };
  }

  bytes(args: string[], options?: GitOptions): Buffer {
    const { status, stdout, why } = this.spawn(args, options);
    if (status === 0) return stdout;
    throw new CarryonError({
      code: "git_failed",
      message: `\`git ${args[0]}\` failed in ${this.root}: ${oneLine(why, 600)}`,
      remedy: "Put that right and run the command again. Your files were not changed.",
    });
  }

  run(args: string[], options?: GitOptions): string {
    return this.bytes(args, options).toString().replace(/\n$/, "");
  }

  /** For a question that may have no answer, such as the head of a repository with no commit. */
  tryRun(args: string[], options?: GitOptions): string | undefined {
    const { status, stdout } = this.spawn(args, options);
    return (status === 0 && stdout.toString().replace(/\n$/, "")) || undefined;
  }

  commitOf(name: string): string | undefined {
    return this.tryRun(["rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`]);
  }

  /** Undefined for a detached head. */
  branch(): string | undefined {
    return this.tryRun(["symbolic-ref", "--quiet", "--short", "HEAD"]);
  }

  /** The paths that differ from the head, and the new ones that git does not ignore, except our own drafts. */
  status(): { path: string; isUntracked: boolean }[] {
    const output = this.run(["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames"]);
    return splitAtNul(output)
      .map((entry) => ({ path: entry.slice(3), isUntracked: entry.startsWith("??") }))
      .filter(({ path, isUntracked }) => !(isUntracked && isTemporary(path)));
  }
}
