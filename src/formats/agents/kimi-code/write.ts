import { type AssistantTurn, type Content, dataUrlOf, type Turn } from "../../../context/conversation.ts";
import { toJsonLines } from "../../../io/write-files.ts";
import { type JsonObject, parseInner } from "../../../log/json.ts";
import { oneLine, textOf } from "../../../log/text.ts";
import type { Pointer } from "../../../log/types.ts";
import type { CopiedEvent, WriteJob, WrittenSession } from "../common/agent.ts";
import { derivedUuid } from "../common/record-ids.ts";
import { MAIN_WIRE, OURS, PROTOCOL_VERSION, workspaceFolder } from "./layout.ts";

interface WrittenMessage {
  at: string;
  origin: Pointer | undefined;
  message: JsonObject;
  marks?: JsonObject;
}

const contentParts = (parts: Content[], job: WriteJob): JsonObject[] =>
  parts.map((part) =>
    part.type === "text"
      ? { type: "text", text: part.text }
      : { type: "image_url", imageUrl: { url: dataUrlOf(job.conversation, part) } },
  );

function replyMessage({ at, origin, parts, model }: AssistantTurn): WrittenMessage {
  const content: JsonObject[] = [];
  const toolCalls: JsonObject[] = [];
  for (const part of parts) {
    const last = content.at(-1);
    if (part.type === "text") content.push({ type: "text", text: part.text });
    else if (part.type === "reasoning") content.push({ type: "think", think: part.text });
    else if (part.type === "tool-call") {
      toolCalls.push({ type: "function", id: part.id, name: part.name, arguments: JSON.stringify(part.input) });
    } else if (part.wire) Object.assign(toolCalls.at(-1) ?? {}, { extras: parseInner(part.data) });
    else if (last?.type === "think" && !last.encrypted) last.encrypted = part.data;
    else content.push({ type: "think", think: "", encrypted: part.data });
  }
  const provider = parts.find((part) => part.type === "sealed")?.issuer.provider;
  return { at, origin, message: { role: "assistant", content, toolCalls }, marks: { model, provider } };
}

function messagesFor(turn: Turn, index: number, job: WriteJob): WrittenMessage[] {
  if (turn.role === "user") {
    const origin = turn.typed ? { kind: "user" } : { kind: "injection", variant: OURS };
    const id = `msg_${derivedUuid(job.nativeId, index)}`;
    return [
      {
        at: turn.at,
        origin: turn.origin,
        message: { role: "user", id, content: contentParts(turn.parts, job), toolCalls: [], origin },
      },
    ];
  }
  const results = turn.results.map(({ at, origin, callId, parts, isError, exitCode }) => ({
    at,
    origin,
    message: { role: "tool", content: contentParts(parts, job), toolCalls: [], toolCallId: callId, isError },
    marks: { exitCode },
  }));
  return [replyMessage(turn), ...results];
}

/** Kimi has no flag for manual mode, and takes a resumed session's mode from its log. */
function modeRecords({ mode, nativeId, now }: WriteJob): JsonObject[] {
  if (mode === undefined) return [];
  const common = { agentId: "main", time: now.getTime() };
  const manual = { type: "permission.set_mode", mode: "manual", ...common };
  if (mode !== "plan") return [{ ...manual, [OURS]: { mode } }];
  return [manual, { type: "plan_mode.enter", id: derivedUuid(nativeId, "plan"), ...common }];
}

// No `profile.bind` record is written, as its system prompt would replace Kimi's own. `--model` makes Kimi add one.
export function write(job: WriteJob): WrittenSession {
  const { nativeId, cwd, title, conversation } = job;
  const now = job.now.getTime();
  const messages = conversation.turns.flatMap((turn, index) => messagesFor(turn, index, job));
  const records = messages.map(({ at, message, marks }) => ({
    type: "context.append_message",
    agentId: "main",
    message,
    time: Date.parse(at),
    [OURS]: marks,
  }));
  const lastPrompt = conversation.turns.findLast((turn) => turn.role === "user" && turn.typed);
  const state = {
    id: nativeId,
    version: 2,
    cwd,
    title,
    titleKind: "custom",
    isCustomTitle: true,
    // Kimi's picker shows it under the title.
    lastPrompt: oneLine(textOf(lastPrompt?.parts ?? []), 200) || title,
    createdAt: now,
    updatedAt: now,
    archived: false,
    custom: {},
    agents: { main: { type: "main" } },
  };
  const folder = `sessions/${workspaceFolder(cwd)}/${nativeId}`;
  return {
    path: `${folder}/${MAIN_WIRE}`,
    text: toJsonLines([
      { type: "metadata", protocol_version: PROTOCOL_VERSION, created_at: now },
      ...records,
      ...modeRecords(job),
    ]),
    sideFiles: [{ path: `${folder}/state.json`, content: JSON.stringify(state) }],
    copies: messages.map(({ origin }, index): CopiedEvent => [String(index + 1), origin]),
  };
}
