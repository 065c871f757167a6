import { isOutput, isRequest, partsOf } from "../../log/parts.ts";
import { textOf } from "../../log/text.ts";
import type { EventOf, ToolCallPart } from "../../log/types.ts";
import { pointerAt, type StoredEvent } from "../../store/stored-log.ts";
import type { Delegation, Explanation, Gap, Quote, Read, Reason } from "../explanation.ts";
import { hasSeal, isReadable } from "../replies.ts";
import type { SessionLogs } from "./logs.ts";
import { Reads, Reasons } from "./reasons-and-reads.ts";
import { gap, quote } from "./quotes.ts";

export type Trail = Pick<Explanation, "request" | "leadUp" | "reasons" | "reads" | "delegations" | "gaps">;

/** A request this short, such as "yes, go on", says little without what it answers. */
const FEW_WORDS = 24;
/** No real chain of sub-agents, or of moves, is longer. A made-up log could have a loop. */
const MAX_LINKS = 100;

/** An event and those before it on its branch, newest first. At a move, it continues in the original session. */
async function* eventsBefore(logs: SessionLogs, start: StoredEvent): AsyncGenerator<StoredEvent> {
  let moves = 0;
  for (let stored: StoredEvent | undefined = start; stored; ) {
    yield stored;
    const departure: StoredEvent | undefined = moves < MAX_LINKS ? await logs.departureOf(stored) : undefined;
    if (departure) moves++;
    stored = departure ?? stored.log.parentOf(stored);
  }
}

const said = (stored: StoredEvent): Quote => quote(stored, textOf(partsOf(stored.event)));

/**
 * Whether this is a sub-agent's task or a later order. Attachments that the agent injects follow a tool result instead.
 */
function isOrder({ log, event, position }: StoredEvent): boolean {
  if (event.type === "agent-message") return !event.from.startsWith(`${event.to}/`);
  if (event.type !== "message" || event.role !== "user") return false;
  if (event.injected !== "context") return event.injected === undefined;
  const before = log.parentOf({ log, event, position })?.event;
  return !before || (isOutput(before) && !partsOf(before).some(({ type }) => type === "tool-call"));
}

/** What came before an event in its own thread. */
interface ThreadHistory {
  /** The user's request or, in a sub-agent, the order that it last got. */
  prompt?: StoredEvent;
  /** In a sub-agent: whether it had already worked before that order. */
  isFollowUp: boolean;
  leadUp: Trail["leadUp"];
  reasons: Reason[];
  reads: Read[];
  gaps: Gap[];
  readingGaps: Gap[];
}

async function historyBefore(logs: SessionLogs, start: StoredEvent, call?: ToolCallPart): Promise<ThreadHistory> {
  const isMain = start.event.thread === undefined;
  const segment: Omit<ThreadHistory, "reasons" | "reads" | "readingGaps"> = { isFollowUp: false, leadUp: [], gaps: [] };
  const reasons = new Reasons(start, call);
  const reads = new Reads();
  let isInContext = true;
  for await (const stored of eventsBefore(logs, start)) {
    const { event } = stored;
    const { prompt, leadUp } = segment;
    const wantsLeadUp = isMain && !!prompt && said(prompt).text.length <= FEW_WORDS;
    if (isMain ? isRequest(event) : isOrder(stored)) {
      if (wantsLeadUp) leadUp.unshift({ ...said(stored), role: "user" });
      if (prompt) break;
      segment.prompt = stored;
      continue;
    }
    if (!prompt) reasons.add(stored);
    if (!prompt && event.type === "erased")
      segment.gaps.push(gap(stored, "erased", `An event on the way (${event.was}) was erased.`));
    if (isInContext) reads.add(stored);
    // A move resends the turns that a sealed compaction replaced, so only a compaction in this session hid them.
    if (
      event.type === "compaction" &&
      isInContext &&
      (event.summary || (stored.log.id === start.log.id && !logs.originOf(stored)))
    ) {
      isInContext = false;
      if (!event.summary) segment.gaps.push(compactionGap(stored, event));
    }
    if (!prompt || !isOutput(event)) continue;
    segment.isFollowUp = true;
    if (wantsLeadUp && leadUp.length === 0 && said(stored).text) leadUp.push({ ...said(stored), role: "assistant" });
    if (!wantsLeadUp && (reads.isFull || !isInContext)) break;
  }
  const [stated, read] = [reasons.finish(), reads.finish()];
  return {
    ...segment,
    reasons: stated.reasons,
    reads: read.reads,
    gaps: [...stated.gaps, ...segment.gaps],
    readingGaps: read.gaps,
  };
}

