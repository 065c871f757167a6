import type { Event } from "./types.ts";

// Only these form a thread's tree, so that bookkeeping never makes a branch.
const CONVERSATION = new Set([
  "instructions",
  "message",
  "tool-result",
  "hosted-tool",
  "delegation",
  "agent-message",
  "compaction",
]);

export const isConversation = (event: Event): boolean =>
  CONVERSATION.has(event.type === "erased" ? event.was : event.type);

interface Node {
  event: Event;
  parent: Node | undefined;
}

/** The threads of a log as trees. A link can only lead to an earlier event, so no input makes a cycle. */
export class Branches {
  readonly #nodes = new Map<string, Node>();
  readonly #leaves = new Map<string | undefined, Node | undefined>();

  constructor(events: Iterable<Event> = []) {
    for (const event of events) this.add(event);
  }

  add(event: Event): void {
    if (event.type === "update" && event.leaf !== undefined) {
      this.#leaves.set(event.thread, this.#follow(event.leaf, event.thread));
    }
    if (!isConversation(event)) return;
    const revised = event.supersedes === undefined ? undefined : this.#nodes.get(event.supersedes);
    if (revised) {
      // A revision takes the original's place and id, so that links and pointers still lead to it.
      revised.event = { ...event, id: revised.event.id };
      this.#nodes.set(event.id, revised);
      return;
    }
    const node = { event, parent: this.#follow(event.parent, event.thread) };
    this.#nodes.set(event.id, node);
    this.#leaves.set(event.thread, node);
  }

  /** The latest revision of a conversation event. */
  get(id: string): Event | undefined {
    return this.#nodes.get(id)?.event;
  }

  parentOf(id: string): Event | undefined {
    return this.#nodes.get(id)?.parent?.event;
  }

  leaf(thread?: string): Event | undefined {
    return this.#leaves.get(thread)?.event;
  }

  /** From the root to this event. */
  pathTo(id: string | undefined): Event[] {
    const path: Event[] = [];
    for (let node = id === undefined ? undefined : this.#nodes.get(id); node; node = node.parent) path.push(node.event);
    return path.reverse();
  }

  live(thread?: string): Event[] {
    return this.pathTo(this.leaf(thread)?.id);
  }

  // A broken link joins the event written before it: dropping the earlier history would be the greater harm.
  #follow(link: string | null | undefined, thread: string | undefined): Node | undefined {
    if (link === null) return undefined;
    return (link === undefined ? undefined : this.#nodes.get(link)) ?? this.#leaves.get(thread);
  }
}

/** A run of a log's events as a log of its own. A branch that leads out of it ends there, and joins no other. */
export function detached(run: Event[]): Event[] {
  const known = new Set<string>();
  const inside = (link: string | null | undefined): typeof link => (link && !known.has(link) ? null : link);
  return run.flatMap((event): Event[] => {
    if (inside(event.supersedes) === null) return [];
    const link = event.type === "update" ? "leaf" : "parent";
    const isCut = inside(event.type === "update" ? event.leaf : event.parent) === null;
    if (isConversation(event)) known.add(event.id);
    return [isCut ? { ...event, [link]: null } : event];
  });
}
