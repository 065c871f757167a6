import type { CarryonError } from "../../log/errors.ts";
import type { Decision } from "../contract/actions.ts";
import type { Parsed } from "../contract/operations.ts";
import { shortHash, type Handlers, KIND, newId } from "../engine/call.ts";
import type { Change } from "../engine/change.ts";
import { changeSession } from "../engine/commit.ts";
import { leased, leaseLost } from "../engine/leases.ts";
import { visibilityFor, showsAll } from "../engine/views.ts";
import { inStatus, needsAuthentication, notFound, refusal, wrongState } from "../errors.ts";
import { anyMatches, crossingRule, matches } from "../model/isolation.ts";
import { inputText, jsonLength, MAX_VALUE_CHARACTERS } from "../model/json-values.ts";
import { reauthenticationReason, isLive } from "../model/lifecycle.ts";
import type { Effect, Grant } from "../model/session.ts";
import { after } from "../model/time.ts";

export type ToolRequest = Parsed<"authorize"> & { action: string };

export const resumeRequired = (why: string): CarryonError =>
  refusal("resume_required", `The session must be resumed first: ${why.replaceAll("_", " ")}.`, "Call resume.");

function sessionFault(change: Change, { tool, object, lease, agentVersion }: ToolRequest): CarryonError | undefined {
  const { status, authorised } = change.record;
  if (!isLive(status) || status === "paused" || (status === "waiting" && !lease)) return inStatus(status);
  if (lease && !leased(change, lease)) return leaseLost();
  if (agentVersion && agentVersion !== change.record.agentVersion) return resumeRequired("the agent's version is new");
  if (!anyMatches(authorised.tools, tool)) {
    return refusal("tool_not_authorised", "The tool is not among the session's.", "Do not run it.");
  }
  if (object !== undefined && !anyMatches(authorised.objects, object)) {
    return refusal("object_not_authorised", "The object is not among the session's.", "Check that this is its case.");
  }
  return undefined;
}

/** After a crossing, some actions need an authentication that was made for that crossing or since. */
function needsNewProof({ record, call }: Change, action: string): boolean {
  const isListed = (from: string): boolean =>
    from !== record.channel &&
    anyMatches(crossingRule(call.rules, from, record.channel)?.reauthenticate ?? ["*"], action);
  if (!record.channels.some(isListed)) return false;
  const crossedAt = record.crossings.at(-1)?.at ?? record.createdAt;
  const { at, authenticatedAt = at } = record.authority;
  return after(authenticatedAt, call.rules.lifetimes.freshAuthentication) < crossedAt;
}

function authorityFault(change: Change, action: string): CarryonError | undefined {
  const { record, call, now } = change;
  const who = call.caller.authentication;
  const reason = who && !who.verified ? "unverified" : reauthenticationReason(record, now);
  if (reason === "unverified") return needsAuthentication("The user's address has not been verified.");
  if (reason === "authority_expired") {
    return refusal("authority_expired", "The user's authority has expired.", "Authenticate them again, and resume.");
  }
  if (reason) return resumeRequired(reason);
  if (who && who.channel !== record.channel) return resumeRequired("channel_changed");
  if (!needsNewProof(change, action)) return undefined;
  return needsAuthentication("On this channel, the tenant's rule wants a new authentication for this action.");
}

/** The valid grants for a call's agent, action and object, whatever their input. */
function grantsFor({ record, now }: Change, { action, object = "", agent = record.agent }: ToolRequest): Grant[] {
  return record.grants
    .filter((grant) => grant.status === "active" && now < grant.expiresAt && grant.agent === agent)
    .filter((grant) => matches(grant.action, action) && matches(grant.object ?? "", object));
}

/** A grant for this very input goes first, so that it cannot serve a second time. Then the one that ends soonest. */
function bestGrant(grants: Grant[], { input = {}, effect }: ToolRequest): Grant | undefined {
  const breadth = (grant: Grant): number => Number(grant.input === undefined) + Number(grant.effect === undefined);
  return grants
    .filter((grant) => grant.effect === undefined || grant.effect === effect)
    .filter((grant) => grant.input === undefined || inputText(grant.input) === inputText(input))
    .sort((a, b) => breadth(a) - breadth(b) || a.expiresAt.localeCompare(b.expiresAt))[0];
}

