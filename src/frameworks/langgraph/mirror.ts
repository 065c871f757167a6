import type { BaseMessage } from "@langchain/core/messages";
import type { NewEvent } from "../../governance/contract/events.ts";
import { Branches } from "../../log/branches.ts";
import { randomHex } from "../../log/ids.ts";
import { asArray } from "../../log/json.ts";
import type { Event } from "../../log/types.ts";
import { Files } from "../common/events.ts";
import type { SessionClient } from "../common/session-client.ts";
import { digestOf } from "../common/values.ts";
import { ARRIVED, eventOf } from "./messages.ts";
import type { Serialized } from "./values.ts";

export const TAG = "langgraph-";

/** How many items a list has gained at its end, or undefined if it changed in any other way. */
export function growthOf(before: Serialized, now: Serialized): number | undefined {
  if (now.type !== "json" || !before.text.startsWith("[")) return undefined;
  if (now.text === before.text) return 0;
  const end = before.text.length - 1;
  if (now.text[end] !== "," || now.text.slice(0, end) !== before.text.slice(0, end)) return undefined;
  return asArray(JSON.parse(`[${now.text.slice(end + 1)}`)).length;
}

const identityOf = (said: BaseMessage): string => digestOf(said.id ?? eventOf(said, new Files())).slice(0, 10);

/** Builds the events for one checkpoint. A message that the graph trims away stays in the journal. */
export class Mirror {
  readonly events: NewEvent[] = [];
  readonly files = new Files();
  /** The last event of the conversation at this checkpoint. */
  leaf: string | undefined;

  constructor(leaf: string | undefined, isBranch: boolean) {
    this.leaf = leaf;
    if (isBranch) this.events.push({ type: "update", leaf: leaf ?? null });
  }

  add(messages: BaseMessage[]): void {
    for (const said of messages) {
      const event = said.id?.startsWith(ARRIVED) ? undefined : eventOf(said, this.files);
      if (!event) continue;
      this.leaf = `${TAG}${identityOf(said)}-${randomHex(4)}`;
      this.events.push({ ...event, id: this.leaf });
    }
  }

  /** For a list that was edited: new messages are added, and changed ones revise their events. */
  async compare(before: BaseMessage[], now: BaseMessage[], client: SessionClient): Promise<void> {
    const known = new Map(before.map((said) => [identityOf(said), digestOf(eventOf(said, new Files()))]));
    let path: Event[] | undefined;
    for (const said of now) {
      const identity = identityOf(said);
      if (!known.has(identity)) this.add([said]);
      else if (known.get(identity) !== digestOf(eventOf(said, new Files()))) {
        path ??= new Branches(await client.events()).live();
        const supersedes = path.findLast(({ id }) => id.startsWith(TAG + identity))?.id;
        const event = eventOf(said, this.files);
        if (supersedes && event) this.events.push({ ...event, id: TAG + randomHex(8), supersedes });
      }
    }
  }
}
