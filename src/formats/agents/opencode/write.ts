import {
  type AssistantTurn,
  type InlineFile,
  dataUrlOf,
  type ToolOutcome,
  type Turn,
  type UserTurn,
} from "../../../context/conversation.ts";
import { asObject, asObjects, type JsonObject } from "../../../log/json.ts";
import { append } from "../../../log/lists.ts";
import { tailOf, textOf } from "../../../log/text.ts";
import type { Pointer, ToolCallPart } from "../../../log/types.ts";
import type { CopiedEvent, WriteJob, WrittenSession } from "../common/agent.ts";
import { testedVersion } from "../common/tested-versions.ts";
import { eventStarts, partLengths } from "../common/written-parts.ts";
import { type AppProfile, FOREIGN_PROVIDER } from "./app.ts";
import { recordIds } from "./ids.ts";
import { UNKNOWN_MODEL } from "./read-assistant.ts";
import type { StoredMessage } from "./items.ts";
import { addSeal } from "./seals.ts";
import { messageKey } from "./thread.ts";
import { version2Document } from "./v2/write.ts";

type AppJob = WriteJob & { app: AppProfile };

const agentOf = ({ mode, app }: AppJob): string => (mode === "plan" ? "plan" : app.mainAgent);
/**
 * Every prompt must name a model, or the terminal interface shows no history. One that the user lacks makes it
 * fall back on their default. OpenCode's own default, a free hosted model, would be taken, and get the session unasked.
 */
export const STAND_IN_MODEL = { providerID: "anthropic", modelID: "claude-sonnet-4-5" };
// Counts from another model's window could set off a compaction before the first turn.
const NO_USAGE = { cost: 0, tokens: { input: 0, output: 0, reasoning: 0, cache: { read: 0, write: 0 } } };
// The terminal interface shows a command's output from a second copy, which OpenCode caps at this length.
const SHOWN_OUTPUT = 30_000;

const fileOf = ({ conversation }: WriteJob, part: InlineFile): JsonObject => ({
  type: "file",
  mime: part.mediaType,
  filename: part.name,
  url: dataUrlOf(conversation, part),
});

function userMessage(job: AppJob, turn: UserTurn, created: number): StoredMessage {
  const { provider: providerID, model: modelID } = job.modelSettings;
  const model = providerID && modelID ? { providerID, modelID } : STAND_IN_MODEL;
  const mark = turn.typed ? {} : { synthetic: true, metadata: { carryon: true } };
  return {
    info: { role: "user", time: { created }, agent: agentOf(job), model },
    parts: turn.parts.map((part) => ({
      ...(part.type === "text" ? { type: "text", text: part.text } : fileOf(job, part)),
      ...mark,
    })),
  };
}

/** Without its list of files, the terminal interface shows a finished patch as still being prepared. */
function patchedFiles({ actions }: ToolCallPart): JsonObject[] {
  return actions.flatMap(({ kind, paths = [] }) => {
    const type = kind === "write" ? "add" : "update";
    return paths.map((path) => ({ type, filePath: path, relativePath: path, patch: "", deletions: 0 }));
  });
}

function stateOf(job: WriteJob, call: ToolCallPart, result: ToolOutcome, start: number): JsonObject {
  const output = textOf(result.parts);
  const files = result.parts.flatMap((part) => (part.type === "text" ? [] : fileOf(job, part)));
  const reordered = result.parts.some((part, index) => index > 0 && part.type === "text");
  const layout = reordered ? partLengths(result.parts) : undefined;
  // An error cannot hold files, so one that has some is stored as completed, with a mark for the reader.
  const isError = (result.isError && files.length > 0) || undefined;
  const metadata = {
    exit: result.exitCode,
    output: call.name === "bash" && !result.isError ? tailOf(output, SHOWN_OUTPUT) : undefined,
    files: call.name === "apply_patch" && !result.isError ? patchedFiles(call) : undefined,
    todos: call.name === "todowrite" && !result.isError ? asObject(call.input).todos : undefined,
    carryon: layout || isError ? { layout, isError } : undefined,
  };
  const common = { input: call.input, metadata, time: { start, end: Math.max(start, Date.parse(result.at) || 0) } };
  if (result.isError && !isError) return { status: "error", error: output, ...common };
  return { status: "completed", output, title: "", attachments: files.length > 0 ? files : undefined, ...common };
}

