import { setTimeout as sleep } from "node:timers/promises";
import { CarryonError, hasCode, ignoring } from "../../log/errors.ts";
import type { Draft } from "../../log/types.ts";
import { newSessionRow } from "../../store/store.ts";
import { isHistory } from "../contract/events.ts";
import { invalid, notFound, refusal } from "../errors.ts";
import { SYSTEM } from "../model/fold.ts";
import { canReach } from "../model/isolation.ts";
import { isLive } from "../model/lifecycle.ts";
import { after } from "../model/time.ts";
import { retentionOf } from "../policy.ts";
import { withTrueIdentity } from "./authority.ts";
import { addCounts, type CallContext, shortHash, KIND } from "./call.ts";
import { Change } from "./change.ts";
import { indexWrites, nextDue } from "./indexes.ts";
import { noticeIfOverdue, noticesBetween } from "./notices.ts";
import { suspendIfRestored } from "./restores.ts";
import { isSearchable } from "./search-terms.ts";
import type { LoadedState, StoredState } from "./session-cache.ts";
import { applyClocks } from "./closing.ts";

const MAX_ATTEMPTS = 100;

/** The two parts of the queue for the search index. A migration filled the second. */
export const UNINDEXED = { changed: "changed/", upgraded: "upgraded/" };

interface Idempotency {
  operation: string;
  key: string | undefined;
  /** Must be the same in a repeat. */
  request: unknown;
  /** The answer to a repeat, from the first answer. */
  repeat?<Result>(first: Result, change: Change): Result;
}

export const asDuplicate = <Result>(first: Result): Result => ({ ...first, duplicate: true });

export function isPastRetention(call: CallContext, { record, erasing }: StoredState): boolean {
  const { closing, retention } = record;
  return !!erasing || (!!closing && call.now() >= after(closing.at, retentionOf(call.rules, retention).session));
}

async function load(call: CallContext, id: string): Promise<LoadedState> {
  const [row, generation] = await Promise.all([call.store.state(KIND.session, id), call.generation()]);
  if (!row) throw notFound("session");
  const stored = row.value as StoredState;
  return { stored: { ...stored, record: withTrueIdentity(stored.record) }, revision: row.revision, generation };
}

function begin(call: CallContext, { stored, generation }: LoadedState): Change {
  if (!canReach(call.rules, call.caller, stored.record)) throw notFound("session");
  const change = new Change(call, stored);
  applyClocks(change);
  suspendIfRestored(change, generation);
  noticeIfOverdue(change);
  return change;
}

/** Activity only postpones expiry, so the sweeper's due time stays valid and an append need not update it. */
function isDueTimeValid({ call, record, stored, now }: Change, before: LoadedState | undefined): boolean {
  const earlier = before?.stored.record;
  if (!earlier || !isLive(earlier.status) || !isLive(record.status) || !stored.due || now >= stored.due) return false;
  return stored.due <= (nextDue(call.rules, stored) ?? "");
}

/** Commits a change, on condition that nobody has written the session's record since `before` was read. */
export async function commit(change: Change, before: LoadedState | undefined): Promise<LoadedState> {
  const { call, record } = change;
  const generation = before?.generation ?? (await call.generation());
  if (!before && generation) change.amend({ generation });
  if (!change.stored.unindexed && (!before || change.events.some(isSearchable))) {
    change.amend({ unindexed: true });
    change.writes.push({ kind: KIND.unindexed, key: UNINDEXED.changed + record.id, value: 0 });
  }
  const stored = isDueTimeValid(change, before)
    ? change.stored
    : { ...change.stored, due: nextDue(call.rules, change.stored) };
  const revision = before?.revision ?? 0;
  await call.store.append({
    session: record.id,
    create: before ? undefined : newSessionRow(record.id, "governed", record.createdAt),
    expectedVersion: before?.stored.record.version ?? 0,
    events: change.events.map(({ seq: _seq, ...draft }): Draft => draft),
    state: [
      { kind: KIND.session, key: record.id, value: stored, expectedRevision: revision },
      ...change.writes,
      ...indexWrites(before?.stored, stored),
    ],
    newKeys: change.newKeys,
    outbox: [...change.outbox, ...noticesBetween(before?.stored.record, record)],
    artifacts: change.artifacts.size > 0 ? change.artifacts : undefined,
    erase: change.erased.length > 0 ? change.erased : undefined,
  });
  return { stored, revision: revision + 1, generation };
}

const answerKey = (id: string, { operation, key }: Idempotency): string => `${id}/${shortHash(operation, key)}`;

async function earlierAnswer<Result>(change: Change, once: Idempotency): Promise<{ result: Result } | undefined> {
  const row = await change.call.store.state(KIND.answer, answerKey(change.record.id, once));
  if (!row) return undefined;
  const first = row.value as { request: string; result: Result };
  if (first.request !== shortHash(once.request)) {
    const message = "This idempotency key was already used for a different request. Nothing was written.";
    throw refusal("idempotency_mismatch", message, "Use a new key for each new request.");
  }
  return { result: once.repeat ? once.repeat(first.result, change) : first.result };
}

type Work<Result> = (change: Change) => Result | Promise<Result>;

async function perform<Result>(change: Change, work: Work<Result>, once?: Idempotency): Promise<Result> {
  const result = await work(change);
  if (once && !change.failure) {
    const value = { request: shortHash(once.request), result };
    change.writes.push({ kind: KIND.answer, key: answerKey(change.record.id, once), value, expectedRevision: 0 });
  }
  return result;
}

