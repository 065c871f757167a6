import type { FoundEvent, LazyPage } from "../../archive/search/search.ts";

const MAX_PAGE = 2000;

type Lookup = (page: { limit: number; offset: number }) => Promise<LazyPage<FoundEvent>>;

/** Asks for `first` hits, and for twice as many each time that they were not enough. */
export async function* allPages(lookup: Lookup, first: number): AsyncGenerator<FoundEvent> {
  let offset = 0;
  for (let limit = Math.min(first, MAX_PAGE); ; limit = Math.min(2 * limit, MAX_PAGE)) {
    const { hits, more } = await lookup({ limit, offset });
    yield* hits;
    if (!more) return;
    offset += limit;
  }
}

/** Joins lists that each run from the newest to the oldest. */
export async function* newestFirst<Item>(
  lists: AsyncGenerator<Item>[],
  timeOf: (item: Item) => string,
): AsyncGenerator<Item> {
  const heads = new Map<AsyncGenerator<Item>, Item>();
  const advance = async (list: AsyncGenerator<Item>): Promise<void> => {
    const next = await list.next();
    if (next.done) heads.delete(list);
    else heads.set(list, next.value);
  };
  for (const list of lists) await advance(list);
  while (heads.size > 0) {
    const [list, newest] = [...heads].reduce((best, head) => (timeOf(head[1]) > timeOf(best[1]) ? head : best));
    yield newest;
    await advance(list);
  }
}
