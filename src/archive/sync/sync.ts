import { basename } from "node:path";
import { type LiveSession, liveSessions, skipFingerprint } from "../../sessions/catalogue.ts";
import { readerFor } from "../../sessions/readers.ts";
import { recordRepositories } from "../../sessions/record-repositories.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import type { SessionProgress } from "../../store/archive.ts";
import type { SyncJob, SyncOptions, SyncReport } from "./job.ts";

const jobFor = (id: string, { agent, ...found }: LiveSession): SyncJob => ({
  id,
  found: { ...found, agent: agent.name },
});

/** The sessions that differ from the archive's copy, oldest first, and the number of those that do not. */
function changedSessions(
  { machine, store }: Workspace,
  live: Map<string, LiveSession>,
  stored: Map<string, SessionProgress>,
  { settleMs = 0 }: SyncOptions,
): { changed: Map<string, LiveSession>; unchanged: number } {
  const forgotten = store.archive.forgetting.current();
  const skipped = store.archive.progress.skippedFiles();
  const changed = new Map<string, LiveSession>();
  const current = new Set<string>();
  const isFresh = ({ updatedMs }: LiveSession): boolean => Math.abs(machine.now().getTime() - updatedMs) < settleMs;
  for (const [id, session] of live) {
    const progress = stored.get(id);
    if (progress?.fingerprint === session.fingerprint && progress.readerVersion >= session.agent.readerVersion) {
      current.add(id);
    } else if (
      skipped.get(id) !== skipFingerprint(session.fingerprint, session.agent.readerVersion) &&
      !forgotten.hasSession(id)
    ) {
      if (progress || !isFresh(session)) changed.set(id, session);
    }
  }
  // A sub-agent's file can grow while its parent's file does not change.
  const children = [...changed].filter(([id]) => skipped.has(id) && !stored.has(id));
  for (const parent of children.flatMap(([, { path }]) => store.archive.progress.sessionsWithFile(basename(path)))) {
    const session = live.get(parent);
    if (session && current.delete(parent)) changed.set(parent, session);
  }
  return { changed: new Map([...changed].sort(([, a], [, b]) => a.updatedMs - b.updatedMs)), unchanged: current.size };
}

/** Sessions whose archived source was never read, or only by an older reader. */
async function unreadSessions(stored: Iterable<SessionProgress>): Promise<string[]> {
  const readerVersions = new Map<string, number>();
  const ids: string[] = [];
  for (const { id, format, readerVersion } of stored) {
    if (format === undefined) continue;
    if (!readerVersions.has(format)) readerVersions.set(format, (await readerFor(format))?.readerVersion ?? 0);
    if (readerVersion < (readerVersions.get(format) ?? 0)) ids.push(id);
  }
  return ids;
}

/** Brings the archive and its index up to date with every agent. With nothing to do, it writes nothing. */
export async function sync(workspace: Workspace, options: SyncOptions = {}): Promise<SyncReport> {
  const { machine, store } = workspace;
  const failed: SyncReport["failed"] = [];
  if (store.archive.forgetting.pendingTexts().length > 0) {
    await (await import("../forget/finish.ts")).finishForgetting(workspace, failed);
  }
  const live = liveSessions(machine, (reason, agent) => failed.push({ path: agent?.root(machine) ?? "", reason }));
  const stored = store.archive.progress.sessions();
  const { changed, unchanged } = changedSessions(workspace, live, stored, options);
  const report: SyncReport = { added: 0, updated: 0, unchanged, failed };
  const unread = (await unreadSessions(stored.values())).filter((id) => !changed.has(id));
  const jobs = [...[...changed].map(([id, session]) => jobFor(id, session)), ...unread.map((id) => ({ id }))];
  if (store.archive.index.outdatedSessions().length > 0) {
    (await import("../search/rebuild.ts")).reindexOutdated(store.archive, report, options);
  }
  const noted: SyncOptions["noted"] = (id, git) => Object.assign(changed.get(id) ?? {}, { git });
  if (jobs.length > 0) await (await import("./run-jobs.ts")).runJobs(workspace, jobs, report, { ...options, noted });
  const isIdle = options.onlyIfChanged && jobs.length === 0;
  const recorded = isIdle ? [] : await recordRepositories(workspace, { live: changed });
  const unindexed = [...stored.values()].filter(({ isJournalIndexed }) => !isJournalIndexed).map(({ id }) => id);
  const journals = [...new Set([...unindexed, ...recorded])];
  if (journals.length > 0) (await import("./run-jobs.ts")).indexJournals(store.archive, journals, report);
  return report;
}
