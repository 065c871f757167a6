// Works out what a vault lacks of a session. What is sent is checked against its hashes, so that damage never spreads.
import { agentNamed } from "../formats/agents/registry.ts";
import { digestOf, extendHead, firstHead } from "../log/chain.ts";
import { sha256 } from "../log/ids.ts";
import type { ArchiveDatabase } from "../store/archive.ts";
import { compress, compressed } from "../store/compression.ts";
import { archiveDamaged } from "../store/errors.ts";
import { JOURNAL, packLines, unpackLines } from "../store/event-blocks.ts";
import type { ReadingInfo, SessionRecord } from "../store/store.ts";
import { type AddPart, encodeFile, type SentFile } from "./file-delta.ts";
import { isTurn, parseLines, positionAfter } from "./journal.ts";
import type { VaultObject } from "./object.ts";
import { allOf, type ChainEnd, type Sent } from "./sent.ts";
import { SourceBlocks, sourceDigest } from "./source-blocks.ts";
import type { ReadingUpdate, SessionUpdate, SourceUpdate } from "./update.ts";

interface Job {
  archive: ArchiveDatabase;
  record: SessionRecord;
  sent: Sent | undefined;
  addPart: AddPart;
}

/** The stored blocks that lead from `start` to the reading's head. Undefined if they do not. */
function blocksAfter({ archive, record }: Job, reading: ReadingInfo, start: ChainEnd): Uint8Array[] | undefined {
  const blocks: Uint8Array[] = [];
  let { count, head } = start;
  for (let block; count < reading.count && (block = archive.block(record.header.id, reading.number, count + 1)); ) {
    if (block.firstSeq !== count + 1) return undefined;
    head = extendHead(head, unpackLines(block.data));
    count += block.count;
    blocks.push(compressed(block.data));
  }
  return head === reading.head ? blocks : undefined;
}

function readingUpdate(job: Job, reading: ReadingInfo, isCurrent: boolean, start: ChainEnd | undefined): ReadingUpdate {
  const { archive, record, addPart } = job;
  const { id } = record.header;
  const rest = start?.count ? blocksAfter(job, reading, start) : undefined;
  const blocks = rest ?? blocksAfter(job, reading, { count: 0, head: firstHead(record.header) });
  if (!blocks) throw archiveDamaged(`reading ${reading.number} does not match its head`);
  const block = rest && start && archive.block(id, reading.number, start.count);
  const after = block && { count: start.count, digest: digestOf(unpackLines(block.data).at(-1) ?? "") };
  const { readerVersion, damage, bookkeeping } = reading;
  return { after, isCurrent, readerVersion, damage, bookkeeping, parts: blocks.map((data) => addPart(data)) };
}

function sourceUpdates(job: Job): { updates: SourceUpdate[]; files?: SentFile[] } {
  const { archive, record, sent, addPart } = job;
  const { id } = record.header;
  const versions = archive.sourceVersions(id);
  const start = sent?.source && versions.includes(sent.source.version) ? sent.source : undefined;
  const readings = archive.readings(id);
  const blocks = new SourceBlocks(archive, [id]);
  let base = start?.files;
  const updates = versions.slice((start?.version ?? 1) - 1).map((version): SourceUpdate => {
    const source = archive.sourceFiles(id, version);
    if (!source) throw archiveDamaged(`version ${version} of the source is missing`);
    const { format, path, altered, fingerprint } = source;
    const earlier = new Map(base?.map((file) => [file.path, file]));
    const changesInPlace = agentNamed(format)?.storageOf(path) !== "lines";
    const encoded = source.files.map((file) =>
      encodeFile(file, earlier.get(file.path), { blocks, addPart, changesInPlace }),
    );
    const own = readings.filter((reading) => reading.sourceVersion === version);
    const update: SourceUpdate = {
      format,
      path,
      altered,
      base: base && { digest: sourceDigest(base), files: base.map((file) => [file.path, file.size]) },
      grew: version === start?.version,
      files: encoded.map((file) => file.update),
      readings: own
        .filter((reading) => reading === own.at(-1) || sent?.readings[reading.number]?.head !== reading.head)
        .map((reading) =>
          readingUpdate(job, reading, reading.fingerprint === fingerprint, sent?.readings[reading.number]),
        ),
    };
    base = encoded.map((file) => file.sent);
    return update;
  });
  return { updates, files: base };
}

function journalUpdate({ archive, record, sent, addPart }: Job): {
  update: SessionUpdate["journal"];
  hasTurns: boolean;
} {
  const lines = archive.lines(record.header.id, JOURNAL);
  const start = sent?.journal;
  const count = start && extendHead(start.head, lines.slice(start.count)) === record.head ? start.count : 0;
  if (count === 0 && extendHead(firstHead(record.header), lines) !== record.head) {
    throw archiveDamaged("the journal does not match its head");
  }
  const parsed = parseLines(lines);
  const parts = packLines(lines.slice(count), count + 1).map(({ data }) => addPart(data));
  return {
    update: { ...positionAfter(parsed.slice(0, count)), parts },
    hasTurns: count > 0 && parsed.slice(count).some(isTurn),
  };
}

function artifactUpdates({ archive, record, sent, addPart }: Job): SessionUpdate["artifacts"] {
  const known = new Set(sent?.artifacts);
  return archive
    .artifactHashes(record.header.id)
    .filter((hash) => !known.has(hash))
    .map((hash) => {
      const bytes = archive.artifact(hash);
      if (!bytes || sha256(bytes) !== hash) throw archiveDamaged(`artifact ${hash} is missing or changed`);
      return { sha256: hash, part: addPart(compress(bytes)) };
    });
}

/** Call it inside a snapshot. There is no `object` if the vault lacks nothing. */
export function makeUpdate(
  archive: ArchiveDatabase,
  record: SessionRecord,
  sent: Sent | undefined,
  { machine, generation }: Pick<SessionUpdate, "machine" | "generation">,
): { object?: VaultObject<SessionUpdate>; sent: Sent } {
  const parts: Uint8Array[] = [];
  const job: Job = { archive, record, sent, addPart: (part) => parts.push(part) - 1 };
  const { family, title, cwd, updatedAt, divergedFrom } = record;
  const sources = sourceUpdates(job);
  const journal = journalUpdate(job);
  const manifest: SessionUpdate = {
    machine: journal.hasTurns ? machine : (record.machine ?? machine),
    generation,
    // A diverged copy travels under the session's own id. Each machine sees for itself what has diverged.
    session: { header: { ...record.header, id: divergedFrom ?? record.header.id }, family, title, cwd, updatedAt },
    sources: sources.updates,
    readings: archive
      .readings(record.header.id)
      .filter((reading) => reading.sourceVersion === 0 && sent?.readings[reading.number]?.head !== reading.head)
      .map((reading) => readingUpdate(job, reading, true, undefined)),
    journal: journal.update,
    artifacts: artifactUpdates(job),
  };
  const now = allOf(archive, record.header.id);
  if (now.source && sources.files) now.source.files = sources.files;
  const digests = [sent, now].map((state) => state?.source && sourceDigest(state.source.files));
  const hasNews = !sent || parts.length > 0 || digests[0] !== digests[1];
  return { object: hasNews ? { manifest, parts } : undefined, sent: now };
}
