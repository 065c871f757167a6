import { eventOf } from "../../log/chain.ts";
import type { Event } from "../../log/types.ts";
import type { LineRange, StateRecord } from "../../store/store.ts";
import type { OutputOf } from "../contract/operations.ts";
import { type CallContext, type Handlers, KIND } from "../engine/call.ts";
import { readSession } from "../engine/commit.ts";
import { jsonBytes, PAGE_BYTES } from "../engine/page-size.ts";
import {
  channelRestricted,
  eventFilter,
  journalEvents,
  requireReadable,
  showsAll,
  visibilityFor,
} from "../engine/views.ts";
import { refusal } from "../errors.ts";
import { describeEvent } from "../model/describe.ts";
import type { SessionRecord } from "../model/session.ts";
import { frameworkKey } from "./messages.ts";

export async function readableRecord(call: CallContext, session: string): Promise<SessionRecord> {
  const { record } = await readSession(call, session);
  requireReadable(call, record);
  return record;
}

interface EventPage {
  items: Event[];
  /** The last event that was looked at, whether or not the caller may see it. */
  through: number;
}

export async function pageOfEvents(
  call: CallContext,
  record: SessionRecord,
  range: Required<LineRange>,
): Promise<EventPage> {
  const { after } = range;
  const limit = Math.min(range.limit, record.version - after);
  const lines = limit > 0 ? await call.store.journal(record.id, { ...range, limit }) : [];
  // No lines where the record promised some: the session has just been deleted.
  const through = lines.length > 0 ? after + lines.length : Math.max(after, record.version);
  return { through, items: lines.map(eventOf).filter(eventFilter(record, visibilityFor(call, record))) };
}

export const keyedRecord = (session: string, { key, value, revision }: StateRecord): Omit<StateRecord, "kind"> => ({
  key: key.slice(frameworkKey(session, "").length),
  value,
  revision,
});

const MAX_KEYED_BYTES = 64 * 1024 * 1024;
const KEYS_AT_ONCE = 8;

/** An answer by key has no next page, so it is whole or refused. */
async function recordsByKey({ store }: CallContext, session: string, keys: string[]): Promise<StateRecord[]> {
  const rows: StateRecord[] = [];
  let bytes = 0;
  for (let start = 0; start < keys.length; start += KEYS_AT_ONCE) {
    const some = keys.slice(start, start + KEYS_AT_ONCE);
    for (const row of await Promise.all(some.map((key) => store.state(KIND.framework, frameworkKey(session, key))))) {
      if (!row) continue;
      bytes += jsonBytes(row.value);
      if (rows.push(row) > 1 && bytes > MAX_KEYED_BYTES) {
        throw refusal("too_large", `These records hold more than ${MAX_KEYED_BYTES} bytes.`, "Ask for fewer keys.");
      }
    }
  }
  return rows;
}

export const readHandlers: Handlers<"readEvents" | "getTimeline" | "readRecords"> = {
  async readEvents(call, { session, after, limit }) {
    const record = await readableRecord(call, session);
    const { items, through } = await pageOfEvents(call, record, { after, limit, maxBytes: PAGE_BYTES });
    return { version: record.version, items, next: through < record.version ? through : undefined };
  },

  // A timeline's lines are short, so its pages need no limit in bytes.
  async getTimeline(call, { session, after, limit }) {
    const record = await readableRecord(call, session);
    const end = Math.min(after + limit, record.version);
    const isVisible = eventFilter(record, visibilityFor(call, record));
    const items: OutputOf<"getTimeline">["items"] = [];
    for await (const event of journalEvents(call, { id: session, version: end }, after)) {
      if (!isVisible(event)) continue;
      const { id, seq, at, type } = event;
      items.push({ id, seq, at, type, actor: "actor" in event ? event.actor : undefined, text: describeEvent(event) });
    }
    return { items, next: end < record.version ? end : undefined };
  },

  async readRecords(call, { session, keys, prefix = "", after, before, limit }) {
    // Read first, so that the records are never older than the version that comes with them.
    const record = await readableRecord(call, session);
    if (!showsAll(visibilityFor(call, record), record, "history")) throw channelRestricted("records");
    const inSession = (key: string | undefined): string | undefined => key && frameworkKey(session, key);
    const range = { prefix: frameworkKey(session, prefix), after: inSession(after), before: inSession(before) };
    const rows = keys
      ? await recordsByKey(call, session, keys)
      : await call.store.states(KIND.framework, { ...range, limit: limit + 1, maxBytes: PAGE_BYTES });
    const items = rows.slice(0, keys ? undefined : limit).map((row) => keyedRecord(session, row));
    const isCut = !keys && (rows.length > limit || jsonBytes(rows) >= PAGE_BYTES);
    return { version: record.version, items, next: isCut ? items.at(-1)?.key : undefined };
  },
};
