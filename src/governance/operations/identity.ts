import { randomInt } from "node:crypto";
import { hasCode } from "../../log/errors.ts";
import type { identityOperations } from "../contract/identity.ts";
import { type CallContext, shortHash, type Handlers, newId } from "../engine/call.ts";
import { asSystem, changeSession, ifFound } from "../engine/commit.ts";
import { sessionsMatching } from "../engine/listing.ts";
import {
  find,
  type StoredObject,
  remove,
  removeWrites,
  save,
  saveWrites,
  writeState,
  storedObject,
} from "../engine/objects.ts";
import { suspendGrants } from "../engine/closing.ts";
import { forbidden, invalid, needsAuthentication, notFound, refusal, unauthenticated } from "../errors.ts";
import type { Authentication, Conversation, Scope } from "../model/identity.ts";
import { canReach, isOwner, fieldsInScope } from "../model/isolation.ts";
import { isLive } from "../model/lifecycle.ts";
import { after, earliest } from "../model/time.ts";

const CODE = { lifetime: "10m", attempts: 5, perHour: 10 };

const only = (list: string[] | undefined): string | undefined => (list?.length === 1 ? list[0] : undefined);

/** What the request leaves open comes from the credential's scope, where that allows one value only. */
export const withScopeDefaults = (
  scope: Scope,
  stated: { customer?: string; environment?: string; channel?: string },
): Pick<Authentication, "customer" | "environment" | "channel"> => ({
  customer: stated.customer ?? only(scope.customers) ?? "default",
  environment: stated.environment ?? only(scope.environments) ?? "production",
  channel: stated.channel ?? only(scope.channels) ?? "api",
});

export const outOfScope = (what: string): Error =>
  forbidden(`The ${what} would be outside the credential's scope.`, "Use a credential whose scope covers it.");

const asStoredObject = (value: Authentication): StoredObject<"authentication"> => ({
  kind: "authentication",
  id: value.id,
  owner: value.user,
  expiresAt: value.expiresAt,
  value,
});

function newAuthentication(
  call: CallContext,
  fields: Omit<Authentication, "id" | "proof" | "at" | "expiresAt"> & Partial<Authentication>,
): Authentication {
  if (!fieldsInScope(call.caller.scope, fields)) throw outOfScope("user");
  const expiresAt = earliest(after(call.now(), call.rules.lifetimes.authentication), fields.expiresAt);
  return { at: call.now(), ...fields, id: newId("auth"), proof: newId("proof"), expiresAt };
}

async function record(call: CallContext, fields: Parameters<typeof newAuthentication>[1]): Promise<Authentication> {
  if (call.caller.authentication) {
    throw forbidden("A call made for one user cannot prove another.", "Call without a user.");
  }
  const authentication = newAuthentication(call, fields);
  await save(call, asStoredObject(authentication));
  return authentication;
}

export async function findAuthentication(call: CallContext, id: string): Promise<Authentication | undefined> {
  const { scope, authentication: own } = call.caller;
  const found = own && own.id !== id ? undefined : (await find(call, "authentication", id))?.value;
  return found && fieldsInScope(scope, found) ? found : undefined;
}

async function requireAuthentication(call: CallContext, id: string): Promise<Authentication> {
  const found = await findAuthentication(call, id);
  if (!found) throw notFound("authentication");
  return found;
}

/** A conversation of the caller's user on their channel. */
export async function requireConversation(call: CallContext, id: string): Promise<void> {
  const who = call.caller.authentication;
  const found = (await find(call, "conversation", id))?.value;
  const isTheirs =
    found &&
    who &&
    isOwner(who, found.user) &&
    (["customer", "environment", "channel"] as const).every((field) => found[field] === who[field]);
  if (!isTheirs) throw notFound("conversation");
}

async function countCode(call: CallContext, customer: string, user: string): Promise<void> {
  const id = shortHash(customer, user, call.now().slice(0, 13));
  const sent = await find(call, "codes", id);
  if (sent && sent.value >= CODE.perHour) {
    throw refusal("rate_limited", `This user has been sent ${CODE.perHour} codes this hour.`, "Try again later.");
  }
  const expiresAt = sent?.expiresAt ?? after(call.now(), "1h");
  await save(call, { kind: "codes", id, expiresAt, value: (sent?.value ?? 0) + 1, revision: sent?.revision ?? 0 });
}

const wrongCode = (): Error =>
  refusal("confirmation_failed", "The code is wrong, has expired or was tried too often.", "Start a new confirmation.");

type IdentityOperation = Exclude<keyof typeof identityOperations, "createKey" | "listKeys" | "revokeKey">;

