// A provider that has refused a feature would refuse it on every later request. So the refusal is logged, and the
// requests after it leave the feature out.
import type { History } from "../context/history.ts";
import type { Failure, Target } from "../formats/providers/common/api.ts";
import type { Feature } from "../formats/providers/common/failure.ts";
import { baseUrlOf } from "../formats/providers/common/target.ts";
import { type RenderedRequest, type RenderOptions, renderRequest } from "../formats/providers/render.ts";
import { asObject, isObject, type JsonObject } from "../log/json.ts";
import type { Event, EventBody, EventOf, Wire } from "../log/types.ts";

export type RecordNote = Extract<EventBody, { type: "note" }>;

const NOBODY = { provider: "rejected" };
/** An organisation may be verified at any time, so a feature that it lacked is tried again after this long. */
const REMEMBER_MS = 3_600_000;

const REFUSALS: Record<Feature, { reason: string; sentence: string }> = {
  seals: {
    reason: "sealed_state_rejected",
    sentence: "refused its own sealed state, so the request was sent again without it.",
  },
  "reasoning-summary": {
    reason: "reasoning_summary_refused",
    sentence: "gives this account no reasoning summaries, so the model's reasoning is logged only in sealed form.",
  },
  streaming: {
    reason: "streaming_refused",
    sentence: "does not stream this model to this account, so its replies arrive whole.",
  },
};

const labelOf = (target: Target): string =>
  `${target.api} at ${baseUrlOf(target)}, model ${target.model}, account ${target.account ?? "none"}`;

export const refusalNote = (target: Target, feature: Feature, { message }: Failure): RecordNote => ({
  type: "note",
  kind: "record",
  text: `${new URL(baseUrlOf(target)).host} ${REFUSALS[feature].sentence} It said: ${message}`,
  reason: REFUSALS[feature].reason,
  rejected: labelOf(target),
});

export const isRefusalNote = (event: Event): event is EventOf<"note"> =>
  event.type === "note" && event.kind === "record" && event.rejected !== undefined;

/** What a request to one target must leave out. */
export interface Omissions {
  /** Seals that were logged before this `seq` count as another issuer's. Later ones go back as usual. */
  sealsBefore?: number;
  reasoningSummary: boolean;
  streaming: boolean;
}

export interface RefusalContext {
  /** A session's events. Only its notes of refusals matter. */
  events: readonly Event[];
  thread: string | undefined;
  now: Date;
  /** What the target refused a moment ago, which may not be logged yet. */
  omitted: ReadonlySet<Feature>;
}

export function omissionsFor(target: Target, { events, thread, now, omitted }: RefusalContext): Omissions {
  const notes = events.filter(isRefusalNote).filter(({ rejected }) => rejected === labelOf(target));
  const about = (feature: Feature): EventOf<"note">[] =>
    notes.filter(({ reason }) => reason === REFUSALS[feature].reason);
  const holds = (feature: Feature): boolean =>
    omitted.has(feature) || about(feature).some(({ at }) => now.getTime() - Date.parse(at) < REMEMBER_MS);
  return {
    sealsBefore: omitted.has("seals") ? Infinity : about("seals").findLast((note) => note.thread === thread)?.seq,
    reasoningSummary: holds("reasoning-summary"),
    streaming: holds("streaming"),
  };
}

const foreignCopies = new WeakMap<Event, Event>();

const withForeignIssuer = (wire: Wire | undefined): Wire | undefined =>
  wire && isObject(wire.value) && wire.value.issuer ? { ...wire, value: { ...wire.value, issuer: NOBODY } } : wire;

function withForeignSeals(event: Event): Event {
  if (event.type === "compaction")
    return event.sealed ? { ...event, sealed: { ...event.sealed, issuer: NOBODY } } : event;
  if (event.type === "hosted-tool") return { ...event, wire: withForeignIssuer(event.wire) };
  if (event.type !== "message" && event.type !== "agent-message") return event;
  const parts = event.parts.map((part) => (part.type === "sealed" ? { ...part, issuer: NOBODY } : part));
  return { ...event, parts, wire: withForeignIssuer(event.wire) };
}

function withoutSealsBefore(history: History, seq: number): History {
  // A revision has a later `seq` than its place, so the place of the last earlier event decides.
  const end = history.branch.findLastIndex(({ event }) => event.seq < seq);
  const branch = history.branch.map((entry, index) => {
    if (index > end) return entry;
    const event = foreignCopies.get(entry.event) ?? withForeignSeals(entry.event);
    foreignCopies.set(entry.event, event);
    return { ...entry, event };
  });
  return { ...history, branch };
}

/** The change to a body that asks for no reasoning summary. */
export function withoutSummary({ reasoning }: JsonObject): JsonObject {
  const { summary, ...rest } = asObject(reasoning);
  return summary === undefined ? {} : { reasoning: Object.keys(rest).length > 0 ? rest : undefined };
}

/** Renders a request without what its target has refused. */
export async function renderWithout(
  omissions: Omissions,
  history: History,
  options: RenderOptions,
): Promise<RenderedRequest> {
  const { sealsBefore, reasoningSummary, streaming } = omissions;
  const isRetry = sealsBefore === Infinity;
  const rendered = await renderRequest(sealsBefore && !isRetry ? withoutSealsBefore(history, sealsBefore) : history, {
    ...options,
    ...(isRetry && { withoutSeals: "its issuer refused it" }),
    ...(streaming && { settings: { ...options.settings, stream: false } }),
  });
  return reasoningSummary ? { ...rendered, body: { ...rendered.body, ...withoutSummary(rendered.body) } } : rendered;
}