const compactionGap = (stored: StoredEvent, { sealed }: EventOf<"compaction">): Gap =>
  sealed
    ? gap(stored, "sealed", "The model knew the earlier turns only from a sealed compaction.")
    : gap(stored, "unrecorded", "The model knew the earlier turns only from a summary that was not recorded.");

/** The call that made a delegation, which stands shortly before it. */
function delegatingCall(delegation: StoredEvent<EventOf<"delegation">>): [StoredEvent, ToolCallPart?] {
  const { log, event } = delegation;
  const [holder] = event.callId ? log.scan("message", delegation.position, -1, event.callId) : [];
  const call = holder?.event.parts.find((part) => part.type === "tool-call" && part.id === event.callId);
  return holder && call?.type === "tool-call" ? [holder, call] : [delegation];
}

/** The delegating model's last message up to `time`, which is when it sent a later order. */
function senderAt(delegation: StoredEvent, time: string): StoredEvent | undefined {
  let sender: StoredEvent | undefined;
  for (const stored of delegation.log.scan("message", delegation.position, 1)) {
    if (stored.event.thread !== delegation.event.thread) continue;
    if (stored.event.at > time) break;
    if (isOutput(stored.event)) sender = stored;
  }
  return sender;
}

function describe(
  stored: StoredEvent<EventOf<"delegation">>,
  followUp: StoredEvent | undefined,
  gaps: Gap[],
): Omit<Delegation, "reasons"> {
  const { child: thread, name = null, task, model = null, tools = null, permissions = null } = stored.event;
  const isTaskKnown = task.some(isReadable);
  if (followUp && hasSeal(followUp.event))
    gaps.push(gap(followUp, "sealed", "A later order to the sub-agent is sealed."));
  if (hasSeal(stored.event)) gaps.push(gap(stored, "sealed", "The sub-agent's task is sealed."));
  else if (!isTaskKnown) gaps.push(gap(stored, "unrecorded", "The sub-agent's task was not recorded."));
  const told = { task: isTaskKnown ? said(stored) : null, followUp: followUp && said(followUp) };
  return { ...pointerAt(stored), thread, name, ...told, model, tools, permissions };
}

/** Follows an action back through each delegation to the user's request. Everything in it is quoted from the log. */
export async function trailOf(logs: SessionLogs, start: StoredEvent, call?: ToolCallPart): Promise<Trail> {
  let segment = await historyBefore(logs, start, call);
  const { reasons, reads } = segment;
  const gaps = [...segment.gaps, ...segment.readingGaps];
  const delegations: Delegation[] = [];
  let actor = start;
  while (actor.event.thread !== undefined) {
    const delegation = delegations.length < MAX_LINKS ? actor.log.delegationOf(actor) : undefined;
    if (!delegation || delegation.event.thread === actor.event.thread) {
      gaps.push(gap(actor, "unrecorded", "The log does not show who started this sub-agent."));
      return { request: null, leadUp: [], reasons, reads, delegations, gaps };
    }
    const followUp = segment.isFollowUp ? segment.prompt : undefined;
    const sender = followUp && senderAt(delegation, followUp.event.at);
    const [holder, made] = sender ? [sender] : delegatingCall(delegation);
    segment = await historyBefore(logs, holder, made);
    delegations.unshift({ ...describe(delegation, followUp, gaps), reasons: segment.reasons });
    gaps.push(...segment.gaps);
    actor = holder;
  }
  const { prompt, leadUp } = segment;
  if (!prompt) gaps.push(gap(actor, "unrecorded", "The log holds no request of the user before this."));
  return { request: prompt ? said(prompt) : null, leadUp, reasons, reads, delegations, gaps };
}

/** For a change that no model is known to have made: only what the user had last asked for. */
export async function requestAt(logs: SessionLogs, last: StoredEvent | undefined): Promise<Trail> {
  const { prompt, leadUp = [] } = last ? await historyBefore(logs, last) : {};
  return { request: prompt ? said(prompt) : null, leadUp, reasons: [], reads: [], delegations: [], gaps: [] };
}
