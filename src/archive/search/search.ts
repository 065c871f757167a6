import { eventOf } from "../../log/chain.ts";
import type { Event } from "../../log/types.ts";
import { infoOfRecord, type SessionInfo } from "../../sessions/catalogue.ts";
import type { ArchiveStore } from "../../store/archive.ts";
import { inParallel } from "../../io/in-parallel.ts";
import type { IndexMatch, SearchFilter } from "../../store/search-index.ts";
import { normalPath, searchableOf } from "./entries.ts";
import { withoutCopies } from "./originals.ts";
import { expressionsFor, parseQuery, phraseOf } from "./query.ts";
import { type Snippet, snippetOf } from "./snippet.ts";
import { wordsOf } from "./words.ts";

// These read the index as it is. Call `sync` first to bring it up to date.

export interface SearchOptions extends SearchFilter {
  /** 20 by default. */
  limit?: number;
  offset?: number;
}

export interface Hit extends Snippet, Pick<SessionInfo, "agent" | "title" | "cwd"> {
  session: string;
  event: string;
  role: string;
  at: string;
  /** For an event of a sub-agent. */
  thread?: string;
}

export interface Page<Item> {
  hits: Item[];
  /** A later page has more. */
  more: boolean;
}

/** An event that the index found, as it is stored. */
export interface FoundEvent {
  session: SessionInfo;
  event: Event;
}

const DEFAULT_LIMIT = 20;

type Select = (filter: SearchFilter, limit: number) => IndexMatch[];

async function pageOf(store: ArchiveStore, options: SearchOptions, select: Select): Promise<Page<FoundEvent>> {
  const { limit = DEFAULT_LIMIT, offset = 0, file } = options;
  const filter = { ...options, file: file === undefined ? undefined : normalPath(file) };
  const end = offset + limit;
  // More than the page needs, so that a copy is seen together with its original.
  for (let wanted = Math.min(2 * end + 100, 2 ** 31); ; wanted *= 4) {
    const entries = select(filter, wanted);
    const distinct = await withoutCopies(store, entries);
    if (distinct.length > end || entries.length < wanted) {
      const hits = await inParallel(distinct.slice(offset, end), (entry) => locate(store, entry));
      return { hits: hits.flat(), more: distinct.length > end };
    }
  }
}

/** Nothing, if it was erased a moment ago. */
async function locate({ archive }: ArchiveStore, entry: IndexMatch): Promise<FoundEvent[]> {
  const record = archive.session(entry.session);
  const line = await archive.line(entry.session, entry.chain, entry.seq);
  const event = line === undefined ? undefined : eventOf(line);
  if (!record || !event || event.type === "erased") return [];
  return [{ session: infoOfRecord(record), event: { ...event, id: entry.event } }];
}

/** Best match first. Any text is a query. */
export async function search(store: ArchiveStore, query: string, options: SearchOptions = {}): Promise<Page<Hit>> {
  const { archive } = store;
  const terms = parseQuery(query);
  const page = await pageOf(store, options, (filter, limit) => {
    let entries: IndexMatch[] = [];
    for (const expression of expressionsFor(terms, (word) => archive.index.hasWord(word))) {
      entries = entries.concat(archive.index.ranked(expression, filter, limit - entries.length));
      if (entries.length >= limit) break;
    }
    return entries;
  });
  const hits = page.hits.map(({ session: { id, agent, title, cwd }, event }) => {
    const { role = "", text = "", command = "" } = searchableOf(event, (hash) => archive.artifact(hash)) ?? {};
    const snippet = snippetOf(command ? `${command}\n${text}` : text, terms);
    return { session: id, event: event.id, ...snippet, role, at: event.at, thread: event.thread, agent, title, cwd };
  });
  // An index made by release 0.1 holds briefings and attached files as the user's words.
  return { hits: hits.filter(({ role }) => role && role === (options.role ?? role)), more: page.more };
}

/**
 * Calls whose actions name a file, and checkpoints that show it changed, newest first. An absolute path must match
 * whole; a relative one matches the end of a path.
 */
export const eventsTouching = (
  store: ArchiveStore,
  path: string,
  options: SearchOptions = {},
): Promise<Page<FoundEvent>> =>
  pageOf(store, options, (filter, limit) => store.archive.index.touching(normalPath(path), filter, limit));

/** Calls with a command that has these words in a row, newest first. Punctuation is not compared. */
export function eventsRunning(
  store: ArchiveStore,
  text: string,
  options: SearchOptions = {},
): Promise<Page<FoundEvent>> {
  const words = wordsOf(text);
  const expression = `command : ${phraseOf(words)}*`;
  return pageOf(store, options, (filter, limit) =>
    words.length === 0 ? [] : store.archive.index.matching(expression, filter, limit),
  );
}
