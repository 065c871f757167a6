import { Git } from "../../io/git.ts";
import { artifactsOf } from "../../log/parts.ts";
import type { Artifacts, EventOf } from "../../log/types.ts";
import { type LoadedSession, loadArchived } from "../../sessions/load.ts";
import { Project } from "../../sessions/project.ts";
import type { Repositories } from "../../sessions/repositories.ts";
import { type ArchiveStore, forgottenIn } from "../../store/archive.ts";
import { listed } from "../arrival-note.ts";
import { type ChangedFile, type Changes, captureChanges } from "./capture.ts";
import { WrittenFiles } from "./written-files.ts";

/** The kind of the state records that say which changes a work tree of this machine has had. */
export const APPLIED = "applied-changes";
export const appliedKey = (changes: string, workTreeId = ""): string => `${changes} ${workTreeId}`;

export const bytesOfFile = ({ artifacts }: Changes, { patch, content }: ChangedFile): Uint8Array | undefined =>
  artifacts.get((patch ?? content)?.sha256 ?? "");

/** The changes without the files for which `reasonFor` gives a reason. */
export function leavingOut(changes: Changes, reasonFor: (file: ChangedFile) => string | undefined): Changes {
  const kept: Changes = { ...changes, files: [], leftOut: [...changes.leftOut], artifacts: new Map() };
  for (const file of changes.files) {
    const [reason, bytes] = [reasonFor(file), bytesOfFile(changes, file)];
    if (reason !== undefined) kept.leftOut.push({ path: file.path, reason });
    else {
      kept.files.push(file);
      if (bytes) kept.artifacts.set((file.patch ?? file.content)?.sha256 ?? "", bytes);
    }
  }
  return kept;
}

/** A session, after the earlier ones that moves brought it from. */
export async function withEarlierSessions(store: ArchiveStore, session: LoadedSession): Promise<LoadedSession[]> {
  const line = [session];
  for (let from = session.arrival?.session; from !== undefined; from = line[0]?.arrival?.session) {
    const id = from;
    if (line.some(({ info }) => info.id === id) || !(await store.session(id))) break;
    line.unshift(await loadArchived(store, id));
  }
  return line;
}

export interface PresentChanges extends Changes {
  /** New files that the work did not make, which stay behind. */
  untracked: string[];
  /** The work edited one of the changed files. */
  isRelated: boolean;
}

/** What the user is told of `untracked`. */
export const untrackedWarning = (root: string, paths: string[]): string =>
  `These untracked files in ${root} stay behind, as the session did not write them: ${listed(paths)}. \`git add\` one to take it along.`;

/** The changes in the work tree that the last session of `line` ran in. Undefined if that is not on this machine. */
export function presentChanges(repositories: Repositories, line: LoadedSession[]): PresentChanges | undefined {
  const { machine, store } = repositories.workspace;
  const info = line.at(-1)?.info;
  const tree = info && repositories.presentWorkTree(info);
  if (!tree) return undefined;
  const written = new WrittenFiles(new Project(repositories, tree.root), line);
  const { untracked, ...captured } = captureChanges(new Git(tree.root, machine), (path) => written.made(path));
  const { scrubber } = forgottenIn(store);
  const changes = leavingOut(captured, (file) => {
    const bytes = bytesOfFile(captured, file);
    const isClean =
      !scrubber || (scrubber.text(file.path) === file.path && (!bytes || scrubber.bytes(bytes) === bytes));
    return isClean ? undefined : "it holds text that was forgotten";
  });
  const { branch, leftOut } = scrubber?.value({ branch: changes.branch, leftOut: changes.leftOut }) ?? changes;
  return { ...changes, branch, leftOut, untracked, isRelated: changes.files.some(({ path }) => written.made(path)) };
}

/** Oldest first. */
export const changeEventsIn = (line: Pick<LoadedSession, "events">[]): EventOf<"changes">[] =>
  line
    .flatMap(({ events }) => events.filter((event) => event.type === "changes"))
    .sort((a, b) => a.at.localeCompare(b.at));

/** A record with its bytes. `forget --text` overwrites them with stars, which must not end up in a user's files. */
export function storedChanges({ archive }: ArchiveStore, event: EventOf<"changes">): Changes {
  const { base, branch, files, leftOut } = event;
  const artifacts: Artifacts = new Map();
  for (const { sha256 } of artifactsOf(event)) {
    const bytes = sha256 === undefined ? undefined : archive.artifact(sha256);
    if (sha256 && bytes) artifacts.set(sha256, bytes);
  }
  const reason = event.supersedes === undefined ? undefined : "text was erased from the record of these changes";
  return leavingOut({ base, branch, files, leftOut, artifacts }, () => reason);
}
