import { join } from "node:path";
import {
  type AssistantTurn,
  base64Of,
  type Content,
  type ToolOutcome,
  type Turn,
} from "../../../context/conversation.ts";
import type { Machine } from "../../../io/machine.ts";
import { toJsonLines, writeAtomically } from "../../../io/write-files.ts";
import type { JsonObject } from "../../../log/json.ts";
import { headOf, textOf } from "../../../log/text.ts";
import type { Pointer } from "../../../log/types.ts";
import type { CopiedEvent, InstalledSession, WriteJob, WrittenSession } from "../common/agent.ts";
import { testedVersion } from "../common/tested-versions.ts";
import { derivedUuid } from "../common/record-ids.ts";
import { partLengths } from "../common/written-parts.ts";
import { signedContent } from "../gemini-cli/write.ts";
import { OURS, projectFolder, TEXT_GAP } from "./format.ts";
import { rootFor } from "./settings.ts";

/** How much of a result the interface gets to show. The model's copy is whole. */
const SHOWN_LENGTH = 2000;

type WrittenRecord = [fields: JsonObject, copied: { at: string; origin?: Pointer }];

const blockOf = (part: Content, job: WriteJob): JsonObject =>
  part.type === "text"
    ? { text: part.text }
    : { inlineData: { mimeType: part.mediaType, data: base64Of(job.conversation, part), displayName: part.name } };

/** Qwen Code joins a reply's texts with nothing between them. */
const withGaps = ({ parts }: AssistantTurn): AssistantTurn["parts"] =>
  parts.map((part, index) =>
    part.type === "text" && parts[index + 1]?.type === "text" ? { ...part, text: part.text + TEXT_GAP } : part,
  );

function resultFields({ callId, name, parts, isError, exitCode }: ToolOutcome, job: WriteJob): JsonObject {
  const text = textOf(parts);
  const files = parts.filter((part) => part.type !== "text").map((file) => blockOf(file, job));
  const response = isError ? { error: text } : { output: text };
  const functionResponse = { id: callId, name, response, parts: files.length > 0 ? files : undefined };
  const resultDisplay = text.length > SHOWN_LENGTH ? `${headOf(text, SHOWN_LENGTH)}…` : text;
  return {
    type: "tool_result",
    message: { role: "user", parts: [{ functionResponse }] },
    toolCallResult: { callId, status: isError ? "error" : "success", resultDisplay },
    [OURS]: { parts: partLengths(parts), exitCode },
  };
}

function linesOf(turn: Turn, job: WriteJob): WrittenRecord[] {
  if (turn.role === "user") {
    const message = { role: "user", parts: turn.parts.map((part) => blockOf(part, job)) };
    // Not a `notification`: its rewind counts one as a turn in the history but not on the screen, and cuts too much.
    return [[{ type: "user", provenance: turn.typed ? "real_user" : "system", message }, turn]];
  }
  // No usage: Qwen Code would take the source's token counts for the size of this context.
  const message = { role: "model", parts: signedContent(withGaps(turn)) };
  const reply = { type: "assistant", model: turn.model, message };
  return [[reply, turn], ...turn.results.map((result): WrittenRecord => [resultFields(result, job), result])];
}

export function write(job: WriteJob): WrittenSession {
  const { nativeId: sessionId, cwd, mode } = job;
  const lines = job.conversation.turns.flatMap((turn) => linesOf(turn, job));
  const systemPayload = { customTitle: job.title, titleSource: "manual" };
  const title: WrittenRecord = [
    { type: "system", subtype: "custom_title", systemPayload, [OURS]: { mode } },
    { at: job.now.toISOString() },
  ];
  const ids = [...lines, title].map((_, index) => derivedUuid(sessionId, index));
  const records = [...lines, title].map(([fields, { at }], index) => ({
    uuid: ids[index],
    parentUuid: ids[index - 1] ?? null,
    sessionId,
    timestamp: at,
    cwd,
    version: testedVersion("qwen-code"),
    ...fields,
    [OURS]: fields[OURS] ?? {},
  }));
  return {
    path: `projects/${projectFolder(cwd)}/chats/${sessionId}.jsonl`,
    text: toJsonLines(records),
    copies: lines.map(([, { origin }], index): CopiedEvent => [ids[index] ?? "", origin]),
  };
}

/** A project's own settings can choose where its sessions are kept. */
export async function install(written: WrittenSession, job: WriteJob, machine: Machine): Promise<InstalledSession> {
  const path = join(rootFor(machine, job.cwd), written.path);
  writeAtomically(path, written.text);
  return { path, warnings: [] };
}
