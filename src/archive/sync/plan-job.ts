import { posix } from "node:path";
import type { Agent, FoundSession } from "../../formats/agents/common/agent.ts";
import { requireAgent } from "../../formats/agents/registry.ts";
import { messageOf } from "../../log/errors.ts";
import type { Reading, Summary } from "../../log/reading.ts";
import type { Source } from "../../log/source.ts";
import { activityMs } from "../../sessions/activity.ts";
import { agentOf, sampleOf, unknownFile } from "../../sessions/detect.ts";
import { rowFor } from "../../sessions/load.ts";
import { skipFingerprint } from "../../sessions/catalogue.ts";
import { readerFor } from "../../sessions/readers.ts";
import { scrubReading, scrubSource } from "../../sessions/scrub.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import type { ArchiveStore, Forgotten } from "../../store/archive.ts";
import {
  archivedSource,
  BLOCK_BYTES,
  covers,
  packedSource,
  packSource,
  startPacking,
  unpackSource,
} from "../../store/source-blocks.ts";
import type { NewSession, PackedFile, PackedSource } from "../../store/store.ts";
import { planBasis } from "../commit.ts";
import { planNextReading, planReading, type SavePlan } from "../plan.ts";
import { blockBytesIn, held, isHeld, readPacked } from "../source-text.ts";
import type { SyncJob } from "./job.ts";
import { readAppended, restartOf } from "./read-appended.ts";

interface Planned {
  kind: "added" | "updated" | "unchanged";
  plan: SavePlan;
  /** What the agent noted of the session's repository. */
  git?: Summary["git"];
}

export type JobOutcome =
  Planned | { kind: "no-session"; mark: string } | { kind: "skipped" } | { kind: "failed"; reason: string };

function plannedAs(store: ArchiveStore, plan: SavePlan, hasNewBytes: boolean): Planned {
  const isFirst = store.archive.readings(plan.row.header.id).length === 0;
  return { kind: isFirst ? "added" : hasNewBytes || plan.reading?.blocks.length ? "updated" : "unchanged", plan };
}

/** Agents often delete side files of tool output before the session. The archived copies then stay in the source. */
async function withVanishedFiles(
  store: ArchiveStore,
  id: string,
  agent: Agent,
  source: Source,
  earlier: PackedFile[],
): Promise<Source> {
  const stemOf = ({ path }: { path: string }): string => posix.basename(agent.uncompressedPath?.(path) ?? path);
  const present = new Set(source.files.map(stemOf));
  const [main] = source.files;
  if (earlier[0]?.path !== main.path || earlier.every((file) => present.has(stemOf(file)))) return source;
  if (!(await packSource({ ...source, files: [main] }, earlier.slice(0, 1))).onlyGrew) return source;
  const vanished = archivedSource(store, id)?.files.filter((file) => !present.has(stemOf(file))) ?? [];
  return { ...source, files: [...source.files, ...vanished] };
}

/** A file named like a session, with content that no agent would recognise, is a fault that the user should see. */
function refuseIfForeign(agent: Agent, { path }: FoundSession): void {
  if (agent.storageOf(path) !== "lines") return;
  const sample = sampleOf(path);
  if (sample.records.length === 0 && sample.text.trim() !== "" && !agentOf(sample)) throw unknownFile(sample);
}

interface PackedJob {
  store: ArchiveStore;
  id: string;
  agent: Agent;
  found: FoundSession;
  forgotten: Forgotten;
  source: Source;
  packed: PackedSource;
}

type ReadPlan = Required<Pick<SavePlan, "row" | "reading" | "artifacts">>;

const rowOf = ({ store, agent, found }: PackedJob, read: Reading): Promise<NewSession> =>
  rowFor(store, agent.name, { ...read.summary, nativeId: found.nativeId }, activityMs(read) ?? found.updatedMs);

async function planAppended(job: PackedJob, grewFrom: number | undefined): Promise<ReadPlan | undefined> {
  const { store, id, agent, forgotten, source, packed } = job;
  const newest = store.archive.readings(id).at(-1);
  if (!newest || newest.sourceVersion !== grewFrom || forgotten.scrubber) return undefined;
  const appended = readAppended(agent, newest, packed.files, blockBytesIn(store, id, source, packed));
  if (!appended) return undefined;
  const { read, details, additions } = appended;
  // A record may reuse an earlier one's id, and its event then needs another.
  const ids = additions.map((event) => event.id);
  if (store.archive.index.hasAny(id, ids)) return undefined;
  const row = await rowOf(job, read);
  // A sub-agent may have worked on after the last turn.
  const { updatedAt = "" } = store.archive.session(id) ?? {};
  if (updatedAt > row.updatedAt) row.updatedAt = updatedAt;
  return { row, reading: planReading(row, { newest, onto: newest }, details, additions), artifacts: read.artifacts };
}

