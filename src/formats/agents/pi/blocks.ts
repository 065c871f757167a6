import { asArray, asObject, asString, asText, type JsonObject } from "../../../log/json.ts";
import type { ReadingBuilder } from "../../../log/reading.ts";
import { textPart } from "../../../log/text.ts";
import type { Part, SealedPart, ToolCallPart, Usage } from "../../../log/types.ts";
import { toolCall, totalUsage } from "../common/reader-parts.ts";
import { ITEM_ID_SEPARATOR, NAME, type SealLocation } from "./format.ts";
import { tools } from "./tools.ts";

export function splitCallId(value: unknown): { id: string; itemId?: string } {
  const whole = asString(value) ?? "";
  const at = whole.indexOf(ITEM_ID_SEPARATOR);
  return at > 0 ? { id: whole.slice(0, at), itemId: whole.slice(at + 1) } : { id: whole };
}

function seal(data: unknown, kind: SealedPart["kind"], place: SealLocation, message: JsonObject): SealedPart[] {
  if (typeof data !== "string" || data === "") return [];
  const issuer = { agent: NAME, provider: asString(message.provider), model: asString(message.model) };
  const value: SealLocation = { ...place, api: asString(message.api) };
  return [{ type: "sealed", kind, data, issuer, wire: { format: NAME, value } }];
}

function thinkingParts(block: JsonObject, message: JsonObject): Part[] {
  const redacted = block.redacted === true || undefined;
  const text = redacted ? "" : (asString(block.thinking) ?? "");
  const signature = block.thinkingSignature;
  if (text.trim() === "") return seal(signature, "reasoning", { block: "thinking", alone: true, redacted }, message);
  const api = asString(message.api) ?? "";
  // The Responses API's "signature" is the reasoning itself, encrypted.
  const encrypted = api.includes("responses");
  return [
    { type: "reasoning", text, form: encrypted || api.startsWith("google") ? "summary" : "raw" },
    ...seal(signature, encrypted ? "reasoning" : "signature", { block: "thinking" }, message),
  ];
}

function callPart(block: JsonObject): ToolCallPart {
  const { id, itemId } = splitCallId(block.id);
  const call = toolCall(tools, id, asText(block.name), block.arguments ?? {});
  const namespace = asString(block.namespace);
  return itemId || namespace ? { ...call, wire: { format: NAME, value: { itemId, namespace } } } : call;
}

function blockParts(block: JsonObject, message: JsonObject, reading: ReadingBuilder): Part[] | undefined {
  switch (block.type) {
    case "text": {
      const text = asString(block.text) ?? "";
      const place: SealLocation = { block: "text", alone: text === "" || undefined };
      return [...(text ? [textPart(text)] : []), ...seal(block.textSignature, "signature", place, message)];
    }
    case "image":
      if (typeof block.data !== "string") return undefined;
      return [reading.artifact(Buffer.from(block.data, "base64"), asString(block.mimeType) ?? "image/png")];
    case "thinking":
      return thinkingParts(block, message);
    case "toolCall":
      return [callPart(block), ...seal(block.thoughtSignature, "signature", { block: "toolCall" }, message)];
    default:
      return undefined;
  }
}

export function partsOf(
  message: JsonObject,
  reading: ReadingBuilder,
  unknown: (kind: string, block: unknown) => void,
): Part[] {
  const { content } = message;
  if (typeof content === "string") return [textPart(content)];
  if (!Array.isArray(content) && content != null) unknown("content", content);
  return asArray(content).flatMap((block) => {
    const parts = blockParts(asObject(block), message, reading);
    if (!parts) unknown(`block:${asString(asObject(block).type) ?? "untyped"}`, block);
    return parts ?? [];
  });
}

export function usageOf(value: unknown): Usage | undefined {
  const usage = asObject(value);
  return totalUsage({ ...usage, cached: usage.cacheRead });
}
