import { addArtifact, DATA_URL } from "./artifacts.ts";
import { Branches } from "./branches.ts";
import { CarryonError } from "./errors.ts";
import { eventIds } from "./ids.ts";
import { ARRIVAL_MARK, isoTime } from "./text.ts";
import type { ArtifactPart, Artifacts, Event, EventBody, EventOf } from "./types.ts";

/** What a list shows of a session, and what ties it to its relatives. */
export interface Summary {
  nativeId: string;
  /** Equal among a session and its forks. Absent: the native id. */
  familyKey?: string;
  /** The title that the agent shows, or else the first thing that the user typed, on one line. */
  title?: string;
  cwd?: string;
  createdAt?: string;
  /** The version of the agent that wrote it. */
  version?: string;
  /** What the agent noted of its repository when the session began. `url` is that of the remote `origin`. */
  git?: { branch?: string; commit?: string; url?: string };
}

/**
 * What a model may do without a person's approval, narrowest first: only read (`plan`), read and ask for the rest
 * (`ask`), change the project's files (`edit`), whatever another model approves (`auto`), anything (`full`).
 */
export const PERMISSION_MODES = ["plan", "ask", "edit", "auto", "full"] as const;
export type PermissionMode = (typeof PERMISSION_MODES)[number];

/** Something in a source that could not be read. `detail` holds none of its content. */
export interface Damage {
  file: string;
  line?: number;
  detail: string;
}

/** A line of a source's main file from which `Agent.readFrom` can read on, and the plain JSON that it needs for that. */
export interface Restart {
  line: number;
  /** The number of events before that line's. */
  events: number;
  state: object;
}

/** What one reader made of one source. */
export interface Reading {
  summary: Summary;
  events: Event[];
  artifacts: Artifacts;
  damage: Damage[];
  /** Known records that say nothing new, by kind. They stay in the source bytes only. */
  bookkeeping: Record<string, number>;
  /** The mode that its main thread was last in, if the source tells. */
  mode?: PermissionMode;
  restart?: Restart;
}

/** Lets a caller bound the memory of a huge reading by shrinking events and artifacts as they arrive. */
export interface Truncator {
  event(event: Event): void;
  artifact(hash: string, artifacts: Artifacts): void;
}

const EPOCH = new Date(0).toISOString();
/** Each compaction lists what it keeps, so those that let nothing go make a log the square of its file. */
const MAX_KEPT_EVENTS = 5_000_000;

/** Collects a reader's output, so that every reader makes ids, times and artifacts the same way. */
export class ReadingBuilder {
  readonly events: Event[] = [];
  mode: PermissionMode | undefined;
  restart: Restart | undefined;
  readonly #idFor = eventIds();
  readonly #artifacts: Artifacts = new Map();
  readonly #damage: Damage[] = [];
  readonly #bookkeeping = new Map<string, number>();
  readonly #format: string;
  readonly #truncator: Truncator | undefined;
  #lastTime = EPOCH;
  #keptEvents = 0;
  readonly #branches = new Branches();
  /** How many events have been completed, and how many of them are in `#branches`. */
  #completed = 0;
  #linked = 0;

  constructor(format: string, truncator?: Truncator) {
    this.#format = format;
    this.#truncator = truncator;
  }

  /**
   * Appends an event and returns it; the reader may still amend it. `key` is the native record's id or its
   * position among the records, never its text, and may repeat. A missing time takes the one before.
   */
  add<Body extends EventBody>(key: string, time: unknown, body: Body): EventOf<Body["type"]> {
    this.#lastTime = isoTime(time) ?? this.#lastTime;
    const event = { id: this.#idFor(key), seq: this.events.length + 1, at: this.#lastTime, ...body } as Event;
    if (event.type === "compaction") this.#countKept(event);
    this.#truncator?.event(event);
    this.events.push(event);
    return event as EventOf<Body["type"]>;
  }

  /** Keeps a record, or a block inside one, that the reader does not know. */
  unknown(key: string, time: unknown, kind: string, value: unknown, thread?: string): void {
    this.add(key, time, { type: "native", format: this.#format, kind, value, thread });
  }

  bookkeeping(kind: string): void {
    this.#bookkeeping.set(kind, (this.#bookkeeping.get(kind) ?? 0) + 1);
  }

  readonly damaged = (damage: Damage): void => {
    this.#damage.push(damage);
  };

  artifact(bytes: Uint8Array, mediaType: string, name?: string): ArtifactPart {
    const part = addArtifact(this.#artifacts, { bytes, mediaType, name });
    this.#truncator?.artifact(part.sha256, this.#artifacts);
    return part;
  }

  /** A `data:` URL gives its bytes. Any other URL is only named: readers never fetch. */
  artifactAt(url: string, mediaType = "application/octet-stream", name?: string): ArtifactPart {
    const prefix = DATA_URL.exec(url);
    if (!prefix) return { type: "artifact", mediaType, name, url };
    return this.artifact(Buffer.from(url.slice(prefix[0].length), "base64"), prefix[1] || mediaType, name);
  }

  /** For a source that is read as it grows: the events and artifacts since the last call, which it hands over. */
  takeNew(): Pick<Reading, "events" | "artifacts"> {
    const artifacts = new Map(this.#artifacts);
    this.#artifacts.clear();
    return { events: this.#complete(), artifacts };
  }

  finish(summary: Summary): Reading {
    const firstTime = isoTime(summary.createdAt) ?? this.events.find((event) => event.at !== EPOCH)?.at ?? EPOCH;
    for (const event of this.events) if (event.at === EPOCH) event.at = firstTime;
    this.#complete();
    return {
      summary: { ...summary, createdAt: firstTime },
      events: this.events,
      artifacts: this.#artifacts,
      damage: this.#damage,
      bookkeeping: Object.fromEntries(this.#bookkeeping),
      mode: this.mode,
      restart: this.restart,
    };
  }

  /** Marks arrival notes and fills in each compaction's `replaced`, which readers leave empty. */
  #complete(): Event[] {
    const events = this.events.slice(this.#completed);
    this.#completed = this.events.length;
    for (const event of events) {
      if (event.type === "message" && isArrivalNote(event)) event.injected = "arrival";
      if (event.type !== "compaction") continue;
      for (const unlinked of this.events.slice(this.#linked)) this.#branches.add(unlinked);
      this.#linked = this.events.length;
      event.replaced = replacedBy(event, this.#branches);
    }
    return events;
  }

  #countKept({ kept }: EventOf<"compaction">): void {
    this.#keptEvents += kept.length;
    if (this.#keptEvents <= MAX_KEPT_EVENTS) return;
    throw new CarryonError({
      code: "too_large",
      message: `This session's compactions keep more than ${MAX_KEPT_EVENTS / 1e6} million events in all, which is past Carryon's limit.`,
      remedy: "Take all but the last compaction out of a copy of its file, and use the copy.",
    });
  }
}

function isArrivalNote({ role, parts }: EventOf<"message">): boolean {
  if (role !== "user" || parts.length === 0) return false;
  return parts.every((part) => part.type === "text" && part.text.startsWith(`${ARRIVAL_MARK} `));
}

function replacedBy(compaction: EventOf<"compaction">, branches: Branches): string[] {
  const before: string[] = [];
  let event = branches.parentOf(compaction.id);
  for (; event && event.type !== "compaction"; event = branches.parentOf(event.id)) {
    if (event.type !== "instructions") before.push(event.id);
  }
  const earlier = event ? [event.id, ...event.kept] : [];
  const kept = new Set(compaction.kept);
  return [...earlier, ...before.reverse()].filter((id) => !kept.has(id));
}
