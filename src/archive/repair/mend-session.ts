// Puts a damaged session together again, from what is left of it, its agent's files and a vault's copy.
import { eventOf, firstHead } from "../../log/chain.ts";
import { orUndefined } from "../../log/errors.ts";
import { sha256 } from "../../log/ids.ts";
import { artifactsOf } from "../../log/parts.ts";
import type { Summary } from "../../log/reading.ts";
import type { SourceFile } from "../../log/source.ts";
import { counted, grouped } from "../../log/text.ts";
import type { Artifacts } from "../../log/types.ts";
import type { LiveSession } from "../../sessions/catalogue.ts";
import { readSource } from "../../sessions/load.ts";
import { entryWrite } from "../../sessions/project-index.ts";
import { readerFor } from "../../sessions/readers.ts";
import { scrubSource, scrubSummary } from "../../sessions/scrub.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import type { ArchiveDatabase, ArchiveStore } from "../../store/archive.ts";
import { JOURNAL } from "../../store/event-blocks.ts";
import { archivedSource } from "../../store/source-blocks.ts";
import type { ReadingInfo, SessionRecord } from "../../store/store.ts";
import { type IncomingSession, saveSessions } from "../save-sessions.ts";
import { lostArtifactWrite } from "../verify.ts";
import { type MendedChain, mendChain, readableLines, unlessDamaged } from "./mend-chain.ts";
import { mendSource, type SessionCopy } from "./mend-source.ts";

/** What could be put together of a session. */
export interface SessionRemains {
  record: SessionRecord;
  /** In the order in which they must be saved. */
  saves: IncomingSession[];
  lostArtifacts: string[];
  /** What its newest source says of it. */
  summary?: Summary;
  /** Each is a sentence about the session. */
  losses: string[];
}

export interface OtherCopies {
  live?: LiveSession;
  /** Holds what the vaults have of the session. */
  pulled?: ArchiveStore;
}

type Part = Pick<IncomingSession, "source" | "reading" | "readerVersion" | "damage" | "bookkeeping">;

const partOf = ({ lines }: MendedChain, info: Partial<ReadingInfo> = {}): Part => {
  const { readerVersion, damage, bookkeeping } = info;
  return { reading: { lines }, readerVersion, damage, bookkeeping };
};

/** Reads only. */
class RemainsFinder {
  readonly #workspace: Workspace;
  readonly #archive: ArchiveDatabase;
  readonly #record: SessionRecord;
  readonly #id: string;
  readonly #others: OtherCopies;
  readonly #copies: SessionCopy[];
  readonly #readings: ReadingInfo[];
  readonly #artifacts: Artifacts = new Map();
  readonly #named = new Set<string>();
  readonly #losses: string[] = [];
  #files: SourceFile[] | undefined;
  #summary: Summary | undefined;

