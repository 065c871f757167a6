// One governed turn: the library's loop, on the session's context, with each call admitted and each step recorded.
import { type AgentLoop, contextWindow, newAgentLoop, TurnRun } from "../../client/agent-loop.ts";
import { type MessageContent, messageContent } from "../../client/attachments.ts";
import { aborted } from "../../client/http.ts";
import { recipientOf } from "../../client/recipients.ts";
import { newRow } from "../../client/new-session.ts";
import { SessionLog } from "../../client/session-log.ts";
import { withSignals } from "../../client/signals.ts";
import { definitionsOf } from "../../client/tools.ts";
import { takeTurn } from "../../client/turn.ts";
import { TurnConstraints } from "../../client/turn-constraints.ts";
import type { Update } from "../../client/types.ts";
import { totalUsage } from "../../client/usage.ts";
import { joinedText } from "../../formats/providers/common/api-turns.ts";
import { CarryonError } from "../../log/errors.ts";
import { newEventId } from "../../log/ids.ts";
import { isReply } from "../../log/parts.ts";
import type { EventOf, ToolCallPart } from "../../log/types.ts";
import type { ArchiveStore } from "../../store/archive.ts";
import type { InputOf, Methods } from "../contract/operations.ts";
import { CallRunner, type CallRunnerOptions } from "./calls.ts";
import { TurnLogStore } from "./log-store.ts";
import { checkedModels } from "./options.ts";
import { TurnRecorder, type TurnContext } from "./recorder.ts";
import { Traces } from "./traces.ts";
import type { TurnOptions, TurnResult, TurnUpdate } from "./types.ts";

const SHARE_OF_WINDOW = 0.6;

/** Leaves the library's loop when a call has no result yet. */
class CallPending extends Error {}

interface GovernedTurn extends CallRunnerOptions {
  terms: TurnConstraints;
  calls: CallRunner;
}

type TurnReply = Omit<TurnResult, "approvals" | "needsResume" | "omitted">;

async function receive(
  { recorder, options: { session, messageId } }: GovernedTurn,
  { parts, artifacts }: MessageContent,
): Promise<void> {
  await recorder.putFiles([{ type: "message", role: "user", parts }], artifacts);
  await recorder.api.receiveMessage({ session, messageId, parts: parts as InputOf<"receiveMessage">["parts"] });
}

async function agentFor(turn: GovernedTurn, context: TurnContext): Promise<AgentLoop> {
  const { options, models, recorder, calls, traces, signal } = turn;
  const { machine } = models[0].endpoint;
  const now = (): string => machine.now().toISOString();
  const reader = recipientOf(models[0].endpoint.target);
  const store = new TurnLogStore(recorder, context, now(), reader);
  // A log calls only the four methods that this store has.
  const log = await SessionLog.open(store as unknown as ArchiveStore, machine, newRow("governed", machine));
  log.recipients.set(undefined, reader);
  const { tools, fallbacks, maxSteps, secrets } = options;
  const budget = options.budget ?? Math.floor(Math.min(...models.map(contextWindow)) * SHARE_OF_WINDOW);

  async function runCalls(parts: ToolCallPart[]): Promise<boolean> {
    const open = parts.map(({ id, name, input }) => ({ key: store.keyOf(id), id, name, input }));
    const results = await calls.runAll(open, false);
    if (signal.aborted) throw aborted(signal);
    for (const result of results) {
      if (!result) throw new CallPending();
      store.remember({ ...result.body, id: newEventId(), at: now() }, result.artifacts);
    }
    await log.refresh();
    return results.some((result) => result?.isValid);
  }
  return {
    // A governed session is shortened by its summary, and a compaction would cross channels.
    ...newAgentLoop(log, models[0], { tools, fallbacks, maxSteps, secrets, budget, compaction: "manual" }),
    supervisor: { runCalls, watchRequest: (model, send) => traces.request(model, send) },
  };
}

async function reply(turn: GovernedTurn, context: TurnContext): Promise<TurnReply> {
  const agent = await agentFor(turn, context);
  const emit = (update: Update): void => {
    if (update.type === "text" || update.type === "reasoning" || update.type === "warning") turn.emit(update);
  };
  const run = new TurnRun(agent, turn.signal, emit, turn.terms);
  const known = agent.log.events.length;
  const replies = (): EventOf<"message">[] =>
    agent.log.events
      .slice(known)
      .filter(isReply)
      .filter(({ supersedes }) => !supersedes);
  try {
    const { text, output, stop, provider, warnings } = await takeTurn(agent, run, undefined);
    return { text, output, stop, provider, usage: totalUsage(replies()), warnings };
  } catch (error) {
    if (!(error instanceof CallPending)) throw error;
    const text = joinedText(replies().at(-1)?.parts ?? []);
    const [{ provider }] = run.models;
    return { text, output: undefined, stop: "waiting", provider, usage: totalUsage(replies()), warnings: run.warnings };
  }
}

/** The result when there is nothing new to answer. It makes a turn safe to repeat, as after a lost response. */
async function earlierReply(
  { options, terms }: GovernedTurn,
  { lastReply: text, openCalls }: TurnContext,
): Promise<TurnReply> {
  const checked = await terms.outputIn(text);
  const output = "value" in checked ? checked.value : undefined;
  const unasked = { provider: options.provider, usage: totalUsage([]), warnings: [] };
  if (openCalls.length > 0) return { ...unasked, text: "", output: undefined, stop: "waiting" };
  return { ...unasked, text, output, stop: "already-answered" };
}

async function continueTurn(turn: GovernedTurn): Promise<TurnResult> {
  const { options, recorder, calls, traces, signal } = turn;
  const { provider, instructions, tools = [], agentVersion } = options;
  const setup = { api: provider.api, model: provider.model, instructions, tools: definitionsOf(tools), agentVersion };
  let context = await recorder.prepare(setup, signal);
  traces.nameAgent(context.agent);
  const results = await calls.runAll(context.openCalls, true);
  if (signal.aborted) throw aborted(signal);
  if (results.some(Boolean)) context = await recorder.prepare(setup, signal);
  const ending = context.needsReply ? await reply(turn, context) : await earlierReply(turn, context);
  return { ...ending, approvals: calls.approvals, needsResume: calls.needsResume, omitted: context.omitted };
}

export interface UpdateReader {
  emit: (update: TurnUpdate) => void;
  /** Aborts when nobody reads any more. */
  left?: AbortSignal;
}

export async function runTurn<Output>(
  api: Methods,
  options: TurnOptions<Output>,
  { emit, left }: UpdateReader = { emit: () => {} },
): Promise<TurnResult<Output>> {
  const models = checkedModels(options);
  definitionsOf(options.tools ?? []);
  const terms = new TurnConstraints({ output: options.output }, options.tools);
  const content = options.input === undefined ? undefined : messageContent(options.input);
  const recorder = new TurnRecorder(api, options.session, options.lease);
  const traces = await Traces.of(options.session);
  const work = async (signal: AbortSignal): Promise<TurnResult> => {
    const around = { options, models, recorder, traces, signal, emit };
    const turn = { ...around, terms, calls: new CallRunner(around) };
    try {
      if (content) await receive(turn, content);
      const result = await continueTurn(turn);
      await recorder.end("done");
      return result;
    } catch (error) {
      await recorder.end("failed");
      if (error instanceof CarryonError) error.details.session = options.session;
      throw recorder.lost.aborted ? recorder.lost.reason : error;
    }
  };
  const signals = [options.signal, left, recorder.lost];
  // The output has passed the schema that names its type.
  return (await traces.turn(models[0], () => withSignals(signals, work))) as TurnResult<Output>;
}
