import { dirname, isAbsolute, join } from "node:path";
import { isInside, isNetworkPath, isSamePath, pathKey, realPath } from "../io/paths.ts";
import { entriesOf, statOf } from "../io/read-files.ts";
import type { BriefRecord } from "../store/archive.ts";
import type { SessionRecord } from "../store/store.ts";
import type { Listed, SessionInfo } from "./catalogue.ts";
import type { LoadedSession } from "./load.ts";
import { notedByAgent } from "./noted-by-agent.ts";
import { type ProjectEntry, type ProjectIndex, type RepositoryFacts, readProjectIndex } from "./project-index.ts";
import { isLocal, isNotesSession, storeRootsOf, wasArchivedHere } from "./provenance.ts";
import { folderId, type Position, projectRoot, WorkTree } from "./work-tree.ts";
import type { Workspace } from "./workspace.ts";

/** As much of a session as says where it ran. */
export type SessionPlace = Pick<SessionInfo, "id" | "cwd">;

export const factsOf = ({ root, id, repositoryId, remote }: WorkTree): RepositoryFacts => ({
  root,
  workTreeId: id,
  repositoryId,
  remote,
});

/** A clone of a repository on the same machine has that one's id for its remote. */
export const isSameRepository = (a: RepositoryFacts, b: RepositoryFacts): boolean =>
  [a.repositoryId, a.remote].some((name) => name !== undefined && [b.repositoryId, b.remote].includes(name));

/** A crowded folder such as /tmp is not searched for a project's new name. */
const MAX_SIBLINGS = 2000;

function foldersById(parent: string): Map<string, string> {
  const folders = entriesOf(parent).flatMap((entry) => (entry.isDirectory() ? join(parent, entry.name) : []));
  return new Map(folders.length > MAX_SIBLINGS ? [] : folders.map((folder) => [folderId(folder), folder]));
}

export const briefOf = ({ header, cwd, updatedAt, version }: SessionRecord): BriefRecord => ({
  id: header.id,
  cwd: cwd ?? null,
  updatedAt,
  version,
});

function remembered<Value>(cache: Map<string, Value>, key: string, compute: () => Value): Value {
  if (!cache.has(key)) cache.set(key, compute());
  return cache.get(key) as Value;
}

/** The repository of every session, by its record or else by its folder. Each folder is looked at once. */
export class Repositories {
  readonly workspace: Workspace;
  /** Every session of the archive, newest first. */
  readonly records: SessionRecord[];
  readonly index: ProjectIndex;
  readonly #byId: Map<string, SessionRecord>;
  /** The latest record of each work tree. */
  readonly #known: (RepositoryFacts & { isLocal(): boolean })[];
  readonly #trees = new Map<string, WorkTree | undefined>();
  readonly #ranHere = new Map<string, boolean>();
  readonly #storeRoots = new Map<string, string[]>();
  readonly #roots = new Map<string, string>();
  readonly #remotes = new Map<string, string | undefined>();
  readonly #folders = new Map<string, RepositoryFacts | undefined>();
  readonly #siblings = new Map<string, Map<string, string>>();

  private constructor(workspace: Workspace, records: SessionRecord[], index: ProjectIndex) {
    this.workspace = workspace;
    this.records = records;
    this.index = index;
    this.#byId = new Map(records.map((record) => [record.header.id, record]));
    const latest = new Map<string, [string, NonNullable<ProjectEntry["repository"]>]>();
    for (const [id, { repository }] of index.entries) {
      const key = `${repository?.repositoryId} ${repository?.workTreeId} ${repository?.root}`;
      if (repository && repository.at >= (latest.get(key)?.[1].at ?? "")) latest.set(key, [id, repository]);
    }
    this.#known = [...latest.values()]
      .sort(([, a], [, b]) => (a.at < b.at ? 1 : -1))
      .map(([id, facts]) => ({ ...facts, isLocal: () => this.ranHere(id) }));
  }

