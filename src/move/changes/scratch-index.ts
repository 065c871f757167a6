import { mkdirSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { type Git, type GitOptions, splitAtNul } from "../../io/git.ts";
import { temporaryFolderIn } from "../../io/temporary-files.ts";

/** A file as git knows it: `100644`, `100755` or `120000` for a link, and the id of its content. */
export interface GitIndexEntry {
  mode: string;
  blob: string;
}

export const LINK = "120000";
export const SUBMODULE = "160000";

export const isSameEntry = (a?: GitIndexEntry, b?: GitIndexEntry): boolean =>
  a?.mode === b?.mode && a?.blob === b?.blob;

const CONFIG = [
  // A split index would leave its shared part in the user's repository.
  "core.splitIndex=false",
  "core.sparseCheckout=false",
  "core.safecrlf=false",
  // Git then refuses every spelling of `.git` that some file system accepts.
  "core.protectHFS=true",
  "core.protectNTFS=true",
  // Git LFS would put a pointer in the place of content that no other machine has.
  "filter.lfs.clean=",
  "filter.lfs.smudge=",
  "filter.lfs.process=",
  "filter.lfs.required=false",
];

export const joinWithNul = (items: Iterable<string>): string => [...items].map((item) => `${item}\0`).join("");

/** An index and an object store in a temporary folder, so that git's plumbing changes nothing in the repository. */
export class ScratchIndex {
  readonly #git: Git;
  readonly #folder: string;
  readonly #options: GitOptions;
  #files = 0;

  private constructor(git: Git, folder: string) {
    this.#git = git;
    this.#folder = folder;
    mkdirSync(join(folder, "objects"));
    const objects = resolve(git.root, git.run(["rev-parse", "--git-path", "objects"]));
    const env = {
      GIT_INDEX_FILE: join(folder, "index"),
      GIT_OBJECT_DIRECTORY: join(folder, "objects"),
      GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objects),
    };
    this.#options = { env, config: CONFIG };
  }

  static use<Result>(git: Git, work: (index: ScratchIndex) => Result): Result {
    const temporary = temporaryFolderIn(tmpdir());
    const folder = temporary.path;
    try {
      return work(new ScratchIndex(git, folder));
    } finally {
      temporary.remove();
    }
  }

  run(args: string[], input?: string): Buffer {
    return this.#git.bytes(args, { ...this.#options, input });
  }

  /** Makes the index hold a commit's files, or none, and returns them. */
  readCommit(commit: string | undefined): Map<string, GitIndexEntry> {
    this.run(["read-tree", commit ?? "--empty"]);
    return this.entries();
  }

  /** Takes these paths as they are in the work tree, with git's conversion of line endings. Returns all entries. */
  readWorkTree(present: string[], absent: string[]): Map<string, GitIndexEntry> {
    this.run(["update-index", "--force-remove", "-z", "--stdin"], joinWithNul(absent));
    this.run(["update-index", "--add", "--replace", "-z", "--stdin"], joinWithNul(present));
    return this.entries();
  }

  entries(): Map<string, GitIndexEntry> {
    const entries = new Map<string, GitIndexEntry>();
    for (const line of splitAtNul(this.run(["ls-files", "--stage", "-z"]).toString())) {
      const tab = line.indexOf("\t");
      const [mode = "", blob = ""] = line.slice(0, tab).split(" ");
      entries.set(line.slice(tab + 1), { mode, blob });
    }
    return entries;
  }

  /** An entry that is undefined removes its path. Git passes over a path that it does not allow. */
  setEntries(entries: [path: string, entry: GitIndexEntry | undefined][]): void {
    const removed = entries.flatMap(([path, entry]) => (entry ? [] : path));
    const lines = entries.flatMap(([path, entry]) => (entry ? `${entry.mode} ${entry.blob}\t${path}` : []));
    this.run(["update-index", "--force-remove", "-z", "--stdin"], joinWithNul(removed));
    this.run(["update-index", "--replace", "-z", "--index-info"], joinWithNul(lines));
  }

  /** By id. One that the repository lacks is left out. */
  readBlobs(ids: string[]): Map<string, Buffer> {
    const output = this.run(["cat-file", "--batch"], ids.map((id) => `${id}\n`).join(""));
    const blobs = new Map<string, Buffer>();
    for (let at = 0; at < output.length; ) {
      const start = output.indexOf("\n", at) + 1;
      const [id = "", , size] = output.toString("latin1", at, start - 1).split(" ");
      if (size !== undefined) blobs.set(id, output.subarray(start, start + Number(size)));
      at = size === undefined ? start : start + Number(size) + 1;
    }
    return blobs;
  }

  /** Returns their ids, in order. */
  writeBlobs(contents: Uint8Array[]): string[] {
    const paths = contents.map((content) => `${JSON.stringify(this.#file(content))}\n`).join("");
    return this.run(["hash-object", "-w", "--no-filters", "--stdin-paths"], paths).toString().split("\n");
  }

  /** Both sides' changes to a text, or undefined if they conflict. */
  merge(ours: Uint8Array, base: Uint8Array, theirs: Uint8Array): Buffer | undefined {
    const files = [ours, base, theirs].map((content) => this.#file(content));
    const { status, stdout } = this.#git.spawn(["merge-file", "--stdout", ...files]);
    return status === 0 ? stdout : undefined;
  }

  #file(content: Uint8Array): string {
    const path = join(this.#folder, String(this.#files++));
    writeFileSync(path, content);
    return path;
  }
}
