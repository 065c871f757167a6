import type { HistoryEntry } from "../context/history.ts";
import { MIN_FIT_TOKENS } from "../context/fit.ts";
import { hostedText } from "../context/hosted-text.ts";
import { selectContext } from "../context/select.ts";
import { textTokens, tokensOf } from "../context/tokens.ts";
import { withoutKeys } from "../formats/providers/common/keys.ts";
import { joinedText } from "../formats/providers/common/api-turns.ts";
import { CarryonError } from "../log/errors.ts";
import { newEventId } from "../log/ids.ts";
import { isUserMessage, partsOf } from "../log/parts.ts";
import { textPart } from "../log/text.ts";
import type { Event, EventOf } from "../log/types.ts";
import { type AgentLoop, contextWindow, type TurnRun } from "./agent-loop.ts";
import { type CompactionPlan, planCompaction, summaryPlan } from "./compaction-policy.ts";
import { invalidOption } from "./option-checks.ts";
import { requestReply } from "./request.ts";
import { bodyOf, recordNote, revisionOf } from "./session-log.ts";
import { OWN_WIRE } from "./tools.ts";
import type { CompactOptions } from "./types.ts";

type Summary = Pick<EventOf<"compaction">, "instructions" | "wire"> & { summary: string };

const MAX_HALVINGS = 6;

/** The events of a branch that are in the model's context, without instructions. */
const liveEvents = (branch: HistoryEntry[]): Event[] =>
  selectContext(branch, "live").context.flatMap(({ entry }) =>
    entry.event.type === "instructions" ? [] : entry.event,
  );

export const liveEventIds = (branch: HistoryEntry[]): string[] => liveEvents(branch).map(({ id }) => id);

function eventTokens(event: Event): number {
  if (event.type === "compaction") return textTokens(event.summary ?? "");
  if (event.type === "instructions") return textTokens(event.text ?? JSON.stringify(event.tools ?? []));
  return event.type === "hosted-tool" ? textTokens(hostedText(event)) : tokensOf([{ parts: partsOf(event) }]);
}

/** The provider's own count for the latest reply, and an estimate of what came after it. */
function contextTokens({ log, thread }: AgentLoop): number {
  let tokens = 0;
  for (let event = log.branches.leaf(thread); event; event = log.branches.parentOf(event.id)) {
    if (event.type === "compaction") return tokens + eventTokens(event);
    // A copied event's usage was counted on another agent's context.
    const usage = event.type === "message" && !event.origin ? event.usage : undefined;
    if (usage?.input) return tokens + usage.input + (usage.output ?? 0);
    tokens += eventTokens(event);
  }
  return tokens;
}

/** Asks the model to sum up the branch that ends at `leaf`. If even that overflows, it is shown less. */
async function summarize(
  agent: AgentLoop,
  run: TurnRun,
  leaf: string,
  { instructions, budget }: CompactionPlan,
): Promise<Summary> {
  const { log, thread } = agent;
  const event: Event = {
    type: "message",
    role: "user",
    parts: [textPart(instructions)],
    id: newEventId(),
    seq: Infinity,
    at: "",
  };
  const history = (): ReturnType<typeof log.history> => {
    const { branch, rest } = log.history(thread, leaf);
    return { branch: [...branch, { session: log.header.id, format: log.header.agent, event }], rest };
  };
  const least = MIN_FIT_TOKENS + 2 * textTokens(instructions);
  for (let halvings = 0; ; halvings++) {
    const shown = Math.max(least, Math.floor(budget / 2 ** halvings));
    const { reply, error } = await requestReply(agent, run, { history, budget: shown });
    if (error?.code === "context_overflow" && shown > least && halvings < MAX_HALVINGS) continue;
    if (error || !reply) throw error;
    const summary = joinedText(reply.events.flatMap((said) => (said.type === "message" ? said.parts : []))).trim();
    const wire = { format: OWN_WIRE, value: { model: reply.model, usage: reply.usage } };
    if (summary !== "" && reply.stop !== "length") return { summary, instructions, wire };
    throw new CarryonError({
      code: "compaction_failed",
      message: `The model's summary was ${summary === "" ? "empty" : "cut short"}, so nothing was replaced.`,
      remedy: "Compact again, with another provider or with a summary of your own.",
    });
  }
}

function checkSummary(summary: string): string {
  if (typeof summary === "string" && summary.trim() !== "") return summary;
  throw invalidOption("The summary is empty.", "Give its text.");
}

export async function compact(agent: AgentLoop, run: TurnRun, options: CompactOptions): Promise<string> {
  const { keep = 0, summary: own } = options;
  const events = liveEvents(agent.log.history(agent.thread).branch);
  const asked = events.flatMap((event, index) => (isUserMessage(event) ? index : []));
  const cut = keep === 0 ? events.length : (asked.at(-keep) ?? 0);
  const [replaced, kept] = [events.slice(0, cut), events.slice(cut)];
  if (replaced.length === 0) {
    const message = "There is nothing to compact: every turn would be kept.";
    throw new CarryonError({ code: "nothing_to_compact", message, remedy: "Compact later, or keep fewer turns." });
  }
  const plan = summaryPlan(contextWindow(run.models[0]));
  plan.instructions = options.instructions ?? plan.instructions;
  const leaf = agent.log.branches.leaf(agent.thread)?.id ?? "";
  const summary = own === undefined ? await summarize(agent, run, leaf, plan) : ownSummary(own);
  await logCompaction(agent, summary, replaced, kept);
  return withoutKeys(summary.summary, agent.log.keys());
}

