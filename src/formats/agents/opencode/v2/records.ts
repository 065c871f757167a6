// OpenCode 2's exports and rows, as the items that the reader takes.
import { asArray, asObject, asObjects, asString, isObject, type JsonObject } from "../../../../log/json.ts";
import type { SessionItem, StoredMessage } from "../items.ts";
import { type Blobs, messagesOf } from "./messages.ts";

export const isVersion2Export = ({ info, messages }: JsonObject): boolean =>
  isObject(asObject(info).location) || asObjects(messages).some((item) => "type" in item && !("info" in item));

export function itemsOf(message: JsonObject, session: string, blobs: Blobs = new Map()): SessionItem[] {
  const messages = messagesOf(message, blobs);
  if (messages?.length === 0) return [{ kind: "bookkeeping", name: String(message.type) }];
  const row = { id: message.id, time_created: asObject(message.time).created };
  const table = `message/${asString(message.type) ?? "untyped"}`;
  return (
    messages?.map((each) => ({ kind: "message", session, ...each })) ?? [
      { kind: "other", table, value: { row, message } },
    ]
  );
}

export function* exportItemsV2(document: JsonObject, session: string): Generator<SessionItem> {
  for (const message of asArray(document.messages)) yield* itemsOf(isObject(message) ? message : { message }, session);
  const { location, permissions: permission, ...info } = asObject(document.info);
  const directory = asObject(location).directory;
  yield { kind: "session", session, info: { ...info, directory, permission, currentAgent: info.agent } };
}

/** Knows which of a session's rows the upgrade copied from OpenCode 1's messages. */
class Upgrade {
  readonly #originals: JsonObject[] = [];
  readonly #positions = new Map<unknown, number>();
  readonly #times = new Set<unknown>();
  #copied = 0;
  #isPast = false;

  addOriginal({ info }: StoredMessage): void {
    this.#positions.set(info.id, this.#originals.push({ id: info.id, role: info.role }));
    this.#times.add(asObject(info.time).created);
  }

  isCopy({ id, type, time_created: time }: JsonObject): boolean {
    if (this.#isPast) return false;
    this.#copied = this.#positions.get(id) ?? this.#copied;
    // It splits these off a message, with new ids.
    return this.#positions.has(id) || ((type === "synthetic" || type === "system") && this.#times.has(time));
  }

  /** The first prompt that OpenCode 2 lacks: it was undone there, or OpenCode 1 added it later. Given only once. */
  forkPoint(): unknown {
    if (this.#isPast) return undefined;
    this.#isPast = true;
    return this.#originals.slice(this.#copied).find(({ role }) => role === "user")?.id;
  }
}

/**
 * Reads the rows of OpenCode 2's tables among a dump's items. An upgraded session is read from its old rows as far as
 * they go: they have what the copy lacks, such as cleared output, and their events keep the ids that they had.
 */
export function* withVersion2Rows(
  items: Iterable<SessionItem>,
  dataOf: (value: JsonObject) => JsonObject,
): Generator<SessionItem> {
  const blobs = new Map<unknown, string>();
  let upgrade = new Upgrade();
  let parts: JsonObject[] = [];
  let held: (SessionItem & { kind: "session" }) | undefined;
  for (const item of items) {
    if (item.kind === "session") {
      // The two rows of an upgraded session come together. The upgrade clears its rules, which still tell its mode.
      if (held?.session === item.session) item.info.permission ??= held.info.permission;
      else if (held) yield held;
      held = item;
      upgrade = new Upgrade();
      continue;
    }
    if (held) yield held;
    held = undefined;
    if (item.kind === "message") upgrade.addOriginal(item);
    const [table, row] = item.kind === "other" ? [item.table, asObject(item.value.row)] : ["", {}];
    if (item.kind !== "other" || !["blob", "blob_ref", "session_part", "session_message"].includes(table)) {
      yield item;
      continue;
    }
    if (table === "blob") blobs.set(`media:${asString(row.hash)}`, asString(row.base64) ?? "");
    if (table === "session_part") parts.push(dataOf(item.value));
    // A reply's parts have rows of their own while it streams in, or if it never finished.
    const content = table === "session_message" && parts.length > 0 ? { content: parts } : undefined;
    if (content) parts = [];
    if (table !== "session_message" || upgrade.isCopy(row)) {
      yield { kind: "bookkeeping", name: table };
      continue;
    }
    const session = asString(row.session_id) ?? "";
    const message = { time: { created: row.time_created }, ...dataOf(item.value), id: row.id, type: row.type };
    const read = itemsOf({ ...message, ...content }, session, blobs);
    const before = read[0]?.kind === "message" ? upgrade.forkPoint() : undefined;
    if (before !== undefined) yield { kind: "fork", session, before };
    yield* read;
  }
  if (held) yield held;
}
