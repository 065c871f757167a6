import { SessionOutline, type BranchView } from "../../formats/documents/html/outline.ts";
import type { DisplayRow } from "../../formats/documents/html/rows.ts";
import { changesIn } from "../../sessions/changes.ts";
import { type LoadedSession, loadSession } from "../../sessions/load.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import type { AuditCard } from "./protocol.ts";
import type { ListedSession } from "./session-list.ts";

const MAX_OPEN = 3;
/** Delay before reloading a growing session, as a multiple of its last load time. */
const RELOAD_DELAY_FACTOR = 4;

/** A session in memory, with what was worked out from it. */
export class OpenSession {
  readonly listed: ListedSession;
  readonly session: LoadedSession;
  readonly outline: SessionOutline;
  audit?: AuditCard;
  /** For a huge session: the latest copy that was loaded with some events kept whole. */
  spared?: { wanted: string[]; opened: OpenSession };
  #last?: { view: BranchView; rows: DisplayRow[] };

  constructor(listed: ListedSession, session: LoadedSession) {
    this.listed = listed;
    this.session = session;
    this.outline = new SessionOutline(session.events, changesIn(session.info.agent));
  }

  rows(view: BranchView): DisplayRow[] {
    const last = this.#last;
    if (last && last.view.thread === view.thread && last.view.leaf === view.leaf) return last.rows;
    this.#last = { view, rows: this.outline.rows(view) };
    return this.#last.rows;
  }
}

interface CacheSlot {
  listed: ListedSession;
  opened: Promise<OpenSession>;
  restUntil: number;
}

/** A cache of the most recently viewed sessions. */
export class OpenSessions {
  readonly #workspace: Workspace;
  readonly #slots = new Map<string, CacheSlot>();

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  has({ id }: ListedSession): boolean {
    return this.#slots.has(id);
  }

  clear(): void {
    this.#slots.clear();
  }

  open(listed: ListedSession): Promise<OpenSession> {
    const known = this.#slots.get(listed.id);
    const isGood =
      known?.listed.archive === listed.archive &&
      (known.listed.source === listed.source || performance.now() < known.restUntil);
    const slot = known && isGood ? known : this.#load(listed);
    this.#slots.delete(listed.id);
    this.#slots.set(listed.id, slot);
    for (const id of [...this.#slots.keys()].slice(0, -MAX_OPEN)) this.#slots.delete(id);
    return slot.opened;
  }

  /** A huge session is cached with old events truncated. This loads it with the wanted events and artifacts whole. */
  async openWith(listed: ListedSession, wanted: string[]): Promise<OpenSession> {
    const opened = await this.open(listed);
    const { truncated, artifacts } = opened.session;
    const isCut = (id: string): boolean => truncated.has(id) || (id.length === 64 && !artifacts.has(id));
    if (truncated.size === 0 || !wanted.some(isCut)) return opened;
    const { spared } = opened;
    if (spared && wanted.every((id) => spared.wanted.includes(id))) return spared.opened;
    const session = await loadSession(this.#workspace, listed, { untruncated: [...wanted] });
    opened.spared = { wanted, opened: new OpenSession(listed, session) };
    return opened.spared.opened;
  }

  #load(listed: ListedSession): CacheSlot {
    const start = performance.now();
    const opened = loadSession(this.#workspace, listed).then((session) => new OpenSession(listed, session));
    const slot = { listed, opened, restUntil: Infinity };
    opened.then(
      () => (slot.restUntil = performance.now() + RELOAD_DELAY_FACTOR * (performance.now() - start)),
      () => this.#slots.delete(listed.id),
    );
    return slot;
  }
}
