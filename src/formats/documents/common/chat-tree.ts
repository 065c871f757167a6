import { sha256 } from "../../../log/ids.ts";
import { addTo } from "../../../log/lists.ts";
import { isRequest } from "../../../log/parts.ts";
import type { ReadingBuilder } from "../../../log/reading.ts";
import { oneLine, textOf } from "../../../log/text.ts";
import type { Event, EventBody } from "../../../log/types.ts";

export interface ChatNode {
  id: string;
  parent: string | undefined;
}

/** Parents before their children, siblings as given. A node whose parent is missing, or in a cycle, is a root. */
export function inTreeOrder<Node extends ChatNode>(nodes: Node[]): Node[] {
  const ids = new Set(nodes.map(({ id }) => id));
  const children = new Map<string | undefined, Node[]>();
  for (const node of nodes) {
    const parent = node.parent !== undefined && ids.has(node.parent) ? node.parent : undefined;
    addTo(children, parent, node);
  }
  const ordered = new Set<Node>();
  const stack = [...(children.get(undefined) ?? []), ...nodes].reverse();
  for (let node = stack.pop(); node; node = stack.pop()) {
    if (ordered.has(node)) continue;
    ordered.add(node);
    for (const child of children.get(node.id)?.toReversed() ?? []) stack.push(child);
  }
  return [...ordered];
}

/** Turns a tree of nodes, each with any number of events, into linked events. */
export class ChatTree {
  readonly #reading: ReadingBuilder;
  /** The last event at or above each node. */
  readonly #ends = new Map<string | undefined, string | null>();
  #leaf: string | null = null;

  constructor(reading: ReadingBuilder) {
    this.#reading = reading;
  }

  add({ id, parent }: ChatNode, time: unknown, bodies: EventBody[]): void {
    // After a broken link, joining what came before is a smaller harm than dropping it.
    const above = parent === undefined ? null : this.#ends.get(parent);
    let end = above === undefined ? this.#leaf : above;
    for (const body of bodies) {
      end = this.#reading.add(id, time, end === this.#leaf ? body : { ...body, parent: end }).id;
      this.#leaf = end;
    }
    this.#ends.set(id, end);
  }

  /** Makes the branch that ends at this node the live one. */
  endAt(node: string | undefined): void {
    const leaf = this.#ends.get(node);
    if (leaf && leaf !== this.#leaf) this.#reading.add("live leaf", undefined, { type: "update", leaf });
  }
}

export function chatTitle(given: string | undefined, events: Event[]): string | undefined {
  const first = events.find(isRequest);
  return oneLine(given ?? "", 200) || (first?.type === "message" ? oneLine(textOf(first.parts)) : undefined);
}

/** Some tools that save one chat leave its id out. Its first node's id is as stable. */
export const chatId = (given: string | undefined, nodes: ChatNode[], created: unknown): string =>
  given && /^[\w.:-]{1,200}$/.test(given) ? given : sha256(JSON.stringify([given, nodes[0]?.id, created])).slice(0, 32);
