import type { ApiName, Reply } from "../../formats/providers/common/api.ts";
import { recordWithoutKeys } from "../../formats/providers/common/keys.ts";
import type { ReplyStorage } from "../../formats/providers/common/service.ts";
import { defined } from "../../formats/providers/common/wires.ts";
import { SERVICES } from "../../formats/providers/services.ts";
import { asObject, asString, type JsonObject } from "../../log/json.ts";
import type { ReplyRequest } from "../reply-request.ts";
import { keyFor } from "../caller.ts";
import type { CommitBuilder } from "../record/commit-builder.ts";
import type { Caller, GatewayState } from "../types.ts";
import { appendItems, newId } from "./conversations.ts";
import type { StoredContext } from "./expand.ts";
import { idKey, itemKey, type StoredTurn } from "./turns.ts";

/** Lets later requests name a turn and its items. */
export function storeTurn(
  entry: CommitBuilder,
  caller: Caller,
  storage: ReplyStorage,
  key: string,
  turn: StoredTurn,
): void {
  entry.keep(key, turn);
  for (const { id, type } of storage.outputOf(turn.reply)) {
    if (typeof id === "string" && type) entry.keep(itemKey(caller, id), key);
  }
}

/** Stores one reply locally, in place of the provider. */
export class ReplyStorer {
  readonly #shared: GatewayState;
  readonly #api: ApiName;
  readonly #caller: Caller;
  readonly #storage: ReplyStorage;
  readonly #stored: Omit<StoredContext, "body">;
  /** Fields to add to the reply. The upstream omits them, since they were removed from its request. */
  readonly #fields: JsonObject;

  constructor(
    shared: GatewayState,
    { api, caller }: ReplyRequest,
    storage: ReplyStorage,
    { body: _body, ...stored }: StoredContext,
  ) {
    this.#shared = shared;
    this.#api = api;
    this.#caller = caller;
    this.#storage = storage;
    this.#stored = stored;
    const conversation = stored.conversation && { id: stored.conversation.shown.id };
    this.#fields = defined({ [storage.previousField]: stored.previousId, conversation });
  }

  /** The reply as its client expects it: the same object if that is how it came. */
  show(reply: JsonObject): JsonObject {
    return this.#changes(reply) ? { ...reply, ...this.#fields } : reply;
  }

  showEvent(event: JsonObject): JsonObject {
    const carried = event.response ?? event.interaction;
    const changes = carried ? this.#changes(asObject(carried)) : !!this.#fields.id;
    return changes ? this.#storage.withFields(event, this.#fields) : event;
  }

  keep(wire: JsonObject, { events, stop }: Reply): (entry: CommitBuilder) => void {
    const { records, machine } = this.#shared;
    const { turn: own, conversation, isKept } = this.#stored;
    const { instructions, tools, ...shown } = recordWithoutKeys(this.show(wire));
    const reply = "store" in shown ? { ...shown, store: true } : shown;
    return (entry) => {
      if (!isKept) return;
      const { place } = entry.cursor;
      const frame = keyFor(this.#caller, "frame", JSON.stringify([place.session, instructions, tools]));
      if (!records.get(frame)) entry.keep(frame, { instructions, tools });
      const isRemote = events.some((event) => event.type === "remote" && event.remoteId === shown.id);
      const key = newId("turn/");
      const { sessionName, user } = this.#caller;
      const turn = {
        ...own,
        sessionName,
        user,
        reply,
        frame,
        place: { ...place },
        isRemote,
        isPending: stop === "cut",
      };
      storeTurn(entry, this.#caller, this.#storage, key, turn);
      entry.keep(idKey(this.#caller, this.#api, String(shown.id)), key);
      const id = asString(conversation?.shown.id);
      if (id) appendItems(entry, this.#caller, id, [...own.input, ...this.#storage.outputOf(reply)], machine.now());
    };
  }

  /** Gemini gives no id to what it does not store. */
  #changes({ id }: JsonObject): boolean {
    if (!id && this.#stored.isKept) this.#fields.id ??= newId(this.#storage.idPrefix);
    return Object.keys(this.#fields).length > 0;
  }
}

export function storerFor(shared: GatewayState, ask: ReplyRequest): ReplyStorer | undefined {
  const { storage } = SERVICES[ask.api];
  return storage && ask.stored && !ask.isCompaction ? new ReplyStorer(shared, ask, storage, ask.stored) : undefined;
}
