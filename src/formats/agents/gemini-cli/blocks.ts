import { asNumber, asObject, asObjects, asString, asText, isObject, type JsonObject } from "../../../log/json.ts";
import type { ReadingBuilder } from "../../../log/reading.ts";
import { textPart } from "../../../log/text.ts";
import type { ArtifactPart, Part, SealedPart, ToolCallPart, Usage } from "../../../log/types.ts";
import { toolCall } from "../common/reader-parts.ts";
import { NAME } from "./format.ts";
import { blocksOf, type GeminiMessage } from "./records.ts";
import { tools } from "./tools.ts";

// What Gemini CLI sends in place of a signature that it does not have.
const DUMMY_SIGNATURE = "skip_thought_signature_validator";

export const isMedia = (block: JsonObject): boolean => isObject(block.inlineData) || isObject(block.fileData);

export function mediaOf(block: JsonObject, reading: ReadingBuilder): ArtifactPart {
  const { data, fileUri, mimeType } = asObject(block.inlineData ?? block.fileData);
  const mediaType = asString(mimeType) ?? "application/octet-stream";
  if (typeof data === "string") return reading.artifact(Buffer.from(data, "base64"), mediaType);
  return { type: "artifact", mediaType, url: asString(fileUri) };
}

export function sealOf({ thoughtSignature: data }: JsonObject, model: string | undefined): SealedPart[] {
  if (typeof data !== "string" || data === "" || data === DUMMY_SIGNATURE) return [];
  return [{ type: "sealed", kind: "signature", data, issuer: { agent: NAME, provider: "google", model } }];
}

/** A call with no id is answered by name. */
export const callIdOf = ({ id, name }: JsonObject): string => asText(id) || asText(name);

export const callOf = (call: JsonObject, table = tools): ToolCallPart =>
  toolCall(table, callIdOf(call), asText(call.name), call.args ?? {});

/** Undefined for a block that is not known. */
export function partsOf(block: JsonObject, model: string | undefined, reading: ReadingBuilder): Part[] | undefined {
  const seal = sealOf(block, model);
  if (isObject(block.functionCall)) return [callOf(block.functionCall), ...seal];
  if (isMedia(block)) return [mediaOf(block, reading), ...seal];
  const text = asString(block.text);
  if (text) return [block.thought ? { type: "reasoning", text, form: "summary" } : textPart(text), ...seal];
  return text === "" || "thoughtSignature" in block ? seal : undefined;
}

/** A reply's blocks. Its thoughts and calls lie beside its content, inside it, or both. */
export function replyBlocks(message: GeminiMessage): JsonObject[] {
  const blocks = blocksOf(message.content);
  const thoughts = asObjects(blocks.some((block) => block.thought) ? [] : message.thoughts).map((thought) => {
    const subject = asString(thought.subject);
    return { thought: true, text: `${subject ? `**${subject}** ` : ""}${asString(thought.description) ?? ""}` };
  });
  const inContent = new Set(
    blocks.filter((block) => block.functionCall).map((block) => asObject(block.functionCall).id),
  );
  const calls = asObjects(message.toolCalls)
    .filter(({ id }) => !inContent.has(id))
    .map(({ id, name, args }) => ({ functionCall: { id, name, args } }));
  return [...thoughts, ...blocks, ...calls];
}

export function usageOf(tokens: unknown): Usage | undefined {
  if (!isObject(tokens)) return undefined;
  const reasoning = asNumber(tokens.thoughts);
  // Gemini counts thoughts apart from the output, where other providers count them in it.
  const output = (asNumber(tokens.output) ?? 0) + (reasoning ?? 0);
  return { input: asNumber(tokens.input), output, cached: asNumber(tokens.cached), reasoning };
}
