import type { JsonObject } from "../../../log/json.ts";
import { isoTime } from "../../../log/text.ts";
import { endedWith } from "../common/limit-in-error.ts";
import { type TurnState, turnStateFrom, WORKING } from "../common/turn-state.ts";

function stateAfter({ type, error, time }: JsonObject): TurnState | undefined {
  if (type === "turn.ended") return endedWith(error, isoTime(time));
  return type === "turn.prompt" || type === "llm.request" ? WORKING : undefined;
}

export const turnState = turnStateFrom(stateAfter);
