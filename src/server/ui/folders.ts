// Agents spell one folder in many ways, and only the server knows its platform and its links.
import { sep } from "node:path";
import type { Machine } from "../../io/machine.ts";
import { isInside, isSamePath, pathInside, pathKey, comparablePath } from "../../io/paths.ts";
import { Project } from "../../sessions/project.ts";
import type { SessionPlace } from "../../sessions/repositories.ts";
import type { Workspace } from "../../sessions/workspace.ts";

const spellingsOf = (sessions: SessionPlace[]): string[] => [...new Set(sessions.flatMap(({ cwd }) => cwd || []))];

/** Each in the spelling of its first session. */
export function distinctFolders(sessions: SessionPlace[], { platform }: Machine): string[] {
  const folders = new Map<string, string>();
  for (const folder of spellingsOf(sessions)) {
    const key = pathKey(comparablePath(folder), platform);
    if (!folders.has(key)) folders.set(key, folder);
  }
  return [...folders.values()];
}

/** The ids of those that ran in or below a folder and, if it is a project's root, in its worktrees and clones. */
export async function idsInFolder(workspace: Workspace, folder: string, sessions: SessionPlace[]): Promise<string[]> {
  const { platform } = workspace.machine;
  const real = comparablePath(folder);
  const inside = new Set(spellingsOf(sessions).filter((cwd) => isInside(real, comparablePath(cwd), platform)));
  const project = await Project.open(workspace, folder);
  const isRoot = isSamePath(project.root, folder, platform);
  return sessions.filter((one) => inside.has(one.cwd ?? "") || (isRoot && project.has(one))).map(({ id }) => id);
}

export function withTilde(path: string, { home, platform }: Machine): string {
  const rest = pathInside(home, path, platform);
  return rest === undefined ? path : ["~", ...rest.split("/").filter(Boolean)].join(sep);
}
