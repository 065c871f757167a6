import { MainFileReader } from "../../formats/agents/claude-code/read.ts";
import { taskListFiller } from "../../formats/agents/claude-code/task-list.ts";
import { isHistory, type NewEvent } from "../../governance/contract/events.ts";
import { artifactsOf } from "../../log/parts.ts";
import { type Reading, ReadingBuilder } from "../../log/reading.ts";
import { memoryFile } from "../../log/source.ts";
import type { Event } from "../../log/types.ts";
import { Files } from "../common/events.ts";

/** So that a long transcript is never one string. */
const CATCH_UP_LINES = 100;

export interface EventScope {
  /** Starts the ids of one transcript's events. */
  tag: string;
  thread?: string;
}

function renamed({ seq: _seq, at: _at, ...event }: Event, { tag, thread = event.thread }: EventScope): NewEvent {
  const link = <None>(id: string | None) => (typeof id === "string" ? tag + id : id);
  const links = { id: tag + event.id, thread, parent: link(event.parent), supersedes: link(event.supersedes) };
  if (event.type === "update") return { ...event, ...links, leaf: link(event.leaf) };
  if (event.type !== "compaction") return { ...event, ...links } as NewEvent;
  return { ...event, ...links, replaced: event.replaced.map(link<string>), kept: event.kept.map(link<string>) };
}

/** A transcript's line, as it is stored. */
export type StoredLine = [uuid: string | null, json: string];

/**
 * Follows a transcript with the reader of Claude Code's own files, and reads each line once. A rewind or a compaction
 * makes sense only beside the lines that it names, so a new process first catches up with all of them. The reader's
 * state is never stored: a later reader may find more or fewer events in the same lines.
 */
export class TranscriptEvents {
  readonly place: EventScope;
  readonly #reading = new ReadingBuilder("claude-code");
  readonly #reader = new MainFileReader(this.#reading);
  readonly #fillTaskLists = taskListFiller();
  readonly #uuids = new Set<string | null>();
  #lines = 0;

  constructor(place: EventScope) {
    this.place = place;
  }

  has(uuid: string): boolean {
    return this.#uuids.has(uuid);
  }

  /** Reads the lines that others stored, whose events are in the journal already. */
  catchUp(stored: StoredLine[]): void {
    while (this.#lines < stored.length) this.#read(stored.slice(this.#lines, this.#lines + CATCH_UP_LINES));
  }

  gainedBy(added: StoredLine[]): { events: NewEvent[]; files: Files } {
    const { events, artifacts } = this.#read(added);
    const fresh = events.filter(({ type }) => isHistory(type) && type !== "native");
    const files = new Files();
    for (const { sha256 = "", mediaType } of fresh.flatMap(artifactsOf)) {
      const bytes = artifacts.get(sha256);
      if (bytes) files.set(sha256, { bytes, mediaType });
    }
    return { events: fresh.map((event) => renamed(event, this.place)), files };
  }

  #read(lines: StoredLine[]): Pick<Reading, "events" | "artifacts"> {
    this.#lines += lines.length;
    for (const [uuid] of lines) this.#uuids.add(uuid);
    this.#reader.read(memoryFile("session.jsonl", lines.map(([, json]) => `${json}\n`).join("")));
    const gained = this.#reading.takeNew();
    this.#fillTaskLists(gained.events);
    return gained;
  }
}
