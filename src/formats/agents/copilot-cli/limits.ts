import { asObject, type JsonObject } from "../../../log/json.ts";
import { isoTime } from "../../../log/text.ts";
import type { UsageLimit } from "../../../log/types.ts";
import { limitInError } from "../common/limit-in-error.ts";
import { ENDED, endedAt, type TurnState, turnStateFrom, WORKING } from "../common/turn-state.ts";

/** GitHub's codes for a plan's allowance, as Copilot CLI's schema of events lists them. */
const LIMIT_CODES = new Set<unknown>(["quota_exceeded", "session_quota_exceeded", "user_weekly_rate_limited"]);

export function limitIn({ type, data, timestamp }: JsonObject): UsageLimit | undefined {
  if (type !== "session.error") return undefined;
  const { errorCode, message } = asObject(data);
  return limitInError(message, isoTime(timestamp)) ?? (LIMIT_CODES.has(errorCode) ? {} : undefined);
}

function stateAfter(record: JsonObject): TurnState | undefined {
  const { type, agentId, timestamp } = record;
  if (agentId !== undefined) return undefined;
  if (type === "session.error") return endedAt(isoTime(timestamp), limitIn(record));
  if (type === "assistant.turn_end" || type === "abort") return ENDED;
  return type === "assistant.turn_start" || type === "user.message" ? WORKING : undefined;
}

export const turnState = turnStateFrom(stateAfter);
