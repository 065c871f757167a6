// Hands an answer to its client. Its last bytes wait for the disk, so a reply that was received in full is in the log.
import { setImmediate as yieldToIo } from "node:timers/promises";
import { titleOf, triggerOf } from "../../client/failover.ts";
import type { ResponseHeaders } from "../../client/http.ts";
import type { ApiName, Failure, Reply } from "../../formats/providers/common/api.ts";
import { withoutKeys } from "../../formats/providers/common/keys.ts";
import type { HttpFault } from "../../formats/providers/common/service.ts";
import { SERVICES } from "../../formats/providers/services.ts";
import type { JsonObject } from "../../log/json.ts";
import type { RouteConfig } from "../config.ts";
import { faultOf, sendFault, sendJson } from "../errors.ts";
import type { ExchangeResult, Recording } from "../record/recording.ts";
import type { ReplyStorer } from "../stored/reply-storer.ts";
import type { GatewayState, Sink } from "../types.ts";
import type { UpstreamResponse, ResponsePiece } from "./upstream-response.ts";
import type { RouteHop } from "./routes.ts";
import { ONE_REQUEST } from "./cooldowns.ts";
import type { Translation } from "./translate.ts";
import { headersForClient, limitHeaders } from "./upstreams.ts";

/** A reply that ends sooner shares one commit with its request. */
const SAVE_REQUEST_AFTER_MS = 50;
const HELD_BYTES = 8;
const KEEP_ALIVE_MS = 10_000;
const STREAM_HEADERS = { "content-type": "text/event-stream; charset=utf-8", "cache-control": "no-cache" };

export interface Delivery {
  shared: GatewayState;
  sink: Sink;
  /** The API that the client speaks. */
  api: ApiName;
  recording: Recording;
  hop: RouteHop;
  answer: UpstreamResponse;
  /** Set if the answer is already known to have failed. */
  failure?: Failure;
  /** The headers that the gateway adds. */
  headers: ResponseHeaders;
  /** Set if it has fallbacks. */
  route?: RouteConfig;
  via: ExchangeResult["via"];
  storer?: ReplyStorer;
  translation?: Translation;
}

interface ReplyEnding {
  reply?: Reply;
  failure?: Failure;
}

function endingOf({ answer }: Delivery): ReplyEnding {
  const reply = answer.status < 300 ? answer.reply() : undefined;
  return { reply, failure: answer.failure(reply) };
}

async function record(delivery: Delivery, { reply, failure }: ReplyEnding, wire: () => JsonObject): Promise<void> {
  const { shared, sink, recording, hop, route, via, storer } = delivery;
  if (sink.signal.aborted && failure) recording.note("The client hung up before the reply ended.", "aborted");
  else if (failure) {
    recording.note(`${titleOf(hop)} failed: ${failure.message}`, failure.kind);
    if (route && !delivery.failure && triggerOf(failure, route.on)) {
      const rest = route.coolDownSeconds * 1000;
      shared.cooldowns.add(hop, rest > 0 ? shared.machine.now().getTime() + rest : ONE_REQUEST);
    }
  }
  for (const direction of ["input", "output"] as const) {
    shared.metrics.tokens.inc({ api: hop.target.api, direction }, Math.max(0, reply?.usage?.[direction] ?? 0));
  }
  const also = reply && !failure ? storer?.keep(wire(), reply) : undefined;
  await recording.finish({ reply, hasFailed: !!failure, via: delivery.failure ? undefined : via, also });
}

const joined = (pieces: Buffer[]): Buffer => (pieces.length === 1 && pieces[0] ? pieces[0] : Buffer.concat(pieces));

function begin({ sink, answer, headers }: Delivery, length: string | string[] | undefined): void {
  sink.begin(answer.status, Object.assign(headersForClient(answer.headers), { "content-length": length }, headers));
}

async function relayStream(delivery: Delivery): Promise<void> {
  const { sink, answer, storer, api } = delivery;
  const service = SERVICES[api];
  function bytesOf({ bytes, events: [event] }: ResponsePiece): Buffer {
    const shown = event && storer?.showEvent(event);
    return shown && shown !== event ? Buffer.from(service.frame(shown)) : bytes;
  }
  const held: Buffer[] = [];
  begin(delivery, undefined);
  for (let pieces = await answer.next(); pieces; pieces = await answer.next()) {
    const ready: Buffer[] = [];
    for (const piece of pieces) (piece.isLast || held.length > 0 ? held : ready).push(bytesOf(piece));
    if (ready.length > 0) await sink.write(joined(ready));
  }
  await yieldToIo();
  try {
    await record(delivery, endingOf(delivery), () => answer.wire());
  } catch (error) {
    return sink.end(service.errorFrame(faultOf(error)));
  }
  if (answer.error) sink.cut();
  else sink.end(joined(held));
}

