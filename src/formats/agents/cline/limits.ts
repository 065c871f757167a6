import { asObject, asObjects, asText, type JsonObject } from "../../../log/json.ts";
import { isoTime } from "../../../log/text.ts";
import type { UsageLimit } from "../../../log/types.ts";
import { readRange, statOf } from "../../../io/read-files.ts";
import type { FoundSession } from "../common/agent.ts";
import { blocksOf } from "../common/anthropic-blocks.ts";
import { limitInError } from "../common/limit-in-error.ts";
import { jsonAt } from "../common/settings.ts";
import { endedAt, type TurnState } from "../common/turn-state.ts";

/** The system prompt follows the messages, and this holds it and the last of them. */
const TAIL_BYTES = 256 * 1024;

export function limitIn({ metadata, content, ts }: JsonObject): UsageLimit | undefined {
  const isError = asObject(metadata).displayRole === "error";
  return isError ? limitInError(asText(blocksOf(content)[0]?.text), isoTime(ts)) : undefined;
}

/** The file is one document, so it is parsed only if an error stands near its end. */
export function turnState({ path }: FoundSession): TurnState | undefined {
  const size = statOf(path)?.size ?? 0;
  const tail = Buffer.concat([...readRange(path, Math.max(0, size - TAIL_BYTES), size)]).toString("latin1");
  if (!/"displayRole"\s*:\s*"error"/.test(tail)) return undefined;
  const last = asObjects(jsonAt(path).messages).at(-1) ?? {};
  return endedAt(isoTime(last.ts), limitIn(last));
}
