import { Branches, isConversation } from "../../../log/branches.ts";
import { addTo } from "../../../log/lists.ts";
import { partsOf } from "../../../log/parts.ts";
import type { Event, Issuer, ToolCallPart } from "../../../log/types.ts";
import { foldRows, withSideEvents } from "./fold-rows.ts";
import { forkLabels } from "./fork-labels.ts";
import { type DisplayRow, eventsIn, eventSummary, type FileChange, type Fork } from "./rows.ts";

/** One path through a session. Without a `leaf`, the thread's live one. */
export interface BranchView {
  thread?: string;
  leaf?: string;
}

/** A stretch of a session that no other section holds. */
export interface BranchSection {
  thread?: string;
  /** It was rewound or left behind. */
  isAbandoned: boolean;
  rows: DisplayRow[];
}

export type ChangeOf = (call: ToolCallPart) => FileChange | undefined;

const MAX_REPLACED = 200;
const MAX_FORKS = 50;
/** How far two branches are followed to tell them apart. */
const FORK_LOOKAHEAD = 8;
const MAX_REPLY_EVENTS = 50;

const isHarness = (event: Event): boolean =>
  event.type === "instructions" || (event.type === "message" && event.injected !== undefined);

/** A session's events as rows to read, along any of its branches and threads. */
export class SessionOutline {
  readonly #branches = new Branches();
  readonly #changeOf: ChangeOf;
  readonly #children = new Map<string, string[]>();
  readonly #roots = new Map<string | undefined, string[]>();
  readonly #sideEvents = new Map<string | undefined, Event[]>();
  readonly #live = new Set<string>();

