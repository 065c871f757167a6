import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { eventsIn } from "../../src/formats/documents/html/rows.ts";
import type { RowsPage, RowsQuery } from "../../src/server/ui/protocol.ts";
import { type ApiError, useResource } from "../shared/api.ts";
import type { Route } from "./route.ts";
import { type PolledState, get, sessionPath } from "./server.ts";

const STEP = 60;
/** The most rows that the page holds, however long the session. */
const MAX_ROWS = 300;
const MAX_WHOLE = 100;
/** Enough to fill the tallest window below the place that a reader returns to. */
const ROWS_AT_PLACE = 90;

/** Where to scroll once a page is drawn. Without one, what the reader sees stays where it is. */
export type ScrollTarget = "start" | "end" | { event: string; top?: number };

interface Request {
  query: RowsQuery;
  landing?: ScrollTarget;
}

export interface Rows {
  /** Stays when a later request fails. `route` and `whole` are what it was asked for with. */
  page?: RowsPage & { landing?: ScrollTarget; route: Route; whole: string[] };
  error?: ApiError;
  retry: () => void;
  isLoading: boolean;
  earlier: () => void;
  later: () => void;
  goTo: (edge: "start" | "end") => void;
  showWhole: (event: string) => void;
}

function requestFor({ event, place }: Route): Request {
  if (place?.row) return { query: { ...place.view, near: place.row.event, count: ROWS_AT_PLACE }, landing: place.row };
  if (event && !place) return { query: { at: event }, landing: { event } };
  const { thread, leaf } = place?.view ?? {};
  return { query: { thread, leaf, quick: [event, thread, leaf].every((one) => one === undefined) }, landing: "end" };
}

/** A window of rows that moves through a session, and keeps up with its agent. */
export function useRows(id: string, route: Route, beat: PolledState | undefined, isAtEnd: () => boolean): Rows {
  const [request, setRequest] = useState(() => requestFor(route));
  const whole = useRef(route.place?.whole ?? []);
  const { value, error, isLoading, retry } = useResource(
    async (signal) => {
      // A search may have matched far down in the event that it led to.
      const query = { ...request.query, whole: [...whole.current, route.event ?? []].flat().join(",") };
      const asked = { landing: request.landing, route, whole: whole.current };
      return { ...(await get<RowsPage>(sessionPath(id, "rows"), query, signal)), ...asked };
    },
    [request],
  );
  const page = error?.code === "session_not_found" ? undefined : value;
  const { view = {}, start = 0, total = 0, rows = [] } = page ?? {};
  const end = start + rows.length;
  const show = (from: number, to: number, landing?: ScrollTarget): void =>
    setRequest({ query: { ...view, from, count: Math.max(1, to - from) }, landing });

  const visited = useRef(route);
  useLayoutEffect(() => {
    if (visited.current === route) return;
    visited.current = route;
    const { event } = route;
    const isHere = !page?.isProvisional && rows.some((row) => eventsIn(row).some((inner) => inner.id === event));
    if (event && isHere && !route.place) show(start, end, { event });
    else setRequest(requestFor(route));
  }, [route]);

  const retried = useRef<string>(undefined);
  useEffect(() => {
    const isBehind = beat?.session === id && beat.version !== page?.version;
    if (isLoading || !(page?.isProvisional || isBehind)) return;
    if (error || !page) {
      // What could not be read is tried again once for each change.
      if (retried.current !== beat?.version) retry();
      retried.current = beat?.version;
    } else if (page.isProvisional) setRequest({ query: {} });
    else if (end === total && isAtEnd()) setRequest({ query: { ...view, count: Math.max(STEP, rows.length) } });
    else show(start, end === total ? start + MAX_ROWS : end);
  }, [beat, page?.isProvisional]);

  return {
    page,
    error,
    retry,
    isLoading,
    earlier: () => show(Math.max(0, start - STEP), Math.min(end, Math.max(0, start - STEP) + MAX_ROWS)),
    later: () => show(Math.max(start, end + STEP - MAX_ROWS), end + STEP),
    goTo: (edge) => setRequest({ query: { ...view, from: edge === "start" ? 0 : undefined }, landing: edge }),
    showWhole(event) {
      const row = rows.find((one) => one.event.id === event);
      whole.current = [...whole.current, ...(row ? eventsIn(row).map((inner) => inner.id) : [])].slice(-MAX_WHOLE);
      if (!page?.isProvisional) show(start, end);
    },
  };
}
