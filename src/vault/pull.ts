import { sync } from "../archive/sync/sync.ts";
import { inParallel } from "../io/in-parallel.ts";
import { CarryonError, messageOf } from "../log/errors.ts";
import { addTo } from "../log/lists.ts";
import { liveSessions } from "../sessions/catalogue.ts";
import { type Reader, readerFor } from "../sessions/readers.ts";
import type { ReceivedUpdate } from "./assemble.ts";
import { erasedTags, generations, receiveErasures } from "./erasures.ts";
import { numberOf, sessionTag, tagOf } from "./layout.ts";
import { recordMissing, refreshListing } from "./listing.ts";
import { type Merged, mergeSession } from "./merge-session.ts";
import { type UpdateOpener, updateOpener } from "./open-updates.ts";
import { emptyReport, type TransferProblem, refused, type TransferReport, type Vault } from "./vault.ts";

/** Sessions share a transaction up to this size. About twice as much is downloaded ahead. */
const BATCH_BYTES = 8e6;
const MAX_AHEAD = 8;
/** These stop the whole pull. Any other failure is one session's. */
const FATAL = new Set(["archive_busy", "disk_full", "io_error", "read_only", "permission_denied"]);

export type Progress = (done: number, total: number) => void;

interface Download {
  tag: string;
  bytes: number;
  /** Resolves once they are decrypted. */
  updates: Promise<ReceivedUpdate[]>;
}

interface Opened {
  tag: string;
  updates: ReceivedUpdate[];
}

/** Prevents an unhandled rejection. The failure is still thrown where the promise is awaited. */
function awaitedLater<Result>(promise: Promise<Result>): Promise<Result> {
  promise.catch(() => {});
  return promise;
}

/** One run of downloading and merging. */
class Merger {
  readonly #vault: Vault;
  readonly #report: TransferReport;
  readonly #live: Set<string>;
  readonly #readers = new Map<string, Reader | undefined>();
  readonly #changed = new Set<string>();

  constructor(vault: Vault, report: TransferReport) {
    this.#vault = vault;
    this.#report = report;
    this.#live = new Set(liveSessions(vault.workspace.machine).keys());
  }

