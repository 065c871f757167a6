// The model and flags that an agent is opened with: the command line's, over the defaults in config.json.
import type { ModelSettings, Target } from "../formats/agents/common/agent.ts";
import type { Opening } from "../formats/agents/common/launcher.ts";
import { agentNamed } from "../formats/agents/registry.ts";
import type { Machine } from "../io/machine.ts";
import { CarryonError } from "../log/errors.ts";
import { isObject } from "../log/json.ts";
import { oneLine } from "../log/text.ts";
import { badConfig, readConfig } from "../sessions/config.ts";

export interface LaunchOptions {
  model?: string;
  /** A first message, sent as the agent opens. */
  prompt?: string;
  /** The agent's own flags. */
  flags: string[];
}

const EXAMPLE = '{"agents": {"AGENT": {"model": "MODEL", "args": ["--FLAG"]}}}';
/** Linux takes 128 KB in one argument. */
const MAX_PROMPT_BYTES = 100_000;

const flagName = (word: string): string => word.replace(/=.*/s, "");
const isText = (value: unknown): value is string => typeof value === "string";

function configured(machine: Machine, target: Target): LaunchOptions {
  const fault = (text: string): CarryonError => badConfig(machine, text, EXAMPLE);
  const { agents = {} } = readConfig(machine);
  if (!isObject(agents)) throw fault('"agents" must be an object');
  const named = (name: string): string | undefined => agentNamed(name.toLowerCase())?.name;
  const unknown = Object.keys(agents).find((name) => !named(name));
  if (unknown !== undefined) throw fault(`"agents" has "${oneLine(unknown, 40)}", which is no agent`);
  const [name, again] = Object.keys(agents).filter((key) => named(key) === target.name);
  if (name === undefined) return { flags: [] };
  if (again !== undefined) throw fault(`"agents" has ${target.title} twice, as "${name}" and "${again}"`);
  const entry = agents[name];
  if (!isObject(entry)) throw fault(`"agents.${name}" must be an object`);
  const { model, args = [], ...rest } = entry;
  const [extra] = Object.keys(rest);
  if (extra !== undefined) throw fault(`"agents.${name}" takes "model" and "args", not "${oneLine(extra, 40)}"`);
  if (model !== undefined && (!isText(model) || !model.trim())) throw fault(`"agents.${name}.model" must be a name`);
  if (!Array.isArray(args) || !args.every(isText)) throw fault(`"agents.${name}.args" must be a list of strings`);
  // As a default it would widen every session that arrives, also one that could only read.
  const mode = args.map(flagName).find((flag) => target.launcher.modeFlags.flat().includes(flag));
  if (mode !== undefined) {
    throw fault(`${mode} chooses a permission mode, which belongs in ${target.title}'s own settings or after \`--\``);
  }
  return withModelApart({ model: model?.trim(), flags: args });
}

/** A model among the agent's own flags counts like `--model`, so that the budget follows it too. */
function withModelApart({ model, flags: given, prompt }: LaunchOptions): LaunchOptions {
  const flags: string[] = [];
  const words = [...given];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (word.startsWith("--model=")) model = word.slice("--model=".length);
    else if ((word === "--model" || word === "-m") && words.length > 0) model = words.shift();
    else flags.push(word);
  }
  return { model, flags, prompt };
}

const refusal = (message: string, remedy: string): CarryonError =>
  new CarryonError({ code: "usage", message: `${message} Nothing was written.`, remedy });

/** Why the agent's interface cannot be opened with the message, if it has one. A command that is only printed must do alone. */
export function obstacleToPrompt(
  machine: Machine,
  { launcher, title }: Target,
  { prompt, flags }: LaunchOptions,
  { opening, isPrinted }: { opening: Opening; isPrinted?: boolean },
): string | undefined {
  if (prompt === undefined) return undefined;
  const reason = !launcher.promptArguments
    ? "it has no safe flag for that"
    : isPrinted && opening !== "new" && launcher.holdPrompt
      ? "it would send it without the history, unless Carryon itself opens it"
      : launcher.obstacleToPrompt?.(opening, machine, flags);
  return reason && `${title} cannot be opened with a message: ${reason}.`;
}

