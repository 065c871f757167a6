import { sha256 } from "../../../log/ids.ts";
import { sortedKeys } from "../../../log/json.ts";
import { contentPartsOf } from "../../../log/parts.ts";
import type { ReadingBuilder } from "../../../log/reading.ts";
import type { Artifacts, EventBody, Part } from "../../../log/types.ts";
import type { ApiRequest, Reply } from "./api.ts";

/** One message, one result, or a whole reply with its hosted calls. */
interface TreeNode {
  /** Its last event in the conversation. */
  leaf: string | null;
  callIds: string[];
  seals: Set<string>;
  next: Map<string, TreeNode>;
}

export const isReply = (event: EventBody | undefined): boolean =>
  event?.type === "hosted-tool" || (event?.type === "message" && event.role === "assistant");

/** What a step says, without what clients drop or change when they send it back: ids, reasoning and hosted calls. */
function contentHashOf(events: EventBody[]): string {
  const first = events.find((event) => event.type !== "native");
  if (!first || first.type === "instructions") return sha256(JSON.stringify(events, sortedKeys));
  if (first.type === "compaction") return sha256(first.sealed?.data ?? first.summary ?? "");
  const parts = events.filter((event) => event.type !== "hosted-tool").flatMap(contentPartsOf);
  const words = parts
    .map((part) => (part.type === "text" ? part.text : ""))
    .join("")
    .replace(/\s+/g, "");
  const rest = parts.flatMap((part): unknown[] =>
    part.type === "tool-call" ? [part.name, part.input] : part.type === "artifact" ? [part.sha256 ?? part.url] : [],
  );
  return sha256(JSON.stringify([isReply(first) ? "reply" : first.type, words, rest], sortedKeys));
}

export function groupSteps(events: EventBody[]): EventBody[][] {
  const steps: EventBody[][] = [];
  for (const event of events) {
    const last = steps.at(-1);
    if (last && (event.type === "native" || (isReply(event) && isReply(last[0])))) last.push(event);
    else steps.push([event]);
  }
  return steps;
}

/** Joins saved requests and replies into one tree, in which a turn that was sent again appears once. */
export class TrafficTree {
  readonly #reading: ReadingBuilder;
  readonly #root: TreeNode = { leaf: null, callIds: [], seals: new Set(), next: new Map() };
  /** Steps that a later request may start from, by response id, conversation id or compaction. */
  readonly #named = new Map<string, TreeNode>();
  readonly #remotes = new Set<string>();
  /** The log's id for each call that a request knows by another. */
  readonly #callIds = new Map<string, string>();
  /** The instructions that the latest request opened with. */
  #opening: { event: EventBody; id: string; mark: string }[] = [];
  #step = this.#root;
  #leaf: string | null = null;
  #conversation: string | undefined;
  #count = 0;
  at: unknown;

  constructor(reading: ReadingBuilder) {
    this.#reading = reading;
  }

