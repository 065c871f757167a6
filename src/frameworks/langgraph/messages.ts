import { AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import type { SerializerProtocol } from "@langchain/langgraph-checkpoint";
import { base64Of, type Content, type Conversation } from "../../context/conversation.ts";
import type { NewEvent } from "../../governance/contract/events.ts";
import { asArray, asObject, asObjects, asString, asStrings, type JsonObject } from "../../log/json.ts";
import { textOf, textPart } from "../../log/text.ts";
import type { Part } from "../../log/types.ts";
import type { Arrivals } from "../common/arrivals.ts";
import { type Files, message, reasoning, systemPrompt, toolCall, toolResult } from "../common/events.ts";

/** Starts the id of a message that was made from the journal, and so must not go into it again. */
export const ARRIVED = "carryon-";

export const messagesIn = (value: unknown): BaseMessage[] =>
  asArray(value).filter((item) => BaseMessage.isInstance(item));

function partsOf(block: JsonObject, files: Files): Part[] {
  if (block.type === "text") return block.text ? [textPart(asString(block.text) ?? "")] : [];
  if (block.type === "reasoning" || block.type === "thinking") {
    return reasoning(asString(block.reasoning ?? block.thinking));
  }
  if (block.type === "image_url") return [files.part(asObject(block.image_url).url ?? block.image_url)];
  if (!["image", "file", "audio", "video"].includes(asString(block.type) ?? "")) return [];
  const source = { ...asObject(block.source), ...block };
  return [files.part(source.data ?? source.url, asString(source.mimeType ?? source.mime_type ?? source.media_type))];
}

export function eventOf(said: BaseMessage, files: Files): NewEvent | undefined {
  const blocks = typeof said.content === "string" ? [{ type: "text", text: said.content }] : asObjects(said.content);
  const parts = blocks.flatMap((block) => partsOf(block, files));
  if (ToolMessage.isInstance(said)) return toolResult(said.tool_call_id, parts, said.status === "error");
  if (said.type === "system") return systemPrompt(textOf(parts));
  if (!AIMessage.isInstance(said)) return message(asObject(said).role === "assistant" ? "assistant" : "user", parts)[0];
  const calls = [...(said.tool_calls ?? []), ...(said.invalid_tool_calls ?? [])];
  const callParts = calls.map(({ id, name, args }) => toolCall(id ?? "", name ?? "", args));
  return message("assistant", [...parts, ...callParts])[0];
}

function contentOf(parts: Content[], conversation: Conversation) {
  if (parts.every((part) => part.type === "text")) return textOf(parts);
  return parts.map((part) => {
    if (part.type === "text") return { type: "text", text: part.text };
    const type = part.mediaType.startsWith("image/") ? "image" : "file";
    return { type, mimeType: part.mediaType, data: base64Of(conversation, part) };
  });
}

export function messagesFrom(arrivals: Arrivals): BaseMessage[] {
  return arrivals.turns.flatMap((turn, index): BaseMessage[] => {
    const id = `${ARRIVED}${turn.origin?.event ?? arrivals.leaf}-${index}`;
    if (turn.role === "user") return [new HumanMessage({ id, content: contentOf(turn.parts, arrivals) })];
    const calls = turn.parts.filter((part) => part.type === "tool-call");
    const tool_calls = calls.map((call) => ({ id: call.id, name: call.name, args: asObject(call.input) }));
    const results = turn.results.map(({ callId, name, parts, isError }) => {
      const fields = { name, tool_call_id: callId, content: contentOf(parts, arrivals) };
      return new ToolMessage({ ...fields, id: `${id}-${callId}`, status: isError ? "error" : "success" });
    });
    return [new AIMessage({ id, content: textOf(turn.parts), tool_calls }), ...results];
  });
}

const CLASSES = new Map<string, new (fields: never) => BaseMessage>(
  Object.entries({ AIMessage, HumanMessage, SystemMessage, ToolMessage }).map(([name, Class]) => [
    `langchain_core/messages/${name}`,
    Class,
  ]),
);
const PLAIN_FIELDS = new Set(
  `id name content additional_kwargs response_metadata tool_calls invalid_tool_calls usage_metadata tool_call_id
  status artifact metadata`.split(/\s+/),
);

/**
 * Revives a list as LangGraph's default serializer does, which spends most of a long thread's time looking up the
 * same four classes. Anything but a plain message is left to it.
 */
export function reviveList(serde: SerializerProtocol, json: string): Promise<unknown[]> {
  const revive = (item: unknown): unknown => {
    const { lc, type, id, kwargs } = asObject(item);
    const Class = lc === 1 && type === "constructor" ? CLASSES.get(asStrings(id).join("/")) : undefined;
    const isPlain = Object.keys(asObject(kwargs)).every((key) => PLAIN_FIELDS.has(key)) && !hasMarkers(kwargs);
    return Class && isPlain ? new Class(kwargs as never) : serde.loadsTyped("json", JSON.stringify(item));
  };
  return Promise.all(asArray(JSON.parse(json)).map(revive));
}

function hasMarkers(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return Object.entries(value).some(([key, item]) => key === "lc" || key.startsWith("__") || hasMarkers(item));
}
