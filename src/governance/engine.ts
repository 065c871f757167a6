import { setTimeout as sleep } from "node:timers/promises";
import { inParallel } from "../io/in-parallel.ts";
import { nestsDeeperThan } from "../log/json.ts";
import type { Event } from "../log/types.ts";
import type { Store } from "../store/store.ts";
import { type OperationName, OPERATIONS } from "./contract/operations.ts";
import type { CallContext } from "./engine/call.ts";
import { drainOutbox } from "./engine/outbox.ts";
import { updateIndex } from "./engine/search-index.ts";
import { SessionCache } from "./engine/session-cache.ts";
import { StorageLimit } from "./engine/storage-limit.ts";
import { sweepDue } from "./engine/sweep.ts";
import { saveUnsaved } from "./engine/totals.ts";
import { forbidden, invalid, needsAuthentication, parseRequest } from "./errors.ts";
import type { Host } from "./host.ts";
import { callerOfKey, KEYS_TENANT, looksLikeKey } from "./keys.ts";
import { SYSTEM } from "./model/fold.ts";
import type { Caller, Permission } from "./model/identity.ts";
import type { Counts } from "./model/reports.ts";
import { name as nameSchema } from "./model/values.ts";
import { HANDLERS } from "./operations/handlers.ts";
import { findAuthentication } from "./operations/identity.ts";
import { pageOfEvents, readableRecord } from "./operations/read-events.ts";
import { type Policy, type TenantRules, rulesFor } from "./policy.ts";
import { type TokenChecker, tokenChecker } from "./tokens.ts";
import { webhookHost } from "./webhook.ts";

export const MAX_NESTING = 200;
const STREAM = { limit: 200, maxBytes: 256 * 1024, pollMs: 250 };
/** A long queue for the search index must not hold up deliveries. */
const INDEXING_MS = 1000;
const TENANTS_AT_ONCE = 4;

export interface EngineOptions {
  store: Store;
  policy: Policy;
  /** In place of the policy's webhooks. */
  host?: Host;
  now: () => Date;
  env: Readonly<Record<string, string | undefined>>;
  fetch: typeof fetch;
  onError: (error: unknown, during: string) => void;
}

interface Tenant {
  store: Store;
  unsaved: Counts;
  storage: StorageLimit;
}

/** What a credential keeps while it acts for one user. */
const FOR_A_USER: Permission[] = ["read", "converse", "run", "grant", "privacy"];
const FOR_AN_ADDRESS: Permission[] = ["read", "converse", "run"];

export const systemIn = (tenant: string): Caller => ({ tenant, actor: SYSTEM, permissions: ["operate"], scope: {} });

export function requireShallow(input: unknown): void {
  if (nestsDeeperThan(input, MAX_NESTING)) throw invalid(`The request nests deeper than ${MAX_NESTING} levels.`);
}

function requirePermission({ permissions }: Caller, needs: Permission[]): void {
  if (needs.length === 0 || needs.some((permission) => permissions.includes(permission))) return;
  const message = `This needs the permission ${needs.map((need) => `"${need}"`).join(" or ")}.`;
  throw forbidden(message, "Use a credential that has it. A call made for a user cannot operate, attest or admin.");
}

/** Runs operations for callers. The embedded library and the server are thin wrappers around it. */
export class Engine {
  readonly store: Store;
  readonly policy: Policy;
  readonly #options: EngineOptions;
  readonly #cache = new SessionCache();
  readonly #checkToken: TokenChecker;
  readonly #webhooks = new Map<TenantRules, Host>();
  readonly #tenants = new Map<string, Tenant>();

  constructor(options: EngineOptions) {
    this.#options = options;
    this.store = options.store;
    this.policy = options.policy;
    this.#checkToken = tokenChecker(this.policy.issuers, options.now, options.fetch);
    for (const rules of [this.policy.defaults, ...Object.values(this.policy.tenants)]) {
      if (rules.webhook && !options.host) this.#webhooks.set(rules, webhookHost(rules.webhook, options));
    }
  }

  readonly now = (): string => this.#options.now().toISOString();

  /** The caller that an API key or a JWT stands for. */
  callerOf(credential: string): Promise<Caller> {
    return looksLikeKey(credential) ? callerOfKey(this, credential) : this.#checkToken(credential);
  }

