import { isAbsolute, join } from "node:path";
import { Git } from "../io/git.ts";
import { comparablePath, isInside, pathInside, pathKey, plainPath, realPath } from "../io/paths.ts";
import { statOf } from "../io/read-files.ts";
import { CarryonError } from "../log/errors.ts";
import { joinSessionRefs, type Listed, latestFirst, liveSessions, type Warn } from "./catalogue.ts";
import { loadSession } from "./load.ts";
import { notedByAgent } from "./noted-by-agent.ts";
import type { RepositoryFacts } from "./project-index.ts";
import { formerRootOf, holdsEditsOf } from "./renamed-folder.ts";
import { factsOf, isSameRepository, Repositories, type SessionPlace } from "./repositories.ts";
import { folderId, type WorkTree } from "./work-tree.ts";
import type { Workspace } from "./workspace.ts";

export interface ProjectOptions {
  /** Also counts the sessions of other projects below its root, as a user who filters by a folder expects. */
  withNested?: boolean;
}

/** How many sessions of a missing folder are read to learn whether it was renamed. */
const MAX_READ_SESSIONS = 3;

/** A repository with its worktrees, earlier names and clones, as seen from one work tree. Outside git, one folder. */
export class Project {
  readonly root: string;
  readonly workTree: WorkTree | undefined;
  readonly repositories: Repositories;
  /** Earlier names of this work tree that were found and that no record holds yet. */
  readonly formerNames: RepositoryFacts[] = [];
  readonly #withNested: boolean;
  readonly #exists: boolean;
  readonly #asked = new Set<string>();
  readonly #restored = new Map<string | undefined, boolean>();
  readonly #keys = new Map<string, string>();

  /** The folder of an old project need not exist any more. */
  constructor(repositories: Repositories, folder: string, { withNested = false }: ProjectOptions = {}) {
    this.repositories = repositories;
    this.#exists = statOf(folder) !== undefined;
    this.root = this.#exists ? repositories.rootOf(folder) : realPath(folder);
    this.workTree = this.#exists ? repositories.workTreeOf(folder) : undefined;
    this.#withNested = withNested;
  }

  static async open(workspace: Workspace, folder: string, options?: ProjectOptions): Promise<Project> {
    return new Project(await Repositories.open(workspace), folder, options);
  }

