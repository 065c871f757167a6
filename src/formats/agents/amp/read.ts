import { jsonDocument } from "../../../io/json-lines.ts";
import { asArray, asNumber, asObject, asObjects, asString, isObject, type JsonObject } from "../../../log/json.ts";
import { append } from "../../../log/lists.ts";
import type { ReadingBuilder, Summary } from "../../../log/reading.ts";
import type { Source } from "../../../log/source.ts";
import { isoTime, oneLine, textOf, textPart } from "../../../log/text.ts";
import type { EventBody, EventOf, Part, Usage } from "../../../log/types.ts";
import type { FoundSession } from "../common/agent.ts";
import { blockKind, type BlockOwner, blocksOf, contentParts, replyParts } from "../common/anthropic-blocks.ts";
import { pathOfUri } from "../common/editor.ts";
import { latestTime } from "../common/file-ends.ts";
import { firstPrompt } from "../common/first-prompt.ts";
import { notASession, shellReport, totalUsage } from "../common/reader-parts.ts";
import { jsonAt } from "../common/settings.ts";
import { tools } from "./tools.ts";

export const NAME = "amp";

/** One message of a thread, with the means to turn it into events. */
interface MessageContext extends BlockOwner {
  record: JsonObject;
  add(body: EventBody): void;
}

const FAILED = new Map<unknown, string>([
  ["error", "The tool failed."],
  ["cancelled", "The user cancelled the call."],
  ["rejected-by-user", "The user rejected the call."],
]);

/** A result is a string, or an object whose shape depends on the tool. Only what repeats the call is left out. */
function outputOf(result: unknown, { reading }: MessageContext): Part[] {
  if (result === undefined) return [];
  const { isImage, imageInfo, content, output, diff, truncation } = asObject(result);
  if (isImage === true && typeof content === "string") {
    return [reading.artifact(Buffer.from(content, "base64"), asString(asObject(imageInfo).mimeType) ?? "image/png")];
  }
  const known =
    truncation === undefined ? [result, output, content, diff].find((text) => typeof text === "string") : undefined;
  const text = known ?? JSON.stringify(result);
  return text ? [textPart(text)] : [];
}

/** Undefined for a call that has not finished. */
function outcomeOf(
  value: unknown,
  message: MessageContext,
): Pick<EventOf<"tool-result">, "isError" | "parts" | "exitCode" | "diff"> | undefined {
  const { status, result, error, reason, progress } = asObject(value);
  const failure = FAILED.get(status);
  if (status !== "done" && failure === undefined) return undefined;
  const cause = asString(asObject(error).message) ?? asString(error) ?? asString(reason) ?? failure;
  const parts = [
    ...outputOf(result ?? asObject(progress).output, message),
    ...(failure && cause ? [textPart(cause)] : []),
  ];
  const exitCode = asNumber(asObject(result).exitCode);
  const diff = asString(asObject(result).diff)?.replace(/^```diff\n|```$/g, "");
  return { isError: failure !== undefined || Boolean(exitCode), parts, exitCode, diff };
}

function readUser(message: MessageContext): void {
  const typed: Part[] = [];
  const context: Part[] = [];
  for (const block of blocksOf(message.record.content)) {
    if (block.type !== "tool_result") append(block.hidden === true ? context : typed, contentParts(block, message));
    else {
      const outcome = outcomeOf(block.run, message);
      if (outcome) message.add({ type: "tool-result", callId: asString(block.toolUseID) ?? "", ...outcome });
      else message.unknown("unfinished call", block);
    }
  }
  for (const { uri, content } of asObjects(asObject(message.record.fileMentions).files)) {
    if (typeof content === "string")
      context.push(textPart(`The user attached ${pathOfUri(uri) ?? "a file"}:\n${content}`));
  }
  if (context.length > 0) message.add({ type: "message", role: "user", parts: context, injected: "context" });
  if (typed.length > 0) message.add({ type: "message", role: "user", parts: typed });
}

function usageOf(usage: JsonObject): Usage | undefined {
  const { cacheReadInputTokens: cached, cacheCreationInputTokens: cacheWrite } = usage;
  return totalUsage({ input: usage.inputTokens, output: usage.outputTokens, cached, cacheWrite });
}

function readReply(message: MessageContext): void {
  const usage = asObject(message.record.usage);
  const state = asObject(message.record.state);
  const model = asString(usage.model);
  const parts = blocksOf(message.record.content).flatMap((block) =>
    replyParts(block, { agent: NAME, provider: asString(block.provider), model }, tools, message),
  );
  const stopped = state.type === "cancelled" || state.type === "streaming" ? "interrupted" : undefined;
  const incomplete = state.type === "error" ? "error" : state.stopReason === "max_tokens" ? "length" : stopped;
  message.add({ type: "message", role: "assistant", parts, model, usage: usageOf(usage), incomplete });
}

/** A summary, or a command that the user ran. */
function readInfo(message: MessageContext): void {
  for (const block of blocksOf(message.record.content)) {
    const summary = asString(asObject(block.summary).summary);
    if (block.type === "summary" && summary) message.add({ type: "compaction", summary, replaced: [], kept: [] });
    else if (block.type === "manual_bash_invocation") {
      const output = textOf(outcomeOf(block.toolRun, message)?.parts ?? []);
      const parts = [textPart(shellReport(asObject(block.args).cmd, output))];
      // A hidden command is kept from the model.
      message.add({ type: "message", role: "user", parts, injected: block.hidden === true ? "notice" : "context" });
    } else if (typeof block.text === "string") {
      message.add({ type: "message", role: "user", parts: [textPart(block.text)], injected: "context" });
    } else message.unknown(blockKind(block), block);
  }
}

const timeOf = ({ meta, usage, createdAt }: JsonObject): unknown =>
  asObject(meta).sentAt ?? asObject(usage).timestamp ?? createdAt;

export const lastActivity = ({ path }: FoundSession): string | undefined =>
  latestTime(asObjects(jsonAt(path).messages).map(timeOf));

export function read({ files: [file] }: Source, reading: ReadingBuilder): Summary {
  const { id, title, created, env, messages } = asObject(jsonDocument(file));
  if (typeof id !== "string") {
    throw notASession(file.path, "an Amp thread", "id", "Make one with `amp threads export ID > FILE`.");
  }
  for (const [index, value] of asArray(messages).entries()) {
    const record = asObject(value);
    const key = String(asNumber(record.messageId) ?? asString(record.messageId) ?? `@${index}`);
    const time = timeOf(record);
    const message: MessageContext = {
      record,
      reading,
      add: (body) => void reading.add(key, time, body),
      unknown: (kind, block) => reading.unknown(`${key}/unknown`, time, kind, block),
    };
    if (record.role === "user") readUser(message);
    else if (record.role === "assistant") readReply(message);
    else if (record.role === "info") readInfo(message);
    else message.unknown(`message:${asString(record.role) ?? "no role"}`, isObject(value) ? value : { value });
  }
  const { trees, platform } = asObject(asObject(env).initial);
  return {
    nativeId: id,
    title: oneLine(asString(title) ?? "") || firstPrompt(reading),
    cwd: pathOfUri(asObjects(trees)[0]?.uri),
    createdAt: isoTime(created),
    version: asString(asObject(platform).clientVersion)?.replace(/-.*/s, ""),
  };
}
