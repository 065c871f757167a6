import type { Source } from "../log/source.ts";
import type { ArchiveStore } from "../store/archive.ts";
import { packSource } from "../store/source-blocks.ts";
import type { NewSession, SourceSave } from "../store/store.ts";
import type { LoadedSession } from "./load.ts";
import { packAhead } from "./pack-ahead.ts";
import { type ScrubbedSource, scrubSource, scrubSummary } from "./scrub.ts";

/** The sources that are being packed, each against the archived files that it had then. */
const packing = new WeakMap<Source, { earlier: string | undefined; result: ReturnType<typeof packAhead> }>();

/** Returns the version, or undefined if something was forgotten after the source was scrubbed. */
export function saveScrubbed(
  { archive }: ArchiveStore,
  save: SourceSave,
  { altered, erasures }: Omit<ScrubbedSource, "source">,
): number | undefined {
  return archive.transaction(() =>
    archive.forgetting.current().erasures === erasures ? archive.saveSource({ ...save, altered }) : undefined,
  );
}

/** Saves a whole source, unless its session was forgotten. An earlier version that held more is kept. */
export async function saveWholeSource(
  store: ArchiveStore,
  row: NewSession,
  given: ScrubbedSource & { path: string; fingerprint: string },
): Promise<number | undefined> {
  for (;;) {
    const forgotten = store.archive.forgetting.current();
    if (forgotten.hasSession(row.header.id)) return undefined;
    const clean = forgotten.erasures === given.erasures ? given : scrubSource(forgotten, given.source);
    const earlier = store.archive.sourceFiles(row.header.id);
    const ahead = packing.get(clean.source);
    packing.delete(clean.source);
    const packed = ahead?.earlier === JSON.stringify(earlier?.files) ? await ahead?.result() : undefined;
    const { source, onlyGrew } = packed ?? (await packSource(clean.source, earlier?.files));
    const save = {
      session: scrubSummary(forgotten, row),
      source,
      path: forgotten.scrubber?.text(given.path) ?? given.path,
      fingerprint: given.fingerprint,
      grewFrom: onlyGrew ? earlier?.version : undefined,
    };
    const version = saveScrubbed(store, save, { ...clean, altered: given.altered || clean.altered });
    if (version !== undefined) return version;
  }
}

/** The archived version that already holds what is on the disk. */
async function versionHolding(store: ArchiveStore, { row, onDisk }: LoadedSession): Promise<number | undefined> {
  const stored = (await store.session(row.header.id))?.source;
  return stored?.fingerprint === onDisk?.fingerprint && stored?.path === onDisk?.path ? stored?.version : undefined;
}

/** Does the slow part of `saveLoadedSource` in the background. It writes nothing. */
export async function prepareToSave(store: ArchiveStore, session: LoadedSession): Promise<void> {
  const source = session.onDisk?.source;
  if (!source || packing.has(source) || (await versionHolding(store, session)) !== undefined) return;
  const earlier = store.archive.sourceFiles(session.row.header.id)?.files;
  packing.set(source, { earlier: JSON.stringify(earlier), result: packAhead(source, earlier) });
}

/** Saves the bytes of a session that was read from the disk. Returns the version that holds them. */
export async function saveLoadedSource(store: ArchiveStore, session: LoadedSession): Promise<number | undefined> {
  const { row, onDisk, sourceVersion } = session;
  if (!onDisk) return sourceVersion;
  return (await versionHolding(store, session)) ?? saveWholeSource(store, row, onDisk);
}
