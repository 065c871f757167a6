import { CarryonError, ignoring } from "../log/errors.ts";
import { infoOfRecord, type SessionInfo } from "../sessions/catalogue.ts";
import { type LoadedSession, type LoadOptions, loadSession } from "../sessions/load.ts";
import { archivedIdsOf, Project } from "../sessions/project.ts";
import { Repositories } from "../sessions/repositories.ts";
import { resolveSession } from "../sessions/resolve.ts";
import type { Workspace } from "../sessions/workspace.ts";

/** The sessions that an MCP server may read. Only its command line sets this, and no tool can widen it. */
export class SessionScope {
  readonly #workspace: Workspace;
  /** Undefined for every project. */
  readonly #projects: Project[] | undefined;

  private constructor(workspace: Workspace, projects?: Project[]) {
    this.#workspace = workspace;
    this.#projects = projects;
  }

  /** Anew for each call, since worktrees and sessions come and go while a server runs. */
  static async of(workspace: Workspace, roots: string[] | undefined): Promise<SessionScope> {
    if (!roots) return new SessionScope(workspace);
    const repositories = await Repositories.open(workspace);
    return new SessionScope(
      workspace,
      roots.map((root) => new Project(repositories, root)),
    );
  }

  /** Undefined for all of them. */
  async archivedIds(): Promise<string[] | undefined> {
    return this.#projects && archivedIdsOf(this.#projects);
  }

  /** Work that was moved into the project brings the sessions behind it, since its pointers lead there. */
  async #allows(info: SessionInfo): Promise<boolean> {
    if (!this.#projects) return true;
    const { store } = this.#workspace;
    const lineage = (await store.session(info.id))?.header.lineage;
    const line = lineage === undefined ? [] : (await store.sessions({ lineage })).map(infoOfRecord);
    for (const project of this.#projects) {
      if (line.some((relative) => project.has(relative)) || (await project.includes(info))) return true;
    }
    return false;
  }

  /** By id or name, never by path. A session out of reach gets the same answer as one that does not exist. */
  async open(reference: string, options?: LoadOptions): Promise<LoadedSession> {
    const workspace = this.#workspace;
    const resolving = resolveSession(workspace, reference, (info) => this.#allows(info));
    const candidate = await resolving.catch(ignoring("session_not_found"));
    if (candidate) return loadSession(workspace, candidate, options);
    throw new CarryonError({
      code: "session_not_found",
      message: "No session of this project has that id or name.",
      remedy: "Take a whole id from `search`. Only the user can widen this server, with --all or --project.",
    });
  }

  /** The folder whose files and notes go with a session: its own only if the server may read that one. */
  rootFor({ info }: LoadedSession, root: string): string | undefined {
    return this.#projects && (this.#projects.find((project) => project.has(info))?.root ?? root);
  }
}
