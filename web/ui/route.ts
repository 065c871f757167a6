import { useLayoutEffect, useState } from "preact/hooks";
import { type Place, tabMemory } from "./tab-memory.ts";

/** A new object for every visit, so that following the same link again leads there again. */
export interface Route {
  session?: string;
  event?: string;
  /** Names its entry in the tab's history. */
  visit: string;
  /** Where the reader was when they left this entry. */
  place?: Place;
}

export const linkTo = (session?: string, event?: string): string =>
  `#/${[session, event].flatMap((part) => (part ? encodeURIComponent(part.toWellFormed()) : [])).join("/")}`;

function current(): Route {
  if (typeof history.state !== "string") history.replaceState(crypto.randomUUID(), "");
  const visit = history.state as string;
  try {
    const [session, event] = location.hash.slice(2).split("/").map(decodeURIComponent);
    return { session: session || undefined, event: event || undefined, visit, place: tabMemory.places.get(visit) };
  } catch {
    return { visit };
  }
}

/** Follows a link of the page, and with `place` opens it there. */
export function navigate(link: string, place?: Place): void {
  const visit = crypto.randomUUID();
  if (place) tabMemory.places.set(visit, place);
  history[link === location.hash ? "replaceState" : "pushState"](visit, "", link);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Any other click asks the browser for a new tab or the like. */
export const isPlainClick = (event: MouseEvent): boolean =>
  !(event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);

function follow(event: MouseEvent): void {
  const link = event.target instanceof Element && event.target.closest("a")?.getAttribute("href");
  if (!link || !link.startsWith("#/") || !isPlainClick(event)) return;
  event.preventDefault();
  navigate(link);
}

export function useRoute(): Route {
  const [route, setRoute] = useState(current);
  useLayoutEffect(() => {
    const update = (): void => setRoute(current());
    history.scrollRestoration = "manual";
    addEventListener("popstate", update);
    addEventListener("click", follow);
    return () => {
      removeEventListener("popstate", update);
      removeEventListener("click", follow);
    };
  }, []);
  return route;
}