  /** Returns the updates that wait for others, by tag. */
  async run(wanted: Map<string, string[]>, progress?: Progress): Promise<Map<string, ReceivedUpdate[]>> {
    const opener = updateOpener(this.#vault.key, [...wanted.values()].flat().length);
    const waiting = new Map<string, ReceivedUpdate[]>();
    const merge = async (batch: Download[]): Promise<void> =>
      this.#merge(await Promise.all(batch.map(async ({ tag, updates }) => ({ tag, updates: await updates }))), waiting);
    try {
      // Each batch is merged while the next one is decrypted.
      let previous: Download[] = [];
      for await (const batch of this.#batches([...wanted], opener, progress)) {
        await merge(previous);
        previous = batch;
      }
      await merge(previous);
      return waiting;
    } finally {
      await opener.close();
    }
  }

  async *#batches(queue: [string, string[]][], opener: UpdateOpener, progress?: Progress): AsyncGenerator<Download[]> {
    const ahead: Promise<Download>[] = [];
    let batch: Download[] = [];
    let [batchBytes, recentBytes] = [0, BATCH_BYTES];
    for (let next = 0, done = 1; done <= queue.length; done++) {
      for (let item; ahead.length < Math.min(MAX_AHEAD, BATCH_BYTES / recentBytes) && (item = queue[next]); next++) {
        ahead.push(awaitedLater(this.#download(...item, opener)));
      }
      const download = await (ahead.shift() as Promise<Download>);
      batch.push(download);
      batchBytes += download.bytes + 4096;
      recentBytes = Math.max(download.bytes, recentBytes / 2, 1);
      progress?.(done, queue.length);
      if (batchBytes < BATCH_BYTES && done < queue.length) continue;
      yield batch;
      [batch, batchBytes] = [[], 0];
    }
  }

  async #download(tag: string, names: string[], opener: UpdateOpener): Promise<Download> {
    const open = async (name: string, bytes: Uint8Array): Promise<ReceivedUpdate[]> => {
      const update = await opener.open(name, bytes);
      if (!update) this.#note(refused(name));
      for (const { format } of update?.manifest.sources ?? []) this.#readers.set(format, await readerFor(format));
      return update ? [{ ...update, name }] : [];
    };
    const opening: Promise<ReceivedUpdate[]>[] = [];
    const missing: string[] = [];
    let size = 0;
    await inParallel(names, async (name) => {
      const bytes = await this.#vault.storage.get(name);
      if (!bytes) return void missing.push(name);
      size += bytes.length;
      opening.push(awaitedLater(open(name, bytes)));
    });
    recordMissing(this.#vault, missing);
    this.#report.bytes += size;
    const updates = Promise.all(opening).then((all) => all.flat().sort((a, b) => numberOf(a.name) - numberOf(b.name)));
    return { tag, bytes: size, updates: awaitedLater(updates) };
  }

  #note(problem: TransferProblem): void {
    if (!this.#report.problems.some(({ name }) => name === problem.name)) this.#report.problems.push(problem);
  }

  #merge(batch: Opened[], waiting: Map<string, ReceivedUpdate[]>): void {
    if (batch.length === 0) return;
    const surroundings = { live: this.#live, readers: this.#readers };
    let results: Merged[];
    try {
      results = this.#vault.archive.transaction(() =>
        batch.map(({ updates }) => mergeSession(this.#vault, updates, surroundings)),
      );
    } catch (error) {
      if (error instanceof CarryonError && FATAL.has(error.code)) throw error;
      if (batch.length > 1) return batch.forEach((download) => this.#merge([download], waiting));
      const name = batch[0]?.updates[0]?.manifest.session.header.id ?? "";
      // A parser's message would quote the session.
      const cause = error instanceof SyntaxError ? "it is damaged in the archive." : messageOf(error);
      return this.#note({ kind: "failed", name, message: `Session ${name} could not be pulled: ${cause}` });
    }
    for (const [index, result] of results.entries()) {
      for (const id of result.changed) this.#changed.add(id);
      // Only their names and sessions are needed later.
      const stubs = result.waiting.map((update) => ({ ...update, parts: [], parsed: undefined }));
      if (stubs.length > 0) waiting.set(batch[index]?.tag ?? "", stubs);
    }
    this.#report.sessions = this.#changed.size;
  }
}

/** Merges the objects that are listed, or only those whose name passes `isWanted`. */
export async function mergeListed(
  vault: Vault,
  report: TransferReport,
  { isWanted = () => true, progress }: { isWanted?: (name: string) => boolean; progress?: Progress } = {},
): Promise<void> {
  const erased = erasedTags(vault);
  const all = new Map<string, string[]>();
  const wanted = new Map<string, string[]>();
  for (const [name, { status }] of vault.archive.vaults.objects(vault.id)) {
    addTo(all, tagOf(name), name);
    if (status === "listed" && !erased.has(tagOf(name)) && isWanted(name)) addTo(wanted, tagOf(name), name);
  }
  if (wanted.size === 0) return;
  // What the agents here wrote must be in the archive first, to be told from what came from elsewhere.
  await sync(vault.workspace, { progress });
  const merger = new Merger(vault, report);
  const waiting = await merger.run(wanted, progress);

  // The archive may have moved on from the state that an update builds on. The session's older objects rebuild it.
  const retries = [...waiting.keys()].filter((tag) => all.get(tag)?.length !== wanted.get(tag)?.length);
  for (const tag of retries) waiting.delete(tag);
  const still = await merger.run(new Map(retries.map((tag) => [tag, all.get(tag) ?? []])));
  const objects = vault.archive.vaults.objects(vault.id);
  const updates = [...waiting.values(), ...still.values()]
    .flat()
    .filter(({ name }) => objects.get(name)?.status === "listed");
  for (const { name, manifest } of updates) {
    const message = `${name}, of session ${manifest.session.header.id} on ${manifest.machine}, builds on an object that has not arrived.`;
    report.problems.push({ kind: "incomplete", name, message });
  }
}

export interface PullOptions {
  progress?: Progress;
  /** Only these sessions, and all of their objects again: for sessions that the archive has lost. */
  again?: string[];
}

/** Brings the vault's news into the archive. It writes to no agent's store, and not to the vault. */
export async function pull(vault: Vault, { progress, again }: PullOptions = {}): Promise<TransferReport> {
  const { archive } = vault;
  const report = emptyReport();
  const { hasNews } = await receiveErasures(vault, report);
  await refreshListing(vault, hasNews || again !== undefined, report);
  const current = generations(archive);
  const tags = new Set(again?.map((id) => sessionTag(vault.key, id, current.get(id) ?? 0)));
  const isWanted = (name: string): boolean => again === undefined || tags.has(tagOf(name));
  if (again) {
    const names = [...archive.vaults.objects(vault.id).keys()].filter(isWanted);
    archive.transaction(() => archive.vaults.setObjects(vault.id, names, { status: "listed" }));
  }
  await mergeListed(vault, report, { isWanted, progress });
  return report;
}
