import { type JsonRecord, jsonRecords } from "../../../io/json-lines.ts";
import { asObject, asString, isObject, type JsonObject } from "../../../log/json.ts";
import type { ReadingBuilder, Summary } from "../../../log/reading.ts";
import type { Source } from "../../../log/source.ts";
import { oneLine, textPart } from "../../../log/text.ts";
import type { Event, EventBody, Part } from "../../../log/types.ts";
import { fileNameOf } from "../common/file-store.ts";
import { userMessage } from "../common/reader-parts.ts";
import { keptBy, type RecordNode, RecordTree } from "../common/record-tree.ts";
import { spilledOutputs } from "../common/spills.ts";
import { Thread } from "../common/thread.ts";
import { WRITTEN_BY } from "./format.ts";
import { type EventSink, MessageReader } from "./messages.ts";
import { recordedMode } from "./permissions.ts";
import { Summarizer } from "./summary.ts";

// `custom` is an extension's own state, which no model sees.
const BOOKKEEPING = new Set(["session", "model_change", "thinking_level_change", "usage", "label", "custom"]);

function bodyOf(event: Event): EventBody {
  const { id: _id, seq: _seq, at: _at, parent: _parent, ...body } = event;
  return body;
}

/** What an event becomes when a context edit gives it these parts, or none. */
function edited(event: Event, parts: Part[] | undefined): EventBody {
  if (parts && (event.type === "message" || event.type === "tool-result")) {
    return { ...bodyOf(event), parts } as EventBody;
  }
  return userMessage([textPart("Pi took this out of its model's context.")], "notice");
}

class SessionReader {
  readonly summarizer = new Summarizer();
  readonly #tree: RecordTree;
  readonly #reading: ReadingBuilder;
  readonly #messages: MessageReader;
  /** The revisions that now stand for each edited entry. */
  readonly #revised = new Map<RecordNode, Event[]>();
  /** For each context edit: the entry that it edits, and what that entry's events became. */
  readonly #edits = new Map<RecordNode, { target: RecordNode; revisions: Event[] }>();

  constructor(source: Source, reading: ReadingBuilder) {
    this.#reading = reading;
    this.#tree = new RecordTree(new Thread(reading));
    this.#messages = new MessageReader(reading, spilledOutputs(source.files.slice(1), reading));
  }

  read({ value: record, index }: JsonRecord): void {
    this.summarizer.see(record);
    const id = asString(record.id);
    const key = id !== undefined && this.summarizer.hasLastingIds ? id : `@${index}`;
    const time = record.timestamp;
    const type = asString(record.type) ?? "untyped";
    const entry = this.#tree.addRecord(id ?? index, record.parentId);
    const add = (body: EventBody): Event => this.#tree.addEvent(entry, key, time, body);
    const sink = { key, time, add, verbatim: record.writtenBy === WRITTEN_BY };

    if (type === "message" && isObject(record.message)) this.#messages.read(record.message, sink);
    else if (type === "custom_message") this.#messages.read({ ...record, role: "custom" }, sink);
    else if (type === "branch_summary") this.#messages.read({ ...record, role: "branchSummary" }, sink);
    else if (type === "compaction") this.#compaction(record, entry, sink);
    else if (type === "context_edit") this.#contextEdit(record, entry, sink);
    else if (type === "session_info") {
      this.#reading.add(key, time, { type: "update", title: oneLine(asString(record.name) ?? "") || undefined });
    } else if (BOOKKEEPING.has(type)) this.#reading.bookkeeping(type);
    else this.#reading.unknown(key, time, type, record);
  }

  finish(): void {
    this.#tree.finish();
    // Pi's edit applies to one branch, but a revision applies to all. So undo the edits on abandoned branches.
    const live = new Map<RecordNode, Event[]>();
    for (let entry = this.#tree.last; entry; entry = entry.parent) {
      const edit = this.#edits.get(entry);
      if (edit && !live.has(edit.target)) live.set(edit.target, edit.revisions);
    }
    for (const [target, revisions] of this.#revised) {
      const wanted = live.get(target) ?? target.events;
      if (wanted === revisions) continue;
      for (const event of wanted) {
        const supersedes = event.supersedes ?? event.id;
        this.#reading.add(`${event.id}/again`, undefined, { ...bodyOf(event), supersedes });
      }
    }
  }

  #compaction(record: JsonObject, entry: RecordNode, sink: EventSink): void {
    const firstKept = this.#tree.get(record.firstKeptEntryId ?? record.firstKeptEntryIndex);
    sink.add({ type: "compaction", summary: asString(record.summary), replaced: [], kept: keptBy(entry, firstKept) });
    if (!isObject(record.systemMessage)) return;
    for (const change of this.#messages.system.replace(record.systemMessage)) sink.add(change);
  }

  #contextEdit(record: JsonObject, entry: RecordNode, sink: EventSink): void {
    const target = this.#tree.get(record.targetId);
    const events = target?.events.filter(({ type }) => type === "message" || type === "tool-result") ?? [];
    if (!target || events.length === 0) return this.#reading.bookkeeping("context_edit");
    const parts = record.replacement === null ? undefined : this.#messages.parts(asObject(record.replacement), sink);
    const main = events.findLast((event) => event.type !== "message" || !event.injected) ?? events[0];
    const revisions = events.map((event) =>
      this.#reading.add(sink.key, sink.time, {
        ...edited(event, event === main ? parts : undefined),
        supersedes: event.id,
      }),
    );
    this.#edits.set(entry, { target, revisions });
    this.#revised.set(target, revisions);
  }
}

export function read(source: Source, reading: ReadingBuilder): Summary {
  const [file] = source.files;
  const reader = new SessionReader(source, reading);
  let header: JsonObject = {};
  for (const record of jsonRecords(file, reading.damaged)) {
    if (record.index === 0) header = record.value;
    reader.read(record);
  }
  reader.finish();
  reading.mode = recordedMode(header, reading.events);
  return reader.summarizer.summary(fileNameOf(file.path).replace(/^[^_]*_|\.jsonl$/g, ""));
}
