// Reading can start again at a turn, if what follows needs nothing before it but the little that is saved here.
import { asObject, asString } from "../../../log/json.ts";
import type { Summary } from "../../../log/reading.ts";
import type { Event } from "../../../log/types.ts";
import type { RolloutLine } from "./rollout.ts";
import type { CodexThread } from "./thread.ts";
import { commandLine } from "./tools.ts";

type ThreadSettings = Pick<CodexThread, "segment" | "model" | "provider" | "tokensCounted" | "allowances">;

/** Stored with a reading. Raise `readerVersion` if its meaning changes. */
export interface RestartState {
  index: number;
  settings: ThreadSettings;
  instructions: [string, string][];
  /** The earlier commands that may still report how they ended. */
  running: string[];
  /** As of the file's end. A title from Codex's index outlasts any in the file. */
  summary?: Summary;
  isTitleFixed?: boolean;
}

const MAX_RUNNING = 200;

export const startsTurn = ({ type, payload, time }: RolloutLine): boolean =>
  type === "event_msg" && (payload.type === "task_started" || payload.type === "turn_started") && time !== undefined;

/** Call it before the line that starts a turn is read. `running` are those of an earlier restart. */
export function noteRestart(thread: CodexThread, { index, line }: RolloutLine, running: string[] = []): void {
  const { reading, segment, model, provider, tokensCounted, allowances } = thread;
  if (running.length + thread.running.size > MAX_RUNNING) return;
  const state: RestartState = {
    index,
    settings: { segment, model, provider, tokensCounted, allowances },
    instructions: [...thread.instructions],
    running: [...running, ...thread.running.keys()],
  };
  reading.restart = { line, events: reading.events.length, state };
}

export function restore(thread: CodexThread, { settings, instructions }: RestartState): void {
  Object.assign(thread, settings);
  for (const [topic, digest] of instructions) thread.instructions.set(topic, digest);
}

/** Whether a line after the restart point can only be read with those before that point. */
export function needsEarlierLines({ type, payload, time }: RolloutLine, { running }: RestartState): boolean {
  if (type === "session_meta" || payload.type === "thread_rolled_back" || time === undefined) return true;
  const event = payload.type === "item_completed" ? asObject(payload.item) : payload;
  const names = [asString(event.call_id ?? event.id), commandLine(event.command)];
  return type === "event_msg" && names.some((name) => name !== undefined && running.includes(name));
}

export const needsEarlierEvents = ({ type }: Event): boolean => type === "compaction" || type === "delegation";
