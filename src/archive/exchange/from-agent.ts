import { realpathSync } from "node:fs";
import { join, relative, sep } from "node:path";
import type { Agent, FoundSession } from "../../formats/agents/common/agent.ts";
import { AGENTS } from "../../formats/agents/registry.ts";
import type { Machine } from "../../io/machine.ts";
import { isInside, realPath } from "../../io/paths.ts";
import { statOf } from "../../io/read-files.ts";
import { messageOf } from "../../log/errors.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import { type ImportItem, type ImportItems, incomingOf, known } from "./import-item.ts";

async function importItemOf(
  { store, machine }: Workspace,
  agent: Agent,
  { path, nativeId }: FoundSession,
): Promise<ImportItem> {
  try {
    const incoming = await incomingOf(store, agent, agent.open({ path, nativeId }, machine), path, nativeId);
    // An old backup must not replace a later state of the same session.
    const archived = await store.session(incoming.row.header.id);
    const isOlder = archived?.source !== undefined && (archived.updatedAt ?? "") > (incoming.row.updatedAt ?? "");
    return isOlder ? known(incoming) : { saves: [incoming] };
  } catch (error) {
    return { problem: `Session ${nativeId} was left out: ${messageOf(error)}` };
  }
}

export async function* fromAgentFile(workspace: Workspace, agent: Agent, path: string): ImportItems {
  const { store, machine } = workspace;
  const sessions = agent.storageOf(path) === "database" ? agent.sessionsIn?.(path) : undefined;
  if (!sessions) return yield { saves: [await incomingOf(store, agent, agent.open({ path }, machine), path)] };
  for (const found of sessions) yield await importItemOf(workspace, agent, found);
}

/** The folders that could be an agent's root, if `folder` is a copy of that root, of a part of it, or of a home. */
function possibleRoots(agent: Agent, folder: string, machine: Machine): Set<string> {
  // The copy may be of any folder between the home and the root, such as `.pi` or `.local`.
  const way = relative(folder, agent.root({ ...machine, home: folder, env: {} })).split(sep);
  const below = way.map((_name, start) => join(folder, ...way.slice(start)));
  const above = /^(.+)[\\/](projects|(archived_)?sessions)([\\/][^\\/]+){0,3}$/.exec(folder)?.[1] ?? [];
  return new Set([folder, below, above].flat().filter((root) => statOf(root)?.isDirectory()));
}

/** The sessions in a copy of an agent's folder, found as the agent would find them. Adds their files to `taken`. */
export async function* fromAgentFolder(workspace: Workspace, named: string, taken: Set<string>): ImportItems {
  const folder = realpathSync(named);
  for (const agent of AGENTS) {
    for (const agentRoot of possibleRoots(agent, folder, workspace.machine)) {
      const machine = { ...workspace.machine, home: folder, cwd: folder, env: {}, agentRoot };
      let sessions: FoundSession[] = [];
      try {
        // A link in the copy, or a path in its settings, could lead to this machine's own sessions.
        sessions = agent.find(machine).filter(({ path }) => isInside(folder, realPath(path)) && !taken.has(path));
      } catch (error) {
        yield { problem: messageOf(error) };
      }
      for (const found of sessions) {
        try {
          if (!agent.summarize(found, machine)) continue;
        } catch {
          // Reading it reports the damage.
        }
        taken.add(found.path);
        yield await importItemOf({ ...workspace, machine }, agent, found);
      }
    }
  }
}
