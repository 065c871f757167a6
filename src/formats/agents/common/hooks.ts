import type { Machine } from "../../../io/machine.ts";
import { shellWord } from "../../../io/programs.ts";
import { powerShellWord } from "../../../io/typed-command.ts";
import { asNumber, asString, type JsonObject } from "../../../log/json.ts";

/** The command with which an agent starts Carryon. */
export interface CarryonCommand {
  program: string;
  args: string[];
  env: Record<string, string>;
  platform: NodeJS.Platform;
  /** On Windows, the file that `program` stands for on the PATH. */
  batchFile?: string;
  /** Set in the user's own settings, for every project. */
  isGlobal?: true;
}

/** Something that `carryon init` puts into a file. */
export type Setting =
  /** A member of a JSON object, or with `inList` one of a list's entries. */
  | { kind: "json"; path: string; at: string[]; value: JsonObject; inList?: true }
  /** Marked lines at the end of a Markdown or TOML file. */
  | { kind: "block"; path: string; text: string; onlyIfPresent?: true }
  | { kind: "file"; path: string; text: string };

/**
 * `start`: a context has begun. `compacted`: it was just shortened. `prompt`: the user has typed. `step`: a tool has
 * run. `save`: a turn or the session has ended, or a compaction is about to begin.
 */
export type Moment = "start" | "compacted" | "prompt" | "step" | "save";

export interface ContextUse {
  tokens: number;
  model?: string;
  window?: number;
  isWindowAssumed?: true;
  compactsAt?: number;
  /** The agent will compact before its next request, and has no hook after that. */
  willCompact?: boolean;
}

export interface HookCall {
  moment: Moment;
  /** The agent's own name for the moment. */
  event: string;
  nativeId: string;
  transcript?: string;
  cwd?: string;
  use?: ContextUse;
  /** The agent runs every command that is set up for a start, so the project's and the user's may both make this call. */
  mayBeRepeated?: boolean;
}

/** How Carryon takes part in one agent's sessions. See docs/continuity.md. */
export interface Hooks {
  /** What `init` puts into a project. Paths are relative to its root. */
  settings(carryon: CarryonCommand): Setting[];
  /** What `init --global` puts into the user's own settings. Paths are absolute. */
  userSettings?(carryon: CarryonCommand, machine: Machine): Setting[];
  /** What the user must still allow in the agent itself, after `init` and after `init --global`. */
  approval?: string;
  userApproval?: string;
  /** Undefined for a call that needs nothing done. */
  parse(input: JsonObject): HookCall | undefined;
  /** For an agent that also runs the hooks set up for others: whether it started this process. */
  isCaller?(machine: Machine): boolean;
  /** What to print so that the model gets this text, if not what Claude Code reads. */
  answer?(text: string): JsonObject;
  /** The session's file, for an agent whose calls do not name it. */
  transcriptOf?(call: HookCall, machine: Machine): string | undefined;
  /** For an agent that writes its log a moment after it calls a hook: how long to wait before reading it. */
  logDelayMs?: number;
  /** For an agent whose calls do not say. Looks only at the transcript's end. */
  contextUse?(call: HookCall, machine: Machine): ContextUse | undefined;
  /** For an agent with no hook after a compaction: a mark of the newest that lies between these offsets. */
  compactionIn?(transcript: string, start: number, end: number): string | undefined;
}

export const HOOK_SECONDS = 20;

/**
 * The user's own hooks run in every folder, so on Windows they name the file. Given a name, cmd would prefer a program
 * in the project's folder, and PowerShell npm's `.ps1`, which Windows refuses to run until the user allows scripts.
 */
const programOf = ({ program, batchFile, isGlobal }: CarryonCommand): string => (isGlobal && batchFile) || program;

/** On Windows a path must be quoted, and no way of quoting a program suits both PowerShell and Git Bash. */
export const needsPowerShell = (carryon: CarryonCommand): boolean =>
  carryon.platform === "win32" && !/^[\w-]+$/.test(programOf(carryon));

/** For an agent whose hooks can name their shell: the field that does. */
export const shellField = (carryon: CarryonCommand): JsonObject =>
  needsPowerShell(carryon) ? { shell: "powershell" } : {};

type WindowsShell = "powershell" | "cmd";

export function commandLine(carryon: CarryonCommand, windowsShell: WindowsShell = "powershell"): string {
  const words = [programOf(carryon), ...carryon.args];
  if (needsPowerShell(carryon)) {
    return (windowsShell === "cmd" ? words.map((word) => `"${word}"`) : ["&", ...words.map(powerShellWord)]).join(" ");
  }
  const variables = Object.entries(carryon.env).map(([name, value]) => `${name}=${shellWord(value)}`);
  return [...variables, ...words.map(shellWord)].join(" ");
}

