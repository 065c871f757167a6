import { eventOf, extendHead, lineOf } from "../../log/chain.ts";
import { newEventId } from "../../log/ids.ts";
import { asObject, tryParse } from "../../log/json.ts";
import type { ArchiveDatabase } from "../../store/archive.ts";
import { isDamage } from "../../store/errors.ts";
import { unpackLines } from "../../store/event-blocks.ts";

/** A chain's lines by their number. */
export type NumberedLines = Map<number, string>;

export interface MendedChain {
  lines: string[];
  /** It is exactly the chain that its head stands for. */
  isExact: boolean;
  /** The number of events that are gone. */
  lost: number;
}

export function unlessDamaged<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (isDamage(error)) return undefined;
    throw error;
  }
}

function isEvent(line: string): boolean {
  const { id, type, at } = asObject(tryParse(line));
  return [id, type, at].every((field) => typeof field === "string");
}

export function readableLines(archive: ArchiveDatabase, id: string, chain: number): NumberedLines {
  const lines: NumberedLines = new Map();
  for (let seq = 1, block; (block = unlessDamaged(() => archive.block(id, chain, seq))); ) {
    const { firstSeq, count, data } = block;
    for (const [index, line] of unlessDamaged(() => unpackLines(data))?.entries() ?? []) {
      if (isEvent(line)) lines.set(firstSeq + index, line);
    }
    seq = firstSeq + count;
  }
  return lines;
}

/** Closes the gaps, and lists again the tombstones whose erasure was in one. */
function renumbered(lines: string[], at: string): string[] {
  const events = lines.map(eventOf);
  const listed = new Set(events.flatMap((event) => (event.type === "erasure" ? event.events : [])));
  const unlisted = events.filter(({ type, id }) => type === "erased" && !listed.has(id)).map(({ id }) => id);
  const result = lines.map((line, index) => JSON.stringify({ ...asObject(tryParse(line)), seq: index + 1 }));
  if (unlisted.length === 0) return result;
  const erasure = { type: "erasure", id: newEventId(), seq: lines.length + 1, at, reason: "forgotten" } as const;
  return [...result, lineOf({ ...erasure, events: unlisted })];
}

/**
 * Puts a chain together from what is left of it and from other copies of it. Where none gives the expected head, it
 * takes the events that it lacks from the first copy.
 */
export function mendChain(
  own: NumberedLines,
  copies: NumberedLines[],
  expected: { start: string; count: number; head: string },
  at: string,
): MendedChain {
  const { start, count, head } = expected;
  const mixes = [own, ...copies.flatMap((copy) => [new Map([...copy, ...own]), new Map([...own, ...copy])])];
  for (const mix of mixes.filter(({ size }) => size >= count)) {
    const lines = Array.from({ length: count }, (_, index) => mix.get(index + 1) ?? []).flat();
    // Damage to a line's salt or number changes its digest too.
    if (lines.length === count && extendHead(start, lines) === head) return { lines, isExact: true, lost: 0 };
  }
  const known = new Set([...own.values()].map((line) => eventOf(line).id));
  const found = own.size < count ? [...(copies[0] ?? [])].filter(([, line]) => !known.has(eventOf(line).id)) : [];
  const lines = [...found, ...own].sort(([a], [b]) => a - b).map(([, line]) => line);
  return { lines: renumbered(lines, at), isExact: false, lost: Math.max(0, count - lines.length) };
}
