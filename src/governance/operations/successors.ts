import type { Parsed } from "../contract/operations.ts";
import { type CallContext, shortHash, KIND } from "../engine/call.ts";
import { Change } from "../engine/change.ts";
import { ifFound, readSession } from "../engine/commit.ts";
import { writeNote } from "../engine/notes.ts";
import { isReadable, visibilityOn, viewOf } from "../engine/views.ts";
import { inStatus, needsAuthentication, wrongState } from "../errors.ts";
import { isLive, isUnderBlock } from "../model/lifecycle.ts";
import type { GovernedSession, SessionRecord } from "../model/session.ts";
import type { Note } from "../model/task.ts";
import { requireConversation } from "./identity.ts";
import { labelsFor, newRecord, requireUnheld, saveNewSession } from "./sessions.ts";

type SuccessorInput = Parsed<"openSuccessor">;

function successorOf(call: CallContext, earlier: SessionRecord, input: SuccessorInput): SessionRecord {
  const { agent, purpose, dataClass, customer, environment, authorised, retention, lifetimes } = earlier;
  const who = call.caller.authentication;
  const { agentVersion = earlier.agentVersion, procedure = earlier.procedure, conversation } = input;
  const terms = { agent, purpose, dataClass, customer, environment, authorised, retention, lifetimes };
  const group = !who || who.groups.includes(earlier.group ?? "") ? earlier.group : undefined;
  const opening = { ...terms, agentVersion, procedure, conversation, group, channel: who?.channel ?? earlier.channel };
  return { ...newRecord(call, opening, labelsFor(call, opening)), predecessor: earlier.id };
}

/** Three rules must agree: `carryOver`, `afterExpiry`, and the crossing to the successor's channel. */
function carryState(change: Change, earlier: SessionRecord, input: SuccessorInput): void {
  const { call, record } = change;
  if (!isReadable(call, earlier)) return;
  const canShow = visibilityOn(call, record.channel);
  const passes = (what: Note["kind"] | "summary", from: string): boolean =>
    call.rules.carryOver.includes(what) && canShow(what, from);
  // Work that was completed must not be taken up again.
  const isDone = ({ kind }: Note): boolean =>
    earlier.closing?.outcome === "completed" && (kind === "nextAction" || kind === "pending");
  const isReplaced = ({ kind }: Note): boolean => (kind === "goal" || kind === "nextAction") && !!input[kind];
  for (const note of earlier.notes) {
    if (note.value === null || !passes(note.kind, note.channel) || isDone(note) || isReplaced(note)) continue;
    writeNote(change, { ...note, channel: record.channel }, { reason: "carried over" });
  }
  const { summary } = earlier;
  const isSameAgent = record.agentVersion === earlier.agentVersion && record.procedure === earlier.procedure;
  if (summary && !summary.stale && isSameAgent && summary.channels.every((channel) => passes("summary", channel))) {
    change.set("summary", { ...summary, through: 0, channels: [record.channel] });
  }
  const hasSources = record.authorised.sources.some((source) => !source.endsWith("*"));
  if (hasSources && change.record.notes.some(({ kind }) => kind === "fact")) {
    change.set("needsResume", "facts_carried_over");
  }
}

export async function openSuccessor(call: CallContext, input: SuccessorInput): Promise<GovernedSession> {
  const { record: earlier } = await readSession(call, input.session);
  if (isUnderBlock(earlier)) throw inStatus("blocked");
  if (isLive(earlier.status)) throw wrongState(`The session is still ${earlier.status}.`, "Go on in it, or resume it.");
  if (earlier.status === "expired") requireUnheld(call, earlier);
  if (earlier.user && !call.caller.authentication) {
    throw needsAuthentication("A successor is opened for the user who has come back.");
  }
  if (input.conversation) await requireConversation(call, input.conversation);

  // A session has one successor for each user, so a repeat or a second tab finds the first.
  const key = `successor/${earlier.id}/${shortHash(call.caller.authentication?.user)}`;
  const link = await call.store.state(KIND.reference, key);
  const existing = link && (await ifFound(readSession(call, String(link.value))));
  if (existing && isLive(existing.record.status)) return viewOf(call, existing);
  if (existing) return openSuccessor(call, { ...input, session: existing.record.id });

  const record = successorOf(call, earlier, input);
  const change = new Change(call, { record, counts: {}, closingTasks: {} });
  change.remark("opened", record);
  carryState(change, earlier, input);
  const saved = await saveNewSession(change, input, { key, expectedRevision: link?.revision ?? 0 });
  return saved ?? openSuccessor(call, input);
}
