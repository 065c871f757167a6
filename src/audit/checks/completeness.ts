import { agentNamed } from "../../formats/agents/registry.ts";
import { groupBy } from "../../log/lists.ts";
import { isOutput, partsOf } from "../../log/parts.ts";
import { counted, oneLine } from "../../log/text.ts";
import type { Event, EventOf } from "../../log/types.ts";
import type { Flaw } from "../findings.ts";
import type { AuditedLog } from "./log.ts";

const callsOf = (event: Event) => partsOf(event).filter((part) => part.type === "tool-call");

/** In traffic, a request without instructions had none. An agent's file may just have left them out. */
function* checkInstructions({ info, events, secondHand }: AuditedLog): Generator<Flaw> {
  const agent = agentNamed(info.agent);
  const threads = groupBy(events, ({ thread }) => thread);
  const forks = new Map<string | undefined, string | undefined>();
  for (const event of events) if (event.type === "delegation" && event.inherits) forks.set(event.child, event.thread);
  for (const [thread, [first, ...later]] of groupBy(secondHand, (event) => event.thread)) {
    if (!first) continue;
    const own = [...(threads.get(thread) ?? []), ...(forks.has(thread) ? (threads.get(forks.get(thread)) ?? []) : [])];
    const has = (kind: EventOf<"instructions">["kind"]): boolean =>
      own.some((event) => event.type === "instructions" && event.kind === kind);
    const hasTools = !!agent || [first, ...later].some((event) => callsOf(event).length > 0);
    const absent = [!has("system") && "system prompt", hasTools && !has("tools") && "tool definitions"].filter(Boolean);
    if (absent.length === 0) continue;
    yield {
      kind: "unrecorded-instructions",
      event: first.id,
      grades: { inspection: "partial" },
      message: `The log does not hold the ${thread === undefined ? "model" : "sub-agent"}'s ${absent.join(" or ")}.`,
      remedy: agent?.gateway
        ? `Start the agent with \`carryon run -- ${agent.program}\`, which records its whole requests.`
        : "Where you can set a base URL, send the requests through `carryon gateway`, which records them whole.",
    };
  }
}

function* checkCalls({ events, branches, sideThreads }: AuditedLog): Generator<Flaw> {
  const answered = new Set<string | undefined>();
  for (const event of events) if ("callId" in event && event.type !== "delegation") answered.add(event.callId);
  for (const event of events) {
    for (const call of partsOf(event)) {
      if (call.type !== "tool-call" || answered.has(call.id) || sideThreads.has(event.thread)) continue;
      yield {
        kind: "missing-result",
        event: event.id,
        grades: { inspection: "partial" },
        message: `A call of ${oneLine(call.name)} has no result, so the log cannot show whether it ran.`,
        remedy: "Check its effect before anyone repeats it. If the session is still running, audit it again later.",
      };
    }
  }
  const first = events.find((event) => event.thread === undefined && (isOutput(event) || event.type === "tool-result"));
  if (!first || branches.pathTo(first.id).some((event) => event.id !== first.id && event.type !== "instructions"))
    return;
  yield {
    kind: "missing-history",
    event: first.id,
    grades: { inspection: "partial", export: "partial", audit: "partial", deletion: "partial" },
    message: "The log begins with an answer: the request that led to it is not there.",
    remedy: "Save requests together with their responses, or let `carryon gateway` record both.",
  };
}

function* checkRecords({ info, events, damage }: AuditedLog): Generator<Flaw> {
  for (const [file, places] of groupBy(damage, (place) => place.file)) {
    const lines = places.slice(0, 5).flatMap(({ line }) => line ?? []);
    yield {
      kind: "missing-history",
      event: events.at(-1)?.id ?? null,
      grades: { inspection: "partial", export: "partial" },
      message: `${counted(places.length, "record")} of ${file} could not be read${lines.length > 0 ? ` (line ${lines.join(", ")})` : ""}.`,
      remedy: "The bytes are kept. If a backup has the file whole, import that.",
    };
  }
  for (const event of events) {
    if (event.type === "native" && event.kind !== "item_reference") {
      yield {
        kind: "unknown-record",
        event: event.id,
        grades: { inspection: "partial" },
        message: `Carryon does not know records of kind ${oneLine(event.kind)}, so it cannot say whether the model saw one.`,
        remedy: `Read it with \`carryon show ${info.id} --event EVENT\`. A newer Carryon may know it.`,
      };
    } else if (event.type === "erased") {
      yield {
        kind: "erased",
        event: event.id,
        grades: { inspection: "partial", replay: "partial", audit: "partial" },
        message: `An event (${event.was}) was erased.`,
        remedy: "Nothing, if that was meant: an erasure cannot be undone.",
      };
    }
  }
}

export function* checkCompleteness(log: AuditedLog): Generator<Flaw> {
  yield* checkInstructions(log);
  yield* checkCalls(log);
  yield* checkRecords(log);
}
