import { redactSecretsIn } from "../context/handoff/build.ts";
import { mayHaveEdited } from "../context/handoff/effects.ts";
import { handoffLinkIn } from "../context/handoff/link.ts";
import { type RenderedHandoff, renderHandoff } from "../context/handoff/render.ts";
import { toolUsesOf } from "../context/handoff/tool-uses.ts";
import { HANDOFF_LISTS } from "../context/handoff/types.ts";
import { isRequest } from "../log/parts.ts";
import { absentChanges, pendingChanges } from "../move/changes/pending.ts";
import { type LoadedSession, loadSession } from "../sessions/load.ts";
import { Project } from "../sessions/project.ts";
import { Repositories } from "../sessions/repositories.ts";
import type { Workspace } from "../sessions/workspace.ts";
import { type Drift, driftLines, withDrift } from "./drift.ts";
import { type HandoffResult, makeHandoff, type HandoffSubject } from "./handoff.ts";

export interface Briefing extends HandoffResult, RenderedHandoff {
  drift?: Drift;
  /** No session, note or progress file has anything to say. */
  isEmpty: boolean;
}

const JUST_NOW_MS = 120_000;

/** An agent that asks for its own briefing is the project's newest session, but has done no work yet. */
function hasJustStarted({ info, events }: LoadedSession, now: Date): boolean {
  const talk = events.filter((event) => event.type === "message" && !event.injected);
  const last = talk.at(-1);
  if (!last || now.getTime() - Date.parse(last.at) > JUST_NOW_MS || talk.filter(isRequest).length > 1) return false;
  const steps = toolUsesOf(events.map((event) => ({ session: info.id, format: info.agent, event })));
  const isMidTurn = isRequest(last) || steps.at(-1)?.entry.event === last;
  return isMidTurn && !steps.some(mayHaveEdited) && !events.some((event) => handoffLinkIn(event));
}

/** The session that a project's next one takes over from. `except` is that next one, where it is known. */
export async function lastWorkIn(
  workspace: Workspace,
  root: string,
  except?: string,
): Promise<LoadedSession | undefined> {
  let justStarted: LoadedSession | undefined;
  for await (const candidate of (await Project.open(workspace, root)).ownWorkFirst()) {
    if (candidate.id === except) continue;
    const session = await loadSession(workspace, candidate);
    if (!session.events.some((event) => isRequest(event) || handoffLinkIn(event))) continue;
    if (except !== undefined || justStarted || !hasJustStarted(session, workspace.machine.now())) return session;
    justStarted = session;
  }
  return justStarted;
}

/** For work that was done somewhere else: where that was, and which of its changes are not here. */
async function fromElsewhere(
  workspace: Workspace,
  session: LoadedSession,
  root: string,
): Promise<{ lines: string[]; warnings: string[] }> {
  const { cautions, warnings } = absentChanges(await pendingChanges(workspace, session, root));
  const repositories = await Repositories.around(workspace, session, [session]);
  const facts = repositories.of(session.info);
  if (!facts || new Project(repositories, root).ranHere(session.info)) return { lines: cautions, warnings };
  const { branch } = repositories.positionOf(session.info);
  const place = repositories.ranHere(session.info.id)
    ? "in another work tree"
    : `on ${session.info.machine ? `the machine ${JSON.stringify(session.info.machine)}` : "another machine"}`;
  const where = `This work was done ${place}, in ${JSON.stringify(facts.root)}${branch ? ` on branch ${JSON.stringify(branch)}` : ""}.`;
  return { lines: [where, ...cautions], warnings };
}

/** A handoff, and how the workspace has drifted from it, unless `drift` already says. */
export async function makeBriefing(
  workspace: Workspace,
  subject: HandoffSubject & { drift?: Drift },
  budget?: number,
): Promise<Briefing> {
  const made = await makeHandoff(workspace, subject);
  const { handoff = made.handoff, drift: found } = made.project ? withDrift(made.handoff, made.project) : {};
  const drift = redactSecretsIn(found && { ...(subject.drift ?? found), staleChecks: found.staleChecks });
  const { session } = subject;
  const elsewhere = session && made.project ? await fromElsewhere(workspace, session, made.project.root) : undefined;
  const rendered = renderHandoff(handoff, {
    budget,
    drift: drift ? driftLines(drift, redactSecretsIn(elsewhere?.lines)) : [],
  });
  const warnings = [...made.warnings, ...(elsewhere?.warnings ?? [])];
  return {
    ...made,
    ...rendered,
    handoff,
    drift,
    warnings,
    isEmpty: HANDOFF_LISTS.every((name) => handoff[name].length === 0),
  };
}
