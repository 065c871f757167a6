// One tool call from its first request to its start. Any process can ask again and gets the same answer.
import { type CarryonError, hasCode } from "../../log/errors.ts";
import type { Parsed } from "../contract/operations.ts";
import type { Admission } from "../contract/turns.ts";
import { type CallContext, KIND, shortHash } from "../engine/call.ts";
import type { Change } from "../engine/change.ts";
import { changeSession } from "../engine/commit.ts";
import { requireTurn } from "../engine/turn-state.ts";
import { refusal } from "../errors.ts";
import { approvalAt, isOpenGrant } from "../model/lifecycle.ts";
import type { Approval, Effect, SessionRecord } from "../model/session.ts";
import { inputText } from "../model/json-values.ts";
import { callInput } from "../model/values.ts";
import { openApproval } from "./grants.ts";
import {
  allow,
  checkToolRequest,
  findEffect,
  recordRefusal,
  sessionRefusal,
  shownEffect,
  type ToolRequest,
} from "./tools.ts";

const APPROVAL_LIFETIME = "1d";
const CURED_BY_RESUME = [
  "resume_required",
  "authority_expired",
  "reauthentication_required",
  "session_waiting",
  "session_paused",
];

/** The ids of what a call has led to. */
interface CallLinks {
  approval?: string;
  effect?: string;
}

interface CallState {
  links: CallLinks;
  /** Absent also when it ended so long ago that the record has dropped it. */
  approval?: Approval;
  effect?: Effect;
}

const linksKey = (session: string, id: string): string => `${session}/${shortHash(id)}`;

async function callState(change: Change, id: string): Promise<CallState> {
  const { call, record } = change;
  const links = ((await call.store.state(KIND.call, linksKey(record.id, id)))?.value ?? {}) as CallLinks;
  const approval = record.approvals.find((each) => each.id === links.approval);
  const effect = links.effect === undefined ? undefined : await findEffect(change, links.effect);
  return { links, approval: approval && approvalAt(approval, change.now), effect };
}

const ended = (code: string, message: string, because?: string): CarryonError =>
  refusal(code, because ? `${message}: ${because}` : `${message}.`, "Do not run it.");

/** Why an approval that is no longer pending lets nothing run. */
function approvalRefusal({ grants }: SessionRecord, approval: Approval | undefined): CarryonError {
  if (approval?.status === "denied") return ended("approval_denied", "A person denied this call", approval.because);
  if (approval?.status === "expired") return ended("approval_expired", "Nobody decided on this call in time");
  if (approval?.status !== "approved") return ended("approval_void", "Its approval is void", approval?.because);
  const grant = grants.find(({ id }) => id === approval.grant);
  const because = grant?.status === "revoked" ? grant.reason : "it was not used in time";
  return ended("approval_void", "It was approved, but that no longer holds", because);
}

function requestApprovalFor(
  change: Change,
  request: ToolRequest,
  { reason, dependsOn }: Parsed<"admitCall">,
): Approval {
  const { tool, action, object, input, effect, agent } = request;
  const tooLong = callInput.safeParse(input ?? {}).error?.issues[0]?.message;
  if (tooLong) throw refusal("limit_exceeded", `For a person to approve it, its input ${tooLong}.`, "Shorten it.");
  reason ??= `The agent wants to run ${tool}`;
  return openApproval(change, { action, object, input, effect, agent, reason, dependsOn, validFor: APPROVAL_LIFETIME });
}

/** The same for every call of one tool with one input. */
const sameInputKey = ({ tool, input }: ToolRequest): string => `like/${shortHash(tool, inputText(input))}`;

function link(change: Change, id: string, links: CallLinks): void {
  change.writes.push({ kind: KIND.call, key: linksKey(change.record.id, id), value: links });
}

/** Refuses to repeat a call whose outcome is unknown. A model may retry it, and a broad grant would allow that. */
async function repeatRefusal(change: Change, request: ToolRequest): Promise<CarryonError | undefined> {
  const { effect } = await callState(change, sameInputKey(request));
  if (effect?.status !== "claimed") return undefined;
  const message = "The same call was interrupted earlier, and may have taken effect. A person must check that first.";
  return refusal("effect_unsettled", message, "Check the other system, and call `recordEffect`.");
}

function cancel(change: Change, approval: Approval | undefined, because: string): void {
  if (approval?.status === "pending") change.put("approval", { ...approval, status: "cancelled", because });
}

function isSuspended({ record, now }: Change, approval: Approval | undefined): boolean {
  const grant = record.grants.find(({ id }) => id === approval?.grant);
  return !!grant && isOpenGrant(grant) && now < grant.expiresAt;
}

async function admit(change: Change, input: Parsed<"admitCall">): Promise<Admission> {
  const request = { ...input, action: input.action ?? input.tool, effect: input.effect ?? input.call };
  const { turn, claim, ask, repeatable } = input;
  if (turn) await requireTurn(change, turn);
  const { links, approval, effect } = await callState(change, input.call);
  const refused = (error: CarryonError): Admission => {
    if (claim) recordRefusal(change, request, error);
    // Left in the queue, it would ask a person about a call that can no longer run.
    cancel(change, approval, "the agent went on without it");
    return { outcome: "refused", code: error.code, message: error.message };
  };
  // A framework may retry a call that failed, under the same id.
  if (effect && (turn || effect.status !== "failed")) {
    if (effect.status === "claimed" && turn && !repeatable) link(change, sameInputKey(request), { effect: effect.id });
    return { outcome: "started", effect: shownEffect(change, effect), mayAct: !sessionRefusal(change, request) };
  }
  // A person's denial of this call overrides any grant that covers it.
  if (approval?.status === "denied") return refused(approvalRefusal(change.record, approval));
  const repeat = turn && (await repeatRefusal(change, request));
  if (repeat) return refused(repeat);

  const { fault, grant } = await checkToolRequest(change, request);
  if (!fault) {
    if (!claim) return { outcome: "allowed" };
    cancel(change, approval, "a grant covered the call");
    link(change, input.call, { ...links, effect: request.effect });
    return { outcome: "allowed", effect: allow(change, request, grant) };
  }
  const needsResume = CURED_BY_RESUME.includes(fault.code);
  if (fault.code !== "no_grant" && !(needsResume && links.approval)) return refused(fault);
  if (approval?.status === "pending") return ask ? { outcome: "waiting", approval } : refused(fault);
  if (needsResume && isSuspended(change, approval)) {
    return ask ? { outcome: "suspended", code: fault.code, message: fault.message } : refused(fault);
  }
  if (links.approval) return refused(approvalRefusal(change.record, approval));
  if (!ask) return refused(fault);
  try {
    const opened = requestApprovalFor(change, request, input);
    link(change, input.call, { approval: opened.id });
    return { outcome: "waiting", approval: opened };
  } catch (error) {
    if (hasCode(error, "limit_exceeded")) return refused(error);
    throw error;
  }
}

export const admitCall = (call: CallContext, input: Parsed<"admitCall">): Promise<Admission> =>
  changeSession(call, input.session, (change) => admit(change, input));
