// What an agent declares. See docs/adding-an-agent.md.
import type { Conversation, TargetRules } from "../../../context/conversation.ts";
import type { Machine } from "../../../io/machine.ts";
import type { JsonObject } from "../../../log/json.ts";
import type { PermissionMode, ReadingBuilder, Summary } from "../../../log/reading.ts";
import type { Source, SourceFile } from "../../../log/source.ts";
import type { Pointer } from "../../../log/types.ts";
import type { Customizations } from "./customizations.ts";
import type { AgentGateway } from "./gateway.ts";
import type { Hooks } from "./hooks.ts";
import type { Launcher } from "./launcher.ts";
import type { ModelSettings } from "./model-settings.ts";
import type { Permissions } from "./permissions.ts";
import type { PlanStep, Tools } from "./tools.ts";
import type { TurnState } from "./turn-state.ts";

/** A session in an agent's store, found without reading it. */
export interface FoundSession {
  nativeId: string;
  /** Its main file, or the database that holds it. */
  path: string;
  /** When its file or row last changed, which merely opening it may do. See `lastActivity`. */
  updatedMs: number;
  /** Changes whenever the session or one of its side files does. */
  fingerprint: string;
}

/** The start of a file whose format is unknown. */
export interface FileSample {
  path: string;
  /** Up to 256 KB, decoded, and decompressed if it is zstd. */
  text: string;
  /** Its first whole JSON Lines records, however long. Empty for a document that spans lines. */
  records: JsonObject[];
  /** The whole file if it is one JSON object, for keys that may lie anywhere in it. Parsed when first asked for. */
  readonly document?: JsonObject;
}

/** How a file changes: `lines` are only appended, a `document` is rewritten, and a `database` holds many sessions. */
export type StorageKind = "lines" | "document" | "database";

/** Where an agent keeps its sessions. `fileStore` and `databaseStore` make one. */
export interface SessionStore {
  root(machine: Machine): string;
  /** The folders outside `root` that may hold sessions too, such as those of an editor's other editions. */
  otherRoots?(machine: Machine): string[];
  /** Top-level sessions, from names, sizes and times alone. Sub-agents are part of their parent. */
  find(machine: Machine): FoundSession[];
  /** The session's file and every side file. With no `nativeId`, `path` is a file that the user named. */
  open(session: { path: string; nativeId?: string }, machine: Machine): Source;
  storageOf(path: string): StorageKind;
  /** For an agent that compresses its older files: the path that a file had before. */
  uncompressedPath?(path: string): string;
  /** How the names of its session files may end, besides `.jsonl` and `.json`. */
  extensions?: readonly string[];
  /** The sessions in one database, such as a backup that the user imports. Undefined if it is one session's own. */
  sessionsIn?(path: string): FoundSession[] | undefined;
  /** Deletes a session, and returns the paths changed. Without it, the files that `open` gives are deleted. */
  remove?(found: FoundSession, machine: Machine): Promise<string[]>;
  /** With no `remove`: first deletes what else the agent keeps of it, such as index rows. Returns the paths changed. */
  removeCopies?(found: FoundSession, machine: Machine): string[];
  /** The file under the root that holds what was typed in every session, and whether `remove` clears its lines. */
  promptHistory?: { path: string; isCleared?: boolean };
}

/** A coding agent whose sessions can be found and read. */
export interface Agent extends SessionStore {
  name: string;
  title: string;
  /** Its colour on web pages, in CSS. */
  color: string;
  aliases: readonly string[];
  /** The agent whose files look the same. A file that both recognise is this one's. */
  forkOf?: string;
  /** Its command, if it has one. */
  program?: string;
  /** Raise it when `read` improves: archived sessions are then read again. */
  readerVersion: number;

  recognizes(sample: FileSample): boolean;
  /** Pure: sees the source and nothing else. */
  read(source: Source, reading: ReadingBuilder): Summary;
  /**
   * Reads the main file from the line of a `restart` that `read` or this left in a reading. Undefined unless that gives
   * the same events as `read` would from there on, and `read` would change none before. It spares `sync` a long session.
   */
  readFrom?(file: SourceFile, state: object, reading: ReadingBuilder): Summary | undefined;
  /**
   * For lists. Undefined when the session holds no conversation or belongs to another session. With `start`, it may
   * leave out what later records change, such as the title.
   */
  summarize(found: FoundSession, machine: Machine, extent?: "start"): Summary | undefined;
  /** When something was last said or done in a session, from its end alone. */
  lastActivity(found: FoundSession): string | undefined;
  /** How its last turn stands, from its end alone. Only an agent whose usage limit can be told has it. */
  turnState?(found: FoundSession): TurnState | undefined;
  tools: Tools;

