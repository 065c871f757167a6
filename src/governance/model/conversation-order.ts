// The journal is in the order of its commits. A model must read it in the order in which things were answered.
import { sha256 } from "../../log/ids.ts";
import { asObject } from "../../log/json.ts";
import { isReply } from "../../log/parts.ts";
import { textPart } from "../../log/text.ts";
import type { Event, ToolCallPart } from "../../log/types.ts";

/** The value of the `state` event `typed-meanwhile`: messages that the events up to `through` had not seen. */
export interface TypedMeanwhile {
  messages: string[];
  through: number;
}

/** Puts each message that was typed during a reply after that reply. */
export function inAnsweredOrder(events: Event[], remarks: Event[]): Event[] {
  const places = new Map<string, number>();
  for (const remark of remarks) {
    if (remark.type !== "state" || remark.key !== "typed-meanwhile") continue;
    const { messages, through } = asObject(remark.value) as unknown as TypedMeanwhile;
    for (const id of messages) places.set(id, through + 0.5);
  }
  const placeOf = ({ id, seq }: Event): number => places.get(id) ?? seq;
  return places.size === 0 ? events : events.toSorted((a, b) => placeOf(a) - placeOf(b));
}

/** The id of an event that `turn` writes. The events of one reply share the `commit`. */
export const turnEventId = (commit: string, index: number): string => `turn_${commit}_${index}`;
export const commitOf = ({ id }: Event): string | undefined => /^turn_([^_]+)_\d+$/.exec(id)?.[1];

/** Unique in a session, which a model's own id for a call is not. */
export const callKey = (event: string, callId: string): string => `${event}.${sha256(callId).slice(0, 8)}`;
export const resultId = (key: string): string => `${key}.result`;
const isResultId = (id: string): boolean => /^turn_\w+\.\w+\.result$/.test(id);

/** A message that the model reads and nobody typed. */
export const contextNote = (id: string, { seq, at }: Pick<Event, "seq" | "at">, text: string): Event => ({
  type: "message",
  id,
  seq,
  at,
  role: "user",
  injected: "context",
  parts: [textPart(text)],
});

export interface TurnCall {
  key: string;
  reply: Event;
  part: ToolCallPart;
  result?: Event;
  /** The model has replied since, while the call had no result. */
  isPassed: boolean;
}

/**
 * The calls that `turn` recorded, and the branch without their results. A call can wait for days while the
 * conversation goes on, so where a result came after a later reply, a note says so.
 */
export function pairCalls(branch: Event[]): { events: Event[]; calls: TurnCall[] } {
  const events: Event[] = [];
  const calls: TurnCall[] = [];
  const open = new Map<string, TurnCall>();
  const answeredBy = (event: Event): TurnCall | undefined => {
    if (isResultId(event.id)) return open.get(event.id);
    // The application may write a result itself.
    if (event.type !== "tool-result") return undefined;
    return [...open.values()].findLast(({ part, isPassed }) => part.id === event.callId && !isPassed);
  };
  for (const event of branch) {
    const answered = answeredBy(event);
    if (answered) {
      answered.result = event;
      open.delete(resultId(answered.key));
      const text = `[The earlier call of ${answered.part.name} has only now ended. Its result is shown with it above]`;
      if (answered.isPassed) events.push(contextNote(`${event.id}.late`, event, text));
      continue;
    }
    events.push(event);
    if (!isReply(event)) continue;
    const commit = commitOf(event);
    for (const call of open.values()) call.isPassed ||= commitOf(call.reply) !== commit;
    for (const part of commit ? event.parts : []) {
      if (part.type !== "tool-call") continue;
      const call = { key: callKey(event.id, part.id), reply: event, part, isPassed: false };
      calls.push(call);
      open.set(resultId(call.key), call);
    }
  }
  return { events, calls };
}

/** Puts each call's result after its reply. `standIn` words the result of a call that has none yet. */
export function withResults(events: Event[], calls: TurnCall[], standIn: (call: TurnCall) => string): Event[] {
  const results = new Map<string | undefined, Event[]>();
  for (const call of calls) {
    const { key, reply, part } = call;
    const place = { id: `${key}.open`, seq: reply.seq, at: reply.at, callId: part.id };
    const result = call.result ?? { type: "tool-result", ...place, isError: true, parts: [textPart(standIn(call))] };
    const others = results.get(commitOf(reply));
    if (others) others.push(result);
    else results.set(commitOf(reply), [result]);
  }
  const lastOf = new Map(events.map((event) => [commitOf(event), event]));
  return events.flatMap((event) => {
    const commit = commitOf(event);
    return lastOf.get(commit) === event ? [event, ...(results.get(commit) ?? [])] : event;
  });
}