/**
 * Exits 0 for a teammate who has no Carryon, since Gemini CLI refuses the prompt on any code above 1. Teams commit this
 * line, so it must suit sh and Windows PowerShell, which has no `||`. cmd passes the last words on, and `hook` skips them.
 */
export const hookCommand = (agent: string, carryon: CarryonCommand, windowsShell?: WindowsShell): string =>
  `${commandLine(carryon, windowsShell)} hook ${agent} ; exit 0`;

export function mcpServer({ program, args, env }: CarryonCommand): {
  command: string;
  args: string[];
  env?: typeof env;
} {
  return { command: program, args: [...args, "mcp"], ...(Object.keys(env).length > 0 && { env }) };
}

/** Carryon's entry in a file that lists MCP servers under `mcpServers`. */
export function mcpSetting(carryon: CarryonCommand, path: string, fields: JsonObject = {}): Setting {
  return { kind: "json", path, at: ["mcpServers", "carryon"], value: { ...mcpServer(carryon), ...fields } };
}

/** One entry under `hooks.EVENT` for each event, in the shape that Claude Code, Codex and Gemini CLI share. */
export function commandHooks(
  path: string,
  agent: string,
  events: string[],
  carryon: CarryonCommand,
  fields: JsonObject = {},
): Setting[] {
  const value = {
    hooks: [{ type: "command", command: hookCommand(agent, carryon), timeout: HOOK_SECONDS, ...fields }],
  };
  return events.map((event) => ({ kind: "json", path, at: ["hooks", event], value, inList: true }));
}

/** Plugins send the same fields as the agents that run commands, and also how full the context is. */
export function parseCall(input: JsonObject, moments: Readonly<Record<string, Moment>>): HookCall | undefined {
  const event = asString(input.hook_event_name) ?? "";
  const nativeId = asString(input.session_id);
  const moment = Object.hasOwn(moments, event) ? moments[event] : undefined;
  // A sub-agent's calls carry its parent's session, but it has a context of its own.
  if (!moment || !nativeId || (input.agent_id && moment !== "save")) return undefined;
  const tokens = asNumber(input.tokens);
  return {
    moment: moment === "start" && input.source === "compact" ? "compacted" : moment,
    event,
    nativeId,
    mayBeRepeated: moment === "start",
    transcript: asString(input.transcript_path) || undefined,
    cwd: asString(input.cwd),
    use: tokens === undefined ? undefined : { tokens, model: asString(input.model), window: asNumber(input.window) },
  };
}

export const answerOf = ({ event }: HookCall, text: string): JsonObject => ({
  hookSpecificOutput: { hookEventName: event, additionalContext: text },
});

export const PLUGIN_MOMENTS: Record<string, Moment> = {
  prompt: "prompt",
  step: "step",
  compacted: "compacted",
  save: "save",
};

/** A plugin's source, after a function `carryon(input)` that resolves to the text to inject and never rejects. */
export function pluginSource(agent: string, { program, args, env, isGlobal }: CarryonCommand, body: string): string {
  const words = [...args, "hook", agent];
  const direct = `[${JSON.stringify(program)}, ${JSON.stringify(words)}]`;
  // Decided when it runs, because a team's machines differ. A path is never given to a shell.
  const start = /^[\w-]+$/.test(program)
    ? `// On Windows the command is a .cmd file, which only cmd can start.
const [program, args] = process.platform === "win32" ? [process.env.ComSpec ?? "cmd.exe", ["/d", "/c", ${JSON.stringify([program, ...words].join(" "))}]] : ${direct};`
    : `const [program, args] = ${direct};`;
  return `// Written by \`carryon init\`, and removed by \`carryon init ${isGlobal ? "--global " : ""}--undo\`.
import { execFile } from "node:child_process";

${start}

// If both the project and the user have this file, the first to see a session serves it.
const owners = (globalThis[Symbol.for("carryon.${agent}")] ??= new Map());
const scope = "${isGlobal ? "user" : "project"}";

function carryon(input) {
  if (!owners.has(input.session_id)) owners.set(input.session_id, scope);
  if (owners.get(input.session_id) !== scope) return Promise.resolve(undefined);
  return new Promise((resolve) => {
    // Otherwise cmd would prefer a program of that name in the project's folder.
    const env = { ...process.env, NoDefaultCurrentDirectoryInExePath: "1", ...${JSON.stringify(env)} };
    const options = { env, timeout: ${HOOK_SECONDS * 1000}, windowsHide: true };
    const child = execFile(program, args, options, (_error, output) => resolve(output));
    child.stdin.on("error", () => {}).end(JSON.stringify(input));
  })
    .then((output) => JSON.parse(output).hookSpecificOutput.additionalContext)
    .catch(() => undefined);
}
${body}`;
}
