// Tells which blocks of a source an event was read from, so that its stored line can refer to them.
import type { Reading } from "../log/reading.ts";
import type { Source, SourceFile } from "../log/source.ts";
import type { Event } from "../log/types.ts";
import { readSource } from "../sessions/load.ts";
import type { Reader } from "../sessions/readers.ts";
import type { ArchiveStore } from "../store/archive.ts";
import { decompress } from "../store/compression.ts";
import { BLOCK_BYTES, blocksOf } from "../store/source-blocks.ts";
import { SourceMatcher, WINDOW_BLOCKS } from "../store/source-references.ts";
import type { PackedFile, PackedSource } from "../store/store.ts";

/** The unpacked bytes of the source block with this hash. */
export type BlockBytes = (hash: string) => Uint8Array | undefined;

/** Up to this size a source is read from the disk once, and held while its session is planned. */
const MAX_HELD_BYTES = 32 * 2 ** 20;

/** A file in memory has its chunks ready. */
export const isHeld = (file: SourceFile): boolean => Array.isArray(file.chunks());

export function held(source: Source): Source {
  if (source.files.reduce((sum, { size }) => sum + size, 0) > MAX_HELD_BYTES) return source;
  const hold = (file: SourceFile): SourceFile => {
    const blocks = [...blocksOf(file)];
    return { ...file, chunks: () => blocks };
  };
  const [main, ...sides] = source.files;
  return { ...source, files: [hold(main), ...sides.map(hold)] };
}

/** Finds a block among those that are held, those that are about to be saved, and those in the archive. */
export function blockBytesIn({ archive }: ArchiveStore, id: string, source: Source, packed: PackedSource): BlockBytes {
  const inMemory = new Map<string | undefined, Uint8Array>();
  for (const [index, file] of source.files.entries()) {
    if (!isHeld(file)) continue;
    for (const [place, block] of [...blocksOf(file)].entries()) inMemory.set(packed.files[index]?.blocks[place], block);
  }
  return (hash) => {
    const stored = inMemory.has(hash)
      ? undefined
      : (packed.blocks.get(hash) ?? archive.sourceBlocks(id, [hash]).get(hash));
    return stored ? decompress(stored) : inMemory.get(hash);
  };
}

/** Blocks that a reader took with no event in between, and the number of events that it had made by then. */
interface BlockRun {
  events: number;
  hashes: string[];
}

export class SourceText {
  readonly matcher: SourceMatcher;
  readonly #runs: BlockRun[];
  readonly #bytesOf: BlockBytes;
  readonly #positions: Map<string, number>;
  #run = -1;

  constructor(runs: BlockRun[], events: Event[], size: number, bytesOf: BlockBytes) {
    this.#runs = runs;
    this.#bytesOf = bytesOf;
    this.#positions = new Map(events.map(({ id }, position) => [id, position]));
    const longest = runs.reduce((most, { hashes }) => Math.max(most, hashes.length), 0);
    this.matcher = new SourceMatcher(Math.min(size, (longest + 1) * BLOCK_BYTES));
  }

  /** Shows the matcher what the reader had just taken when it made this event. Call it for the events in order. */
  seek({ id, supersedes }: Event): void {
    const position = this.#positions.get(id) ?? this.#positions.get(supersedes ?? "") ?? 0;
    const before = this.#run;
    while ((this.#runs[this.#run + 1]?.events ?? Infinity) <= position) this.#run++;
    if (this.#run === before) return;
    // A record can start in the last block of the run before.
    const start = this.#run > before + 1 ? (this.#runs[this.#run - 1]?.hashes.slice(-1) ?? []) : [];
    for (const hash of [...new Set([...start, ...(this.#runs[this.#run]?.hashes ?? [])])].slice(-WINDOW_BLOCKS)) {
      const bytes = this.#bytesOf(hash);
      if (bytes) this.matcher.add(hash, bytes);
    }
  }
}

/** Reads a source whose files were packed as `packed`, in the same order. */
export function readPacked(
  reader: Reader,
  { format, files: [main, ...sides] }: Source,
  packed: PackedFile[],
  bytesOf: BlockBytes,
): { read: Reading; sourceText: SourceText } {
  const runs: BlockRun[] = [];
  const watched = (file: SourceFile, { blocks = [] }: Partial<PackedFile> = {}, events: Event[]): SourceFile => ({
    ...file,
    *chunks(memory) {
      let offset = 0;
      for (const chunk of file.chunks(memory)) {
        const hashes = blocks.slice(Math.ceil(offset / BLOCK_BYTES), Math.ceil((offset + chunk.length) / BLOCK_BYTES));
        offset += chunk.length;
        const last = runs.at(-1);
        if (last?.events === events.length) last.hashes.push(...hashes);
        else runs.push({ events: events.length, hashes });
        yield chunk;
      }
    },
  });
  const readWatched: Reader["read"] = (_source, builder) => {
    const others = sides.map((file, index) => watched(file, packed[index + 1], builder.events));
    return reader.read({ format, files: [watched(main, packed[0], builder.events), ...others] }, builder);
  };
  const read = readSource({ ...reader, read: readWatched }, { format, files: [main, ...sides] });
  const size = packed.reduce((sum, file) => sum + file.size, 0);
  return { read, sourceText: new SourceText(runs, read.events, size, bytesOf) };
}
