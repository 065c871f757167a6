import { ignoring } from "../../log/errors.ts";
import type { Parsed } from "../contract/operations.ts";
import type { sessionOperations } from "../contract/sessions.ts";
import { authorityOf, ownAuthority } from "../engine/authority.ts";
import { type CallContext, shortHash, type Handlers, KIND, may, newId } from "../engine/call.ts";
import { Change } from "../engine/change.ts";
import { changeSession, commit, ifFound, readSession } from "../engine/commit.ts";
import { pageOfSessions, sessionsMatching } from "../engine/listing.ts";
import { noteFrom, writeNote } from "../engine/notes.ts";
import { find } from "../engine/objects.ts";
import { sweepDue } from "../engine/sweep.ts";
import { viewOf } from "../engine/views.ts";
import { applyClocks, blockSession, closeSession, suspendGrants } from "../engine/closing.ts";
import { forbidden, inStatus, invalid, notFound, refusal, tooMany } from "../errors.ts";
import type { Labels } from "../model/identity.ts";
import { canReach } from "../model/isolation.ts";
import { canReleaseMemories, isLive } from "../model/lifecycle.ts";
import type { GovernedSession, SessionRecord } from "../model/session.ts";
import { shorter, utc } from "../model/time.ts";
import { type DataClass, rankOf } from "../model/values.ts";
import { hasRetention } from "../policy.ts";
import { outOfScope, withScopeDefaults, requireConversation } from "./identity.ts";

const MAX_RESOURCES = 200;

export function labelsFor({ caller, rules }: CallContext, input: Parsed<"createSession">): Labels {
  const who = caller.authentication;
  const place = withScopeDefaults(caller.scope, who ?? input);
  for (const field of ["customer", "environment", "channel"] as const) {
    if (input[field] && input[field] !== place[field]) throw invalid(`${field}: differs from the authentication's.`);
  }
  if (who && input.group && !who.groups.includes(input.group)) throw outOfScope("group");
  const limits: DataClass[] = ["internal", caller.scope.dataClass ?? "internal"];
  if (who && !who.verified) limits.push(rules.unverifiedDataClass);
  const dataClass = input.dataClass ?? limits.reduce((least, each) => (rankOf(each) < rankOf(least) ? each : least));
  const { agent, purpose, group } = input;
  const labels = { ...place, channels: [place.channel], user: who?.user, group, purpose, dataClass, agent };
  if (!canReach(rules, caller, labels)) throw outOfScope("session");
  return labels;
}

export function newRecord(call: CallContext, input: Parsed<"createSession">, labels: Labels): SessionRecord {
  const { caller, rules } = call;
  const { reference, agentVersion, procedure, authorised, retention, lifetimes, conversation } = input;
  if (!hasRetention(rules, retention)) throw invalid("retention: the tenant has no retention policy of that name.");
  const now = call.now();
  return {
    id: newId("ses"),
    tenant: caller.tenant,
    ...labels,
    reference,
    agentVersion,
    procedure,
    authorised,
    retention,
    device: caller.authentication?.device,
    lifetimes: {
      idle: shorter(rules.lifetimes.idle, lifetimes.idle),
      maximum: shorter(rules.lifetimes.maximum, lifetimes.maximum),
    },
    status: "created",
    version: 0,
    historyVersion: 0,
    createdAt: now,
    lastActivityAt: now,
    authority: caller.authentication ? authorityOf(call, caller.authentication) : ownAuthority(call, now),
    crossings: [{ channel: labels.channel, after: 0, at: now }],
    conversations: conversation ? [conversation] : [],
    instructions: {},
    notes: [],
    sourceChecks: [],
    grants: [],
    approvals: [],
    executions: [],
    effects: [],
    conflicts: [],
    resources: [],
  };
}

/** Commits a new session, with the `link` by which a repeat finds it. Undefined if another request set that link first. */
export async function saveNewSession(
  change: Change,
  input: { goal?: string; nextAction?: string },
  link: { key: string; expectedRevision: number } | undefined,
): Promise<GovernedSession | undefined> {
  const { call, record } = change;
  for (const kind of ["goal", "nextAction"] as const) {
    if (input[kind]) writeNote(change, noteFrom(change, { kind, value: input[kind] }));
  }
  if (link) change.writes.push({ kind: KIND.reference, value: record.id, ...link });
  const loaded = await commit(change, undefined).catch(ignoring("state_conflict"));
  if (loaded) call.cache.keep(`${call.store.tenant}/${record.id}`, loaded);
  return loaded && viewOf(call, loaded.stored);
}

