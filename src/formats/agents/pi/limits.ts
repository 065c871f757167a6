import { asObject, type JsonObject } from "../../../log/json.ts";
import { isoTime } from "../../../log/text.ts";
import type { FoundSession } from "../common/agent.ts";
import { newestIn } from "../common/file-ends.ts";
import { endedWith } from "../common/limit-in-error.ts";
import { type TurnState, WORKING } from "../common/turn-state.ts";

function stateAfter({ message, timestamp }: JsonObject): TurnState | undefined {
  const { role, stopReason, errorMessage } = asObject(message);
  if (role === "assistant" && stopReason !== "toolUse") return endedWith(errorMessage, isoTime(timestamp));
  return role === "user" || role === "assistant" || role === "toolResult" ? WORKING : undefined;
}

export const turnState = ({ path }: FoundSession): TurnState | undefined => newestIn(path, stateAfter);
