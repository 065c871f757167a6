import { type CallContext, type Handlers, may, newId } from "../engine/call.ts";
import { changeSession } from "../engine/commit.ts";
import { heldBackCheck } from "../engine/held-memories.ts";
import type { Positioned } from "../engine/index-walk.ts";
import { pageFrom, decodeCursor } from "../engine/listing.ts";
import { find, ownedBy, remove, save } from "../engine/objects.ts";
import { type Visibility, visibilityOn } from "../engine/views.ts";
import { forbidden, invalid, needsAuthentication, notFound } from "../errors.ts";
import type { Memory } from "../model/identity.ts";
import { anyMatches, canReach, labelsOf, viewerChannel } from "../model/isolation.ts";
import type { SessionRecord } from "../model/session.ts";
import { after, shorter } from "../model/time.ts";
import { rankOf } from "../model/values.ts";
import { outOfScope } from "./identity.ts";
import { requireSource } from "./state.ts";

const RECALLED = 50;

const isVisible = (call: CallContext, memory: Memory): boolean =>
  call.now() < memory.validUntil &&
  canReach(call.rules, call.caller, memory) &&
  visibilityOn(call, viewerChannel(call.caller, memory))("memories", memory.channel);

/** The newest memories that one session may use. A group's session uses none: they are one person's. */
export async function recall(call: CallContext, record: SessionRecord, canShow: Visibility): Promise<Memory[]> {
  if (!record.user || record.group || !record.authority.verified) return [];
  const memories: Memory[] = [];
  for await (const { value: memory } of ownedBy(call, record.user, "memory")) {
    const fits =
      (["customer", "environment", "purpose", "agent"] as const).every((field) => memory[field] === record[field]) &&
      rankOf(memory.dataClass) <= rankOf(record.dataClass) &&
      anyMatches(["user", "person", ...record.authorised.sources], memory.source) &&
      canShow("memories", memory.channel);
    if (fits && isVisible(call, memory)) memories.push(memory);
  }
  memories.sort((a, b) => a.createdAt.localeCompare(b.createdAt));
  const isHeldBack = heldBackCheck(call);
  const usable: Memory[] = [];
  while (memories.length > 0 && usable.length < RECALLED) {
    const newest = memories.splice(usable.length - RECALLED);
    const held = await Promise.all(newest.map(isHeldBack));
    usable.unshift(...newest.filter((_, index) => !held[index]));
  }
  return usable;
}

export const memoryHandlers: Handlers<"remember" | "listMemories" | "forgetMemory"> = {
  async remember(call, { session, purpose, validFor, ...fields }) {
    const id = newId("mem");
    const memory = await changeSession(call, session, (change): Memory => {
      const { record, now } = change;
      const who = call.caller.authentication;
      change.requireLive();
      if (!record.user || !record.authority.verified) throw needsAuthentication("Only a verified user has memories.");
      requireSource(change, fields.source);
      const channel = who?.channel ?? record.channel;
      const owner = { user: who?.user ?? record.user, group: undefined, channel, channels: [channel] };
      const labels = { ...labelsOf(record), ...owner, purpose: purpose ?? record.purpose };
      if (!canReach(call.rules, call.caller, labels)) throw outOfScope("memory");
      const validUntil = after(now, shorter(call.rules.lifetimes.memory, validFor));
      change.remark("memory", { id, source: fields.source, purpose: labels.purpose, validUntil });
      return { id, ...labels, ...fields, corrected: false, session, createdAt: now, validUntil };
    });
    // Saved separately: a row in the session's commit would be deleted with the session.
    await save(call, { kind: "memory", id, owner: memory.user, expiresAt: memory.validUntil, value: memory });
    return memory;
  },

  async listMemories(call, { user = call.caller.authentication?.user, purpose, heldBack, limit, cursor }) {
    if (user === undefined) throw invalid("user: is required when the call is not made for one.");
    if (heldBack && (call.caller.authentication || !(may(call, "operate") || may(call, "privacy")))) {
      throw forbidden(
        "Only the back office sees memories that are held back.",
        "Use `operate` or `privacy`, without a user.",
      );
    }
    const isHeldBack = heldBackCheck(call);
    async function* visible(owner: string): AsyncGenerator<Positioned<Memory>> {
      for await (const { value } of ownedBy(call, owner, "memory", decodeCursor(cursor))) {
        if (!isVisible(call, value) || (purpose && value.purpose !== purpose)) continue;
        if ((await isHeldBack(value)) === !!heldBack) yield { place: value.id, item: value };
      }
    }
    return pageFrom(visible(user), limit);
  },

  async forgetMemory(call, { memory: id }) {
    const kept = await find(call, "memory", id);
    if (!kept || !isVisible(call, kept.value)) throw notFound("memory");
    await remove(call, { ...kept, revision: undefined });
    return { id };
  },
};
