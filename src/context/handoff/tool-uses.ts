import { posix } from "node:path";
import { pathInside } from "../../log/path-keys.ts";
import { textOf } from "../../log/text.ts";
import type { Action, EventOf, ToolCallPart } from "../../log/types.ts";
import type { HistoryEntry } from "../history.ts";

/** A tool call with its result. `start` and `end` are their indexes among the entries. */
export interface ToolUse {
  entry: HistoryEntry;
  call: ToolCallPart;
  start: number;
  end: number;
  result?: HistoryEntry & { event: EventOf<"tool-result"> };
}

export function toolUsesOf(entries: HistoryEntry[]): ToolUse[] {
  const uses: ToolUse[] = [];
  const open = new Map<string, ToolUse>();
  for (const [index, entry] of entries.entries()) {
    const { session, event } = entry;
    if (event.type === "tool-result") {
      const use = open.get(`${session}/${event.thread}/${event.callId}`);
      if (use) [use.end, use.result] = [index, entry as ToolUse["result"]];
    }
    if (event.type !== "message") continue;
    for (const call of event.parts.filter((part) => part.type === "tool-call")) {
      const use = { entry, call, start: index, end: index, result: undefined };
      uses.push(use);
      open.set(`${session}/${event.thread}/${call.id}`, use);
    }
  }
  return uses;
}

export const isEdit = ({ kind }: Action): boolean => kind === "edit" || kind === "write";

export const commandsOf = ({ call }: ToolUse): string[] => call.actions.flatMap(({ command }) => command || []);

export const hasFailed = ({ result }: ToolUse): boolean =>
  !!result && (result.event.isError || !!result.event.exitCode);

/** What the agents answer to a call that the user, or a rule of theirs, did not allow. A move copies these words. */
const DECLINED = [
  // Claude Code
  /^(?:<tool_use_error>|Error: )?(?:The user doesn't want to|Permission (?:to use|for this)|Claude requested permissions|This (?:\w+ )?command (?:requires approval|contains multiple operations))/,
  // Codex
  /\b(?:exec command|patch) rejected|rejected by user|\breject command|\bRejected\("/,
  // Gemini CLI
  /^\[Operation Cancelled\] Reason: User (?:denied|did not allow)|^Tool execution (?:for .{1,100} )?denied by policy/,
  // OpenCode, Kilo, Copilot CLI, and the readers of Cursor, VS Code Copilot and Amp
  /^(?:Error: )?The user (?:rejected|declined|did not allow|has specified a rule which prevents)/,
  // Pi, with the extension that asks first
  /^This needs the user's approval/,
  // Copilot CLI
  /^Permission denied (?:and could not|because|by) |^Permission to run this tool was denied/,
  // Qwen Code
  /^Qwen Code requires permission to use|^This "\w+" invocation was denied|^Tool blocked by plan mode|^Blocked by auto mode/,
  // Cline and Kimi Code
  /This tool call was rejected by the user|\bTool \\?"\w+\\?" (?:was not run because|was denied by permission|requires approval|is disabled by policy)/,
];

/** The start of the result of a call that failed without an exit code of its own. Codex gives such a call -1. */
export function failureWithoutExit({ result }: ToolUse): string {
  const hasNoExit = result?.event.isError && (result.event.exitCode ?? -1) === -1;
  return hasNoExit ? textOf(result.event.parts).slice(0, 400) : "";
}

export function wasDeclined(use: ToolUse): boolean {
  const opening = failureWithoutExit(use);
  return opening !== "" && DECLINED.some((words) => words.test(opening));
}

const slashed = (path: string): string => path.replaceAll("\\", "/");

/** An action's paths, relative to whichever of the folders holds them. */
export function pathsOf(action: Action, folders: readonly string[]): string[] {
  return (action.paths ?? []).filter(Boolean).map((given) => {
    const path = posix.normalize(slashed(given));
    const [inside = path] = folders.flatMap(
      (folder) => pathInside(folder, given) ?? pathInside(slashed(folder), path) ?? [],
    );
    return inside || ".";
  });
}
