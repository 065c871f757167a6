import { normalPath } from "../../archive/search/entries.ts";
import { agentNamed } from "../../formats/agents/registry.ts";
import { headOf } from "../../log/text.ts";
import type { Action, EventOf, ToolCallPart } from "../../log/types.ts";
import { infoOfRecord } from "../../sessions/catalogue.ts";
import type { StoredEvent } from "../../store/stored-log.ts";
import type { ActionDetails } from "../explanation.ts";
import { diffOfFile, unnumberedDiff } from "./diffs.ts";

const MAX_TEXT = 20_000;

const RANKS: Partial<Record<Action["kind"], number>> = { write: 3, edit: 3, read: 1 };
const rankOf = ({ kind, inferred }: Action): number => (RANKS[kind] ?? 0) + (inferred ? 0 : 0.5);

export const isChange = ({ kind }: Pick<Action, "kind">): boolean => kind === "write" || kind === "edit";

/** The action of a call that matches the question, and the file that matched. */
export interface MatchedAction {
  action: Action;
  path?: string;
}

/** The most significant action of a call on a file. */
export function actionOn(
  call: ToolCallPart,
  cwd: string | undefined,
  isWanted: (path: string) => boolean,
): MatchedAction | undefined {
  const touching = call.actions.flatMap((action) => {
    const path = action.paths?.map((named) => normalPath(named, cwd)).find(isWanted);
    return path === undefined ? [] : [{ action, path }];
  });
  return touching.sort((a, b) => rankOf(b.action) - rankOf(a.action))[0];
}

function resultOf({ log, position, event }: StoredEvent, { id }: ToolCallPart): EventOf<"tool-result"> | undefined {
  for (const { event: result } of log.scan("tool-result", position, 1, id)) {
    if (result.callId === id && result.thread === event.thread) return result;
  }
  return undefined;
}

function diffInCall(agent: string, call: ToolCallPart, path: string): string | undefined {
  const same = agentNamed(agent)?.tools.toPortable(call);
  if (same?.kind === "edit") return unnumberedDiff(path, same.before, same.after);
  return same?.kind === "write" ? unnumberedDiff(path, "", same.content) : undefined;
}

/** What a call did, with nothing cut. */
export function actionDetailsOf(
  holder: StoredEvent,
  call: ToolCallPart,
  { action, path }: MatchedAction,
): ActionDetails {
  const { agent, cwd } = infoOfRecord(holder.log.record);
  const result = resultOf(holder, call);
  // An action that was deduced from a command follows that command.
  const shell = call.actions.slice(0, call.actions.indexOf(action)).findLast(({ kind }) => kind === "shell");
  const command = action.command ?? (action.inferred ? shell?.command : undefined);
  const changed = isChange(action) ? path : undefined;
  const logged = changed && result?.diff ? diffOfFile(result.diff, changed, cwd ?? undefined) : undefined;
  const diff = logged ?? (changed && diffInCall(agent, call, changed));
  const isPlain = command !== undefined || diff !== undefined || action.kind === "read";
  return {
    kind: action.kind,
    tool: call.name,
    path,
    command,
    diff,
    input: isPlain ? undefined : typeof call.input === "string" ? call.input : JSON.stringify(call.input, undefined, 2),
    inferred: !!action.inferred,
    outcome: !result ? "unknown" : result.isError || result.exitCode ? "failed" : "done",
    exitCode: result?.exitCode,
  };
}

export function shortened(details: ActionDetails): ActionDetails {
  const short = { ...details };
  for (const field of ["command", "diff", "input"] as const) {
    const text = details[field] ?? "";
    if (text.length > MAX_TEXT) Object.assign(short, { [field]: headOf(text, MAX_TEXT), cut: true });
  }
  return short;
}
