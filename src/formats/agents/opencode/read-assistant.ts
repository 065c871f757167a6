import { asNumber, asObject, asString, asStrings, type JsonObject } from "../../../log/json.ts";
import { append } from "../../../log/lists.ts";
import { textPart } from "../../../log/text.ts";
import type { EventOf, Issuer, Part, Usage, UsageLimit } from "../../../log/types.ts";
import { callOf, readHosted, readOutcome } from "./read-tool.ts";
import type { StoredMessage } from "./items.ts";
import { sealsOf } from "./seals.ts";
import type { OpenCodeThread } from "./thread.ts";
import { limitInError } from "../common/limit-in-error.ts";
import { endOf } from "./last-activity.ts";

export const UNKNOWN_MODEL = "unknown";

const BOOKKEEPING = new Set<unknown>(["step-start", "step-finish", "snapshot", "patch", "retry"]);

/** OpenCode counts cached tokens apart from the rest of the input. */
function usageOf(tokens: unknown): Usage | undefined {
  const given = asObject(tokens);
  const count = (value: unknown): number => asNumber(value) ?? 0;
  const cached = count(asObject(given.cache).read);
  const cacheWrite = count(asObject(given.cache).write) || undefined;
  const input = count(given.input) + cached + count(cacheWrite);
  const [said, reasoning] = [count(given.output), count(given.reasoning)];
  // Some versions count reasoning apart from the output too, and then their total shows it.
  const output = given.total === input + said + reasoning || said < reasoning ? said + reasoning : said;
  return input + output > 0 ? { input, output, cached, cacheWrite, reasoning } : undefined;
}

function endingOf({ error, finish, time }: JsonObject): EventOf<"message">["incomplete"] {
  const fault = asObject(error).name;
  if (finish === "length" || fault === "MessageOutputLengthError") return "length";
  if (finish === "content-filter") return "refusal";
  if (error) return fault === "MessageAbortedError" ? "interrupted" : "error";
  return finish === undefined && asObject(time).completed === undefined ? "interrupted" : undefined;
}

function contentOf(thread: OpenCodeThread, part: JsonObject, issuer: Issuer): Part[] | undefined {
  if (part.type === "tool") return [callOf(part), ...sealsOf(part, issuer, false)];
  if (part.type === "file" && typeof part.url === "string") return [thread.attachment(part)];
  const { type, text } = part;
  if ((type !== "text" && type !== "reasoning") || typeof text !== "string") return undefined;
  const seals = sealsOf(part, issuer, text === "");
  if (text === "") return seals;
  if (type === "text") return [textPart(text), ...seals];
  // The providers that seal their reasoning show only a summary of it.
  return [{ type, text, form: Object.keys(asObject(part.metadata)).length > 0 ? "summary" : "raw" }, ...seals];
}

/** Older versions keep several steps, each one reply of the model, in one message. */
function readSteps(thread: OpenCodeThread, { info, parts }: StoredMessage): void {
  const model = info.modelID === UNKNOWN_MODEL ? undefined : asString(info.modelID);
  const issuer = { agent: thread.shared.agent, provider: asString(info.providerID), model };
  let step: { key: number; parts: Part[]; calls: [JsonObject, number][] } | undefined;
  let last: EventOf<"message"> | undefined;
  const flush = (): void => {
    if (!step) return;
    last = thread.add(step.key, { type: "message", role: "assistant", parts: step.parts, model });
    for (const [call, index] of step.calls) readOutcome(thread, call, index);
    step = undefined;
  };
  let counted = false;
  for (const [index, part] of parts.entries()) {
    const reverted = part.id !== undefined && part.id === thread.shared.revertedPart;
    const hosted = part.type === "tool" && asObject(part.metadata).providerExecuted === true;
    if (reverted || hosted || part.type === "step-start" || part.type === "step-finish") flush();
    if (reverted) thread.mark(part.id);
    if (part.type === "step-finish" && last) {
      last.usage ??= usageOf(part.tokens);
      counted ||= last.usage !== undefined;
    }
    if (hosted) {
      readHosted(thread, part, index, issuer);
      continue;
    }
    const content = BOOKKEEPING.has(part.type) ? [] : contentOf(thread, part, issuer);
    const kind = `part/${asString(part.type) ?? "untyped"}`;
    if (!content) thread.unknown(index, kind, part);
    else if (content.length === 0) thread.reading.bookkeeping(kind);
    else {
      step ??= { key: index, parts: [], calls: [] };
      append(step.parts, content);
      if (part.type === "tool") step.calls.push([part, index]);
    }
  }
  flush();
  if (!last) return thread.reading.bookkeeping("empty-reply");
  if (!counted) last.usage = usageOf(info.tokens);
  last.incomplete = endingOf(info);
}

const notice = (thread: OpenCodeThread, key: string, text: string, limit?: UsageLimit): void =>
  void thread.add(key, { type: "message", role: "assistant", parts: [textPart(text)], injected: "notice", limit });

/** A summary that failed or was stopped replaces nothing. */
function readSummary(thread: OpenCodeThread, { info, parts }: StoredMessage): void {
  const texts = parts.flatMap((part) => (part.type === "text" && asString(part.text)) || []);
  for (let other = texts.length; other < parts.length; other++) thread.reading.bookkeeping("summary-part");
  if (texts.length === 0) return thread.reading.bookkeeping("empty-reply");
  const summary = texts.join("\n");
  if (info.error || endingOf(info) === "interrupted") return notice(thread, "summary", summary);
  thread.add("compaction", { type: "compaction", summary, replaced: [], kept: thread.since(thread.tailStart) });
  thread.tailStart = undefined;
}

export function readAssistant(thread: OpenCodeThread, message: StoredMessage): void {
  const { system, summary, error } = message.info;
  const prompt = summary === true ? "" : asStrings(system).join("\n");
  if (prompt && prompt !== thread.system) {
    thread.add("system", { type: "instructions", kind: "system", text: prompt });
    thread.system = prompt;
  }
  if (summary === true) readSummary(thread, message);
  else readSteps(thread, message);
  const { name, data } = asObject(error);
  const fault = asString(asObject(data).message) || asString(name);
  if (fault && name !== "MessageAbortedError") notice(thread, "error", fault, limitInError(error, endOf(message.info)));
}
