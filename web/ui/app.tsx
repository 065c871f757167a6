import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { SessionListing } from "../../src/server/ui/protocol.ts";
import { useResource } from "../shared/api.ts";
import { Notice } from "../shared/controls.tsx";
import { useKeys } from "../shared/keys.ts";
import { toggleTheme } from "../shared/theme.ts";
import { NO_FILTER } from "./filters.tsx";
import { useRoute } from "./route.ts";
import { get, usePolling } from "./server.ts";
import { SessionPane } from "./session-pane.tsx";
import { Sidebar } from "./sidebar.tsx";
import { tabMemory } from "./tab-memory.ts";
import { useSearch } from "./use-search.ts";
import { KeysDialog, Welcome } from "./welcome.tsx";

/** A slow answer is awaited, not abandoned at each change, or a busy agent would keep the list from ever coming. */
function useListing(revision: string | undefined): ReturnType<typeof useResource<SessionListing>> {
  const [asked, setAsked] = useState(revision);
  const listing = useResource(
    async (signal) => (asked === undefined ? undefined : get<SessionListing>("/sessions", {}, signal)),
    [asked],
  );
  useEffect(() => {
    if (!listing.isLoading || asked === undefined) setAsked(revision);
  }, [revision, listing.isLoading]);
  return listing;
}

export function App(): VNode {
  const route = useRoute();
  const { beat, error } = usePolling(route.session);
  // How a fork ends is known once it is indexed.
  const listing = useListing(beat && `${beat.listing} ${beat.index.progress ? "" : beat.index.revision}`);
  const byId = useMemo(() => new Map(listing.value?.sessions.map((entry) => [entry.id, entry])), [listing.value]);
  const [filter, setFilter] = useState({ ...NO_FILTER, ...tabMemory.filter });
  tabMemory.filter = filter;
  const search = useSearch(filter, `${beat?.index.revision} ${byId.size}`);
  const found = search.hits.find(({ session, event }) => session === route.session && event === route.event);
  // The same hit comes anew with each search, and is no reason to look for its words again.
  const hit = useMemo(() => found, [route, found?.snippet, found?.highlights.join()]);
  const [showsKeys, setShowsKeys] = useState(false);
  const main = useRef<HTMLElement>(null);
  useKeys({ "?": () => setShowsKeys(true), t: toggleTheme });

  return (
    <div class={route.session ? "app has-session" : "app"}>
      <button type="button" class="button skip" onClick={() => main.current?.focus()}>
        Skip the list
      </button>
      <Sidebar
        listing={listing}
        byId={byId}
        filter={filter}
        setFilter={setFilter}
        search={search}
        index={beat?.index}
        route={route}
        onKeys={() => setShowsKeys(true)}
      />
      <main ref={main} tabIndex={-1}>
        {route.session ? (
          <SessionPane key={route.session} id={route.session} route={route} beat={beat} entries={byId} hit={hit} />
        ) : (
          <Welcome listing={listing.value} />
        )}
      </main>
      {error && (
        <div class="toast">
          <Notice tone="bad">
            <strong>Carryon has stopped.</strong> Run <code>carryon ui</code> and open the address that it prints.
          </Notice>
        </div>
      )}
      {showsKeys && <KeysDialog onClose={() => setShowsKeys(false)} />}
    </div>
  );
}
