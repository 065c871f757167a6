import { asNumber, asObject, asString, type JsonObject } from "../../../log/json.ts";
import { isoTime } from "../../../log/text.ts";
import type { UsageLimit } from "../../../log/types.ts";
import { blocksOf } from "../common/anthropic-blocks.ts";
import { valueAt } from "../common/settings.ts";
import { ENDED, endedAt, limitUntil, type TurnState, turnStateFrom, WORKING } from "../common/turn-state.ts";
import { isActivity } from "./find.ts";

/** Older versions say it only in words. The oldest put the reset time after a bar. */
const LIMIT_TEXT =
  /^(?:You['’]ve hit your [\w -]{0,30}limit|[\w -]{0,30}(?:usage|hour|weekly|session) limit reached)(?:\|(\d+))?/i;

export function limitIn(record: JsonObject): UsageLimit | undefined {
  if (record.isApiErrorMessage !== true) return undefined;
  const said = LIMIT_TEXT.exec(asString(blocksOf(asObject(record.message).content)[0]?.text) ?? "");
  if (record.apiError !== "usage_limit_reached" && !said) return undefined;
  const stated =
    valueAt(record, "quotaLimits", "resetsAt") ?? valueAt(record, "apiErrorParams", "rate_limit_info", "resetsAt");
  return limitUntil(asNumber(stated) ?? Number(said?.[1]));
}

function stateAfter(record: JsonObject): TurnState | undefined {
  if (record.isSidechain === true) return undefined;
  if (record.isApiErrorMessage === true) return endedAt(isoTime(record.timestamp), limitIn(record));
  if (record.type === "system" && record.subtype === "api_error") return WORKING;
  if (!isActivity(record)) return undefined;
  return asObject(record.message).stop_reason === "end_turn" ? ENDED : WORKING;
}

export const turnState = turnStateFrom(stateAfter);