async function createSession(call: CallContext, input: Parsed<"createSession">): Promise<GovernedSession> {
  const labels = labelsFor(call, input);
  if (input.conversation) await requireConversation(call, input.conversation);
  const { channel: _channel, channels: _channels, ...identity } = labels;
  const key = input.reference && shortHash(identity, input.reference);
  const earlier = key ? await call.store.state(KIND.reference, key) : undefined;
  const existing = earlier && (await ifFound(readSession(call, String(earlier.value))));
  if (existing) return viewOf(call, existing);

  const record = newRecord(call, input, labels);
  const change = new Change(call, { record, counts: {}, closingTasks: {} });
  change.remark("opened", record);
  const link = key ? { key, expectedRevision: earlier?.revision ?? 0 } : undefined;
  return (await saveNewSession(change, input, link)) ?? createSession(call, input);
}

/** A change that checks the expected version and answers with the session. */
export async function changeAndView(
  call: CallContext,
  { session, expectedVersion }: { session: string; expectedVersion?: number },
  work: (change: Change) => void,
): Promise<GovernedSession> {
  const stored = await changeSession(call, session, (change) => {
    change.requireVersion(expectedVersion);
    work(change);
    return change.stored;
  });
  return viewOf(call, stored);
}

export function beginWait(change: Change, wait: { on: string; for?: string; until: string }): void {
  change.transition("wait", `on ${wait.on}`);
  change.set("wait", { ...wait, since: change.now, until: utc(wait.until) });
}

export function pauseSession(change: Change, reason: string): void {
  change.transition("pause", reason);
  change.set("wait", undefined);
  suspendGrants(change, "paused");
}

/** An agent must not end or take back what a person has stopped. */
export function requireUnheld(call: CallContext, { heldBy }: SessionRecord): void {
  if (!heldBy || may(call, "operate")) return;
  throw refusal("session_held", "An operator has paused this session.", "An operator must resume or close it.");
}

/** Checks that work or a file may go from one session to another. */
export async function requireSibling(call: CallContext, from: string, to: string): Promise<SessionRecord> {
  const { record: source } = await readSession(call, from);
  const { record: target } = await readSession(call, to);
  const isSame = (["customer", "environment", "user", "group"] as const).every((key) => source[key] === target[key]);
  if (!isSame || source.id === target.id) throw invalid("The other session must be another one of the same user.");
  if (!isLive(target.status)) throw inStatus(target.status);
  return target;
}

type SessionOperation = Exclude<keyof typeof sessionOperations, "openSuccessor" | "resume" | "report">;

export const sessionHandlers: Handlers<SessionOperation> = {
  createSession,

  getSession: async (call, { session }) => viewOf(call, await readSession(call, session)),

  async listSessions(call, { limit, cursor, ...filter }) {
    // A session whose clock has run out is filed under its old status until someone looks at it.
    if (filter.status === "expired" || filter.status === "closed") await sweepDue(call, "clocks");
    return pageOfSessions(sessionsMatching(call, filter, cursor), limit, (stored) => viewOf(call, stored));
  },

  wait: (call, { session, expectedVersion, ...wait }) =>
    changeAndView(call, { session, expectedVersion }, (change) => beginWait(change, wait)),

  pause: (call, input) =>
    changeAndView(call, input, (change) => {
      pauseSession(change, input.reason);
      if (!input.hold) return;
      if (!may(call, "operate")) throw forbidden("Only an operator can hold a session.", "Leave out `hold`.");
      change.set("heldBy", call.caller.actor);
    }),

  block: (call, input) => changeAndView(call, input, (change) => blockSession(change, input.reason, input.incident)),

  unblock: (call, input) =>
    changeAndView(call, input, (change) => {
      if (canReleaseMemories(change.record)) {
        change.add({ type: "state", actor: change.actor, key: "incident", value: null, reason: input.reason });
        return;
      }
      change.transition("unblock", input.reason);
      change.set("incident", undefined);
      applyClocks(change);
    }),

  async close(call, input) {
    if (input.transferTo) await requireSibling(call, input.session, input.transferTo);
    return changeAndView(call, input, (change) => {
      const { status, closing } = change.record;
      // A retry after a lost answer.
      if (closing?.by === change.actor && closing.outcome === input.outcome && closing.reason === input.reason) return;
      if (status === "blocked" && !may(call, "operate")) {
        throw forbidden("Only an operator can close a blocked session.", "Use a credential with `operate`.");
      }
      if (status !== "closed") requireUnheld(call, change.record);
      closeSession(change, input);
    });
  },

  registerResource: (call, { session, kind, id }) =>
    changeSession(call, session, (change) => {
      change.requireLive();
      const { resources } = change.record;
      if (!resources.some((resource) => resource.kind === kind && resource.id === id)) {
        if (resources.length >= MAX_RESOURCES) throw tooMany("tokens and sandboxes", MAX_RESOURCES);
        change.put("resource", { kind, id });
      }
      return { version: change.record.version };
    }),

  async getEvidence(call, { session }) {
    const evidence = (await find(call, "evidence", session))?.value;
    if (!evidence || !canReach(call.rules, call.caller, evidence)) throw notFound("evidence");
    return evidence;
  },
};
