import type {
  Options,
  SessionKey,
  SessionStore,
  SessionStoreEntry,
  SessionSummaryEntry,
} from "@anthropic-ai/claude-agent-sdk";
import { LruMap } from "../../io/lru-map.ts";
import type { SessionClient } from "../common/session-client.ts";
import { type AdapterOptions, checked } from "../common/options.ts";
import { Sessions } from "../common/sessions.ts";
import { withGuard } from "./hooks.ts";
import { type TranscriptListing, listingsOf, SdkTranscript } from "./transcript.ts";

export type { AdapterOptions, ToolCall } from "../common/options.ts";

const listingsIn = async (client: SessionClient, projectKey: string): Promise<TranscriptListing[]> =>
  (await client.records<TranscriptListing>(listingsOf(projectKey))).rows.map(({ value }) => value);

/**
 * A `SessionStore` of the Claude Agent SDK whose sessions are governed Carryon sessions.
 * @example
 * const messages = query({ prompt: "Refund order 7", options: new CarryonSessionStore({ api }).guard() });
 */
export class CarryonSessionStore implements SessionStore {
  readonly #sessions: Sessions;
  readonly #transcripts = new LruMap<SdkTranscript>(100);

  constructor(options: AdapterOptions) {
    this.#sessions = new Sessions(checked("CarryonSessionStore", options, {}));
  }

  /** The governed session's id, for grants and everything else in `GovernedApi`. */
  async governedId(sessionId: string): Promise<string> {
    return (await this.#sessions.open(sessionId)).session;
  }

  /** The options for `query` with this store, and with hooks that check the session before each prompt and tool. */
  guard(options: Options = {}): Options {
    return { ...options, sessionStore: this, ...withGuard(this.#sessions, options) };
  }

  async append(key: SessionKey, entries: SessionStoreEntry[]): Promise<void> {
    if (entries.length === 0) return;
    try {
      await this.#transcript(await this.#sessions.open(key.sessionId), key).append(entries);
    } catch (error) {
      // After three attempts the SDK drops the batch and carries on.
      this.#sessions.reportUnrecorded(error);
      throw error;
    }
  }

  async load(key: SessionKey): Promise<SessionStoreEntry[] | null> {
    const client = await this.#sessions.find(key.sessionId);
    return client ? this.#transcript(client, key).load() : null;
  }

  async listSessions(projectKey: string): Promise<{ sessionId: string; mtime: number }[]> {
    return (await this.listSessionSummaries(projectKey)).map(({ sessionId, mtime }) => ({ sessionId, mtime }));
  }

  async listSessionSummaries(projectKey: string): Promise<SessionSummaryEntry[]> {
    const summaries: SessionSummaryEntry[] = [];
    for await (const listings of this.#sessions.each((client) => listingsIn(client, projectKey))) {
      summaries.push(...listings.flatMap(({ subpath, summary }) => (subpath === undefined ? summary : [])));
    }
    return summaries;
  }

  async listSubkeys({ projectKey, sessionId }: { projectKey: string; sessionId: string }): Promise<string[]> {
    const client = await this.#sessions.find(sessionId);
    return client ? (await listingsIn(client, projectKey)).flatMap(({ subpath }) => subpath ?? []) : [];
  }

  /** Deletes the SDK's entries. The journal's events follow the session's retention. */
  async delete(key: SessionKey): Promise<void> {
    const client = await this.#sessions.find(key.sessionId);
    if (!client) return;
    const subpaths = key.subpath === undefined ? await this.listSubkeys(key) : [];
    for (const subpath of [...subpaths, key.subpath]) await this.#transcript(client, { ...key, subpath }).delete();
  }

  #transcript(client: SessionClient, key: SessionKey): SdkTranscript {
    const name = JSON.stringify([client.session, key.projectKey, key.subpath]);
    return this.#transcripts.obtain(name, () => new SdkTranscript(client, key));
  }
}