  /** By records and folders alone. */
  has(session: SessionPlace): boolean {
    const { cwd } = session;
    if (!cwd) return false;
    const facts = this.repositories.of(session);
    const isAtRoot = this.#key(facts?.root ?? cwd) === this.#key(this.root);
    if (this.#withNested && !isAtRoot && isInside(this.#key(this.root), this.#key(cwd))) return true;
    const tree = this.workTree;
    if (!facts || !this.#exists) return isAtRoot;
    if (!tree) return facts.workTreeId === folderId(this.root);
    return isSameRepository(facts, factsOf(tree)) || (isAtRoot && this.#isRestoredCopy(facts));
  }

  /** Like `has`, but it also looks for a rename that nothing recorded. */
  async includes(session: SessionPlace): Promise<boolean> {
    const cwd = this.repositories.folderToLookAt(session);
    const mayBeRenamed = !!cwd && !this.repositories.of(session) && !statOf(cwd);
    if (mayBeRenamed && this.workTree) for await (const { id } of this.sessions()) if (id === session.id) break;
    return this.has(session);
  }

  /** Whether one of the project's sessions ran in this very work tree, perhaps under an earlier name. */
  ranHere(session: SessionPlace): boolean {
    const facts = this.repositories.of(session);
    if (!facts || facts.workTreeId === this.workTree?.id) return true;
    return this.repositories.ranHere(session.id) && this.#key(facts.root) === this.#key(this.root);
  }

  /**
   * Whether a session is the first choice here. So is work from another machine, unless one of the other worktrees has
   * its branch.
   */
  isOwnWork(session: SessionPlace): boolean {
    if (this.ranHere(session)) return true;
    if (this.repositories.ranHere(session.id)) return false;
    const branch = this.repositories.recorded(session.id)?.branch;
    return branch === undefined || branch === this.workTree?.branch || !this.workTree?.branchesInUse().includes(branch);
  }

  /** The folder of this work tree that answers to the one that a session ran in. It need not exist. */
  folderOf(session: SessionPlace): string {
    const [root, cwd] = [this.repositories.of(session)?.root ?? this.root, session.cwd ?? ""];
    return join(this.root, pathInside(root, cwd) ?? pathInside(root, comparablePath(cwd)) ?? "");
  }

  /** The root of a session's work tree as its own paths spell it, and as it was recorded if that differs. */
  rootsOf(session: SessionPlace): string[] {
    const root = this.repositories.of(session)?.root;
    if (root === undefined || session.cwd === null) return [];
    const rest = pathInside(this.root, this.folderOf(session));
    const cwd = plainPath(session.cwd);
    const above = rest ? cwd.slice(0, -rest.length - 1) : cwd;
    const spelled = pathKey(`${above}/${rest ?? ""}`) === pathKey(cwd) ? above : plainPath(root);
    return [...new Set([spelled, plainPath(root)])];
  }

  /** The project's sessions, newest first. Each is looked into only when it is asked for. */
  sessions(warn?: Warn): AsyncGenerator<Listed> {
    const { workspace, records } = this.repositories;
    return this.among(latestFirst(workspace, joinSessionRefs(liveSessions(workspace.machine, warn), records), warn));
  }

  /** The same, with this work tree's own work before that of the others. */
  async *ownWorkFirst(warn?: Warn): AsyncGenerator<Listed> {
    const others: Listed[] = [];
    for await (const listed of this.sessions(warn)) {
      if (this.isOwnWork(listed.info)) yield listed;
      else others.push(listed);
    }
    yield* others;
  }

  /** Its sessions in the archive. */
  async archived(): Promise<Listed[]> {
    const { workspace, records } = this.repositories;
    const found: Listed[] = [];
    for await (const listed of this.among(latestFirst(workspace, joinSessionRefs([], records)))) found.push(listed);
    return found;
  }

  /** Those of these sessions, newest first, that are the project's. */
  async *among(sessions: AsyncIterable<Listed> | Iterable<Listed>): AsyncGenerator<Listed> {
    const isMissing = new Map<string, boolean>();
    let unplaced: Listed[] = [];
    for await (const listed of sessions) {
      const { info } = listed;
      if (this.workTree && info.cwd && !this.repositories.of(info) && this.repositories.ranHere(info.id)) {
        if (!isMissing.has(info.cwd)) isMissing.set(info.cwd, isAbsolute(info.cwd) && !statOf(info.cwd));
        if (isMissing.get(info.cwd) && !this.#learnRemote(listed)) unplaced.push(listed);
      }
      if (!this.has(info)) continue;
      // This work tree had its present name by then, so no later session ran under an earlier one.
      if (isInside(this.root, info.cwd ?? "")) unplaced = unplaced.filter((other) => this.repositories.of(other.info));
      yield listed;
    }
    await this.#findFormerName(unplaced);
    yield* unplaced.filter(({ info }) => this.has(info) && this.repositories.of(info));
  }

  /** Some agents note the remote, which identifies a worktree or a clone that is gone. */
  #learnRemote({ info, live }: Listed): boolean {
    const key = `${info.agent} ${info.cwd}`;
    const remote = this.#asked.has(key) ? undefined : notedByAgent(live, this.repositories.workspace.machine).remote;
    this.#asked.add(key);
    if (remote !== undefined) this.repositories.learn({ root: realPath(info.cwd ?? ""), remote });
    return remote !== undefined;
  }

  async #findFormerName(unplaced: Listed[]): Promise<void> {
    const { workspace } = this.repositories;
    const bornMs = statOf(this.root)?.birthtimeMs ?? 0;
    const reads = new Map<string, number>();
    for (const listed of unplaced) {
      const { info, live } = listed;
      const root = formerRootOf(info.cwd ?? "", this.root);
      if (!this.workTree || root === undefined || this.repositories.of(info)) continue;
      const writtenMs = live?.updatedMs ?? workspace.store.archive.sourceFiles(info.id)?.files[0]?.mtimeMs;
      if ((writtenMs || Date.parse(info.updatedAt)) < bornMs) continue;
      if ((reads.set(root, (reads.get(root) ?? 0) + 1).get(root) ?? 0) > MAX_READ_SESSIONS) continue;
      try {
        if (!holdsEditsOf(await loadSession(workspace, listed), root, new Git(this.root, workspace.machine))) continue;
      } catch (error) {
        // A session that cannot be read is no evidence. `carryon sync` reports it.
        if (error instanceof CarryonError && error.code !== "archive_damaged") continue;
        throw error;
      }
      const facts = { ...factsOf(this.workTree), root };
      this.formerNames.push(facts);
      this.repositories.learn(facts);
    }
  }

  /** A repository with no remote that came back from a backup is known only by its path and its commits. */
  #isRestoredCopy(facts: RepositoryFacts): boolean {
    const { repositoryId, remote } = facts;
    if (remote !== this.workTree?.remote) return false;
    if (!this.#restored.has(repositoryId)) {
      const commit = this.repositories.lastCommitOf(repositoryId);
      const git = new Git(this.root, this.repositories.workspace.machine);
      const isCopy =
        !this.repositories.renamedRootOf(facts) && (commit === undefined || git.commitOf(commit) !== undefined);
      this.#restored.set(repositoryId, isCopy);
    }
    return this.#restored.get(repositoryId) === true;
  }

  #key(folder: string): string {
    const key = this.#keys.get(folder) ?? pathKey(comparablePath(folder), this.repositories.workspace.machine.platform);
    this.#keys.set(folder, key);
    return key;
  }
}

export async function archivedIdsOf(projects: Project[]): Promise<string[]> {
  const ids = new Set<string>();
  for (const project of projects) for (const { id } of await project.archived()) ids.add(id);
  return [...ids];
}
