import { randomBytes } from "node:crypto";
import { ignoring } from "../log/errors.ts";
import { isSameSecret, sha256 } from "../log/ids.ts";
import type { StateWrite, Store } from "../store/store.ts";
import { type CallContext, KIND, newId } from "./engine/call.ts";
import { scan } from "./engine/indexes.ts";
import { writeState } from "./engine/objects.ts";
import { unauthenticated } from "./errors.ts";
import { type ApiKey, type Caller, permission } from "./model/identity.ts";

/** Keys are looked up before their tenant is known. No real tenant can have this name. */
export const KEYS_TENANT = "_keys";
const SECRET = /^cok_([0-9a-f]{32})_[\w-]{43}$/;

type KeyContext = Pick<CallContext, "store" | "now">;
export type NewKey = ApiKey & { secret: string };

export const looksLikeKey = (credential: string): boolean => credential.startsWith("cok_");
const keysIn = (store: Store): Store => store.forTenant(KEYS_TENANT);

function writesFor(key: ApiKey, hash: string | undefined): StateWrite[] {
  return [
    { kind: KIND.key, key: `id/${key.id}`, value: hash && { key, hash } },
    { kind: KIND.key, key: `tenant/${key.tenant}/${key.id}`, value: hash && key },
  ];
}

/** Only the secret's hash is stored. It has 256 random bits, so a slow hash would add nothing. */
export async function issueKey(
  { store, now }: KeyContext,
  fields: Omit<ApiKey, "id" | "createdAt">,
  condition: StateWrite[] = [],
): Promise<NewKey> {
  const key: ApiKey = { id: newId("key"), ...fields, createdAt: now() };
  const secret = `cok_${key.id.slice(4)}_${randomBytes(32).toString("base64url")}`;
  await writeState({ store: keysIn(store), now }, "keys", { state: [...condition, ...writesFor(key, sha256(secret))] });
  return { ...key, secret };
}

/** The first key of a new installation. Of several replicas that start together, one gets it. */
export async function issueFirstKey(place: KeyContext, tenant: string): Promise<NewKey | undefined> {
  const [any] = await keysIn(place.store).states(KIND.key, { limit: 1 });
  if (any) return undefined;
  const marker = { kind: KIND.key, key: "first", value: true, expectedRevision: 0 };
  const fields = { tenant, name: "first", permissions: permission.options, scope: {} };
  return issueKey(place, fields, [marker]).catch(ignoring("state_conflict"));
}

export async function findKey(store: Store, id: string): Promise<{ key: ApiKey; hash: string } | undefined> {
  return (await keysIn(store).state(KIND.key, `id/${id}`))?.value as { key: ApiKey; hash: string } | undefined;
}

export async function* keysOf(store: Store, tenant: string, afterId?: string): AsyncGenerator<ApiKey> {
  const prefix = `tenant/${tenant}/`;
  for await (const row of scan(keysIn(store), KIND.key, { prefix, after: afterId && prefix + afterId })) {
    yield row.value as ApiKey;
  }
}

export const deleteKey = ({ store, now }: KeyContext, key: ApiKey): Promise<void> =>
  writeState({ store: keysIn(store), now }, "keys", { state: writesFor(key, undefined) });

export async function callerOfKey({ store, now }: KeyContext, secret: string): Promise<Caller> {
  const id = SECRET.exec(secret)?.[1];
  const found = id === undefined ? undefined : await findKey(store, `key_${id}`);
  if (!found || !isSameSecret(found.hash, sha256(secret))) {
    throw unauthenticated("The API key is not known, or has been revoked.");
  }
  const { tenant, name, permissions, scope, expiresAt } = found.key;
  if (expiresAt && now() >= expiresAt) throw unauthenticated("The API key has expired.");
  return { tenant, actor: `key:${name.slice(0, 100)}:${found.key.id.slice(-8)}`, permissions, scope, expiresAt };
}
