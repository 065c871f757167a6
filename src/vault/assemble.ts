// Joins a session's updates, which arrive in any order, into copies of the session.
import { digestOf } from "../log/chain.ts";
import { append } from "../log/lists.ts";
import { hashesIn } from "../log/parts.ts";
import type { Artifacts } from "../log/types.ts";
import type { ArchiveDatabase } from "../store/archive.ts";
import { decompress } from "../store/compression.ts";
import { JOURNAL, unpackLines } from "../store/event-blocks.ts";
import { hashesOf } from "../store/source-blocks.ts";
import type { PackedFile } from "../store/store.ts";
import { decodeFile } from "./file-delta.ts";
import { type JournalLine, parseLines, positionAfter } from "./journal.ts";
import type { OpenedUpdate } from "./open-updates.ts";
import type { ParsedReading } from "./parse-reading.ts";
import { type SourceBlocks, sourceDigest } from "./source-blocks.ts";
import type {
  JournalPosition,
  ReadingFields,
  ReadingUpdate,
  SessionUpdate,
  SourceBase,
  SourceFields,
} from "./update.ts";

export interface ReceivedUpdate extends OpenedUpdate {
  name: string;
}

export interface IncomingReading extends ReadingFields {
  /** Its lines, as the archive stores them. */
  blocks: Uint8Array[];
  /** Set if a worker has already parsed these blocks. */
  parsed?: ParsedReading;
}

export interface IncomingSource extends SourceFields {
  files: PackedFile[];
  readings: IncomingReading[];
}

/** A run of updates, each of which follows the one before. Its sources are whole. Its chains may start in the middle. */
export interface IncomingCopy extends Pick<SessionUpdate, "machine" | "session"> {
  names: string[];
  sources: IncomingSource[];
  readings: IncomingReading[];
  position: JournalPosition;
  journal: JournalLine[];
  artifacts: Artifacts;
  /** It builds on nothing that only the archive has. */
  isSelfContained: boolean;
}

const readingOf = ({ parts: indexes, ...fields }: ReadingUpdate, { parts, parsed }: OpenedUpdate): IncomingReading => ({
  ...fields,
  blocks: indexes.flatMap((index) => parts[index] ?? []),
  parsed: parsed?.get(indexes[0] ?? -1),
});

function appendReadings(readings: IncomingReading[], more: IncomingReading[]): void {
  for (const reading of more) {
    const last = readings.at(-1);
    const end = last?.blocks.at(-1);
    const follows =
      last &&
      reading.after &&
      reading.after.digest === (end ? digestOf(unpackLines(end).at(-1) ?? "") : last.after?.digest);
    if (follows)
      readings[readings.length - 1] = {
        ...reading,
        after: last.after,
        parsed: undefined,
        blocks: [...last.blocks, ...reading.blocks],
      };
    else readings.push(reading);
  }
}

function continues(copy: IncomingCopy, next: IncomingCopy): boolean {
  const last = copy.sources.at(-1);
  const end = positionAfter(copy.journal, copy.position);
  const startsAnew = next.sources.length === 0 && next.position.after === undefined;
  return (
    !startsAnew &&
    end.after === next.position.after &&
    end.afterTurn === next.position.afterTurn &&
    (last ? sourceDigest(last.files) === next.sources[0]?.base?.digest : next.sources.length === 0)
  );
}

function extend(copy: IncomingCopy, next: IncomingCopy): void {
  Object.assign(copy, { machine: next.machine, session: { ...next.session, header: copy.session.header } });
  copy.isSelfContained &&= next.isSelfContained;
  append(copy.names, next.names);
  append(copy.readings, next.readings);
  append(copy.journal, next.journal);
  for (const [hash, bytes] of next.artifacts) copy.artifacts.set(hash, bytes);
  for (const source of next.sources) {
    const last = source.grew ? copy.sources.pop() : undefined;
    // A reading that this update does not extend is now behind its source.
    const readings = last?.readings.map((reading) => ({ ...reading, isCurrent: false })) ?? [];
    appendReadings(readings, source.readings);
    copy.sources.push({ ...source, base: (last ?? source).base, grew: (last ?? source).grew, readings });
  }
}

