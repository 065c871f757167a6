import { asObject, type JsonObject } from "../../../log/json.ts";
import { isoTime } from "../../../log/text.ts";
import { endedWith } from "../common/limit-in-error.ts";
import { type TurnState, turnStateFrom, WORKING } from "../common/turn-state.ts";

function stateAfter({ message, timestamp }: JsonObject): TurnState | undefined {
  const { role, stopReason, errorMessage } = asObject(message);
  if (role === "assistant" && stopReason !== "toolUse") return endedWith(errorMessage, isoTime(timestamp));
  return role === "user" || role === "assistant" || role === "toolResult" ? WORKING : undefined;
}

export const turnState = turnStateFrom(stateAfter);
