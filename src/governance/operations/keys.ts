import type { CallContext, Handlers } from "../engine/call.ts";
import type { Positioned } from "../engine/index-walk.ts";
import { pageFrom, decodeCursor } from "../engine/listing.ts";
import { forbidden, notFound } from "../errors.ts";
import { deleteKey, findKey, issueKey, keysOf } from "../keys.ts";
import type { ApiKey } from "../model/identity.ts";
import { isWithin } from "../model/isolation.ts";
import { after, earliest } from "../model/time.ts";

const isWithinCaller = ({ caller }: CallContext, key: Pick<ApiKey, "tenant" | "permissions" | "scope">): boolean =>
  key.tenant === caller.tenant &&
  key.permissions.every((permission) => caller.permissions.includes(permission)) &&
  isWithin(key.scope, caller.scope);

export const keyHandlers: Handlers<"createKey" | "listKeys" | "revokeKey"> = {
  async createKey(call, { validFor, ...fields }) {
    const key = { ...fields, tenant: call.caller.tenant };
    if (!isWithinCaller(call, key)) {
      throw forbidden("A key cannot reach further than its maker.", "Give it the caller's scope or a narrower one.");
    }
    const { expiresAt } = call.caller;
    return issueKey(call, {
      ...key,
      expiresAt: validFor ? earliest(after(call.now(), validFor), expiresAt) : expiresAt,
    });
  },

  listKeys(call, { limit, cursor }) {
    async function* visible(): AsyncGenerator<Positioned<ApiKey>> {
      for await (const key of keysOf(call.store, call.caller.tenant, decodeCursor(cursor))) {
        if (isWithinCaller(call, key)) yield { place: key.id, item: key };
      }
    }
    return pageFrom(visible(), limit);
  },

  async revokeKey(call, { key: id }) {
    const found = await findKey(call.store, id);
    if (!found || !isWithinCaller(call, found.key)) throw notFound("key");
    await deleteKey(call, found.key);
    return found.key;
  },
};
