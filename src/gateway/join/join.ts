// An agent's file and the gateway's capture hold the same turns. What only the capture has is added to the agent's
// session and the capture is removed, so that every command sees one session with each turn once.
import { agentNamed } from "../../formats/agents/registry.ts";
import { eventOf } from "../../log/chain.ts";
import { messageOf } from "../../log/errors.ts";
import { artifactsOf } from "../../log/parts.ts";
import type { Artifacts, Draft, Event } from "../../log/types.ts";
import { type LiveSession, liveSessions } from "../../sessions/catalogue.ts";
import { saveLoadedSource } from "../../sessions/save-source.ts";
import { type LoadedSession, loadFromDisk, WHOLE } from "../../sessions/load.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import type { SessionRecord } from "../../store/store.ts";
import { recordAt } from "../record/records.ts";
import type { GatewayState } from "../types.ts";
import { asSideRequest, differenceOf, sharesReplies } from "./difference.ts";
import { SessionContentIndex } from "./content-index.ts";
import { UNJOINED, type UnjoinedCapture } from "./unjoined.ts";

/** Another gateway's capture counts as abandoned after this long without a write. */
const ABANDONED_AFTER_MS = 60 * 60 * 1000;
/** File times are coarse on some disks. */
export const CLOCK_SLACK_MS = 2000;

interface Capture extends UnjoinedCapture {
  record: SessionRecord;
  events: Event[];
}

interface AgentSession {
  session: LoadedSession;
  index: SessionContentIndex;
}

export const offersTools = ({ events }: Pick<Capture, "events">): boolean =>
  events.some((event) => event.type === "instructions" && event.kind === "tools");

class Joiner {
  readonly joined = new Set<string>();
  readonly #workspace: Workspace;
  readonly #opened = new Map<LiveSession, AgentSession>();
  readonly #live = new Map<string, LiveSession[]>();
  /** The session that each gateway's conversation went to, for the side requests that name none. */
  readonly #sessionOfRun = new Map<string, AgentSession>();

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  async join(capture: Capture): Promise<void> {
    const { nativeId, events, run } = capture;
    for (const live of this.#candidates(capture)) {
      const target = await this.#open(live);
      const isConversation =
        sharesReplies(events, target.index) && (offersTools(capture) || !this.#sessionOfRun.has(run));
      if (isConversation) {
        this.#sessionOfRun.set(run, target);
        return this.#move(capture, target, differenceOf(events, target.index, target.session.info.id));
      }
      if (nativeId !== undefined) return this.#move(capture, target, asSideRequest(events));
    }
    const target = nativeId === undefined && !offersTools(capture) ? this.#sessionOfRun.get(run) : undefined;
    if (target) await this.#move(capture, target, asSideRequest(events));
  }

  #candidates({ agent: name, nativeId, record }: Capture): LiveSession[] {
    const agent = agentNamed(name);
    const all = this.#live.get(name) ?? [
      ...liveSessions(this.#workspace.machine, undefined, agent ? [agent] : []).values(),
    ];
    this.#live.set(name, all);
    if (nativeId !== undefined) return all.filter((live) => live.nativeId === nativeId);
    const since = Date.parse(record.header.createdAt) - CLOCK_SLACK_MS;
    const distance = ({ updatedMs }: LiveSession): number => Math.abs(updatedMs - Date.parse(record.updatedAt));
    return all.filter(({ updatedMs }) => updatedMs >= since).sort((a, b) => distance(a) - distance(b));
  }

  async #open(live: LiveSession): Promise<AgentSession> {
    const known = this.#opened.get(live);
    if (known) return known;
    const session = await loadFromDisk(this.#workspace, live, WHOLE);
    const target = { session, index: new SessionContentIndex(session.events) };
    this.#opened.set(live, target);
    return target;
  }

  async #move({ session: id, record }: Capture, { session }: AgentSession, events: Draft[]): Promise<void> {
    const { store } = this.#workspace;
    // The file's bytes go into the archive first, since they become the only copy of the turns.
    if ((await saveLoadedSource(store, session)) === undefined) return;
    const artifacts: Artifacts = new Map();
    for (const { sha256 } of events.flatMap((event) => artifactsOf(event))) {
      const bytes = sha256 === undefined ? undefined : await store.artifact(sha256, id);
      if (sha256 && bytes) artifacts.set(sha256, bytes);
    }
    await store.append({ session: session.info.id, events, artifacts, idempotencyKey: `join ${id} ${record.version}` });
    if ((await store.session(id))?.version === record.version) await store.deleteSession(id);
    this.joined.add(session.info.id);
  }
}

/** Joins this gateway's captures, and those that a killed one left. A capture with no file to join stays as it is. */
export async function joinCaptures({ records, machine, run, report }: GatewayState): Promise<string[]> {
  const { store } = records;
  const captures: Capture[] = [];
  for (const { value } of records.list<UnjoinedCapture>({ prefix: UNJOINED })) {
    const record = await store.session(value.session);
    const rest = machine.now().getTime() - Date.parse(record?.updatedAt ?? "");
    if (!record || (value.run !== run.id && rest < ABANDONED_AFTER_MS)) continue;
    captures.push({ ...value, record, events: (await store.journal(value.session)).map(eventOf) });
  }
  const joiner = new Joiner({ machine, store });
  const byStart = (a: Capture, b: Capture): number =>
    a.record.header.createdAt.localeCompare(b.record.header.createdAt);
  for (const capture of captures.sort((a, b) => Number(offersTools(b)) - Number(offersTools(a)) || byStart(a, b))) {
    try {
      await joiner.join(capture);
      // It is looked at once, or every later gateway would search for its file again.
      const { session } = capture;
      if (await store.session(session))
        await records.commit({ session, events: [], state: [recordAt(UNJOINED + session, undefined)] });
    } catch (error) {
      report({
        level: "warning",
        message: `Session ${capture.session} stays apart from its agent's file: ${messageOf(error)}`,
      });
    }
  }
  return [...joiner.joined];
}
