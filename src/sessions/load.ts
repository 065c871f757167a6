import type { Agent } from "../formats/agents/common/agent.ts";
import { checkSessionSize } from "../io/read-files.ts";
import { eventOf } from "../log/chain.ts";
import { sessionIdFor } from "../log/ids.ts";
import { nameIn } from "../log/name.ts";
import { artifactsOf } from "../log/parts.ts";
import { type Damage, type PermissionMode, type Reading, ReadingBuilder, type Summary } from "../log/reading.ts";
import type { Source } from "../log/source.ts";
import type { Artifacts, Event, EventOf } from "../log/types.ts";
import { type ArchiveStore, forgottenIn } from "../store/archive.ts";
import { noSuchSession } from "../store/errors.ts";
import { archivedSource } from "../store/source-blocks.ts";
import type { NewSession } from "../store/store.ts";
import { activityMs } from "./activity.ts";
import { placeCaptured } from "./captured.ts";
import { type SessionRef, familyOf, infoOfRecord, lineageOf, type SessionInfo } from "./catalogue.ts";
import { IMPORTED, isInStore } from "./provenance.ts";
import { type Reader, readerFor } from "./readers.ts";
import { type ScrubbedSource, scrubReading, scrubSource } from "./scrub.ts";
import { OldEventTruncator, TRUNCATE_ABOVE_BYTES } from "./truncate.ts";
import type { Workspace } from "./workspace.ts";

/** A session in memory: the events read from its source, then its journal. */
export interface LoadedSession {
  info: SessionInfo;
  /** Its row in the archive, whether or not that exists yet. */
  row: NewSession;
  events: Event[];
  artifacts: Artifacts;
  damage: Damage[];
  bookkeeping: Record<string, number>;
  mode?: PermissionMode;
  /** The move that made it, or that made the session it was forked from. */
  arrival?: EventOf<"move">;
  /** Set when it was read from the disk, not from the archive. */
  onDisk?: SessionLocation & ScrubbedSource & { fingerprint: string };
  /** The archived source that it was read from. */
  sourceVersion?: number;
  /** The events whose long strings were cut to limit memory, with their full sizes. */
  truncated: ReadonlyMap<string, number>;
  /** How it was loaded. The earlier sessions of its line of work are loaded the same way. */
  options: LoadOptions;
}

/** To limit memory, loading a huge source cuts the long strings of its old events and drops its old artifacts. */
export interface LoadOptions {
  /** The ids of events and hashes of artifacts to keep in full, or `all` for no limit. */
  untruncated?: readonly string[] | "all";
}

/** For work that must see every character, such as an export or an audit. */
export const WHOLE: LoadOptions = { untruncated: "all" };

type LimitedReading = Reading & Pick<LoadedSession, "truncated" | "options">;

export function readWithinLimit(
  reader: Reader,
  source: Source,
  { untruncated = [] }: LoadOptions = {},
): LimitedReading {
  const size = source.files.reduce((sum, file) => sum + file.size, 0);
  checkSessionSize(source.files[0].path, size);
  const truncator =
    untruncated !== "all" && size > TRUNCATE_ABOVE_BYTES ? new OldEventTruncator(untruncated) : undefined;
  const builder = new ReadingBuilder(reader.name, truncator);
  const reading = builder.finish(reader.read(source, builder));
  return { ...reading, truncated: truncator?.truncated ?? new Map(), options: { untruncated } };
}

/** Truncates nothing, so the result may be stored. */
export const readSource = (reader: Reader, source: Source): Reading => readWithinLimit(reader, source, WHOLE);

const isArrival = (event: Event): event is EventOf<"move"> => event.type === "move" && !!event.copies;

/** The move that made a session, or that made the session it was forked from. */
export async function arrivalOf(
  store: ArchiveStore,
  { header, family }: NewSession,
  journal: Event[],
): Promise<EventOf<"move"> | undefined> {
  const own = journal.find(isArrival);
  if (own) return own;
  for (const relative of await store.sessions({ family })) {
    if (relative.header.id === header.id || relative.version === 0) continue;
    const found = (await store.journal(relative.header.id, { limit: 1 })).map(eventOf).find(isArrival);
    if (found) return found;
  }
  return undefined;
}

