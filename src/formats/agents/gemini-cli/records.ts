import { jsonDocument, jsonRecords } from "../../../io/json-lines.ts";
import { linesOf } from "../../../io/lines.ts";
import { asArray, asObject, asObjects, asString, isObject, type JsonObject, tryParse } from "../../../log/json.ts";
import type { Damage } from "../../../log/reading.ts";
import type { SourceFile } from "../../../log/source.ts";
import { holdsSavedChat, isContent, savedChatHeader } from "./saved-chat.ts";

/** A message of the file: `user`, `gemini`, or a line that only the interface shows. */
export interface GeminiMessage extends JsonObject {
  id: string;
}

export const isMessage = (record: JsonObject): record is GeminiMessage =>
  typeof record.id === "string" && !("$patch" in record);

export const messagesOf = (fields: JsonObject): GeminiMessage[] => asObjects(fields.messages).filter(isMessage);

/** Older versions save one indented document, whose first line is a lone brace. A file's name proves nothing. */
export function isDocument(file: SourceFile): boolean {
  let opened = false;
  for (const line of linesOf(file)) {
    const text = line.trim();
    if (text === "") continue;
    if (opened) return !isObject(tryParse(text));
    if (text !== "{") return false;
    opened = true;
  }
  return false;
}

/** The records of any layout. A whole document reads as a header that holds the messages. */
export function* recordsOf(file: SourceFile, damaged?: (damage: Damage) => void): Generator<JsonObject> {
  const contents: JsonObject[] = [];
  for (const { value } of isDocument(file) ? [{ value: asObject(jsonDocument(file)) }] : jsonRecords(file, damaged)) {
    if (holdsSavedChat(value)) yield savedChatHeader(asObjects(value.history));
    else if (isContent(value) && !isMessage(value)) contents.push(value);
    else yield value;
  }
  if (contents.length > 0) yield savedChatHeader(contents);
}

/** Content is a string, one part, or a list of either. */
export function blocksOf(content: unknown): JsonObject[] {
  const items = Array.isArray(content) ? asArray(content) : content == null ? [] : [content];
  return items.map((item) => (typeof item === "string" ? { text: item } : isObject(item) ? item : { value: item }));
}

/** The text that a message shows, without its thoughts. */
export const textIn = (content: unknown): string =>
  blocksOf(content)
    .map((block) => (block.thought ? "" : (asString(block.text) ?? "")))
    .join("");

/** A reply as the model gave it. When Gemini CLI copies or makes up a reply, it records only a list of parts. */
export const isFirstHand = (message: GeminiMessage): boolean =>
  message.type === "gemini" && (!Array.isArray(message.content) || !!message.model || "toolCalls" in message);
