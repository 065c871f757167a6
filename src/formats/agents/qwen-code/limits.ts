import { asObject, asObjects, asText, type JsonObject } from "../../../log/json.ts";
import { isoTime } from "../../../log/text.ts";
import type { UsageLimit } from "../../../log/types.ts";
import { limitInError } from "../common/limit-in-error.ts";
import { ENDED, endedAt, type TurnState, turnStateFrom, WORKING } from "../common/turn-state.ts";

/** An error is logged only as telemetry. So are those of sub-agents and side questions, whose prompt ids differ. */
export function limitIn({ systemPayload, timestamp }: JsonObject): { text: string; limit: UsageLimit } | undefined {
  const event = asObject(asObject(systemPayload).uiEvent);
  if (event["event.name"] !== "qwen-code.api_error" || !/^[\w-]+#{8}\d+$/.test(asText(event.prompt_id)))
    return undefined;
  const text = asText(event.error_message);
  const limit = limitInError(text, isoTime(timestamp));
  return limit && { text, limit };
}

function stateAfter(record: JsonObject): TurnState | undefined {
  const { type, message, timestamp } = record;
  if (type === "user" || type === "tool_result") return WORKING;
  if (type === "assistant")
    return asObjects(asObject(message).parts).some((part) => part.functionCall) ? WORKING : ENDED;
  const limit = limitIn(record)?.limit;
  return limit && endedAt(isoTime(timestamp), limit);
}

export const turnState = turnStateFrom(stateAfter);