/** Reads all of a source, without what was forgotten. */
function readScrubbed(
  reader: Parameters<typeof readPacked>[0],
  { store, id, forgotten, source, packed }: Pick<PackedJob, "store" | "id" | "forgotten" | "source" | "packed">,
): ReturnType<typeof readPacked> {
  const { sourceText, read } = readPacked(reader, source, packed.files, blockBytesIn(store, id, source, packed));
  return { sourceText, read: scrubReading(forgotten, read) };
}

async function planWhole(job: PackedJob, grewFrom: number | undefined): Promise<ReadPlan> {
  const { store, agent, forgotten, source, packed } = job;
  const { sourceText, read } = readScrubbed(agent, job);
  const row = await rowOf(job, read);
  const [main] = source.files;
  // A short session is soon read again.
  const mayRestart = !forgotten.scrubber && (packed.files.length > 1 || main.size > BLOCK_BYTES);
  const storedRestart = mayRestart ? restartOf(read, packed.files, main.chunks("reuse")) : undefined;
  const reading = planNextReading(store.archive, row, agent, read, grewFrom, { sourceText, storedRestart });
  return { row, reading, artifacts: read.artifacts };
}

async function planLive(
  { machine, store }: Workspace,
  id: string,
  agent: Agent,
  found: FoundSession,
): Promise<JobOutcome> {
  const basis = planBasis(store.archive, id);
  const forgotten = store.archive.forgetting.current();
  if (forgotten.hasSession(id)) return { kind: "skipped" };
  const summary = agent.summarize(found, machine, "start");
  if (!summary) {
    refuseIfForeign(agent, found);
    return { kind: "no-session", mark: skipFingerprint(found.fingerprint, agent.readerVersion) };
  }
  const earlier = store.archive.sourceFiles(id);
  const opened = agent.open(found, machine);
  const isLikelyAppended = store.archive.readings(id).at(-1)?.restart !== undefined;
  const scrubbed = scrubSource(forgotten, isLikelyAppended ? opened : held(opened));
  const source = await withVanishedFiles(store, id, agent, scrubbed.source, earlier?.files ?? []);
  const packing = await startPacking(source, earlier?.files);
  // Events find their text in a source that is not held only among its compressed blocks.
  if (!source.files.every(isHeld)) await packing.done;
  // Database rows change in place, so for a database the events show whether the session only grew.
  const mayHaveGrown =
    packing.onlyGrew ||
    (agent.storageOf(found.path) === "database" && covers(packing.source.files, earlier?.files ?? []));
  const job = { store, id, agent, found, forgotten, source, packed: packing.source };
  const { row, reading, artifacts } =
    (packing.onlyGrew && (await planAppended(job, earlier?.version))) ||
    (await planWhole(job, mayHaveGrown ? earlier?.version : undefined));
  await packing.done;
  const isExtended = reading.info.number === store.archive.readings(id).length;
  const plan: SavePlan = {
    row,
    basis,
    source: {
      source: packing.source,
      path: forgotten.scrubber?.text(found.path) ?? found.path,
      fingerprint: found.fingerprint,
      grewFrom: packing.onlyGrew || isExtended ? earlier?.version : undefined,
      altered: scrubbed.altered,
    },
    reading,
    artifacts,
  };
  return { ...plannedAs(store, plan, packing.source.blocks.size > 0), git: summary.git ?? {} };
}

async function planArchived(store: ArchiveStore, id: string): Promise<JobOutcome> {
  const basis = planBasis(store.archive, id);
  const forgotten = store.archive.forgetting.current();
  const record = await store.session(id);
  const packed = packedSource(store, id);
  const reader = packed && (await readerFor(packed.format));
  if (!record || !packed || !reader) return { kind: "skipped" };
  const source = held(unpackSource(packed));
  const { sourceText, read } = readScrubbed(reader, { store, id, forgotten, source, packed });
  const { title = record.title, cwd = record.cwd } = read.summary;
  const updatedAt = new Date(activityMs(read) ?? record.updatedAt).toISOString();
  const row = { header: record.header, family: record.family, updatedAt, title, cwd };
  const reading = planNextReading(store.archive, row, reader, read, record.source?.version, { sourceText });
  return plannedAs(store, { row, basis, reading, artifacts: read.artifacts }, false);
}

/** Only reads. A failure is a result, so that one bad file never stops the rest. */
export async function planJob(workspace: Workspace, { id, found }: SyncJob): Promise<JobOutcome> {
  try {
    return await (found
      ? planLive(workspace, id, requireAgent(found.agent), found)
      : planArchived(workspace.store, id));
  } catch (error) {
    return { kind: "failed", reason: messageOf(error) };
  }
}

/** Roughly the memory that it holds, in bytes. */
export function memoryOf(planned: JobOutcome): number {
  if (!("plan" in planned)) return 0;
  const { source, reading, artifacts } = planned.plan;
  const pieces = [
    ...(source?.source.blocks.values() ?? []),
    ...(reading?.blocks.map(({ data }) => data) ?? []),
    ...(reading?.index.entries.map(({ text }) => text) ?? []),
    ...artifacts.values(),
  ];
  return pieces.reduce((sum, { length }) => sum + length, 4096);
}
