import type { ResponseHeaders } from "../client/http.ts";
import type { ApiName, PathInfo } from "../formats/providers/common/api.ts";
import { invalidRequest, requestBody } from "../formats/providers/common/finish.ts";
import { issuerOf } from "../formats/providers/common/target.ts";
import { apiNamed } from "../formats/providers/registry.ts";
import { SERVICES } from "../formats/providers/services.ts";
import { asString, type JsonObject, tryParse } from "../log/json.ts";
import { endUserIn } from "./caller.ts";
import type { RouteConfig } from "./config.ts";
import { needsToken, httpError } from "./errors.ts";
import { type RouteHop, hopTo, routeFor } from "./forward/routes.ts";
import type { ReceivedBody } from "./http/body.ts";
import type { ExpandedRequest } from "./record/record-request.ts";
import { loggedHistoryOf } from "./record/history.ts";
import { type StoredContext, expandStored } from "./stored/expand.ts";
import type { ClientRequest, GatewayState } from "./types.ts";

/** A client's request for a reply, with any stored turns that it refers to expanded into it. */
export interface ReplyRequest extends ExpandedRequest {
  call: ClientRequest;
  body: JsonObject;
  /** The client's original bytes. Absent once `body` differs from them. */
  received?: ReceivedBody;
  model: string;
  wantsStream: boolean;
  /** Gemini's stream without `alt=sse`, which is one JSON list. */
  wantsList: boolean;
  isCompaction: boolean;
  route?: RouteConfig;
  hops: [RouteHop, ...RouteHop[]];
  stored?: StoredContext;
  /** The features in use that make the provider keep something, and those whose results only it can read. */
  retention: string[];
  sealedOnly: string[];
}

export function parseBody({ plain }: ReceivedBody): JsonObject {
  const text = plain.toString();
  const body = tryParse(text.startsWith("\uFEFF") ? text.slice(1) : text);
  if (body === undefined) throw invalidRequest(text.trim() === "" ? "has no body" : "is not valid JSON");
  return requestBody(body);
}

/** Whether the request holds a sealed compaction whose replaced turns are not in the log. */
function hasUnreadablePast({ records }: GatewayState, asked: ExpandedRequest): boolean {
  if (!asked.request.events.some((event) => event.type === "compaction" && !event.summary)) return false;
  const { branch } = loggedHistoryOf(records, asked).history;
  return branch.some(({ event }) => event.type === "compaction" && !event.summary && event.replaced.length === 0);
}

function refuseIfStrict({ config }: GatewayState, { retention, sealedOnly }: ReplyRequest): void {
  if (!config.strict) return;
  const remedy = "Nothing was sent. Leave that out, or start the gateway without --strict.";
  if (retention.length > 0) {
    throw httpError(400, "needs_retention", `The provider would keep data for: ${retention.join(", ")}.`, remedy);
  }
  if (sealedOnly.length > 0) {
    throw httpError(400, "sealed_only", `This would exist only in sealed form: ${sealedOnly.join(", ")}.`, remedy);
  }
}

const mayUse = ({ caller }: ClientRequest, { provider }: RouteHop): boolean =>
  caller.hasToken || provider?.key === undefined;

/** The user would otherwise learn of it only in an outage. */
function warnOfNoFallback({ warned, report }: GatewayState, route: RouteConfig | undefined): void {
  const message = `A client of the route ${route?.model} sent no token, so it gets no fallback that has a key. Give it the gateway's whole URL.`;
  if (!warned.has(message)) report({ level: "warning", message });
  warned.add(message);
}

export async function readReplyRequest(
  shared: GatewayState,
  call: ClientRequest,
  inPath: { name: ApiName } & PathInfo,
  given: JsonObject,
  received?: ReceivedBody,
): Promise<ReplyRequest> {
  const api = inPath.name;
  const model = inPath.model ?? asString(given.model ?? given.agent) ?? "";
  const isCompaction = call.path.endsWith("/compact");
  const stored = await expandStored(shared, call, api, given, isCompaction);
  const body = stored?.body ?? given;

  const route = routeFor(shared, api, model);
  const first = hopTo(shared, call, api, model, route?.to);
  if (!mayUse(call, first))
    throw needsToken("The route for this model uses a key of the gateway's, so it needs the token.");
  const context = { issuer: issuerOf(first.target), at: shared.machine.now().toISOString() };
  const request = apiNamed(api).readRequest(body, context);
  request.events.push(...(stored?.remotes ?? []));
  const sessionName = stored?.sessionName ?? call.caller.sessionName;
  const caller = { ...call.caller, sessionName, user: endUserIn(body, call.caller) ?? stored?.user };
  const asked = { api, caller, request, after: stored?.after, isConversation: !!stored?.conversation };

  // A request that depends on its provider's stored data or features cannot be routed elsewhere.
  const isBound = !!stored?.remotes.length || !!body.background || !!body.prompt || !!body.cachedContent;
  const canServe = (hop: RouteHop): boolean => (isBound ? !hop.provider : !isCompaction || hop.target.api === api);
  if (!canServe(first)) {
    const message = `The route for this model leads to ${first.provider?.name}, which cannot serve this request.`;
    throw httpError(
      400,
      "not_routable",
      message,
      "Send it without stored state, background mode or remote compaction.",
    );
  }
  const fallbacks = (route?.fallbacks ?? []).map((destination) => hopTo(shared, call, api, model, destination));
  const allowed = fallbacks.filter((hop) => mayUse(call, hop));
  if (allowed.length < fallbacks.length) warnOfNoFallback(shared, route);
  const isSse = /[?&]alt=sse\b/.test(call.query);
  const ask: ReplyRequest = {
    call,
    ...asked,
    body,
    model,
    isCompaction,
    route,
    stored,
    received: body === given ? received : undefined,
    wantsStream: inPath.stream ? isSse : body.stream === true,
    wantsList: !!inPath.stream && !isSse,
    hops: [first, ...allowed.filter(canServe)],
    retention: [...request.retention, ...(stored?.remotes.length ? ["turns that only the provider holds"] : [])],
    sealedOnly: [
      ...(isCompaction ? ["compaction by the provider"] : (SERVICES[api].sealedOnly?.(body) ?? [])),
      ...(hasUnreadablePast(shared, asked) ? ["the turns behind a compaction"] : []),
    ],
  };
  refuseIfStrict(shared, ask);
  return ask;
}

/** The gateway's own response headers, sent with any answer to the request. */
export function noticeHeaders({ records }: GatewayState, { retention, sealedOnly }: ReplyRequest): ResponseHeaders {
  return {
    ...(retention.length > 0 && { "x-carryon-retention": retention.join(", ") }),
    ...(sealedOnly.length > 0 && { "x-carryon-sealed": sealedOnly.join(", ") }),
    ...(records.failure !== undefined && { "x-carryon-recording": "failing" }),
  };
}
