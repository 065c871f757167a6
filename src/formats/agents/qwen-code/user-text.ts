import { asText, type JsonObject } from "../../../log/json.ts";
import type { Injected } from "../common/reader-parts.ts";
import { OURS } from "./format.ts";
import { blocksOf } from "./parts.ts";

const REMINDER = /^<(system-reminder|qwen:[a-z-]+)>/;
const HOOK_TEXT = "<qwen:user-prompt-submit-context>";
const REFERENCED_FILES = /^\s*--- Content from referenced files ---/;
const MID_TURN_LABEL = /^\s*\[User message received during tool execution\]: ?/;

export const isReminder = ({ text }: JsonObject): boolean => {
  const tag = REMINDER.exec(asText(text))?.[1];
  return tag !== undefined && asText(text).trimEnd().endsWith(`</${tag}>`);
};

function kindOf({ subtype, provenance }: JsonObject): Injected {
  // What was said aloud is kept from the model.
  if (subtype === "realtime_message") return "notice";
  const isTyped = subtype === "mid_turn_user_message" || (subtype === undefined && provenance !== "system");
  return isTyped ? undefined : "context";
}

/** The blocks of a user's record, in runs by who put them there. Files named with `@` follow the typed text. */
export function userRuns(record: JsonObject): { injected: Injected; blocks: JsonObject[] }[] {
  const blocks = blocksOf(record.message);
  let kind = kindOf(record);
  if (OURS in record) return [{ injected: kind, blocks }];
  const runs: ReturnType<typeof userRuns> = [];
  for (const block of blocks) {
    const text = asText(block.text);
    if (REFERENCED_FILES.test(text)) kind ??= "context";
    const injected = !isReminder(block) ? kind : text.startsWith(HOOK_TEXT) ? "context" : "boilerplate";
    if (runs.length === 0 || runs.at(-1)?.injected !== injected) runs.push({ injected, blocks: [] });
    runs.at(-1)?.blocks.push(record.subtype && text ? { text: text.replace(MID_TURN_LABEL, "") } : block);
  }
  return runs;
}
