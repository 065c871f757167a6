import { isApiName } from "../../formats/providers/registry.ts";
import { Branches, isConversation } from "../../log/branches.ts";
import { isOutput } from "../../log/parts.ts";
import type { Event } from "../../log/types.ts";
import type { LoadedSession } from "../../sessions/load.ts";

/** One session's log, as the checks see it. */
export interface AuditedLog extends Pick<LoadedSession, "info" | "artifacts" | "damage" | "bookkeeping"> {
  /** The latest revision of each event, of every branch and thread. */
  events: Event[];
  branches: Branches;
  /** The model outputs whose requests Carryon never saw: it knows them from an agent's file or an export. */
  secondHand: Event[];
  /** Threads that no agent started: what the gateway saw beside an agent's conversation. */
  sideThreads: Set<string | undefined>;
  now: Date;
}

const isArrivalNote = (event: Event): boolean => event.type === "message" && event.injected === "arrival";

/** The events that a move wrote. Without its record, they are those that lead up to its note. */
function copiesIn({ arrival, events }: LoadedSession, branches: Branches): Set<string> {
  if (arrival?.copies) return new Set(arrival.copies.map(([id]) => id));
  return new Set(branches.pathTo(events.findLast(isArrivalNote)?.id).map(({ id }) => id));
}

const isTraffic = (format: string): boolean => isApiName(format) || format === "api-traffic";

/** `hasOriginals`: the session that it was moved from is audited too, so its copies here need not be. */
export function auditedLog(session: LoadedSession, hasOriginals: boolean, now: Date): AuditedLog {
  const { info, artifacts, damage, bookkeeping } = session;
  const branches = new Branches(session.events);
  const copies = copiesIn(session, branches);
  const isCopy = (event: Event): boolean => copies.has(event.id) || !!event.origin;
  const events: Event[] = [];
  for (const event of session.events) {
    const latest = isConversation(event) ? (branches.get(event.id) ?? event) : event;
    if (latest.id === event.id && !(hasOriginals && copies.has(event.id))) events.push(latest);
  }
  const cameFromFile = events.some(
    (event) => event.type === "move" && event.direction === "from" && !isTraffic(event.agent),
  );
  const isSecondHand = (event: Event): boolean =>
    isTraffic(info.agent) ? cameFromFile && isCopy(event) : !isCopy(event);
  const sideThreads = new Set(
    events.filter((event) => event.type === "delegation" && event.child === event.thread).map(({ thread }) => thread),
  );
  const secondHand = events.filter((event) => isOutput(event) && isSecondHand(event) && !sideThreads.has(event.thread));
  return { info, artifacts, damage, bookkeeping, events, branches, secondHand, sideThreads, now };
}
