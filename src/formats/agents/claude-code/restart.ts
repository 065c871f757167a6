// Reading can start again at a prompt, if what follows needs nothing before it but the little that is saved here.
import { asObject, asString, type JsonObject } from "../../../log/json.ts";
import { blocksOf } from "../common/anthropic-blocks.ts";
import type { SessionState } from "./record-context.ts";
import type { SummaryFacts } from "./summary.ts";
import type { ClaudeThread } from "./thread.ts";

/** Stored with a reading. Raise `readerVersion` if its meaning changes. */
export interface RestartState {
  /** The prompt's. */
  uuid: string;
  timestamp: string;
  index: number;
  provider: string | undefined;
  /** The reply before the prompt, which the queue tells from later ones. */
  replyId: string | undefined;
  instructions: [string, string][];
  instructionSources: [string, string][];
  summary: SummaryFacts;
}

/** The state to save, if the record that was just read is a typed prompt that leaves nothing open. */
export function restartAt(
  record: JsonObject,
  index: number,
  thread: ClaudeThread,
  { reading, records, queue }: SessionState,
  summary: SummaryFacts,
): RestartState | undefined {
  const { type, uuid, timestamp } = record;
  if (type !== "user" || typeof uuid !== "string" || typeof timestamp !== "string") return undefined;
  const { from = 0, to = 0 } = records.get(uuid) ?? {};
  const last = reading.events[to - 1];
  const isTyped = to > from && last?.type === "message" && !last.injected && reading.events[from]?.type === "message";
  if (!isTyped || last.at !== timestamp || thread.compaction || !queue.isIdle) return undefined;
  const instructions = [...thread.step.branch.instructions];
  const instructionSources = [...thread.instructionSources];
  return {
    uuid,
    timestamp,
    index,
    provider: thread.provider,
    replyId: thread.reply?.id,
    instructions,
    instructionSources,
    summary: { ...summary },
  };
}

export function restore(thread: ClaudeThread, { provider, instructions, instructionSources }: RestartState): void {
  thread.provider = provider;
  for (const [slot, digest] of instructions) thread.step.branch.instructions.set(slot, digest);
  for (const [kind, source] of instructionSources) thread.instructionSources.set(kind, source);
}

/** Sub-agents are matched with their calls, and task lists are added up, over the whole session. */
const SESSION_WIDE_TOOL = /^(Agent|Task|TaskCreate|TaskUpdate)$/;

/** Whether a record after the restart point can only be read with those before that point. */
export function needsEarlierRecords(
  record: JsonObject,
  { records, calls, hostedCalls }: SessionState,
  start: RestartState,
): boolean {
  const { type, uuid, parentUuid, timestamp } = record;
  if (record.isSidechain === true || record.isCompactSummary === true || type === "saved_hook_context") return true;
  if (record.subtype === "microcompact_boundary" || (type === "last-prompt" && record.explicit === true)) return true;
  const message = asObject(record.message);
  if (message.id !== undefined && message.id === start.replyId) return true;
  const blocks = blocksOf(message.content);
  const isLinked = uuid !== undefined || parentUuid !== undefined || "logicalParentUuid" in record || blocks.length > 0;
  // A record that is written again keeps its time.
  const isNew = typeof timestamp === "string" && timestamp >= start.timestamp;
  if (isLinked && !(isNew && records.has(asString(parentUuid) ?? ""))) return true;
  return blocks.some(({ name, tool_use_id: id }) =>
    typeof id === "string"
      ? !calls.has(id) && !hostedCalls.has(id) && !blocks.some((block) => block.id === id)
      : SESSION_WIDE_TOOL.test(asString(name) ?? ""),
  );
}
