import type { Parsed } from "../contract/operations.ts";
import { type Handlers, newId } from "../engine/call.ts";
import type { Change } from "../engine/change.ts";
import { changeOnce, changeSession } from "../engine/commit.ts";
import { QUEUES } from "../engine/indexes.ts";
import { pageOfSessions, sessionsUnder } from "../engine/listing.ts";
import { journalEvents, viewOf } from "../engine/views.ts";
import { forbidden, notFound, refusal, tooMany, wrongState } from "../errors.ts";
import { anyMatches } from "../model/isolation.ts";
import { inputText, jsonLength } from "../model/json-values.ts";
import { approvalAt, isOpenGrant } from "../model/lifecycle.ts";
import type { Approval, Grant } from "../model/session.ts";
import { after, shorter } from "../model/time.ts";
import { wordsOf } from "../model/words.ts";
import { requireFreshUser } from "../engine/authority.ts";

const MAX_OPEN = 200;
/** The session's record holds these inputs, and is written whole at each commit. */
const MAX_OPEN_INPUT_CHARACTERS = 2_000_000;

type GrantTerms = Pick<Grant, "action" | "object" | "input" | "effect" | "uses" | "dependsOn"> & {
  agent?: string;
  validFor: string;
};

function requireRoomFor(input: unknown, open: (Grant | Approval)[], what: string): void {
  if (open.length >= MAX_OPEN) throw tooMany(what, MAX_OPEN);
  if (open.reduce((sum, each) => sum + jsonLength(each.input), jsonLength(input)) > MAX_OPEN_INPUT_CHARACTERS) {
    throw tooMany(`characters of input in ${what}`, MAX_OPEN_INPUT_CHARACTERS);
  }
}

function requireAuthorised({ record }: Change, object: string | undefined): void {
  if (object === undefined || object === "*" || anyMatches(record.authorised.objects, object)) return;
  throw refusal("object_not_authorised", "The object is not among the session's.", "Open a session for that object.");
}

function requireOtherCredential({ actor, call }: Change, { requestedBy }: Approval): void {
  if (requestedBy !== actor || call.rules.selfApproval) return;
  throw forbidden(
    "The credential that asked for an approval cannot decide it.",
    "Decide it with another key, token or `actor`, or set `selfApproval` in the policy.",
  );
}

function issueGrant(change: Change, { agent, validFor, ...terms }: GrantTerms): Grant {
  const { record, call, now } = change;
  const { action, object } = terms;
  requireFreshUser(call, "give a grant");
  requireAuthorised(change, object);
  for (const grant of record.grants) {
    if (isOpenGrant(grant) && now >= grant.expiresAt) change.grant("expired", { ...grant, status: "expired" });
  }
  const { grants } = change.record;
  requireRoomFor(terms.input, grants.filter(isOpenGrant), "open grants");
  const wasLost = (grant: Grant): boolean => grant.status === "revoked" || grant.status === "expired";
  if (grants.some((grant) => grant.action === action && grant.object === object && wasLost(grant))) {
    change.count("reauthorisations");
  }
  return change.grant("issued", {
    id: newId("grant"),
    principal: call.caller.authentication?.user ?? change.actor,
    issuedBy: change.actor,
    agent: agent ?? record.agent,
    ...terms,
    used: 0,
    expiresAt: after(now, shorter(call.rules.lifetimes.grant, validFor)),
    status: "active",
  });
}

export type ApprovalRequest = Omit<Parsed<"requestApproval">, "session" | "idempotencyKey">;

export function openApproval(change: Change, { validFor, ...request }: ApprovalRequest): Approval {
  change.requireLive();
  for (const approval of change.record.approvals) {
    const current = approvalAt(approval, change.now);
    if (current !== approval) change.put("approval", current);
  }
  const pending = change.record.approvals.filter(({ status }) => status === "pending");
  requireRoomFor(request.input, pending, "pending approvals");
  requireAuthorised(change, request.object);
  return change.put("approval", {
    id: newId("appr"),
    ...request,
    requestedBy: change.actor,
    requestedFor: change.call.caller.authentication?.user,
    requestedAt: change.now,
    expiresAt: after(change.now, validFor),
    status: "pending",
  });
}

