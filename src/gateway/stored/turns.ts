// What a provider would have stored, in the API's own words, so that it comes back exactly. Each turn holds only
// its own items and a link to the one before. The records belong to their session, and go when it is forgotten.
import type { ApiName } from "../../formats/providers/common/api.ts";
import type { ReplyStorage } from "../../formats/providers/common/service.ts";
import { asString, type JsonObject } from "../../log/json.ts";
import { keyFor } from "../caller.ts";
import type { LogPosition } from "../record/position.ts";
import type { GatewayStore } from "../record/records.ts";
import type { Caller } from "../types.ts";
import { conversationItems } from "./conversations.ts";

export interface StoredTurn {
  /** The key of the turn before. */
  parent?: string;
  /** The conversation that it went on from, and the key of that one's last item then. */
  conversation?: { id: string; through: string };
  /** The turn before it, where only the provider has that. */
  remoteParent?: string;
  input: JsonObject[];
  reply: JsonObject;
  /** The key of the instructions and tools that the reply repeats. They are kept once. */
  frame: string;
  place: LogPosition;
  /** A chain stays in its named session, though later requests may not name it. */
  sessionName?: string;
  /** And with its end user. */
  user?: string;
  /** The provider keeps it too. */
  isRemote?: boolean;
  /** It was still running in the background. */
  isPending?: boolean;
}

export const idKey = (caller: Caller, api: ApiName, id: string): string => keyFor(caller, "id", `${api} ${id}`);
export const itemKey = (caller: Caller, id: string): string => keyFor(caller, "item", id);

export function turnWithId(
  records: GatewayStore,
  caller: Caller,
  api: ApiName,
  id: string,
): [string, StoredTurn] | undefined {
  const key = records.get<string>(idKey(caller, api, id));
  const turn = key === undefined ? undefined : records.get<StoredTurn>(key);
  return key !== undefined && turn ? [key, turn] : undefined;
}

export interface StoredHistory {
  items: JsonObject[];
  remoteParent?: string;
}

/** All that came before a turn's reply. Undefined if some of it was forgotten. */
export function storedHistoryOf(
  records: GatewayStore,
  caller: Caller,
  storage: ReplyStorage,
  last: StoredTurn,
): StoredHistory | undefined {
  const pieces = [last.input];
  let first = last;
  while (first.parent !== undefined) {
    const turn = records.get<StoredTurn>(first.parent);
    if (!turn) return undefined;
    pieces.push(storage.outputOf(turn.reply), turn.input);
    first = turn;
  }
  const { conversation, remoteParent } = first;
  if (conversation) {
    const items = conversationItems(records, caller, conversation.id).filter(({ key }) => key <= conversation.through);
    pieces.push(items.map(({ value }) => value.item));
  }
  return { items: pieces.reverse().flat(), remoteParent };
}

/** An item of a stored reply, for a client that names it and does not send it. */
export function itemWithId(
  records: GatewayStore,
  caller: Caller,
  storage: ReplyStorage,
  id: unknown,
): JsonObject | undefined {
  const name = asString(id);
  const key = name === undefined ? undefined : records.get<string>(itemKey(caller, name));
  const turn = key === undefined ? undefined : records.get<StoredTurn>(key);
  return turn && storage.outputOf(turn.reply).find((item) => item.id === id);
}
