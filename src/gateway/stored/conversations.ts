import { randomHex } from "../../log/ids.ts";
import { asString, type JsonObject } from "../../log/json.ts";
import { keyFor } from "../caller.ts";
import type { CommitBuilder } from "../record/commit-builder.ts";
import type { GatewayStore } from "../record/records.ts";
import type { Caller } from "../types.ts";

/** A conversation is a named session with a list of items. */
export interface StoredConversation {
  name: string;
  session: string;
  shown: JsonObject;
}

export interface StoredItem {
  id: string;
  /** As the client or the model gave it. An id that was made here never goes to a provider. */
  item: JsonObject;
}

export const newId = (prefix: string): string => prefix + randomHex(24);
export const conversationKey = (caller: Caller, id: string): string => keyFor(caller, "conversation", id);
const itemsPrefix = (caller: Caller, id: string): string => `${keyFor(caller, "items", id)}/`;

export const conversationItems = (
  records: GatewayStore,
  caller: Caller,
  id: string,
): { key: string; value: StoredItem }[] => records.list<StoredItem>({ prefix: itemsPrefix(caller, id) });

let lastPosition = 0;

/** A sort key that increases with time, and also between calls in the same millisecond. */
function nextPosition(now: Date): string {
  lastPosition = Math.max(lastPosition + 1, now.getTime() * 1000);
  return String(lastPosition).padStart(17, "0");
}

export function appendItems(
  entry: CommitBuilder,
  caller: Caller,
  id: string,
  items: JsonObject[],
  now: Date,
): StoredItem[] {
  return items.map((item) => {
    const listed = { id: asString(item.id) ?? newId(item.role ? "msg_" : "item_"), item };
    entry.keep(itemsPrefix(caller, id) + nextPosition(now), listed);
    return listed;
  });
}

/** An item as the API lists it: with an id, and with its text as a part. */
export function shownItem({ id, item }: StoredItem): JsonObject {
  if (!item.role || (item.type ?? "message") !== "message") return { ...item, id };
  const part = item.role === "assistant" ? { type: "output_text", annotations: [] } : { type: "input_text" };
  const content = typeof item.content === "string" ? [{ ...part, text: item.content }] : item.content;
  return { type: "message", status: "completed", ...item, id, content };
}
