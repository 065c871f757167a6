import { costOfSession } from "../../continuity/cost.ts";
import type { BranchView } from "../../formats/documents/html/outline.ts";
import { overviewOf } from "../../formats/documents/html/overview.ts";
import { clip, eventsIn } from "../../formats/documents/html/rows.ts";
import { eventOf } from "../../log/chain.ts";
import { infoOfRecord } from "../../sessions/catalogue.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import type { Store } from "../../store/store.ts";
import { resumeCommandOf } from "./actions.ts";
import type { OpenSessions, OpenSession } from "./session-cache.ts";
import { storedLastRows } from "./last-rows.ts";
import type { SessionDetails, RowsPage, RowsQuery, LineageSession } from "./protocol.ts";
import { type ListedSession, versionOf } from "./session-list.ts";

const FIRST_ROWS = 40;
const CLIP_AT = 16_000;
/** A browser takes seconds to lay out more. The event's JSON has the rest. */
const CLIP_WHOLE_AT = 1_000_000;
const MAX_DAMAGE = 20;

function pageOf(opened: OpenSession, query: RowsQuery, whole: string[]): RowsPage {
  const { outline, session, listed } = opened;
  const { near, at = near, from, count = FIRST_ROWS } = query;
  const wanted = at === undefined ? undefined : outline.get(at)?.id;
  const indexOf = (event: string | undefined, view: BranchView): number =>
    event === undefined ? -1 : opened.rows(view).findIndex((row) => eventsIn(row).some(({ id }) => id === event));
  const asked = { thread: query.thread, leaf: query.leaf };
  const staysInView = wanted === undefined || (near !== undefined && indexOf(wanted, asked) !== -1);
  const view = staysInView ? asked : (outline.viewOf(wanted) ?? asked);
  const all = opened.rows(view);
  const index = indexOf(wanted, view);
  const first = index === -1 ? (from ?? Infinity) : index - Math.floor(count / 3);
  const start = Math.max(0, Math.min(first, all.length - (from === undefined ? count : 1)));
  const rows = all.slice(start, start + count).map((row) => {
    const ids = eventsIn(row).map(({ id }) => id);
    const clipped = clip(outline.detailed(row), ids.some((id) => whole.includes(id)) ? CLIP_WHOLE_AT : CLIP_AT);
    return ids.some((id) => session.truncated.has(id) && !whole.includes(id))
      ? { ...clipped, clipped: true as const }
      : clipped;
  });
  const undone = view.leaf === undefined ? outline.undone(view.thread) : [];
  const parting = view.leaf === undefined ? undefined : outline.partingOf(view.leaf);
  const isMissing = (query.at !== undefined && wanted === undefined) || undefined;
  return {
    session: session.info,
    version: versionOf(listed),
    view,
    start,
    total: all.length,
    rows,
    undone,
    parting: parting && { sharedRows: indexOf(parting.shared, view) + 1, liveStep: parting.next ?? parting.shared },
    isMissing,
  };
}

export async function rowsOf(
  { store }: Workspace,
  cache: OpenSessions,
  listed: ListedSession,
  query: RowsQuery,
): Promise<RowsPage> {
  const last = query.quick && !cache.has(listed) ? storedLastRows(store, listed, FIRST_ROWS) : undefined;
  if (last && listed.record) {
    const rows = last.map((row) => clip(row, CLIP_AT));
    const session = infoOfRecord(listed.record);
    const version = versionOf(listed);
    return { session, version, view: {}, start: 0, total: rows.length, rows, undone: [], isProvisional: true };
  }
  const whole = query.whole?.split(",") ?? [];
  return pageOf(await cache.openWith(listed, whole), query, whole);
}

/** A move's record is the first event in the journal of the session that it made. */
async function lineageOf(store: Store, lineage: string): Promise<LineageSession[]> {
  const stops: (LineageSession & { began: string })[] = [];
  for (const record of await store.sessions({ lineage })) {
    const [first] = (await store.journal(record.header.id, { limit: 1 })).map(eventOf);
    const move = first?.type === "move" && first.direction === "from" ? first : undefined;
    const arrival = move && { from: move.session, at: move.at, ledger: move.ledger };
    stops.push({ ...infoOfRecord(record), arrival, began: move?.at ?? record.header.createdAt });
  }
  return stops.sort((a, b) => a.began.localeCompare(b.began));
}

export async function detailsOf(
  { machine, store }: Workspace,
  { session, outline }: OpenSession,
): Promise<SessionDetails> {
  const damage = session.damage
    .slice(0, MAX_DAMAGE)
    .map(({ file, line, detail }) => `${file}${line === undefined ? "" : `, line ${line}`}: ${detail}`);
  return {
    ...overviewOf(session.events, outline),
    line: await lineageOf(store, session.info.lineage),
    damage,
    cost: costOfSession(session.events),
    resume: resumeCommandOf(machine, session),
  };
}
