import { CarryonError } from "../../../log/errors.ts";
import { asNumber, asString, isObject, type JsonObject, MAX_NESTING, nestsDeeperThan } from "../../../log/json.ts";
import type { ToolDefinition, Usage } from "../../../log/types.ts";
import type { ApiRequest, Failure, Reply, Settings, Stop } from "./api.ts";
import type { BodyOf, EventCollector } from "./collector.ts";
import { addQuotedPassages, neverReplay } from "./hosted.ts";
import { hostedIn } from "./tools.ts";
import { defined, nonEmpty } from "./wires.ts";

const INCOMPLETE: Partial<Record<Stop, BodyOf<"message">["incomplete"]>> = {
  length: "length",
  refusal: "refusal",
  error: "error",
  cut: "interrupted",
};

export interface ReplyFields {
  id: unknown;
  model: unknown;
  stop: Stop;
  usage: Usage | undefined;
  failure?: Failure;
  continuation?: JsonObject;
}

export function usageOf(counts: Partial<Record<keyof Usage, unknown>>): Usage | undefined {
  const known = Object.entries(counts).filter(([, count]) => asNumber(count) !== undefined);
  return known.length > 0 ? Object.fromEntries(known) : undefined;
}

/** Undefined when none of them is a number. */
export function sum(...counts: unknown[]): number | undefined {
  return nonEmpty(counts.flatMap((count) => asNumber(count) ?? []))?.reduce((total, count) => total + count);
}

export function finishReply(into: EventCollector, ending: ReplyFields): Reply {
  const { usage, failure } = ending;
  const model = asString(ending.model) || undefined;
  const messages = into.events.filter((event) => event.type === "message");
  const calls = messages.some(({ parts }) => parts.some((part) => part.type === "tool-call"));
  const stop = failure ? "error" : ending.stop === "end" && calls ? "tool-calls" : ending.stop;
  const incomplete = INCOMPLETE[stop];
  const hasOutput = into.events.some((event) => event.type !== "native");
  const onlyCompacts = messages.length === 0 && into.events.some((event) => event.type === "compaction");

  if (hasOutput ? !onlyCompacts : stop !== "error" && stop !== "cut") {
    const last = messages.at(-1) ?? into.addReply([]);
    Object.assign(last, defined({ model, usage, incomplete }));
  }
  if (model) for (const message of messages) message.model = model;
  if (incomplete && into.hosted.size > 0) neverReplay(into);
  addQuotedPassages(into);
  const remotes = [...into.remotes].map(([id, remote]) =>
    into.createdIds.has(id) ? { ...remote, created: true } : remote,
  );
  const events = [...into.events, ...remotes];
  const { artifacts, files } = into;
  const id = asString(ending.id) || undefined;
  const continuation = stop === "paused" ? ending.continuation : undefined;
  return defined({ id, model, events, artifacts, files, stop, usage, failure, continuation });
}

/** For a body that came with HTTP 200 and is no reply. */
export const NOT_A_REPLY: Failure = { kind: "overload", message: "The server's answer is not a response of this API." };

export const isReadable = (body: unknown): body is JsonObject => isObject(body) && !nestsDeeperThan(body, MAX_NESTING);

export function invalidRequest(fault: string): CarryonError {
  return new CarryonError({
    code: "invalid_request",
    message: `The request ${fault}.`,
    remedy: "Send a request body of this API, as its official SDK does.",
  });
}

export function requestBody(body: unknown): JsonObject {
  if (isReadable(body)) return body;
  throw invalidRequest(isObject(body) ? `nests more than ${MAX_NESTING} levels deep` : "is not a JSON object");
}

export interface RequestFields {
  model: unknown;
  settings: Settings;
  tools: ToolDefinition[];
  previousId?: unknown;
  conversationId?: unknown;
  /** Each feature that needs retention, and whether it is in use. */
  retention?: Record<string, unknown>;
}

export function finishRequest(into: EventCollector, asked: RequestFields): ApiRequest {
  const { events } = into;
  addQuotedPassages(into);
  const firstTurn = events.findIndex((event) => event.type !== "instructions");
  if (asked.tools.length > 0) {
    const tools = { type: "instructions", kind: "tools", tools: asked.tools } as const;
    events.splice(firstTurn === -1 ? events.length : firstTurn, 0, tools);
  }
  const hosted = asked.tools.flatMap((tool) => hostedIn(tool) ?? []);
  for (const tool of hosted) {
    if (tool.kind === "file-search") for (const store of tool.stores) into.remote("vector-store", store);
  }
  const retention = Object.assign({}, asked.retention, {
    "uploaded files": into.files.length > 0,
    "file search": hosted.some(({ kind }) => kind === "file-search"),
  });
  return defined({
    model: asString(asked.model),
    settings: defined(Object.assign({}, asked.settings, { hosted: nonEmpty(hosted) })),
    events: [...events, ...into.remotes.values()],
    artifacts: into.artifacts,
    previousId: asString(asked.previousId) || undefined,
    conversationId: asString(asked.conversationId) || undefined,
    retention: Object.keys(retention).filter((feature) => retention[feature]),
  });
}
