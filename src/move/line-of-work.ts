import {
  type HistoryEntry,
  type History,
  historyOf,
  type HistoryOptions,
  pointerKey,
  pointerTo,
} from "../context/history.ts";
import type { Artifacts, Pointer } from "../log/types.ts";
import type { LoadedSession } from "../sessions/load.ts";
import type { ArchiveStore } from "../store/archive.ts";
import { loadMoveSource } from "./move-source.ts";

/** A session that the work passed through, and the leaf at which it left. */
export interface Hop {
  session: LoadedSession;
  leaf: string;
}

/** A session's history with each moved copy replaced by its original, so that many hops lose no more than one. */
export interface LineOfWork extends History {
  artifacts: Artifacts;
  /** Where the branch ends, in the session's own log. */
  leaf: string | undefined;
  /** The sessions before this one, oldest first. */
  hops: Hop[];
}

type Copies = Map<string, Pointer | null>;

function ownHistory({ info, events, artifacts, truncated }: LoadedSession, options: HistoryOptions): LineOfWork {
  const history = historyOf(info.id, info.agent, events, options);
  for (const entry of history.branch) if (truncated.has(entry.event.id)) entry.truncated = true;
  return { ...history, artifacts, leaf: history.branch.at(-1)?.event.id, hops: [] };
}

/** The originals, up to the first whose copy the user has since rewound past. */
function upToRewind(originals: HistoryEntry[], copies: Copies, live: Set<string>): HistoryEntry[] {
  const [, origin] = [...copies].find(([id, pointer]) => pointer && !live.has(id)) ?? [];
  const end = origin ? originals.findIndex((entry) => pointerKey(pointerTo(entry)) === pointerKey(origin)) : -1;
  return end === -1 ? originals : originals.slice(0, end);
}

/** A compaction that kept a copy keeps its original, and the events that were merged into that copy. */
function keptOriginals(entry: HistoryEntry, originals: HistoryEntry[], copies: Copies): HistoryEntry {
  if (entry.event.type !== "compaction") return entry;
  const ids = entry.event.kept;
  const starts = new Set([...copies.values()].flatMap((pointer) => (pointer ? pointerKey(pointer) : [])));
  const wanted = new Set(ids.flatMap((id) => copies.get(id) ?? []).map(pointerKey));
  let inside = false;
  const kept = originals.map(pointerTo).filter((pointer) => {
    if (starts.has(pointerKey(pointer))) inside = wanted.has(pointerKey(pointer));
    return inside;
  });
  return { ...entry, kept: [...kept, ...ids.map((event) => ({ session: entry.session, event }))] };
}

export async function lineOfWork(
  store: ArchiveStore,
  session: LoadedSession,
  options: HistoryOptions = {},
  visited: readonly string[] = [],
): Promise<LineOfWork> {
  const own = ownHistory(session, options);
  const { arrival } = session;
  if (!arrival?.leaf || visited.includes(arrival.session)) return own;
  const copies: Copies = new Map(arrival.copies);
  const live = new Set(own.branch.map((entry) => entry.event.id));
  // Without its originals, as after `forget` or on another machine, a copy is the best that there is.
  if (![...copies.keys()].some((id) => live.has(id))) return own;
  const { leaf } = arrival;
  const source = await loadMoveSource(store, session, arrival);
  if (!source) return own;
  const earlier = await lineOfWork(store, source, { leaf }, [...visited, session.info.id]);
  if (earlier.branch.length === 0) return own;

  const originals = upToRewind(earlier.branch, copies, live);
  const isNew = (entry: HistoryEntry): boolean => !copies.has(entry.event.id);
  return {
    branch: [...originals, ...own.branch.filter(isNew).map((entry) => keptOriginals(entry, originals, copies))],
    rest: [...earlier.branch.slice(originals.length), ...own.rest.filter(isNew)],
    artifacts: new Map([...earlier.artifacts, ...session.artifacts]),
    leaf: own.leaf,
    hops: [...earlier.hops, { session: source, leaf }],
  };
}