async function assembleSession(
  store: ArchiveStore,
  row: NewSession,
  read: Omit<LimitedReading, "summary">,
): Promise<LoadedSession> {
  const { events, artifacts, damage, bookkeeping, mode, truncated, options } = read;
  const journal = (await store.journal(row.header.id)).map(eventOf);
  const arrival = await arrivalOf(store, row, journal);
  const origins = new Map(arrival?.copies);
  if (origins.size > 0) for (const event of events) event.origin ??= origins.get(event.id) ?? undefined;
  for (const event of journal) events.push({ ...event, seq: events.length + 1 });
  placeCaptured(events);
  // Uncommitted changes can be large, and must not get into a document. Whoever applies them fetches them.
  await fetchArtifacts(
    store,
    journal.filter(({ type }) => type !== "changes"),
    artifacts,
  );
  const info = infoOfRecord({ ...row, name: nameIn(journal) });
  return { info, row, events, artifacts, damage, bookkeeping, mode, arrival, truncated, options };
}

async function fetchArtifacts(store: ArchiveStore, events: Event[], into: Artifacts): Promise<Artifacts> {
  for (const { sha256 } of events.flatMap(artifactsOf)) {
    const bytes = sha256 === undefined || into.has(sha256) ? undefined : await store.artifact(sha256);
    if (sha256 && bytes) into.set(sha256, bytes);
  }
  return into;
}

export interface SessionLocation {
  agent: Agent;
  path: string;
  nativeId?: string;
  fingerprint?: string;
  updatedMs?: number;
}

/** The row of a session that was found on the disk, with the header that the archive has for it, if any. */
export async function rowFor(
  store: ArchiveStore,
  agent: string,
  summary: Summary,
  updatedMs: number,
): Promise<NewSession> {
  const id = sessionIdFor(agent, summary.nativeId);
  const record = await store.session(id);
  const family = record?.family ?? familyOf(agent, summary);
  const header = record?.header ?? {
    version: 1,
    id,
    lineage: await lineageOf(store, family),
    agent,
    nativeId: summary.nativeId,
    createdAt: summary.createdAt ?? "",
  };
  return { header, family, title: summary.title, cwd: summary.cwd, updatedAt: new Date(updatedMs).toISOString() };
}

/** Reads a session from its agent's store, or from a file in an agent's format, less any forgotten string. */
export async function loadFromDisk(
  workspace: Workspace,
  place: SessionLocation,
  options?: LoadOptions,
): Promise<LoadedSession> {
  const { machine, store } = workspace;
  const { agent } = place;
  const forgotten = forgottenIn(store);
  const scrubbed = scrubSource(forgotten, agent.open(place, machine));
  const { source } = scrubbed;
  const read = scrubReading(forgotten, readWithinLimit(agent, source, options));
  const summary = { ...read.summary, nativeId: place.nativeId ?? read.summary.nativeId };
  const row = await rowFor(store, agent.name, summary, activityMs(read) ?? place.updatedMs ?? source.files[0].mtimeMs);
  const isFromElsewhere = place.nativeId === undefined && !isInStore(agent, place.path, machine);
  const sizes = source.files.map((file) => `${file.size}:${file.mtimeMs}`).join(" ");
  const fingerprint = place.fingerprint ?? (isFromElsewhere ? IMPORTED + sizes : sizes);
  return { ...(await assembleSession(store, row, read)), onDisk: { ...place, ...scrubbed, fingerprint } };
}

async function storedReading(
  store: ArchiveStore,
  id: string,
  options: LoadOptions,
): Promise<Omit<LimitedReading, "summary">> {
  const info = store.archive.readings(id).at(-1);
  const events = info ? store.archive.lines(id, info.number).map(eventOf) : [];
  const artifacts = await fetchArtifacts(store, events, new Map());
  const { damage = [], bookkeeping = {} } = info ?? {};
  return { events, artifacts, damage, bookkeeping, truncated: new Map(), options };
}

/** Reads a session from the archive alone, by default from the newest version of its source. */
export async function loadArchived(
  store: ArchiveStore,
  id: string,
  { sourceVersion: wanted, ...options }: LoadOptions & { sourceVersion?: number } = {},
): Promise<LoadedSession> {
  const record = await store.session(id);
  if (!record) throw noSuchSession(id);
  const sourceVersion = wanted ?? record.source?.version;
  const source = archivedSource(store, id, sourceVersion);
  const reader = source && (await readerFor(source.format));
  const read =
    source && reader
      ? scrubReading(forgottenIn(store), readWithinLimit(reader, source, options))
      : await storedReading(store, id, options);
  return { ...(await assembleSession(store, record, read)), sourceVersion };
}

/** The agent's own copy is the newer, where there is one. */
export const loadSession = (
  workspace: Workspace,
  { id, live }: SessionRef,
  options?: LoadOptions,
): Promise<LoadedSession> =>
  live ? loadFromDisk(workspace, live, options) : loadArchived(workspace.store, id, options);
