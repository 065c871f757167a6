// An imported session is untrusted, so its claims about this machine are not acted on.
import type { Agent } from "../formats/agents/common/agent.ts";
import { agentNamed } from "../formats/agents/registry.ts";
import type { Machine } from "../io/machine.ts";
import { isInside, isNetworkPath, pathKey, realPath } from "../io/paths.ts";
import type { Header } from "../log/types.ts";
import type { SessionRecord } from "../store/store.ts";
import type { Workspace } from "./workspace.ts";

/** Starts the fingerprint of a source that did not come from an agent's store on this machine. */
export const IMPORTED = "imported ";

/** The agent of a session that only holds notes, for a work tree that has no other session. */
export const NOTES_AGENT = "carryon";

export const isNotesSession = ({ agent, nativeId }: Pick<Header, "agent" | "nativeId">): boolean =>
  agent === NOTES_AGENT && nativeId.startsWith("notes-");

/** Whether a file is one of the sessions that the agent itself keeps. */
export function isInStore(agent: Agent, path: string, machine: Machine): boolean {
  const keys = [path, realPath(path)].map((spelling) => pathKey(spelling));
  try {
    return agent.find(machine).some((found) => keys.includes(pathKey(found.path)));
  } catch {
    return false;
  }
}

/** The folders in which the agent of a format keeps its sessions. */
export function storeRootsOf(format: string, machine: Machine): string[] {
  const agent = agentNamed(format);
  return agent ? [agent.root(machine), ...(agent.otherRoots?.(machine) ?? [])] : [];
}

export function wasArchivedHere(
  { source }: Pick<SessionRecord, "source">,
  machine: Machine,
  rootsOf = storeRootsOf,
): boolean {
  if (!source || source.fingerprint.startsWith(IMPORTED)) return false;
  return rootsOf(source.format, machine).some((root) => isInside(root, source.path));
}

/** Whether an agent on this machine recorded the session. */
export async function isLocal(
  { machine, store }: Workspace,
  { info, onDisk }: { info: { id: string }; onDisk?: { fingerprint: string } },
): Promise<boolean> {
  if (onDisk) return !onDisk.fingerprint.startsWith(IMPORTED);
  return wasArchivedHere((await store.session(info.id)) ?? {}, machine);
}

/** A session's folder, unless it came from elsewhere and names one on the network. */
export async function folderToLookAt(
  workspace: Workspace,
  session: { info: { id: string; cwd: string | null }; onDisk?: { fingerprint: string } },
): Promise<string | null> {
  const { cwd } = session.info;
  return cwd && isNetworkPath(cwd) && !(await isLocal(workspace, session)) ? null : cwd;
}
