import { eventOf } from "../../log/chain.ts";
import type { Pointer } from "../../log/types.ts";
import { arrivalOf } from "../../sessions/load.ts";
import type { IndexMatch } from "../../store/search-index.ts";
import type { ArchiveStore } from "../../store/archive.ts";

/** The events that a move wrote. Looked up at search time, since a sync may index them before the move is recorded. */
async function copiesIn(store: ArchiveStore, id: string): Promise<Map<string, Pointer | null>> {
  const record = await store.session(id);
  const journal = record ? (await store.journal(id, { limit: 1 })).map(eventOf) : [];
  return new Map(record && (await arrivalOf(store, record, journal))?.copies);
}

async function originsOf(store: ArchiveStore, entries: IndexMatch[]): Promise<Map<IndexMatch, string>> {
  const copies = new Map<string, Map<string, Pointer | null>>();
  const origins = new Map<IndexMatch, string>();
  for (const entry of entries) {
    // The first session of a lineage was not made by a move.
    if (entry.lineage !== entry.family && !copies.has(entry.session)) {
      copies.set(entry.session, await copiesIn(store, entry.session));
    }
    const pointer = copies.get(entry.session)?.get(entry.event);
    const origin = entry.origin ?? (pointer ? `${pointer.session}/${pointer.event}` : undefined);
    if (origin !== undefined) origins.set(entry, origin);
  }
  return origins;
}

const pointerTo = ({ session, event }: IndexMatch): string => `${session}/${event}`;

const originalsFirst = (a: IndexMatch, b: IndexMatch): number =>
  Number(b.session === b.family) - Number(a.session === a.family) ||
  (Date.parse(a.createdAt) || 0) - (Date.parse(b.createdAt) || 0) ||
  a.sessionOrder - b.sessionOrder;

/**
 * Keeps each event once, at the rank of its best copy, unless it is among `earlier`. The original replaces the copy if
 * it matched too. `related` is every match in the forks and moves of these sessions: with it, more entries at the end
 * change nothing about those before, so pages fit together.
 */
export async function withoutCopies(
  store: ArchiveStore,
  ranked: IndexMatch[],
  related: IndexMatch[],
  earlier: IndexMatch[],
): Promise<IndexMatch[]> {
  const byPointer = new Map([...related, ...ranked, ...earlier].map((entry) => [pointerTo(entry), entry]));
  const entries = [...byPointer.values()];
  const origins = await originsOf(store, entries);
  const leadsTo = new Map<string, string>();
  const firstInFamily = new Map<string, IndexMatch>();
  for (const entry of entries.toSorted(originalsFirst)) {
    const said = `${entry.family} ${entry.contentHash}`;
    const first = firstInFamily.get(said) ?? entry;
    firstInFamily.set(said, first);
    const origin = origins.get(entry) ?? (first.session === entry.session ? undefined : pointerTo(first));
    if (origin !== undefined) leadsTo.set(pointerTo(entry), origin);
  }
  const rootOf = (entry: IndexMatch): string => {
    const path = new Set([pointerTo(entry)]);
    for (const pointer of path) path.add(leadsTo.get(pointer) ?? pointer);
    return [...path].at(-1) ?? "";
  };
  const seen = new Set(earlier.map(rootOf));
  return ranked.flatMap((entry) => {
    const root = rootOf(entry);
    if (seen.has(root)) return [];
    seen.add(root);
    return root === pointerTo(entry) ? entry : (byPointer.get(root) ?? entry);
  });
}
