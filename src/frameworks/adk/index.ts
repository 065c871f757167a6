import { randomUUID } from "node:crypto";
import {
  type AppendEventRequest,
  type BasePlugin,
  BaseSessionService,
  createEvent,
  type CreateSessionRequest,
  type DeleteSessionRequest as SessionKey,
  type Event,
  type GetSessionRequest,
  type ListSessionsRequest,
  type ListSessionsResponse,
  type Session,
} from "@google/adk";
import type { GovernedApi } from "../../governance/api.ts";
import { forbidden, invalid, notFound, refusal } from "../../governance/errors.ts";
import { LruMap } from "../../io/lru-map.ts";
import type { SessionClient } from "../common/session-client.ts";
import { MirroredList, upserting } from "../common/mirrored-list.ts";
import { type AdapterOptions, checked, GOVERNED_API } from "../common/options.ts";
import { isGovernedId, Sessions } from "../common/sessions.ts";
import { decode, encode } from "../common/values.ts";
import { dialectFor } from "./dialect.ts";
import { GuardPlugin } from "./guard.ts";
import { pageOf } from "./paging.ts";
import { type StatePairs, mergedEntries, SharedState } from "./shared-state.ts";

export type { AdapterOptions, ToolCall } from "../common/options.ts";

export interface CarryonSessionServiceOptions extends AdapterOptions {
  /** For `app:` state, which all users share. Needed only if `api` acts for one user. */
  appApi?: GovernedApi;
}

const HEAD = "adk/session";

interface Head extends SessionKey {
  /** The session's own state, encoded. */
  state: string;
  lastUpdateTime: number;
}

const idOf = ({ appName, userId, sessionId }: SessionKey): string =>
  isGovernedId(sessionId) ? sessionId : JSON.stringify([appName, userId, sessionId]);
const keyOf = ({ appName, userId, id }: Session): SessionKey => ({ appName, userId, sessionId: id });
const scoped = (state: StatePairs, prefix: string): StatePairs => state.filter(([key]) => key.startsWith(prefix));
const ownPartOf = (state: StatePairs): StatePairs => state.filter(([key]) => !/^(app|user|temp):/.test(key));

function sessionOf({ appName, userId, sessionId, lastUpdateTime }: Head, state: StatePairs, events: Event[]): Session {
  return { id: sessionId, appName, userId, state: Object.fromEntries(state), events, lastUpdateTime };
}

/**
 * A Google ADK session service whose sessions are governed Carryon sessions.
 * @example
 * const sessionService = new CarryonSessionService({ api });
 * const runner = new Runner({ appName: "shop", agent, sessionService, plugins: [sessionService.guard()] });
 */
export class CarryonSessionService extends BaseSessionService {
  readonly #options: CarryonSessionServiceOptions;
  readonly #sessions: Sessions;
  readonly #agent: string;
  readonly #lists = new LruMap<MirroredList<Event>>(100);

  constructor(options: CarryonSessionServiceOptions) {
    super();
    this.#sessions = new Sessions(checked("CarryonSessionService", options, { appApi: GOVERNED_API }));
    this.#options = options;
    this.#agent = options.open?.agent ?? "agent";
  }

  /** The governed session's id, for grants and everything else in `GovernedApi`. */
  async governedId(key: SessionKey): Promise<string> {
    return (await this.#sessions.open(idOf(key))).session;
  }

  /** The plugin that checks the session before each run and each tool. Put it first among the runner's plugins. */
  guard(): BasePlugin {
    return new GuardPlugin(this.#sessions, (session) => idOf(keyOf(session)));
  }

  async createSession({ appName, userId, sessionId, state = {} }: CreateSessionRequest): Promise<Session> {
    if (!appName || !userId) throw invalid("appName and userId: must not be empty.");
    const key = { appName, userId, sessionId: sessionId || randomUUID() };
    const client = await this.#sessions.open(idOf(key));
    const owner = (await client.api.getSession({ session: client.session })).record?.user;
    if (owner !== undefined && owner !== userId) {
      throw forbidden("The userId is not the authenticated user's.", "Give the id that was authenticated.");
    }
    const entries = Object.entries(state);
    const head: Head = { ...key, state: encode(ownPartOf(entries)), lastUpdateTime: Date.now() };
    await this.#listOf(client).change(async () => {
      if (!(await client.record(HEAD))) return { records: [{ key: HEAD, value: head }] };
      throw refusal("session_exists", "There is already a session with this id.", "Call getOrCreateSession.");
    });
    await this.#share(key, entries);
    return this.#read(client, head);
  }

