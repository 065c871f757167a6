// Reads a session that grew from its last turn on, so that the cost is that of the turn and not of the session.
import type { Agent } from "../../formats/agents/common/agent.ts";
import { sha256 } from "../../log/ids.ts";
import { type Reading, ReadingBuilder } from "../../log/reading.ts";
import { memoryFile } from "../../log/source.ts";
import type { Event } from "../../log/types.ts";
import { BLOCK_BYTES } from "../../store/source-blocks.ts";
import type { PackedFile, ReadingInfo, StoredRestart } from "../../store/store.ts";
import type { ReadingDetails } from "../plan.ts";
import { additionsTo } from "../reading-diff.ts";
import { type BlockBytes, SourceText } from "../source-text.ts";

/** A longer stretch is read with the rest of its file, a block at a time. */
const MAX_BYTES = 32 * 2 ** 20;

const sideFilesOf = (files: PackedFile[]): string =>
  sha256(JSON.stringify(files.slice(1).map(({ path, blocks }) => [path, blocks])));

const idsOf = (events: Event[]): string => sha256(events.flatMap(({ id, thread }) => (thread ? [] : id)).join());

/** Where a line starts. The first is line 1. */
function offsetOfLine(chunks: Iterable<Uint8Array>, line: number): number {
  let offset = 0;
  let left = line - 1;
  for (const piece of chunks) {
    const chunk = Buffer.from(piece.buffer, piece.byteOffset, piece.length);
    let start = 0;
    for (let end; left > 0 && (end = chunk.indexOf(0x0a, start)) !== -1; left--) start = end + 1;
    if (left === 0) return offset + start;
    offset += chunk.length;
  }
  return offset;
}

/** What to store of a reading's restart point. `chunks` are what the reader saw of the main file, from byte `start`. */
export function restartOf(
  { restart, events }: Reading,
  files: PackedFile[],
  chunks: Iterable<Uint8Array>,
  start = 0,
): StoredRestart | undefined {
  if (!restart || !files[0]) return undefined;
  const offset = start + offsetOfLine(chunks, restart.line);
  const ids = idsOf(events.slice(restart.events));
  return { offset, size: files[0].size, sideFiles: sideFilesOf(files), ids, state: restart.state };
}

export interface Appended {
  /** Its events are those from the restart point on. */
  read: Reading;
  details: ReadingDetails;
  additions: Event[];
}

/**
 * What `files` add to a reading of an earlier state of them. It reads from the restart point to the old end and to the
 * new, and compares the two. Undefined if only a reading of the whole can tell.
 */
export function readAppended(
  agent: Agent,
  { restart, count, damage, bookkeeping, readerVersion }: ReadingInfo,
  files: PackedFile[],
  bytesOf: BlockBytes,
): Appended | undefined {
  const [main] = files;
  if (!restart || !main || readerVersion !== agent.readerVersion) return undefined;
  if (restart.sideFiles !== sideFilesOf(files) || main.size - restart.offset > MAX_BYTES) return undefined;
  const hashes = main.blocks.slice(Math.floor(restart.offset / BLOCK_BYTES));
  const blocks = new Map(hashes.map((hash) => [hash, bytesOf(hash)]));
  const bytes = Buffer.concat(hashes.flatMap((hash) => blocks.get(hash) ?? [])).subarray(restart.offset % BLOCK_BYTES);
  if (bytes.length !== main.size - restart.offset) return undefined;

  const readUpTo = (size: number): Reading | undefined => {
    const builder = new ReadingBuilder(agent.name);
    const file = memoryFile(main.path, bytes.subarray(0, size - restart.offset));
    const summary = agent.readFrom?.(file, restart.state, builder);
    const reading = summary && builder.finish(summary);
    return reading?.damage.length === 0 ? reading : undefined;
  };
  const before = readUpTo(restart.size);
  const read = before && idsOf(before.events) === restart.ids ? readUpTo(main.size) : undefined;
  const additions = before && read && additionsTo(before.events, read.events, count);
  if (!additions) return undefined;

  const counts = new Map(Object.entries(bookkeeping));
  for (const [kind, now] of Object.entries(read.bookkeeping)) counts.set(kind, (counts.get(kind) ?? 0) + now);
  for (const [kind, then] of Object.entries(before.bookkeeping)) counts.set(kind, (counts.get(kind) ?? 0) - then);
  const details = {
    artifacts: read.artifacts,
    readerVersion,
    damage,
    bookkeeping: Object.fromEntries([...counts].filter(([, total]) => total > 0)),
    storedRestart: restartOf(read, files, [bytes], restart.offset),
    sourceText: new SourceText([{ events: 0, hashes }], [], bytes.length, (hash) => blocks.get(hash)),
  };
  return { read, details, additions };
}
