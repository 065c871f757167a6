import { isOutput } from "../../../log/parts.ts";
import type { Event, ToolCallPart } from "../../../log/types.ts";
import type { CallOutcome, DisplayRow } from "./rows.ts";

const MAX_BOOKKEEPING = 50;

function isBookkeeping(event: Event): boolean {
  if (event.type === "message") return event.injected === "boilerplate";
  return ["instructions", "native", "remote", "erasure"].includes(event.type);
}

const isBefore = (a: Event, b: Event): boolean => (a.at === b.at ? a.seq < b.seq : a.at < b.at);

/** Notes, moves and the like belong to no branch. Each stands where it happened. */
export function withSideEvents(path: Event[], asides: Event[]): Event[] {
  const waiting = asides.toSorted((a, b) => (isBefore(a, b) ? 1 : -1));
  const merged: Event[] = [];
  for (const event of path) {
    for (let aside = waiting.at(-1); aside && isBefore(aside, event); aside = waiting.at(-1)) {
      merged.push(aside);
      waiting.pop();
    }
    merged.push(event);
  }
  return merged.concat(waiting.reverse());
}

/** Puts each result with its call, and runs of the harness's own records together. */
export function foldRows(events: Event[]): DisplayRow[] {
  const rows: DisplayRow[] = [];
  const calls = new Map<ToolCallPart["id"], CallOutcome>();
  let spoken: Event | undefined;
  for (const event of events) {
    const outcome = "callId" in event && event.callId !== undefined ? calls.get(event.callId) : undefined;
    const quiet = rows.at(-1)?.quiet;
    if (event.type === "tool-result" && outcome && !outcome.result) outcome.result = event;
    else if (event.type === "delegation" && outcome && !outcome.delegation) outcome.delegation = event;
    else if (isBookkeeping(event) && quiet && quiet.length < MAX_BOOKKEEPING) quiet.push(event);
    else if (isBookkeeping(event)) rows.push({ event, quiet: [] });
    else {
      const row: DisplayRow = isOutput(event) && isOutput(spoken) ? { event, continues: true } : { event };
      for (const [index, part] of event.type === "message" ? event.parts.entries() : []) {
        if (part.type === "tool-call") calls.set(part.id, ((row.outcomes ??= {})[index] = {}));
      }
      rows.push(row);
      spoken = event;
    }
  }
  return rows;
}