export const identityHandlers: Handlers<IdentityOperation> = {
  whoAmI: async ({ caller }) => caller,

  async verifyToken(call, { token, device }) {
    const { tenant, authentication } = await call.checkToken(token);
    if (tenant !== call.caller.tenant || !authentication) {
      throw unauthenticated("The token is not that of one of this tenant's users.");
    }
    return record(call, { ...authentication, device });
  },

  async attestUser(call, { user, groups, evidence, device, ...stated }) {
    if (!call.rules.attestation) throw forbidden("The tenant's policy forbids attestation.", "Verify a token instead.");
    const place = withScopeDefaults(call.caller.scope, stated);
    return record(call, { ...place, user, groups, evidence, device, method: "attestation", verified: true });
  },

  claimAddress(call, { address, device, ...stated }) {
    const place = withScopeDefaults(call.caller.scope, stated);
    const user = `address:${shortHash(call.caller.tenant, place.customer, place.channel, address)}`;
    return record(call, { ...place, user, groups: [], device, method: "address", verified: false });
  },

  async startConfirmation(call, { authentication, user }) {
    const claim = await requireAuthentication(call, authentication);
    const { customer, environment, channel } = claim;
    if (claim.verified) throw invalid("This authentication is already verified.", "Use it as it is.");
    if (!fieldsInScope(call.caller.scope, { ...claim, user })) throw outOfScope("user");
    if (!call.host.sendCode) {
      throw refusal("no_host", "Nothing is set up to send codes.", "Give the policy a webhook, or the library a host.");
    }
    await countCode(call, customer, user);
    const code = String(randomInt(1e8)).padStart(8, "0");
    const expiresAt = after(call.now(), CODE.lifetime);
    const value = { user, customer, codeHash: shortHash(claim.id, code), attempts: 0 };
    await save(call, { kind: "challenge", id: claim.id, owner: user, expiresAt, value });
    try {
      await call.host.sendCode({ tenant: call.caller.tenant, customer, environment, user, channel, code, expiresAt });
    } catch {
      throw refusal("unavailable", "The host could not send the code.", "Check the host, and try again.");
    }
    return { expiresAt };
  },

  async finishConfirmation(call, { authentication, code }) {
    const claim = await requireAuthentication(call, authentication);
    const challenge = await find(call, "challenge", claim.id);
    if (!challenge || challenge.value.attempts >= CODE.attempts) throw wrongCode();
    const { user, codeHash, attempts } = challenge.value;
    // Both writes check the revision, so guesses made at once count as one, and a code works once.
    try {
      if (codeHash !== shortHash(claim.id, code)) {
        await save(call, { ...challenge, value: { ...challenge.value, attempts: attempts + 1 } });
        throw wrongCode();
      }
      const { at: _at, expiresAt: _expiresAt, user: alias, ...place } = claim;
      const proved = newAuthentication(call, { ...place, user, alias, method: "confirmation", verified: true });
      const id = shortHash(user, alias);
      const expiresAt = (await find(call, "alias", id))?.expiresAt ?? after(call.now(), call.rules.lifetimes.receipt);
      const value = { alias, customer: claim.customer };
      const tie: StoredObject = { kind: "alias", id, owner: user, expiresAt, value };
      await writeState(call, claim.id, {
        state: [...removeWrites(challenge), ...saveWrites(asStoredObject(proved)), ...saveWrites(tie)],
      });
      return proved;
    } catch (error) {
      throw hasCode(error, "state_conflict") ? wrongCode() : error;
    }
  },

  async revokeAuthentication(call, { authentication }) {
    const who = await requireAuthentication(call, authentication);
    const system = asSystem(call);
    const sessions: string[] = [];
    for (const filter of [{ user: who.user }, ...who.groups.map((group) => ({ group }))]) {
      for await (const { item } of sessionsMatching(system, filter)) {
        const { id, authority, status } = item.record;
        if (authority.authentication !== who.proof || !isLive(status) || authority.until <= call.now()) continue;
        await ifFound(
          changeSession(system, id, (change) => {
            if (change.record.authority.authentication !== who.proof || !isLive(change.record.status)) return;
            change.actor = call.caller.actor;
            change.set("authority", { ...change.record.authority, authentication: undefined, until: change.now });
            suspendGrants(change, "authentication_revoked");
          }),
        );
        if (canReach(call.rules, call.caller, item.record)) sessions.push(id);
      }
    }
    // Last, so that a revocation that was cut short can be repeated.
    await remove(call, asStoredObject(who));
    return { sessions };
  },

  async openConversation(call, input) {
    const who = call.caller.authentication;
    if (!who) throw needsAuthentication("A conversation belongs to a user, and the call names none.");
    const { user, customer, environment, channel } = who;
    const id = shortHash(user, customer, environment, channel, input.reference);
    const thread = (await storedObject(call, `thread/${id}`)) as StoredObject<"thread"> | undefined;
    const known = thread && (await find(call, "conversation", thread.value));
    if (known) return known.value;
    const createdAt = call.now();
    const expiresAt = after(createdAt, call.rules.lifetimes.conversation);
    const value: Conversation = { id: newId("conv"), user, customer, environment, channel, createdAt, expiresAt };
    const revision = thread?.revision ?? 0;
    const state = [
      ...saveWrites({ kind: "thread", id, owner: user, expiresAt, value: value.id, revision }),
      ...saveWrites({ kind: "conversation", id: value.id, owner: user, expiresAt, value }),
    ];
    try {
      await writeState(call, id, { state });
      return value;
    } catch (error) {
      if (hasCode(error, "state_conflict")) return identityHandlers.openConversation(call, input);
      throw error;
    }
  },
};
