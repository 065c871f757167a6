import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { counted, grouped } from "../../src/log/text.ts";
import type { IndexState, ListEntry, SessionListing } from "../../src/server/ui/protocol.ts";
import { useResource } from "../shared/api.ts";
import { IconButton, Loading, Notice, Problem, InlineCode } from "../shared/controls.tsx";
import { Icon, Logo } from "../shared/icon.tsx";
import { useKeys } from "../shared/keys.ts";
import { toggleTheme } from "../shared/theme.ts";
import { type Filter, Filters, matching, NO_FILTER } from "./filters.tsx";
import { Results } from "./results.tsx";
import { linkTo, navigate, type Route } from "./route.ts";
import { get } from "./server.ts";
import type { Search } from "./use-search.ts";
import { NoSessions } from "./welcome.tsx";

const MAX_PROBLEMS = 3;

interface Props {
  listing: ReturnType<typeof useResource<SessionListing>>;
  byId: Map<string, ListEntry>;
  filter: Filter;
  setFilter: (filter: Filter) => void;
  search: Search;
  index: IndexState | undefined;
  route: Route;
  onKeys: () => void;
}

export function Sidebar({ listing: loaded, byId, filter, setFilter, search, index, route, onKeys }: Props): VNode {
  const listing = loaded.value;
  const { folder } = filter;
  const inFolder = useResource(
    async (signal) => (folder ? new Set(await get<string[]>("/folder", { folder }, signal)) : undefined),
    [folder, listing],
  );
  const failed = [loaded, inFolder].find(({ error }) => error);
  const input = useRef<HTMLInputElement>(null);
  const list = useRef<HTMLDivElement>(null);
  const all = listing?.sessions ?? [];
  const sessions = useMemo(
    () => matching(all, filter, folder ? inFolder.value : undefined),
    [listing, filter, inFolder.value],
  );
  const entries = (): HTMLElement[] => [...(list.current?.querySelectorAll<HTMLElement>(".entry") ?? [])];

  const open = (step: number): void => {
    const links = entries();
    const next = links[links.findLastIndex((link) => link.ariaCurrent === "page") + step];
    next?.click();
    next?.scrollIntoView({ block: "nearest" });
  };
  // A narrow window shows the list or a session, so the search field may have to be brought back first.
  const cameForSearch = useRef(false);
  const startSearch = (): void => {
    cameForSearch.current = !input.current?.offsetParent;
    if (cameForSearch.current) navigate(linkTo());
    else input.current?.select();
  };
  useLayoutEffect(() => {
    cameForSearch.current &&= !route.session;
    if (cameForSearch.current) input.current?.select();
  }, [route]);
  const endSearch = (): void => {
    input.current?.blur();
    if (cameForSearch.current) history.back();
  };
  useKeys({ "/": startSearch, "[": () => open(-1), "]": () => open(1) });

  const onKeyDown = (event: KeyboardEvent): void => {
    const stops = [input.current, ...entries()];
    const at = stops.indexOf(event.target as HTMLElement);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (at === -1 || event.isComposing) return;
    if (step) stops[at + step]?.focus();
    else if (at === 0 && event.key === "Enter") {
      stops[1]?.focus();
      stops[1]?.click();
    } else if (at === 0 && event.key === "Escape" && !filter.text) endSearch();
    else return;
    event.preventDefault();
  };

  const problems = [...(listing?.problems ?? []), index?.problem ?? []].flat();
  const progress = index?.progress;
  return (
    <nav class="sidebar" aria-label="Sessions" onKeyDown={onKeyDown}>
      <div class="brand">
        <a href={linkTo()}>
          <Logo /> Carryon
        </a>
        <IconButton icon="keys" label="Keyboard" onClick={onKeys} />
        <IconButton icon="theme" label="Light or dark" onClick={toggleTheme} />
      </div>
      <div class="search" role="search">
        <Icon name="search" />
        <input
          ref={input}
          class="input"
          type="search"
          aria-label="Search all sessions"
          placeholder="Search all sessions"
          maxLength={1000}
          autocomplete="off"
          spellcheck={false}
          value={filter.text}
          onInput={(event) => setFilter({ ...filter, text: event.currentTarget.value })}
        />
        {!filter.text && <kbd aria-hidden="true">/</kbd>}
      </div>
      {useMemo(
        () => (
          <Filters listing={listing} filter={filter} onChange={setFilter} />
        ),
        [listing, filter],
      )}
      <div class="results" ref={list}>
        {problems.slice(0, MAX_PROBLEMS).map((problem) => (
          <Notice key={problem} tone="warn">
            <InlineCode text={problem} />
          </Notice>
        ))}
        {failed?.error ? (
          <Problem error={failed.error} onRetry={failed.retry} />
        ) : (
          !listing && <Loading>Looking for sessions…</Loading>
        )}
        {listing?.sessions.length === 0 && (
          <div class="when-narrow">
            <NoSessions />
          </div>
        )}
        {all.length > 0 && (
          <Results
            sessions={sessions}
            entries={byId}
            search={search}
            hasText={!!filter.text.trim()}
            route={route}
            isIndexing={!!progress}
            onClear={() => setFilter(NO_FILTER)}
          />
        )}
      </div>
      <p class="status caption">
        {listing &&
          (sessions.length < all.length && !filter.text ? `${grouped(sessions.length)} of ` : "") +
            counted(all.length, "session")}
        {!!progress?.total && ` · indexing ${grouped(progress.done)} of ${grouped(progress.total)}`}
      </p>
    </nav>
  );
}