  customizations(machine: Machine, cwd: string): Customizations;
  /** For an agent that records the user's own instructions and the project's as one text: what stands between them. */
  instructionSeparator?: string;
  /** Without it, a session with no recorded mode counts as one that asks. */
  permissions?(machine: Machine, cwd: string): Permissions;
  /** Settings that will delete the user's history or seal it, for `doctor`. */
  advise(machine: Machine): Advice[];
  hooks?: Hooks;
  gateway?: AgentGateway;
  /** For a source-only agent with a command line. It needs `program` and `permissions` too. */
  starter?: Starter;
}

/** How to open a new session with a first prompt. */
export interface Starter {
  installCommand: string;
  /** `flags` set the mode. With `input: "argument"` a prompt that names the handoff's file follows these words. */
  command(flags: string[]): string[];
  input: "argument" | "stdin";
}

/** An agent that work can be continued in, by a move or from a handoff. */
export type Destination = Agent & Required<Pick<Agent, "program" | "permissions">>;
export type Startable = Destination & { starter: Starter };

export interface Advice {
  problem: string;
  remedy: string;
}

export type { ModelSettings };

export interface WriteJob {
  conversation: Conversation;
  /** From `newId`. */
  nativeId: string;
  title: string;
  /** An existing folder, as an absolute real path. */
  cwd: string;
  now: Date;
  modelSettings: ModelSettings;
  /** One of the agent's `startModes`, to be written so that `read` finds it. Absent: the agent's settings decide. */
  mode?: PermissionMode;
  /** The open todo list, for an agent that keeps one apart from the conversation. */
  todos?: PlanStep[];
}

/** The key that `read` will give a written event, and the event that it copies, unless the move itself added it. */
export type CopiedEvent = [key: string, origin: Pointer | undefined];

/** A session in the agent's own format, not yet in its store. Paths are relative to the agent's root. */
export interface WrittenSession {
  path: string;
  text: string;
  sideFiles?: { path: string; content: string | Uint8Array }[];
  /** Exactly one for each conversation event that `read` will make, in order. */
  copies: CopiedEvent[];
}

export interface InstalledSession {
  path: string;
  /** Set if the agent's importer chose another id than the job's. */
  nativeId?: string;
  /** What will work less well, such as a picker that could not be told. Each is a cause and a remedy. */
  warnings: string[];
}

/** An agent that a session can also be moved into. */
export interface Target extends Agent {
  program: string;
  installCommand: string;
  /** `model` is the one that a session really ran on, in place of the one in the settings. */
  modelSettings(machine: Machine, cwd: string, model?: string): ModelSettings;
  /** The context window of its default model, in tokens. */
  defaultWindow: number;
  rules(settings: ModelSettings): TargetRules;
  /** The tools that foreign calls are given, where the settings make them other than `tools`. */
  toolsFor?(settings: ModelSettings): Tools;
  permissions(machine: Machine, cwd: string): Permissions;
  newId(now: Date): string;
  /** Pure and deterministic. `read` reads the result back as the same conversation. */
  write(job: WriteJob): WrittenSession;
  /** Names the layout of the user's store if a session written there would not resume. `newest` is its latest file. */
  unknownLayout?(machine: Machine, newest: FileSample | undefined): string | undefined;
  /** Puts a written session into the store, whole or not at all, and makes the agent's picker show it. */
  install(written: WrittenSession, job: WriteJob, machine: Machine): Promise<InstalledSession>;
  /** Puts archived files back, all or none, and never over different ones. Returns their paths. */
  restore(source: Source, machine: Machine, session: { nativeId: string; cwd: string }): Promise<string[]>;
  launcher: Launcher;
  /** False for a session in its store that `resumeCommand` would not open as it is now. It is then copied. */
  canResume?(path: string, machine: Machine, cwd: string): boolean;
  /** For an agent that must be told its model, `settings` names the user's. */
  resumeCommand(nativeId: string, settings: ModelSettings): string[];
}

export const isTarget = (agent: Agent): agent is Target => "write" in agent;
export const isStartable = (agent: Agent): agent is Startable => agent.starter !== undefined;