  constructor(workspace: Workspace, record: SessionRecord, others: OtherCopies) {
    this.#workspace = workspace;
    this.#archive = workspace.store.archive;
    this.#record = record;
    this.#id = record.header.id;
    this.#others = others;
    this.#readings = unlessDamaged(() => this.#archive.readings(this.#id)) ?? [];
    const [archive, original] = [others.pulled?.archive, record.divergedFrom ?? this.#id];
    // Each machine has its own id for a continuation, so any of them may be this one.
    this.#copies = archive?.session(original)
      ? [original, ...archive.divergedCopies(original)].map((id) => ({ archive, id }))
      : [];
  }

  async find(): Promise<SessionRemains> {
    const record = this.#record;
    const versions = this.#archive.sourceVersions(this.#id);
    const parts = this.#readingsWithoutSource(versions.length > 0);
    for (const version of versions) parts.push(...(await this.#version(version, versions.length)));
    const journal = this.#chain(JOURNAL, { count: record.version, head: record.head });
    this.#accept(journal, "its notes, moves and recorded turns");
    const lostArtifacts = [...this.#named].filter((hash) => !this.#findArtifact(hash));
    if (lostArtifacts.length > 0) this.#losses.push(`Lost ${counted(lostArtifacts.length, "image or attached file")}.`);
    const common = { row: record, artifacts: this.#artifacts };
    const saves = [...parts.map((part) => ({ ...part, ...common })), { ...common, journal: journal.lines }];
    return { record, saves, lostArtifacts, summary: this.#summary, losses: this.#losses };
  }

  #chain(chain: number, expected?: Pick<ReadingInfo, "count" | "head">): MendedChain {
    const own = readableLines(this.#archive, this.#id, chain);
    const copies = this.#copies.flatMap(({ archive, id }) =>
      (chain === JOURNAL ? [JOURNAL] : archive.readings(id).map(({ number }) => number)).map((number) =>
        readableLines(archive, id, number),
      ),
    );
    const { count = [...own.keys()].at(-1) ?? 0, head = "" } = expected ?? {};
    const at = this.#workspace.machine.now().toISOString();
    const mended = mendChain(own, copies, { start: firstHead(this.#record.header), count, head }, at);
    // With no head there is nothing that it could fail to match.
    return head === "" && mended.lost === 0 ? { ...mended, isExact: true } : mended;
  }

  #accept({ lines, isExact, lost }: MendedChain, what: string): void {
    if (lost > 0) this.#losses.push(`Lost ${counted(lost, "event")} of ${what}.`);
    else if (!isExact) this.#losses.push(`An event of ${what} may have been changed. It was kept as it is.`);
    for (const line of lines)
      for (const part of artifactsOf(eventOf(line))) if (part.sha256) this.#named.add(part.sha256);
  }

  #readingsWithoutSource(hasSource: boolean): Part[] {
    const parts: Part[] = [];
    const last = this.#readings.at(-1)?.number ?? 0;
    const hasBlocks = (chain: number): boolean => !!unlessDamaged(() => this.#archive.block(this.#id, chain, 1));
    for (let number = 1; number <= last || (!hasSource && hasBlocks(number)); number++) {
      const info = this.#readings.find((reading) => reading.number === number);
      if (info ? info.sourceVersion > 0 : hasSource) continue;
      const mended = this.#chain(number, info);
      this.#accept(mended, "its conversation");
      if (mended.lines.length > 0) parts.push(partOf(mended, info));
    }
    return parts;
  }

  async #version(version: number, versions: number): Promise<Part[]> {
    const stored = unlessDamaged(() => this.#archive.sourceFiles(this.#id, version));
    const own = { archive: this.#archive, id: this.#id };
    const mended = stored && mendSource(stored, [own, ...this.#copies], () => this.#otherFiles());
    const info = this.#readings.findLast(({ sourceVersion }) => sourceVersion === version);
    const chain = info && this.#chain(info.number, info);
    // A move saves a source without reading it, so the reading may be behind.
    const reading = chain?.isExact && (!stored || stored.fingerprint === info?.fingerprint) ? chain : undefined;
    if (reading) this.#accept(reading, "its conversation");
    const files = versions > 1 ? `version ${version} of its agent's files` : "its agent's files";
    const isWhole = mended?.lostBytes === 0;
    // A session is shown from its source where it has one, so a source with a gap must not hide a whole reading.
    if (!stored || !mended || mended.lostBytes === mended.totalBytes || (!isWhole && reading && versions === 1)) {
      const left = reading ?? (chain?.lines.length ? chain : undefined);
      if (left && !reading) this.#accept(left, "its conversation");
      // The sync that ends a repair archives the agent's present files.
      const isReplaced = !stored && version === versions && this.#others.live;
      const rest = left
        ? ", so it cannot be restored. It can still be read and continued."
        : ", and the conversation in them.";
      if (!isReplaced) this.#losses.push(`Lost ${files}${rest}`);
      return left && !isReplaced ? [partOf(left, info)] : [];
    }
    const { source, lostBytes, totalBytes } = mended;
    if (!isWhole) this.#losses.push(`Lost ${grouped(lostBytes)} of the ${grouped(totalBytes)} bytes of ${files}.`);
    const { path, fingerprint, altered } = stored;
    const part = {
      source: { source, path, altered, fingerprint: isWhole ? fingerprint : `${fingerprint} incomplete` },
    };
    // Read even if its events are whole, for the artifacts in it.
    const reader = await readerFor(source.format);
    const read = reader && orUndefined(() => readSource(reader, source));
    this.#summary = read?.summary;
    for (const [hash, bytes] of read?.artifacts ?? []) this.#artifacts.set(hash, bytes);
    if (reading) return [{ ...part, ...partOf(reading, info) }];
    if (!read) return [part];
    const { events, damage, bookkeeping } = read;
    return [{ ...part, reading: { events }, readerVersion: reader.readerVersion, damage, bookkeeping }];
  }

  #otherFiles(): SourceFile[] {
    const { live, pulled } = this.#others;
    const forgotten = this.#archive.forgetting.current();
    this.#files ??= [
      live && orUndefined(() => scrubSource(forgotten, live.agent.open(live, this.#workspace.machine)).source),
      ...this.#copies.map(({ id }) => pulled && archivedSource(pulled, id)),
    ].flatMap((source) => source?.files ?? []);
    return this.#files;
  }

  #findArtifact(hash: string): boolean {
    for (const archive of this.#artifacts.has(hash) ? [] : [this.#archive, this.#others.pulled?.archive]) {
      const bytes = unlessDamaged(() => archive?.artifact(hash));
      if (bytes && sha256(bytes) === hash) this.#artifacts.set(hash, bytes);
    }
    return this.#artifacts.has(hash);
  }
}

export const findRemains = (
  workspace: Workspace,
  record: SessionRecord,
  others: OtherCopies,
): Promise<SessionRemains> => new RemainsFinder(workspace, record, others).find();

/** Replaces the session with its remains. */
export async function saveRemains(store: ArchiveStore, remains: SessionRemains): Promise<void> {
  const { archive } = store;
  const { record, saves, lostArtifacts, summary, losses } = remains;
  const { id } = record.header;
  const isEmpty =
    losses.length > 0 && saves.every(({ source, reading, journal }) => !source && !reading && !journal?.length);
  archive.transaction(() => {
    // If a vault is out of reach now, the next pull brings what it has.
    if (losses.length > 0) archive.vaults.relist(record.divergedFrom ?? id);
    if (isEmpty) archive.deleteSession(id);
    else archive.emptySession(id);
  });
  if (isEmpty) return;
  for (const save of saves) await saveSessions(store, [save]);
  archive.transaction(() => {
    archive.setOrigin(id, record);
    if (summary && record.header.createdAt === "") {
      archive.replaceHeader({ ...record.header, createdAt: summary.createdAt ?? "" });
      archive.updateListing(id, scrubSummary(archive.forgetting.current(), { title: summary.title, cwd: summary.cwd }));
    }
    archive.addArtifacts(id, saves[0]?.artifacts ?? new Map());
  });
  // The project's entry counts the journal's events, and is made again.
  const state = [entryWrite(id, undefined), ...lostArtifacts.map((hash) => lostArtifactWrite(id, hash))];
  await store.append({ session: id, events: [], state });
}