const ownSummary = (text: string): Summary => ({
  summary: checkSummary(text),
  instructions: "None: the user wrote this summary.",
});

async function logCompaction(
  agent: AgentLoop,
  summary: Summary,
  replaced: Event[],
  kept: Event[],
  isLast = false,
): Promise<void> {
  const ids = { replaced: replaced.map(({ id }) => id), kept: kept.map(({ id }) => id) };
  await agent.log.append([
    { type: "compaction", ...summary, ...ids, summaryLast: isLast || undefined, thread: agent.thread },
  ]);
}

/** Compacts if the policy says so. The user's latest message always stays as it is. */
export async function compactIfNeeded(agent: AgentLoop, run: TurnRun, overflowed: boolean): Promise<boolean> {
  if (agent.compaction === "manual") return false;
  const { log, thread } = agent;
  const [model] = run.models;
  // The latest count may be of a shorter request, and a summary must not be made from less than fits.
  const estimate = overflowed
    ? liveEvents(log.history(thread).branch).reduce((sum, event) => sum + eventTokens(event), 0)
    : 0;
  const tokens = Math.min(Math.max(contextTokens(agent), estimate), agent.budget ?? Infinity);
  const policy = agent.compaction === "auto" ? undefined : agent.compaction;
  const { provider, endpoint } = model;
  const window = contextWindow(model);
  const plan = planCompaction({ model: provider.model, machine: endpoint.machine, policy, window, tokens, overflowed });
  if (!plan) return false;
  const events = liveEvents(log.history(thread).branch);
  const request = events.findLast(isUserMessage);
  const replaced = events.filter((event) => event !== request);
  if (replaced.every(({ type }) => type === "compaction")) return false;
  const isUnanswered = request === log.branches.leaf(thread);
  const last = request && isUnanswered ? log.branches.parentOf(request.id) : log.branches.leaf(thread);
  const summary = await summarize(agent, run, last?.id ?? "", plan).catch((error: unknown) => {
    // The request may still fit, so a failed compaction is only a warning.
    if (overflowed || run.signal.aborted || !(error instanceof CarryonError)) throw error;
    run.warn(`The conversation nears the model's window, and could not be compacted. ${error.message}`);
  });
  if (!summary) return false;
  if (plan.isReset) {
    const { resetText } = await import("./reset.ts");
    const { branch } = log.history(thread, last?.id);
    summary.summary = resetText(log.header.id, log.header.agent, branch, plan.budget, summary.summary);
  }
  await logCompaction(agent, summary, replaced, request ? [request] : [], !isUnanswered);
  run.warn(`The conversation was ${plan.isReset ? "reset to a handoff" : "compacted"} to fit the model's window.`);
  return true;
}

function latestCompaction({ log, thread }: AgentLoop): EventOf<"compaction"> | undefined {
  return log.branches.live(thread).findLast((event) => event.type === "compaction");
}

/** Adds a readable summary to a provider's sealed compaction. If that fails, the next turn tries again. */
export async function addReadableSummary(agent: AgentLoop, run: TurnRun): Promise<void> {
  const { log } = agent;
  const sealed = latestCompaction(agent);
  const before = sealed && log.branches.parentOf(sealed.id);
  // A copied compaction is rebuilt from the events before it, which avoids a request that the user did not expect.
  if (!sealed?.sealed || sealed.summary || sealed.origin || !before) return;
  try {
    const summary = await summarize(agent, run, before.id, summaryPlan(contextWindow(run.models[0])));
    await log.append([revisionOf({ ...sealed, ...summary, wire: sealed.wire ?? summary.wire })]);
  } catch (error) {
    if (!(error instanceof CarryonError)) throw error;
    run.warn(`The provider's sealed compaction has no readable summary yet. ${error.message}`);
  }
}

function requireCompaction(agent: AgentLoop): EventOf<"compaction"> {
  const compaction = latestCompaction(agent);
  if (compaction) return compaction;
  throw new CarryonError({
    code: "no_compaction",
    message: "The session has no compaction.",
    remedy: "Compact first.",
  });
}

/** Drops the sealed form from the revision, or its issuer would read that instead of the edit. */
export async function editSummary(agent: AgentLoop, summary: string): Promise<void> {
  const { sealed: _sealed, wire: _wire, origin: _origin, ...compaction } = requireCompaction(agent);
  const instructions = compaction.instructions ?? ownSummary(summary).instructions;
  await agent.log.append([revisionOf({ ...compaction, instructions, summary: checkSummary(summary) })]);
}

/** Leaves the compaction on a dead branch, and repeats the later turns on one without it. */
export async function undoCompaction(agent: AgentLoop): Promise<void> {
  const { log, thread } = agent;
  const compaction = requireCompaction(agent);
  const path = log.branches.live(thread);
  const place = path.indexOf(compaction);
  if (liveEvents(log.history(thread).branch.slice(0, place)).length === 0) {
    const message = "The session does not hold the turns that its summary replaced.";
    throw new CarryonError({ code: "no_compaction", message, remedy: "Edit the summary instead." });
  }
  const session = log.header.id;
  await log.append([
    recordNote(`The compaction ${compaction.id} was undone.`, "compaction_undone", thread),
    { type: "update", leaf: path[place - 1]?.id ?? null, thread },
    ...path
      .slice(place + 1)
      .map((event) => ({ ...bodyOf(event), origin: event.origin ?? { session, event: event.id } })),
  ]);
}
