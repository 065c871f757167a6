import type { Machine } from "../io/machine.ts";
import { statOf } from "../io/read-files.ts";
import { counted } from "../log/text.ts";
import { withWorkspaceDespiteDamage } from "../sessions/despite-damage.ts";
import { agentOf, sampleOf } from "../sessions/detect.ts";
import { type LoadedSession, type LoadOptions, loadFromDisk, loadSession } from "../sessions/load.ts";
import { pathNamedBy, resolveSession } from "../sessions/resolve.ts";
import { type Workspace, withWorkspace } from "../sessions/workspace.ts";
import { warn } from "./terminal.ts";

type OpenMode = "read" | "write";

/**
 * Loads the session that a SESSION argument names, importing a bundle or chat export first. With `read` access the
 * import goes into an in-memory archive, which is returned as `holder` and which the caller must close.
 */
export async function loadSessionArgument(
  workspace: Workspace,
  access: OpenMode,
  reference: string,
  options?: LoadOptions,
): Promise<{ holder: Workspace; session: LoadedSession }> {
  const path = await pathNamedBy(workspace, reference);
  if (path === undefined) {
    return {
      holder: workspace,
      session: await loadSession(workspace, await resolveSession(workspace, reference), options),
    };
  }
  const agent = statOf(path)?.isDirectory() ? undefined : agentOf(sampleOf(path));
  if (agent) return { holder: workspace, session: await loadFromDisk(workspace, { agent, path }, options) };
  const { openImportable, scratchWorkspace } = await import("../archive/exchange/open-file.ts");
  const holder = access === "write" ? workspace : scratchWorkspace(workspace);
  return { holder, session: await openImportable(holder, path, options) };
}

/** Loads a session and changes nothing. To follow a bundle's line of work too, use `withSession`. */
export async function openSession(workspace: Workspace, reference: string): Promise<LoadedSession> {
  const { holder, session } = await loadSessionArgument(workspace, "read", reference);
  if (holder !== workspace) await holder.store.close();
  return session;
}

/** Our id of whatever a SESSION argument names. Only a file has to be read for that. */
export async function sessionIdOf(workspace: Workspace, reference: string): Promise<string> {
  return (await pathNamedBy(workspace, reference)) === undefined
    ? (await resolveSession(workspace, reference)).id
    : (await openSession(workspace, reference)).info.id;
}

/** Runs `work` on the session that a SESSION argument names. With `despiteDamage`, `work` may be started again. */
export function withSession<Result>(
  machine: Machine,
  access: OpenMode,
  reference: string,
  work: (workspace: Workspace, session: LoadedSession) => Promise<Result>,
  { despiteDamage, ...options }: LoadOptions & { despiteDamage?: boolean } = {},
): Promise<Result> {
  return (despiteDamage ? withWorkspaceDespiteDamage : withWorkspace)(machine, access, async (workspace) => {
    const { holder, session } = await loadSessionArgument(workspace, access, reference, options);
    try {
      return await work(holder, session);
    } finally {
      if (holder !== workspace) await holder.store.close();
    }
  });
}

const MAX_DAMAGE_LINES = 3;

export function warnOfDamage({ damage }: Pick<LoadedSession, "damage">): void {
  for (const { file, line, detail } of damage.slice(0, MAX_DAMAGE_LINES)) {
    warn(`${file}${line === undefined ? "" : `, line ${line}`}: ${detail}. The rest was read.`);
  }
  if (damage.length > MAX_DAMAGE_LINES) warn(`And ${counted(damage.length - MAX_DAMAGE_LINES, "more damaged line")}.`);
}
