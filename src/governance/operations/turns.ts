// The store's side of `turn`. The model and the tools run in the caller's process, in ../turn.
import { isDeepStrictEqual } from "node:util";
import { costOf } from "../../context/models/cost.ts";
import { joinedText } from "../../formats/providers/common/api-turns.ts";
import type { CarryonError } from "../../log/errors.ts";
import { isReply } from "../../log/parts.ts";
import type { Event, EventOf } from "../../log/types.ts";
import type { Parsed, OutputOf } from "../contract/operations.ts";
import { requireOwnFiles } from "../engine/attachments.ts";
import type { Handlers } from "../engine/call.ts";
import type { Change } from "../engine/change.ts";
import { changeOnce, changeSession } from "../engine/commit.ts";
import { leased, leaseLost } from "../engine/leases.ts";
import { readTurnState, type RunningTurn, turnLost, type StoredTurns, writeTurnState } from "../engine/turn-state.ts";
import { addReply, typedSince } from "../engine/typed-meanwhile.ts";
import { inStatus, invalid, refusal } from "../errors.ts";
import { callKey, commitOf, resultId, type TurnCall, turnEventId } from "../model/conversation-order.ts";
import { isLive } from "../model/lifecycle.ts";
import { after } from "../model/time.ts";
import { type ModelContext, contextOf, requireUsable } from "./context.ts";
import { activateFor } from "./messages.ts";
import { findEffect, saveEffect } from "./tools.ts";

/** A running turn reports every ten seconds. */
const HOLD = "30s";
const ANSWERED_KEPT = 50;

function needsReply({ last, calls, openCalls }: ModelContext, { cutReply }: StoredTurns): boolean {
  if (!last || !isReply(last)) return true;
  const isLatest = ({ reply }: TurnCall): boolean => commitOf(reply) === commitOf(last);
  return !openCalls.some(isLatest) && (last.id === cutReply || calls.some(isLatest));
}

function recordSetup(change: Change, { instructions, tools }: Parsed<"prepareTurn">, { stored }: ModelContext): void {
  const known = (kind: string): EventOf<"instructions"> | undefined => stored.find((event) => event.kind === kind);
  if (instructions !== undefined && instructions !== known("system")?.text) {
    change.add({ type: "instructions", kind: "system", text: instructions });
  }
  if (tools && !isDeepStrictEqual(tools, known("tools")?.tools))
    change.add({ type: "instructions", kind: "tools", tools });
}

async function prepare(change: Change, input: Parsed<"prepareTurn">): Promise<OutputOf<"prepareTurn">> {
  const { call, now } = change;
  const { turn: id, api, model, lease } = input;
  requireUsable(change.record, input);
  if (change.record.status === "paused") throw inStatus("paused");
  if (lease && !leased(change, lease)) throw leaseLost();
  const state = await readTurnState(call, input.session);
  if (state.running && state.running.id !== id && now < state.running.until) {
    throw refusal("lease_held", "Another turn is running in this session.", "Try again when it has ended.");
  }
  activateFor(change);
  const { record } = change;
  const context = await contextOf(call, record, input.instructions);
  const { events, calls, channel, items, omitted } = context;
  const isAsking = needsReply(context, state);
  if (isAsking) {
    recordSetup(change, input, context);
    change.count("contextRetrieved", items.length);
    change.remark("context", { api, model, builtFrom: record.version, items, omitted });
  }
  const open = { ...state.open };
  for (const { key, result } of calls) if (result) delete open[key];
  const running = { id, until: after(now, HOLD), channel, checked: change.record.version, typed: [] };
  writeTurnState(change, { ...state, open, running });
  return {
    agent: record.agent,
    instructions: context.instructions,
    events,
    artifacts: Object.fromEntries(
      [...context.artifacts].map(([hash, bytes]) => [hash, Buffer.from(bytes).toString("base64")]),
    ),
    omitted,
    openCalls: context.openCalls.map(({ key, part: { id, name, input } }) => ({ key, id, name, input })),
    needsReply: isAsking,
    lastReply: joinedText(events.findLast(isReply)?.parts ?? []),
  };
}

