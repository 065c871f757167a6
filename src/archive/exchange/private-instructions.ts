// A shared session leaves out the user's global instructions, the agent's memory and files such as CLAUDE.local.md. The
// project's own instruction files stay.
import { posix } from "node:path";
import { homesIn } from "../../context/home-paths.ts";
import { AGENTS, agentNamed } from "../../formats/agents/registry.ts";
import { CHAT_FORMATS } from "../../formats/documents/chats.ts";
import type { Machine } from "../../io/machine.ts";
import { pathInside } from "../../io/paths.ts";
import { readText } from "../../io/read-files.ts";
import { asObject, asString, tryParse } from "../../log/json.ts";
import { textOf, textPart } from "../../log/text.ts";
import type { Event, EventOf, Part, ToolCallPart } from "../../log/types.ts";
import type { LoadedSession } from "../../sessions/load.ts";
import { folderToLookAt } from "../../sessions/provenance.ts";
import type { Workspace } from "../../sessions/workspace.ts";

const LEFT_OUT = "[left out: it may hold the user's own instructions or memory]";
/** A shorter line is too likely to be said elsewhere by chance. */
const MIN_LINE = 16;
const PERSONAL_NAME = /\.(local|override)\.md$/i;
const INSTRUCTION_NAME = /\/(?!SKILL|README)[A-Z_]+\.md$|\/(memory|memories|rules)\/.*\.md$/;
/** How agents put instruction files into a user's message, which is all that a gateway's recording shows. */
const WRAPPED_FILES =
  /^\s*(<system-reminder>[^]*\nContents of .*\.md\b|# AGENTS\.md instructions|<user_instructions>|<session_context>)/;

const slashed = (path: string): string => path.replaceAll("\\", "/").replace(/^([A-Za-z]):/, "/$1");
/** For paths from `slashed`, whose drive gets its colon back so that case does not count. */
function pathWithin(path: string, folder: string): string | undefined {
  const withDrive = (slashedPath: string): string => slashedPath.replace(/^\/([A-Za-z])(?=\/|$)/, "$1:");
  return pathInside(withDrive(folder), withDrive(path));
}
const isWithin = (path: string, folder: string): boolean => pathWithin(path, folder) !== undefined;

/** Without the number or the sign that a tool puts before a line of a file. */
const bareLine = (line: string): string => line.replace(/^\s*(\d{1,9}(\t|→|[:|] ?))?[\s+*-]*/, "").trimEnd();

export async function privateInstructionsOf(
  sessions: LoadedSession[],
  workspace: Workspace,
): Promise<PrivateInstructions> {
  const { machine } = workspace;
  const folders = new Set<string>();
  for (const session of sessions) folders.add((await folderToLookAt(workspace, session)) ?? machine.cwd);
  return new PrivateInstructions(sessions, machine, folders);
}

class PrivateInstructions {
  readonly #machine: Machine;
  readonly #roots: string[];
  /** Replacement events, keyed by id and time because two sessions may use the same id. */
  readonly #replaced = new Map<string, Event>();
  readonly #lines = new Set<string>();

  constructor(sessions: LoadedSession[], machine: Machine, folders: Set<string>) {
    this.#machine = machine;
    this.#roots = AGENTS.map((agent) => slashed(agent.root(machine)));
    const shared: string[] = [];
    for (const session of sessions) this.#survey(session, shared);
    for (const cwd of folders) this.#learnFromDisk(cwd);
    for (const line of shared.flatMap((text) => text.split("\n"))) this.#lines.delete(bareLine(line));
  }

  event(event: Event): Event {
    return this.#replaced.get(`${event.id} ${event.at}`) ?? event;
  }

  /** Removes the lines of private files wherever else they appear, such as in a command's output. */
  text(text: string): string {
    if (this.#lines.size === 0 || text.length < MIN_LINE) return text;
    return text.replace(/[^\n]+/g, (line) => (this.#lines.has(bareLine(line)) ? LEFT_OUT : line));
  }

  #learn(text: string | undefined): void {
    for (const line of text?.split("\n").map(bareLine) ?? []) if (line.length >= MIN_LINE) this.#lines.add(line);
  }

  /** A session may show these files without saying what they are, as one that the gateway recorded does. */
  #learnFromDisk(cwd: string): void {
    for (const agent of AGENTS) {
      const { userInstructions, projectInstructions } = agent.customizations(this.#machine, cwd);
      const personal = projectInstructions.filter((path) => PERSONAL_NAME.test(path));
      for (const path of [...userInstructions, ...personal]) this.#learn(readText(path));
    }
  }

  #survey({ info, events }: LoadedSession, shared: string[]): void {
    const cwd = slashed(info.cwd ?? "/");
    const privateCalls = new Set<string>();
    const call = (part: Part): Part => {
      const paths = part.type === "tool-call" ? pathsOf(part) : [];
      if (part.type !== "tool-call" || !paths.some((path) => this.#isPrivateFile(path, cwd))) return part;
      privateCalls.add(part.id);
      return withPathsOnly(part, paths);
    };
    const replacement = (event: Event): Event => {
      if (event.type === "instructions") return this.#instructions(event, info.agent, cwd, shared);
      if (event.type === "tool-result" && privateCalls.has(event.callId)) {
        return { ...event, parts: [textPart(LEFT_OUT)], diff: undefined, spilled: undefined };
      }
      if (event.type !== "message") return event;
      const parts = event.role === "user" ? userParts(event, info.agent) : event.parts.map(call);
      return parts.some((part, index) => part !== event.parts[index]) ? { ...event, parts } : event;
    };
    for (const event of events) {
      const clean = replacement(event);
      if (clean !== event) this.#replaced.set(`${event.id} ${event.at}`, clean);
    }
  }

  #instructions(event: EventOf<"instructions">, agent: string, cwd: string, shared: string[]): Event {
    const { kind, path, text } = event;
    if (text === undefined) return event;
    // An agent builds its prompt from its user's files and memory. An application's prompt is its own.
    if (path === undefined) return agentNamed(agent) || isChat(agent) ? { ...event, text: undefined } : event;
    const folder = posix.dirname(posix.resolve(cwd, slashed(path)));
    const isInProject = !path.startsWith("~") && (isWithin(folder, cwd) || isWithin(cwd, folder));
    const isShared = kind === "project" && isInProject && !this.#isPrivateFile(path, cwd);
    const kept = isShared ? projectPart(text, path, agent) : undefined;
    this.#learn(text);
    if (kept !== undefined) shared.push(kept);
    return kept === text ? event : { ...event, text: kept };
  }

  #isPrivateFile(given: string, cwd: string): boolean {
    const path = posix.resolve(cwd, slashed(given.replace(/^(~|\$HOME)(?=[\\/])/, () => this.#machine.home)));
    if (PERSONAL_NAME.test(path)) return true;
    if (!INSTRUCTION_NAME.test(path)) return false;
    const homes = [slashed(this.#machine.home), "/root", ...homesIn(path)];
    // Some agents keep worktrees in their own folders, and those are projects.
    if (isWithin(path, cwd) && !homes.some((home) => isWithin(home, cwd))) return false;
    const isInHome = (home: string): boolean => /^(\.|[^/]+$)/.test(pathWithin(path, home) ?? "");
    return homes.some(isInHome) || this.#roots.some((root) => isWithin(path, root));
  }
}

const isChat = (format: string): boolean => CHAT_FORMATS.some(({ name }) => name === format);

/** Some agents join the user's file and the project's with no separator. The files on disk tell them apart. */
function projectPart(text: string, path: string, agent: string): string | undefined {
  const separator = agentNamed(agent)?.instructionSeparator;
  if (separator === undefined) return text;
  if (text.includes(separator)) return text.slice(text.lastIndexOf(separator) + separator.length).trim();
  return posix.isAbsolute(slashed(path)) && readText(path)?.replaceAll("\r\n", "\n").includes(text) ? text : undefined;
}

function userParts({ injected, parts }: EventOf<"message">, agent: string): Part[] {
  // After its first line, a move's note quotes the instruction files that came along.
  if (injected === "arrival") return [textPart(textOf(parts).split("\n", 1).join(""))];
  // Text that a chat service injects is the user's custom instructions and memory, or a file that they attached.
  const isProfile = injected === "context" && isChat(agent) && !textOf(parts).startsWith("[Attached: ");
  if (injected === "boilerplate" || isProfile) return [textPart(LEFT_OUT)];
  return parts.map((part) => (part.type === "text" && WRAPPED_FILES.test(part.text) ? textPart(LEFT_OUT) : part));
}

/** A call that a move copied under a foreign tool's name has no actions, so its arguments are looked at too. */
const pathsOf = ({ actions, input }: ToolCallPart): string[] => [
  ...actions.flatMap((action) => action.paths ?? []),
  ...Object.entries(asObject(input)).flatMap(([key, value]) => (/path|file/i.test(key) ? (asString(value) ?? []) : [])),
];

function withPathsOnly(call: ToolCallPart, paths: string[]): ToolCallPart {
  const keep = (_key: string, value: unknown): unknown =>
    typeof value === "string" && !paths.includes(value) ? LEFT_OUT : value;
  const actions = call.actions.map((action) => ({ kind: action.kind, paths: action.paths }));
  return { ...call, input: tryParse(JSON.stringify(call.input ?? null, keep)), actions };
}
