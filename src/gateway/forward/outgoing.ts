import { PassThrough, type Readable } from "node:stream";
import { withoutBedrockFrames } from "../../client/bedrock-stream.ts";
import { type HttpRequest, type ResponseHeaders, sendHttp } from "../../client/http.ts";
import { renderReplacing, SecretScan, textsIn } from "../../client/recipients.ts";
import { type Omissions, renderWithout, withoutSummary } from "../../client/refusals.ts";
import type { Secret } from "../../context/secrets.ts";
import type { RenderedRequest } from "../../formats/providers/render.ts";
import { recordWithoutKeys } from "../../formats/providers/common/keys.ts";
import { baseUrlOf, headersFor, issuerOf } from "../../formats/providers/common/target.ts";
import { apiNamed } from "../../formats/providers/registry.ts";
import { SERVICES } from "../../formats/providers/services.ts";
import type { JsonObject } from "../../log/json.ts";
import type { LedgerLine } from "../../log/types.ts";
import type { ReplyRequest } from "../reply-request.ts";
import type { LoggedHistory } from "../record/history.ts";
import type { GatewayState } from "../types.ts";
import { UpstreamResponse } from "./upstream-response.ts";
import type { RouteHop } from "./routes.ts";
import { headersForUpstream, urlAt } from "./upstreams.ts";

const CLOSING_BRACE = 125;
const STREAMED_FROM_BYTES = 64 * 2 ** 10;
/** The client's headers that another server of the same API needs to understand the request. */
const DIALECT_HEADERS = ["anthropic-version", "anthropic-beta", "openai-beta"];

/** A request that is ready for one hop. */
export interface OutgoingRequest {
  body: JsonObject;
  bytes: Buffer;
  /** The bytes are the client's own, perhaps compressed. */
  isUntouched: boolean;
  isStream: boolean;
  ledger: LedgerLine[];
  warnings: string[];
}

/** What is known of a request on a route. */
export interface RouteContext {
  logged: LoggedHistory;
  omissions: Omissions;
}

/** The client's bytes, with only these fields changed. New ones are spliced in, which leaves the rest as it was. */
function withChanges(
  { body, received }: ReplyRequest,
  changes: JsonObject,
): Pick<OutgoingRequest, "body" | "bytes" | "isUntouched"> {
  const names = Object.keys(changes);
  if (received && names.length === 0) return { body, bytes: received.raw, isUntouched: true };
  const changed = { ...body, ...changes };
  if (!received || names.some((name) => name in body || changes[name] === undefined)) {
    return { body: changed, bytes: Buffer.from(JSON.stringify(changed)), isUntouched: false };
  }
  const opening = received.plain.subarray(0, received.plain.lastIndexOf(CLOSING_BRACE));
  const bytes = Buffer.concat([opening, Buffer.from(`,${JSON.stringify(changes).slice(1)}`)]);
  return { body: changed, bytes, isUntouched: false };
}

function render(
  ask: ReplyRequest,
  hop: RouteHop,
  { logged, omissions }: RouteContext,
  secrets: Secret[] = [],
): Promise<RenderedRequest> {
  const { artifacts, settings } = ask.request;
  const service = SERVICES[ask.api];
  const cache = service.cacheMarkers?.(ask.body) ?? true;
  const extra = hop.target.api === ask.api ? service.continuationIn?.(ask.body) : undefined;
  // The tools' definitions name the hosted ones too, and a store's id must not go to another provider.
  const wanted = { ...settings, hosted: undefined, store: false, stream: ask.wantsStream, cache, extra };
  const { target, budget } = hop;
  const options = { target, budget, artifacts, settings: wanted, sendsInstructions: () => true };
  return renderReplacing(secrets, options, (chosen) => renderWithout(omissions, logged.history, chosen));
}

function secretsIn({ body, request }: ReplyRequest, { target }: RouteHop, { logged }: RouteContext): Promise<Secret[]> {
  const { input: _input, messages: _messages, contents: _contents, ...fields } = body;
  return new SecretScan().newTo(target, logged.history, request.artifacts, textsIn(fields));
}

/** Whether the client's body can be sent as it is: same API, and no foreign or refused seals. */
function takesClientsBody(
  ask: ReplyRequest,
  { target, budget }: RouteHop,
  { logged: { issuers }, omissions }: RouteContext,
): boolean {
  const endpoint = baseUrlOf(target);
  const isOwn = issuers.every((issuer) => issuer.endpoint === endpoint && issuer.account === target.account);
  return target.api === ask.api && budget === undefined && isOwn && !omissions.sealsBefore;
}

