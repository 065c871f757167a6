import { copyFileSync, mkdirSync, utimesSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { GitState } from "../context/handoff/types.ts";
import { temporaryFolderIn } from "../io/temporary-files.ts";
import { Git, type GitVariables, splitAtNul } from "../io/git.ts";
import type { Machine } from "../io/machine.ts";
import { statOf } from "../io/read-files.ts";

const CHECKPOINT_REF = "refs/carryon/checkpoints";

const IDENTITY = ["AUTHOR", "COMMITTER"].flatMap((role) => [
  [`GIT_${role}_NAME`, "Carryon"] as const,
  [`GIT_${role}_EMAIL`, "carryon@localhost"] as const,
]);

/** One work tree. Only `snapshot` and `commit` write to it. */
export class Repository extends Git {
  /** Undefined where there is no repository, or no git. */
  static at(root: string, machine: Machine): Repository | undefined {
    const repository = new Repository(root, machine);
    return statOf(join(root, ".git")) && repository.tryRun(["rev-parse", "--git-dir"]) ? repository : undefined;
  }

  state(): GitState {
    return { branch: this.branch(), head: this.commitOf("HEAD"), changed: this.#changedPaths() };
  }

  #changedPaths(): string[] {
    try {
      return this.status().map(({ path }) => path);
    } catch {
      // A damaged index must not cost the user their handoff.
      return [];
    }
  }

  /** Runs `work` with every file that is not ignored staged in an index of our own. */
  #staged<Result>(keepsObjects: boolean, work: (variables: GitVariables) => Result): Result {
    const temporary = temporaryFolderIn(tmpdir());
    const scratch = temporary.path;
    const gitPath = (name: string): string => resolve(this.root, this.run(["rev-parse", "--git-path", name]));
    try {
      const copy = join(scratch, "index");
      const variables: GitVariables = { GIT_INDEX_FILE: copy };
      const index = gitPath("index");
      const stats = statOf(index);
      // Copying the index avoids hashing unchanged files. It keeps its time, which git uses to spot racy entries.
      if (stats) {
        copyFileSync(index, copy);
        utimesSync(copy, stats.atime, Math.floor(stats.mtimeMs / 1000));
      }
      if (!keepsObjects) {
        mkdirSync(join(scratch, "objects"));
        variables.GIT_ALTERNATE_OBJECT_DIRECTORIES = JSON.stringify(gitPath("objects"));
        variables.GIT_OBJECT_DIRECTORY = join(scratch, "objects");
      }
      this.run(["add", "--all"], { env: variables });
      return work(variables);
    } finally {
      temporary.remove();
    }
  }

  /** Commits the work tree under a ref of its own. The user's index, branch and files stay as they are. */
  snapshot(name: string, message: string): { ref: string; snapshot: string } {
    const tree = this.#staged(true, (variables) => this.run(["write-tree"], { env: variables }));
    const head = this.commitOf("HEAD");
    const args = ["commit-tree", "--no-gpg-sign", ...(head ? ["-p", head] : []), "-m", message, tree];
    const snapshot = this.run(args, { env: Object.fromEntries(IDENTITY) });
    const ref = `${CHECKPOINT_REF}/${name}`;
    this.run(["update-ref", ref, snapshot]);
    return { ref, snapshot };
  }

  /** The paths whose content is not what it is in that commit. Undefined if the commit is gone. */
  changedSince(name: string): string[] | undefined {
    const commit = this.commitOf(name);
    if (commit === undefined) return undefined;
    const args = ["diff-index", "--cached", "--name-only", "-z", "--no-renames", commit];
    return splitAtNul(this.#staged(false, (variables) => this.run(args, { env: variables })));
  }

  /** The paths that differ between a commit and the head. */
  committedSince(commit: string): string[] {
    return splitAtNul(this.tryRun(["diff-tree", "-r", "--name-only", "-z", "--no-renames", commit, "HEAD"]));
  }

  /** An ordinary commit of everything, with the user's identity and hooks. Undefined when nothing has changed. */
  commit(message: string): string | undefined {
    if (this.state().changed.length === 0) return undefined;
    const staged = this.run(["write-tree"]);
    this.run(["add", "--all"]);
    try {
      this.run(["commit", "--quiet", "-m", message]);
    } catch (error) {
      this.tryRun(["read-tree", staged]);
      throw error;
    }
    return this.commitOf("HEAD");
  }
}