function assistantMessage(job: AppJob, turn: AssistantTurn, created: number, parentID: unknown): StoredMessage {
  const time = { start: created, end: created };
  const results = new Map(turn.results.map((result) => [result.callId, result]));
  // OpenCode sends a seal only while the message names the model in use, so only its issuer ever gets it.
  const issuer = turn.parts.find((part) => part.type === "sealed")?.issuer;
  const parts: JsonObject[] = [{ type: "step-start" }];
  for (const part of turn.parts) {
    if (part.type === "sealed" && part.issuer.provider !== issuer?.provider) continue;
    if (part.type === "sealed") addSeal(parts, part, time);
    else if (part.type !== "tool-call") parts.push({ type: part.type, text: part.text, time });
    else {
      const result = results.get(part.id);
      const state = result ? stateOf(job, part, result, created) : { status: "pending", input: part.input, raw: "" };
      parts.push({ type: "tool", tool: part.name, callID: part.id, state });
    }
  }
  const finish = turn.results.length > 0 ? "tool-calls" : "stop";
  parts.push({ type: "step-finish", reason: finish, ...NO_USAGE });
  const author = {
    providerID: issuer?.provider ?? FOREIGN_PROVIDER,
    modelID: issuer?.model ?? turn.model ?? UNKNOWN_MODEL,
  };
  const place = { mode: agentOf(job), agent: agentOf(job), path: { cwd: job.cwd, root: job.cwd } };
  const info = { role: "assistant", parentID, time: { created, completed: created }, finish };
  return { info: { ...info, ...author, ...place, ...NO_USAGE }, parts };
}

function copiesOf(turn: Turn, { info, parts }: StoredMessage): CopiedEvent[] {
  const key = messageKey(info);
  if (turn.role === "user") return eventStarts(turn).map((index) => [`${key}/${index}`, turn.origin]);
  const origins = new Map<unknown, Pointer | undefined>(turn.results.map(({ callId, origin }) => [callId, origin]));
  const results = parts.flatMap(({ callID }, index): CopiedEvent[] =>
    origins.has(callID) ? [[`${key}/${index}/result`, origins.get(callID)]] : [],
  );
  // A reply's content lies between the start and the finish of its step.
  return parts.length > 2 ? [[`${key}/1`, turn.origin], ...results] : [];
}

/** The document that `opencode export` would print. `install` adds the project, which takes a look at the disk. */
export function write(job: AppJob): WrittenSession {
  const { nativeId: sessionID, now } = job;
  const nextId = recordIds(sessionID, now);
  let created = 0;
  let promptId: unknown;
  const copies: CopiedEvent[] = [];
  const messages = job.conversation.turns.map((turn) => {
    // OpenCode sorts by time: a clock that ran backwards or ahead must not reorder the turns.
    created = Math.min(Math.max(created, Date.parse(turn.at) || 0), now.getTime() - 1);
    const { info, parts } =
      turn.role === "user" ? userMessage(job, turn, created) : assistantMessage(job, turn, created, promptId);
    append(copies, copiesOf(turn, { info, parts }));
    const messageID = nextId("msg");
    if (turn.role === "user") promptId = messageID;
    const files = parts.flatMap((part) => asObjects(asObject(part.state).attachments));
    for (const part of [...parts, ...files]) Object.assign(part, { id: nextId("prt"), sessionID, messageID });
    return { info: { id: messageID, sessionID, ...info }, parts };
  });
  const info = {
    id: sessionID,
    slug: `carryon-${sessionID.slice(-6).toLowerCase()}`,
    projectID: "global",
    directory: job.cwd,
    title: job.title.replaceAll("\0", " "),
    version: testedVersion(job.app.name, job.modelSettings.generation ?? 1),
    time: { created: now.getTime(), updated: now.getTime() },
  };
  const document =
    job.modelSettings.generation === 2
      ? version2Document({ ...info, agent: job.mode && agentOf(job) }, messages)
      : { info, messages };
  return { path: `${sessionID}.json`, text: JSON.stringify(document), copies };
}