async function settleEffect(change: Change, { effect: outcome }: Parsed<"recordTurn">): Promise<void> {
  const effect = outcome && (await findEffect(change, outcome.effect));
  if (!outcome || effect?.status !== "claimed") return;
  saveEffect(change, { ...effect, status: outcome.status, result: outcome.result, at: change.now });
}

function countCost(change: Change, { events }: Parsed<"recordTurn">): void {
  const costs = events.flatMap((event) =>
    event.type === "message" && !event.supersedes ? (costOf(event.model, event.usage) ?? []) : [],
  );
  const cost = costs.reduce((sum, each) => sum + each, 0);
  if (!cost) return;
  change.count("costOfCompleted", cost);
  if (change.record.status !== "closed") change.remark("report", { cost });
}

function writeFault(
  change: Change,
  { turn, lease }: Parsed<"recordTurn">,
  state: StoredTurns,
): CarryonError | undefined {
  if (!isLive(change.record.status)) return inStatus(change.record.status);
  if (state.running?.id !== turn) return turnLost();
  return lease && !leased(change, lease) ? leaseLost() : undefined;
}

/** The calls that are open once these events are in. */
function openAfter(before: StoredTurns["open"], events: Event[], answers: string | undefined): StoredTurns["open"] {
  const open = { ...before };
  if (answers) delete open[answers];
  // A reply that ended early comes with results that close its calls.
  const closed = new Set(events.flatMap((event) => (event.type === "tool-result" ? event.callId : [])));
  for (const { id, seq, parts, supersedes } of events.filter(isReply)) {
    for (const part of supersedes ? [] : parts) {
      if (part.type === "tool-call" && !closed.has(part.id)) open[callKey(id, part.id)] = seq;
    }
  }
  return open;
}

function answeredAfter({ open, answered }: StoredTurns, key: string | undefined): StoredTurns["answered"] {
  const seq = key === undefined ? undefined : open[key];
  return key && seq ? [...answered, { result: resultId(key), reply: seq }].slice(-ANSWERED_KEPT) : answered;
}

async function addStep(change: Change, input: Parsed<"recordTurn">, running: RunningTurn) {
  const { commit, answers } = input;
  if (input.events.length === 0) return { events: [], running };
  await requireOwnFiles(change, input.events);
  const typed = [...running.typed, ...(await typedSince(change, running.checked))];
  const events = addReply(change, { channel: running.channel, typed }, () =>
    input.events.map((event, index) =>
      change.addOwn({ ...event, id: answers ? resultId(answers) : turnEventId(commit, index) }),
    ),
  );
  return { events, running: { ...running, typed, checked: change.record.version } };
}

async function record(change: Change, input: Parsed<"recordTurn">): Promise<OutputOf<"recordTurn">> {
  const { answers, end } = input;
  const state = await readTurnState(change.call, input.session);
  // What a tool did and what a reply cost are kept even when the turn may write no more.
  await settleEffect(change, input);
  countCost(change, input);
  change.failure = writeFault(change, input, state);
  if (state.running?.id !== input.turn) return {};
  if (change.failure) {
    if (end) writeTurnState(change, { ...state, running: undefined });
    return {};
  }
  const { events, running } = await addStep(change, input, state.running);
  const lastReply = events.findLast(isReply)?.id ?? running.lastReply;
  writeTurnState(change, {
    open: openAfter(state.open, events, answers),
    answered: answeredAfter(state, answers),
    running: end ? undefined : { ...running, lastReply, until: after(change.now, HOLD) },
    cutReply: (end === "failed" && lastReply) || state.cutReply,
  });
  return {};
}

export const turnHandlers: Handlers<"prepareTurn" | "recordTurn"> = {
  prepareTurn: (call, input) => changeSession(call, input.session, (change) => prepare(change, input)),

  async recordTurn(call, input) {
    const { session, commit, events, answers } = input;
    if (answers && (events.length !== 1 || events[0]?.type !== "tool-result")) {
      throw invalid("answers: needs exactly one event, a tool's result.");
    }
    const once = { operation: "recordTurn", key: events.length > 0 ? commit : undefined, request: events };
    return changeOnce(call, session, once, (change) => record(change, input));
  },
};
