// A bundle holds the repository that its session ran in, and one record of uncommitted changes: the latest.
import type { BundledSession } from "../../formats/documents/bundle/contents.ts";
import { eventOf, lineOf, tombstoneOf } from "../../log/chain.ts";
import { newEventId, sha256 } from "../../log/ids.ts";
import { artifactsOf } from "../../log/parts.ts";
import type { Artifacts, Draft } from "../../log/types.ts";
import type { Changes } from "../../move/changes/capture.ts";
import {
  bytesOfFile,
  changeEventsIn,
  leavingOut,
  presentChanges,
  storedChanges,
  untrackedWarning,
} from "../../move/changes/of-session.ts";
import { isRecent, recentSessions } from "../../move/changes/record.ts";
import type { LoadedSession } from "../../sessions/load.ts";
import { newRepositoryFacts } from "../../sessions/record-repositories.ts";
import { Repositories } from "../../sessions/repositories.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import type { Cleaner } from "./outgoing.ts";

export interface ProjectState {
  /** Set where the session's journal lacks it, or has an older one. */
  repository?: Draft;
  changes?: Changes & { at: string };
  warnings: string[];
}

/** `line` is the session, then the earlier ones. An old session does not take today's unrelated changes along. */
export async function projectStateOf(
  workspace: Workspace,
  line: [LoadedSession, ...LoadedSession[]],
  withChanges: boolean,
): Promise<ProjectState> {
  const [session] = line;
  const { info } = session;
  const at = workspace.machine.now().toISOString();
  const repositories = await Repositories.around(workspace, session);
  const facts = newRepositoryFacts(repositories, info);
  const repository = facts && ({ type: "repository", id: newEventId(), at, ...facts } as const);
  if (!withChanges) return { repository, warnings: [] };
  const present = presentChanges(repositories, line.toReversed());
  const root = repositories.presentWorkTree(info)?.root ?? "";
  const [latest = info] = recentSessions(repositories).get(root) ?? [];
  if (present && (present.isRelated || isRecent(info, latest))) {
    const { untracked } = present;
    const warnings = untracked.length > 0 ? [untrackedWarning(root, untracked)] : [];
    return { repository, changes: { ...present, at }, warnings };
  }
  const event = changeEventsIn(line).at(-1);
  return { repository, changes: event && { ...storedChanges(workspace.store, event), at: event.at }, warnings: [] };
}

/** A diff's marks would hide a secret that fills whole lines, such as a private key. */
const withoutMarks = (patch: Uint8Array): Buffer =>
  Buffer.from(Buffer.from(patch).toString("latin1").replace(/^[-+]/gm, ""), "latin1");

/** All that a search for secrets must see of the changes. */
export function bytesToScan(changes: Changes | undefined): Artifacts {
  const patches = changes?.files.flatMap((file) => (file.patch && bytesOfFile(changes, file)) ?? []) ?? [];
  return new Map([
    ...(changes?.artifacts ?? []),
    ...patches.map(withoutMarks).map((bytes) => [sha256(bytes), bytes] as const),
  ]);
}

/** A file with a secret replaced would be broken code on the other machine, so it stays behind whole. */
export function cleanChanges(changes: Changes, cleaner: Cleaner, reason: string): Changes {
  return leavingOut(changes, (file) => {
    const bytes = bytesOfFile(changes, file);
    const hashes = bytes ? [sha256(bytes), ...(file.patch ? [sha256(withoutMarks(bytes))] : [])] : [];
    const isClean = cleaner.value(file.path) === file.path && hashes.every((hash) => cleaner.artifacts.has(hash));
    return isClean ? undefined : reason;
  });
}

/** Without the records of earlier pushes, which may hold text that the user has since taken out of the files. */
export function withoutStoredChanges(session: BundledSession, at: string): BundledSession {
  const events = session.journal.map(eventOf);
  const dropped = events.filter(({ type }) => type === "changes");
  if (dropped.length === 0) return session;
  const journal = session.journal.map((line, index) => (events[index]?.type === "changes" ? tombstoneOf(line) : line));
  const ids = dropped.map(({ id }) => id);
  journal.push(
    lineOf({ type: "erasure", id: newEventId(), seq: journal.length + 1, at, events: ids, reason: "not exported" }),
  );
  const unused = new Set(dropped.flatMap(artifactsOf).map((part) => part.sha256));
  for (const line of [...session.reading.lines, ...journal].filter((text) => text.includes('"sha256"'))) {
    for (const part of artifactsOf(eventOf(line))) unused.delete(part.sha256);
  }
  return { ...session, journal, artifacts: new Map([...session.artifacts].filter(([hash]) => !unused.has(hash))) };
}

export function withProjectState(
  session: BundledSession,
  { repository, changes }: ProjectState,
  cleaner: Cleaner,
): BundledSession {
  const events: Draft[] = repository ? [cleaner.value(repository)] : [];
  if (changes) {
    const { at, base, files } = changes;
    const { branch, leftOut } = cleaner.value({ branch: changes.branch, leftOut: changes.leftOut });
    events.push({ type: "changes", id: newEventId(), at, base, branch, files, leftOut });
  }
  const lines = events.map((event, index) => lineOf({ ...event, seq: session.journal.length + index + 1 }));
  const artifacts = new Map([...session.artifacts, ...(changes?.artifacts ?? [])]);
  return { ...session, journal: [...session.journal, ...lines], artifacts };
}
