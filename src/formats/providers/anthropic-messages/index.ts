import { asObject, asObjects, type JsonObject } from "../../../log/json.ts";
import type { Api } from "../common/api.ts";
import { platformOf } from "../common/platforms.ts";
import { urlOf } from "../common/target.ts";
import { API } from "./models.ts";
import { API_VERSION, forPlatform, resourceOf } from "./platforms.ts";
import { readRequest } from "./read-request.ts";
import { readResponse } from "./read-response.ts";
import { MessageStream } from "./read-stream.ts";
import { hostedKinds, rules, emptyTurns } from "./write.ts";

function betasFor(body: JsonObject): string[] {
  const opening = asObjects(body.messages).slice(0, 3);
  const isSigned = ({ type, signature }: JsonObject): boolean => type === "compaction" && !!signature;
  const needs = {
    "compact-2026-01-12": asObjects(asObject(body.context_management).edits).some(
      ({ type }) => type === "compact_20260112",
    ),
    "compact-2026-09-04": opening.some(({ content }) => asObjects(content).some(isSigned)),
    "advisor-tool-2026-03-01": asObjects(body.tools).some(({ type }) => type === "advisor_20260301"),
    "mcp-client-2025-11-20": body.mcp_servers !== undefined,
  };
  return Object.entries(needs).flatMap(([beta, isNeeded]) => (isNeeded ? beta : []));
}

export const anthropicMessages: Api = {
  name: API,
  title: "Anthropic Messages",
  hostedKinds,
  route: (path) => (path.endsWith("/v1/messages") || path === "/messages" ? {} : undefined),
  url: (target, stream) => urlOf(target, resourceOf(target, stream)),
  headers(target, key, body = {}) {
    const betas = betasFor(body);
    return {
      "content-type": "application/json",
      "anthropic-version": API_VERSION,
      ...(key && (platformOf(target) ? { authorization: `Bearer ${key}` } : { "x-api-key": key })),
      ...(betas.length > 0 && { "anthropic-beta": betas.join(",") }),
    };
  },
  forPlatform,
  readRequest,
  readResponse,
  readStream: (context) => new MessageStream(context),
  rules,
  emptyTurns,
};
