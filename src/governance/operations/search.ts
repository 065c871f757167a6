import { headOf, tailOf, textOf } from "../../log/text.ts";
import type { OutputOf, Parsed } from "../contract/operations.ts";
import { type CallContext, KIND } from "../engine/call.ts";
import { pageOfSessions, sessionsMatching } from "../engine/listing.ts";
import { keyPrefixesFor, updateIndex } from "../engine/search-index.ts";
import { foldCase, handoffText, lookupsFor, noteText } from "../engine/search-terms.ts";
import type { StoredState } from "../engine/session-cache.ts";
import { eventFilter, isReadable, journalEvents, showsAll, viewOf, visibilityFor } from "../engine/views.ts";
import { invalid } from "../errors.ts";
import type { SessionRecord } from "../model/session.ts";
import { wordsOf } from "../model/words.ts";

type Hit = OutputOf<"search">["items"][number];

interface Passage {
  text: string;
  event?: string;
}

/** What the caller may read of a session. The state comes first, since it is at hand. */
async function* passagesOf(call: CallContext, record: SessionRecord): AsyncGenerator<Passage> {
  const canShow = visibilityFor(call, record);
  for (const note of record.notes) {
    if (note.value !== null && canShow(note.kind, note.channel)) yield { text: noteText(note) };
  }
  if (record.handoff && showsAll(canShow, record, "record")) yield { text: handoffText(record.handoff) };
  const isVisible = eventFilter(record, canShow);
  for await (const event of journalEvents(call, record)) {
    if ("parts" in event && isVisible(event)) yield { text: textOf(event.parts), event: event.id };
  }
}

function snippetOf(text: string, at: number): string {
  const shown = text.normalize("NFC");
  return (tailOf(shown.slice(0, at), 60) + headOf(shown.slice(at), 140)).replace(/\s+/g, " ");
}

const namesId = (id: string, word: string): boolean =>
  word.length >= 8 && (id.startsWith(word) || id.startsWith(`ses_${word}`));

/** The index gives only candidates. Each word must occur in text that this caller may read. */
async function matchIn(
  call: CallContext,
  record: SessionRecord,
  words: string[],
): Promise<Pick<Hit, "snippet" | "event"> | undefined> {
  const missing = new Set(words.filter((word) => !namesId(record.id, word)));
  if (missing.size === 0) return { snippet: record.id };
  if (!isReadable(call, record)) return undefined;
  let best = { count: 0, snippet: "", event: undefined as string | undefined };
  for await (const { text, event } of passagesOf(call, record)) {
    const folded = foldCase(text);
    const found = words.filter((word) => folded.includes(word));
    if (found.length > best.count) {
      best = { count: found.length, snippet: snippetOf(text, folded.indexOf(found[0] ?? "")), event };
    }
    for (const word of found) missing.delete(word);
    if (missing.size === 0) return { snippet: best.snippet, event: best.event };
  }
  return undefined;
}

async function hitFor(call: CallContext, stored: StoredState, words: string[]): Promise<Hit | undefined> {
  const match = await matchIn(call, stored.record, words);
  if (!match) return undefined;
  const { id: session, status, task, record } = viewOf(call, stored);
  const goal = task.goal && wordsOf(task.goal.value);
  return { session, status, ...match, goal, user: record?.user, customer: record?.customer };
}

/** Punctuation around a word, as in a pasted sentence, is no part of it. */
const wordsIn = (query: string): string[] =>
  foldCase(query)
    .split(/\s+/)
    .map((word) => word.replace(/^\p{P}+|\p{P}+$/gu, ""))
    .filter(Boolean);

export async function search(call: CallContext, input: Parsed<"search">): Promise<OutputOf<"search">> {
  const { query, limit, cursor, ...filter } = input;
  const words = wordsIn(query);
  const lookups = words.flatMap(lookupsFor);
  if (lookups.length === 0) throw invalid("query: has no word to look for.", "Give a word, a number or an id.");
  await updateIndex(call);
  const sets = await Promise.all(
    lookups.map(async (lookup) => ({ kind: KIND.word, prefixes: await keyPrefixesFor(call, lookup) })),
  );
  return pageOfSessions(sessionsMatching(call, filter, cursor, sets), limit, (stored) => hitFor(call, stored, words));
}
