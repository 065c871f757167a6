import type { StateRecord, Store } from "../../store/store.ts";

const FIRST_BATCH = 8;
const MAX_BATCH = 256;

/** The keys under some prefixes. The rest of a key is its "place": a sort key that all indexes share. */
export interface IndexSet {
  kind: string;
  prefixes: string[];
}

export interface Positioned<Item> {
  /** Where the next page starts, if this item ends a page. */
  place: string;
  item: Item;
}

/** Gives the first entry after a place. Later calls must not go back. */
type Seek = (after: string) => Promise<Positioned<unknown> | undefined>;

/** Its batches grow while they are read in sequence, and start small again after a jump. */
function seekUnder(store: Store, kind: string, prefix: string): Seek {
  let rows: StateRecord[] = [];
  let hasMore = true;
  let used = new Set<string>();
  return async (place) => {
    const after = prefix + place;
    let row = rows.find(({ key }) => key > after);
    if (!row && hasMore) {
      const limit = Math.min(MAX_BATCH, Math.max(FIRST_BATCH, used.size * 8));
      rows = await store.states(kind, { prefix, after, limit });
      hasMore = rows.length === limit;
      used = new Set();
      [row] = rows;
    }
    if (!row) return undefined;
    used.add(row.key);
    return { place: row.key.slice(prefix.length), item: row.value };
  };
}

function seekIn(store: Store, { kind, prefixes }: IndexSet): Seek {
  const seeks = prefixes.map((prefix) => seekUnder(store, kind, prefix));
  return async (after) => {
    const heads = await Promise.all(seeks.map((seek) => seek(after)));
    return heads.reduce((least, head) => (head && (!least || head.place < least.place) ? head : least), undefined);
  };
}

/** A key that sorts just before `place`. All places in an index have the same length, so none lies in between. */
const justBefore = (place: string): string =>
  `${place.slice(0, -1)}${String.fromCharCode(place.charCodeAt(place.length - 1) - 1)}~`;

/**
 * The places that every set has, in order, with the first set's value. Each set skips ahead to where the others are,
 * so the work follows the smallest of them.
 */
export async function* intersectIndexes(
  store: Store,
  sets: IndexSet[],
  start = "",
): AsyncGenerator<Positioned<unknown>> {
  const seeks = sets.map((set) => seekIn(store, set));
  for (let after = start; ; ) {
    const heads = await Promise.all(seeks.map((seek) => seek(after)));
    const [first] = heads;
    if (!first || heads.includes(undefined)) return;
    const furthest = heads.reduce((most, head) => (head && head.place > most ? head.place : most), "");
    const isShared = heads.every((head) => head?.place === furthest);
    if (isShared) yield first;
    after = isShared ? furthest : justBefore(furthest);
  }
}