const noGrant = (hasOthers: boolean): CarryonError =>
  refusal(
    "no_grant",
    hasOthers
      ? "This action was allowed only with other arguments, or for another call."
      : "No valid grant covers this action on this object.",
    "Request an approval, with the call's input.",
  );

const effectKey = ({ record }: Change, id: string): string => `${record.id}/${shortHash(id)}`;

export async function findEffect(change: Change, id: string): Promise<Effect | undefined> {
  return (await change.call.store.state(KIND.effect, effectKey(change, id)))?.value as Effect | undefined;
}

/** The session's record drops old effects, so each also gets a lasting row, which prevents a second claim. */
export function saveEffect(change: Change, effect: Effect): Effect {
  change.writes.push({ kind: KIND.effect, key: effectKey(change, effect.id), value: effect });
  return change.record.status === "closed" ? effect : change.put("effect", effect);
}

/** A result may hold anything that the session knows, so it shows only where all of that may. */
export function shownEffect({ call, record }: Change, effect: Effect): Effect {
  return showsAll(visibilityFor(call, record), record, "record") ? effect : { ...effect, result: undefined };
}

export function recordRefusal(change: Change, request: ToolRequest, { code }: CarryonError): void {
  const { tool, action, object, effect } = request;
  const input = jsonLength(request.input) <= MAX_VALUE_CHARACTERS ? request.input : undefined;
  if (change.record.status !== "closed") change.remark("refusal", { tool, action, object, input, effect, code });
  change.count("toolCallsRefused");
}

const isOpenTool = ({ call }: Change, { tool }: ToolRequest): boolean => anyMatches(call.rules.openTools, tool);

/** Why no grant would let this call run now. */
export const sessionRefusal = (change: Change, request: ToolRequest): CarryonError | undefined =>
  sessionFault(change, request) ?? (isOpenTool(change, request) ? undefined : authorityFault(change, request.action));

/** Why the call cannot run, or else the grant that it would use. It changes nothing. */
export async function checkToolRequest(
  change: Change,
  request: ToolRequest,
): Promise<{ fault?: CarryonError; earlier?: Effect; grant?: Grant }> {
  const fault = sessionRefusal(change, request);
  if (fault) return { fault };
  const earlier = request.effect === undefined ? undefined : await findEffect(change, request.effect);
  if (earlier && earlier.status !== "failed") {
    const claimed = refusal("effect_claimed", "This effect has already been claimed.", "Do not run the tool again.");
    return { fault: claimed, earlier };
  }
  if (isOpenTool(change, request)) return {};
  const grants = grantsFor(change, request);
  const grant = bestGrant(grants, request);
  return grant ? { grant } : { fault: noGrant(grants.length > 0) };
}

/** Uses the grant and claims the effect. */
export function allow(change: Change, request: ToolRequest, grant: Grant | undefined): Effect {
  const { tool, action, object } = request;
  if (change.record.status === "created") change.transition("activate");
  if (grant)
    change.grant("used", { ...grant, used: grant.used + 1, status: grant.used + 1 < grant.uses ? "active" : "spent" });
  change.count("toolCallsAllowed");
  const claim = { id: request.effect ?? newId("eff"), tool, action, object, grant: grant?.id };
  return saveEffect(change, { ...claim, execution: request.lease?.execution, status: "claimed", at: change.now });
}

async function decide(change: Change, request: ToolRequest): Promise<Decision> {
  const { fault, earlier, grant } = await checkToolRequest(change, request);
  if (!fault) return { allowed: true, effect: allow(change, request, grant) };
  recordRefusal(change, request, fault);
  const { code, message, remedy } = fault;
  return { allowed: false, code, message, remedy, effect: earlier && shownEffect(change, earlier) };
}

export const toolHandlers: Handlers<"authorize" | "recordEffect"> = {
  authorize: (call, input) =>
    changeSession(call, input.session, (change) => decide(change, { ...input, action: input.action ?? input.tool })),

  // Taken in any status: a call that was allowed may end after its session, and what it did must not be lost.
  recordEffect: (call, { session, effect: id, status, result }) =>
    changeSession(call, session, async (change) => {
      const effect = await findEffect(change, id);
      if (!effect) throw notFound("effect");
      if (effect.status === status) return { ...effect, result };
      if (effect.status !== "claimed") throw wrongState(`The effect was already recorded as ${effect.status}.`);
      return saveEffect(change, { ...effect, status, result, at: change.now });
    }),
};
