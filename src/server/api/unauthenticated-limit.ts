import pLimit from "p-limit";
import { refusal } from "../../governance/errors.ts";
import type { Caller } from "../../governance/model/identity.ts";
import { LruMap } from "../../io/lru-map.ts";
import { hasCode } from "../../log/errors.ts";
import { sha256 } from "../../log/ids.ts";
import { TokenBuckets } from "./token-buckets.ts";

const BURST_SECONDS = 10;
const MAX_KNOWN = 10_000;
const MAX_WAITING = 100;

/**
 * Limits each address's requests without a valid credential. Behind a proxy all callers share one address, so the limit
 * must not lock out real ones: a credential that has worked is checked as usual, and the others are checked one at a
 * time, on one database connection.
 */
export class UnauthenticatedLimit {
  readonly #buckets = new TokenBuckets();
  /** Hashes of the credentials that worked lately. */
  readonly #known = new LruMap<true>(MAX_KNOWN);
  readonly #perSecond: number;
  readonly #now: () => number;
  readonly #queue = pLimit(1);

  constructor(perSecond: number, now: () => number) {
    this.#perSecond = perSecond;
    this.#now = now;
  }

  /** Counts a request that has no valid credential, and refuses it if it is one too many. */
  count(address: string): void {
    const wait = this.#buckets.take(address, this.#perSecond, this.#burst(), this.#now());
    if (wait > 0) throw this.#refusal(wait);
  }

  async identify(address: string, credential: string | undefined, check: () => Promise<Caller>): Promise<Caller> {
    const hash = sha256(credential ?? "");
    const isKnown = this.#known.has(hash);
    const mustWait = !isKnown && this.#buckets.wait(address, this.#perSecond, this.#burst(), this.#now()) > 0;
    try {
      const caller = await (mustWait && credential ? this.#inTurn(check) : check());
      this.#known.set(hash, true);
      return caller;
    } catch (error) {
      // Someone whose credential has just run out is told so.
      if (hasCode(error, "unauthenticated") && !this.#known.delete(hash)) this.count(address);
      throw error;
    }
  }

  #inTurn(check: () => Promise<Caller>): Promise<Caller> {
    if (this.#queue.activeCount + this.#queue.pendingCount >= MAX_WAITING) throw this.#refusal(1);
    return this.#queue(check);
  }

  #burst(): number {
    return Math.max(1, this.#perSecond * BURST_SECONDS);
  }

  #refusal(retryAfterSeconds: number): Error {
    const message = `This address has sent more than ${this.#perSecond} requests a second without a valid credential.`;
    return refusal("rate_limited", message, "Send a valid API key or JWT, or wait.", { retryAfterSeconds });
  }
}
