import { Git } from "../../io/git.ts";
import { eventOf } from "../../log/chain.ts";
import { hasCode } from "../../log/errors.ts";
import { newEventId, sha256 } from "../../log/ids.ts";
import { infoOfRecord, type SessionInfo } from "../../sessions/catalogue.ts";
import { loadArchived } from "../../sessions/load.ts";
import { recordRepositories } from "../../sessions/record-repositories.ts";
import { Repositories } from "../../sessions/repositories.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import { forgottenIn } from "../../store/archive.ts";
import type { ChangeSet } from "./capture.ts";
import {
  APPLIED,
  appliedKey,
  changeEventsIn,
  presentChanges,
  untrackedWarning,
  withEarlierSessions,
} from "./of-session.ts";
import { entryAt } from "./safe-paths.ts";

/** Several agents may be at work in one work tree, and any of their sessions may be the one that is continued. */
const RECENT_MS = 24 * 3_600_000;
const MAX_RECENT = 5;

const contentOf = ({ base, files, leftOut }: ChangeSet): string =>
  files.length + leftOut.length === 0 ? "" : JSON.stringify([base, files, leftOut]);

export const isRecent = (session: SessionInfo, latest: SessionInfo): boolean =>
  Date.parse(latest.updatedAt) - Date.parse(session.updatedAt) <= RECENT_MS;

/** The sessions that a work tree's present changes belong to: its latest, and those of the day before that one. */
export function recentSessions(repositories: Repositories): Map<string, SessionInfo[]> {
  const byRoot = new Map<string, SessionInfo[]>();
  for (const info of repositories.records.filter(({ source }) => source).map(infoOfRecord)) {
    const root = repositories.presentWorkTree(info)?.root;
    if (root === undefined) continue;
    const recent = byRoot.get(root) ?? [];
    if (isRecent(info, recent[0] ?? info) && recent.length < MAX_RECENT) byRoot.set(root, [...recent, info]);
  }
  return byRoot;
}

/** The kind of the state records that say how a work tree was when a session's changes were last looked for. */
const CHECKED = "checked-changes";

/** Changes with the commit, or with any file that git lists. */
function stampOf(git: Git, status: ReturnType<Git["status"]>): string {
  const files = status.map((file) => {
    const stats = entryAt(git.root, file.path);
    return [file, stats?.size, stats?.mode, stats?.ctimeMs];
  });
  return sha256(JSON.stringify([git.commitOf("HEAD"), git.branch(), files]));
}

/** `recorded` is set if the changes were new. */
async function recordIn(
  repositories: Repositories,
  id: string,
  isClean: boolean,
): Promise<{ recorded?: ChangeSet; untracked?: string[] }> {
  const { store, machine } = repositories.workspace;
  const journal = async (session: string) => ({ events: (await store.journal(session)).map(eventOf) });
  const hasChanges = (session: string): boolean => !!repositories.index.entries.get(session)?.hasChanges;
  const lineage = repositories.records.find(({ header }) => header.id === id)?.header.lineage;
  const relatives = repositories.records.filter(({ header }) => header.lineage === lineage);
  if (isClean && !relatives.some(({ header }) => hasChanges(header.id))) return {};
  const own = changeEventsIn([await journal(id)]).at(-1);
  if (isClean && own && contentOf(own) === "") return {};

  const line = await withEarlierSessions(store, await loadArchived(store, id));
  const changes = presentChanges(repositories, line);
  const last = own ?? changeEventsIn(line).at(-1);
  if (!changes) return {};
  const { base, branch, files, leftOut, artifacts, untracked } = changes;
  if ((last ? contentOf(last) : "") === contentOf(changes)) return { untracked };
  if (!own && last && contentOf(changes) === "") {
    // A clean work tree that never had another machine's changes does not say that they are gone.
    const holder = line.find(({ events }) => events.includes(last))?.info;
    const treeId = repositories.presentWorkTree(line.at(-1)?.info ?? { id, cwd: null })?.id;
    const wasHere = holder && repositories.presentWorkTree(holder)?.id === treeId;
    if (!wasHere && !(await store.state(APPLIED, appliedKey(last.id, treeId)))) return { untracked };
  }
  const at = machine.now().toISOString();
  await store.append({
    session: id,
    events: [{ type: "changes", id: newEventId(), at, base, branch, files, leftOut }],
    artifacts,
  });
  return { recorded: changes, untracked };
}

/**
 * Records each work tree's uncommitted changes in the journals of its latest sessions, where they differ from the last
 * record. Call it after `sync`. `recorded` names the files of each work tree whose changes were new.
 */
export async function recordUncommittedChanges(
  workspace: Workspace,
): Promise<{ recorded: { root: string; files: string[] }[]; warnings: string[] }> {
  const { store } = workspace;
  await recordRepositories(workspace);
  const repositories = await Repositories.open(workspace);
  const recorded: { root: string; files: string[] }[] = [];
  const warnings = new Set<string>();
  for (const [root, sessions] of recentSessions(repositories)) {
    try {
      const git = new Git(root, workspace.machine);
      const status = git.status();
      const stamp = status.length === 0 ? "" : stampOf(git, status);
      const files = new Set<string>();
      let notInLatest: string[] = [];
      for (const { id, updatedAt } of sessions) {
        const mark = { kind: CHECKED, key: id, value: `${stamp} ${updatedAt} ${forgottenIn(store).erasures}` };
        if ((await store.state(CHECKED, id))?.value === mark.value) continue;
        const { recorded: changes, untracked = [] } = await recordIn(repositories, id, status.length === 0);
        if (id === sessions[0]?.id) notInLatest = untracked;
        await store.append({ session: id, events: [], state: [mark] });
        for (const { path } of changes?.files ?? []) files.add(path);
        for (const { path, reason } of changes?.leftOut ?? [])
          warnings.add(`The change to ${path} in ${root} stays behind: ${reason}.`);
      }
      const behind = notInLatest.filter((path) => !files.has(path));
      if (behind.length > 0) warnings.add(untrackedWarning(root, behind));
      if (files.size > 0) recorded.push({ root, files: [...files] });
    } catch (error) {
      if (!hasCode(error, "git_failed")) throw error;
      warnings.add(`The uncommitted changes in ${root} were left out. ${error.message}`);
    }
  }
  return { recorded, warnings: [...warnings] };
}