const isEmpty = (change: Change, { stored }: LoadedState): boolean =>
  change.stored === stored && change.writes.length === 0;

/** Whether another writer got in first. A conflict on the caller's own keys is for the caller to resolve. */
const lostRace = (error: unknown): boolean =>
  hasCode(error, "version_conflict") || (hasCode(error, "state_conflict") && error.details.kind !== KIND.framework);

const idInUse = (): Error => invalid("events: an id is already in use.", "Give a revision a new id and `supersedes`.");

const STALE = Symbol("stale");

/** Whether a refusal based on the cached record might be wrong for the stored one. */
async function mayBeOutdated(call: CallContext, cached: LoadedState, once?: Idempotency): Promise<boolean> {
  const { id } = cached.stored.record;
  if ((await call.store.state(KIND.session, id))?.revision !== cached.revision) return true;
  if ((await call.generation()) !== cached.generation) return true;
  return !!once && !!(await call.store.state(KIND.answer, answerKey(id, once)));
}

/** One round trip for an append, if the cached record is still the newest. */
async function fromCache<Result>(call: CallContext, key: string, work: Work<Result>, once?: Idempotency) {
  const cached = call.cache.take(key);
  if (!cached) return STALE;
  if (!canReach(call.rules, call.caller, cached.stored.record)) return STALE;
  const change = begin(call, cached);
  if (change.record.status === "closed") return STALE;
  let result: Result;
  try {
    result = await perform(change, work, once);
  } catch (error) {
    if (error instanceof CarryonError && (await mayBeOutdated(call, cached, once))) return STALE;
    throw error;
  }
  if (change.failure || isEmpty(change, cached)) return STALE;
  // A restore can bring back the cached revision. Appending history is still safe then, but authorising a call is not.
  const isOnlyHistory = change.events.length > 0 && change.events.every(({ type }) => isHistory(type));
  if (!isOnlyHistory && (await call.generation()) !== cached.generation) return STALE;
  try {
    call.cache.keep(key, await commit(change, cached));
    return result;
  } catch (error) {
    if (hasCode(error, "version_conflict", "state_conflict", "session_not_found")) return STALE;
    throw error;
  }
}

async function loadInScope(call: CallContext, id: string): Promise<LoadedState> {
  const loaded = await load(call, id);
  if (canReach(call.rules, call.caller, loaded.stored.record)) return loaded;
  addCounts(call.unsaved, { outOfScopeRequests: 1 });
  throw notFound("session");
}

function runChange<Result>(
  call: CallContext,
  id: string,
  work: Work<Result>,
  { once, pastRetention }: { once?: Idempotency; pastRetention?: boolean },
): Promise<Result> {
  const key = `${call.store.tenant}/${id}`;
  return call.cache.serialize(key, async () => {
    const quick = await fromCache(call, key, work, once);
    if (quick !== STALE) return quick;
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const loaded = await loadInScope(call, id);
      const change = begin(call, loaded);
      if (!pastRetention && isPastRetention(call, change.stored)) throw notFound("session");
      const earlier = once && (await earlierAnswer<Result>(change, once));
      const result = earlier ? earlier.result : await perform(change, work, once);
      try {
        call.cache.keep(key, isEmpty(change, loaded) ? loaded : await commit(change, loaded));
      } catch (error) {
        if (hasCode(error, "session_not_found")) throw notFound("session");
        if (hasCode(error, "state_conflict") && error.details.kind === KIND.eventId) throw idInUse();
        if (!lostRace(error)) throw error;
        await sleep(Math.random() * Math.min(attempt * 2, 50));
        continue;
      }
      if (change.failure) throw change.failure;
      return result;
    }
    throw refusal("busy", "Too many writers are changing this session. Nothing was written.", "Try again.");
  });
}

/** Lets `work` change a session atomically. It may run more than once, so it must touch nothing but the change. */
export const changeSession = <Result>(call: CallContext, id: string, work: Work<Result>): Promise<Result> =>
  runChange(call, id, work, {});

/** As `changeSession`, but a repeat with the same key changes nothing and gets the first answer. */
export const changeOnce = <Result>(
  call: CallContext,
  id: string,
  once: Idempotency,
  work: Work<Result>,
): Promise<Result> => runChange(call, id, work, { once: once.key === undefined ? undefined : once });

/** As `changeSession`, for disposal, which must reach what retention has already hidden from readers. */
export const changePastRetention = <Result>(call: CallContext, id: string, work: Work<Result>): Promise<Result> =>
  runChange(call, id, work, { pastRetention: true });

/** A session as it is now. If a clock has run out, that is recorded first. */
export async function readSession(call: CallContext, id: string): Promise<StoredState> {
  const loaded = await loadInScope(call, id);
  if (!isEmpty(begin(call, loaded), loaded)) return changeSession(call, id, (change) => change.stored);
  if (isPastRetention(call, loaded.stored)) throw notFound("session");
  return loaded.stored;
}

/** Undefined for what does not exist or is out of scope. */
export const ifFound = <Result>(work: Promise<Result>): Promise<Result | undefined> =>
  work.catch(ignoring("not_found"));

export const asSystem = (call: CallContext): CallContext => ({
  ...call,
  caller: { tenant: call.caller.tenant, actor: SYSTEM, permissions: ["read", "operate"], scope: {} },
});
