// What every layout of OpenCode's is turned into for the reader.
import type { JsonObject } from "../../../log/json.ts";

export interface StoredMessage {
  info: JsonObject;
  parts: JsonObject[];
}

/** A session's own record follows its messages. */
export type SessionItem =
  | ({ kind: "message"; session: string } & StoredMessage)
  | { kind: "session"; session: string; info: JsonObject }
  /** The messages that follow take the place of those from `before` on. */
  | { kind: "fork"; session: string; before: unknown }
  | { kind: "bookkeeping"; name: string }
  | { kind: "other"; table: string; value: JsonObject };
