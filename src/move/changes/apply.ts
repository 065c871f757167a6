import { join, sep } from "node:path";
import type { Git } from "../../io/git.ts";
import { pathKey } from "../../io/paths.ts";
import { shellWord } from "../../io/programs.ts";
import { filesUnder, nameUnder } from "../../io/read-files.ts";
import { CarryonError, orUndefined } from "../../log/errors.ts";
import { sha256 } from "../../log/ids.ts";
import { listed } from "../arrival-note.ts";
import { type ChangedFile, type Changes, MAX_FILES } from "./capture.ts";
import { applyHunks } from "./hunks.ts";
import { replaceFiles } from "./replace-files.ts";
import { entryAt, foldersAbove, ignoredAmong, isFileAt, isSafeLink, isSafePath, obstacleAbove } from "./safe-paths.ts";
import { type GitIndexEntry, isSameEntry, joinWithNul, LINK, ScratchIndex, SUBMODULE } from "./scratch-index.ts";

const LFS_POINTER = /^version https:\/\/git-lfs\S+\noid sha256:(\w{64})\n/;

type Entries = Map<string, GitIndexEntry>;
/** What each path should hold. Undefined: it should be gone. */
type Wanted = Map<string, GitIndexEntry | undefined>;

/** How a work tree stands to a set of changes. */
export interface Comparison {
  /** The files that are not yet as the changes leave them. */
  missing: string[];
  /** Why they cannot be applied now. */
  refusal?: CarryonError;
}

const refusal = (code: string, message: string, remedy: string): CarryonError =>
  new CarryonError({ code, message, remedy });

const damaged = (fault: string): CarryonError =>
  refusal("bad_changes", `The record of the changes is damaged: ${fault}.`, "Export or push the session again.");

function unsafe(paths: string[], fault: string): void {
  if (paths.length === 0) return;
  const remedy = "Carryon writes only plain files of the work tree. Make these changes by hand.";
  throw refusal("unsafe_path", `The changes name ${fault}: ${listed(paths)}.`, remedy);
}

/** A session may be a stranger's, so nothing in it reaches git or the disk before this. */
function checkNames({ base, files }: Changes): void {
  if (base !== undefined && !/^[0-9a-f]{40,64}$/.test(base)) throw damaged("it names no commit");
  if (files.length > MAX_FILES) throw damaged("it lists more than 10,000 files");
  const paths = files.map(({ path }) => path);
  unsafe(
    paths.filter((path) => !isSafePath(path)),
    "a path outside the work tree or inside .git",
  );
  const written = files.flatMap(({ path, mode }) => (mode === undefined ? [] : path));
  const keys = new Set(written.map((path) => pathKey(path)));
  if (new Set(paths).size < paths.length || keys.size < written.length) throw damaged("it lists a file twice");
  unsafe(
    written.filter((path) => foldersAbove(path).some((folder) => keys.has(pathKey(folder)))),
    "a path through a link or a file of their own",
  );
}

function checkBase(git: Git, { base, branch }: Changes, head: string | undefined): void {
  if (base === undefined || base === head) return;
  const on = `The changes were made on commit ${base.slice(0, 12)}${branch ? ` of branch ${branch}` : ""}`;
  const name = branch && /^\w/.test(branch) ? shellWord(branch) : undefined;
  if (!git.commitOf(base)) {
    const push = name ? `git push origin ${name}` : `git push origin ${base}:refs/heads/NAME`;
    const remedy = `Push that commit where the work was done (\`${push}\`), then pull it here.`;
    throw refusal("base_commit_missing", `${on}, which this repository lacks.`, remedy);
  }
  if (head !== undefined && git.spawn(["merge-base", "--is-ancestor", base, head]).status === 0) return;
  const command = name && branch !== git.branch() ? `git switch ${name}` : `git merge ${base.slice(0, 12)}`;
  throw refusal("base_commit_not_checked_out", `${on}, which is not in this branch.`, `Run \`${command}\` first.`);
}

