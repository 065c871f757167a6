// Saves an incoming source with its readings. Call all of it inside a transaction.
import { writePlan } from "../archive/commit.ts";
import { planNextReading, type ReadingPlan, storedEvents } from "../archive/plan.ts";
import { holdsAll } from "../archive/reading-diff.ts";
import { digestOf, eventOf, firstHead } from "../log/chain.ts";
import { readSource } from "../sessions/load.ts";
import { IMPORTED } from "../sessions/provenance.ts";
import { scrubReading } from "../sessions/scrub.ts";
import type { ArchiveDatabase } from "../store/archive.ts";
import { unpackLines } from "../store/event-blocks.ts";
import type { EventBlock, NewSession } from "../store/store.ts";
import type { IncomingReading, IncomingSource } from "./assemble.ts";
import { parseReading } from "./parse-reading.ts";
import type { PlacementContext } from "./place-source.ts";
import { sourceDigest } from "./source-blocks.ts";

const NO_ARTIFACTS = new Map<string, Uint8Array>();

/** Keeps the exact lines, and so the heads. Undefined if they follow lines that the archive does not end with. */
function planIncoming(
  archive: ArchiveDatabase,
  row: NewSession,
  reading: IncomingReading,
): { plan: ReadingPlan; artifacts: string[] } | undefined {
  const { id } = row.header;
  const { after, readerVersion, damage, bookkeeping } = reading;
  const newest = archive.readings(id).at(-1);
  const onto = after && newest;
  if (after) {
    const end = onto?.count === after.count ? archive.block(id, onto.number, onto.count) : undefined;
    if (!end || digestOf(unpackLines(end.data).at(-1) ?? "") !== after.digest) return undefined;
  }
  const number = onto?.number ?? (newest?.number ?? 0) + 1;
  let { count, head: start } = onto ?? { count: 0, head: firstHead(row.header) };
  const { head, counts, index, artifacts } =
    reading.parsed?.start === start && reading.parsed.cwd === row.cwd
      ? reading.parsed
      : parseReading(reading.blocks, start, row.cwd, (hash) => archive.artifact(hash));
  const blocks = reading.blocks.map((data, place): EventBlock => {
    const block = { firstSeq: count + 1, count: counts[place] ?? 0, data };
    count += block.count;
    return block;
  });
  const info = { number, readerVersion, count, head, damage, bookkeeping };
  return { plan: { info, blocks, index: { ...index, chain: number } }, artifacts };
}

/** Returns whether they cover the whole source. */
function saveReadings(
  archive: ArchiveDatabase,
  row: NewSession,
  readings: IncomingReading[],
  extendsOwn: boolean,
): boolean {
  const { id } = row.header;
  const held = new Set(archive.artifactHashes(id));
  for (const [index, reading] of readings.entries()) {
    // A version that was read here already keeps its reading, and a new one cannot extend another version's.
    if (index === 0 && extendsOwn !== (reading.after !== undefined)) return false;
    const planned = planIncoming(archive, row, reading);
    if (!planned?.artifacts.every((hash) => held.has(hash))) return false;
    writePlan(archive, { row, reading: planned.plan, artifacts: NO_ARTIFACTS });
  }
  return readings.at(-1)?.isCurrent ?? false;
}

export function saveIncomingSource(
  context: PlacementContext,
  row: NewSession,
  source: IncomingSource,
  grows: boolean,
): void {
  const { archive, blocks, readers } = context;
  const { id } = row.header;
  const { format, files, path, altered } = source;
  const version = archive.saveSource({
    session: row,
    source: blocks.packed(format, files),
    path,
    // Paths that another machine recorded must not choose a folder or a file on this one.
    fingerprint: IMPORTED + sourceDigest(files),
    grewFrom: grows ? archive.session(id)?.source?.version : undefined,
    altered,
  });
  const extendsOwn = archive.readings(id).at(-1)?.sourceVersion === version;
  const reader = readers.get(format);
  if (saveReadings(archive, row, source.readings, extendsOwn) || !reader) return;
  const read = scrubReading(archive.forgetting.current(), readSource(reader, blocks.source(format, files)));
  writePlan(archive, { row, reading: planNextReading(archive, row, reader, read, version), artifacts: read.artifacts });
}

/** For a session that has events and no source, as from a redacted bundle. */
export function saveSourcelessReading(archive: ArchiveDatabase, row: NewSession, reading: IncomingReading): void {
  const { id } = row.header;
  const planned = archive.session(id)?.source ? undefined : planIncoming(archive, row, reading);
  if (!planned) return;
  const events = reading.blocks
    .flatMap(unpackLines)
    .map(eventOf)
    .filter((event) => event.type !== "erasure" && event.type !== "erased" && !event.supersedes);
  if (archive.readings(id).some((info) => holdsAll(storedEvents(archive, id, info), events))) return;
  writePlan(archive, { row, reading: planned.plan, artifacts: NO_ARTIFACTS });
}
