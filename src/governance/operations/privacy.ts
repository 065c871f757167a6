import { hasCode } from "../../log/errors.ts";
import { requireFreshUser } from "../engine/authority.ts";
import { addCounts, type CallContext, type Handlers, KIND } from "../engine/call.ts";
import { changePastRetention, changeSession, ifFound, readSession } from "../engine/commit.ts";
import { finishErasing } from "../engine/disposal.ts";
import { heldBackCheck } from "../engine/held-memories.ts";
import { type SessionIndexEntry, indexOn, scan } from "../engine/indexes.ts";
import { correctNote, noteIn } from "../engine/notes.ts";
import { type StoredObject, ownedBy, remove, save } from "../engine/objects.ts";
import { issueReceipt } from "../engine/receipts.ts";
import type { StoredState } from "../engine/session-cache.ts";
import { visibilityFor, isReadable, showsEverything, viewOf } from "../engine/views.ts";
import { closeSession } from "../engine/closing.ts";
import { forbidden, inStatus } from "../errors.ts";
import type { Authentication, Conversation, Labels, Memory } from "../model/identity.ts";
import { canReach, crosses, isOwner, isWithin, fieldsInScope } from "../model/isolation.ts";
import type { Receipt } from "../model/reports.ts";
import { withScopeDefaults } from "./identity.ts";
import { exportCounter, exportOf } from "./exports.ts";

/** The same user id under two customers is two people. */
interface Person {
  customer: string;
  /** Their id, and the pseudonyms of the addresses that they have proved. */
  names: string[];
}

async function personFrom(call: CallContext, stated: { user: string; customer?: string }): Promise<Person> {
  const who = call.caller.authentication;
  const { customer } = withScopeDefaults(call.caller.scope, { customer: stated.customer ?? who?.customer });
  if (who && (who.user !== stated.user || who.customer !== customer)) return { customer, names: [] };
  const names = [stated.user];
  for await (const { value } of ownedBy(call, stated.user, "alias")) {
    if (value.customer === customer) names.push(value.alias);
  }
  return { customer, names };
}

/** Straight from the index, so that it includes what retention has hidden and not yet deleted. */
async function sessionIdsOf(call: CallContext, { customer, names }: Person): Promise<string[]> {
  const ids: string[] = [];
  for (const name of names) {
    for await (const { value } of scan(call.store, KIND.index, { prefix: indexOn("user", name) })) {
      const entry = value as SessionIndexEntry;
      if (entry.customer === customer && canReach(call.rules, call.caller, entry)) ids.push(entry.id);
    }
  }
  return ids;
}

type Owned = "memory" | "evidence" | "authentication" | "conversation";

/** Logins and conversations serve every purpose, so a credential that is limited to some has no claim to them. */
function reachesLogin(
  { caller: { scope, authentication } }: CallContext,
  login: Authentication | Conversation,
): boolean {
  const { purposes, agents, dataClass } = scope;
  const isSameEnvironment = login.environment === (authentication ?? login).environment;
  return isWithin({}, { purposes, agents, dataClass }) && isSameEnvironment && fieldsInScope(scope, login);
}

async function objectsOf<Kind extends Owned>(
  call: CallContext,
  person: Person,
  kind: Kind,
): Promise<StoredObject<Kind>[]> {
  const found: StoredObject<Kind>[] = [];
  for (const name of person.names) {
    for await (const kept of ownedBy(call, name, kind)) {
      const value: StoredObject<Owned>["value"] = kept.value;
      const inScope = "purpose" in value ? canReach(call.rules, call.caller, value) : reachesLogin(call, value);
      if (value.customer === person.customer && inScope) found.push(kept);
    }
  }
  return found;
}

async function erase(call: CallContext, id: string): Promise<void> {
  const stored = await changePastRetention(call, id, (change): StoredState => {
    if (change.record.status === "blocked") throw inStatus("blocked");
    if (!change.record.closing) closeSession(change, { outcome: "cancelled", reason: "erased on request" });
    change.amend({ erasing: "request" });
    return change.stored;
  });
  await finishErasing(call, stored);
}

/** What ties a person to their addresses and conversations goes last, once nothing that it leads to is left. */
async function eraseLinks(
  call: CallContext,
  person: Person,
  conversations: StoredObject[],
  isComplete: boolean,
): Promise<void> {
  for (const name of person.names.toReversed()) {
    for await (const kept of ownedBy(call, name, "thread")) {
      if (conversations.some(({ id }) => id === kept.value)) await remove(call, kept);
    }
    if (!isComplete) continue;
    for await (const kept of ownedBy(call, name, "challenge")) {
      if (kept.value.customer === person.customer) await remove(call, kept);
    }
    for await (const kept of ownedBy(call, name, "alias")) {
      if (kept.value.customer === person.customer) await remove(call, kept);
    }
  }
}

const reachesAllOf = ({ caller: { scope, authentication } }: CallContext, { customer }: Person): boolean =>
  !authentication && isWithin({ customers: [customer] }, scope);