/** The changes on top of the head, which may be later than the commit that they were made on. */
function wantedOn(index: ScratchIndex, changes: Changes, head: Entries): Wanted {
  const { files, artifacts } = changes;
  const base = index.readCommit(changes.base);
  const blobs = index.readBlobs([
    ...new Set(files.flatMap(({ path }) => [base, head].flatMap((entries) => entries.get(path)?.blob ?? []))),
  ]);
  const bytesIn = (entries: Entries, path: string): Buffer | undefined => blobs.get(entries.get(path)?.blob ?? "");
  const contentOf = ({ path, patch, content }: ChangedFile): Uint8Array => {
    const [before, given] = [bytesIn(base, path), artifacts.get((patch ?? content)?.sha256 ?? "")];
    const after = patch ? before && given && applyHunks(before, given) : content ? given : before;
    if (!after) throw damaged(`the change to ${listed([path])} is missing or does not fit its commit`);
    return after;
  };
  const conflicts: string[] = [];
  const contents = files.map((file): Uint8Array => {
    const [before, ours] = [bytesIn(base, file.path), bytesIn(head, file.path)];
    const theirs = file.mode === undefined ? undefined : contentOf(file);
    const isUntouched = base.get(file.path)?.blob === head.get(file.path)?.blob;
    if (isUntouched || (ours && theirs ? ours.equals(theirs) : ours === theirs)) return theirs ?? Buffer.alloc(0);
    const merged = before && ours && theirs && file.mode !== LINK ? index.merge(ours, before, theirs) : undefined;
    if (!merged) conflicts.push(file.path);
    return merged ?? Buffer.alloc(0);
  });
  if (conflicts.length > 0) {
    const remedy = changes.base
      ? `Continue on the commit that they were made on: \`git switch --create NAME ${changes.base.slice(0, 12)}\`.`
      : "Continue in a repository that lacks those files.";
    throw refusal("changes_conflict", `Later commits conflict with the changes to ${listed(conflicts)}.`, remedy);
  }
  const isBadLink = ({ path, mode }: ChangedFile, at: number): boolean =>
    mode === LINK && !isSafeLink(path, Buffer.from(contents[at] ?? []).toString());
  unsafe(
    files.filter(isBadLink).map(({ path }) => path),
    "a link that leads out of the work tree",
  );
  const ids = index.writeBlobs(contents);
  return new Map(
    files.map(({ path, mode }, at) => {
      // A later commit's `chmod` stays, unless the changes have one too.
      const kept = mode === base.get(path)?.mode ? (head.get(path)?.mode ?? mode) : mode;
      return [path, mode && kept ? { mode: kept, blob: ids[at] ?? "" } : undefined];
    }),
  );
}

function checkPlaces(git: Git, paths: string[], wanted: Wanted, head: Entries): void {
  const isRemoved = (path: string | undefined): boolean => path !== undefined && wanted.has(path) && !wanted.get(path);
  const isBlocked = (path: string): boolean => {
    const obstacle = obstacleAbove(git.root, path);
    if (obstacle !== undefined) return !isRemoved(obstacle);
    if ([...foldersAbove(path), path].some((name) => head.get(name)?.mode === SUBMODULE)) return true;
    if (!entryAt(git.root, path) || isFileAt(git.root, path)) return false;
    // A folder gives way to a file only if the changes empty it.
    const inside = filesUnder(join(git.root, path)).map((file) => nameUnder(git.root, file));
    return inside.length === 0 || !inside.every(isRemoved);
  };
  unsafe(paths.filter(isBlocked), "a path where a link, a folder or another repository is in the way");
  const added = paths.filter((path) => !head.has(path));
  unsafe([...ignoredAmong(git, added)], "a file that git ignores here");
}

