// A customer may type while a reply is being written. Both are kept, and a remark gives the order in which to read them.
import type { Event } from "../../log/types.ts";
import { isHistory } from "../contract/events.ts";
import type { TypedMeanwhile } from "../model/conversation-order.ts";
import { DELIVERY } from "../model/fold.ts";
import type { Change } from "./change.ts";
import { journalEvents } from "./views.ts";

const isTyped = (event: Event): boolean => event.type === "message" && event.wire?.format === DELIVERY;

async function* historySince({ call, record }: Change, version: number): AsyncGenerator<Event> {
  if (version >= record.historyVersion) return;
  for await (const event of journalEvents(call, record, version)) if (isHistory(event.type)) yield event;
}

/** The ids of the messages that `receiveMessage` has recorded after a version. */
export async function typedSince(change: Change, version: number): Promise<string[]> {
  const typed: string[] = [];
  for await (const event of historySince(change, version)) if (isTyped(event)) typed.push(event.id);
  return typed;
}

/** As `typedSince`, but undefined if anything else has joined the history too. */
export async function onlyTypedSince(change: Change, version: number): Promise<string[] | undefined> {
  const typed: string[] = [];
  for await (const event of historySince(change, version)) {
    if (!isTyped(event)) return undefined;
    typed.push(event.id);
  }
  return typed;
}

/**
 * Lets `add` write a reply that had not seen the `typed` messages. It may repeat what only its own `channel` can see,
 * so it belongs there, even if one of those messages has moved the session on.
 */
export function addReply<Result>(
  change: Change,
  { channel, typed }: { channel: string; typed: string[] },
  add: () => Result,
): Result {
  const current = change.record.channel;
  change.moveTo(channel || current);
  const result = add();
  const order: TypedMeanwhile = { messages: typed, through: change.record.version };
  if (typed.length > 0) change.remark("typed-meanwhile", order);
  change.moveTo(current);
  return result;
}
