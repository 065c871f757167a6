// What Carryon does when an agent calls it. This runs after every tool call, so all that is heavy loads on demand.
import { policyOf } from "../context/policy.ts";
import type { ContextUse, HookCall } from "../formats/agents/common/hooks.ts";
import { statOf } from "../io/read-files.ts";
import { sessionIdFor } from "../log/ids.ts";
import { grouped } from "../log/text.ts";
import { policySettings } from "../sessions/policy.ts";
import { windowInUse } from "../sessions/window.ts";
import { withWorkspace } from "../sessions/workspace.ts";
import { type HookCaller, HookState } from "./hook-state.ts";

/** The share of an agent's own limit at which a handoff is due, however large the window is. */
const BEFORE_COMPACTION = 0.8;

/** Where the calling session is stored. Undefined before its first record, and for one that is not stored at all. */
function locateSession({ machine, agent, call }: HookCaller): { path: string; nativeId: string } | undefined {
  const { transcript, nativeId } = call;
  if (transcript) return statOf(transcript)?.size ? { path: transcript, nativeId } : undefined;
  return agent.find(machine).find((found) => found.nativeId === nativeId);
}

async function save(caller: HookCaller): Promise<void> {
  const location = locateSession(caller);
  if (!location) return;
  const { saveNewTurns } = await import("../archive/save-new-turns.ts");
  await withWorkspace(caller.machine, "write", (workspace) => saveNewTurns(workspace, caller.agent, location));
}

function handoffReminder({ machine, agent }: HookCaller, use: ContextUse, state: HookState): string | undefined {
  const { tokens, model = "" } = use;
  const { policies, handoffAt } = policySettings(machine);
  const window = windowInUse(machine, agent.name, use);
  const share = tokens / window;
  const { compactsAt = Infinity } = use;
  const nearsCompaction = tokens >= compactsAt * BEFORE_COMPACTION;
  if ((share < handoffAt && !nearsCompaction) || !state.setFlag("nudged")) return undefined;
  const assumed = use.isWindowAssumed && window === use.window ? `, if it is ${grouped(window)} tokens` : "";
  const soon = nearsCompaction ? `, and it will be compacted near ${grouped(compactsAt)} tokens` : "";
  const then =
    policyOf(model, policies) === "reset"
      ? "Then finish the step in hand, and ask the user to start a new session: it will be briefed."
      : "Then carry on: you will be briefed again after the context is compacted.";
  return (
    `Carryon: ${Math.min(99, Math.round(share * 100))}% of your context window is used${assumed}${soon}. Prepare your handoff now: ` +
    "record decisions with their reasons, constraints, blockers and your next step with `carryon note`, and run " +
    `\`carryon checkpoint\`. ${then} There is no need to hurry or to cut the task short.`
  );
}

/** For an agent that does not announce its compactions: whether there is one that has had no briefing. */
function needsRebriefing({ hooks, call: { transcript } }: HookCaller, state: HookState, use?: ContextUse): boolean {
  if (!hooks.compactionIn || !transcript) return false;
  const { offset, mark } = state.scan;
  const size = statOf(transcript)?.size ?? 0;
  const found = size > 0 ? hooks.compactionIn(transcript, size < offset ? 0 : offset, size) : undefined;
  const isNew = !!found && found !== mark;
  const isDue = isNew && state.setFlag(`compaction-${found}-${size}`) && !state.clearFlag("ahead");
  state.scan = { offset: size, mark: found ?? mark };
  if (isNew) return isDue;
  if (use?.willCompact) return state.setFlag("ahead");
  // The compaction that was foreseen did not come, so the next one needs its own briefing.
  state.clearFlag("ahead");
  return false;
}

/** Whether the previous call was the same start. Each kind has a flag: Codex reports a resume and a compaction in a row. */
function isRepeatedCall({ moment, mayBeRepeated }: HookCall, state: HookState): boolean {
  if (mayBeRepeated) return !state.setFlag(moment === "start" ? "started" : "compacted");
  state.clearFlag("started");
  state.clearFlag("compacted");
  return false;
}

/** Handles one hook call, and returns the text to put into the agent's context, if any. */
export async function answerHook(caller: HookCaller): Promise<string | undefined> {
  const { machine, agent, hooks, call } = caller;
  const state = new HookState(machine, sessionIdFor(agent.name, call.nativeId));
  if (isRepeatedCall(call, state)) return undefined;
  if (call.moment === "save") {
    await save(caller);
    return undefined;
  }
  const brief = async (occasion: "new" | "compacted"): Promise<string | undefined> =>
    (await import("./hook-briefing.ts")).briefingFor(caller, occasion, locateSession(caller));
  const isFirst = call.moment !== "step" && state.setFlag("opened");
  const use = call.use ?? hooks.contextUse?.(call, machine);
  if (call.moment === "compacted" || needsRebriefing(caller, state, use)) {
    state.clearFlag("nudged");
    return brief("compacted");
  }
  if (isFirst) state.dropOld(machine.now());
  const briefing = isFirst || call.moment === "start" ? await brief("new") : undefined;
  return briefing ?? (use && handoffReminder(caller, use, state));
}
