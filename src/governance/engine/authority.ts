import { needsAuthentication } from "../errors.ts";
import type { Authentication } from "../model/identity.ts";
import { isOwner } from "../model/isolation.ts";
import type { SessionRecord } from "../model/session.ts";
import { after, earliest } from "../model/time.ts";
import type { CallContext } from "./call.ts";
import type { Change } from "./change.ts";
import { suspendGrants } from "./closing.ts";

type Authority = SessionRecord["authority"];

/** The authority's lifetime counts from when the user authenticated, not from now. */
export function authorityOf({ rules }: CallContext, who: Authentication): Authority {
  const until = who.verified ? earliest(after(who.at, rules.lifetimes.authority), who.expiresAt) : who.expiresAt;
  return { by: who.user, authentication: who.proof, verified: who.verified, at: who.at, until };
}

/** For a session without a user. */
export const ownAuthority = (call: CallContext, now: string): Authority => ({
  by: call.caller.actor,
  verified: true,
  at: now,
  until: after(now, call.rules.lifetimes.authority),
});

/** An operator takes responsibility for the agent's actions. The user's identity stays as verified or not as it was. */
export function operatorAuthority({ call, now, record }: Change): Authority {
  const { verified, at, authenticatedAt = at } = record.authority;
  return { ...ownAuthority(call, now), verified, asOperator: true, authenticatedAt };
}

/** Version 0.1 stored a bare address as verified once an operator had resumed its session. */
export function withTrueIdentity(record: SessionRecord): SessionRecord {
  const { authority, user = "", createdAt } = record;
  if (!authority.verified || authority.authentication || !/^address:[0-9a-f]{32}$/.test(user)) return record;
  return { ...record, authority: { ...authority, verified: false, asOperator: true, authenticatedAt: createdAt } };
}

export function takeAuthority(change: Change, who: Authentication): void {
  const { authority, user } = change.record;
  if (authority.authentication === who.proof) return;
  // Once a person has proved an address, the bare address no longer opens their case.
  if (who.verified && user !== who.user && isOwner(who, user)) change.set("user", who.user);
  change.set("authority", authorityOf(change.call, who));
  change.set("device", who.device);
  if (who.verified) change.count("reauthentications");
}

/** Moves the session to the channel of the caller's user. Isolation has already checked the proof and the rule. */
export function followUser(change: Change): void {
  const who = change.call.caller.authentication;
  if (!who) return;
  const { channel, authority } = change.record;
  if (who.channel !== channel) {
    change.moveTo(who.channel);
    suspendGrants(change, "channel_changed");
    takeAuthority(change, who);
  } else if (who.verified && !authority.verified) {
    takeAuthority(change, who);
  } else if (who.verified && change.now < authority.until && authorityOf(change.call, who).until > authority.until) {
    // Authority that is still valid can be prolonged. Once it has lapsed, only a resume restores it.
    takeAuthority(change, who);
  }
}

/** A user can give a grant or erase their data only while their own proof still carries authority. */
export function requireFreshUser(call: CallContext, action: string): void {
  const who = call.caller.authentication;
  if (who && call.now() >= authorityOf(call, who).until) {
    throw needsAuthentication(`The user proved who they are too long ago to ${action}.`);
  }
}
