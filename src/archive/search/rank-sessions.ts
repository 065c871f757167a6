// Ranks sessions for a query whose words no event holds all together.
import type { IndexMatch, Occurrence, SearchFilter, SearchIndex } from "../../store/search-index.ts";
import type { Matcher } from "./query.ts";

/** A word in so many events, and in such a share of all, would take long to count and says little. */
const COMMON_COUNT = 5000;
const COMMON_SHARE = 0.02;
const COMMON_RARITY = 0.05;
const MAX_SESSIONS = 20;
const EVENTS_PER_SESSION = 2;
/** A session with less than this share of the best one's score is not shown. */
const MIN_SHARE = 0.33;

const ROLE_WEIGHTS: Record<string, number> = { user: 1, note: 1, assistant: 0.7, tool: 0.3 };
/** At this many characters an event's words count half. */
const LONG_EVENT = 2000;
// The parameters of BM25.
const K1 = 1.6;
const B = 0.75;

/** People remember what was said, and a word in a long text may be there by chance. */
const weightOf = ([, , role, characters]: Occurrence): number =>
  (ROLE_WEIGHTS[role] ?? 0) / (1 + characters / LONG_EVENT);

interface Candidate {
  /** BM25, with the session as the document. */
  score: number;
  /** By entry: the weighted rarity of the words that the event holds. */
  events: Map<number, number>;
  quotedTerms: number;
}

const add = (sums: Map<number, number>, key: number, value: number): void =>
  void sums.set(key, (sums.get(key) ?? 0) + value);

const highest = (scores: Iterable<[number, number]>, count: number): [number, number][] =>
  [...scores].sort((a, b) => b[1] - a[1] || b[0] - a[0]).slice(0, count);

const isQuoted = ({ terms }: Matcher): boolean => terms.some((term) => term.isQuoted);

/** Of a common word only the latest mentions are taken, so that a question of such words alone finds something too. */
function occurrencesOf(
  index: SearchIndex,
  matcher: Matcher,
  filter: SearchFilter,
  entries: number,
): { occurrences: Occurrence[]; isCommon: boolean } {
  const limit = isQuoted(matcher) ? Infinity : Math.max(COMMON_COUNT, Math.ceil(COMMON_SHARE * entries));
  const said = index.occurrences("said", matcher.expression, filter, limit);
  if (said.length === limit) return { occurrences: said, isCommon: true };
  const output = index.occurrences("output", matcher.expression, filter, limit);
  const isCommonOutput = output.length === limit;
  if (isCommonOutput && said.length > 0) return { occurrences: said, isCommon: false };
  return { occurrences: [...said, ...output], isCommon: isCommonOutput };
}

function candidatesFor(index: SearchIndex, matchers: Matcher[], filter: SearchFilter): Map<number, Candidate> {
  const sizes = index.entryCounts();
  const entries = [...sizes.values()].reduce((sum, size) => sum + size, 0);
  const candidates = new Map<number, Candidate>();
  for (const matcher of matchers) {
    const { occurrences, isCommon } = occurrencesOf(index, matcher, filter, entries);
    const counts = new Map<number, number>();
    for (const occurrence of occurrences) add(counts, occurrence[1], weightOf(occurrence));
    const rarity = isCommon ? COMMON_RARITY : Math.max(COMMON_RARITY, Math.log((sizes.size + 1) / (counts.size + 0.5)));
    for (const [session, count] of counts) {
      const candidate = candidates.get(session) ?? { score: 0, events: new Map(), quotedTerms: 0 };
      const saturation = K1 * (1 - B + (B * (sizes.get(session) ?? 0) * sizes.size) / entries);
      candidate.score += (rarity * count) / (count + saturation);
      candidate.quotedTerms += Number(isQuoted(matcher));
      candidates.set(session, candidate);
    }
    for (const occurrence of occurrences) {
      const [entry, session] = occurrence;
      add((candidates.get(session) as Candidate).events, entry, rarity * weightOf(occurrence));
    }
  }
  return candidates;
}

/**
 * The best events of the sessions that hold most of the rare words, and every quoted phrase. Words that stand in one
 * event count again.
 */
export function bestOfClosestSessions(index: SearchIndex, matchers: Matcher[], filter: SearchFilter): IndexMatch[] {
  const quoted = matchers.filter(isQuoted).length;
  const sessions = [...candidatesFor(index, matchers, filter)]
    .filter(([, { quotedTerms }]) => quotedTerms === quoted)
    .map(([session, { score, events }]) => {
      const best = highest(events, EVENTS_PER_SESSION);
      return { session, best, score: score + (best[0]?.[1] ?? 0) };
    })
    .sort((a, b) => b.score - a.score || b.session - a.session)
    .slice(0, MAX_SESSIONS);
  const close = sessions.filter(({ score }) => score >= MIN_SHARE * (sessions[0]?.score ?? 0));
  return index.matchesAt(close.flatMap(({ best }) => best.map(([entry]) => entry)));
}