  /** Narrows a caller to one of its users. The authentication is read each time, so revoking it holds at once. */
  async forUser(caller: Caller, id: string | undefined): Promise<Caller> {
    const own = caller.authentication;
    const isStored = id !== undefined && !own && nameSchema.safeParse(id).success;
    const authentication = isStored ? await findAuthentication(this.#callOf(caller), id) : own;
    if (id !== undefined && authentication?.id !== id) {
      const hint = /^(auth|token)_/.test(id) ? "" : " Its id starts with auth_, and is not the user's name.";
      throw needsAuthentication(`The authentication is not known, has expired or was revoked.${hint}`);
    }
    if (!authentication) return caller;
    const kept = authentication.verified ? FOR_A_USER : FOR_AN_ADDRESS;
    return { ...caller, authentication, permissions: caller.permissions.filter((each) => kept.includes(each)) };
  }

  /** `input` is plain JSON that nobody else holds. The result may share objects with the cache. */
  async run(caller: Caller, name: OperationName, input: unknown): Promise<unknown> {
    const operation = OPERATIONS[name];
    requirePermission(caller, operation.needs);
    const parsed = parseRequest<unknown>(operation.input, input);
    const handler = HANDLERS[name] as (call: CallContext, input: unknown) => Promise<unknown>;
    const call = this.#callOf(caller);
    await this.#tenantOf(caller).storage.admit(name, input, call.rules.limits.storageBytes);
    return handler(call, parsed);
  }

  /**
   * Pages of a journal as it grows, some of them empty. It polls the store, so it sees what other replicas write,
   * and asks for the caller each time, so it ends when their access does. A page is read only when it is asked for,
   * and once `hasRoom` has resolved.
   */
  async *follow(
    identify: () => Promise<Caller>,
    input: unknown,
    signal?: AbortSignal,
    hasRoom?: () => Promise<void>,
  ): AsyncGenerator<Event[]> {
    const request = parseRequest(OPERATIONS.readEvents.input, input);
    for (let { after } = request; !signal?.aborted; ) {
      const caller = await identify();
      requirePermission(caller, OPERATIONS.readEvents.needs);
      const call = this.#callOf(caller);
      const record = await readableRecord(call, request.session);
      if (after < record.version) await hasRoom?.();
      if (signal?.aborted) return;
      const { items, through } = await pageOfEvents(call, record, { ...STREAM, after });
      yield items;
      after = through;
      if (through < record.version) continue;
      if (record.status === "closed") return;
      await sleep(STREAM.pollMs, undefined, { signal }).catch(() => {});
    }
  }

  async tenants(): Promise<string[]> {
    return (await this.store.tenants()).filter((tenant) => tenant !== KEYS_TENANT);
  }

  /** Records expiry, applies retention, delivers the outbox and updates the search index, for every tenant. */
  async sweep(signal?: AbortSignal): Promise<void> {
    const sweepTenant = async (tenant: string): Promise<void> => {
      const call = this.#callOf(systemIn(tenant));
      try {
        await sweepDue(call, "all", signal);
        await drainOutbox(call, signal);
        await saveUnsaved(call);
        const end = performance.now() + INDEXING_MS;
        await updateIndex(call, "", () => !signal?.aborted && performance.now() < end);
      } catch (error) {
        call.onError(error, "sweep");
      }
    };
    await inParallel(await this.tenants(), sweepTenant, TENANTS_AT_ONCE);
  }

  /** Sweeps until the returned function is called, which waits for a sweep that is under way. */
  sweepEvery(milliseconds: number): () => Promise<void> {
    const stop = new AbortController();
    const { signal } = stop;
    const loop = async (): Promise<void> => {
      while (!signal.aborted) {
        await this.sweep(signal).catch((error: unknown) => this.#options.onError(error, "sweep"));
        await sleep(milliseconds, undefined, { signal, ref: false }).catch(() => {});
      }
    };
    const running = loop();
    return () => {
      stop.abort();
      return running;
    };
  }

  async close(): Promise<void> {
    for (const tenant of this.#tenants.keys()) {
      const call = this.#callOf(systemIn(tenant));
      await saveUnsaved(call).catch((error) => call.onError(error, "shutdown"));
    }
    await this.store.close();
  }

  #tenantOf({ tenant: name }: Caller): Tenant {
    let tenant = this.#tenants.get(name);
    if (!tenant) {
      const store = this.store.forTenant(name);
      tenant = { store, unsaved: {}, storage: new StorageLimit(store) };
      this.#tenants.set(name, tenant);
    }
    return tenant;
  }

  #callOf(caller: Caller): CallContext {
    const rules = rulesFor(this.policy, caller.tenant);
    const { store, unsaved } = this.#tenantOf(caller);
    const { host = this.#webhooks.get(rules) ?? {}, onError } = this.#options;
    let read: Promise<string> | undefined;
    const generation = (): Promise<string> => (read ??= store.generation());
    const shared = { now: this.now, cache: this.#cache, checkToken: this.#checkToken };
    return { caller, rules, host, onError, store, unsaved, generation, ...shared };
  }
}
