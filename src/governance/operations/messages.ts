import type { CarryonError } from "../../log/errors.ts";
import { versionConflict } from "../../store/errors.ts";
import type { Parsed, OutputOf } from "../contract/operations.ts";
import { requireOwnFiles } from "../engine/attachments.ts";
import { followUser } from "../engine/authority.ts";
import { type Handlers, KIND } from "../engine/call.ts";
import type { Change } from "../engine/change.ts";
import { asDuplicate, changeOnce } from "../engine/commit.ts";
import { openConflict } from "../engine/notes.ts";
import { addReply, onlyTypedSince } from "../engine/typed-meanwhile.ts";
import { leased, leaseLost } from "../engine/leases.ts";
import { invalid, needsAuthentication } from "../errors.ts";
import { DELIVERY } from "../model/fold.ts";
import { channelAt } from "../model/isolation.ts";
import { reauthenticationReason } from "../model/lifecycle.ts";
import { earliest, utc } from "../model/time.ts";
import { requireConversation } from "./identity.ts";

export const frameworkKey = (session: string, key: string): string => `${session}/${key}`;

const hasRepeats = (keys: string[]): boolean => new Set(keys).size < keys.length;

export function activateFor(change: Change): void {
  followUser(change);
  if (change.record.status === "created") change.transition("activate");
}

async function receive(change: Change, input: Parsed<"receiveMessage">): Promise<OutputOf<"receiveMessage">> {
  const who = change.call.caller.authentication;
  if (change.record.user && !who) throw needsAuthentication("A message needs the authentication of its sender.");
  change.requireLive();
  const message = { type: "message", role: "user", parts: input.parts } as const;
  await requireOwnFiles(change, [message]);
  const { conversation } = input;
  if (conversation) await requireConversation(change.call, conversation);
  // A sender's clock that runs ahead must not make every later message look late.
  const sentAt = earliest(change.now, input.sentAt && utc(input.sentAt));
  const late = sentAt < (change.record.lastSentAt ?? "");
  if (late) change.count("lateMessages");
  activateFor(change);
  const delivery = { conversation, sentAt, late: late || undefined, from: change.record.group && who?.user };
  const { id } = change.add({ ...message, wire: { format: DELIVERY, value: delivery } });
  const { status, version } = change.record;
  const reason = reauthenticationReason(change.record, change.now);
  const needsResume = status !== "active" || (!!reason && reason !== "unverified");
  return { version, event: id, duplicate: false, late, needsResume };
}

function countDuplicate<Result>(first: Result, change: Change): Result {
  change.count("duplicateMessages");
  return asDuplicate(first);
}

/** Keeps the refused events beside those that came first, for the tenant's rule or a person to decide. */
function holdEvents(change: Change, input: Parsed<"append">, error: CarryonError): void {
  change.failure = error;
  if (input.onConflict === "refuse" || input.events.length === 0) return change.count("conflicts");
  const { seq } = change.remark("held-events", input.events);
  const status = change.call.rules.conflicts === "first-wins" ? "kept-current" : "open";
  error.details.conflict = openConflict(change, { about: "events", heldAt: seq, status }).id;
  error.message = `${error.message.replace(" Nothing was written.", "")} The events were kept aside as a conflict.`;
}

async function append(change: Change, input: Parsed<"append">): Promise<OutputOf<"append">> {
  const { session, expectedVersion: expected, lease } = input;
  change.requireLive();
  if (lease && !leased(change, lease)) throw leaseLost();
  await requireOwnFiles(change, input.events);
  const { version, historyVersion } = change.record;
  if (expected !== undefined && expected > version) throw versionConflict(session, expected, version);
  const isBehind = expected !== undefined && expected < historyVersion;
  const typed = isBehind && input.onConflict === "keep" ? await onlyTypedSince(change, expected) : undefined;
  if (isBehind && !typed) {
    const isTaken = input.onConflict === "keep" && change.call.rules.conflicts === "last-wins" && !input.records.length;
    if (!isTaken) {
      holdEvents(change, input, versionConflict(session, expected, version));
      return { version, events: [], duplicate: false };
    }
    openConflict(change, { about: "events", status: "took-proposed" });
  }
  const add = (): string[] => input.events.map((event) => change.addOwn(event).id);
  if (!typed) activateFor(change);
  const events = typed ? addReply(change, { channel: channelAt(change.record, expected ?? 0), typed }, add) : add();
  for (const { key, value, expectedRevision } of input.records) {
    change.writes.push({ kind: KIND.framework, key: frameworkKey(session, key), value, expectedRevision });
  }
  // Records are history too: a writer who has not seen them is behind.
  if (events.length === 0 && input.records.length > 0) change.add({ type: "update" });
  return { version: change.record.version, events, duplicate: false };
}

export const messageHandlers: Handlers<"receiveMessage" | "append"> = {
  receiveMessage(call, input) {
    const operation = `receiveMessage/${input.conversation ?? call.caller.authentication?.channel}`;
    const once = { operation, key: input.messageId, request: input.parts, repeat: countDuplicate };
    return changeOnce(call, input.session, once, (change) => receive(change, input));
  },

  async append(call, input) {
    const { events, records, idempotencyKey: key } = input;
    if (hasRepeats(records.map((record) => record.key))) throw invalid("records: a key appears twice.");
    if (hasRepeats(events.flatMap(({ id }) => id ?? []))) throw invalid("events: an id appears twice.");
    const request = [events, records.map((record) => [record.key, record.value])];
    const once = { operation: "append", key, request, repeat: asDuplicate };
    return changeOnce(call, input.session, once, (change) => append(change, input));
  },
};
