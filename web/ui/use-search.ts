import { useState } from "preact/hooks";
import type { Hit, Page } from "../../src/archive/search/search.ts";
import { type ApiError, pause, useResource } from "../shared/api.ts";
import { type Filter, sinceOf } from "./filters.tsx";
import { get } from "./server.ts";

const HITS_AT_ONCE = 25;
const MAX_HITS = 500;
const TYPING_PAUSE_MS = 90;

export interface Search {
  hits: Hit[];
  /** There is nothing to search for, or an answer has come. */
  isSettled: boolean;
  error?: ApiError;
  retry: () => void;
  showMore?: () => void;
}

/** Searches the transcripts. `revision` changes when the same search may find something else. */
export function useSearch(filter: Filter, revision: string): Search {
  const [limit, setLimit] = useState(HITS_AT_ONCE);
  const q = filter.text.trim();
  const { value, error, retry } = useResource(
    async (signal) => {
      if (!q) return undefined;
      await pause(TYPING_PAUSE_MS);
      const { agent, folder } = filter;
      return get<Page<Hit>>("/search", { q, agent, folder, sinceMs: sinceOf(filter), limit }, signal);
    },
    [filter, limit, revision],
  );
  return {
    hits: (q && value?.hits) || [],
    isSettled: !q || value !== undefined,
    error,
    retry,
    showMore: value?.more && limit < MAX_HITS ? () => setLimit(Math.min(MAX_HITS, limit * 2)) : undefined,
  };
}
