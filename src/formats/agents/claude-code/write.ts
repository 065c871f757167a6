import { basename, join } from "node:path";
import {
  type AssistantTurn,
  base64Of,
  type Content,
  type Conversation,
  type Turn,
} from "../../../context/conversation.ts";
import type { Machine } from "../../../io/machine.ts";
import { toJsonLines, writeAtomically } from "../../../io/write-files.ts";
import { asObject, type JsonObject } from "../../../log/json.ts";
import { oneLine, textOf } from "../../../log/text.ts";
import type { Pointer } from "../../../log/types.ts";
import type { CopiedEvent, InstalledSession, WriteJob, WrittenSession } from "../common/agent.ts";
import { derivedUuid } from "../common/record-ids.ts";
import { eventStarts } from "../common/written-parts.ts";
import { root } from "./find.ts";
import { OWN_FIELD, projectFolder, slugOf } from "./layout.ts";
import { MODE_NAMES } from "./permissions.ts";
import { taskOf } from "./subagents.ts";
import { writeTasks } from "./task-files.ts";

function contentBlocks(parts: Content[], conversation: Conversation): JsonObject[] {
  return parts.map((part) => {
    if (part.type === "text") return { type: "text", text: part.text };
    const source = { type: "base64", media_type: part.mediaType, data: base64Of(conversation, part) };
    return part.mediaType.startsWith("image/")
      ? { type: "image", source }
      : { type: "document", source, title: part.name };
  });
}

function contentOf(parts: Content[], conversation: Conversation): string | JsonObject[] {
  const [first] = parts;
  return parts.length === 1 && first?.type === "text" ? first.text : contentBlocks(parts, conversation);
}

function replyBlocks({ parts }: AssistantTurn): JsonObject[] {
  return parts.flatMap((part, index): JsonObject[] => {
    if (part.type === "text") return [{ type: "text", text: part.text }];
    if (part.type === "tool-call") return [{ type: "tool_use", id: part.id, name: part.name, input: part.input }];
    // The API refuses thinking that has no signature, so reasoning is written with the seal that follows it.
    if (part.type === "reasoning") return [];
    if (part.kind === "reasoning") return [{ type: "redacted_thinking", data: part.data }];
    const before = parts[index - 1];
    const thinking = before?.type === "reasoning" ? before.text : "";
    return part.kind === "signature" ? [{ type: "thinking", thinking, signature: part.data }] : [];
  });
}

/** The interface does not show calls to tools that it lacks, so each gets a caption that the model never sees. */
function captionsOf({ parts, results, at }: AssistantTurn): JsonObject[] {
  return parts
    .filter((part) => part.type === "tool-call")
    .flatMap(({ name, input }, index) => {
      if (/^([A-Z]|mcp__)/.test(name)) return [];
      const values = Object.values(asObject(input));
      const argument = values.length === 1 && typeof values[0] === "string" ? values[0] : JSON.stringify(input);
      const output = textOf(results[index]?.parts ?? []);
      const content = `${name}(${oneLine(argument, 160)})\n${oneLine(output, 160)}`.replace(/[^\P{Cc}\n]/gu, "");
      return { type: "system", subtype: "informational", level: "notice", content, timestamp: at, [OWN_FIELD]: {} };
    });
}

/** A record, and the origin of each event that the reader makes of it. */
type RecordWithOrigins = [record: JsonObject, origins: (Pointer | undefined)[]];

function recordsOf(turn: Turn, position: number, { conversation, nativeId }: WriteJob): RecordWithOrigins[] {
  if (turn.role === "user") {
    const message = { role: "user", content: contentOf(turn.parts, conversation) };
    const record = { type: "user", timestamp: turn.at, message, [OWN_FIELD]: { typed: turn.typed } };
    return [[record, eventStarts(turn).map(() => turn.origin)]];
  }
  const issuer = turn.parts.find((part) => part.type === "sealed")?.issuer;
  const message = {
    id: `msg_${derivedUuid(nativeId, `reply ${position}`).replaceAll("-", "")}`,
    type: "message",
    role: "assistant",
    // Claude Code switches to the last model named here, over the user's settings. Signed thinking needs the name.
    model: issuer?.model,
    content: replyBlocks(turn),
    stop_reason: turn.results.length > 0 ? "tool_use" : "end_turn",
    stop_sequence: null,
    // Claude Code takes the last usage for the size of its context, and the source's would make it compact.
    usage: { input_tokens: 0, output_tokens: 0 },
  };
  const results = turn.results.map(({ callId, at, isError, exitCode, parts, origin }): RecordWithOrigins => {
    const content = contentOf(parts, conversation);
    const block = { type: "tool_result", tool_use_id: callId, content, is_error: isError };
    return [
      { type: "user", timestamp: at, message: { role: "user", content: [block] }, [OWN_FIELD]: { exitCode } },
      [origin],
    ];
  });
  const own = { model: turn.model, provider: issuer?.provider };
  const delegations = turn.parts.filter((part) => part.type === "tool-call" && taskOf(part) !== undefined);
  const origins = message.content.length > 0 ? [turn.origin, ...delegations.map(() => undefined)] : [];
  const captions = captionsOf(turn).map((caption): RecordWithOrigins => [caption, []]);
  return [[{ type: "assistant", timestamp: turn.at, message, [OWN_FIELD]: own }, origins], ...results, ...captions];
}

export function write(job: WriteJob): WrittenSession {
  const { nativeId: sessionId, cwd } = job;
  const made = job.conversation.turns.flatMap((turn, position) => recordsOf(turn, position, job));
  const uuids = made.map((_record, position) => derivedUuid(sessionId, position));
  const copies = made.flatMap(([, origins], position) =>
    origins.map((origin): CopiedEvent => [uuids[position] ?? "", origin]),
  );
  const records = made.map(([record], position) => ({
    parentUuid: uuids[position - 1] ?? null,
    isSidechain: false,
    ...record,
    uuid: uuids[position],
    userType: "external",
    cwd,
    sessionId,
  }));
  const title = { type: "custom-title", customTitle: job.title, sessionId };
  const mode = job.mode ? [{ type: "permission-mode", permissionMode: MODE_NAMES[job.mode], sessionId }] : [];
  return {
    path: `projects/${slugOf(cwd)}/${sessionId}.jsonl`,
    text: toJsonLines([...records, ...mode, title]),
    copies,
  };
}

/** The picker lists the files of the project's folder, so there is no index to update. */
export async function install(written: WrittenSession, job: WriteJob, machine: Machine): Promise<InstalledSession> {
  const path = join(root(machine), "projects", projectFolder(job.cwd, machine), basename(written.path));
  writeTasks(job, machine);
  writeAtomically(path, written.text);
  return { path, warnings: [] };
}
