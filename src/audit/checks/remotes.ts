import { agentNamed } from "../../formats/agents/registry.ts";
import { asObject, asString } from "../../log/json.ts";
import { groupBy } from "../../log/lists.ts";
import { type Remote, remoteCopies, remoteKey, wasCreated } from "../../log/remotes.ts";
import { oneLine } from "../../log/text.ts";
import type { Flaw } from "../findings.ts";
import type { AuditedLog } from "./log.ts";

/** A server-side copy, as the log last knew it. */
export interface RemoteCopy extends Pick<Remote, "kind" | "remoteId" | "api" | "endpoint" | "expiresAt"> {
  session: string;
  event: string;
  /** Whether this session created it. `forget --remote` leaves copies that the session only used. */
  created: boolean;
  /** `expired` is the provider's promise. Only `deleted` has a receipt. */
  state: "stored" | "expired" | "deleted";
}

/** A copy counts as deleted exactly when `forget --remote` would no longer try to delete it. */
export function remoteCopiesIn({ events, info, now }: AuditedLog): RemoteCopy[] {
  const mentions = events.filter((event) => event.type === "remote");
  return [...groupBy(mentions, remoteKey).values()].map((same) => {
    const [{ id, kind, remoteId, api, endpoint }] = same;
    const expiresAt = same.findLast((mention) => mention.expiresAt)?.expiresAt;
    const isOver = Date.parse(expiresAt ?? "") <= now.getTime();
    const state = remoteCopies(same).length === 0 ? "deleted" : isOver ? "expired" : "stored";
    return {
      session: info.id,
      event: id,
      kind,
      remoteId,
      api,
      endpoint,
      expiresAt,
      state,
      created: wasCreated(same[0]),
    };
  });
}

function copyFlaw({ session, event, kind, remoteId, api, expiresAt, state, created }: RemoteCopy): Flaw {
  const canDelete = !(api === "anthropic-messages" && kind === "container");
  const what = `${kind.replace("-", " ")} ${oneLine(remoteId, 100)}`;
  const deletion = created
    ? `\`carryon forget ${session} --remote --yes\` deletes it along with the session. Export the session first to keep it.`
    : "The session only used it. Delete it at the provider once nothing else needs it.";
  const until = expiresAt ? `until ${expiresAt}` : "with no known expiry";
  return {
    kind: "remote-copy",
    event,
    grades: { deletion: canDelete || state === "expired" ? "partial" : "fail" },
    message:
      state === "expired"
        ? `The provider's ${what} was due to expire at ${expiresAt}. No receipt shows that it is gone.`
        : `The provider keeps ${what} ${until}.`,
    remedy: canDelete ? deletion : "Its API cannot delete it. Run code on your side, so that no container is made.",
  };
}

const unresolved = (event: string | null, message: string): Flaw => ({
  kind: "unresolved-id",
  event,
  grades: { inspection: "fail", export: "fail", replay: "fail" },
  message,
  remedy:
    "Rescue what is stored with `carryon import --remote ID --api API` before it expires, and send whole histories.",
});

/** Ids in a request that refer to content which only the server has. */
function* checkServerIds({ events, bookkeeping }: AuditedLog): Generator<Flaw> {
  if (bookkeeping["stored turns that are not in the file"]) {
    const message = "A request goes on from a stored response whose turns are not in the log.";
    yield unresolved(events.find(({ type }) => type !== "instructions")?.id ?? null, message);
  }
  for (const event of events) {
    if (event.type === "native" && event.kind === "item_reference") {
      const id = oneLine(asString(asObject(event.value).id) ?? "", 100);
      yield unresolved(event.id, `A request names the stored item ${id} in place of its content.`);
    }
    if (event.type === "remote" && event.kind === "cache" && !event.deleted) {
      yield unresolved(event.id, `A request names the cache ${oneLine(event.remoteId, 100)} in place of its content.`);
    }
  }
}

export function* checkRemotes(log: AuditedLog): Generator<Flaw> {
  yield* checkServerIds(log);
  for (const copy of remoteCopiesIn(log)) if (copy.state !== "deleted") yield copyFlaw(copy);
  const [first] = log.secondHand;
  if (!first) return;
  const agent = agentNamed(log.info.agent);
  yield {
    kind: "unknown-retention",
    event: first.id,
    grades: { deletion: "partial" },
    message: `${agent ? `${agent.title}'s file` : "The log"} does not say whether the provider kept a copy.`,
    remedy: agent?.gateway
      ? `Start the agent with \`carryon run -- ${agent.program}\`, which turns storage off and logs each copy.`
      : "Delete the conversation where it took place, and check that account's retention settings.",
  };
}
