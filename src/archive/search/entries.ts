import { isAbsolute, posix } from "node:path";
import { containsHandoff, isHandoffText } from "../../context/handoff/link.ts";
import { sha256 } from "../../log/ids.ts";
import { partsOf } from "../../log/parts.ts";
import { textOf } from "../../log/text.ts";
import type { Event, Part } from "../../log/types.ts";
import { projectFolders } from "../../sessions/work-tree.ts";
import type { IndexEntry, IndexUpdate } from "../../store/search-index.ts";
import { normalizeText } from "./words.ts";

export type Role = "user" | "assistant" | "tool" | "note";

export type ArtifactLookup = (hash: string) => Uint8Array | undefined;

/** What can be found in an event. */
export interface Searchable {
  role: Role;
  text: string;
  command: string;
}

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

const callsOf = (event: Event) => partsOf(event).filter((part) => part.type === "tool-call");

function textsOf(part: Part, artifact: ArtifactLookup): string[] {
  if (part.type === "sealed") return [];
  if (part.type === "tool-call") return stringsIn(part.input);
  if (part.type !== "artifact") return [part.text];
  const bytes = part.sha256 && /^text\/|json$/.test(part.mediaType) ? artifact(part.sha256) : undefined;
  return [part.name ?? "", bytes ? new TextDecoder().decode(bytes) : ""];
}

/**
 * The event's role and its text outside its parts. Text that the agent injects is left out: it would match everywhere.
 */
function outline(event: Event): [Role, unknown?] | undefined {
  switch (event.type) {
    case "message":
      if (event.injected === "boilerplate" || event.injected === "arrival") return undefined;
      if (event.role === "assistant") return ["assistant"];
      // A briefing only repeats earlier sessions. What else an agent adds in the user's role is not their words.
      if ((event.injected ? containsHandoff : isHandoffText)(textOf(event.parts))) return undefined;
      return [event.injected ? "tool" : "user"];
    case "tool-result":
      return ["tool"];
    case "hosted-tool":
      return ["tool", [event.input, event.evidence.map(({ url, title, passage }) => [title, url, passage])]];
    case "delegation":
    case "agent-message":
      return ["assistant"];
    case "compaction":
      return ["assistant", event.summary];
    case "note":
      return ["note", [event.text, event.reason, event.rejected]];
    case "checkpoint":
      return ["note", event.checks];
    default:
      return undefined;
  }
}

export function searchableOf(event: Event, artifact: ArtifactLookup): Searchable | undefined {
  const [role, more] = outline(event) ?? [];
  if (!role) return undefined;
  const commands = new Set(callsOf(event).flatMap(({ actions }) => actions.flatMap(({ command }) => command ?? [])));
  const texts = [...stringsIn(more), ...partsOf(event).flatMap((part) => textsOf(part, artifact))];
  // A look in a set hashes the whole text, even if the set is empty.
  const text = texts.filter((piece) => piece !== "" && (commands.size === 0 || !commands.has(piece))).join("\n");
  return { role, text, command: [...commands].join("\n") };
}

/** With `/`, and absolute where the folder is known. */
export function normalPath(path: string, cwd = ""): string {
  const slashed = path.replaceAll("\\", "/");
  const isRooted = /^([/~]|[A-Za-z]:)/.test(slashed);
  return posix.join(isRooted ? "" : cwd.replaceAll("\\", "/"), slashed).replace(/(?<=.)\/$/, "");
}

/** Git names a checkpoint's files from the repository's root, which may lie above the session's folder. */
const repositoryRoot = (cwd: string): string => normalPath((isAbsolute(cwd) && projectFolders(cwd).at(-1)) || cwd);

function pathsOf(event: Event, cwd: string | undefined): string[] {
  const [paths = [], base] =
    event.type === "checkpoint"
      ? [event.git?.changed, cwd && repositoryRoot(cwd)]
      : [callsOf(event).flatMap(({ actions }) => actions.flatMap((action) => action.paths ?? [])), cwd];
  return [...new Set(paths.map((path) => normalPath(path, base)))];
}

const HASHED_CHARACTERS = 512;

function contentHashOf(event: Event, { role, text, command }: Searchable): number {
  const calls = event.type === "tool-result" ? [event.callId] : callsOf(event).map(({ id }) => id);
  const ends = [text.slice(0, HASHED_CHARACTERS), text.slice(-HASHED_CHARACTERS), command];
  return Number.parseInt(sha256([role, text.length, ...calls, ...ends].join("\n")).slice(0, 11), 16);
}

/** The entries to add and remove for these consecutive events of a chain. */
export function indexUpdate(chain: number, events: Event[], artifact: ArtifactLookup, cwd?: string): IndexUpdate {
  const entries = new Map<string, IndexEntry>();
  const retired: string[] = [];
  for (const event of events) {
    if (event.type === "erased") retired.push(event.id);
    if (event.type === "erasure") for (const id of event.events) if (!entries.has(id)) retired.push(id);
    const searchable = searchableOf(event, artifact);
    if (!searchable) continue;
    const id = event.supersedes ?? event.id;
    if (event.supersedes !== undefined) retired.push(id);
    entries.set(id, {
      seq: event.seq,
      event: id,
      role: searchable.role,
      atMs: Date.parse(event.at) || 0,
      contentHash: contentHashOf(event, searchable),
      origin: event.origin && `${event.origin.session}/${event.origin.event}`,
      text: normalizeText(searchable.text),
      command: normalizeText(searchable.command),
      paths: pathsOf(event, cwd),
    });
  }
  return { chain, entries: [...entries.values()], retired };
}
