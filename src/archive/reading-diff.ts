import { isConversation } from "../log/branches.ts";
import { isObject } from "../log/json.ts";
import type { Event } from "../log/types.ts";

const REVISION = /~\d+$/;

/** Whether they are the same in JSON, key order aside. Most are, and comparing costs far less than serialising. */
function isSameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, at) => isSameJson(item ?? null, b[at] ?? null));
  if (!isObject(a) || !isObject(b)) return JSON.stringify(a) === JSON.stringify(b);
  const isSameAt = (key: string): boolean => isSameJson(a[key], b[key]);
  return Object.keys(a).every(isSameAt) && Object.keys(b).every((key) => Object.hasOwn(a, key) || b[key] === undefined);
}

const contentOf = ({ id: _id, seq: _seq, supersedes: _supersedes, ...content }: Event): unknown => content;

const saySame = (a: Event, b: Event): boolean => isSameJson(contentOf(a), contentOf(b));

/** The events of a stored reading as its reader last gave them. */
function latestOf(stored: Event[]): Map<string, Event> {
  const latest = new Map<string, Event>();
  for (const event of stored) {
    const original = REVISION.test(event.id) ? latest.get(event.supersedes ?? "") : undefined;
    if (original) latest.set(original.id, { ...event, id: original.id, supersedes: original.supersedes });
    else latest.set(event.id, event);
  }
  return latest;
}

/** Whether a stored reading already has each of these events. */
export function holdsAll(stored: Event[], events: Event[]): boolean {
  const latest = latestOf(stored);
  return [...latestOf(events).values()].every((event) => {
    const known = latest.get(event.id);
    return known !== undefined && (known.type === "erased" || saySame(known, event));
  });
}

/**
 * The events to append so that a stored reading matches `events`: new ones, and revisions of changed ones. Undefined if
 * a thread lost or reordered events, which appending cannot express. If both are only the end of a
 * reading, `count` is the length of the stored one.
 */
export function additionsTo(stored: Event[], events: Event[], count = stored.length): Event[] | undefined {
  const waiting = new Map<string | undefined, Event[]>();
  for (const event of [...latestOf(stored).values()].reverse()) {
    const thread = waiting.get(event.thread) ?? [];
    thread.push(event);
    waiting.set(event.thread, thread);
  }
  const revised = new Set(events.map(({ supersedes }) => supersedes));
  const additions: Event[] = [];
  for (const event of events) {
    const seq = count + additions.length + 1;
    const known = waiting.get(event.thread)?.pop();
    if (!known) additions.push({ ...event, seq });
    else if (known.id !== event.id || known.type !== event.type || known.parent !== event.parent) return undefined;
    else if (!saySame(known, event)) {
      if (!isConversation(event) || event.supersedes !== undefined || revised.has(event.id)) return undefined;
      additions.push({ ...event, id: `${event.id}~${seq}`, seq, supersedes: event.id });
    }
  }
  return [...waiting.values()].every((thread) => thread.length === 0) ? additions : undefined;
}
