// One request for a reply: find the hop that answers, then hand its answer on.
import { titleOf, withFailover } from "../client/failover.ts";
import { omissionsFor } from "../client/refusals.ts";
import type { Failure } from "../formats/providers/common/api.ts";
import type { Feature } from "../formats/providers/common/failure.ts";
import { CarryonError } from "../log/errors.ts";
import { asObject } from "../log/json.ts";
import { type ReplyRequest, noticeHeaders } from "./reply-request.ts";
import type { UpstreamResponse } from "./forward/upstream-response.ts";
import { type Delivery, deliver } from "./forward/deliver.ts";
import { type OutgoingRequest, outgoingFor, type RouteContext, send } from "./forward/outgoing.ts";
import type { RouteHop } from "./forward/routes.ts";
import { translationFor } from "./forward/translate.ts";
import { type LoggedHistory, loggedHistoryOf } from "./record/history.ts";
import { needsMoveEvent, Recording } from "./record/recording.ts";
import { storerFor } from "./stored/reply-storer.ts";
import type { GatewayState, Sink } from "./types.ts";

const NOTHING: ReadonlySet<Feature> = new Set();

type Attempt = Pick<OutgoingRequest, "ledger" | "warnings"> & { hop: RouteHop; failure?: Failure } & (
    | { answer: UpstreamResponse }
    | { error: CarryonError }
  );

interface ExchangeState {
  shared: GatewayState;
  ask: ReplyRequest;
  recording: Recording;
  signal: AbortSignal;
  logged?: LoggedHistory;
}

function canOmit({ api, body }: ReplyRequest, hop: RouteHop, feature: Feature): boolean {
  // A stream can be made only of another API's reply.
  if (feature === "streaming") return hop.target.api !== api;
  // A client that asks its own provider for a summary should hear the refusal.
  return feature === "seals" || !!hop.provider || !asObject(body.reasoning).summary;
}

function routedFor(
  { shared, ask, logged }: ExchangeState,
  hop: RouteHop,
  omitted: ReadonlySet<Feature>,
): RouteContext | undefined {
  if (!logged) return undefined;
  const refused = { events: logged.refusals, thread: logged.place?.thread, now: shared.machine.now(), omitted };
  const { streaming, ...omissions } = omissionsFor(hop.target, refused);
  return { logged, omissions: { ...omissions, streaming: streaming && canOmit(ask, hop, "streaming") } };
}

async function attempt(exchange: ExchangeState, hop: RouteHop, omitted: ReadonlySet<Feature>): Promise<Attempt> {
  const { shared, ask, signal } = exchange;
  const outgoing = await outgoingFor(ask, hop, routedFor(exchange, hop, omitted));
  const { ledger, warnings } = outgoing;
  try {
    const answer = await send(shared, ask, hop, outgoing, signal);
    // On a route, nothing is sent to the client before the model's first output, since an error may follow HTTP 200.
    const waits = ask.hops.length > 1 || hop.target.api !== ask.api || answer.status >= 300;
    return { hop, ledger, warnings, answer, failure: waits ? await answer.peek() : undefined };
  } catch (error) {
    if (!(error instanceof CarryonError)) throw error;
    return { hop, ledger, warnings, error, failure: { kind: "overload", message: error.message } };
  }
}

/** The first hop that answers. If none does, the client gets the error of the one that it asked for. */
async function firstAnswer(exchange: ExchangeState): Promise<Attempt> {
  const { shared, ask, recording, signal } = exchange;
  const { route, hops } = ask;
  const [preferred] = hops;
  if (!route) return attempt(exchange, preferred, NOTHING);
  const now = (): number => shared.machine.now().getTime();
  const [first = preferred, ...others] = hops.length > 1 ? shared.cooldowns.inOrder(hops, now()) : hops;
  const attempts = new Map<RouteHop, Attempt>();
  const latest = await withFailover<RouteHop, Attempt>({
    destinations: [first, ...others],
    preferred,
    triggers: route.on,
    signal,
    async attempt(hop, omitted) {
      const made = await attempt(exchange, hop, omitted);
      attempts.set(hop, made);
      return made;
    },
    canOmit: (hop, feature) => canOmit(ask, hop, feature),
    warn: (note) => recording.warn(note),
    onFallback(hop, cause) {
      const rest = cause === "fallback-refused" ? 0 : route.coolDownSeconds * 1000;
      if (rest > 0) shared.cooldowns.add(hop, now() + rest);
      shared.metrics.failovers.inc({ cause });
    },
  });
  const { hop, failure } = latest;
  if (!failure || hop === preferred) return latest;
  recording.warn({ text: `${titleOf(hop)} failed too: ${failure.message}`, reason: failure.kind });
  return attempts.get(preferred) ?? latest;
}

function noteCaveats(recording: Recording, { retention, sealedOnly }: ReplyRequest): void {
  if (retention.length > 0) recording.note(`The provider keeps data for: ${retention.join(", ")}.`, "retention");
  if (sealedOnly.length > 0) recording.note(`Only the provider can read: ${sealedOnly.join(", ")}.`, "sealed");
}

/** The result does not refer to the request's history, so that can be freed while the reply streams. */
async function openExchange(shared: GatewayState, ask: ReplyRequest, sink: Sink): Promise<Delivery> {
  const { config, records } = shared;
  const { api, caller, request, after, isConversation } = ask;
  const isRequired = config.strict || !!ask.stored?.isKept;
  const recording = new Recording(shared, { api, caller, request, after, isConversation }, isRequired);
  recording.keys.push(...ask.hops.flatMap(({ provider }) => provider?.key ?? []));
  noteCaveats(recording, ask);
  // Fail before sending, so that nobody pays for a reply that could not be recorded and must be withheld.
  if (config.strict || (isRequired && records.failure !== undefined)) await recording.saveRequest();

  const logged = ask.route && loggedHistoryOf(records, ask);
  const chosen = await firstAnswer({ shared, ask, recording, signal: sink.signal, logged });
  const { hop, ledger, warnings, failure } = chosen;
  if (needsMoveEvent(logged?.place, chosen)) for (const text of warnings) recording.warn({ text, reason: "left_out" });
  if ("error" in chosen) {
    recording.note(chosen.error.message, chosen.error.code);
    await recording.finish({ hasFailed: true });
    throw chosen.error;
  }
  const headers = noticeHeaders(shared, ask);
  if (hop.label !== undefined) headers["x-carryon-route"] = encodeURI(hop.label.toWellFormed());
  return {
    shared,
    sink,
    api,
    recording,
    hop,
    headers,
    failure,
    answer: chosen.answer,
    route: ask.hops.length > 1 ? ask.route : undefined,
    via: { hop, ledger },
    storer: storerFor(shared, ask),
    translation: hop.target.api === api ? undefined : translationFor(ask, hop, shared.machine.now()),
  };
}

export const serveExchange = (shared: GatewayState, asking: Promise<ReplyRequest>, sink: Sink): Promise<void> =>
  asking.then((ask) => openExchange(shared, ask, sink)).then(deliver);
