import { setImmediate as breathe } from "node:timers/promises";
import { CarryonError, messageOf } from "../../log/errors.ts";
import { sha256 } from "../../log/ids.ts";
import { addTo } from "../../log/lists.ts";
import { type SessionRef, describe, joinSessionRefs, liveSessions } from "../../sessions/catalogue.ts";
import { Repositories } from "../../sessions/repositories.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import { forgottenIn } from "../../store/archive.ts";
import { distinctFolders, withTilde } from "./folders.ts";
import { storedEnding } from "./last-rows.ts";
import type { ListEntry, SessionListing } from "./protocol.ts";

/** A session, and what would make a loaded copy of it stale. */
export interface ListedSession extends SessionRef {
  /** Changes with its agent's files. */
  source: string;
  /** Changes with its journal and with every erasure. */
  archive: string;
}

interface Scan {
  sessions: Map<string, ListedSession>;
  problems: string[];
  stamp: string;
  revision: number;
}

const MIN_POLL_MS = 300;
/** Polling delay as a multiple of the last scan's time, to limit CPU use. */
const POLL_DELAY_FACTOR = 5;
const YIELD_EVERY = 50;

export const versionOf = ({ source, archive }: ListedSession): string => sha256(`${source}\n${archive}`).slice(0, 16);

/** Forks of one session into one agent share all that a list shows. */
const looksOf = ({ lineage, agent, name, title }: ListEntry): string => `${lineage} ${agent} ${name ?? title}`;

/** Lists all sessions. It scans only when asked, so an idle page costs nothing. */
export class SessionList {
  readonly #workspace: Workspace;
  #scan: Scan = { sessions: new Map(), problems: [], stamp: "", revision: 0 };
  #goodUntil = 0;
  readonly #described = new Map<string, { stamp: string; info: ListEntry | undefined }>();
  readonly #endings = new Map<string, { stamp: string; text: string }>();

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  /** Forces a new scan, after this process has changed something. */
  expire(): void {
    this.#goodUntil = 0;
  }

  async scan(): Promise<Scan> {
    const start = performance.now();
    if (start < this.#goodUntil) return this.#scan;
    const { machine, store } = this.#workspace;
    const problems: string[] = [];
    const forgotten = forgottenIn(store);
    const live = liveSessions(machine, (problem) => problems.push(problem));
    const sessions = new Map<string, ListedSession>();
    for (const candidate of joinSessionRefs(live, await store.sessions())) {
      const { id, live: found, record } = candidate;
      const source = found ? `${found.path} ${found.fingerprint}` : (record?.source?.fingerprint ?? "");
      const archive = `${record?.version ?? 0} ${forgotten.erasures}`;
      if (!forgotten.hasSession(id)) sessions.set(id, { ...candidate, source, archive });
    }
    const stamp = sha256(
      [...sessions.values()].map(({ id, source, archive }) => id + source + archive).join() + problems.join(),
    );
    this.#scan = { sessions, problems, stamp, revision: this.#scan.revision + Number(stamp !== this.#scan.stamp) };
    for (const cache of [this.#described, this.#endings]) {
      for (const id of cache.keys()) if (!sessions.has(id)) cache.delete(id);
    }
    this.#goodUntil = performance.now() + Math.max(MIN_POLL_MS, POLL_DELAY_FACTOR * (performance.now() - start));
    return this.#scan;
  }

  /** Only by our own id: no address can name a file. */
  async find(id: string): Promise<ListedSession> {
    if (!this.#scan.sessions.has(id)) this.expire();
    const found = (await this.scan()).sessions.get(id);
    if (found) return found;
    throw new CarryonError({
      code: "session_not_found",
      message: "There is no such session.",
      remedy: "It may have been forgotten or deleted. Choose another from the list.",
    });
  }

  /** Newest first. */
  async entries(warn: (problem: string) => void = () => {}): Promise<ListEntry[]> {
    const entries: ListEntry[] = [];
    let repositories: Repositories | undefined;
    let read = 0;
    for (const session of (await this.scan()).sessions.values()) {
      const stamp = `${session.source} ${session.archive} ${session.record?.machine}`;
      try {
        let known = this.#described.get(session.id);
        if (known?.stamp !== stamp) {
          repositories ??= await Repositories.open(this.#workspace);
          known = { stamp, info: await this.#describe(session, repositories) };
          this.#described.set(session.id, known);
          if (++read % YIELD_EVERY === 0) await breathe();
        }
        if (known.info) entries.push(known.info);
      } catch (error) {
        warn(`Session ${session.id} was left out: ${messageOf(error)}`);
      }
    }
    return entries.sort((a, b) => b.updatedAt.localeCompare(a.updatedAt));
  }

  async listing(): Promise<SessionListing> {
    const problems = [...(await this.scan()).problems];
    const entries = await this.entries((problem) => problems.push(problem));
    const alike = new Map<string, ListEntry[]>();
    for (const entry of entries) addTo(alike, looksOf(entry), entry);
    const sessions = entries.map((entry) =>
      alike.get(looksOf(entry))?.length === 1 ? entry : { ...entry, ending: this.#endingOf(entry.id) },
    );
    return { sessions, folders: distinctFolders(entries, this.#workspace.machine), problems };
  }

  async #describe(session: ListedSession, repositories: Repositories): Promise<ListEntry | undefined> {
    const { machine } = this.#workspace;
    const info = await describe(this.#workspace, session);
    if (!info) return undefined;
    // Another machine's home is not this one's.
    const place = info.cwd && info.machine === undefined ? withTilde(info.cwd, machine) : (info.cwd ?? undefined);
    return { ...info, place, branch: repositories.branchOf({ ...session, info }) };
  }

  #endingOf(id: string): string {
    const { store } = this.#workspace;
    const { record, archive } = this.#scan.sessions.get(id) ?? {};
    if (!record) return "";
    try {
      const reading = store.archive.readings(id).at(-1);
      const stamp = `${archive} ${reading?.number} ${reading?.fingerprint}`;
      const known = this.#endings.get(id);
      const text = known?.stamp === stamp ? known.text : storedEnding(store, record);
      this.#endings.set(id, { stamp, text });
      return text;
    } catch {
      // A damaged session must not hide the list. Opening it reports the damage.
      return "";
    }
  }
}
