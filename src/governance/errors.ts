import type { z } from "zod";
import { CarryonError } from "../log/errors.ts";
import type { Status } from "./model/session.ts";

export const refusal = (
  code: string,
  message: string,
  remedy: string,
  details?: Record<string, unknown>,
): CarryonError => new CarryonError({ code, message, remedy, details });

/** The one answer for what does not exist and for what is out of scope. */
export const notFound = (what: string): CarryonError =>
  refusal("not_found", `There is no such ${what}.`, "Check the id, and that the credential's scope covers it.");

export const unauthenticated = (message: string): CarryonError =>
  refusal("unauthenticated", message, "Send a valid API key or JWT as `Authorization: Bearer …`.");

export const forbidden = (message: string, remedy: string): CarryonError => refusal("forbidden", message, remedy);

export const invalid = (message: string, remedy = "Correct the request. Nothing was written."): CarryonError =>
  refusal("invalid_request", message, remedy);

export const wrongState = (message: string, remedy = "Read the session again."): CarryonError =>
  refusal("wrong_state", message, remedy);

export const tooMany = (what: string, limit: number): CarryonError =>
  refusal("limit_exceeded", `A session can have at most ${limit} ${what}.`, "End or remove some first.");

export const needsAuthentication = (why: string): CarryonError =>
  refusal("reauthentication_required", why, "Authenticate the user again, and call with that authentication.");

const REMEDIES: Record<Status, string> = {
  created: "Record a message, or resume it.",
  active: "Read the session again.",
  waiting: "Resume it first.",
  paused: "Resume it first.",
  expired: "Go on with openSuccessor, or open a new session.",
  closed: "Go on with openSuccessor, or open a new session.",
  blocked: "An operator must unblock it.",
};

export const inStatus = (status: Status): CarryonError =>
  refusal(`session_${status}`, `The session is ${status}.`, REMEDIES[status], { status });

/** Names the fields at fault, never their values. */
export function faultsOf({ issues }: z.ZodError): string {
  const faults = issues.slice(0, 5).map(({ path, message }) => [path.join("."), message].filter(Boolean).join(": "));
  return faults.join("; ").slice(0, 1000);
}

export function parseRequest<Output>(schema: z.ZodType<Output>, input: unknown): Output {
  const parsed = schema.safeParse(input);
  if (!parsed.success) throw invalid(`${faultsOf(parsed.error)}.`);
  return parsed.data;
}
