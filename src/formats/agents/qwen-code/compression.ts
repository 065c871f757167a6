// A `chat_compression` record holds the whole new context, with no ids. This finds what is new in it.
import { asObject, asObjects, asText, isObject, type JsonObject } from "../../../log/json.ts";
import { addTo } from "../../../log/lists.ts";
import type { Event } from "../../../log/types.ts";
import { callIdOf } from "../gemini-cli/blocks.ts";
import { blocksOf, outputOf } from "./parts.ts";
import { isReminder } from "./user-text.ts";

const AFTER_STARTUP = "Got it. Thanks for the context!";
const AFTER_SUMMARY = "Got it. Thanks for the additional context!";
const SUMMARY_TRAILER = "\n\nResume the prior task using the summary above.";
const CLEARED = "[Old tool result content cleared]";

export interface Compression {
  /** Absent after `/compress-fast`, which only clears old output. */
  summary?: string;
  /** The messages after the summary. */
  rest: JsonObject[];
  clearedCallIds: Set<string>;
}

const firstText = (message: unknown): string => asText(blocksOf(message)[0]?.text);

export function parseCompression(history: unknown): Compression {
  let messages = asObjects(history);
  if (firstText(messages[1]) === AFTER_STARTUP) messages = messages.slice(2);
  else if (blocksOf(messages[0]).every(isReminder)) messages = messages.slice(1);
  const hasSummary = firstText(messages[1]) === AFTER_SUMMARY;
  const summary = hasSummary ? firstText(messages[0]).split(SUMMARY_TRAILER)[0] : undefined;
  // The acknowledgement may carry a call that is still running.
  const rest = hasSummary ? [{ role: "model", parts: blocksOf(messages[1]).slice(1) }, ...messages.slice(2)] : messages;
  const answers = rest.flatMap(blocksOf).map((block) => asObject(block.functionResponse));
  const cleared = answers.filter(({ response }) => outputOf(response) === CLEARED);
  return {
    summary,
    rest: rest.filter((message) => blocksOf(message).length > 0),
    clearedCallIds: new Set(cleared.map(callIdOf)),
  };
}

function markOfBlock({ functionCall, functionResponse, text }: JsonObject): string {
  if (isObject(functionCall)) return `call ${callIdOf(functionCall)}`;
  return isObject(functionResponse) ? `result ${callIdOf(functionResponse)}` : `text ${asText(text)}`;
}

function marksOfEvent(event: Event): string[] {
  if (event.type === "tool-result") return [`result ${event.callId}`];
  if (event.type !== "message") return [];
  return event.parts.flatMap((part) =>
    part.type === "tool-call" ? `call ${part.id}` : part.type === "text" ? `text ${part.text}` : [],
  );
}

/** Splits messages into the events of `context` that they repeat, and the messages that repeat none. */
export function matchMessages(messages: JsonObject[], context: Event[]): { kept: Event[]; added: JsonObject[] } {
  const waiting = new Map<string, JsonObject[]>();
  for (const message of messages) {
    for (const mark of blocksOf(message).map(markOfBlock)) addTo(waiting, mark, message);
  }
  const repeated = new Set<JsonObject>();
  // Newest first, since the same words may have been said twice and it is the end that is kept.
  const kept = context.toReversed().filter((event) => {
    const matches = marksOfEvent(event).flatMap((mark) => waiting.get(mark)?.splice(-1) ?? []);
    for (const message of matches) repeated.add(message);
    return matches.length > 0;
  });
  return { kept: kept.reverse(), added: messages.filter((message) => !repeated.has(message)) };
}
