// Both databases name their columns alike, so their rows are read here.
import { asString } from "../log/json.ts";
import type { Header } from "../log/types.ts";
import type { OutboxRow, PackedFile, ReadingInfo, SessionRecord, SourceInfo, StateRecord } from "./store.ts";

export type Columns = Record<string, unknown>;

const parsed = (column: unknown): unknown => JSON.parse(String(column));

const sourceInfoOf = (row: Columns): SourceInfo => ({
  version: Number(row.source_version),
  format: String(row.format),
  path: String(row.path),
  fingerprint: String(row.fingerprint),
  altered: Boolean(row.altered),
});

export const sourceFilesOf = (row: Columns): SourceInfo & { files: PackedFile[] } => ({
  ...sourceInfoOf(row),
  files: parsed(row.files) as PackedFile[],
});

export const sessionRecordOf = (row: Columns): SessionRecord => ({
  header: parsed(row.header) as Header,
  family: String(row.family),
  title: asString(row.title),
  name: asString(row.name),
  cwd: asString(row.cwd),
  updatedAt: String(row.updated_at),
  version: Number(row.version),
  head: String(row.head),
  source: row.source_version === null ? undefined : sourceInfoOf(row),
  machine: asString(row.machine),
  divergedFrom: asString(row.diverged_from),
});

export const readingInfoOf = (row: Columns): ReadingInfo => parsed(row.info) as ReadingInfo;

export const stateRecordOf = (row: Columns): StateRecord => ({
  kind: String(row.kind),
  key: String(row.key),
  value: parsed(row.value),
  revision: Number(row.revision),
});

/** Oldest first, whatever order the update returned them in. */
export const outboxRowsOf = (rows: Columns[]): OutboxRow[] =>
  rows
    .map((row) => ({
      id: String(row.id),
      session: String(row.session),
      topic: String(row.topic),
      payload: parsed(row.payload),
      attempts: Number(row.attempts),
    }))
    .sort((a, b) => Number(a.id) - Number(b.id));
