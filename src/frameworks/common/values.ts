import { invalid } from "../../governance/errors.ts";
import { messageOf } from "../../log/errors.ts";
import { sha256 } from "../../log/ids.ts";
import { asObject, type JsonObject } from "../../log/json.ts";

const BYTES = "carryon:bytes";

/** JSON that also keeps bytes. Stored as text, a value keeps its keys, their order and its depth. */
export function encode(value: unknown): string {
  try {
    return JSON.stringify(value ?? null, function (this: JsonObject, key, item: unknown) {
      const original = this[key];
      return original instanceof Uint8Array ? { [BYTES]: Buffer.from(original).toString("base64") } : item;
    });
  } catch (error) {
    throw invalid(`The framework gave a value that is not JSON: ${messageOf(error).split("\n")[0]}.`);
  }
}

export function decode(text: string): unknown {
  if (!text.includes(BYTES)) return JSON.parse(text);
  return JSON.parse(text, (_key, item: unknown) => {
    const base64 = asObject(item)[BYTES];
    return typeof base64 === "string" ? new Uint8Array(Buffer.from(base64, "base64")) : item;
  });
}

export const digestOf = (value: unknown): string => sha256(encode(value)).slice(0, 20);

/** Sorts as text in the order of the numbers. */
export const padded = (count: number): string => String(count).padStart(9, "0");

/** The text itself where it can be a governed name, and otherwise its hash. */
export const asName = (text: string): string =>
  /^\P{Cc}{1,200}$/u.test(text) && text.length <= 200 && text.isWellFormed() ? text : `sha256:${sha256(encode(text))}`;

export const wordsOf = (value: unknown): string => (typeof value === "string" ? value : encode(value));

/** A copy with the same class and hidden fields, since frameworks recognise their tools by both. */
export function copyWith<Tool extends object>(tool: Tool, changes: Partial<Tool>): Tool {
  const fields = { ...Object.getOwnPropertyDescriptors(tool), ...Object.getOwnPropertyDescriptors(changes) };
  return Object.create(Object.getPrototypeOf(tool) as object, fields) as Tool;
}