export async function outgoingFor(ask: ReplyRequest, hop: RouteHop, routed?: RouteContext): Promise<OutgoingRequest> {
  const isStream = ask.wantsStream && !routed?.omissions.streaming;
  const secrets = routed && hop.replacesSecrets ? await secretsIn(ask, hop, routed) : [];
  // A hosted tool's settings may hold a key of any shape, which a rendered request leaves out.
  const isPrivate = secrets.length > 0 || (hop.replacesSecrets && recordWithoutKeys(ask.body) !== ask.body);
  if (routed && (isPrivate || !takesClientsBody(ask, hop, routed))) {
    const { body: whole, ledger, warnings } = await render(ask, hop, routed, secrets);
    // A request for a compaction takes none of a reply's settings.
    const body = ask.isCompaction
      ? { model: whole.model, input: whole.input, instructions: whole.instructions }
      : whole;
    return { body, bytes: Buffer.from(JSON.stringify(body)), isUntouched: false, isStream, ledger, warnings };
  }
  const service = SERVICES[ask.api];
  const { model } = hop.target;
  const changes = {
    ...(!ask.isCompaction && service.portable?.(ask.body, hop.target)),
    ...(routed && service.afterDetour?.(ask.body)),
    ...(model !== ask.model && "model" in ask.body && { model }),
  };
  const warnings: string[] = [];
  const recipient = { target: hop.target, warn: (sentence: string) => void warnings.push(sentence) };
  // Settings are adjusted only if the route changed the model.
  if (model !== ask.model) Object.assign(changes, service.fit({ ...ask.body, ...changes }, recipient));
  if (routed?.omissions.reasoningSummary) Object.assign(changes, withoutSummary({ ...ask.body, ...changes }));
  const isSwitch = routed && routed.logged.place?.hop !== hop.label;
  const ledger = isSwitch ? (await render(ask, hop, routed)).ledger : [];
  return { isStream, ledger, warnings, ...withChanges(ask, changes) };
}

function addressOf(
  { config }: GatewayState,
  ask: ReplyRequest,
  hop: RouteHop,
  outgoing: OutgoingRequest,
): Pick<HttpRequest, "url" | "headers"> {
  const { call } = ask;
  const { target, provider } = hop;
  const api = apiNamed(target.api);
  if (provider) {
    const dialect = target.api === ask.api ? DIALECT_HEADERS.filter((name) => call.headers[name]) : [];
    const kept = Object.fromEntries(dialect.map((name) => [name, call.headers[name]]));
    const encoding = outgoing.isUntouched ? call.headers["content-encoding"] : undefined;
    const headers = { ...headersFor(api, target, provider, outgoing.body), ...kept, "content-encoding": encoding };
    const url = api.url(target, outgoing.isStream);
    if (ask.isCompaction) return { url: url.replace(/\/responses(?=$|\?)/, "$&/compact"), headers };
    return {
      url: ask.wantsList && target.api === ask.api ? url.replace(":generate", ":streamGenerate") : url,
      headers,
    };
  }
  const headers = headersForUpstream(call.headers);
  if (!outgoing.isUntouched) delete headers["content-encoding"];
  const model = (_all: string, method: string): string => `/${encodeURIComponent(target.model)}${method}`;
  const path = target.model === ask.model ? call.path : call.path.replace(/\/[^/]+((?::|%3A)\w+)$/, model);
  return { url: urlAt(config, ask.api, call, path), headers };
}

/** Bedrock and Vertex take some fields in other places. A client's own upstream gets what the client wrote. */
function forPlatform(
  { target, provider }: RouteHop,
  headers: ResponseHeaders,
  { body, bytes }: OutgoingRequest,
): { headers: ResponseHeaders; bytes: Buffer } {
  const sent = provider && apiNamed(target.api).forPlatform?.(target, { headers, body });
  if (!sent || sent.body === body) return { headers, bytes };
  return { headers: { ...sent.headers, "content-encoding": undefined }, bytes: Buffer.from(JSON.stringify(sent.body)) };
}

/** The HTTP client holds a buffer until the whole answer has come, but lets go of what it has read from a stream. */
function bodyOf(bytes: Buffer): Buffer | Readable {
  return bytes.length < STREAMED_FROM_BYTES ? bytes : new PassThrough().end(bytes);
}

export async function send(
  shared: GatewayState,
  ask: ReplyRequest,
  hop: RouteHop,
  outgoing: OutgoingRequest,
  signal: AbortSignal,
): Promise<UpstreamResponse> {
  const { url, headers: usual = {} } = addressOf(shared, ask, hop, outgoing);
  const { headers, bytes } = forPlatform(hop, usual, outgoing);
  const request = { url, signal, timeoutMs: shared.config.timeoutSeconds * 1000 };
  // The answer is read on its way, and compression would hold events back.
  const plain = Object.assign({}, headers, { "accept-encoding": "identity", "content-length": String(bytes.length) });
  const response = await sendHttp(shared.dispatcher, {
    method: "POST",
    headers: plain,
    body: bodyOf(bytes),
    ...request,
  });
  const { store, background } = outgoing.body;
  const stored = store === true || (!!background && store !== false);
  const context = { issuer: issuerOf(hop.target), at: shared.machine.now().toISOString(), stored };
  return new UpstreamResponse(withoutBedrockFrames(response), {
    api: apiNamed(hop.target.api),
    context,
    wantsStream: outgoing.isStream,
    request,
  });
}
