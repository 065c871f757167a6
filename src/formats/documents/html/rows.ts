// What a transcript is drawn from. The browser imports this and outline.ts too, so neither may need Node.
import { partsOf } from "../../../log/parts.ts";
import { headOf, oneLine, textOf } from "../../../log/text.ts";
import type { ArtifactPart, Event, EventOf, Issuer, Part, ToolCallPart } from "../../../log/types.ts";

/** A one-line summary of an event, for lists that link to it. */
export interface EventSummary {
  id: string;
  who: string;
  text: string;
}

export interface FileChange {
  path: string;
  before: string;
  after: string;
}

/** What came of a tool call. */
export interface CallOutcome {
  result?: EventOf<"tool-result">;
  delegation?: EventOf<"delegation">;
  /** The edit that the call asked for, for agents that report no diff. */
  change?: FileChange;
}

export interface Fork extends EventSummary {
  at: string;
  isShown: boolean;
  isLive: boolean;
}

/** One step of a transcript. */
export interface DisplayRow {
  event: Event;
  /** By the index of the call among the event's parts. */
  outcomes?: Record<number, CallOutcome>;
  /** Set when the event is the harness's own record: those that directly follow it. */
  quiet?: Event[];
  /** The branches that start at the previous step, if there are several. */
  forks?: Fork[];
  /** For a compaction: the first events that it replaced, the work before the harness's own. */
  replaced?: EventSummary[];
  /** For a hosted tool: who ran it, as far as the log says. */
  issuer?: Issuer;
  /** The first event of each sub-agent that it started, by thread. */
  threads?: Record<string, string>;
  /** The same speaker wrote the row before. */
  continues?: true;
  /** Its long texts were cut. */
  clipped?: true;
}

/** Whether it is safe to show. SVG is not: opened by itself, it can run scripts. */
export const isPicture = ({ mediaType }: Pick<ArtifactPart, "mediaType">): boolean =>
  /^image\/(png|jpeg|gif|webp)$/.test(mediaType);

export function eventsIn({ event, outcomes = {}, quiet = [] }: DisplayRow): Event[] {
  const answers = Object.values(outcomes).flatMap(({ result, delegation }) => [delegation ?? [], result ?? []].flat());
  return [event, ...answers, ...quiet];
}

const PATH_FIELD = /^((file|notebook|absolute)_?)?path$|^file_?name$/i;

export function subjectOf({ actions, input }: ToolCallPart): string {
  const stated = actions.map(({ command, subject, paths }) => command ?? subject ?? paths?.join(", ")).find(Boolean);
  const fields: [string, unknown][] =
    typeof input === "object" && input !== null ? Object.entries(input) : [["", input]];
  // A call that was moved to an agent without such a tool states no action.
  const paths = fields.filter(([key, value]) => PATH_FIELD.test(key) && typeof value === "string");
  const texts = (paths.length > 0 ? paths : fields)
    .flatMap(([, value]) => value)
    .filter((value) => typeof value === "string");
  return stated ?? texts.reduce((longest, text) => (text.length > longest.length ? text : longest), "");
}

function partSummary(part: Part): string {
  switch (part.type) {
    case "text":
    case "reasoning":
      return part.text;
    case "tool-call":
      return `${part.name} ${headOf(subjectOf(part), 200)}`;
    case "artifact":
      return part.name ?? part.mediaType;
    case "sealed":
      return `Sealed ${part.kind}`;
  }
}

function speakerOf(event: Event): string {
  if (event.type === "message") return event.injected ? "Harness" : event.role === "user" ? "User" : "Model";
  if (event.type === "instructions") return "Harness";
  if (event.type === "tool-result" || event.type === "hosted-tool") return "Tool";
  return event.type === "compaction" ? "Summary" : event.type === "erased" ? "Erased" : "Agent";
}

export function eventSummary(event: Event, length = 140): EventSummary {
  if (event.type === "instructions") return { id: event.id, who: speakerOf(event), text: `${event.kind} instructions` };
  const parts = partsOf(event);
  const own = event.type === "compaction" ? event.summary : event.type === "hosted-tool" ? event.name : textOf(parts);
  const telling = parts.find((part) => part.type === "tool-call") ?? parts[0];
  return { id: event.id, who: speakerOf(event), text: oneLine(own || (telling ? partSummary(telling) : ""), length) };
}

const MAX_DEPTH = 64;

/** A row for the wire: without sealed bytes and other formats' fields, and with no text longer than `limit`. */
export function clip(row: DisplayRow, limit = Infinity): DisplayRow {
  let clipped = false;
  const cut = (value: unknown, depth: number, isUsers: boolean): unknown => {
    if (typeof value === "string") {
      clipped ||= value.length > limit;
      return value.length > limit ? `${headOf(value, limit)}…` : value;
    }
    if (typeof value !== "object" || value === null) return value;
    if (depth > MAX_DEPTH) return "[Nested too deeply to show]";
    if (Array.isArray(value)) return value.map((item) => cut(item, depth + 1, isUsers));
    const isSealed = !isUsers && "type" in value && value.type === "sealed";
    const fields = Object.entries(value).filter(([key]) => isUsers || (key !== "wire" && key !== "copies"));
    return Object.fromEntries(
      fields.map(([key, field]) => [
        key,
        isSealed && key === "data" ? "" : cut(field, depth + 1, isUsers || key === "input" || key === "value"),
      ]),
    );
  };
  const copy = cut(row, 0, false) as DisplayRow;
  return clipped ? { ...copy, clipped } : copy;
}
