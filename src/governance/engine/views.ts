import { eventOf } from "../../log/chain.ts";
import type { Event } from "../../log/types.ts";
import { isHistory } from "../contract/events.ts";
import { inStatus, refusal } from "../errors.ts";
import { channelAt, crosses, viewerChannel } from "../model/isolation.ts";
import { accessOf, approvalAt, clocksOf, grantAt } from "../model/lifecycle.ts";
import type { GovernedSession, SessionRecord } from "../model/session.ts";
import { type Note, type NoteKind, noteKind, type Task } from "../model/task.ts";
import { wordsOf } from "../model/words.ts";
import type { Shown } from "../policy.ts";
import { type CallContext, may } from "./call.ts";
import { PAGE_BYTES } from "./page-size.ts";
import type { StoredState } from "./session-cache.ts";

/** Whether something of this kind, from this channel, may be shown. */
export type Visibility = (what: Shown, channel: string) => boolean;

export const visibilityOn = ({ rules }: CallContext, channel: string | undefined): Visibility =>
  channel === undefined ? () => true : (what, from) => crosses(rules, what, from, channel);

export const visibilityFor = (call: CallContext, record: SessionRecord): Visibility =>
  visibilityOn(call, viewerChannel(call.caller, record));

/** For data that mixes all of a session's channels: it is shown only if each may be. */
export const showsAll = (canShow: Visibility, record: SessionRecord, what: Shown): boolean =>
  record.channels.every((channel) => canShow(what, channel));

const hasExpired = ({ status, closing }: SessionRecord): boolean =>
  status === "expired" || closing?.outcome === "expired";

/** How much of a session the caller may read. Operators and privacy officers can always read it. */
function readLevel(call: CallContext, record: SessionRecord): "read" | "status" | "nothing" {
  if (!call.caller.authentication && (may(call, "operate") || may(call, "privacy"))) return "read";
  if (record.status === "blocked") return "status";
  return hasExpired(record) ? call.rules.afterExpiry : "read";
}

export const isListed = (call: CallContext, record: SessionRecord): boolean => readLevel(call, record) !== "nothing";
export const isReadable = (call: CallContext, record: SessionRecord): boolean => readLevel(call, record) === "read";

export function requireReadable(call: CallContext, record: SessionRecord): void {
  if (!isReadable(call, record)) throw inStatus(record.status);
}

export const channelRestricted = (what: string): Error =>
  refusal(
    "channel_restricted",
    `The tenant's rule does not let this session's ${what} appear on this channel.`,
    "Go on in the channel where it was learned, or extend `crossings` in the policy.",
  );

export function taskOf({ notes, summary }: SessionRecord, canShow: Visibility): Task {
  const of = (kind: NoteKind): Note[] =>
    notes.filter((note) => note.kind === kind && note.value !== null && canShow(kind, note.channel));
  return {
    goal: of("goal")[0],
    nextAction: of("nextAction")[0],
    facts: of("fact"),
    decisions: of("decision"),
    actions: of("action"),
    pending: of("pending"),
    constraints: of("constraint"),
    objects: of("object"),
    summary: summary?.channels.every((channel) => canShow("summary", channel)) ? summary : undefined,
  };
}

export function viewOf(call: CallContext, { record, closingTasks }: StoredState): GovernedSession {
  if (!isListed(call, record)) throw inStatus(record.status);
  const now = call.now();
  const canShow: Visibility = isReadable(call, record) ? visibilityFor(call, record) : () => false;
  const task = taskOf(record, canShow);
  const { id, status, version } = record;
  const view = { id, status, version, access: accessOf(record, now), task };
  const nextAction = task.nextAction && wordsOf(task.nextAction.value);
  if (!showsAll(canShow, record, "record")) return { ...view, nextAction };
  const { notes: _notes, summary: _summary, ...shown } = record;
  const { instructions: _instructions, historyVersion: _historyVersion, lastSentAt: _lastSentAt, ...fields } = shown;
  return {
    ...view,
    nextAction,
    record: {
      ...fields,
      wait: status === "waiting" ? record.wait : undefined,
      grants: record.grants.map((grant) => grantAt(grant, record, now)),
      approvals: record.approvals.map((approval) => approvalAt(approval, now)),
      conflicts: record.conflicts.filter(({ current }) => !current || canShow(current.kind, current.channel)),
      clocks: clocksOf(record),
      closingTasks,
    },
  };
}

const IN_THE_JOURNAL: Shown[] = [...noteKind.options, "record", "history", "summary", "artifacts"];

export const showsEverything = (canShow: Visibility, record: SessionRecord): boolean =>
  IN_THE_JOURNAL.every((what) => showsAll(canShow, record, what));

/** Governance events can repeat anything that the session knows, so they show only where all of it may. */
export function eventFilter(record: SessionRecord, canShow: Visibility): (event: Event) => boolean {
  if (showsEverything(canShow, record)) return () => true;
  return ({ type, seq }) => (isHistory(type) || type === "erased") && canShow("history", channelAt(record, seq));
}

const PAGE = 1000;

type JournalEnd = Pick<SessionRecord, "id" | "version">;

/** The journal's lines up to the record's version, which later writers cannot move. */
export async function* journalLines({ store }: CallContext, record: JournalEnd, from = 0): AsyncGenerator<string> {
  for (let after = from; after < record.version; ) {
    const limit = Math.min(PAGE, record.version - after);
    const lines = await store.journal(record.id, { after, limit, maxBytes: PAGE_BYTES });
    if (lines.length === 0) return;
    yield* lines;
    after += lines.length;
  }
}

export async function* journalEvents(call: CallContext, record: JournalEnd, from = 0): AsyncGenerator<Event> {
  for await (const line of journalLines(call, record, from)) yield eventOf(line);
}

export async function eventAt({ store }: CallContext, session: string, seq: number): Promise<Event | undefined> {
  const [line] = seq > 0 ? await store.journal(session, { after: seq - 1, limit: 1 }) : [];
  return line === undefined ? undefined : eventOf(line);
}