/** For a body that is no stream. It goes on as it comes, unless the client may yet have to get an error instead. */
async function relayBody(delivery: Delivery): Promise<void> {
  const { sink, answer, storer, recording } = delivery;
  const length = answer.headers["content-length"];
  const waits = recording.isRequired || !!storer || answer.status >= 300;
  let held: Buffer[] = [];
  if (!waits) begin(delivery, length);
  for (let pieces = await answer.next(); pieces; pieces = await answer.next()) {
    held.push(...pieces.map(({ bytes }) => bytes));
    if (waits) continue;
    const bytes = joined(held);
    // A newline may follow the JSON, which is whole without it.
    const kept = Math.max(0, bytes.length - HELD_BYTES);
    held = [bytes.subarray(kept)];
    await sink.write(bytes.subarray(0, kept));
  }
  await yieldToIo();
  const ending = endingOf(delivery);
  const shown = storer && !ending.failure ? storer.show(answer.wire()) : undefined;
  await record(delivery, ending, () => answer.wire());
  if (answer.error) throw answer.error;
  const bytes = shown && shown !== answer.wire() ? Buffer.from(JSON.stringify(shown)) : joined(held);
  if (waits) begin(delivery, String(bytes.length));
  sink.end(bytes);
}

const FAILURE_STATUSES: Partial<Record<Failure["kind"], number>> = { "rate-limit": 429, quota: 429, overload: 502 };

function faultFrom({ answer, hop, recording }: Delivery, { kind, code, status, message }: Failure): HttpFault {
  return {
    status: answer.status >= 400 ? answer.status : status && status < 600 ? status : (FAILURE_STATUSES[kind] ?? 400),
    code: kind === "context-overflow" ? "context_length_exceeded" : (code ?? kind),
    message: withoutKeys(`${titleOf(hop)}: ${message}`, recording.keys),
  };
}

async function translate(delivery: Delivery, { writer, form, closing }: Translation): Promise<void> {
  const { sink, answer, storer, api } = delivery;
  const service = SERVICES[api];
  const headers = { ...limitHeaders(answer.headers), ...delivery.headers };
  const framed = (events: JsonObject[]): string =>
    events.map((event) => service.frame(storer?.showEvent(event) ?? event)).join("");
  const streams = form === "stream" && !delivery.failure;
  let said = "";
  let wroteAt = performance.now();
  function say(text: string): JsonObject[] {
    const isFirst = said === "";
    said += text;
    return text === "" ? [] : writer.text(text, isFirst);
  }

  if (streams) {
    sink.begin(200, { ...headers, ...STREAM_HEADERS });
    await sink.write(framed(writer.start()));
  }
  for (let pieces = await answer.next(); pieces; pieces = await answer.next()) {
    if (!streams) continue;
    const events = pieces
      .flatMap(({ deltas }) => deltas)
      .flatMap((delta) => (delta.type === "text" ? say(delta.text) : []));
    if (events.length === 0 && performance.now() - wroteAt < KEEP_ALIVE_MS) continue;
    wroteAt = performance.now();
    await sink.write(framed(events.length > 0 ? events : writer.keepAlive()));
  }

  const ending = endingOf(delivery);
  const { reply, failure } = ending;
  const closed = reply && !failure ? closing(reply) : undefined;
  const unsaid = streams && closed && said === "" ? say(closed.text) : [];
  if (streams && closed) closed.text = said;
  let fault = failure && faultFrom(delivery, failure);
  await record(delivery, ending, () => (closed ? writer.whole(closed) : {})).catch((error: unknown) => {
    fault = faultOf(error);
  });
  if (fault) return streams ? sink.end(service.errorFrame(fault)) : sendFault(sink, api, fault, headers);
  if (!closed) return sink.cut();
  if (streams) return sink.end(framed([...unsaid, ...writer.finish(closed)]) + (service.trailer ?? ""));
  const whole = storer?.show(writer.whole(closed)) ?? writer.whole(closed);
  sendJson(sink, form === "list" ? [whole] : whole, 200, headers);
}

export async function deliver(delivery: Delivery): Promise<void> {
  const { answer, recording, translation } = delivery;
  // The failure was reported, and the request is tried again when the reply ends.
  const saving = setTimeout(() => void recording.saveRequest().catch(() => {}), SAVE_REQUEST_AFTER_MS);
  try {
    await (translation
      ? translate(delivery, translation)
      : answer.isStream
        ? relayStream(delivery)
        : relayBody(delivery));
  } finally {
    clearTimeout(saving);
    answer.close();
  }
}
