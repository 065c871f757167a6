import { dirname, join } from "node:path";
import { isProgressFile, markStale } from "../context/handoff/effects.ts";
import { codeSpan, codeList } from "../context/handoff/item-text.ts";
import type { GitState, Handoff, CommandRun } from "../context/handoff/types.ts";
import { statOf } from "../io/read-files.ts";
import { counted, oneLine } from "../log/text.ts";
import type { EventOf } from "../log/types.ts";
import type { Repository } from "./git.ts";

/** How the workspace differs from the one that a handoff describes. */
export interface Drift {
  /** The time of the session's last event or checkpoint. */
  since?: string;
  /** Set when the branch is another. Null stands for a detached head. */
  branch?: { from: string | null; to: string | null };
  /** Newest first. */
  commits: { hash: string; subject: string }[];
  /** The head of that time is not among the present one's ancestors. */
  diverged: boolean;
  files: string[];
  /** Commands that passed, but not on these files. */
  staleChecks: string[];
}

type CheckpointEvent = EventOf<"checkpoint">;

const MAX_COMMITS = 200;
/** Some agents stamp an event a moment before its tool has finished writing. */
const SLACK_MS = 1000;

/** Where the head was at a time, from the reflog. */
function headAt(repository: Repository, now: GitState, timeMs: number): Omit<GitState, "changed"> {
  const log = repository.tryRun(["reflog", "show", "--date=unix", "--format=%H %gd %gs", "-n", "5000", "HEAD", "--"]);
  let { branch } = now;
  for (const line of log?.split("\n") ?? []) {
    const [, head, seconds, subject = ""] = /^(\w+) \S*\{(\d+)\} ?(.*)/.exec(line) ?? [];
    if (Number(seconds) * 1000 <= timeMs) return { branch, head };
    const left = /^checkout: moving from (\S+) to /.exec(subject)?.[1];
    if (left) branch = /^[0-9a-f]{40,}$/.test(left) ? undefined : left;
  }
  const before = `--before=${new Date(timeMs).toISOString()}`;
  return { branch, head: repository.tryRun(["rev-list", "-n", "1", before, "HEAD", "--"]) };
}

/** For a deleted file, the time of the nearest existing folder above it is an upper bound. */
function changeTime(path: string): number {
  return statOf(path)?.mtimeMs ?? (dirname(path) === path ? 0 : changeTime(dirname(path)));
}

function touchedAfter(root: string, repository: Repository | undefined, handoff: Handoff, timeMs: number): string[] {
  const { git } = handoff;
  let paths = [...handoff.files, ...handoff.read].map(({ text }) => text).filter((path) => statOf(join(root, path)));
  if (repository && git) {
    const { head } = headAt(repository, git, timeMs);
    const committed = head
      ? repository.committedSince(head)
      : (repository.tryRun(["ls-files", "-z"])?.split("\0") ?? []);
    paths = [...new Set([...git.changed, ...committed])];
  }
  return paths.filter((path) => path && changeTime(join(root, path)) > timeMs + SLACK_MS);
}

const isWork = (path: string): boolean => !isProgressFile(path);

/** The paths that differ from each checkpoint's snapshot, by the checkpoint's id. Computed when first asked for. */
export function snapshotChanges(
  repository: Repository | undefined,
  checkpoints: CheckpointEvent[],
): (id?: string) => string[] | undefined {
  const known = new Map<string | undefined, string[] | undefined>();
  return (id) => {
    const snapshot = checkpoints.find((checkpoint) => checkpoint.id === id)?.git?.snapshot;
    if (!known.has(id) && snapshot) known.set(id, repository?.changedSince(snapshot));
    return known.get(id);
  };
}

export const staleIfChanged = (changes: string[] | undefined, run: CommandRun): CommandRun =>
  changes?.some(isWork) ? markStale(run) : run;

export interface ProjectState {
  root: string;
  repository?: Repository;
  checkpoint?: CheckpointEvent;
  changesSince(checkpoint?: string): string[] | undefined;
}

/** Compares the work tree with a handoff, and marks a passed check as stale if files changed after it. */
export function withDrift(handoff: Handoff, project: ProjectState): { handoff: Handoff; drift: Drift } {
  const { root, repository, checkpoint } = project;
  const touched = (at?: string): string[] => (at ? touchedAfter(root, repository, handoff, Date.parse(at)) : []);
  const checks = handoff.checks.map((run) =>
    run.status === "passed" ? staleIfChanged(project.changesSince(run.event) ?? touched(run.at), run) : run,
  );
  // A checkpoint is exact, so it is the baseline unless the session went on to change files.
  const exact = checkpoint && handoff.files.every(({ at = "" }) => at <= checkpoint.at) ? checkpoint : undefined;
  const since = exact?.at ?? handoff.at;
  const drift: Drift = {
    since,
    commits: [],
    diverged: false,
    files: ((exact && project.changesSince(exact.id)) ?? touched(since)).filter(isWork),
    staleChecks: checks.filter(({ status }) => status === "stale").map(({ text }) => text),
  };
  const now = handoff.git;
  if (repository && now && since) {
    const then = exact?.git ?? headAt(repository, now, Date.parse(since));
    if (then.branch !== now.branch) drift.branch = { from: then.branch ?? null, to: now.branch ?? null };
    const base = then.head && repository.commitOf(then.head);
    const range = base ? [`${base}..HEAD`] : [`--since=${since}`, "HEAD"];
    const log = repository.tryRun(["log", "--format=%h %s", "-n", String(MAX_COMMITS), ...range, "--"]);
    for (const line of log?.split("\n") ?? []) {
      const [hash = "", ...words] = line.split(" ");
      drift.commits.push({ hash, subject: words.join(" ") });
    }
    drift.diverged = !!then.head && (!base || repository.tryRun(["merge-base", base, "HEAD"]) !== base);
  }
  return { handoff: { ...handoff, checks }, drift };
}

export function driftLines(
  { since, branch, commits, diverged, files, staleChecks }: Drift,
  first: string[] = [],
): string[] {
  const name = (value: string | null): string => (value === null ? "a detached head" : codeSpan(value));
  const subjects = commits.slice(0, 6).map(({ hash, subject }) => `${hash} ${JSON.stringify(oneLine(subject, 72))}`);
  const stale = staleChecks.map((text) => oneLine(text, 100));
  const lines = [
    ...first,
    branch && `A different branch: it was ${name(branch.from)} and is now ${name(branch.to)}.`,
    diverged && "The commit that the work stood on is not in this branch's history.",
    commits.length > 0 && `${counted(commits.length, "new commit")}: ${subjects.join(", ")}`,
    files.length > 0 && `${counted(files.length, "changed file")}: ${codeList(files, 15)}`,
    staleChecks.length > 0 && `Stale results, to run again: ${codeList(stale, 4)}`,
  ].filter((line) => typeof line === "string");
  return lines.length > 0 || !since ? lines : ["Nothing."];
}
