// `response_item` and `compacted` lines: what the model sees.
import { asObjects, asString, type JsonObject } from "../../../log/json.ts";
import { addTo } from "../../../log/lists.ts";
import { readCall, readImageGeneration, readResult, readWebSearch } from "./read-calls.ts";
import { readAgentMessage, readMessage, readReasoning, readTools } from "./read-messages.ts";
import type { RolloutLine } from "./rollout.ts";
import { type CodexThread, type ContextItem, itemFingerprint } from "./thread.ts";
import { blocksOf, kindsOf, splitByAuthor } from "./user-text.ts";

const SEALED_SUMMARIES = ["compaction", "compaction_summary", "context_compaction"];
const SUMMARY_PREFACE = /^Another language model started to solve this problem[^\n]*\n/;

const READERS = new Map<string, (thread: CodexThread, line: RolloutLine) => void>([
  ["message", readMessage],
  ["reasoning", readReasoning],
  ["agent_message", readAgentMessage],
  ["additional_tools", readTools],
  ["function_call", readCall],
  ["custom_tool_call", readCall],
  ["local_shell_call", readCall],
  ["tool_search_call", readCall],
  ["function_call_output", readResult],
  ["custom_tool_call_output", readResult],
  ["tool_search_output", readResult],
  ["web_search_call", readWebSearch],
  ["image_generation_call", readImageGeneration],
]);
const QUIET_ITEMS = new Set(["ghost_snapshot", "configuration_update", "compaction_trigger", "other"]);

export function readItem(thread: CodexThread, line: RolloutLine): void {
  const type = asString(line.payload.type) ?? "untyped";
  const reader = READERS.get(type);
  if (reader) reader(thread, line);
  else if (QUIET_ITEMS.has(type)) thread.reading.bookkeeping(type);
  else if (!SEALED_SUMMARIES.includes(type)) thread.unknown(line, `response_item/${type}`);
  else readCompaction(thread, { ...line, payload: { replacement_history: [line.payload] } });
}

function contextOf(thread: CodexThread): ContextItem[] {
  const items: ContextItem[] = [];
  for (let contextItem = thread.position.context; contextItem; contextItem = contextItem.previous)
    items.push(contextItem);
  return items.reverse();
}

function summaryIn(item: JsonObject, message: string | undefined): string | undefined {
  const text = item.type === "message" ? asString(blocksOf(item.content)[0]?.text) : undefined;
  if (!text) return undefined;
  return text === message || kindsOf(item)[0] === "compaction.summary" || SUMMARY_PREFACE.test(text) ? text : undefined;
}

function isSetting({ payload, metadata }: RolloutLine): boolean {
  if (payload.role === "developer" || payload.role === "system") return true;
  if (payload.role !== "user") return false;
  return splitByAuthor({ payload, metadata }).every(({ author }) => author === "project" || author === "boilerplate");
}

/** Pairs the items that a compaction repeats with those already read. One that the file has nowhere else is read now. */
function keptAmong(thread: CodexThread, repeated: RolloutLine[]): ContextItem[] {
  const earlier = new Map<string, ContextItem[]>();
  for (const contextItem of contextOf(thread)) addTo(earlier, contextItem.mark, contextItem);
  // Codex keeps the newest, so of two equal prompts the later one is meant.
  const matches = repeated.toReversed().map(({ payload }) => earlier.get(itemFingerprint(payload))?.pop());
  return repeated.flatMap((line) => {
    const match = matches.pop();
    if (match) return match;
    const before = thread.position.context;
    readItem(thread, line);
    const added = thread.position.context;
    return added && added !== before ? added : [];
  });
}

export function readCompaction(thread: CodexThread, line: RolloutLine): void {
  const { replacement_history: history, replacement_history_metadata: notes } = line.payload;
  const message = asString(line.payload.message) || undefined;
  const metadata = asObjects(notes);
  const settings: RolloutLine[] = [];
  const repeated: RolloutLine[] = [];
  let summary = message;
  let sealed: string | undefined;
  for (const [index, payload] of asObjects(history).entries()) {
    const item = { ...line, payload, metadata: metadata[index] ?? {} };
    const readable = summaryIn(payload, message);
    if (readable !== undefined) summary = message ?? readable;
    else if (SEALED_SUMMARIES.includes(asString(payload.type) ?? "")) sealed = asString(payload.encrypted_content);
    else (isSetting(item) ? settings : repeated).push(item);
  }
  // Before Codex recorded the new history, it kept the user's prompts.
  const kept = Array.isArray(history)
    ? keptAmong(thread, repeated)
    : contextOf(thread).filter((contextItem) => contextItem.isPrompt);
  thread.add(line, {
    type: "compaction",
    // If the summary is sealed, a readable one among the items belongs to an older compaction.
    summary: (sealed === undefined ? summary : message)?.replace(SUMMARY_PREFACE, ""),
    replaced: [],
    kept: kept.flatMap(({ events }) => events),
    summaryLast: true,
    sealed: sealed === undefined ? undefined : thread.seal("compaction", sealed),
  });
  thread.position = { ...thread.position, context: undefined };
  for (const { mark, events, isPrompt } of kept) thread.addToContext(mark, events, isPrompt);
  for (const setting of settings) readItem(thread, setting);
}
