import type { Machine } from "../../../io/machine.ts";
import type { UsageLimit } from "../../../log/types.ts";
import type { ModelSettings } from "./model-settings.ts";

/** One run of an agent with no terminal, which ends when the turn does. */
export interface UnattendedRun {
  /** The session to resume. Absent: a new one. */
  nativeId: string | undefined;
  /** Its model, its mode and the user's own flags. */
  flags: string[];
  prompt: string;
}

/** The session that an agent is opened on: a new one, one where it was, or one that a move has just written. */
export type Opening = "new" | "resumed" | "moved";

/** What an agent's command line takes. Its model is given as `--model`. */
export interface Launcher {
  /** Its flags that choose a permission mode, in groups. One that the user gives replaces ours of the same group. */
  modeFlags: string[][];
  /** The settings under `--model`, where `modelSettings` with that model would not give them. */
  settingsFor?(machine: Machine, cwd: string, model: string): ModelSettings;
  /** Its interface refuses `--model`, and takes the model that a move wrote into the session. */
  lacksModelFlag?(machine: Machine): boolean;
  /** The last arguments of a command that opens its interface and sends a first message. */
  promptArguments?(prompt: string, opening: Opening, machine: Machine, flags: string[]): string[];
  /** Why those arguments would not work, as the end of a sentence. */
  obstacleToPrompt?(opening: Opening, machine: Machine, flags: string[]): string | undefined;
  /** For an agent that would send the message before a resumed history has loaded: holds it back, until undone. */
  holdPrompt?(session: { nativeId: string; path: string }, machine: Machine): () => void;
  /** The flags that give a new session its id. */
  newSessionFlags?(nativeId: string): string[];
  /** The whole command. It must allow no more than `flags` would on a terminal. */
  unattended?(run: UnattendedRun, machine: Machine, cwd: string): string[];
  /** Why that command would allow more on this machine, as the end of a sentence. */
  obstacleToUnattended?(machine: Machine): string | undefined;
  /** A warning, if with its present settings its interface would never log a limit. */
  hiddenLimitWarning?(machine: Machine): string | undefined;
  /** For an agent that logs no limit when unattended: finds one at the end of a failed run's standard error. */
  limitInOutput?(output: string, now: Date): UsageLimit | undefined;
  /** The session that a running process has open now, which a person can change from inside. */
  sessionOfProcess?(pid: number, machine: Machine): string | undefined;
}

/** For `settingsFor`: the machine with a variable that has the same effect as the flag. */
export const withVariable = (machine: Machine, name: string, value: string): Machine => ({
  ...machine,
  env: { ...machine.env, [name]: value },
});
