import type { StateRecord, StateWrite, Store } from "../../store/store.ts";
import type { Labels } from "../model/identity.ts";
import { labelsOf } from "../model/isolation.ts";
import { expiryOf, isLive } from "../model/lifecycle.ts";
import type { Counts } from "../model/reports.ts";
import type { SessionRecord, Status } from "../model/session.ts";
import { after, earliest } from "../model/time.ts";
import { type TenantRules, retentionOf } from "../policy.ts";
import { shortHash, KIND } from "./call.ts";
import { unreportedDeadline } from "./notices.ts";
import type { StoredState } from "./session-cache.ts";
import { foldCase } from "./search-terms.ts";

/** An entry holds its session's labels, so that a list is filtered before any session is read. */
export interface SessionIndexEntry extends Labels {
  id: string;
}

/** What the metrics need of one session. */
export interface SessionTally extends Labels {
  status: Status;
  hasGoal: boolean;
  waitsUntil?: string;
  createdAt: string;
  closedAt?: string;
  counts: Counts;
}

export interface DueItem {
  what: "session" | "object";
  id: string;
}

export const indexOn = (field: string, value: string): string => `${field}/${shortHash(value)}/`;

/** A second index, for values with capitals or the like, under their case-folded form. */
const foldedIndexOn = (field: string, value: string): string => indexOn(`${field}-folded`, foldCase(value));

/** Together they hold the sessions with this value in any letter case. */
export const indexesInAnyCase = (field: string, value: string): string[] => [
  indexOn(field, foldCase(value)),
  foldedIndexOn(field, value),
];

export const QUEUES = {
  all: "all/",
  waits: "waits/",
  handoffs: "handoffs/",
  conflicts: "conflicts/",
  approvals: "approvals/",
};

/** The store scans upwards only, so newest first needs a key that falls as time passes. */
const newestFirst = (time: string): string => String(9e15 - Date.parse(time));

/** A session's sort key in every newest-first list. */
export const sortKeyOf = ({ createdAt, id }: SessionRecord): string => `${newestFirst(createdAt)}/${id}`;

function indexKeys(record: SessionRecord): string[] {
  const { id, status, user, reference, wait, handoff } = record;
  const conflict = record.conflicts.find((each) => each.status === "open");
  const [lapses] = record.approvals.flatMap((each) => (each.status === "pending" ? each.expiresAt : [])).sort();
  const prefixes = [
    QUEUES.all,
    indexOn("status", status),
    indexOn("customer", record.customer),
    user && indexOn("user", user),
    record.group && indexOn("group", record.group),
    reference && indexOn("reference", reference),
    ...(["customer", "user", "group"] as const).map((field) => {
      const value = record[field];
      return value && value !== foldCase(value) && foldedIndexOn(field, value);
    }),
    ...record.conversations.map((conversation) => indexOn("conversation", conversation)),
  ];
  const places = [
    ...prefixes.map((prefix) => prefix && prefix + newestFirst(record.createdAt)),
    status === "waiting" && wait && QUEUES.waits + wait.until,
    status !== "closed" && handoff && handoff.status !== "resolved" && QUEUES.handoffs + handoff.deadline,
    status !== "closed" && conflict && QUEUES.conflicts + conflict.at,
    lapses && QUEUES.approvals + lapses,
  ];
  return places.flatMap((place) => (place ? `${place}/${id}` : []));
}

const tallyOf = ({ record, counts }: StoredState): SessionTally => ({
  ...labelsOf(record),
  status: record.status,
  hasGoal: record.notes.some(({ kind, value }) => kind === "goal" && value !== null),
  waitsUntil: record.status === "waiting" ? record.wait?.until : undefined,
  createdAt: record.createdAt,
  closedAt: record.closing?.at,
  counts,
});

const INDEXED = [
  "status",
  "user",
  "channel",
  "wait",
  "handoff",
  "conflicts",
  "approvals",
  "conversations",
  "notes",
] as const;

/** The writes that bring the indexes from one state of a session to the next. A plain append has none. */
export function indexWrites(before: StoredState | undefined, next: StoredState): StateWrite[] {
  const { record } = next;
  const writes: StateWrite[] = [];
  if (before?.due !== next.due) {
    if (before?.due) writes.push({ kind: KIND.due, key: `${before.due}/${record.id}`, value: undefined });
    const due: DueItem = { what: "session", id: record.id };
    if (next.due) writes.push({ kind: KIND.due, key: `${next.due}/${record.id}`, value: due });
  }
  if (before?.counts === next.counts && INDEXED.every((field) => before.record[field] === record[field])) return writes;

  const tally = tallyOf(next);
  if (!before || JSON.stringify(tallyOf(before)) !== JSON.stringify(tally)) {
    writes.push({ kind: KIND.tally, key: record.id, value: tally });
  }
  const old = new Set(before ? indexKeys(before.record) : []);
  const isRelabelled = before?.record.user !== record.user || before?.record.channel !== record.channel;
  const entry: SessionIndexEntry = { id: record.id, ...labelsOf(record) };
  for (const key of indexKeys(record)) {
    if (!old.delete(key) || isRelabelled) writes.push({ kind: KIND.index, key, value: entry });
  }
  for (const key of old) writes.push({ kind: KIND.index, key, value: undefined });
  return writes;
}

/** Every entry of a session, for one that was stored before some of the indexes existed. */
export function allIndexWrites(record: SessionRecord): StateWrite[] {
  const entry: SessionIndexEntry = { id: record.id, ...labelsOf(record) };
  return indexKeys(record).map((key) => ({ kind: KIND.index, key, value: entry }));
}

/** When the clocks or the retention next change a session. Never, for one that is blocked. */
export function nextDue(rules: TenantRules, stored: StoredState): string | undefined {
  const { record, hasAttachments, erasing } = stored;
  const retention = retentionOf(rules, record.retention);
  if (isLive(record.status)) return earliest(expiryOf(record).at, unreportedDeadline(stored));
  if (record.status === "expired") return after(expiryOf(record).at, retention.expired);
  if (!record.closing) return undefined;
  const { at } = record.closing;
  if (erasing) return at;
  return earliest(after(at, retention.session), hasAttachments ? after(at, retention.attachments) : undefined);
}

export async function* scan(
  store: Store,
  kind: string,
  range: { prefix?: string; after?: string; before?: string },
  limit = 200,
): AsyncGenerator<StateRecord> {
  for (let last = range.after; ; ) {
    const rows = await store.states(kind, { ...range, after: last, limit });
    yield* rows;
    if (rows.length < limit) return;
    last = rows.at(-1)?.key;
  }
}
