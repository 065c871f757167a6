// Memories from a blocked session may be poisoned or belong to someone else, so they are not used while it is blocked.
import type { Memory } from "../model/identity.ts";
import { isUnderBlock } from "../model/lifecycle.ts";
import type { SessionRecord } from "../model/session.ts";
import { type CallContext, KIND } from "./call.ts";
import { find, remove } from "./objects.ts";
import type { StoredState } from "./session-cache.ts";
import { journalEvents } from "./views.ts";

/** Checks each memory's session, once, so that a block applies as soon as it is committed. */
export function heldBackCheck({ store }: CallContext): (memory: Memory) => Promise<boolean> {
  const answers = new Map<string, Promise<boolean>>();
  const ask = async (session: string): Promise<boolean> => {
    const row = await store.state(KIND.session, session);
    return !!row && isUnderBlock((row.value as StoredState).record);
  };
  return ({ session }) => {
    const answer = answers.get(session) ?? ask(session);
    answers.set(session, answer);
    return answer;
  };
}

/** Once the session is deleted, nothing would hold its memories back. */
export async function removeHeldMemories(call: CallContext, record: SessionRecord): Promise<void> {
  if (!isUnderBlock(record)) return;
  for await (const event of journalEvents(call, record)) {
    if (event.type !== "state" || event.key !== "memory") continue;
    const kept = await find(call, "memory", (event.value as Pick<Memory, "id">).id);
    if (kept) await remove(call, { ...kept, revision: undefined });
  }
}
