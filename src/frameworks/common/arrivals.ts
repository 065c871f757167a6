import type { Conversation, TargetRules } from "../../context/conversation.ts";
import { historyOf } from "../../context/history.ts";
import { isConversation } from "../../log/branches.ts";
import { hashesIn } from "../../log/parts.ts";
import type { Event } from "../../log/types.ts";
import type { SessionClient } from "./session-client.ts";

/** A framework can send its history to any provider, so these are limits that all of them accept. */
const ANY_PROVIDER: TargetRules = {
  maxCallIdLength: 40,
  freeformCalls: false,
  mediaTypes: ["image/png", "image/jpeg", "image/webp", "application/pdf"],
  maxImageBytes: 3_750_000,
  maxImageSide: 2000,
  maxImages: 100,
  opens: () => false,
};

export interface Arrivals extends Conversation {
  /** The last event that they were made from. */
  leaf: string;
}

/**
 * The turns among these events that this adapter did not write, repaired as for a move. Its own have ids with its tag.
 */
export async function arrivalsIn(
  client: SessionClient,
  events: Event[],
  tag: string,
  hasTurns: boolean,
): Promise<Arrivals | undefined> {
  const others = events.filter(({ id }) => !id.startsWith(tag));
  if (!others.some(isConversation)) return undefined;
  // A revision whose original came earlier is not a new turn.
  const branch = historyOf(client.session, "governed", others).branch.filter(
    ({ event }) => event.supersedes === undefined || event.supersedes === event.id,
  );
  const leaf = branch.at(-1)?.event.id;
  if (leaf === undefined) return undefined;
  const hashes = branch.flatMap(({ event }) => hashesIn(event));
  const { prepare } = await import("../../context/prepare.ts");
  const { conversation } = await prepare(
    { branch, rest: [] },
    {
      rules: ANY_PROVIDER,
      artifacts: await client.artifacts(hashes),
      earlier: { hasTurns, callIds: new Set<string>(), isAltered: false },
    },
  );
  return { ...conversation, leaf };
}
