import type { EventOf, Part } from "../../log/types.ts";
import type { Flaw } from "../findings.ts";
import { isReadable, issuerName } from "../replies.ts";
import type { AuditedLog } from "./log.ts";

const sealIn = (parts: Part[]) => parts.find((part) => part.type === "sealed");

const sealedFlaw = (event: string, message: string): Flaw => ({
  kind: "sealed-delegation",
  event,
  grades: { inspection: "fail", audit: "fail" },
  message,
  remedy: "Delegate on your side, as the library's `delegate` does, or turn off the provider's own sub-agents.",
});

function absentFacts({ task, model, tools, permissions }: EventOf<"delegation">): string[] {
  const facts = {
    task: task.some(isReadable) || !!sealIn(task),
    model: !!model,
    permissions: !!(permissions ?? tools),
  };
  return Object.entries(facts).flatMap(([fact, isKnown]) => (isKnown ? [] : fact));
}

export function* checkDelegations({ events }: AuditedLog): Generator<Flaw> {
  const threads = new Map<string | undefined, string>();
  for (const { thread, id } of events.toReversed()) threads.set(thread, id);
  const started = new Set<string | undefined>([undefined]);
  const tasks = new Set<string>();
  const kind = "incomplete-delegation";
  const remedy = "Start the agent with `carryon run -- AGENT`, which records its sub-agents' requests too.";
  for (const event of events) {
    if (event.type !== "delegation") continue;
    started.add(event.child);
    const seal = sealIn(event.task);
    if (seal) {
      tasks.add(seal.data);
      yield sealedFlaw(event.id, `A sub-agent's task is sealed: only ${issuerName(seal)} can open it.`);
    }
    const absent = absentFacts(event);
    if (absent.length > 0) {
      const message = `The log does not hold a sub-agent's ${absent.join(" or ")}.`;
      yield { kind, event: event.id, grades: { audit: "partial" }, message, remedy };
    }
    if (!threads.has(event.child)) {
      const message = "The log holds none of a sub-agent's own steps.";
      const grades = { inspection: "partial", audit: "partial" } as const;
      yield {
        kind,
        event: event.id,
        grades,
        message,
        remedy: "Keep a session's side files beside it when you copy it.",
      };
    }
  }
  for (const [thread, event] of threads) {
    const message = "The log does not show who started a sub-agent, or with what task.";
    if (!started.has(thread)) yield { kind, event, grades: { audit: "partial" }, message, remedy };
  }
  // A sealed task also appears in its call and in the sub-agent's inbox. Report it once.
  for (const event of events) {
    const parts = event.type === "agent-message" || event.type === "message" ? event.parts : [];
    for (const part of parts) {
      if (part.type !== "sealed" || tasks.has(part.data)) continue;
      if (event.type === "message" && part.kind !== "delegation") continue;
      tasks.add(part.data);
      yield sealedFlaw(event.id, `A message between agents is sealed: only ${issuerName(part)} can open it.`);
    }
  }
}
