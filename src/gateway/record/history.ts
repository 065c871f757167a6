import type { History } from "../../context/history.ts";
import { orUndefined } from "../../log/errors.ts";
import { groupBy } from "../../log/lists.ts";
import type { Event, EventBody, Issuer } from "../../log/types.ts";
import { type ExpandedRequest, searchFor } from "./record-request.ts";
import { type PositionMatch, locate, type PositionQuery } from "./locate.ts";
import type { LogPosition } from "./position.ts";
import type { GatewayStore } from "./records.ts";
import { pairedIds, hashedSteps, withCallIds } from "./steps.ts";

/** A request's history as the log knows it. */
export interface LoggedHistory {
  history: History;
  /** Who issued the seals that the client itself sent. */
  issuers: Issuer[];
  place?: LogPosition;
  /** The session's notes of what providers refused. */
  refusals: Event[];
}

const sealsIn = (events: EventBody[]) =>
  events.flatMap((event) => {
    const parts = event.type === "compaction" ? [event.sealed] : "parts" in event ? event.parts : [];
    return parts.filter((part) => part?.type === "sealed");
  });

function loggedBranch(search: PositionQuery): { found?: PositionMatch; path: Event[]; refusals: Event[] } {
  const { records } = search;
  const found = locate(search);
  if (!found?.place.leaf) return { found, path: [], refusals: [] };
  const { session, leaf } = found.place;
  return { found, path: records.branches(session).pathTo(leaf), refusals: records.refusals(session) };
}

/**
 * A client's history has only what its own API can express. This swaps in the logged replies, with their reasoning and
 * seals, and restores the turns behind a sealed compaction.
 */
export function loggedHistoryOf(records: GatewayStore, asked: ExpandedRequest): LoggedHistory {
  const search = searchFor(records, asked);
  const { opening, steps } = search.outline;
  // A route still works from what the client sent. Recording the turn will report the archive's fault.
  const { found, path = [], refusals = [] } = orUndefined(() => loggedBranch(search)) ?? {};
  const logged = hashedSteps(path);
  const originals = groupBy(logged, ({ mark }) => mark);

  // From the end, since a client that drops turns keeps the latest.
  const known = steps.slice(0, found?.known ?? 0);
  const matches = known
    .toReversed()
    .map((step) => originals.get(step.mark)?.pop())
    .reverse();
  const ids = new Map<string, string>();
  let turns: EventBody[] = [];
  for (const [index, step] of steps.entries()) {
    const match = matches[index];
    if (step.isReply) for (const [given, id] of pairedIds(step.callIds, match?.callIds ?? [])) ids.set(given, id);
    if (match && step.events[0]?.type === "compaction") {
      const before = logged.slice(0, logged.indexOf(match) + 1).flatMap(({ events }) => events);
      turns = before.filter(({ type }) => type !== "instructions");
    } else turns.push(...(match?.isReply ? match.events : step.events.map((event) => withCallIds(event, ids))));
  }

  const issuerOf = new Map(sealsIn(path).map(({ data, issuer }) => [data, issuer]));
  const issuers = sealsIn(asked.request.events).map(({ data, issuer }) => issuerOf.get(data) ?? issuer);
  const session = found?.place.session ?? "";
  const branch = [...opening.map(({ event }) => event), ...turns].map((body, index) => {
    // A logged reply keeps its `seq`, which tells whether its seals came before a refusal.
    const event = { id: `request-${index}`, at: "", seq: Number.MAX_SAFE_INTEGER, ...body, thread: undefined } as Event;
    return { session, format: asked.api, event };
  });
  return { history: { branch, rest: [] }, issuers, refusals, place: found?.place };
}
