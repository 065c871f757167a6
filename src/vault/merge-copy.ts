// Merges one incoming copy of a session into the archive. Nothing is overwritten: a copy that went another way than
// the archive's becomes a session of its own. Call all of it inside a transaction.
import { indexJournal } from "../archive/commit.ts";
import { sha256 } from "../log/ids.ts";
import { hashesIn } from "../log/parts.ts";
import type { Artifacts } from "../log/types.ts";
import type { ArchiveDatabase } from "../store/archive.ts";
import { JOURNAL } from "../store/event-blocks.ts";
import type { NewSession } from "../store/store.ts";
import type { IncomingCopy } from "./assemble.ts";
import { isTurn, type JournalLine, linesToAppend, linesUpTo, parseLines, sharedTurns } from "./journal.ts";
import { type PlacementContext, placeSource } from "./place-source.ts";
import { saveIncomingSource, saveSourcelessReading } from "./save-source.ts";

/** A session and its diverged copies. Empty if the archive does not have it. */
export const continuationsOf = (archive: ArchiveDatabase, id: string): string[] =>
  archive.session(id) ? [id, ...archive.divergedCopies(id)] : [];

export const journalOf = (archive: ArchiveDatabase, id: string): JournalLine[] =>
  parseLines(archive.lines(id, JOURNAL));

const otherJournals = (archive: ArchiveDatabase, original: string, except: string): JournalLine[][] =>
  continuationsOf(archive, original).flatMap((id) => (id === except ? [] : [journalOf(archive, id)]));

/** Returns the lines that were new. */
function appendJournal(archive: ArchiveDatabase, original: string, id: string, incoming: JournalLine[]): JournalLine[] {
  if (incoming.length === 0) return [];
  const lines = linesToAppend(journalOf(archive, id), otherJournals(archive, original, id), incoming);
  const added = parseLines(lines);
  const artifacts: Artifacts = new Map();
  for (const hash of added.flatMap(({ event }) => hashesIn(event))) {
    const bytes = archive.artifact(hash);
    if (bytes) artifacts.set(hash, bytes);
  }
  archive.addArtifacts(id, artifacts);
  archive.appendJournal(id, lines);
  indexJournal(archive, id);
  return added;
}

function startContinuation({ archive, live }: PlacementContext, copy: IncomingCopy): string {
  const { session, machine, names } = copy;
  const original = session.header.id;
  const existing = archive.session(original);
  if (!existing) archive.createSession(session);
  if (!existing && !live.has(original)) {
    archive.setOrigin(original, { machine });
    return original;
  }
  let id = sha256(`${original} ${names[0]}`).slice(0, 12);
  while (archive.session(id)) id = sha256(id).slice(0, 12);
  const { header, family } = existing ?? session;
  archive.createSession({ ...session, header: { ...header, id }, family });
  archive.setOrigin(id, { machine, divergedFrom: original });
  appendJournal(archive, original, id, linesUpTo(otherJournals(archive, original, id), copy.position));
  return id;
}

/** An archive that read the agent's file by itself does not know that a move made it. */
function adoptLineage(archive: ArchiveDatabase, { session: { header, family } }: IncomingCopy): void {
  const own = archive.session(header.id);
  if (own?.header.lineage === own?.family && own?.family === family && header.lineage !== family) {
    archive.replaceHeader({ ...own.header, lineage: header.lineage });
  }
}

/** The continuations whose journal's conversation agrees with the copy's, those that have most of it first. */
function agreeing(archive: ArchiveDatabase, copy: IncomingCopy): string[] {
  return continuationsOf(archive, copy.session.header.id)
    .map((id) => ({ id, shared: sharedTurns(journalOf(archive, id), copy.position, copy.journal) ?? -1 }))
    .filter(({ shared }) => shared >= 0)
    .sort((a, b) => b.shared - a.shared)
    .map(({ id }) => id);
}

/** Returns the session that now holds the copy. */
export function mergeCopy(context: PlacementContext, copy: IncomingCopy): string {
  const { archive } = context;
  const original = copy.session.header.id;
  const rowOf = (id: string): NewSession => ({
    ...copy.session,
    header: archive.session(id)?.header ?? copy.session.header,
  });
  adoptLineage(archive, copy);
  const candidates = agreeing(archive, copy);

  let id = candidates[0];
  let hasSaved = false;
  for (const source of copy.sources) {
    const placement = hasSaved ? undefined : placeSource(context, candidates, source);
    if (!hasSaved) id = placement?.id;
    if (placement?.action === "known") continue;
    id ??= startContinuation(context, copy);
    archive.addArtifacts(id, copy.artifacts);
    saveIncomingSource(context, rowOf(id), source, placement?.action === "grow");
    hasSaved = true;
  }
  id ??= startContinuation(context, copy);
  archive.addArtifacts(id, copy.artifacts);
  for (const reading of copy.readings) saveSourcelessReading(archive, rowOf(id), reading);
  const added = appendJournal(archive, original, id, copy.journal);

  const { divergedFrom, updatedAt = "", source } = archive.session(id) ?? {};
  if (hasSaved || added.some(isTurn)) archive.setOrigin(id, { machine: copy.machine, divergedFrom });
  // A source has its own title and folder.
  if (added.length > 0 && !source && copy.session.updatedAt >= updatedAt) archive.updateListing(id, copy.session);
  return id;
}
