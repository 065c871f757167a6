import { asObject, asString, type JsonObject } from "../../../log/json.ts";
import { append } from "../../../log/lists.ts";
import type { EventOf, Part, Usage } from "../../../log/types.ts";
import { blocksOf, partsOf, replyParts } from "../common/anthropic-blocks.ts";
import { totalUsage } from "../common/reader-parts.ts";
import { NAME, OWN_FIELD } from "./layout.ts";
import { limitIn } from "./limits.ts";
import { isHostedBlock, readHostedBlock } from "./read-hosted.ts";
import type { RecordContext } from "./record-context.ts";
import { tools } from "./tools.ts";

function usageOf(usage: JsonObject): Usage | undefined {
  const { cache_read_input_tokens: cached, cache_creation_input_tokens: cacheWrite } = usage;
  const cacheWrite1h = asObject(usage.cache_creation).ephemeral_1h_input_tokens;
  return totalUsage({ input: usage.input_tokens, output: usage.output_tokens, cached, cacheWrite, cacheWrite1h });
}

function providerOf({ record, thread }: RecordContext, replyId: string): string | undefined {
  if (OWN_FIELD in record) return asString(asObject(record[OWN_FIELD]).provider);
  if (replyId.startsWith("msg_bdrk_")) return thread.provider ?? "bedrock";
  if (replyId.startsWith("msg_vrtx_")) return thread.provider ?? "vertex";
  // Before routes were logged, only Anthropic's request id told where a reply came from.
  return thread.provider ?? (asString(record.requestId)?.startsWith("req_01") ? "firstParty" : undefined);
}

function incompleteOf(record: JsonObject, stopReason: unknown): EventOf<"message">["incomplete"] {
  if (record.isAbortedMidStream === true) return "interrupted";
  if (stopReason === "max_tokens" || stopReason === "model_context_window_exceeded") return "length";
  return stopReason === "refusal" ? "refusal" : undefined;
}

export function readReply(context: RecordContext): void {
  const { record, thread, session } = context;
  const message = asObject(record.message);
  const model = asString(message.model) ?? asString(asObject(record[OWN_FIELD]).model);
  if (model === "<synthetic>" || record.isApiErrorMessage === true) {
    const parts = partsOf(message.content, context);
    context.add({ type: "message", role: "assistant", parts, injected: "notice", limit: limitIn(record) });
    return;
  }
  const id = asString(message.id) ?? "";
  const continued = id !== "" && thread.reply?.id === id && thread.reply.step === thread.step.branch.tip;
  if (!continued || !thread.reply) {
    thread.extend("reply");
    thread.reply = { id, step: thread.step };
  }
  const { reply } = thread;
  thread.step = reply.step;
  // The model answered with no prompt since, so the command was the prompt.
  delete thread.command?.injected;
  delete thread.command?.shown;
  thread.command = thread.compaction = undefined;

  const issuer = { agent: NAME, provider: providerOf(context, id), model };
  let parts: Part[] = [];
  const flush = (): void => {
    if (parts.length === 0) return;
    const calls = parts.filter((part) => part.type === "tool-call");
    for (const { id: callId, name } of calls) session.calls.set(callId, { name });
    const delegations = calls.flatMap((call) => session.subagents.delegationFor(call) ?? []);
    reply.latest = context.add({ type: "message", role: "assistant", parts, model });
    reply.first ??= reply.latest;
    for (const delegation of delegations) session.subagents.started(context.add(delegation));
    parts = [];
  };
  for (const block of blocksOf(message.content)) {
    if (isHostedBlock(block)) {
      flush();
      readHostedBlock(block, issuer, context);
    } else append(parts, replyParts(block, issuer, tools, context));
  }
  flush();
  // Every record of a reply repeats its usage, and only the last has the final count.
  if (reply.first) reply.first.usage = usageOf(asObject(message.usage)) ?? reply.first.usage;
  const incomplete = incompleteOf(record, message.stop_reason);
  if (incomplete && reply.latest) reply.latest.incomplete = incomplete;
}
