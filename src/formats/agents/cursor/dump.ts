// A session from one of Cursor's databases is archived as JSON Lines: a header, and then the session's own rows.
import { isObject, type JsonObject, parseInner } from "../../../log/json.ts";
import type { SqlValue } from "../../../io/sqlite.ts";

export const NAME = "cursor";
export const EDITOR_DUMP = "carryon-cursor-editor";
export const CLI_DUMP = "carryon-cursor-cli";
export const DUMP_VERSION = 1;

// Cursor keeps keys in a session's own rows too. `toolCallBinary` repeats a call in a form that cannot be checked for one.
const KEY_FIELD = /encryption_?key$|^orthogonalTransformSeed$|^toolCallBinary$/i;
const MENTIONS_KEY = /encryption_?key|orthogonalTransformSeed/i;

function withoutEncryptionKeys(name: string, value: unknown): unknown {
  if (KEY_FIELD.test(name)) return undefined;
  // A call's parameters are JSON inside a string.
  const inner = name === "params" && typeof value === "string" && MENTIONS_KEY.test(value) && parseInner(value);
  return inner ? JSON.stringify(inner, withoutEncryptionKeys) : value;
}

export const dumpLine = (record: JsonObject): string => `${JSON.stringify(record, withoutEncryptionKeys)}\n`;

/** A session's settings, less any field that is named like a credential. */
export const withoutCredentials = (settings: JsonObject): JsonObject =>
  Object.fromEntries(Object.entries(settings).filter(([name]) => !/(key|token|secret|password)$/i.test(name)));

/** A value is stored as text or as bytes, depending on the version. */
export const textIn = (value: SqlValue | undefined): string =>
  value instanceof Uint8Array ? Buffer.from(value).toString() : String(value ?? "");

export function objectIn(value: SqlValue | undefined): JsonObject | undefined {
  const parsed = parseInner(textIn(value));
  return isObject(parsed) ? parsed : undefined;
}
