import { eventOf } from "../../log/chain.ts";
import type { Event } from "../../log/types.ts";
import { infoOfRecord, type SessionInfo } from "../../sessions/catalogue.ts";
import type { ArchiveStore } from "../../store/archive.ts";
import { type IndexMatch, type SearchFilter, type SearchIndex, SECTIONS } from "../../store/search-index.ts";
import { normalPath, searchableOf } from "./entries.ts";
import { withoutCopies } from "./originals.ts";
import { type Matcher, Matchers, parseQuery, phraseOf } from "./query.ts";
import { bestOfClosestSessions } from "./rank-sessions.ts";
import { type Snippet, snippetOf } from "./snippet.ts";
import { wordsOf } from "./words.ts";

// These read the index as it is. Call `sync` first to bring it up to date.

export interface SearchOptions extends SearchFilter {
  /** 20 by default. */
  limit?: number;
  offset?: number;
  /** No looser matches. */
  exact?: boolean;
}

export interface Hit extends Snippet, Pick<SessionInfo, "agent" | "title" | "name" | "cwd"> {
  session: string;
  event: string;
  role: string;
  at: string;
  /** For an event of a sub-agent. */
  thread?: string;
  /** It has other forms of the words, or only some of them. Such hits come last. */
  looser: boolean;
}

export interface Page<Item> {
  hits: Item[];
  /** A later page has more. */
  more: boolean;
}

export type LazyPage<Item> = { hits: Iterable<Item>; more: boolean };

/** An event that the index found, as it is stored. */
export interface FoundEvent {
  session: SessionInfo;
  event: Event;
}

const DEFAULT_LIMIT = 20;

/** With fewer events that hold every word, a search goes on to the sessions that come closest. */
const FEW = 10;

/** Hits of one kind. All of a group's come before the next group's, on whichever page. */
interface Group {
  /** The first matches, in an order that does not depend on `limit`. */
  first(limit: number): IndexMatch[];
  /** All that matches in these sessions. */
  within(sessions: string[]): IndexMatch[];
  /** Its hits only point to a session, so none is shown for a session that an earlier group has. */
  namesSessions?: true;
}

const filterOf = ({ file, ...options }: SearchOptions): SearchFilter => ({
  ...options,
  file: file === undefined ? undefined : normalPath(file),
});

const narrowed = (filter: SearchFilter, sessions: string[]): SearchFilter => ({
  ...filter,
  sessions: sessions.filter((id) => filter.sessions?.includes(id) ?? true),
});

/** At least `count` of the group's matches if it has so many, without copies of each other or of `earlier` ones. */
async function distinctIn(
  store: ArchiveStore,
  group: Group,
  count: number,
  earlier: IndexMatch[],
): Promise<IndexMatch[]> {
  const shown = new Set(group.namesSessions && earlier.map(({ session }) => session));
  for (let limit = 3 * count; ; limit *= 4) {
    const ranked = group.first(limit);
    if (ranked.length === 0) return [];
    const related = store.archive.index.relatedSessions(ranked);
    const originals = await withoutCopies(store, ranked, related.length > 0 ? group.within(related) : [], earlier);
    const distinct = originals.filter(({ session }) => !shown.has(session));
    if (distinct.length >= count || ranked.length < limit) return distinct;
  }
}

/** `groups` is told how many hits there are so far. A hit is read when it is asked for. */
async function pageOf<Kind extends Group>(
  store: ArchiveStore,
  { limit = DEFAULT_LIMIT, offset = 0 }: SearchOptions,
  groups: (found: () => number) => Iterable<Kind>,
): Promise<LazyPage<FoundEvent & { group: Kind }>> {
  const end = offset + limit;
  const found = new Map<IndexMatch, Kind>();
  for (const group of groups(() => found.size)) {
    for (const entry of await distinctIn(store, group, end + 1 - found.size, [...found.keys()]))
      found.set(entry, group);
    if (found.size > end) break;
  }
  return { hits: located(store, [...found].slice(offset, end)), more: found.size > end };
}

