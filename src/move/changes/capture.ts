import { readlinkSync } from "node:fs";
import { join } from "node:path";
import { type Git, splitAtNul } from "../../io/git.ts";
import { addArtifact } from "../../log/artifacts.ts";
import type { ArtifactPart, Artifacts, EventOf } from "../../log/types.ts";
import { hunksByFile } from "./hunks.ts";
import { entryAt, ignoredAmong, isFileAt, isSafeLink, isSafePath } from "./safe-paths.ts";
import { isSameEntry, LINK, ScratchIndex, SUBMODULE } from "./scratch-index.ts";

export type ChangeSet = Pick<EventOf<"changes">, "base" | "branch" | "files" | "leftOut">;
export type ChangedFile = ChangeSet["files"][number];

/** Uncommitted changes, with the bytes that their files name. */
export interface Changes extends ChangeSet {
  artifacts: Artifacts;
}

export const MAX_FILES = 10_000;
const MAX_FILE_BYTES = 100 * 2 ** 20;
const MAX_TOTAL_BYTES = 250 * 2 ** 20;

/** The paths that can travel. Small files get the room first, so that one large file does not push out the code. */
function portablePaths(root: string, paths: string[], leftOut: ChangeSet["leftOut"]): string[] {
  const sized = paths.map((path) => ({ path, stats: entryAt(root, path) }));
  const portable: string[] = [];
  let total = 0;
  for (const { path, stats } of sized.sort((a, b) => (a.stats?.size ?? 0) - (b.stats?.size ?? 0))) {
    const size = stats?.size ?? 0;
    const reason =
      (stats?.isDirectory() && entryAt(root, `${path}/.git`) && "it is a repository of its own") ||
      (!isSafePath(path) && "its name is not safe on every system") ||
      (stats?.isSymbolicLink() && !isSafeLink(path, readlinkSync(join(root, path))) && "it links out of the project") ||
      (size > MAX_FILE_BYTES && "it is over 100 MB") ||
      ((total + size > MAX_TOTAL_BYTES || portable.length >= MAX_FILES) &&
        "the changes are over 250 MB or 10,000 files");
    if (reason) leftOut.push({ path, reason });
    else {
      portable.push(path);
      total += size;
    }
  }
  return portable.sort();
}

/** By path, for the text files that are in both the commit and the index. */
function hunksOf(index: ScratchIndex, base: string): Map<string, Buffer> {
  const diff = ["diff-index", "--cached", "--no-renames", "--diff-filter=M", "--no-ext-diff", "--no-textconv"];
  const paths = splitAtNul(index.run([...diff, "--name-only", "-z", base]).toString());
  // With no context, the lines that nobody changed stay at home.
  const hunks = hunksByFile(index.run([...diff, "--patch", "--unified=0", base]));
  return new Map(paths.flatMap((path, at) => (hunks[at]?.length ? [[path, hunks[at]]] : [])));
}

/**
 * A work tree's changes to tracked files, staged or not, and the untracked files that are wanted. `untracked` names the
 * others. It writes nothing in the repository.
 */
export function captureChanges(git: Git, isWanted: (path: string) => boolean): Changes & { untracked: string[] } {
  const status = git.status();
  const wanted = new Set(status.flatMap(({ path, isUntracked }) => (isUntracked ? [] : path)));
  const untracked: string[] = [];
  // A nested repository is listed as a folder.
  for (const path of status.map((entry) => entry.path.replace(/\/$/, ""))) {
    if (wanted.has(path) || isWanted(path)) wanted.add(path);
    else untracked.push(path);
  }
  const base = git.commitOf("HEAD");
  const changes: Changes = { base, branch: git.branch(), files: [], leftOut: [], artifacts: new Map() };
  if (wanted.size === 0) return { ...changes, untracked };

  const artifactOf = (bytes: Uint8Array, mediaType: string): ArtifactPart =>
    addArtifact(changes.artifacts, { bytes, mediaType });
  ScratchIndex.use(git, (index) => {
    const before = index.readCommit(base);
    const portable = portablePaths(git.root, [...wanted], changes.leftOut);
    // `git add --force` stages a file that is ignored.
    const ignored = ignoredAmong(
      git,
      portable.filter((path) => !before.has(path)),
    );
    const paths = portable.filter((path) => !ignored.has(path) && before.get(path)?.mode !== SUBMODULE);
    const present = new Set(paths.filter((path) => isFileAt(git.root, path)));
    const after = index.readWorkTree(
      [...present],
      paths.filter((path) => !present.has(path)),
    );
    const changed = paths.filter((path) => !isSameEntry(before.get(path), after.get(path)));
    const hunks = base === undefined ? new Map<string, Buffer>() : hunksOf(index, base);
    const patchOf = (path: string): Buffer | undefined =>
      after.get(path)?.mode === LINK ? undefined : hunks.get(path);
    const blobs = index.readBlobs(changed.flatMap((path) => (patchOf(path) ? [] : (after.get(path)?.blob ?? []))));
    for (const path of changed) {
      const [entry, patch] = [after.get(path), patchOf(path)];
      const file: ChangedFile = { path, mode: entry?.mode as ChangedFile["mode"] };
      const content = entry && entry.blob !== before.get(path)?.blob ? blobs.get(entry.blob) : undefined;
      if (patch) file.patch = artifactOf(patch, "text/x-diff");
      else if (content) file.content = artifactOf(content, "application/octet-stream");
      changes.files.push(file);
    }
  });
  return { ...changes, untracked };
}
