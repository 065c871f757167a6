import { eventOf, extendHead, firstHead } from "../log/chain.ts";
import { CarryonError, messageOf } from "../log/errors.ts";
import { sha256 } from "../log/ids.ts";
import { artifactsOf } from "../log/parts.ts";
import type { ArchiveDatabase } from "../store/archive.ts";
import { decompress } from "../store/compression.ts";
import { isDamage } from "../store/errors.ts";
import { JOURNAL, unpackLines } from "../store/event-blocks.ts";
import type { StateWrite } from "../store/store.ts";

export interface VerifyProblem {
  /** Absent for damage to the database as a whole. */
  session?: string;
  kind: "database" | "chain" | "artifact" | "source";
  message: string;
}

export interface VerifyReport {
  ok: boolean;
  problems: VerifyProblem[];
  /** The number checked. */
  sessions: number;
  /** When one session is checked: its chains' heads, for the user to keep elsewhere. */
  heads?: ChainHead[];
  /** A `forget` was interrupted before it had erased all. */
  unfinishedErasure?: true;
}

export interface ChainHead {
  /** 0 is the journal; the others are the readings. */
  chain: number;
  count: number;
  head: string;
}

/** What a check found, or why it could not finish. */
function collectFaults(what: string, check: () => Iterable<string>): string[] {
  const faults: string[] = [];
  try {
    for (const fault of check()) faults.push(fault);
  } catch (error) {
    if (error instanceof CarryonError && error.code === "archive_busy") throw error;
    // A parser's message would quote the session, and the store's would only say that there is damage.
    faults.push(`${what} cannot be read${isDamage(error) ? "" : ` (${messageOf(error)})`}`);
  }
  return faults;
}

const nameOf = (chain: number): string => (chain === JOURNAL ? "the journal" : `reading ${chain}`);

function* chainFaults(
  archive: ArchiveDatabase,
  id: string,
  start: string,
  expected: ChainHead,
  named: Map<string, string>,
): Generator<string, void, void> {
  const name = nameOf(expected.chain);
  const tombstones: string[] = [];
  const listed = new Set<string>();
  let head = start;
  let count = 0;
  for (let block; (block = archive.block(id, expected.chain, count + 1)); ) {
    const lines = unpackLines(block.data);
    if (block.firstSeq !== count + 1 || lines.length !== block.count) {
      return yield `${name} lacks events, or has them out of place, after event number ${count}`;
    }
    head = extendHead(head, lines);
    count += lines.length;
    for (const event of lines.map(eventOf)) {
      if (event.type === "erased") tombstones.push(event.id);
      if (event.type === "erasure") for (const erased of event.events) listed.add(erased);
      for (const { sha256: hash } of artifactsOf(event)) if (hash) named.set(hash, event.id);
    }
  }
  if (count !== expected.count) yield `${name} has ${count} events, not ${expected.count}`;
  else if (head !== expected.head) yield `${name} does not match its head: an event or the header was changed`;
  for (const event of tombstones) {
    if (!listed.has(event)) yield `event ${event} of ${name} was erased, and no erasure lists it`;
  }
}

export function sourceFaults(archive: ArchiveDatabase, id: string, version: number): string[] {
  return collectFaults(`version ${version} of the source`, function* () {
    const files = archive.sourceFiles(id, version)?.files;
    if (!files) yield `version ${version} of the source is missing`;
    for (const { path, size, blocks } of files ?? []) {
      const name = `${path} (version ${version})`;
      yield* collectFaults(name, function* () {
        let total = 0;
        for (const hash of blocks) {
          const data = archive.sourceBlocks(id, [hash]).get(hash);
          const bytes = data && decompress(data);
          if (!bytes || sha256(bytes) !== hash) {
            yield `${name} is ${bytes ? "changed" : "missing"} from byte ${total}`;
            return;
          }
          total += bytes.length;
        }
        if (total !== size) yield `${name} has ${total} bytes, not ${size}`;
      });
    }
  });
}

const LOST_ARTIFACT = "lost-artifact";

/** Records that a repair has reported an artifact as lost, so that it no longer counts as damage. */
export const lostArtifactWrite = (id: string, hash: string): StateWrite => ({
  kind: LOST_ARTIFACT,
  key: `${id}/${hash}`,
  value: true,
});

function artifactFaults(archive: ArchiveDatabase, hash: string, event: string | undefined): string[] {
  const name = `artifact ${hash}${event === undefined ? "" : ` of event ${event}`}`;
  return collectFaults(name, function* () {
    const bytes = archive.artifact(hash);
    if (!bytes || sha256(bytes) !== hash) yield `${name} is ${bytes ? "changed" : "missing"}`;
  });
}

function checkSession(archive: ArchiveDatabase, id: string, heads: ChainHead[]): VerifyProblem[] {
  const problems: VerifyProblem[] = [];
  const note = (kind: VerifyProblem["kind"], faults: string[]): void => {
    for (const message of faults) problems.push({ session: id, kind, message });
  };
  const check = (): string[] => {
    const record = archive.session(id);
    if (!record) return [];
    const readings = archive.readings(id).map(({ number, count, head }) => ({ chain: number, count, head }));
    const named = new Map<string, string>();
    for (const chain of [{ chain: JOURNAL, count: record.version, head: record.head }, ...readings]) {
      heads.push(chain);
      const faults = collectFaults(nameOf(chain.chain), () =>
        chainFaults(archive, id, firstHead(record.header), chain, named),
      );
      note("chain", faults);
    }
    for (const hash of new Set([...named.keys(), ...archive.artifactHashes(id)])) {
      const faults = artifactFaults(archive, hash, named.get(hash));
      const isKnown = faults.length > 0 && archive.state(LOST_ARTIFACT, `${id}/${hash}`) && !archive.artifact(hash);
      if (!isKnown) note("artifact", faults);
    }
    for (const version of archive.sourceVersions(id)) note("source", sourceFaults(archive, id, version));
    return record.header.id === id ? [] : ["its header is another session's"];
  };
  note(
    "database",
    collectFaults("its rows", () => archive.snapshot(check)),
  );
  return problems;
}

/** Checks one session, or the database and every session in it. Changes nothing. */
export function verify(
  archive: ArchiveDatabase,
  only?: string,
  progress?: (done: number, total: number) => void,
): VerifyReport {
  let ids = only === undefined ? [] : [only];
  const whole = collectFaults("the database", function* () {
    if (only !== undefined) return;
    ids = archive.sessionIds();
    yield* archive.checkIntegrity();
  });
  const heads: ChainHead[] = [];
  const problems: VerifyProblem[] = [
    ...whole.map((message) => ({ kind: "database" as const, message })),
    ...ids.flatMap((id, index) => {
      progress?.(index, ids.length);
      return checkSession(archive, id, heads);
    }),
  ];
  const { forgetting } = archive;
  const ok = problems.length === 0;
  const unfinishedErasure = (ok && (forgetting.isSweepDue() || forgetting.pendingTexts().length > 0)) || undefined;
  return { ok, problems, sessions: ids.length, heads: only === undefined ? undefined : heads, unfinishedErasure };
}
