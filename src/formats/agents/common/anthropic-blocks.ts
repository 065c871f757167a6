// Content blocks in the shape of Anthropic's Messages API, which several agents store.
import { asArray, asObject, asObjects, asString, asText, isObject, type JsonObject } from "../../../log/json.ts";
import type { ReadingBuilder } from "../../../log/reading.ts";
import { textPart } from "../../../log/text.ts";
import type { ArtifactPart, Issuer, Part, TextPart } from "../../../log/types.ts";
import { toolCall } from "./reader-parts.ts";
import type { Tools } from "./tools.ts";

/** The record whose blocks are being read. */
export interface BlockOwner {
  reading: ReadingBuilder;
  unknown(kind: string, block: unknown): void;
}

function asBlock(value: unknown): JsonObject {
  if (isObject(value)) return value;
  return typeof value === "string" ? { type: "text", text: value } : { value };
}

/** A message's content as blocks, whether it was stored as a string or as a list. */
export function blocksOf(content: unknown): JsonObject[] {
  if (content === undefined || content === null) return [];
  return Array.isArray(content) ? asArray(content).map(asBlock) : [asBlock(content)];
}

export const blockKind = (block: JsonObject): string => `block:${asString(block.type) ?? "untyped"}`;

export function citedText(text: string, block: JsonObject): TextPart {
  const citations = asObjects(block.citations).map((citation) => ({
    url: asString(citation.url),
    title: asString(citation.title) ?? asString(citation.document_title),
    quote: asString(citation.cited_text),
  }));
  return citations.length > 0 ? { type: "text", text, citations } : textPart(text);
}

function artifactOf(block: JsonObject, { reading }: BlockOwner): ArtifactPart {
  const source = asObject(block.source);
  const mediaType = asString(source.media_type ?? source.mediaType) ?? "application/octet-stream";
  const name = asString(block.title);
  if (typeof source.data === "string") return reading.artifact(Buffer.from(source.data, "base64"), mediaType, name);
  if (typeof source.url === "string") return reading.artifactAt(source.url, mediaType, name);
  return { type: "artifact", mediaType, name: name ?? asString(source.file_id) };
}

/** The parts of a block that a prompt or a result can hold. Any other block is kept as unknown. */
export function contentParts(block: JsonObject, owner: BlockOwner): Part[] {
  const source = asObject(block.source);
  if (block.type === "text" && typeof block.text === "string") return [citedText(block.text, block)];
  if (block.type === "document" && source.type === "text") return [textPart(asString(source.data) ?? "")];
  if (block.type === "document" && source.type === "content") return partsOf(source.content, owner);
  if (block.type === "image" || block.type === "document") return [artifactOf(block, owner)];
  if (block.type === "tool_reference") return [textPart(`Loaded the tool ${asString(block.tool_name) ?? ""}.`)];
  if (block.type === "search_result") {
    const heading = [asString(block.title), asString(block.source)].filter(Boolean).join("\n");
    return [textPart(heading), ...partsOf(block.content, owner)];
  }
  owner.unknown(blockKind(block), block);
  return [];
}

export const partsOf = (content: unknown, owner: BlockOwner): Part[] =>
  blocksOf(content).flatMap((block) => contentParts(block, owner));

function thinkingParts(block: JsonObject, issuer: Issuer): Part[] {
  const text = asString(block.thinking);
  const data = asString(block.signature);
  // From Claude 4 on, the readable text is a summary of what the signature seals.
  const form = /claude-(?!3)/.test(issuer.model ?? "") ? "summary" : "raw";
  const parts: Part[] = text ? [{ type: "reasoning", text, form }] : [];
  return data ? [...parts, { type: "sealed", kind: "signature", data, issuer }] : parts;
}

/** The parts of a block of a reply. */
export function replyParts(block: JsonObject, issuer: Issuer, tools: Tools, owner: BlockOwner): Part[] {
  if (block.type === "thinking") return thinkingParts(block, issuer);
  if (block.type === "redacted_thinking" && typeof block.data === "string") {
    return [{ type: "sealed", kind: "reasoning", data: block.data, issuer }];
  }
  if (block.type !== "tool_use") return contentParts(block, owner);
  return [toolCall(tools, asText(block.id), asText(block.name), block.input ?? {})];
}
