import type { CallContext, Handlers } from "../engine/call.ts";
import type { Change } from "../engine/change.ts";
import { changeSession, readSession } from "../engine/commit.ts";
import { QUEUES } from "../engine/indexes.ts";
import { pageOfSessions, sessionsUnder } from "../engine/listing.ts";
import { correctNote, noteIn } from "../engine/notes.ts";
import { visibilityFor, type Visibility, showsAll, taskOf, viewOf } from "../engine/views.ts";
import { notFound, refusal, wrongState } from "../errors.ts";
import { labelsOf } from "../model/isolation.ts";
import { accessOf, approvalAt, reauthenticationReason, grantAt, isLive, isOpenExecution } from "../model/lifecycle.ts";
import type { HandoffPacket } from "../model/reports.ts";
import type { SessionRecord } from "../model/session.ts";
import type { Note } from "../model/task.ts";
import { utc } from "../model/time.ts";
import { actorName, wordsOf } from "../model/words.ts";
import { beginWait, changeAndView, pauseSession } from "./sessions.ts";

type HumanHandoff = NonNullable<SessionRecord["handoff"]>;

const textOf = (note: Note | undefined): string | undefined => note && wordsOf(note.value);
const isConfirmed = ({ inferred, unverified }: Note): boolean => !inferred && !unverified;

/** The agent reads the decision as an item of state, which a person may have corrected or removed since. */
function correctedDecision(record: SessionRecord, canShow: Visibility): Partial<HandoffPacket> {
  const note = noteIn(record, "decision", "handoff");
  const { decision } = record.handoff ?? {};
  if (!decision || !note || note.value === decision || !canShow("decision", note.channel)) return {};
  return { decision: note.value === null ? undefined : wordsOf(note.value), correctedBy: note.by };
}

function packetOf(call: CallContext, record: SessionRecord): HandoffPacket {
  const { handoff, tenant, authorised, user, authority } = record;
  if (!handoff) throw notFound("handoff");
  const now = call.now();
  const canShow = visibilityFor(call, record);
  const task = taskOf(record, canShow);
  const reason = reauthenticationReason(record, now);
  const { effects, grants, approvals } = showsAll(canShow, record, "record")
    ? record
    : { effects: [], grants: [], approvals: [] };
  return {
    ...handoff,
    ...correctedDecision(record, canShow),
    session: record.id,
    sessionStatus: record.status,
    access: accessOf(record, now),
    version: record.version,
    identity: { ...authority, user },
    scope: { tenant, ...labelsOf(record), authorised },
    goal: textOf(task.goal),
    nextAction: textOf(task.nextAction),
    confirmedFacts: task.facts.filter(isConfirmed),
    unconfirmedFacts: task.facts.filter((fact) => !isConfirmed(fact)),
    decisions: task.decisions,
    actionsDone: task.actions,
    systems: {
      sources: record.sourceChecks,
      objects: task.objects,
      effects,
      executions: record.executions.filter(isOpenExecution),
    },
    pending: task.pending,
    grants: grants.map((grant) => grantAt(grant, record, now)),
    approvals: approvals.filter((approval) => approvalAt(approval, now).status === "pending"),
    restrictions: [
      ...handoff.restrictions,
      ...task.constraints.map(({ value }) => wordsOf(value)),
      ...(authority.verified ? [] : ["The user's identity has not been verified."]),
      ...(reason === "authority_expired"
        ? [`The ${authority.asOperator ? "operator" : "user"}'s authority has expired.`]
        : []),
    ],
    overdue: handoff.status !== "resolved" && now >= handoff.deadline,
  };
}

function unresolved(change: Change): HumanHandoff {
  const { handoff, status } = change.record;
  if (!handoff) throw notFound("handoff");
  if (status === "closed") change.requireLive();
  if (handoff.status === "resolved") throw wrongState("The handoff has already been resolved.");
  return handoff;
}

