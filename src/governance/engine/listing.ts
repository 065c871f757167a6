import type { Page } from "../contract/operation.ts";
import type { Parsed } from "../contract/operations.ts";
import { invalid } from "../errors.ts";
import { anyMatches, canReach } from "../model/isolation.ts";
import type { SessionRecord } from "../model/session.ts";
import { utc } from "../model/time.ts";
import { wordsOf } from "../model/words.ts";
import { type CallContext, KIND } from "./call.ts";
import { ifFound, readSession, UNINDEXED } from "./commit.ts";
import { type IndexSet, type Positioned, intersectIndexes } from "./index-walk.ts";
import { type SessionIndexEntry, indexesInAnyCase, indexOn, QUEUES } from "./indexes.ts";
import { jsonBytes, PAGE_BYTES } from "./page-size.ts";
import { updateIndex } from "./search-index.ts";
import { foldCase } from "./search-terms.ts";
import type { StoredState } from "./session-cache.ts";
import { visibilityFor, isListed, taskOf } from "./views.ts";

export type Filter = Omit<Parsed<"listSessions">, "limit" | "cursor">;

export function decodeCursor(cursor: string | undefined): string | undefined {
  const place = cursor && Buffer.from(cursor, "base64url").toString();
  if (place !== undefined && !/^[\w./:-]+$/.test(place))
    throw invalid("cursor: must be the `next` of an earlier page.");
  return place;
}

/** A cursor names the last item that the caller was given, so it reveals nothing out of scope. */
export async function pageFrom<Item>(items: AsyncIterable<Positioned<Item>>, limit: number): Promise<Page<Item>> {
  const page: Item[] = [];
  let last = "";
  let bytes = 0;
  for await (const { place, item } of items) {
    bytes += jsonBytes(item);
    if (page.length === limit || (bytes > PAGE_BYTES && page.length > 0))
      return { items: page, next: Buffer.from(last).toString("base64url") };
    page.push(item);
    last = place;
  }
  return { items: page };
}

const LABELS = ["customer", "environment", "user", "group", "channel", "purpose", "dataClass", "agent"] as const;

const isSame = (wanted: string | undefined, value: string | undefined): boolean =>
  wanted === undefined || (value !== undefined && foldCase(wanted) === foldCase(value));

/** The sessions in some indexes that the caller can reach, with their clocks applied. */
export async function* sessionsUnder(
  call: CallContext,
  prefixes: string[],
  cursor?: string,
  filter: Filter = {},
  alsoIn: IndexSet[] = [],
): AsyncGenerator<Positioned<StoredState>> {
  const sets = [{ kind: KIND.index, prefixes }, ...alsoIn];
  // Sessions from an earlier version are missing from the newer indexes until the indexer has reached them.
  await updateIndex(call, UNINDEXED.upgraded);
  for await (const { place, item: value } of intersectIndexes(call.store, sets, decodeCursor(cursor))) {
    const item = value as SessionIndexEntry;
    if (!canReach(call.rules, call.caller, item)) continue;
    if (!LABELS.every((label) => isSame(filter[label], item[label]))) continue;
    const stored = await ifFound(readSession(call, item.id));
    if (stored && isListed(call, stored.record) && matchesFilter(call, stored.record, filter))
      yield { place, item: stored };
  }
}

function involves(call: CallContext, record: SessionRecord, object: string): boolean {
  const named = record.authorised.objects.filter((pattern) => pattern !== "*");
  const { objects } = taskOf(record, visibilityFor(call, record));
  return (
    anyMatches(named.map(foldCase), foldCase(object)) ||
    objects.some(({ key, value }) => isSame(object, key) || isSame(object, wordsOf(value)))
  );
}

function matchesFilter(call: CallContext, record: SessionRecord, filter: Filter): boolean {
  const { conversation, object, activeSince } = filter;
  return (
    (["status", "agentVersion"] as const).every((key) => isSame(filter[key], record[key])) &&
    // These two are ids, and programs find their own session by them.
    (!filter.reference || filter.reference === record.reference) &&
    (!conversation || record.conversations.includes(conversation)) &&
    (!activeSince || record.lastActivityAt >= utc(activeSince)) &&
    (!object || involves(call, record, object))
  );
}

/** The narrowest indexes that hold every session that could match. */
function prefixesFor({ caller: { authentication, scope } }: CallContext, filter: Filter): string[] {
  const on = (field: string, values: (string | undefined)[] = []): string[] =>
    values.flatMap((value) => (value ? indexOn(field, value) : []));
  const inAnyCase = (field: "user" | "group" | "customer"): string[] =>
    filter[field] ? indexesInAnyCase(field, filter[field]) : [];
  const choices = [
    on("conversation", [filter.conversation]),
    inAnyCase("user"),
    [...on("user", [authentication?.user, authentication?.alias]), ...on("group", authentication?.groups)],
    on("reference", [filter.reference]),
    inAnyCase("group"),
    [...on("user", scope.users), ...on("group", scope.groups)],
    inAnyCase("customer"),
    on("status", [filter.status]),
    on("customer", scope.customers),
  ];
  return choices.find((prefixes) => prefixes.length > 0) ?? [QUEUES.all];
}

/** Newest first. */
export const sessionsMatching = (
  call: CallContext,
  filter: Filter,
  cursor?: string,
  alsoIn?: IndexSet[],
): AsyncGenerator<Positioned<StoredState>> => sessionsUnder(call, prefixesFor(call, filter), cursor, filter, alsoIn);

/** A page of whatever `present` makes of each session. It skips one by returning undefined. */
export function pageOfSessions<Item>(
  sessions: AsyncIterable<Positioned<StoredState>>,
  limit: number,
  present: (stored: StoredState) => Item | undefined | Promise<Item | undefined>,
): Promise<Page<Item>> {
  async function* presented(): AsyncGenerator<Positioned<Item>> {
    for await (const { place, item: stored } of sessions) {
      const item = await present(stored);
      if (item !== undefined) yield { place, item };
    }
  }
  return pageFrom(presented(), limit);
}