/** Where Git LFS keeps a file, the commit holds only a pointer with the SHA-256 of its content. */
function locallyChanged(index: ScratchIndex, paths: string[], present: Entries, head: Entries): string[] {
  const differing = paths.filter((path) => !isSameEntry(present.get(path), head.get(path)));
  const blobs = index.readBlobs(
    differing.flatMap((path) => [present, head].flatMap((files) => files.get(path)?.blob ?? [])),
  );
  return differing.filter((path) => {
    const [content, committed] = [present, head].map((files) => blobs.get(files.get(path)?.blob ?? ""));
    const hash = LFS_POINTER.exec(committed?.toString("latin1", 0, 200) ?? "")?.[1];
    return !content || hash === undefined || hash !== sha256(content);
  });
}

/** Those of the paths that are not just as an earlier record of the same work has them. Replacing the others loses nothing. */
function withoutEarlierStates(
  paths: string[],
  present: Entries,
  earlier: Iterable<Changes>,
  resolve: (changes: Changes) => Wanted,
): string[] {
  const left = new Set(paths);
  for (const changes of left.size > 0 ? earlier : []) {
    const files = changes.files.filter(({ path }) => left.has(path));
    // A record that does not fit this repository explains no file.
    const wanted = files.length > 0 ? orUndefined(() => resolve({ ...changes, files })) : undefined;
    for (const [path, entry] of wanted ?? []) if (isSameEntry(entry, present.get(path))) left.delete(path);
    if (left.size === 0) break;
  }
  return [...left];
}

function compare(git: Git, changes: Changes, earlier: Iterable<Changes>, write: boolean): Comparison {
  let missing = changes.files.map(({ path }) => path);
  try {
    checkNames(changes);
    const headCommit = git.commitOf("HEAD");
    checkBase(git, changes, headCommit);
    ScratchIndex.use(git, (index) => {
      const head = index.readCommit(headCommit);
      const files = new Set(missing.filter((path) => isFileAt(git.root, path)));
      const present = index.readWorkTree(
        [...files],
        missing.filter((path) => !files.has(path)),
      );
      const wanted = wantedOn(index, changes, head);
      const modeCounts = git.tryRun(["config", "--bool", "core.fileMode"]) !== "false";
      const isThere = (path: string): boolean =>
        modeCounts
          ? isSameEntry(present.get(path), wanted.get(path))
          : present.get(path)?.blob === wanted.get(path)?.blob;
      missing = missing.filter((path) => !isThere(path));
      if (missing.length === 0) return;
      checkPlaces(git, missing, wanted, head);
      const modified = locallyChanged(index, missing, present, head);
      const local = withoutEarlierStates(modified, present, earlier, (older) => {
        checkNames(older);
        return wantedOn(index, older, head);
      });
      if (local.length > 0) {
        const message = `Applying the changes would overwrite local changes to ${listed(local)}.`;
        throw refusal("local_changes", message, "Commit or stash yours first.");
      }
      if (!write) return;
      index.readCommit(headCommit);
      index.setEntries([...wanted]);
      const written = missing.filter((path) => wanted.get(path));
      const removed = missing.filter((path) => !wanted.get(path));
      // Git makes the files, so that they get this clone's line endings and filters.
      replaceFiles(git.root, removed, written, (folder) =>
        index.run(
          ["checkout-index", `--prefix=${folder.replaceAll(sep, "/")}/`, "-z", "--stdin"],
          joinWithNul(written),
        ),
      );
    });
    return { missing };
  } catch (error) {
    if (error instanceof CarryonError) return { missing, refusal: error };
    throw error;
  }
}

/** What `applyChanges` would write, or why it would refuse. `earlier` are older records of the same work. */
export const compareChanges = (git: Git, changes: Changes, earlier: Iterable<Changes> = []): Comparison =>
  compare(git, changes, earlier, false);

/** Applies the changes to the work tree, whole or not at all, and stages nothing. Returns the files that it changed. */
export function applyChanges(git: Git, changes: Changes, earlier: Iterable<Changes> = []): string[] {
  const { missing, refusal: error } = compare(git, changes, earlier, true);
  if (error) throw error;
  return missing;
}
