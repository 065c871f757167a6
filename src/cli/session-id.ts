import { pathNamedBy, resolveSession } from "../sessions/resolve.ts";
import type { Workspace } from "../sessions/workspace.ts";
import { openSession } from "./open-session.ts";

/** Our id of whatever a SESSION argument names. Only a file has to be read for that. */
export async function sessionIdOf(workspace: Workspace, reference: string): Promise<string> {
  return (await pathNamedBy(workspace, reference)) === undefined
    ? (await resolveSession(workspace, reference)).id
    : (await openSession(workspace, reference)).info.id;
}