  /** With `only`, it reads no other session, and so takes the same time in an archive of any size. */
  static async open(workspace: Workspace, only?: string[]): Promise<Repositories> {
    const { store } = workspace;
    const named = only && (await Promise.all(only.map((id) => store.session(id))));
    const records = named?.filter((record) => record !== undefined) ?? (await store.sessions());
    return new Repositories(workspace, records, await readProjectIndex(store, records.map(briefOf), only));
  }

  /** For a pass over all of these sessions. It reads a whole record only when it needs one. */
  static async over(workspace: Workspace, sessions: BriefRecord[]): Promise<Omit<Repositories, "records">> {
    return new Repositories(workspace, [], await readProjectIndex(workspace.store, sessions));
  }

  /** For work on a loaded session, which may be a stranger's file. With `line`, only those sessions are read. */
  static async around(
    workspace: Workspace,
    session: LoadedSession,
    line?: { info: SessionPlace }[],
  ): Promise<Repositories> {
    const repositories = await Repositories.open(
      workspace,
      line?.map(({ info }) => info.id),
    );
    repositories.#ranHere.set(session.info.id, await isLocal(workspace, session));
    return repositories;
  }

  /** False for a session that was imported or pulled. One that the archive lacks is in an agent's store here. */
  ranHere(id: string): boolean {
    return remembered(this.#ranHere, id, () => {
      const record = this.#byId.get(id) ?? this.workspace.store.archive.session(id);
      if (!record) return true;
      // Nothing says where a session of notes is from, so one on the network counts only from inside its folder.
      if (isNotesSession(record.header)) {
        const shares = [record.cwd ?? "", this.recorded(id)?.root ?? ""].filter(isNetworkPath);
        return shares.every((folder) => isInside(folder, realPath(this.workspace.machine.cwd)));
      }
      return wasArchivedHere(record, this.workspace.machine, (format, machine) =>
        remembered(this.#storeRoots, format, () => storeRootsOf(format, machine)),
      );
    });
  }

  /** A session's folder, unless it came from elsewhere and names one on the network. */
  folderToLookAt({ id, cwd }: SessionPlace): string | null {
    return cwd && isNetworkPath(cwd) && !this.ranHere(id) ? null : cwd;
  }

