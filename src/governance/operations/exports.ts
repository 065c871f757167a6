import { historyOf } from "../../context/history.ts";
import { eventOf, extendHead, firstHead } from "../../log/chain.ts";
import type { Artifacts } from "../../log/types.ts";
import { type NewSession, newSessionRow } from "../../store/store.ts";
import type { OutputOf } from "../contract/operations.ts";
import { attachmentsOf, isDueForDiscard } from "../engine/attachments.ts";
import { type CallContext, type Handlers, KIND } from "../engine/call.ts";
import { scan } from "../engine/indexes.ts";
import { jsonBytes } from "../engine/page-size.ts";
import { visibilityFor, channelRestricted, journalLines, showsEverything } from "../engine/views.ts";
import { refusal } from "../errors.ts";
import type { SessionRecord } from "../model/session.ts";
import { frameworkKey } from "./messages.ts";
import { keyedRecord, readableRecord } from "./read-events.ts";

interface SessionContents {
  row: NewSession;
  journal: string[];
  artifacts: Artifacts;
}

/** Counts the bytes that one answer gathers, and refuses as soon as they pass the limit. */
export function exportCounter({ rules }: CallContext): (bytes: number) => void {
  let total = 0;
  return (bytes) => {
    total += bytes;
    if (total <= rules.limits.exportBytes) return;
    const remedy =
      "Read it in pages with `readEvents`, `readRecords` and `getArtifact`, or raise `limits.exportBytes`.";
    throw refusal("too_large", `This export holds more than ${rules.limits.exportBytes} bytes.`, remedy);
  };
}

async function contentsOf(
  call: CallContext,
  record: SessionRecord,
  count = exportCounter(call),
): Promise<SessionContents> {
  const row = { ...newSessionRow(record.id, "governed", record.createdAt), updatedAt: record.lastActivityAt };
  const whole: SessionContents = { row, journal: [], artifacts: new Map() };
  for await (const line of journalLines(call, record)) {
    count(Buffer.byteLength(line));
    whole.journal.push(line);
  }
  for await (const [hash, attachment] of attachmentsOf(call, record.id)) {
    const bytes = isDueForDiscard(call, record, attachment) ? undefined : await call.store.artifact(hash, record.id);
    count(bytes?.length ?? 0);
    if (bytes) whole.artifacts.set(hash, bytes);
  }
  return whole;
}

export async function exportOf(
  call: CallContext,
  record: SessionRecord,
  count = exportCounter(call),
): Promise<OutputOf<"exportSession">> {
  const { row, journal: lines, artifacts } = await contentsOf(call, record, count);
  const records = [];
  for await (const stored of scan(call.store, KIND.framework, { prefix: frameworkKey(record.id, "") })) {
    count(jsonBytes(stored.value));
    records.push(keyedRecord(record.id, stored));
  }
  const encoded = [...artifacts].map(([hash, bytes]) => [hash, Buffer.from(bytes).toString("base64")] as const);
  const { header } = row;
  return { header, lines, head: extendHead(firstHead(header), lines), artifacts: Object.fromEntries(encoded), records };
}

/** A journal leaves whole or not at all: a part of it would not match its head. */
async function exportable(call: CallContext, session: string): Promise<SessionRecord> {
  const record = await readableRecord(call, session);
  if (!showsEverything(visibilityFor(call, record), record)) throw channelRestricted("journal");
  return record;
}

export const exportHandlers: Handlers<"exportSession" | "exportTranscript" | "exportBundle"> = {
  exportSession: async (call, { session }) => exportOf(call, await exportable(call, session)),

  async exportTranscript(call, { session }) {
    const { row, journal, artifacts } = await contentsOf(call, await exportable(call, session));
    const { transcriptOf } = await import("../../client/transcript.ts");
    return transcriptOf(row.header, journal.map(eventOf), artifacts);
  },

  async exportBundle(call, { session }) {
    const whole = await contentsOf(call, await exportable(call, session));
    const [{ writeBundle }, { writeMarkdown }] = await Promise.all([
      import("../../formats/documents/bundle/write.ts"),
      import("../../formats/documents/markdown/write.ts"),
    ]);
    const { header, updatedAt } = whole.row;
    const events = whole.journal.map(eventOf);
    const { branch } = historyOf(session, header.agent, events);
    const info = { ...header, title: "A governed session", cwd: null, updatedAt };
    const document = { info, events, branch, copies: new Set<string>(), earlier: [], artifacts: whole.artifacts };
    const transcript = writeMarkdown(document, { titleOf: () => "Carryon", artifactFolder: "artifacts" });
    const reading = { lines: [], readerVersion: 0, damage: [], bookkeeping: {} };
    const bundle = { redacted: false, sessions: [{ ...whole, reading, sources: [] }] };
    return { base64: Buffer.concat(await writeBundle(bundle, transcript, new Date(call.now()))).toString("base64") };
  },
};
