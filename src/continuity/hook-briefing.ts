import { saveNewTurns } from "../archive/save-new-turns.ts";
import { handoffLinkIn, headingOf } from "../context/handoff/link.ts";
import { ignoreExpected } from "../log/errors.ts";
import { sessionIdFor } from "../log/ids.ts";
import { type LoadedSession, loadFromDisk } from "../sessions/load.ts";
import { projectRoot } from "../sessions/work-tree.ts";
import { withWorkspace } from "../sessions/workspace.ts";
import { type Briefing, lastWorkIn, makeBriefing } from "./briefing.ts";
import type { HookCaller } from "./hook-state.ts";
import { takeSkip } from "./skip-briefing.ts";
import { rememberInheritance } from "./work.ts";

type SessionLocation = { path: string; nativeId: string } | undefined;

/** A resumed, forked or moved session, or one that began from a handoff, has its context already. */
const hasContext = ({ events }: LoadedSession): boolean =>
  events.some((event) => (event.type === "message" && event.role === "assistant") || handoffLinkIn(event));

/** Archives the session that the briefing cites. The briefing is still given if this fails. */
async function archiveBriefedSession(
  { machine }: HookCaller,
  { onDisk, info }: LoadedSession,
  { work }: Briefing,
): Promise<void> {
  await withWorkspace(machine, "write", async (workspace) => {
    if (onDisk) await saveNewTurns(workspace, onDisk.agent, { path: onDisk.path, nativeId: info.nativeId });
    await rememberInheritance(workspace, work);
  }).catch(() => {});
}

/** A new context is briefed from the project's last session, and a compacted one from its own log. */
export async function briefingFor(
  caller: HookCaller,
  occasion: "new" | "compacted",
  location: SessionLocation,
): Promise<string | undefined> {
  const { machine, agent, call } = caller;
  const root = projectRoot(call.cwd ?? machine.cwd);
  const made = await withWorkspace(machine, "read", async (workspace) => {
    // A transcript that holds only its first bookkeeping records is no session yet.
    const own = location && (await loadFromDisk(workspace, { ...location, agent }).catch(ignoreExpected));
    if (occasion === "new" && own && hasContext(own)) return undefined;
    const id = sessionIdFor(agent.name, call.nativeId);
    const session = (occasion === "compacted" && own) || (await lastWorkIn(workspace, root, id));
    return { session, briefing: await makeBriefing(workspace, { session, root }) };
  });
  const isSkipped = made && occasion === "new" && takeSkip(machine, root);
  if (!made || made.briefing.isEmpty) return undefined;
  if (made.session) await archiveBriefedSession(caller, made.session, made.briefing);
  // The heading links this session to the earlier ones, so that the next briefing still has their rules.
  return isSkipped
    ? `${headingOf("No briefing", made.briefing.handoff)}\nThe user chose to start afresh. Do not fetch the briefing.`
    : made.briefing.text;
}
