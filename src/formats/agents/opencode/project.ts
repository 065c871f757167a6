import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { join, parse, relative, resolve } from "node:path";
import { findProgram } from "../../../io/programs.ts";
import { readText } from "../../../io/read-files.ts";
import type { Installation } from "./app.ts";

/** The project that OpenCode files a folder's sessions under. Its picker shows the current project's alone. */
export interface OpenCodeProject {
  id: string;
  worktree: string;
  vcs: "git" | null;
  /** The folder, relative to the work tree. */
  path: string;
}

const GIT_TIMEOUT_MS = 10_000;

/** `host/owner/name`, however the remote is spelled. Undefined for a local one. */
function remoteName(remote: string): string | undefined {
  const url = URL.canParse(remote) ? new URL(remote) : undefined;
  const [, host, path] = url
    ? [remote, url.hostname, url.pathname]
    : (/^(?:[^@/:]+@)?([^/:]+):(.+)$/.exec(remote) ?? []);
  const name = path?.replace(/^\/+/, "").replace(/(\.git)?(?<!\/)\/*$/, "");
  return host && name && url?.protocol !== "file:" ? `${host.toLowerCase()}/${name}` : undefined;
}

export function projectOf(cwd: string, machine: Installation): OpenCodeProject {
  const program = findProgram("git", machine);
  const git = (...args: string[]): string[] => {
    const run =
      program && spawnSync(program, args, { cwd, env: machine.env, encoding: "utf8", timeout: GIT_TIMEOUT_MS });
    return run && run.status === 0 ? run.stdout.split(/\r?\n/).filter(Boolean) : [];
  };
  const pathFrom = (folder: string): string => relative(folder, cwd).replaceAll("\\", "/");
  const [worktree, common] = git("rev-parse", "--show-toplevel", "--git-common-dir");
  if (!worktree || !common) return { id: "global", worktree: "/", vcs: null, path: pathFrom(parse(cwd).root) };
  const remote = remoteName(git("remote", "get-url", "origin")[0] ?? "");
  const id =
    (remote && createHash("sha1").update(`git-remote:${remote}`).digest("hex")) ||
    readText(join(resolve(cwd, common), machine.app.name))?.trim() ||
    git("rev-list", "--max-parents=0", "HEAD").sort()[0] ||
    "global";
  return { id, worktree, vcs: "git", path: pathFrom(worktree) };
}