  async getSession({ config, ...key }: GetSessionRequest): Promise<Session | undefined> {
    const found = await this.#find(key);
    if (!found) return undefined;
    const session = await this.#read(found.client, found.head);
    const { numRecentEvents, afterTimestamp } = config ?? {};
    const recent = numRecentEvents ? session.events.slice(-numRecentEvents) : session.events;
    const start = afterTimestamp ? recent.findLastIndex(({ timestamp }) => timestamp < afterTimestamp) + 1 : 0;
    return { ...session, events: recent.slice(start) };
  }

  /** Without `userId`, every session that the API may read, which for a user's API is that user's alone. */
  async listSessions(request: ListSessionsRequest): Promise<ListSessionsResponse> {
    const all: Session[] = [];
    for await (const { value: head } of this.#sessions.each((client) => client.record<Head>(HEAD))) {
      const isWanted = head.appName === request.appName && head.userId === (request.userId ?? head.userId);
      if (isWanted) all.push(sessionOf(head, [], []));
    }
    return pageOf(all.reverse(), request);
  }

  /** Deletes ADK's events and state. The journal's events follow the session's retention. */
  async deleteSession(key: SessionKey): Promise<void> {
    const found = await this.#find(key);
    if (found) await this.#listOf(found.client).change(() => ({ keep: 0, records: [{ key: HEAD }] }));
  }

  override async appendEvent({ session, event }: AppendEventRequest): Promise<Event> {
    if (event.partial) return event;
    const key = keyOf(session);
    const client = await this.#sessions.find(idOf(key));
    if (!client) throw notFound("session");
    await super.appendEvent({ session, event });
    session.lastUpdateTime = event.timestamp;
    // From the session, where the base class has settled the order of parallel writes to one key.
    const changes = Object.keys(event.actions?.stateDelta ?? {}).map((name): StatePairs[0] => [
      name,
      session.state[name],
    ]);
    await this.#listOf(client).change(async (view) => {
      const head = await headIn(client, key);
      if (!head) throw notFound("session");
      const state = encode(mergedEntries(decode(head.state) as StatePairs, ownPartOf(changes)));
      const value: Head = { ...head, state, lastUpdateTime: event.timestamp };
      return { ...upserting(view, event.id, event), records: [{ key: HEAD, value }] };
    });
    await this.#share(key, changes);
    return event;
  }

  async #find(key: SessionKey): Promise<{ client: SessionClient; head: Head } | undefined> {
    const client = await this.#sessions.find(idOf(key));
    const head = client && (await headIn(client, key));
    return client && head && { client, head };
  }

  async #read(client: SessionClient, head: Head): Promise<Session> {
    const { app, user } = this.#sharedBy(head);
    const [{ items }, ...shared] = await Promise.all([this.#listOf(client).read(), app.read(), user.read()]);
    const events = items.map((item) => Object.assign(createEvent(item), item));
    return sessionOf(head, mergedEntries(decode(head.state) as StatePairs, ...shared), events);
  }

  async #share(key: SessionKey, changes: StatePairs): Promise<void> {
    const { app, user } = this.#sharedBy(key);
    await Promise.all([app.write(scoped(changes, "app:")), user.write(scoped(changes, "user:"))]);
  }

  #sharedBy({ appName, userId }: SessionKey): { app: SharedState; user: SharedState } {
    const { api, appApi = api } = this.#options;
    return {
      app: new SharedState(appApi, this.#agent, appName),
      user: new SharedState(api, this.#agent, appName, userId),
    };
  }

  #listOf(client: SessionClient): MirroredList<Event> {
    return this.#lists.obtain(client.session, () => new MirroredList(client, dialectFor(this.#agent)));
  }
}

async function headIn(client: SessionClient, { appName, userId }: SessionKey): Promise<Head | undefined> {
  const head = (await client.record<Head>(HEAD))?.value;
  return head?.appName === appName && head.userId === userId ? head : undefined;
}
