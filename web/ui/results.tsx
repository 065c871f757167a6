import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Hit } from "../../src/archive/search/search.ts";
import type { Snippet } from "../../src/archive/search/snippet.ts";
import type { ListEntry } from "../../src/server/ui/protocol.ts";
import { Empty, Problem } from "../shared/controls.tsx";
import { fileName } from "../shared/format.ts";
import { Ago, Ending, Folder, LimitBadge, Origin, titleOf } from "./facts.tsx";
import { linkTo, type Route } from "./route.ts";
import type { Search } from "./use-search.ts";

const SESSIONS_AT_ONCE = 100;

type Described = Pick<ListEntry, "id" | "agent" | "title" | "cwd"> & Partial<ListEntry>;

const Description = ({ session, at }: { session: Described; at: string }): VNode => (
  <>
    <span class="entry-title clamped">{titleOf(session)}</span>
    <small class="facts">
      <Folder agent={session.agent} place={fileName(session.cwd ?? "")} />
      <Ago at={at} />
    </small>
    {(session.branch || session.machine) && (
      <small class="facts">
        <Origin session={session} />
      </small>
    )}
    <Ending session={session} />
  </>
);

const More = ({ onClick }: { onClick: () => void }): VNode => (
  <button type="button" class="button plain more" onClick={onClick}>
    Show more
  </button>
);

export function Marked({ hit: { snippet, highlights } }: { hit: Snippet }): VNode {
  const pieces = highlights.flatMap(([start, end], index) => [
    snippet.slice(highlights[index - 1]?.[1] ?? 0, start),
    <mark key={start}>{snippet.slice(start, end)}</mark>,
  ]);
  return <>{[...pieces, snippet.slice(highlights.at(-1)?.[1] ?? 0)]}</>;
}

/** By session, in the order of each one's best hit. */
function Hits({
  title,
  hits,
  entries,
  route,
}: { title: string; hits: Hit[] } & Pick<Props, "entries" | "route">): VNode | null {
  if (hits.length === 0) return null;
  const best = hits.filter((hit) => hits.find(({ session }) => session === hit.session) === hit);
  return (
    <>
      <h2 class="panel-title">{title}</h2>
      <ul aria-label={title}>
        {best.map((first) => (
          <li key={first.session}>
            <div class="hits-of">
              <Description session={entries.get(first.session) ?? { ...first, id: first.session }} at={first.at} />
            </div>
            <ul>
              {hits
                .filter(({ session }) => session === first.session)
                .map((hit) => (
                  <li key={hit.event}>
                    <a
                      class="entry"
                      href={linkTo(hit.session, hit.event)}
                      aria-current={hit.session === route.session && hit.event === route.event && "page"}
                    >
                      <span class="snippet clamped">
                        <Marked hit={hit} />
                      </span>
                    </a>
                  </li>
                ))}
            </ul>
          </li>
        ))}
      </ul>
    </>
  );
}

interface Props {
  /** Those that match. */
  sessions: ListEntry[];
  /** All, by id. */
  entries: Map<string, ListEntry>;
  search: Search;
  hasText: boolean;
  route: Route;
  isIndexing: boolean;
  onClear: () => void;
}

export function Results({ sessions, entries, search, hasText, route, isIndexing, onClear }: Props): VNode {
  const [shown, setShown] = useState(SESSIONS_AT_ONCE);
  const { hits, error, showMore } = search;
  return (
    <>
      {error && <Problem error={error} onRetry={search.retry} />}
      {hasText && sessions.length > 0 && <h2 class="panel-title">Sessions</h2>}
      <ul aria-label="Sessions">
        {sessions.slice(0, shown).map((session) => (
          <li key={session.id}>
            <a class="entry" href={linkTo(session.id)} aria-current={session.id === route.session && "page"}>
              <Description session={session} at={session.updatedAt} />
              {session.limit && <LimitBadge limit={session.limit} />}
            </a>
          </li>
        ))}
      </ul>
      {sessions.length > shown && <More onClick={() => setShown(shown + SESSIONS_AT_ONCE)} />}
      <Hits title="In transcripts" hits={hits.filter(({ looser }) => !looser)} entries={entries} route={route} />
      <Hits title="Looser matches" hits={hits.filter(({ looser }) => looser)} entries={entries} route={route} />
      {hits.length > 0 && showMore && <More onClick={showMore} />}
      {search.isSettled && sessions.length + hits.length === 0 && (
        <Empty icon="search" title="Nothing matches">
          <p>
            {isIndexing ? "Sessions are still being indexed, so more may come." : "Try fewer words, or looser filters."}
          </p>
          <button type="button" class="button" onClick={onClear}>
            Show all sessions
          </button>
        </Empty>
      )}
    </>
  );
}