  /** The root of the work tree around a folder, or else the folder. One of another platform stays as it is. */
  rootOf(folder: string): string {
    return remembered(this.#roots, folder, () => (isAbsolute(folder) ? projectRoot(folder) : folder));
  }

  /** The work tree that a folder is in now. */
  workTreeOf(folder: string): WorkTree | undefined {
    const root = this.rootOf(folder);
    return remembered(this.#trees, root, () => WorkTree.at(root));
  }

  recorded(id: string): ProjectEntry["repository"] {
    return this.index.entries.get(id)?.repository;
  }

  /** Where a session ran, with the remote that its repository has now. Undefined outside git. */
  of(session: SessionPlace): RepositoryFacts | undefined {
    const [recorded, cwd] = [this.recorded(session.id), this.folderToLookAt(session)];
    const facts = recorded ?? (cwd ? remembered(this.#folders, cwd, () => this.#ofFolder(cwd)) : undefined);
    return facts && Object.assign({}, facts, { remote: this.#remoteNow(facts) });
  }

  /** Whether `of` is known to give just what was recorded. It looks at no folder that a stranger's session names. */
  isAsRecorded({ id, cwd }: SessionPlace): boolean {
    const recorded = this.recorded(id);
    if (recorded) return this.#remoteNow(recorded) === recorded.remote;
    return !cwd || (this.#folders.has(cwd) && !this.#folders.get(cwd));
  }

  /** For two sessions, neither of whose folders need be on this machine. */
  inOneProject(one: SessionPlace, other: SessionPlace): boolean {
    const [a, b] = [this.of(one), this.of(other)];
    if (a && b) return isSameRepository(a, b);
    const [first, second] = [one, other].map((session) => {
      const cwd = this.folderToLookAt(session);
      return cwd ? this.rootOf(cwd) : session.cwd;
    });
    return !!first && !!second && pathKey(first) === pathKey(second);
  }

  /** Makes a folder that is gone count as a work tree's earlier name, or as a clone of a remote. */
  learn(facts: RepositoryFacts): void {
    this.#known.unshift({ ...facts, isLocal: () => true });
    this.#folders.clear();
  }

  /** The work tree that a session ran in, if it is still at that path. */
  presentWorkTree(session: SessionPlace): WorkTree | undefined {
    if (!this.recorded(session.id) && this.isAsRecorded(session)) return undefined;
    const facts = this.ranHere(session.id) ? this.of(session) : undefined;
    const tree = facts && this.workTreeOf(facts.root);
    return tree?.id === facts?.workTreeId ? tree : undefined;
  }

  /** The branch and the commit at a session's last activity. `noted` gives its agent's word, for where git has none. */
  positionOf(session: SessionPlace & Pick<SessionInfo, "updatedAt">, noted?: () => Position): Position {
    const recorded = this.recorded(session.id);
    const isCurrent = recorded && recorded.at >= session.updatedAt;
    const logged = isCurrent ? undefined : this.presentWorkTree(session)?.positionAt(Date.parse(session.updatedAt));
    if (logged?.commit !== undefined) return logged;
    if (recorded) return { branch: recorded.branch, commit: recorded.commit };
    const { branch = logged?.branch, commit } = noted?.() ?? {};
    return { branch, commit };
  }

  branchOf({ info, live, record }: Listed): string | undefined {
    // What the agent noted of an archived session is in the index, and need not be read again.
    const noted = (): Position =>
      record ? { branch: this.index.entries.get(info.id)?.branch } : notedByAgent(live, this.workspace.machine);
    return this.positionOf(info, noted).branch;
  }

  /** For a folder that is gone, the record of another session that ran there says what it was. */
  #ofFolder(folder: string): RepositoryFacts | undefined {
    const { home, platform } = this.workspace.machine;
    const real = realPath(folder);
    const isGone = isAbsolute(folder) && !statOf(folder);
    const [former] = (isGone ? this.#known : [])
      .filter((known) => isInside(known.root, real, platform) && known.isLocal())
      .sort((a, b) => b.root.length - a.root.length);
    const around = this.workTreeOf(folder);
    // A repository of dotfiles says nothing of a folder that was in the home.
    const tree = isGone && around && isSamePath(around.root, home) ? undefined : around;
    if (!former || (tree && !isInside(tree.root, former.root, platform))) return tree && factsOf(tree);
    return {
      root: former.root,
      workTreeId: former.workTreeId,
      repositoryId: former.repositoryId,
      remote: former.remote,
    };
  }

  /** A project that began as a clone of a template has had another remote. Its earlier sessions go with it. */
  #remoteNow({ repositoryId, remote, root }: RepositoryFacts): string | undefined {
    if (repositoryId === undefined) return remote;
    return remembered(this.#remotes, repositoryId, () => {
      const known = this.#known.filter((facts) => facts.repositoryId === repositoryId);
      const roots = known.length > 0 ? known.flatMap((facts) => (facts.isLocal() ? facts.root : [])) : [root];
      const trees = [this.workspace.machine.cwd, ...roots].map((folder) => this.workTreeOf(folder));
      const tree = trees.find((found) => found?.repositoryId === repositoryId) ?? this.#renamed(roots, repositoryId);
      return tree ? tree.remote : known[0] ? known[0].remote : remote;
    });
  }

  /** The work tree with this id that is beside one of these roots. */
  #renamed(roots: string[], id: string): WorkTree | undefined {
    const parents = new Set(roots.filter((root) => isAbsolute(root)).map((root) => dirname(root)));
    for (const parent of parents) {
      const folder = remembered(this.#siblings, pathKey(parent), () => foldersById(parent)).get(id);
      if (folder !== undefined) return WorkTree.at(folder);
    }
    return undefined;
  }

  lastCommitOf(repositoryId: string | undefined): string | undefined {
    return this.#known.find((facts) => facts.repositoryId === repositoryId && facts.commit !== undefined)?.commit;
  }

  /** The new name of a session's work tree, if it was renamed within its parent folder. */
  renamedRootOf({ root, workTreeId }: RepositoryFacts): string | undefined {
    return workTreeId === undefined ? undefined : this.#renamed([root], workTreeId)?.root;
  }
}
