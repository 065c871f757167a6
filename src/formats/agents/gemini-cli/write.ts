import {
  type AssistantTurn,
  type InlineFile,
  base64Of,
  type ToolOutcome,
  type UserTurn,
} from "../../../context/conversation.ts";
import { toJsonLines } from "../../../io/write-files.ts";
import { sha256 } from "../../../log/ids.ts";
import type { JsonObject } from "../../../log/json.ts";
import { headOf, oneLine, textOf } from "../../../log/text.ts";
import type { ToolCallPart } from "../../../log/types.ts";
import type { CopiedEvent, WriteJob, WrittenSession } from "../common/agent.ts";
import { derivedUuid } from "../common/record-ids.ts";
import { partLengths } from "../common/written-parts.ts";
import { resultKey } from "./block-links.ts";
import { GUARD, OWN_FIELD, sessionFileName, SPACER } from "./format.ts";
import { slugOf } from "./projects.ts";
import { tools } from "./tools.ts";

const DROPPED_ON_RESUME = /^\s*($|[/?\u2060]|<session_context>|<hook_context>)/;
const SHOWN_OUTPUT = 2000;
// Gemini CLI starts to mask old output at about 80,000 tokens of it.
const OUTPUT_NEAR_MASKING = 100_000;

const mediaBlock = (part: InlineFile, job: WriteJob): JsonObject => ({
  inlineData: { mimeType: part.mediaType, data: base64Of(job.conversation, part) },
});

function userFields({ parts, typed }: UserTurn, job: WriteJob): JsonObject {
  const content = parts.map((part) => (part.type === "text" ? { text: part.text } : mediaBlock(part, job)));
  // Gemini CLI tests the start of the joined parts, where an attachment reads as a bracketed label.
  const opening = parts.map((part) => (part.type === "text" ? part.text : "[")).join("");
  const guard = DROPPED_ON_RESUME.test(opening) ? [{ text: GUARD }] : [];
  return { type: "user", content: [...guard, ...content], [OWN_FIELD]: { typed } };
}

function callRecord({ id, name, input }: ToolCallPart, outcome: ToolOutcome, job: WriteJob): JsonObject {
  const text = textOf(outcome.parts);
  const media = outcome.parts.flatMap((part) => (part.type === "text" ? [] : mediaBlock(part, job)));
  const response = { id, name, response: outcome.isError ? { error: text } : { output: text } };
  // Only Gemini 3 and later take attachments inside a response.
  const nests = media.length > 0 && !/gemini-[12]\b/.test(job.modelSettings.model ?? "");
  const layout = partLengths(outcome.parts);
  const [action] = tools.actionsOf(name, input);
  return {
    id,
    name,
    args: input,
    result: nests ? [{ functionResponse: { ...response, parts: media } }] : [{ functionResponse: response }, ...media],
    status: outcome.isError ? "error" : "success",
    timestamp: outcome.at,
    // The rest is for the terminal interface.
    description: oneLine(action?.command ?? action?.subject ?? action?.paths?.join(" ") ?? JSON.stringify(input), 200),
    resultDisplay: text.length > SHOWN_OUTPUT ? `${headOf(text, SHOWN_OUTPUT)}…` : text,
    renderOutputAsMarkdown: false,
    [OWN_FIELD]: { exitCode: outcome.exitCode, layout: layout.length > 1 ? layout : undefined },
  };
}

/**
 * Only the API's own part format can hold signatures. Older versions would repeat calls written that way, so it is used
 * only for signed replies.
 */
export function signedContent(parts: AssistantTurn["parts"]): JsonObject[] {
  const blocks: JsonObject[] = [];
  for (const part of parts) {
    const last = blocks.at(-1);
    if (part.type === "text") blocks.push({ text: part.text });
    else if (part.type === "reasoning") blocks.push({ text: part.text, thought: true });
    else if (part.type === "tool-call")
      blocks.push({ functionCall: { id: part.id, name: part.name, args: part.input } });
    else if (last && !last.thoughtSignature) last.thoughtSignature = part.data;
    else blocks.push({ text: "", thoughtSignature: part.data });
  }
  return blocks;
}

function replyFields(turn: AssistantTurn, job: WriteJob): JsonObject {
  const isSigned = turn.parts.some(({ type }) => type === "sealed" || type === "reasoning");
  const texts = turn.parts.flatMap((part) => (part.type === "text" ? { text: part.text } : []));
  const calls = turn.parts.filter((part) => part.type === "tool-call");
  return {
    type: "gemini",
    content: isSigned ? signedContent(turn.parts) : texts,
    // A resume moves the calls into `content`, and the interface would then show their labels as text.
    displayContent: isSigned || calls.length > 0 || texts.length > 1 ? textOf(turn.parts) || " " : undefined,
    model: turn.model,
    toolCalls: calls.flatMap((call, index) => {
      const outcome = turn.results[index];
      return outcome ? callRecord(call, outcome, job) : [];
    }),
  };
}

/**
 * When Gemini CLI masks output, it merges the first prompt into its own opening message, and the next resume drops
 * both. A reply between them prevents that.
 */
function spacers({ conversation, nativeId }: WriteJob): JsonObject[] {
  const results = conversation.turns.flatMap((turn) => (turn.role === "assistant" ? turn.results : []));
  if (results.reduce((length, { parts }) => length + textOf(parts).length, 0) < OUTPUT_NEAR_MASKING) return [];
  const id = derivedUuid(nativeId, "spacer");
  return [
    { id, timestamp: conversation.turns[0]?.at, type: "gemini", content: [{ text: SPACER }], displayContent: " " },
  ];
}

/** The path's slug is only a first choice: `install` finds the project's real folder. */
export function write(job: WriteJob): WrittenSession {
  const { nativeId, cwd } = job;
  // The clean-up goes by `lastUpdated`, so the session is dated now.
  const now = job.now.toISOString();
  const header = {
    sessionId: nativeId,
    projectHash: sha256(cwd),
    startTime: now,
    lastUpdated: now,
    kind: "main",
    summary: job.title,
    [OWN_FIELD]: { cwd, mode: job.mode },
  };
  const messages = job.conversation.turns.map((turn, index) => ({
    id: derivedUuid(nativeId, index),
    timestamp: turn.at,
    ...(turn.role === "user" ? userFields(turn, job) : replyFields(turn, job)),
  }));
  const opening = spacers(job);
  const copies = [
    ...opening.map(({ id }): CopiedEvent => [String(id), undefined]),
    ...job.conversation.turns.flatMap((turn, index): CopiedEvent[] => [
      [derivedUuid(nativeId, index), turn.origin],
      ...(turn.role === "user" ? [] : turn.results).map(
        ({ callId, origin }): CopiedEvent => [resultKey(callId), origin],
      ),
    ]),
  ];
  const text = toJsonLines([header, ...opening, ...messages]);
  return { path: `tmp/${slugOf(cwd)}/chats/${sessionFileName(nativeId, now)}`, text, copies };
}
