import { isOutput } from "../../log/parts.ts";
import type { Event } from "../../log/types.ts";
import type { Flaw } from "../findings.ts";
import { hasSeal, issuerName, sealedReasoningIn } from "../replies.ts";
import type { AuditedLog } from "./log.ts";

/** Some agents log each block of a reply as a record of its own. */
function repliesIn({ events, branches }: AuditedLog): Event[][] {
  const replies: Event[][] = [];
  const endingAt = new Map<string | undefined, Event[]>();
  for (const event of events.filter(isOutput)) {
    const parent = branches.parentOf(event.id)?.id;
    const reply = endingAt.get(parent) ?? [];
    if (reply.push(event) === 1) replies.push(reply);
    endingAt.delete(parent);
    endingAt.set(event.id, reply);
  }
  return replies;
}

export function* checkSeals(log: AuditedLog): Generator<Flaw> {
  if (!log.events.some(hasSeal)) return;
  for (const reply of repliesIn(log).filter((events) => events.some(hasSeal))) {
    for (const [{ id, thread }, seal] of sealedReasoningIn(reply)) {
      yield {
        kind: "sealed-reasoning",
        event: id,
        // If the agent dropped a seal, its file may still hold that reasoning's summary, with no link between them.
        grades: { inspection: log.sideThreads.has(thread) ? "partial" : "fail", audit: "partial" },
        message: `Reasoning has no readable summary: only ${issuerName(seal)} can open it.`,
        remedy: "Turn on reasoning summaries in the agent or the request. What is already sealed stays so.",
      };
    }
  }
  for (const event of log.events) {
    const parts = event.type === "message" || event.type === "tool-result" ? event.parts : [];
    const seal = parts.find((part) => part.type === "sealed" && (part.kind === "other" || part.kind === "search"));
    if (seal?.type !== "sealed") continue;
    yield {
      kind: "sealed-content",
      event: event.id,
      grades: { inspection: "fail", replay: "partial" },
      message: `A part of what the model saw is sealed: only ${issuerName(seal)} can open it.`,
      remedy: "Use a tool that runs on your side and answers in plain text.",
    };
  }
}
