// What each journal says of its session's project, kept in a state record so that a list need not read the journals.
// An entry names the version of the journal that it covers. Whatever an import or a pull added since is read here.
import { eventOf } from "../log/chain.ts";
import type { EventOf } from "../log/types.ts";
import type { BriefRecord } from "../store/archive.ts";
import type { StateWrite, Store } from "../store/store.ts";

const KIND = "project";

export type RepositoryFacts = Pick<
  EventOf<"repository">,
  "root" | "workTreeId" | "repositoryId" | "remote" | "branch" | "commit"
>;

export interface ProjectEntry {
  /** The number of the journal's events that were read. */
  version: number;
  repository?: RepositoryFacts & { at: string };
  /** For a session whose folder was gone before its repository could be recorded: the branch that its agent noted. */
  branch?: string;
  /** The journal holds a note or a checkpoint. */
  hasNotes?: true;
  /** The journal holds a record of uncommitted changes. */
  hasChanges?: true;
}

export interface ProjectIndex {
  /** By session. One whose journal is empty has none. */
  entries: Map<string, ProjectEntry>;
  /** The sessions whose stored entry is behind. */
  outdated: Set<string>;
}

function extended(before: ProjectEntry | undefined, lines: string[]): ProjectEntry {
  const entry = { ...before, version: (before?.version ?? 0) + lines.length };
  for (const line of lines) {
    const event = /"type":"(repository|note|checkpoint|changes)"/.test(line) ? eventOf(line) : undefined;
    if (event?.type === "note" || event?.type === "checkpoint") entry.hasNotes = true;
    if (event?.type === "changes") entry.hasChanges = true;
    if (event?.type === "repository" && event.at >= (entry.repository?.at ?? "")) {
      const { root, workTreeId, repositoryId, remote, branch, commit, at } = event;
      entry.repository = { root, workTreeId, repositoryId, remote, branch, commit, at };
    }
  }
  return entry;
}

export async function readProjectIndex(store: Store, records: BriefRecord[], only?: string[]): Promise<ProjectIndex> {
  const states = only ? await Promise.all(only.map((id) => store.state(KIND, id))) : await store.states(KIND);
  const entries = new Map(
    states.filter((state) => state !== undefined).map(({ key, value }) => [key, value as ProjectEntry]),
  );
  const outdated = new Set<string>();
  for (const { id, cwd, version } of records) {
    const entry = entries.get(id);
    if (cwd === null || version <= (entry?.version ?? 0)) continue;
    entries.set(id, extended(entry, await store.journal(id, { after: entry?.version })));
    outdated.add(id);
  }
  return { entries, outdated };
}

export const entryWrite = (session: string, entry: ProjectEntry | undefined): StateWrite => ({
  kind: KIND,
  key: session,
  value: entry,
});