  constructor(events: Event[], changeOf: ChangeOf = () => undefined) {
    this.#changeOf = changeOf;
    const seen = new Set<string>();
    for (const event of events) {
      // Only a damaged log repeats an id, and following it could lead in a circle.
      if (seen.has(event.id)) continue;
      seen.add(event.id);
      const isRevision = event.supersedes !== undefined && !!this.#branches.get(event.supersedes);
      this.#branches.add(event);
      if (isRevision || event.type === "update") continue;
      const parent = this.#parentOf(event);
      if (!isConversation(event)) addTo(this.#sideEvents, event.thread, event);
      else if (parent) addTo(this.#children, parent.id, event.id);
      else addTo(this.#roots, event.thread, event.id);
    }
    for (const thread of this.#roots.keys()) for (const { id } of this.#path({ thread })) this.#live.add(id);
  }

  get(id: string): Event | undefined {
    return this.#branches.get(id) ?? [...this.#sideEvents.values()].flat().find((event) => event.id === id);
  }

  /** The view that shows an event: the live one if it can, else the latest branch through it. */
  viewOf(id: string): BranchView | undefined {
    const event = this.get(id);
    if (!event) return undefined;
    const isLive = this.#live.has(event.id) || !isConversation(event);
    return { thread: event.thread, leaf: isLive ? undefined : this.#onward(event.id).at(-1)?.id };
  }

  /** Rows without their details, which cost more: pass those that are shown through `detailed`. */
  rows(view: BranchView = {}): DisplayRow[] {
    const asides = view.leaf === undefined ? this.#sideEvents.get(view.thread) : undefined;
    return foldRows(withSideEvents(this.#path(view), asides ?? []));
  }

  detailed(row: DisplayRow): DisplayRow {
    const { event } = row;
    const events = eventsIn(row);
    const detailed: DisplayRow = { ...row, forks: events.map((inner) => this.#forksAt(inner)).find(Boolean) };
    if (event.type === "compaction") {
      const replaced = this.#eventsOf(event.replaced).sort((a, b) => Number(isHarness(a)) - Number(isHarness(b)));
      detailed.replaced = replaced.slice(0, MAX_REPLACED).map((inner) => eventSummary(inner));
    }
    if (event.type === "hosted-tool") detailed.issuer = this.#issuerOf(event);
    const threads = events.flatMap((inner) => (inner.type === "delegation" ? inner.child : []));
    if (threads.length > 0) {
      detailed.threads = Object.fromEntries(threads.flatMap((id) => this.startOf(id).map((start) => [id, start])));
    }
    for (const [index, part] of partsOf(event).entries()) {
      const outcome = row.outcomes?.[index];
      if (outcome && part.type === "tool-call" && !outcome.result?.diff) outcome.change ??= this.#changeOf(part);
    }
    return detailed;
  }

  /** The event that a thread begins with, if it was recorded. */
  startOf(thread: string): [] | [string] {
    const roots = this.#roots.get(thread) ?? [];
    const start = roots.find((id) => this.#live.has(id)) ?? roots[0];
    return start === undefined ? [] : [start];
  }

  /** The last event that the branch to `leaf` shares with the live one, and the live one's next. */
  partingOf(leaf: string): { shared?: string; next?: string } {
    const thread = this.#branches.get(leaf)?.thread;
    const shared = this.#path({ thread, leaf }).findLast(({ id }) => this.#live.has(id));
    const next = (shared ? this.#children.get(shared.id) : this.#roots.get(thread)) ?? [];
    return { shared: shared?.id, next: next.find((id) => this.#live.has(id)) };
  }

  /** What followed a thread's live end until it was taken back. */
  undone(thread?: string): Fork[] {
    const leaf = this.#branches.leaf(thread);
    return this.#forks((leaf ? this.#children.get(leaf.id) : this.#roots.get(thread)) ?? []);
  }

  /** Every event once: each thread's live branch, the main one first, and then all that was left behind. */
  sections(): BranchSection[] {
    const threads = new Set([undefined, ...this.#roots.keys(), ...this.#sideEvents.keys()]);
    const sections = [...threads].map((thread) => ({ thread, isAbandoned: false, rows: this.rows({ thread }) }));
    const shown = new Set(this.#live);
    for (const id of [...this.#roots.values(), ...this.#children.values()].flat()) {
      // A branch begins where its parent has been shown, and each parent is listed before its children.
      if (shown.has(id)) continue;
      const path = this.#onward(id);
      for (const event of path) shown.add(event.id);
      sections.push({ thread: path[0]?.thread, isAbandoned: true, rows: foldRows(path) });
    }
    return sections.map((section) => ({ ...section, rows: section.rows.map((row) => this.detailed(row)) }));
  }

  // A sub-agent may hang from its parent's history. That is no branch of the parent, and is not shown twice.
  #parentOf({ id, thread }: Event): Event | undefined {
    const parent = this.#branches.parentOf(id);
    return parent?.thread === thread ? parent : undefined;
  }

  #path({ thread, leaf }: BranchView): Event[] {
    const path = leaf === undefined ? this.#branches.live(thread) : this.#branches.pathTo(leaf);
    return path.filter((event) => event.thread === thread);
  }

  #eventsOf(ids: string[]): Event[] {
    return ids.flatMap((id) => this.#branches.get(id) ?? []);
  }

  #onward(start: string, limit = Infinity): Event[] {
    const ids: string[] = [];
    for (let id: string | undefined = start; id !== undefined && ids.length < limit; ) {
      ids.push(id);
      const next: string[] = this.#children.get(id) ?? [];
      id = next.find((child) => this.#live.has(child)) ?? next.at(-1);
    }
    return this.#eventsOf(ids);
  }

  /** A hosted tool names no provider, but any seal in the same reply does. */
  #issuerOf(tool: Event): Issuer | undefined {
    let event: Event | undefined = tool;
    for (let step = 0; event && step < MAX_REPLY_EVENTS; step++, event = this.#parentOf(event)) {
      if (event.type !== "hosted-tool" && !(event.type === "message" && event.role === "assistant")) break;
      const seal = partsOf(event).find((part) => part.type === "sealed");
      if (seal) return seal.issuer;
    }
    return undefined;
  }

  #forks(ids: string[], shown?: string): Fork[] {
    const from = Math.max(0, Math.min(ids.indexOf(shown ?? "") - MAX_FORKS / 2, ids.length - MAX_FORKS));
    const starts = this.#eventsOf(ids.slice(from, from + MAX_FORKS));
    const labels = forkLabels(starts.map(({ id }) => this.#onward(id, FORK_LOOKAHEAD)));
    return starts.map((event, index) => ({
      ...eventSummary(event),
      text: labels[index] ?? "",
      at: event.at,
      isShown: event.id === shown,
      isLive: this.#live.has(event.id),
    }));
  }

  #forksAt(event: Event): Fork[] | undefined {
    if (!isConversation(event)) return undefined;
    const parent = this.#parentOf(event);
    const siblings = (parent ? this.#children.get(parent.id) : this.#roots.get(event.thread)) ?? [];
    return siblings.length > 1 ? this.#forks(siblings, event.id) : undefined;
  }
}