export const privacyHandlers: Handlers<"exportPerson" | "correctPerson" | "erasePerson" | "eraseSession"> = {
  async exportPerson(call, input) {
    const person = await personFrom(call, input);
    const sessions = [];
    const count = exportCounter(call);
    const remaining: Receipt["remaining"] = [];
    for (const id of await sessionIdsOf(call, person)) {
      const stored = await ifFound(readSession(call, id));
      if (!stored) continue;
      const { record } = stored;
      if (isReadable(call, record) && showsEverything(visibilityFor(call, record), record)) {
        sessions.push({ ...(await exportOf(call, record, count)), session: viewOf(call, stored) });
      } else remaining.push({ where: id, reason: "it cannot be shown here; the back office can export it" });
    }
    const valid = async <Kind extends Owned>(kind: Kind): Promise<StoredObject<Kind>["value"][]> =>
      (await objectsOf(call, person, kind)).filter(({ expiresAt }) => call.now() < expiresAt).map(({ value }) => value);
    const channel = call.caller.authentication?.channel;
    const isShown = (labels: Labels): boolean =>
      crosses(call.rules, "memories", labels.channel, channel ?? labels.channel);
    const isHeldBack = heldBackCheck(call);
    const memories: Memory[] = [];
    for (const memory of (await valid("memory")).filter(isShown)) {
      if (call.caller.authentication && (await isHeldBack(memory))) {
        remaining.push({ where: memory.id, reason: "its session is blocked; the back office can export it" });
      } else memories.push(memory);
    }
    const done = {
      sessions: sessions.map(({ header }) => header.id),
      memories: memories.map(({ id }) => id),
      remaining,
    };
    return {
      sessions,
      memories,
      // An authentication's id would let its reader act for the user.
      authentications: (await valid("authentication")).map((each) => ({ ...each, id: "withheld" })),
      conversations: await valid("conversation"),
      evidence: (await valid("evidence")).filter(isShown),
      receipt: await issueReceipt(call, { kind: "export", request: input.request, ...done }),
    };
  },

  async correctPerson(call, { facts, memories: corrections, ...input }) {
    const person = await personFrom(call, input);
    const sessions: string[] = [];
    for (const id of await sessionIdsOf(call, person)) {
      // A closed session accepts corrections, since a person's right to them outlasts the case.
      const corrected = await ifFound(
        changeSession(call, id, (change) => {
          const known = facts.filter(({ key }) => noteIn(change.record, "fact", key));
          for (const fact of known)
            correctNote(change, { kind: "fact", ...fact }, change.actor, "the person's request");
          return known.length > 0;
        }),
      );
      if (corrected) sessions.push(id);
    }
    const own = await objectsOf(call, person, "memory");
    const memories: string[] = [];
    const remaining: Receipt["remaining"] = [];
    for (const { id, text } of corrections) {
      const kept = own.find((memory) => memory.id === id);
      if (!kept) {
        remaining.push({ where: id, reason: "there is no such memory" });
        continue;
      }
      const value = { ...kept.value, text, source: "person", inferred: false, corrected: true };
      await save(call, { ...kept, revision: undefined, value });
      memories.push(id);
    }
    if (sessions.length > 0) remaining.push({ where: "journals", reason: "earlier events keep the old values" });
    return issueReceipt(call, { kind: "correction", request: input.request, sessions, memories, remaining });
  },

  async erasePerson(call, input) {
    requireFreshUser(call, "erase their data");
    const person = await personFrom(call, input);
    // First, so that nothing new can be written in their name meanwhile.
    for (const kept of await objectsOf(call, person, "authentication")) await remove(call, kept);
    const sessions: string[] = [];
    const remaining: Receipt["remaining"] = [];
    for (const id of await sessionIdsOf(call, person)) {
      try {
        await ifFound(erase(call, id));
        sessions.push(id);
      } catch (error) {
        const isHeld = hasCode(error, "session_blocked");
        remaining.push({ where: id, reason: isHeld ? "it is blocked: unblock or close it first" : "deletion failed" });
        if (isHeld) continue;
        addCounts(call.unsaved, { failedDisposals: 1 });
        call.onError(error, "erasure");
      }
    }
    const memories = await objectsOf(call, person, "memory");
    const conversations = await objectsOf(call, person, "conversation");
    const isComplete = remaining.length === 0 && reachesAllOf(call, person);
    await eraseLinks(call, person, conversations, isComplete);
    for (const kept of [...memories, ...conversations, ...(await objectsOf(call, person, "evidence"))]) {
      await remove(call, { ...kept, revision: undefined });
    }
    if (!reachesAllOf(call, person)) remaining.push({ where: "outside the caller's scope", reason: "not looked at" });
    const done = { sessions, memories: memories.map(({ id }) => id), remaining };
    return issueReceipt(call, { kind: "erasure", request: input.request, ...done });
  },

  async eraseSession(call, { session }) {
    const { record } = await readSession(call, session);
    const who = call.caller.authentication;
    if (who && !isOwner(who, record.user)) throw forbidden("Only its owner can erase a session.", "Ask its owner.");
    requireFreshUser(call, "erase a session");
    await erase(call, session);
    return issueReceipt(call, { kind: "erasure", sessions: [session] });
  },
};