/** Leaves out what was erased a moment ago. */
function* located<Kind>(
  { archive }: ArchiveStore,
  found: [IndexMatch, Kind][],
): Generator<FoundEvent & { group: Kind }> {
  for (const [{ session, chain, seq, event: id }, group] of found) {
    const record = archive.session(session);
    const line = archive.blockLines(session, chain, seq)?.line(seq);
    const event = line === undefined ? undefined : eventOf(line);
    if (record && event && event.type !== "erased")
      yield { session: infoOfRecord(record), event: { ...event, id }, group };
  }
}

type MatchGroup = Group & Omit<Matcher, "expression">;

function* groupsFor(
  index: SearchIndex,
  query: string,
  options: SearchOptions,
  found: () => number,
): Generator<MatchGroup> {
  const filter = filterOf(options);
  const matchers = new Matchers(parseQuery(query), (word) => index.hasWord(word));

  function* events(ways: Iterable<Matcher>): Generator<MatchGroup> {
    for (const { expression, ...matcher } of ways) {
      const within: Group["within"] = (ids) => index.matching(SECTIONS, expression, narrowed(filter, ids), Infinity);
      for (const section of SECTIONS) {
        yield { ...matcher, first: (limit) => index.ranked(section, expression, filter, limit), within };
      }
    }
  }

  function* closestSessions(): Generator<MatchGroup> {
    const each = found() < FEW ? matchers.termByTerm() : [];
    if (each.length === 0) return;
    const closest = bestOfClosestSessions(index, each, filter);
    const terms = each.flatMap((matcher) => matcher.terms);
    const first: Group["first"] = (limit) => closest.slice(0, limit);
    yield { first, within: () => closest, namesSessions: true, terms, isLooser: true };
  }

  yield* events(matchers.asTyped());
  if (options.exact) return;
  // What holds all of a sentence's words is mostly a long output that holds them by chance.
  if (matchers.isSentence) yield* closestSessions();
  yield* events(matchers.inOtherForms());
  if (!matchers.isSentence) yield* closestSessions();
}

/** Best match first. Any text is a query. */
export async function search(store: ArchiveStore, query: string, options: SearchOptions = {}): Promise<Page<Hit>> {
  const { archive } = store;
  const page = await pageOf(store, options, (found) => groupsFor(archive.index, query, options, found));
  const hits = [...page.hits].flatMap(({ session: { id, agent, title, name, cwd }, event, group }): Hit[] => {
    const searchable = searchableOf(event, (hash) => archive.artifact(hash));
    if (!searchable) return [];
    const { role, text, command } = searchable;
    const snippet = snippetOf(command ? `${command}\n${text}` : text, group.terms);
    const { at, thread } = event;
    return [
      { session: id, event: event.id, ...snippet, looser: group.isLooser, role, at, thread, agent, title, name, cwd },
    ];
  });
  return { hits, more: page.more };
}

function newestFirst(
  store: ArchiveStore,
  options: SearchOptions,
  select: (filter: SearchFilter, limit: number) => IndexMatch[],
): Promise<LazyPage<FoundEvent>> {
  const filter = filterOf(options);
  const group: Group = {
    first: (limit) => select(filter, limit),
    within: (ids) => select(narrowed(filter, ids), Infinity),
  };
  return pageOf(store, options, () => [group]);
}

/**
 * Calls whose actions name a file, and checkpoints that show it changed, newest first. An absolute path must match
 * whole; a relative one matches the end of a path.
 */
export const eventsTouching = (
  store: ArchiveStore,
  path: string,
  options: SearchOptions = {},
): Promise<LazyPage<FoundEvent>> =>
  newestFirst(store, options, (filter, limit) => store.archive.index.touching(normalPath(path), filter, limit));

/** Calls with a command that has these words in a row, newest first. Punctuation is not compared. */
export function eventsRunning(
  store: ArchiveStore,
  text: string,
  options: SearchOptions = {},
): Promise<LazyPage<FoundEvent>> {
  const words = wordsOf(text);
  const expression = `command : ${phraseOf(words)}*`;
  return newestFirst(store, options, (filter, limit) =>
    words.length === 0 ? [] : store.archive.index.matching(["said"], expression, filter, limit),
  );
}
