import { asObjects, asText, isObject, type JsonObject, mapStrings, parseInner } from "../../../log/json.ts";

const REMOVED = "[key removed]";
const KEY_FIELD =
  /^(authorization(_?token)?|headers|(x-)?api[-_]?key(_?string)?|auth_?config|access_?token|(\w+_)?secrets?)$/i;
const URL_FIELD = /^(server_)?url$/;
const KEY_SHAPE = /\b(sk-[\w*-]{6,}|AIza[\w-]{10,}|ya29\.[\w-]+)|(?<=\bBearer |[?&](?:api_?)?key=)[\w.~+/-]{8,}/g;

/** Shorter keys are left alone: local servers take words such as `ollama`, which also occur in conversation. */
export const MIN_KEY_LENGTH = 12;

/** Takes keys that are known out of every string in a value. */
export function withoutKeys<Value>(value: Value, keys: readonly string[], shortest = MIN_KEY_LENGTH): Value {
  const long = keys.filter((key) => key.length >= shortest);
  if (long.length === 0) return value;
  return mapStrings(value, (text) =>
    text.length < shortest ? text : long.reduce((rest, key) => rest.replaceAll(key, REMOVED), text),
  );
}

export const withoutKeyShapes = (text: string): string => text.replace(KEY_SHAPE, REMOVED);

/** A hosted MCP server's address may carry its key as a password or in the query. */
function plainUrl(text: string): string {
  if (!URL.canParse(text)) return text;
  const { origin, pathname, search, username, password } = new URL(text);
  return search || username || password ? origin + pathname : text;
}

/** A tool's settings or an unknown item without credentials. What holds none keeps its identity. */
export function withoutKeyFields<Value>(value: Value): Value {
  if (Array.isArray(value)) {
    const items = (value as unknown[]).map(withoutKeyFields);
    return items.some((item, index) => item !== value[index]) ? (items as Value) : value;
  }
  if (!isObject(value)) return value;
  const isServer = "server_label" in value || /mcp|^url$/.test(asText(value.type)) || "headers" in value;
  const entries = Object.entries(value).map(([field, item]): [string, unknown] => {
    if (KEY_FIELD.test(field) && item != null) return [field, REMOVED];
    return [
      field,
      isServer && URL_FIELD.test(field) && typeof item === "string" ? plainUrl(item) : withoutKeyFields(item),
    ];
  });
  return entries.some(([field, item]) => item !== value[field]) ? (Object.fromEntries(entries) as Value) : value;
}

/** Function schemas and the conversation are the user's own words, where a field of any name may stand. */
const isUsersOwn = (tool: JsonObject): boolean =>
  ["function", "parameters", "input_schema", "functionDeclarations", "function_declarations", "tools"].some(
    (field) => field in tool,
  );

function cleanField(field: string, value: unknown): unknown {
  if (field === "headers" && typeof value === "object" && value !== null) {
    return Object.keys(value).every((name) => /^content-type$/i.test(name)) ? value : REMOVED;
  }
  if (/^ur[li]$/.test(field) && typeof value === "string") return /key|token|@/i.test(value) ? plainUrl(value) : value;
  if (field === "tools" || field === "mcp_servers") {
    const tools = asObjects(value);
    const clean = tools.map((tool) => (isUsersOwn(tool) ? tool : withoutKeyFields(tool)));
    return clean.some((tool, index) => tool !== tools[index]) ? clean : value;
  }
  if (!/^(request|response|body|body_text)$/.test(field)) return KEY_FIELD.test(field) && value ? REMOVED : value;
  const inner = typeof value === "string" ? parseInner(value) : value;
  const clean = isObject(inner) ? recordWithoutKeys(inner) : inner;
  return clean === inner ? value : clean;
}

/** A saved exchange or body without the keys in its headers, its URL and its hosted tools. */
export function recordWithoutKeys(record: JsonObject): JsonObject {
  const entries = Object.entries(record).map(([field, value]): [string, unknown] => [field, cleanField(field, value)]);
  return entries.some(([field, value]) => value !== record[field]) ? Object.fromEntries(entries) : record;
}

/** Whether a key was taken out of this, here or before it was saved. */
export const lostKey = (value: unknown): boolean => JSON.stringify(value).includes(REMOVED);
