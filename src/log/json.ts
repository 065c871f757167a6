// Lenient access to parsed JSON, for hot loops where a schema check on each record costs too much.

/** Deeper JSON is refused where it is read. Recursive code such as `JSON.stringify` would overflow on it. */
export const MAX_NESTING = 500;

export type JsonObject = Record<string, unknown>;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const asObject = (value: unknown): JsonObject => (isObject(value) ? value : {});
export const asString = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
/** Empty for anything else. `String(value)` would throw on `{"toString": 1}`. */
export const asText = (value: unknown): string => (typeof value === "string" ? value : "");

/** Only numbers that are exact, so that no sum of them overflows. */
export const asNumber = (value: unknown): number | undefined =>
  typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : undefined;
export const asArray = (value: unknown): unknown[] => (Array.isArray(value) ? (value as unknown[]) : []);
export const asObjects = (value: unknown): JsonObject[] => asArray(value).filter(isObject);
export const asStrings = (value: unknown): string[] => asArray(value).filter((item) => typeof item === "string");

/** A replacer for `JSON.stringify`, so that the order of keys makes no difference. */
export const sortedKeys = (_key: string, value: unknown): unknown =>
  isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;

/** Undefined when the text is not JSON. */
export function tryParse(text: string): unknown {
  try {
    return JSON.parse(text) as unknown;
  } catch {
    return undefined;
  }
}

/** For JSON inside a string, which the check of the record around it did not see. Undefined if it nests too deep. */
export function parseInner(text: string): unknown {
  const value = tryParse(text);
  return text.length > 2 * MAX_NESTING && nestsDeeperThan(value, MAX_NESTING) ? undefined : value;
}

/** Applies `change` to every string, keys included. Whatever did not change keeps its identity. */
export function mapStrings<T>(value: T, change: (text: string) => string): T {
  if (typeof value === "string") return change(value) as T;
  if (Array.isArray(value)) {
    const items = (value as unknown[]).map((item) => mapStrings(item, change));
    return items.some((item, index) => item !== value[index]) ? (items as T) : value;
  }
  if (!isObject(value)) return value;
  // Most objects stay as they are, so the copy begins only at the first change.
  let entries: [string, unknown][] | undefined;
  let index = 0;
  for (const key of Object.keys(value)) {
    const name = change(key);
    const item = mapStrings(value[key], change);
    if (name !== key || !Object.is(item, value[key])) entries ??= Object.entries(value).slice(0, index);
    entries?.push([name, item]);
    index++;
  }
  return entries ? (Object.fromEntries(entries) as T) : value;
}

/** Every string in a value, keys included. */
export function stringsIn(value: unknown): string[] {
  const texts: string[] = [];
  mapStrings(value, (text) => (texts.push(text), text));
  return texts;
}

export function nestsDeeperThan(value: unknown, limit: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (limit === 0) return true;
  for (const key in value) if (nestsDeeperThan((value as JsonObject)[key], limit - 1)) return true;
  return false;
}
