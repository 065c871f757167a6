import { z } from "zod";
import { CarryonError } from "../log/errors.ts";
import { eventSchema } from "../log/event-schemas.ts";
import { sha256 } from "../log/ids.ts";
import { asObject, isObject, MAX_NESTING, nestsDeeperThan, tryParse } from "../log/json.ts";
import { artifactsOf } from "../log/parts.ts";
import type { Artifacts, Event } from "../log/types.ts";
import { newerFormat } from "../store/errors.ts";

const FORMAT = "carryon-transcript";
const VERSION = 1;

/** A whole session as plain JSON. A stored format: every later Carryon reads it. */
export interface Transcript {
  format: typeof FORMAT;
  version: typeof VERSION;
  session: { id: string; lineage: string; agent: string; createdAt: string; title?: string };
  events: Event[];
  /** In base64, by the SHA-256 of the bytes. */
  artifacts: Record<string, string>;
}

export interface ParsedTranscript extends Pick<Transcript, "session" | "events"> {
  artifacts: Artifacts;
}

export function transcriptOf(about: Transcript["session"], all: readonly Event[], bytes: Artifacts): Transcript {
  // A transcript holds the conversation. Only a bundle holds a project's state.
  const events = all.filter(({ type }) => type !== "repository" && type !== "changes");
  const { id, lineage, agent, createdAt, title } = about;
  const artifacts: Transcript["artifacts"] = {};
  for (const { sha256: hash } of events.flatMap(artifactsOf)) {
    const found = hash && !artifacts[hash] && bytes.get(hash);
    if (hash && found) artifacts[hash] = Buffer.from(found).toString("base64");
  }
  // Through JSON, so that it shares nothing with the live session and equals itself after being saved.
  const plain = <Value>(value: Value): Value => JSON.parse(JSON.stringify(value)) as Value;
  const session = plain({ id, lineage, agent, createdAt, title });
  return { format: FORMAT, version: VERSION, session, events: events.map(plain), artifacts };
}

const invalid = (fault: string): CarryonError =>
  new CarryonError({
    code: "invalid_transcript",
    message: `The transcript cannot be used: ${fault}. Nothing was written.`,
    remedy: "Give what `await session.export()` returned, as an object or as JSON text.",
  });

const name = z.string().min(1).max(200);
const transcriptSchema = z.object({
  session: z.object({ id: name, lineage: name, agent: name, createdAt: z.string(), title: z.string().optional() }),
  events: z.array(z.looseObject({ id: name, seq: z.number(), at: z.string(), type: z.string() })),
  artifacts: z.record(z.string(), z.string()),
});

function checked<Value>(schema: z.ZodType<Value>, value: unknown, ...place: (string | number)[]): Value {
  const { success, data, error } = schema.safeParse(value);
  if (success) return data;
  const [issue] = error.issues;
  throw invalid(`${[...place, ...(issue?.path ?? [])].join(".")} is wrong (${issue?.message})`);
}

const KNOWN_TYPES = new Set<string>(eventSchema.options.map(({ shape }) => shape.type.value));

/** The library takes JSON as a value or as the text of a file, which may begin with a BOM. */
export const parseIfText = (given: unknown): unknown =>
  typeof given === "string" ? tryParse(given.replace(/^\uFEFF/, "")) : given;

export function readTranscript(given: unknown): ParsedTranscript {
  const value = parseIfText(given);
  if (!isObject(value)) throw invalid("it is not a whole JSON object");
  if (value.format !== FORMAT) throw invalid(`its format is not "${FORMAT}"`);
  if (typeof value.version !== "number" || value.version < 1) throw invalid("it has no version");
  if (value.version > VERSION) throw newerFormat("The transcript", value.version, VERSION);
  if (nestsDeeperThan(value, MAX_NESTING + 10)) throw invalid(`it nests more than ${MAX_NESTING} levels deep`);
  const { session, ...loose } = checked(transcriptSchema, value);

  const events = loose.events.map((event, index): Event => {
    const { id, at, type } = event;
    const seq = index + 1;
    if (!KNOWN_TYPES.has(type)) return { id, seq, at, type: "native", format: FORMAT, kind: type, value: event };
    checked(eventSchema, event, "events", index);
    // The event itself, not the schema's copy, so that fields that a later version added are kept.
    return { ...asObject(event), seq } as Event;
  });
  if (new Set(events.map(({ id }) => id)).size < events.length) throw invalid("two of its events have one id");
  const artifacts: Artifacts = new Map();
  for (const [hash, base64] of Object.entries(loose.artifacts)) {
    const bytes = Buffer.from(base64, "base64");
    if (sha256(bytes) !== hash) throw invalid("an artifact's bytes do not match its hash");
    artifacts.set(hash, bytes);
  }
  return { session, events, artifacts };
}