/** One that version 0.1 stored names no asker, and may have outlived a change of fact. The journal tells both. */
async function withOrigin({ call, record }: Change, approval: Approval): Promise<Approval> {
  if (approval.requestedBy || approval.status !== "pending") return approval;
  for await (const event of journalEvents(call, record)) {
    if (event.type !== "state" || event.key !== "approval" || (event.value as Approval).id !== approval.id) continue;
    const changed = record.notes.find(({ kind, version }) => kind === "fact" && version > event.seq);
    if (changed) return { ...approval, status: "cancelled", because: `the fact "${changed.key}" changed` };
    return { ...approval, requestedBy: event.actor, requestedAt: event.at };
  }
  return approval;
}

/** A repeat may give the input's keys in another order. */
const comparable = (request: { input?: unknown }): object => ({ ...request, input: inputText(request.input) });

type GrantOperation = "grant" | "revokeGrant" | "requestApproval" | "decideApproval" | "listApprovals";

export const grantHandlers: Handlers<GrantOperation> = {
  grant: (call, { session, expectedVersion, idempotencyKey: key, ...terms }) =>
    changeOnce(call, session, { operation: "grant", key, request: comparable(terms) }, (change) => {
      change.requireLive();
      change.requireVersion(expectedVersion);
      return issueGrant(change, terms);
    }),

  revokeGrant: (call, { session, grant: id, reason }) =>
    changeSession(call, session, (change) => {
      const grant = change.record.grants.find((each) => each.id === id);
      if (!grant) throw notFound("grant");
      return isOpenGrant(grant) ? change.grant("revoked", { ...grant, status: "revoked", reason }) : grant;
    }),

  requestApproval: (call, { session, idempotencyKey: key, validFor, ...request }) =>
    changeOnce(call, session, { operation: "requestApproval", key, request: comparable(request) }, (change) =>
      openApproval(change, { ...request, validFor }),
    ),

  decideApproval: (call, { session, approval: id, approve, because, ...terms }) =>
    changeSession(call, session, async (change) => {
      change.requireLive();
      const stored = change.record.approvals.find((each) => each.id === id);
      if (!stored) throw notFound("approval");
      const approval = await withOrigin(change, approvalAt(stored, change.now));
      const { status } = approval;
      if (status !== "pending") {
        if (status !== stored.status) change.put("approval", approval);
        const why = status === "cancelled" && approval.because ? `, because ${approval.because}` : "";
        change.failure = wrongState(`The approval is no longer pending: ${status}${why}.`);
        return approval;
      }
      requireOtherCredential(change, approval);
      // An approval without arguments covers only a call without arguments.
      const { action, object, input = {}, effect, agent } = approval;
      const dependsOn = terms.dependsOn ?? approval.dependsOn;
      const covered = { action, object, input, effect, agent };
      return change.put("approval", {
        ...approval,
        status: approve ? "approved" : "denied",
        because,
        decidedBy: change.actor,
        decidedFor: call.caller.authentication?.user,
        grant: approve ? issueGrant(change, { ...covered, ...terms, dependsOn }).id : undefined,
      });
    }),

  listApprovals: (call, { limit, cursor }) =>
    pageOfSessions(sessionsUnder(call, [QUEUES.approvals], cursor), limit, (stored) => {
      const { id: session, status, task, record } = viewOf(call, stored);
      const approvals = record?.approvals.filter((approval) => approval.status === "pending") ?? [];
      if (!record || approvals.length === 0) return undefined;
      const { user, customer, authority } = record;
      const goal = task.goal && wordsOf(task.goal.value);
      return { session, status, goal, user, verified: authority.verified, customer, approvals };
    }),
};
