import type {
  ChatCompletionAssistantMessageParam,
  ChatCompletionContentPart,
  ChatCompletionMessageFunctionToolCall,
  ChatCompletionMessageParam as Message,
} from "openai/resources/chat/completions";
import {
  type AssistantTurn,
  base64Of,
  type Content,
  type Conversation,
  dataUrlOf,
  type Turn,
} from "../../../context/conversation.ts";
import { asObject, asString, isObject, type JsonObject } from "../../../log/json.ts";
import { textPart } from "../../../log/text.ts";
import type { Part, SealedPart, ToolCallPart } from "../../../log/types.ts";
import { argumentsOf } from "../common/calls.ts";
import { PLACEHOLDER_SIGNATURE } from "../common/gemini.ts";
import type { Profile } from "../common/profiles.ts";
import { joinedText } from "../common/api-turns.ts";
import { replayIn, sealsAfter, wireIn, withSeals } from "../common/wires.ts";
import { API } from "./read-content.ts";

export interface ChatServer extends Profile {
  /** It is Google's, and wants a signature on the first call of each step. */
  signsCalls: boolean;
}

const PLACEHOLDER = { extra_content: { google: { thought_signature: PLACEHOLDER_SIGNATURE } } };

function inputPart(part: Content, conversation: Conversation): ChatCompletionContentPart {
  if (part.type === "text")
    return replayIn<ChatCompletionContentPart>(API, part)?.[0] ?? { type: "text", text: part.text };
  if (part.mediaType.startsWith("audio/")) {
    const format = part.mediaType === "audio/wav" ? "wav" : "mp3";
    return { type: "input_audio", input_audio: { format, data: base64Of(conversation, part) } };
  }
  const url = dataUrlOf(conversation, part);
  if (part.mediaType.startsWith("image/")) return { type: "image_url", image_url: { url } };
  return { type: "file", file: { filename: part.name ?? "document.pdf", file_data: url } };
}

/** Plain text goes as a string, which is all that some servers take. */
function userMessage(parts: Content[], conversation: Conversation): Message {
  const isPlain = parts.every((part) => part.type === "text" && !replayIn(API, part));
  return { role: "user", content: isPlain ? joinedText(parts) : parts.map((part) => inputPart(part, conversation)) };
}

/** The target's own reasoning, in the fields that it came in. */
function reasoningFields(parts: readonly Part[], text: string): JsonObject {
  const fields: JsonObject = {};
  const details: JsonObject[] = [];
  for (const [index, part] of parts.entries()) {
    const { detail, field } = wireIn(API, part);
    if (part.type === "sealed" && isObject(detail)) details.push(Object.assign({}, detail, { data: part.data }));
    if (part.type !== "reasoning") continue;
    if (isObject(detail)) {
      const signature = sealsAfter(parts, index).find((seal) => Object.keys(wireIn(API, seal)).length === 0)?.data;
      const said = part.form === "summary" ? { summary: part.text } : { text: part.text };
      details.push(Object.assign({}, detail, said, signature ? { signature } : undefined));
    } else if (field === "content") {
      const thinking = { type: "thinking", thinking: [textPart(part.text)] };
      fields.content = text ? [thinking, textPart(text)] : [thinking];
    } else {
      const name = asString(field) ?? "reasoning";
      fields[name] = (asString(fields[name]) ?? "") + part.text;
    }
  }
  if (details.length > 0) fields.reasoning_details = details;
  return fields;
}

const signed = <Holder>(holder: Holder, seals: SealedPart[], on: "message" | "call"): Holder =>
  withSeals(
    API,
    holder,
    seals.filter((seal) => wireIn(API, seal).on === on),
  ) as Holder;

const callOf = (call: ToolCallPart): ChatCompletionMessageFunctionToolCall => ({
  id: call.id,
  type: "function",
  function: { name: call.name, arguments: argumentsOf(API, call) },
});

function assistantMessage({ parts }: AssistantTurn, server: ChatServer): ChatCompletionAssistantMessageParam {
  const text = joinedText(parts);
  const message: ChatCompletionAssistantMessageParam = { role: "assistant", content: text || null };
  const calls: ChatCompletionMessageFunctionToolCall[] = [];
  for (const [index, part] of parts.entries()) {
    if (part.type === "tool-call") calls.push(signed(callOf(part), sealsAfter(parts, index), "call"));
  }
  const [first] = calls;
  if (first && server.signsCalls && !asObject(first).extra_content) calls[0] = { ...first, ...PLACEHOLDER };
  if (first) message.tool_calls = calls;
  // While it thinks, DeepSeek refuses calls that come without this field.
  if (first && server.name === "deepseek") Object.assign(message, { reasoning_content: "" });
  if (parts.every((part) => part.type === "text" || part.type === "tool-call")) return message;
  const seals = parts.filter((part) => part.type === "sealed");
  return signed(Object.assign(message, reasoningFields(parts, text)), seals, "message");
}

function addUser(messages: Message[], message: Message, server: ChatServer): void {
  if (server.strictTurns && messages.at(-1)?.role === "tool") {
    messages.push({ role: "assistant", content: "[The tools have answered]" });
  }
  messages.push(message);
}

export function addTurn(messages: Message[], turn: Turn, conversation: Conversation, server: ChatServer): void {
  if (turn.role === "user") {
    const role = turn.instructs && server.isOpenAi ? turn.instructs : "system";
    const message = turn.instructs ? { role, content: joinedText(turn.parts) } : userMessage(turn.parts, conversation);
    return addUser(messages, message, server);
  }
  messages.push(assistantMessage(turn, server));
  // Only the user may send a file, so those that tools gave follow all their results.
  const files: Content[] = [];
  for (const { callId, name, parts } of turn.results) {
    const attached = parts.filter((part) => part.type === "artifact");
    messages.push({ role: "tool", tool_call_id: callId, content: joinedText(parts) || "[Its files follow]" });
    if (attached.length > 0) files.push(textPart(`[From the call of ${name} above]`), ...attached);
  }
  if (files.length > 0) addUser(messages, userMessage(files, conversation), server);
}
