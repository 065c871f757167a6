import type { JsonObject } from "../../../log/json.ts";
import type { ReadingBuilder } from "../../../log/reading.ts";
import type { SourceFile } from "../../../log/source.ts";
import type { EventBody, EventOf } from "../../../log/types.ts";
import type { Subagents } from "./subagents.ts";
import type { ClaudeThread, ConversationStep } from "./thread.ts";

/** What is remembered of a record, for the records that name it later. */
export interface SeenRecord {
  thread: ClaudeThread;
  step: ConversationStep;
  parent: SeenRecord | undefined;
  isMessage: boolean;
  /**
   * Set for the notice that precedes local commands. Version 1.0 names it as the parent of every later command too, so
   * once it is `used`, a link to it is ignored.
   */
  caveat?: "fresh" | "used";
  /** A short description, which tells a repeated record from a different one with the same uuid. */
  outline: string;
  /** The range of the reading's events that it gave. */
  from: number;
  to: number;
}

export interface SeenCall {
  name: string;
  result?: EventOf<"tool-result">;
}

/** What the files of one session share while they are read. */
export interface SessionState {
  reading: ReadingBuilder;
  records: Map<string, SeenRecord>;
  calls: Map<string, SeenCall>;
  hostedCalls: Map<string, EventOf<"hosted-tool">>;
  subagents: Subagents;
  /** See prompt-queue.ts. */
  queue: { readOperation(context: RecordContext): void; claim(prompt: unknown): boolean; readonly isIdle: boolean };
  /** By the uuid of the last record before each. */
  compactions: Map<string, EventOf<"compaction">>;
  /** The files of `tool-results` folders, by name. */
  outputs: Map<string, SourceFile>;
}

/** One record, with the means to turn it into events. */
export class RecordContext {
  readonly session: SessionState;
  readonly thread: ClaudeThread;
  readonly record: JsonObject;
  readonly key: string;

  constructor(session: SessionState, thread: ClaudeThread, record: JsonObject, key: string) {
    this.session = session;
    this.thread = thread;
    this.record = record;
    this.key = key;
  }

  get reading(): ReadingBuilder {
    return this.session.reading;
  }

  add<Body extends EventBody>(body: Body): EventOf<Body["type"]> {
    return this.thread.add(this.key, this.record.timestamp, body);
  }

  unknown(kind: string, value: unknown = this.record): void {
    this.thread.appendUnknown(`${this.key}/unknown`, this.record.timestamp, kind, value);
  }
}
