// Copilot CLI's own importer gives calls new ids, refuses two replies in a row and cannot mark text that nobody typed.
import { type AssistantTurn, base64Of, type ToolOutcome, type UserTurn } from "../../../context/conversation.ts";
import { toJsonLines } from "../../../io/write-files.ts";
import { asObject, type JsonObject } from "../../../log/json.ts";
import { textOf } from "../../../log/text.ts";
import type { Pointer } from "../../../log/types.ts";
import type { CopiedEvent, WriteJob, WrittenSession } from "../common/agent.ts";
import { testedVersion } from "../common/tested-versions.ts";
import { derivedUuid } from "../common/record-ids.ts";
import { partLengths } from "../common/written-parts.ts";
import { ANTHROPIC, OURS } from "./format.ts";
import { WORKSPACE_FILE } from "./summary.ts";

const TESTED_VERSION = testedVersion("copilot-cli");

interface WrittenRecord {
  type: string;
  at: string;
  data: JsonObject;
  /** Set if the reader makes an event of it. */
  copies?: { origin?: Pointer };
}

function userLine(turn: UserTurn, job: WriteJob): WrittenRecord {
  const attachments = turn.parts
    .filter((part) => part.type !== "text")
    .map((file) => ({
      type: "blob",
      data: base64Of(job.conversation, file),
      mimeType: file.mediaType,
      displayName: file.name,
    }));
  const data = {
    content: textOf(turn.parts),
    attachments: attachments.length > 0 ? attachments : undefined,
    source: turn.typed ? undefined : OURS,
    [OURS]: { parts: partLengths(turn.parts) },
  };
  return { type: "user.message", at: turn.at, data, copies: turn };
}

function signedReasoning({ parts }: AssistantTurn): JsonObject {
  const seal = parts.find((part) => part.type === "sealed");
  if (!seal) return {};
  const blocks = parts.flatMap((part, index): JsonObject[] => {
    if (part.type !== "sealed") return [];
    if (part.kind !== "signature") return [{ type: "redacted_thinking", data: part.data }];
    const before = parts[index - 1];
    return [{ type: "thinking", thinking: before?.type === "reasoning" ? before.text : "", signature: part.data }];
  });
  return {
    model: seal.issuer.model,
    providerId: asObject(seal.wire?.value).providerId,
    reasoningText: parts.flatMap((part) => (part.type === "reasoning" ? part.text : [])).join("\n"),
    reasoningOpaque: seal.data,
    reasoningBlocks: { provider: ANTHROPIC, blocks },
  };
}

function resultLine(result: ToolOutcome): WrittenRecord {
  const { callId, isError, exitCode, parts } = result;
  const content = textOf(parts);
  const data = {
    toolCallId: callId,
    success: !isError,
    // Of a failure, the model gets only the error's message.
    ...(isError ? { error: { message: content } } : { result: { content } }),
    // One value that breaks its schema makes Copilot CLI refuse the whole session.
    shellExecution: exitCode !== undefined && exitCode === (exitCode | 0) ? { exitCode } : undefined,
    [OURS]: { parts: partLengths(parts) },
  };
  return { type: "tool.execution_complete", at: result.at, data, copies: result };
}

function replyLines(turn: AssistantTurn, messageId: string): WrittenRecord[] {
  const { at } = turn;
  const texts = turn.parts.filter((part) => part.type === "text");
  const calls = turn.parts.filter((part) => part.type === "tool-call");
  const data = {
    messageId,
    model: turn.model,
    content: textOf(texts),
    toolRequests: calls.map(({ id, name, input }) => ({ toolCallId: id, name, arguments: input, type: "function" })),
    ...signedReasoning(turn),
    [OURS]: { parts: partLengths(texts) },
  };
  return [
    { type: "assistant.message", at, data, copies: turn },
    // The interface shows a call only from this event.
    ...calls.map(({ id, name, input }) => ({
      type: "tool.execution_start",
      at,
      data: { toolCallId: id, toolName: name, arguments: input },
    })),
    ...turn.results.map(resultLine),
  ];
}

/** A JSON string is a YAML string too, once the characters that YAML refuses or takes for line breaks are escaped. */
const yamlString = (text: string): string =>
  JSON.stringify(text).replace(
    /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

export function write(job: WriteJob): WrittenSession {
  const { nativeId, cwd, mode } = job;
  const at = job.now.toISOString();
  // With no model named here, the session resumes on the user's own.
  const start = {
    sessionId: nativeId,
    version: 1,
    producer: OURS,
    copilotVersion: TESTED_VERSION,
    startTime: at,
    context: { cwd },
    [OURS]: mode && { mode },
  };
  const planning = { type: "session.mode_changed", at, data: { previousMode: "interactive", newMode: "plan" } };
  const lines: WrittenRecord[] = [
    { type: "session.start", at, data: start },
    ...job.conversation.turns.flatMap((turn, index) =>
      turn.role === "user" ? userLine(turn, job) : replyLines(turn, derivedUuid(nativeId, `message ${index}`)),
    ),
    ...(mode === "plan" ? [planning] : []),
  ];
  const ids = lines.map((_, index) => derivedUuid(nativeId, index));
  const events = lines.map(({ type, data, at: timestamp }, index) => ({
    type,
    data,
    id: ids[index],
    timestamp,
    parentId: ids[index - 1] ?? null,
  }));
  const fields = Object.entries({ id: nativeId, cwd, name: job.title, created_at: at, updated_at: at });
  const workspace = fields.map(([key, value]) => `${key}: ${yamlString(value)}\n`).join("");
  const folder = `session-state/${nativeId}`;
  return {
    path: `${folder}/events.jsonl`,
    text: toJsonLines(events),
    // Unless the name counts as the user's, the next prompt replaces it.
    sideFiles: [{ path: `${folder}/${WORKSPACE_FILE}`, content: `${workspace}user_named: true\n` }],
    copies: lines.flatMap(({ copies }, index): CopiedEvent[] => (copies ? [[ids[index] ?? "", copies.origin]] : [])),
  };
}
