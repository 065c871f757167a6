// The search index has a key for each term of each session. A commit only queues its session, so that an append stays
// one small write. The sweeper works the queue off, and a search first finishes what is left.
import { eventOf } from "../../log/chain.ts";
import { inParallel } from "../../io/in-parallel.ts";
import { type CallContext, KIND } from "./call.ts";
import type { Change } from "./change.ts";
import { asSystem, changePastRetention, ifFound, UNINDEXED } from "./commit.ts";
import { allIndexWrites, sortKeyOf } from "./indexes.ts";
import { type TermLookup, searchableText, termOfId, termsIn } from "./search-terms.ts";

const STEP = { events: 2000, bytes: 256 * 1024, terms: 50_000, sessions: 200 };
/** Stands for every term, in a session with an event of too many. Each search then reads that session. */
const ANY_TERM = "*";

/** A space sorts before every character of a term. */
const prefixOf = (term: string): string => `${term} `;

function termsOf(lines: string[]): Set<string> {
  const terms = new Set<string>();
  for (const line of lines) {
    for (const term of termsIn(searchableText(eventOf(line)))) {
      if (terms.add(term).size > STEP.terms) return new Set([ANY_TERM]);
    }
  }
  return terms;
}

/** Indexes the next events. False once there are no more. */
async function indexStep(change: Change, queueKey: string): Promise<boolean> {
  const { call, record } = change;
  const { indexedThrough: after = 0 } = change.stored;
  const stored = record.version - change.events.length;
  const limit = Math.min(STEP.events, stored - after);
  const lines = limit > 0 ? await call.store.journal(record.id, { after, limit, maxBytes: STEP.bytes }) : [];
  const terms = termsOf(lines);
  if (after === 0) terms.add(termOfId(record.id));
  change.newKeys = { kind: KIND.word, keys: [...terms].map((term) => prefixOf(term) + sortKeyOf(record)) };
  const indexedThrough = after + lines.length;
  change.amend({ indexedThrough });
  if (lines.length > 0 && indexedThrough < stored) return true;

  if (queueKey.startsWith(UNINDEXED.upgraded)) change.writes.push(...allIndexWrites(record));
  else change.amend({ unindexed: undefined });
  change.writes.push({ kind: KIND.unindexed, key: queueKey, value: undefined });
  return false;
}

async function indexSession(call: CallContext, queueKey: string): Promise<void> {
  const id = queueKey.slice(queueKey.indexOf("/") + 1);
  const step = (change: Change): Promise<boolean> => indexStep(change, queueKey);
  while (await ifFound(changePastRetention(call, id, step)));
}

/** Indexes the sessions in the queue, or in one part of it, for as long as `goesOn`. */
export async function updateIndex(caller: CallContext, prefix = "", goesOn = (): boolean => true): Promise<void> {
  const call = asSystem(caller);
  for (let after: string | undefined; goesOn(); ) {
    const keys = (await call.store.states(KIND.unindexed, { prefix, after, limit: STEP.sessions })).map(
      ({ key }) => key,
    );
    await inParallel(keys, (key) => indexSession(call, key));
    if (keys.length < STEP.sessions) return;
    after = keys.at(-1);
  }
}

/** Visits one key of each term, however many sessions have it. */
async function termsStartingWith({ store }: CallContext, prefix: string): Promise<string[]> {
  const terms: string[] = [];
  for (let after: string | undefined; ; ) {
    const [row] = await store.states(KIND.word, { prefix, after, limit: 1 });
    if (!row) return terms;
    const term = row.key.slice(0, row.key.indexOf(" "));
    terms.push(term);
    after = `${term}!`;
  }
}

/** The prefixes of the keys of every session that could satisfy a lookup. */
export async function keyPrefixesFor(call: CallContext, { terms, prefix }: TermLookup): Promise<string[]> {
  return [...terms, ...(prefix ? await termsStartingWith(call, prefix) : []), ANY_TERM].map(prefixOf);
}
