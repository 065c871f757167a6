import { errorCode } from "../io/file-errors.ts";
import { statOf } from "../io/read-files.ts";
import { newEventId } from "../log/ids.ts";
import { type BriefRecord, forgottenIn } from "../store/archive.ts";
import type { Commit } from "../store/store.ts";
import type { LiveSession, SessionInfo } from "./catalogue.ts";
import { notedByAgent } from "./noted-by-agent.ts";
import { entryWrite, type RepositoryFacts } from "./project-index.ts";
import { briefOf, factsOf, Repositories } from "./repositories.ts";
import type { Workspace } from "./workspace.ts";

const FACTS = ["root", "workTreeId", "repositoryId", "remote", "branch", "commit"] as const;

type Activity = Pick<SessionInfo, "id" | "cwd" | "updatedAt">;
type Lookup = Omit<Repositories, "records">;

function presentFacts(repositories: Lookup, info: Activity, live?: LiveSession): RepositoryFacts | undefined {
  const { id, cwd, updatedAt } = info;
  if (!cwd || !repositories.ranHere(id)) return undefined;
  const noted = (): Omit<RepositoryFacts, "root"> => notedByAgent(live, repositories.workspace.machine);
  const facts = repositories.of(info);
  if (!facts) {
    // A worktree or a clone that was deleted before the first sync.
    const found = live && !statOf(cwd) ? noted() : {};
    return found.remote === undefined ? undefined : { ...found, root: cwd };
  }
  const recordedAt = repositories.recorded(id)?.at;
  const tree = recordedAt !== undefined && recordedAt < updatedAt ? repositories.workTreeOf(cwd) : undefined;
  if (tree && tree.id !== facts.workTreeId && statOf(cwd)) {
    // The session was resumed after a new clone had taken the old one's path.
    const bornMs = statOf(tree.root)?.birthtimeMs ?? Infinity;
    const activeMs = Date.parse(updatedAt);
    if (bornMs > Date.parse(recordedAt ?? "") && bornMs < activeMs)
      return { ...factsOf(tree), ...tree.positionAt(activeMs) };
  }
  const { root, workTreeId, repositoryId, remote } = facts;
  return { root, workTreeId, repositoryId, remote, ...repositories.positionOf(info, noted) };
}

/** Where a session of this machine ran, if its journal does not say just that yet. */
export function newRepositoryFacts(
  repositories: Lookup,
  info: Activity,
  live?: LiveSession,
): RepositoryFacts | undefined {
  const found = presentFacts(repositories, info, live);
  const recorded = repositories.recorded(info.id);
  const isNew = (facts: RepositoryFacts): boolean => FACTS.some((name) => facts[name] !== recorded?.[name]);
  if (!found || !isNew(found)) return undefined;
  const clean = forgottenIn(repositories.workspace.store).scrubber?.value(found) ?? found;
  return isNew(clean) ? clean : undefined;
}

/**
 * Records in the journal of each archived session of this machine its repository, branch and commit, where those are
 * new. The record outlasts the folder, and travels. `live` are sessions whose agent may be asked what git cannot say.
 * Returns the sessions that got a record.
 */
export async function recordRepositories(
  workspace: Workspace,
  { live, only, known }: { live?: Map<string, LiveSession>; only?: string[]; known?: RepositoryFacts[] } = {},
): Promise<string[]> {
  const { store, machine } = workspace;
  const named = only && (await Repositories.open(workspace, only));
  const sessions = named?.records.map(briefOf) ?? store.archive.briefRecords();
  const repositories = named ?? (await Repositories.over(workspace, sessions));
  for (const facts of known ?? []) repositories.learn(facts);
  const { entries, outdated } = repositories.index;
  const mayHaveNews = (session: BriefRecord): boolean => {
    const { id, updatedAt } = session;
    const wentOn = (repositories.recorded(id)?.at ?? updatedAt) < updatedAt;
    return wentOn || outdated.has(id) || !!live?.has(id) || !repositories.isAsRecorded(session);
  };
  const commits = sessions.flatMap((record): Commit[] => {
    if (!mayHaveNews(record)) return [];
    const { id } = record;
    const entry = entries.get(id) ?? { version: 0 };
    const facts = newRepositoryFacts(repositories, record, live?.get(id));
    if (!facts) {
      const isUnplaced = !!record.cwd && live?.has(id) && !entry.repository && !statOf(record.cwd);
      const branch = isUnplaced ? notedByAgent(live?.get(id), machine).branch : entry.branch;
      const state = [entryWrite(id, { ...entry, branch })];
      return outdated.has(id) || branch !== entry.branch ? [{ session: id, events: [], state }] : [];
    }
    const repository = { ...facts, at: machine.now().toISOString() };
    const events = [{ type: "repository" as const, id: newEventId(), ...repository }];
    const state = [entryWrite(id, { ...entry, version: entry.version + 1, repository })];
    return [{ session: id, events, state, expectedVersion: entry.version }];
  });
  // Together, so that they share one commit. One that another command got ahead of is left for the next time.
  for (const outcome of await Promise.allSettled(commits.map((commit) => store.append(commit)))) {
    const error: unknown = outcome.status === "rejected" ? outcome.reason : undefined;
    if (error && !["version_conflict", "session_not_found"].includes(errorCode(error) ?? "")) throw error;
  }
  return commits.flatMap(({ session, events }) => (events.length > 0 ? session : []));
}