/** What an update may build on: the updates before it, and the archive. */
class Bases {
  readonly #sources = new Map<string, { files: PackedFile[]; isSelfContained: boolean }>();
  /** By id, whether the update that brought it is self-contained. */
  readonly #events = new Map<string, boolean>();
  readonly #artifacts = new Set<string>();
  readonly #archive: ArchiveDatabase;
  readonly #ids: string[];
  readonly #blocks: SourceBlocks;

  constructor(archive: ArchiveDatabase, ids: string[], blocks: SourceBlocks) {
    this.#archive = archive;
    this.#ids = ids;
    this.#blocks = blocks;
    for (const id of ids)
      for (const { event } of parseLines(archive.lines(id, JOURNAL))) this.#events.set(event.id, false);
  }

  /** Undefined while something that it builds on is missing. */
  resolve(update: ReceivedUpdate): IncomingCopy | undefined {
    const { name, manifest, parts } = update;
    const { parts: journalParts, ...position } = manifest.journal;
    const start = manifest.sources[0]?.base;
    const events = [position.after, position.afterTurn].filter((id) => id !== undefined);
    if (!events.every((id) => this.#events.has(id))) return undefined;
    const base = start && (this.#sources.get(start.digest) ?? this.#inArchive(start));
    if (start && !base) return undefined;
    const journal = parseLines(journalParts.flatMap((index) => unpackLines(parts[index] ?? Buffer.of())));
    const artifacts = new Map(
      manifest.artifacts.map(({ sha256, part }) => [sha256, decompress(parts[part] ?? Buffer.of())]),
    );
    const named = journal.flatMap(({ event }) => hashesIn(event));
    const isWhole = !start && events.length === 0;
    const isAtHand = (hash: string): boolean =>
      artifacts.has(hash) || this.#artifacts.has(hash) || !!this.#archive.artifact(hash);
    if (!isWhole && !named.every(isAtHand)) return undefined;

    const isSelfContained = (base?.isSelfContained ?? true) && events.every((id) => this.#events.get(id));
    let files = base?.files ?? [];
    const sources = manifest.sources.map((source): IncomingSource => {
      const earlier = new Map(files.map((file) => [file.path, file]));
      files = source.files.map((file) => decodeFile(file, earlier.get(file.path), parts, this.#blocks));
      this.#sources.set(sourceDigest(files), { files, isSelfContained });
      return { ...source, files, readings: source.readings.map((reading) => readingOf(reading, update)) };
    });
    for (const { event } of journal) this.#events.set(event.id, isSelfContained);
    for (const hash of artifacts.keys()) this.#artifacts.add(hash);
    const readings = manifest.readings.map((reading) => readingOf(reading, update));
    const { machine, session } = manifest;
    return { names: [name], machine, session, sources, readings, position, journal, artifacts, isSelfContained };
  }

  #inArchive(base: SourceBase): { files: PackedFile[]; isSelfContained: false } | undefined {
    for (const id of this.#ids) {
      for (const version of this.#archive.sourceVersions(id).toReversed()) {
        const stored = new Map(this.#archive.sourceFiles(id, version)?.files.map((file) => [file.path, file]));
        const files = base.files.flatMap(([path, size]) => this.#blocks.prefix(stored.get(path), size) ?? []);
        if (sourceDigest(files) !== base.digest) continue;
        // Fetched now, since saving another copy may drop them from the archive.
        for (const hash of hashesOf(files)) this.#blocks.stored(hash);
        return { files, isSelfContained: false };
      }
    }
    return undefined;
  }
}

/** `ids` are the session and its diverged copies. The copies come in an order in which they can be merged. */
export function assemble(
  archive: ArchiveDatabase,
  ids: string[],
  blocks: SourceBlocks,
  updates: ReceivedUpdate[],
): { copies: IncomingCopy[]; waiting: ReceivedUpdate[] } {
  const bases = new Bases(archive, ids, blocks);
  const copies: IncomingCopy[] = [];
  let waiting = updates;
  for (let before = Infinity; waiting.length < before; ) {
    before = waiting.length;
    waiting = waiting.filter((update) => {
      const next = bases.resolve(update);
      if (!next) return true;
      const copy = copies.findLast((candidate) => continues(candidate, next));
      if (copy) extend(copy, next);
      else copies.push(next);
      return false;
    });
  }
  return { copies, waiting };
}
