import { type ArtifactLookup, indexUpdate } from "../archive/search/entries.ts";
import { eventOf, extendHead } from "../log/chain.ts";
import { append } from "../log/lists.ts";
import { hashesIn } from "../log/parts.ts";
import type { Event } from "../log/types.ts";
import { unpackLines } from "../store/event-blocks.ts";
import type { IndexUpdate } from "../store/search-index.ts";

/** What saving a reading needs to know of its lines. Working it out is the slow part of a pull. */
export interface ParsedReading {
  /** The head that its lines were taken to follow, and the folder that its paths were taken to be in. */
  start: string;
  cwd: string | undefined;
  head: string;
  /** The number of lines in each block. */
  counts: number[];
  index: Omit<IndexUpdate, "chain">;
  /** The hashes of the artifacts that it names. */
  artifacts: string[];
}

export function parseReading(
  blocks: Uint8Array[],
  start: string,
  cwd: string | undefined,
  artifact: ArtifactLookup,
): ParsedReading {
  const events: Event[] = [];
  let head = start;
  const counts = blocks.map((data) => {
    const lines = unpackLines(data);
    append(events, lines.map(eventOf));
    head = extendHead(head, lines);
    return lines.length;
  });
  const artifacts = events.flatMap(hashesIn);
  return { start, cwd, head, counts, index: indexUpdate(0, events, artifact, cwd), artifacts };
}