export function checkPrompt(...given: Parameters<typeof obstacleToPrompt>): void {
  const obstacle = obstacleToPrompt(...given);
  if (obstacle) throw refusal(obstacle, "Leave out --prompt, and type it there.");
}

/** Runs `open`, which starts the agent with a first message on this session, so that the history goes with it. */
export async function withPromptHeld<Result>(
  machine: Machine,
  target: Target,
  nativeId: string | undefined,
  open: () => Promise<Result>,
): Promise<Result> {
  const { launcher } = target;
  const found = launcher.holdPrompt ? target.find(machine).filter((each) => each.nativeId === nativeId) : [];
  const [session] = found.sort((a, b) => b.updatedMs - a.updatedMs);
  const release = session && launcher.holdPrompt?.(session, machine);
  return open().finally(release);
}

export function launchOptionsFor(machine: Machine, target: Target, asked: LaunchOptions): LaunchOptions {
  const defaults = configured(machine, target);
  const { model = defaults.model, flags, prompt } = withModelApart(asked);
  if (model?.trim() === "") throw refusal("--model is empty.", "Name a model, or leave the flag out.");
  if (prompt !== undefined) {
    if (!prompt.trim()) throw refusal("--prompt is empty.", "Give a message, or leave the flag out.");
    if (Buffer.byteLength(prompt) > MAX_PROMPT_BYTES)
      throw refusal("--prompt is longer than 100 KB.", "Put the text in a file, and name the file in the prompt.");
  }
  return { model, prompt, flags: [...defaults.flags, ...flags] };
}

/** Takes out the named flags, each with its values. */
function without(words: string[], names: string[]): string[] {
  let isDropped = false;
  return words.filter((word) => {
    if (word.startsWith("-")) isDropped = names.includes(flagName(word));
    return !isDropped;
  });
}

export function modelSettingsFor(machine: Machine, target: Target, cwd: string, model?: string): ModelSettings {
  if (model === undefined) return target.modelSettings(machine, cwd);
  return target.launcher.settingsFor?.(machine, cwd, model) ?? target.modelSettings(machine, cwd, model);
}

/** Whether the user's own flags choose the permission mode. */
export const choosesMode = ({ launcher }: Target, { flags }: LaunchOptions): boolean =>
  flags.some((flag) => launcher.modeFlags.flat().includes(flagName(flag)));

/** `words` with the model and the user's flags, less the flags that those replace. */
export function withLaunchFlags({ launcher }: Target, words: string[], { model, flags }: LaunchOptions): string[] {
  const given = flags.map(flagName);
  const replaced = launcher.modeFlags.filter((group) => group.some((flag) => given.includes(flag))).flat();
  const modelFlags = model === undefined ? [] : ["--model", model];
  return [...without(words, [...replaced, ...modelFlags.slice(0, 1)]), ...modelFlags, ...flags];
}

/** The command that opens the agent's interface as the user asked. */
export function launchCommand(
  machine: Machine,
  target: Target,
  command: string[],
  options: LaunchOptions,
  opening: Opening,
): string[] {
  const { launcher, title } = target;
  const { prompt, model } = options;
  const lacksFlag = model !== undefined && launcher.lacksModelFlag?.(machine);
  if (lacksFlag && opening !== "moved") {
    const remedy = "Leave out --model, and `model` in config.json, and choose it there.";
    throw refusal(`This version of ${title} takes a model from Carryon only in a move.`, remedy);
  }
  return [
    ...withLaunchFlags(target, command, lacksFlag ? { ...options, model: undefined } : options),
    ...(prompt === undefined ? [] : (launcher.promptArguments?.(prompt, opening, machine, options.flags) ?? [])),
  ];
}
