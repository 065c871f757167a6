// A plan holds the slow work of saving a session. It is made without a lock, on any thread, and committed later.
import { digestOf, eventOf, firstHead, isTombstone, lineOf, nextHead } from "../log/chain.ts";
import { sha256 } from "../log/ids.ts";
import { artifactsOf } from "../log/parts.ts";
import type { Damage, Reading } from "../log/reading.ts";
import type { Artifacts, Event } from "../log/types.ts";
import type { Reader } from "../sessions/readers.ts";
import type { ArchiveDatabase } from "../store/archive.ts";
import { asReferences } from "../store/artifact-references.ts";
import { packLines } from "../store/event-blocks.ts";
import type { IndexUpdate } from "../store/search-index.ts";
import type { EventBlock, NewSession, ReadingInfo, SourceSave, StoredRestart } from "../store/store.ts";
import { additionsTo } from "./reading-diff.ts";
import { indexUpdate } from "./search/entries.ts";
import type { SourceText } from "./source-text.ts";

export type SourcePlan = Omit<SourceSave, "session">;

export interface ReadingPlan {
  /** Its source's version and fingerprint are known only at the commit. */
  info: Omit<ReadingInfo, "sourceVersion" | "fingerprint">;
  blocks: EventBlock[];
  index: IndexUpdate;
  referringArtifacts?: Artifacts;
}

export interface SavePlan {
  row: NewSession;
  /** The value of `planBasis` when the plan was made. The plan is outdated once that changes. */
  basis: string;
  source?: SourcePlan;
  reading?: ReadingPlan;
  /** Exact lines that follow the journal's. */
  journal?: string[];
  artifacts: Artifacts;
}

export interface ReadingDetails {
  artifacts: Artifacts;
  readerVersion: number;
  damage?: Damage[];
  bookkeeping?: Record<string, number>;
  storedRestart?: StoredRestart;
  /** Lets the stored lines refer to the source in place of repeating it. */
  sourceText?: SourceText;
}

/** Where the lines of a reading go: after those of `onto`, or into a new reading that follows `newest`. */
export interface ReadingTarget {
  newest: ReadingInfo | undefined;
  onto?: ReadingInfo;
}

export const storedEvents = (archive: ArchiveDatabase, id: string, reading: ReadingInfo | undefined): Event[] =>
  reading ? archive.lines(id, reading.number).map(eventOf) : [];

export function planReading(
  row: NewSession,
  { newest, onto }: ReadingTarget,
  { artifacts, readerVersion, damage = [], bookkeeping = {}, storedRestart, sourceText }: ReadingDetails,
  events: Event[],
  exactLines?: string[],
): ReadingPlan {
  const number = onto?.number ?? (newest?.number ?? 0) + 1;
  const before = onto?.count ?? 0;
  let head = onto?.head ?? firstHead(row.header);
  const referringArtifacts: Artifacts = new Map();
  // Line by line, so that a large session is not in memory a second time.
  function* lines(): Generator<string> {
    for (const [index, event] of events.entries()) {
      sourceText?.seek(event);
      for (const { sha256: hash = "" } of artifacts.size > 0 ? artifactsOf(event) : []) {
        const bytes = referringArtifacts.has(hash) ? undefined : artifacts.get(hash);
        const references = bytes && sourceText && asReferences(bytes, sourceText.matcher);
        if (references) referringArtifacts.set(hash, references);
      }
      yield exactLines?.[index] ?? lineOf(event);
    }
  }
  const blocks = packLines(lines(), before + 1, {
    matcher: sourceText?.matcher,
    encoded: (line, bytes) => (head = nextHead(head, isTombstone(line) ? digestOf(line) : sha256(bytes))),
  });
  return {
    info: { number, readerVersion, count: before + events.length, head, damage, bookkeeping, restart: storedRestart },
    blocks,
    referringArtifacts,
    index: indexUpdate(number, events, (hash) => artifacts.get(hash), row.cwd),
  };
}

/** Extends the newest reading if that is of the same source and reader, and starts a new one otherwise. */
export function planNextReading(
  archive: ArchiveDatabase,
  row: NewSession,
  { readerVersion }: Reader,
  read: Reading,
  sameSourceAs: number | undefined,
  ofSource: Pick<ReadingDetails, "storedRestart" | "sourceText"> = {},
): ReadingPlan {
  const { id } = row.header;
  const facts = { ...read, readerVersion, ...ofSource };
  const newest = archive.readings(id).at(-1);
  const mayExtend = newest && newest.sourceVersion === sameSourceAs && newest.readerVersion === readerVersion;
  const additions = mayExtend && additionsTo(storedEvents(archive, id, newest), read.events);
  return additions
    ? planReading(row, { newest, onto: newest }, facts, additions)
    : planReading(row, { newest }, facts, read.events);
}
