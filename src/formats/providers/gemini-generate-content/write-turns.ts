import type { Content as Message, Part as GeminiPart } from "@google/genai";
import {
  type AssistantTurn,
  type InlineFile,
  base64Of,
  type Content,
  type Conversation,
  type Turn,
} from "../../../context/conversation.ts";
import { asObject } from "../../../log/json.ts";
import { append } from "../../../log/lists.ts";
import { textPart } from "../../../log/text.ts";
import type { ToolCallPart } from "../../../log/types.ts";
import { PLACEHOLDER_SIGNATURE } from "../common/gemini.ts";
import { callsLast, gapBetween, joinedText } from "../common/api-turns.ts";
import { replayIn, wireIn } from "../common/wires.ts";
import { API } from "./fields.ts";

export interface GeminiServer {
  /** Vertex refuses ids on calls and results. */
  takesIds: boolean;
  /** Before Gemini 3, a result holds no files. */
  takesResultFiles: boolean;
}

const inline = (file: InlineFile, conversation: Conversation): Pick<GeminiPart, "inlineData"> => ({
  inlineData: { mimeType: file.mediaType, data: base64Of(conversation, file) },
});

const userMessage = (parts: Content[], conversation: Conversation): Message => ({
  role: "user",
  parts: parts.map((part) =>
    part.type === "text" ? (replayIn<GeminiPart>(API, part)?.[0] ?? { text: part.text }) : inline(part, conversation),
  ),
});

const namesOf = (call: ToolCallPart, server: GeminiServer): { id?: string; name: string } =>
  server.takesIds && !wireIn(API, call).hadNoId ? { id: call.id, name: call.name } : { name: call.name };

function replyParts(turn: AssistantTurn, server: GeminiServer): GeminiPart[] {
  const parts = callsLast(API, turn.parts);
  const written: GeminiPart[] = [];
  for (const [index, part] of parts.entries()) {
    const before = parts[index - 1];
    const replay = replayIn<GeminiPart>(API, part);
    const follows = before && !replayIn(API, before) ? before : undefined;
    if (replay) append(written, replay);
    else if (part.type === "tool-call")
      written.push({ functionCall: Object.assign(namesOf(part, server), { args: asObject(part.input) }) });
    else if (part.type === "reasoning") written.push({ text: part.text, thought: true });
    else if (part.type === "sealed") {
      const holder = follows && wireIn(API, part).on === follows.type ? written.pop() : { text: "" };
      written.push(Object.assign({}, holder, { thoughtSignature: part.data }));
    }
    // Gemini runs the texts of a turn together.
    else if (follows?.type === "text")
      written.push({ text: `${written.pop()?.text}${gapBetween(follows, part)}${part.text}` });
    else written.push({ text: part.text });
  }
  return written;
}

/** The placeholder goes on every step, not only the current turn's, so that rendering stays append-only. */
function signFirstCall(parts: GeminiPart[]): GeminiPart[] {
  const first = parts.findIndex((part) => part.functionCall);
  const call = parts[first];
  return !call || call.thoughtSignature
    ? parts
    : parts.with(first, { ...call, thoughtSignature: PLACEHOLDER_SIGNATURE });
}

function addResults(contents: Message[], turn: AssistantTurn, conversation: Conversation, server: GeminiServer): void {
  const calls = turn.parts.filter((part) => part.type === "tool-call");
  const later: Content[] = [];
  const parts = turn.results.map(({ name, isError, parts: given }, index): GeminiPart => {
    const call = calls[index];
    const files = given.filter((part) => part.type === "artifact");
    const text = joinedText(given);
    const said = { response: isError ? { error: text } : { output: text } };
    const response = Object.assign(call ? namesOf(call, server) : { name }, said);
    if (files.length === 0) return { functionResponse: response };
    if (server.takesResultFiles && files.every(({ mediaType }) => /png|jpeg|webp|pdf/.test(mediaType))) {
      return { functionResponse: { ...response, parts: files.map((file) => inline(file, conversation)) } };
    }
    later.push(textPart(`[From the call of ${name} above]`), ...files);
    return { functionResponse: response };
  });
  contents.push({ role: "user", parts });
  if (later.length > 0) contents.push(userMessage(later, conversation));
}

export function addTurn(contents: Message[], turn: Turn, conversation: Conversation, server: GeminiServer): void {
  if (turn.role === "user") {
    contents.push(userMessage(turn.parts, conversation));
    return;
  }
  // Calls are refused unless their turn follows one of the user's.
  const before = contents.at(-1)?.role === "model" ? (contents.pop()?.parts ?? []) : [];
  contents.push({ role: "model", parts: [...before, ...signFirstCall(replyParts(turn, server))] });
  if (turn.results.length > 0) addResults(contents, turn, conversation, server);
}
