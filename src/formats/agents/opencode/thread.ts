import { asString, type JsonObject } from "../../../log/json.ts";
import type { ReadingBuilder } from "../../../log/reading.ts";
import type { SourceFile } from "../../../log/source.ts";
import type { ArtifactPart, EventBody, EventOf } from "../../../log/types.ts";
import { keptIds, Thread } from "../common/thread.ts";
import { createdAt } from "./records.ts";

/** What the threads of one source share. */
export interface SharedState {
  /** The name of the app that wrote it. */
  agent: string;
  reading: ReadingBuilder;
  files: Map<string, SourceFile>;
  /** The first delegation to each sub-agent. */
  delegations: Map<string, EventOf<"delegation">>;
  /** The part before which `/undo` has cut the main session. */
  revertedPart: unknown;
}

/** From a message's time, not its id: a fork renews the ids, and its copies should be known as such. */
export const messageKey = (info: JsonObject, thread = ""): string =>
  `${thread}/${createdAt(info) ?? asString(info.id)}/${asString(info.role)}`;

/** One OpenCode session, the main one or a sub-agent's, while it is being read. */
export class OpenCodeThread extends Thread {
  readonly shared: SharedState;
  /** The message from which the compaction under way keeps the history. */
  tailStart: unknown;
  /** The latest system prompt that a client added. */
  system: string | undefined;
  readonly #marks = new Map<unknown, number>();
  #messageKey = "";
  #messageTime: number | undefined;

  constructor(shared: SharedState, id: string | undefined) {
    super(shared.reading, id);
    this.shared = shared;
  }

  begin(info: JsonObject): void {
    this.#messageTime = createdAt(info);
    this.#messageKey = messageKey(info, this.id);
    this.mark(info.id);
  }

  /** Remembers that the message or part with this id starts here. */
  mark(id: unknown): void {
    if (typeof id === "string") this.#marks.set(id, this.history.length);
  }

  add<Body extends EventBody>(key: string | number, body: Body, time?: number): EventOf<Body["type"]> {
    return this.append(`${this.#messageKey}/${key}`, time ?? this.#messageTime, body);
  }

  unknown(key: string | number, kind: string, value: unknown): void {
    this.appendUnknown(`${this.#messageKey}/${key}`, this.#messageTime, kind, value);
  }

  attachment({ url, mime, filename }: JsonObject): ArtifactPart {
    return this.reading.artifactAt(asString(url) ?? "", asString(mime), asString(filename));
  }

  /** The events from a mark on, less earlier compactions. */
  since(id: unknown): string[] {
    return keptIds(this.history.slice(this.#marks.get(id) ?? this.history.length));
  }

  /** Makes the events from a mark on a dead branch. */
  rewindTo(id: unknown): void {
    this.rewind(`${this.id ?? ""}/fork`, this.#messageTime, this.#marks.get(id) ?? this.history.length);
  }

  /** The event before a mark: null at the start, undefined if there is no such mark. */
  before(id: unknown): string | null | undefined {
    const position = this.#marks.get(id);
    return position === undefined ? undefined : (this.history[position - 1]?.id ?? null);
  }
}
