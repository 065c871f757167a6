import {
  type AssistantTurn,
  base64Of,
  type Content,
  type ToolOutcome,
  type Turn,
} from "../../../context/conversation.ts";
import { asObject, type JsonObject, parseInner } from "../../../log/json.ts";
import type { Pointer, SealedPart } from "../../../log/types.ts";
import type { CopiedEvent, WriteJob, WrittenSession } from "../common/agent.ts";
import { derivedUuid } from "../common/record-ids.ts";
import { manifestBeside, MESSAGES_SUFFIX, NAME, OURS } from "./layout.ts";
import { MAX_REPLY_CHARACTERS, MAX_RESULT_CHARACTERS, splitBlocks } from "./long-text.ts";

interface WrittenMessage {
  at: string;
  origin: Pointer | undefined;
  role: "user" | "assistant";
  content: JsonObject[];
  marks: JsonObject;
  modelInfo?: JsonObject;
}

const contentBlocks = (parts: Content[], job: WriteJob): JsonObject[] =>
  parts.map((part) =>
    part.type === "text"
      ? { type: "text", text: part.text }
      : { type: "image", data: base64Of(job.conversation, part), mediaType: part.mediaType },
  );

function putSeal(blocks: JsonObject[], { kind, data, wire }: SealedPart): void {
  const { field } = asObject(wire?.format === NAME ? wire.value : undefined);
  const last = blocks.at(-1);
  if (field === undefined && kind === "reasoning") return void blocks.push({ type: "redacted_thinking", data });
  const value = field === "details" ? { details: parseInner(data) } : { signature: data };
  const isForLast =
    field === "signature" || (last?.type === "thinking" && !((field === "details" ? field : "signature") in last));
  if (last && isForLast) Object.assign(last, value);
  else blocks.push({ type: "thinking", thinking: "", ...value });
}

function replyMessage({ at, origin, parts, model }: AssistantTurn): WrittenMessage {
  const whole: JsonObject[] = [];
  for (const part of parts) {
    if (part.type === "text") whole.push({ type: "text", text: part.text });
    else if (part.type === "reasoning") whole.push({ type: "thinking", thinking: part.text });
    else if (part.type === "sealed") putSeal(whole, part);
    else whole.push({ type: "tool_use", id: part.id, name: part.name, input: part.input });
  }
  const { blocks, continued } = splitBlocks(whole, MAX_REPLY_CHARACTERS);
  const issuer = parts.find((part) => part.type === "sealed")?.issuer;
  const modelInfo = issuer && { id: issuer.model, provider: issuer.provider };
  return { at, origin, role: "assistant", content: blocks, marks: { model, continued }, modelInfo };
}

/**
 * The reads whose file is read again later, each with a label. Cline blanks those in its requests once they add up to
 * 64 KB, unless the result's `query` names something else than the file.
 */
function earlierReads(turns: Turn[]): Map<string, string> {
  const labels = new Map<string, string>();
  const readLater = new Set<string>();
  for (const part of turns.flatMap((turn): Turn["parts"][number][] => turn.parts).reverse()) {
    if (part.type !== "tool-call" || !/^read(_files)?$/i.test(part.name)) continue;
    const paths = part.actions.flatMap((action) => action.paths ?? []);
    if (paths.some((path) => readLater.has(path))) labels.set(part.id, `${paths.join(", ")} (as read by ${part.id})`);
    for (const path of paths) readLater.add(path);
  }
  return labels;
}

function resultMessage(result: ToolOutcome, query: string | undefined, job: WriteJob): WrittenMessage {
  const { at, origin, callId, name, parts, isError, exitCode } = result;
  const { blocks, continued } = splitBlocks(contentBlocks(parts, job), MAX_RESULT_CHARACTERS);
  const plain = blocks.length === 1 && blocks[0]?.type === "text" ? blocks[0].text : blocks;
  const content = query === undefined ? plain : [{ query, result: plain, success: !isError }];
  // Cline leaves the images out of a result that is marked as an error.
  const isMarked = isError && parts.every(({ type }) => type === "text");
  const block = { type: "tool_result", tool_use_id: callId, name, content, is_error: isMarked || undefined };
  const marks = { continued, exitCode, isError: isError || undefined, wrapped: query === undefined ? undefined : true };
  return { at, origin, role: "user", content: [block], marks };
}

export function write(job: WriteJob): WrittenSession {
  const { nativeId, cwd, title, modelSettings, conversation } = job;
  const labels = earlierReads(conversation.turns);
  const written = conversation.turns.flatMap((turn, index): WrittenMessage[] => {
    if (turn.role === "assistant") {
      return [
        replyMessage(turn),
        ...turn.results.map((result) => resultMessage(result, labels.get(result.callId), job)),
      ];
    }
    const marks = { typed: turn.typed, mode: index === 0 ? job.mode : undefined };
    return [{ at: turn.at, origin: turn.origin, role: "user", content: contentBlocks(turn.parts, job), marks }];
  });
  const idAt = (index: number): string => derivedUuid(nativeId, index);
  const messages = written.map(({ at, role, content, marks, modelInfo }, index) => ({
    id: idAt(index),
    role,
    content,
    ts: Date.parse(at),
    metadata: { [OURS]: marks },
    modelInfo,
  }));
  const now = job.now.toISOString();
  // Without a manifest that passes its schema, Cline starts afresh and overwrites the messages.
  const manifest = {
    version: 1,
    session_id: nativeId,
    source: "cli",
    pid: 0,
    started_at: now,
    ended_at: now,
    exit_code: 0,
    status: "completed",
    interactive: true,
    provider: modelSettings.provider ?? "unknown",
    model: modelSettings.model ?? "unknown",
    cwd,
    workspace_root: cwd,
    enable_tools: true,
    enable_spawn: true,
    enable_teams: true,
    prompt: title,
    metadata: { title },
  };
  const path = `${nativeId}/${nativeId}${MESSAGES_SUFFIX}`;
  return {
    path,
    text: `${JSON.stringify({ version: 1, updated_at: now, agent: "lead", sessionId: nativeId, messages })}\n`,
    sideFiles: [{ path: manifestBeside(path), content: JSON.stringify(manifest) }],
    copies: written.map(({ origin }, index): CopiedEvent => [idAt(index), origin]),
  };
}
