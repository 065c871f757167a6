import { STATUS_CODES } from "node:http";
import { z } from "zod";
import { status as sessionStatus } from "../../governance/model/session.ts";
import { CarryonError } from "../../log/errors.ts";

const CODES_BY_STATUS: Record<number, string[]> = {
  400: ["invalid_request", "budget_too_small"],
  401: ["unauthenticated", "reauthentication_required"],
  403: ["forbidden", "channel_restricted", "confirmation_failed", "object_not_authorised", "source_not_authorised"],
  404: ["not_found"],
  405: ["method_not_allowed"],
  409: [
    "version_conflict",
    "state_conflict",
    "idempotency_mismatch",
    "wrong_state",
    "handoff_taken",
    "lease_held",
    "lease_lost",
    "resume_required",
    "limit_exceeded",
    "storage_full",
    ...sessionStatus.options.map((status) => `session_${status}`),
    "session_held",
  ],
  413: ["too_large"],
  429: ["rate_limited"],
  501: ["no_host"],
  503: ["unavailable", "busy"],
};

const STATUSES = new Map(
  Object.entries(CODES_BY_STATUS).flatMap(([status, codes]) => codes.map((code) => [code, Number(status)] as const)),
);

export const problemSchema = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.number().int(),
    code: z.string(),
    detail: z.string(),
    remedy: z.string(),
    details: z.record(z.string(), z.unknown()).optional(),
  })
  .meta({ id: "Problem" });
export type Problem = z.infer<typeof problemSchema>;

/** What the store says of its own trouble names hosts and paths, which are not a caller's business. */
function fitForCaller(error: unknown): [number, Pick<CarryonError, "code" | "message" | "remedy" | "details">] {
  if (!(error instanceof CarryonError)) {
    const remedy = "Ask the operator to look up this request's id in the log.";
    return [500, { code: "internal", message: "The server failed unexpectedly.", remedy, details: {} }];
  }
  const status = STATUSES.get(error.code);
  if (status) return [status, error];
  const message = "The server's storage failed. A write may or may not have landed.";
  return [503, { code: "unavailable", message, remedy: "Repeat the call with the same idempotency key.", details: {} }];
}

export function problemOf(error: unknown): Problem {
  const [status, { code, message, remedy, details }] = fitForCaller(error);
  const title = STATUS_CODES[status] ?? "Error";
  const extra = Object.keys(details).length > 0 ? details : undefined;
  return { type: "about:blank", title, status, code, detail: message, remedy, details: extra };
}

export function problemResponse(problem: Problem): Response {
  const headers = new Headers({ "content-type": "application/problem+json" });
  if (problem.status === 401) headers.set("www-authenticate", "Bearer");
  if (problem.status === 429 || problem.status === 503) {
    headers.set("retry-after", String(Number(problem.details?.retryAfterSeconds ?? 1)));
  }
  // The rest of the body is never read, so the connection cannot be used again.
  if (problem.status === 413) headers.set("connection", "close");
  return new Response(JSON.stringify(problem), { status: problem.status, headers });
}

/** For the log. Our own messages hold no content; another error's might, so only its class and place are kept. */
export function loggable(error: unknown): Record<string, unknown> {
  if (error instanceof CarryonError) return { code: error.code, message: error.message };
  if (!(error instanceof Error)) return { name: typeof error };
  const frames = error.stack?.slice(String(error).length).split("\n") ?? [];
  return { name: error.name, stack: frames.filter((line) => /^\s+at /.test(line)).map((line) => line.trim()) };
}
