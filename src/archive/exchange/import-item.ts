import type { Source } from "../../log/source.ts";
import { activityMs } from "../../sessions/activity.ts";
import { readSource, rowFor } from "../../sessions/load.ts";
import { IMPORTED } from "../../sessions/provenance.ts";
import type { Reader } from "../../sessions/readers.ts";
import type { ArchiveStore } from "../../store/archive.ts";
import type { IncomingSession } from "../save-sessions.ts";

/** One session of a file, checked and not yet saved. */
export interface SessionToImport {
  /** What to save, earlier versions first. */
  saves: [IncomingSession, ...IncomingSession[]];
  /** Included only because it is an earlier session in another's line of work. */
  isEarlier?: boolean;
}

/** One result of reading a file: a session, a problem with one, or a note that one is blank or known. */
export type ImportItem = SessionToImport | { problem: string } | { blank: true };

export type ImportItems = AsyncGenerator<ImportItem, void, void>;

/** A session to which this file adds nothing. */
export const known = ({ row }: IncomingSession): SessionToImport => ({ saves: [{ row, artifacts: new Map() }] });

export const fingerprintOf = ({ files }: Source): string =>
  IMPORTED + files.map(({ size, mtimeMs }) => `${size}:${mtimeMs}`).join(" ");

/** Reads a source into what the archive saves of it. */
export async function incomingOf(
  store: ArchiveStore,
  reader: Reader,
  source: Source,
  path: string,
  nativeId?: string,
): Promise<IncomingSession> {
  const { events, artifacts, damage, bookkeeping, summary: read } = readSource(reader, source);
  const summary = { ...read, nativeId: nativeId ?? read.nativeId };
  const updatedMs = activityMs({ events, summary }) ?? source.files[0].mtimeMs;
  return {
    row: await rowFor(store, reader.name, summary, updatedMs),
    source: { source, path, fingerprint: fingerprintOf(source) },
    reading: { events },
    readerVersion: reader.readerVersion,
    artifacts,
    damage,
    bookkeeping,
  };
}

/** Whether the archive has a later copy, which an old export must not replace. */
export function isOutdated(store: ArchiveStore, id: string, { files: [main] }: Source): boolean {
  return main.mtimeMs < (store.archive.sourceFiles(id)?.files[0]?.mtimeMs ?? 0);
}