/** To take over, the caller must name the current holder. So of two who try at once, one fails. */
function requireUntaken({ actor }: Change, { takenBy }: HumanHandoff, insteadOf?: string): void {
  if (takenBy === undefined || takenBy === actor || takenBy === insteadOf) return;
  const remedy = "Leave it to them, or resolve it in their place with `insteadOf`.";
  throw refusal("handoff_taken", `${actorName(takenBy)} has taken it over.`, remedy, { takenBy });
}

function stopAgent(change: Change, reason: string): void {
  if (isLive(change.record.status) && change.record.status !== "paused") pauseSession(change, reason);
}

type HandoffOperation =
  "requestHandoff" | "getHandoff" | "listHandoffs" | "takeOver" | "resolveHandoff" | "listWaits" | "listConflicts";

export const handoffHandlers: Handlers<HandoffOperation> = {
  requestHandoff: (call, { session, expectedVersion, ...request }) =>
    changeAndView(call, { session, expectedVersion }, (change) => {
      change.requireLive();
      const { handoff, status } = change.record;
      if (handoff && handoff.status !== "resolved")
        throw wrongState("The session has already been handed to a person.");
      const deadline = utc(request.deadline);
      if (status !== "paused") beginWait(change, { on: "person", for: request.decisionNeeded, until: deadline });
      change.set("handoff", { ...request, deadline, status: "open", requestedAt: change.now });
      change.count("handoffs");
    }),

  getHandoff: async (call, { session }) => packetOf(call, (await readSession(call, session)).record),

  listHandoffs: (call, { limit, cursor }) =>
    pageOfSessions(sessionsUnder(call, [QUEUES.handoffs], cursor), limit, ({ record }) =>
      record.status === "closed" ? undefined : packetOf(call, record),
    ),

  takeOver: (call, { session }) =>
    changeSession(call, session, (change) => {
      const handoff = unresolved(change);
      requireUntaken(change, handoff);
      stopAgent(change, "a person took over");
      if (!handoff.takenBy) change.set("handoff", { ...handoff, status: "taken", takenBy: change.actor });
      change.set("heldBy", change.actor);
      return packetOf(call, change.record);
    }),

  resolveHandoff: (call, { session, decision, finished, insteadOf }) =>
    changeSession(call, session, (change) => {
      const handoff = unresolved(change);
      requireUntaken(change, handoff, insteadOf);
      stopAgent(change, "a person decided");
      const takenBy = handoff.takenBy ?? change.actor;
      change.set("handoff", { ...handoff, status: "resolved", takenBy, decidedBy: change.actor, decision, finished });
      change.set("heldBy", undefined);
      // The agent that resumes must know what was decided.
      correctNote(change, { kind: "decision", key: "handoff", value: decision }, change.actor, "handoff resolved");
      return packetOf(call, change.record);
    }),

  listWaits: (call, { overdue: wanted, on, limit, cursor }) =>
    pageOfSessions(sessionsUnder(call, [QUEUES.waits], cursor), limit, ({ record }) => {
      const { wait, status, id, user } = record;
      const canShow = visibilityFor(call, record);
      if (status !== "waiting" || !wait || !showsAll(canShow, record, "record")) return undefined;
      const overdue = call.now() >= wait.until;
      if ((wanted ?? overdue) !== overdue || (on ?? wait.on) !== wait.on) return undefined;
      return { ...wait, session: id, user, goal: textOf(taskOf(record, canShow).goal), overdue };
    }),

  listConflicts: (call, { limit, cursor }) =>
    pageOfSessions(sessionsUnder(call, [QUEUES.conflicts], cursor), limit, (stored) => {
      const { id, status, task, record } = viewOf(call, stored);
      const conflicts = record?.conflicts.filter((conflict) => conflict.status === "open") ?? [];
      return conflicts.length > 0 && status !== "closed"
        ? { session: id, goal: textOf(task.goal), conflicts }
        : undefined;
    }),
};