  request({ events, artifacts, previousId, conversationId }: ApiRequest): void {
    const firstTurn = events.findIndex((event) => event.type !== "instructions");
    const opening = firstTurn === -1 ? events : events.slice(0, firstTurn);
    this.#conversation = conversationId;
    this.#callIds.clear();
    this.#step = this.#named.get(previousId ?? conversationId ?? "") ?? this.#root;
    const turns = events.slice(opening.length);
    const [first] = groupSteps(turns);
    const goesOn = this.#step !== this.#root || (first && this.#root.next.has(contentHashOf(first)));
    if (previousId && !this.#named.has(previousId)) this.#reading.bookkeeping("stored turns that are not in the file");
    const added = this.#open(opening, !!goesOn || turns[0]?.type === "compaction");
    this.#follow(turns, artifacts, true);
    for (const event of added) this.#append(event);
  }

  reply({ id, events, artifacts, failure }: Reply): void {
    this.#follow(events, artifacts, false);
    for (const name of [id, this.#conversation]) if (name) this.#named.set(name, this.#step);
    if (failure) this.notice(`The provider answered with an error (${failure.kind}): ${failure.message}`);
  }

  notice(text: string): void {
    const parts: Part[] = [{ type: "text", text }];
    this.#put({ type: "message", role: "assistant", injected: "notice", incomplete: "error", parts }, this.#step.leaf);
  }

  /** An event that is no part of the conversation. */
  addSideEvent(event: EventBody): void {
    const key = event.type === "remote" ? `${event.remoteId} ${!!event.deleted}` : undefined;
    if (key && this.#remotes.has(key)) return;
    if (key) this.#remotes.add(key);
    this.#reading.add(String(this.#count++), this.at, event);
  }

  /**
   * Instructions come with every request. Changed ones revise the earlier, so that the turns after them stay one
   * line. Returns the new ones, which follow the request's turns.
   */
  #open(opening: EventBody[], goesOn: boolean): EventBody[] {
    const marks = opening.map((event) => contentHashOf([event]));
    const isSame = marks.join() === this.#opening.map(({ mark }) => mark).join();
    if (!goesOn && !isSame) {
      Object.assign(this.#root, { leaf: null, next: new Map() });
      this.#opening = opening.map((event, index) => {
        this.#root.leaf = this.#put(event, this.#root.leaf);
        return { event, id: this.#root.leaf, mark: marks[index] ?? "" };
      });
      return [];
    }
    const added: EventBody[] = [];
    const isTools = (event: EventBody): boolean => event.type === "instructions" && event.kind === "tools";
    for (const [index, event] of opening.entries()) {
      const mark = marks[index] ?? "";
      if (this.#opening.some((known) => known.mark === mark)) continue;
      const stale = this.#opening.find(
        (known) => isTools(known.event) === isTools(event) && !marks.includes(known.mark),
      );
      if (!stale) added.push(event);
      else {
        this.#reading.add(String(this.#count++), this.at, { ...event, supersedes: stale.id });
        stale.mark = mark;
      }
    }
    return added;
  }

  #append(event: EventBody): void {
    const id = this.#put(event, this.#step.leaf);
    this.#opening.push({ event, id, mark: contentHashOf([event]) });
    this.#step.leaf = id;
  }

  #follow(events: EventBody[], artifacts: Artifacts, isRepeated: boolean): void {
    for (const bytes of artifacts.values()) this.#reading.artifact(bytes, "");
    for (const group of groupSteps(events.filter((event) => event.type !== "remote"))) {
      const mark = contentHashOf(group);
      const parts = group.flatMap(contentPartsOf);
      const callIds = parts.flatMap((part) => (part.type === "tool-call" ? part.id : []));
      const seals = parts.flatMap((part) => (part.type === "sealed" ? part.data : []));
      const known = isRepeated ? (this.#step.next.get(mark) ?? this.#named.get(mark)) : undefined;
      if (known && seals.every((seal) => known.seals.has(seal))) {
        for (const [index, id] of callIds.entries()) this.#callIds.set(id, known.callIds[index] ?? id);
        this.#step = known;
        continue;
      }
      for (const id of callIds) this.#callIds.delete(id);
      const step: TreeNode = { leaf: this.#step.leaf, callIds, seals: new Set(seals), next: new Map() };
      for (const event of group) {
        if (event.type === "native") this.addSideEvent(event);
        else if (event.type !== "tool-result") step.leaf = this.#put(event, step.leaf);
        else step.leaf = this.#put({ ...event, callId: this.#callIds.get(event.callId) ?? event.callId }, step.leaf);
      }
      this.#step.next.set(mark, step);
      if (group[0]?.type === "compaction") this.#named.set(mark, step);
      this.#step = step;
    }
    for (const event of events) if (event.type === "remote") this.addSideEvent(event);
  }

  #put(event: EventBody, parent: string | null): string {
    this.#leaf = this.#reading.add(
      String(this.#count++),
      this.at,
      parent === this.#leaf ? event : { ...event, parent },
    ).id;
    return this.#leaf;
  }
}
