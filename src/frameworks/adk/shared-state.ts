import type { GovernedApi } from "../../governance/api.ts";
import { invalid } from "../../governance/errors.ts";
import type { GovernedSession } from "../../governance/model/session.ts";
import { ignoring } from "../../log/errors.ts";
import { SessionClient, retrying } from "../common/session-client.ts";
import { decode, digestOf, encode } from "../common/values.ts";

const PURPOSE = "adk-state-";
const KEY = "adk/shared";

/** State as pairs, because a key can be `__proto__`. */
export type StatePairs = [key: string, value: unknown][];

export const mergedEntries = (...layers: StatePairs[]): StatePairs => [...new Map(layers.flat())];

/**
 * The `user:` or `app:` state, which belongs to no conversation. It has a session of its own, so that scopes,
 * erasure and retention apply to it. When that session ends, the next write moves the state to a new one.
 */
export class SharedState {
  readonly #api: GovernedApi;
  readonly #agent: string;
  readonly #reference: string;
  /** Undefined for the app's state. */
  readonly #user: string | undefined;

  constructor(api: GovernedApi, agent: string, appName: string, userId?: string) {
    this.#api = api;
    this.#agent = agent;
    this.#reference = PURPOSE + digestOf([appName, userId]);
    this.#user = userId;
  }

  async read(): Promise<StatePairs> {
    return this.#newestIn(await this.#holders());
  }

  async write(changes: StatePairs): Promise<void> {
    if (changes.length === 0) return;
    await retrying(async () => {
      const holders = await this.#holders();
      const [newest] = holders;
      const holder = newest && newest.access.may !== "read" ? newest : await this.#openAfter(newest);
      if (this.#user === undefined && holder.record?.user !== undefined) {
        const remedy = "Give the option `appApi`: an API that acts for no user.";
        throw invalid("An `app:` state is shared by all users, and this API reaches only one.", remedy);
      }
      const client = new SessionClient(this.#api, holder.id);
      const row = await client.record<string>(KEY);
      const before = row ? (decode(row.value) as StatePairs) : await this.#newestIn(holders);
      const value = encode(mergedEntries(before, changes));
      await client.commit({ records: [{ key: KEY, value, expectedRevision: row?.revision ?? 0 }] });
    });
  }

  /** Newest first. The one before the newest matters only while the state is moving. */
  async #holders(): Promise<GovernedSession[]> {
    const { items } = await this.#api.listSessions({ reference: this.#reference });
    const isOwn = ({ record }: GovernedSession): boolean => record?.user === undefined || record.user === this.#user;
    return items.filter((holder) => isOwn(holder) && numberOf(holder) > 0).sort((a, b) => numberOf(b) - numberOf(a));
  }

  async #newestIn(holders: GovernedSession[]): Promise<StatePairs> {
    for (const { id } of holders) {
      const row = await new SessionClient(this.#api, id)
        .record<string>(KEY)
        .catch(ignoring("session_expired", "not_found"));
      if (row) return decode(row.value) as StatePairs;
    }
    return [];
  }

  #openAfter(last: GovernedSession | undefined): Promise<GovernedSession> {
    const purpose = `${PURPOSE}${last ? numberOf(last) + 1 : 1}`;
    return this.#api.createSession({ agent: this.#agent, purpose, reference: this.#reference });
  }
}

const numberOf = ({ record }: GovernedSession): number =>
  record?.purpose.startsWith(PURPOSE) ? Number(record.purpose.slice(PURPOSE.length)) : 0;
