import type { Action, Pointer } from "../log/types.ts";

/** An exact quote from the log. If it is `cut`, `carryon show SESSION --event EVENT` prints all of it. */
export interface Quote extends Pointer {
  at: string;
  text: string;
  cut?: true;
}

/** What the model wrote on its way to an action: to the user, to itself, or inside the call. */
export interface Reason extends Quote {
  kind: "said" | "reasoning" | "call";
}

/** Something that reached the model shortly before it acted. */
export interface Read extends Quote {
  /** The tool's name, or the agent that sent it. */
  source: string;
  /** The command, path, query or URL. */
  subject?: string;
}

/** What was done. */
export interface ActionDetails {
  kind: Action["kind"];
  /** Absent for a change that only a checkpoint shows. */
  tool?: string;
  path?: string;
  command?: string;
  /** A unified diff of this file alone. Where the log has only the call, its hunks have no line numbers. */
  diff?: string;
  /** The call's own input, where there is neither a command nor a diff. */
  input?: string;
  /** The command, diff or input is longer than what is here. */
  cut?: true;
  /** Deduced from a command's text or from a checkpoint: no tool stated it. */
  inferred: boolean;
  /** `unknown`: the log has no result. */
  outcome: "done" | "failed" | "unknown";
  exitCode?: number;
  /** For a change that only a checkpoint shows: the last commands that its session ran before. */
  suspects?: Quote[];
}

/** One agent handing work to another. Null stands for what the log does not hold. */
export interface Delegation extends Pointer {
  /** The sub-agent's thread. */
  thread: string;
  name: string | null;
  task: Quote | null;
  /** The last message that the sub-agent got before it acted, where that is not its task. */
  followUp?: Quote;
  model: string | null;
  tools: string[] | null;
  permissions: string | null;
  /** What the delegating model stated. */
  reasons: Reason[];
}

/** A step of the explanation that cannot be read. */
export interface Gap extends Pointer {
  kind: "sealed" | "unrecorded" | "erased";
  message: string;
}

export interface Explanation extends Pointer {
  agent: string;
  title: string;
  /** The session's name, if it was given one. */
  name?: string;
  at: string;
  model?: string;
  /** Set for a sub-agent's action. */
  thread?: string;
  action: ActionDetails;
  /** The last thing that the user typed before it. */
  request: Quote | null;
  /** For a request of a few words, such as "yes": the request before it, and the reply that it answered. */
  leadUp: (Quote & { role: "user" | "assistant" })[];
  /** Oldest first. */
  reasons: Reason[];
  /** Oldest first. */
  reads: Read[];
  /** From the main agent down to the one that acted. */
  delegations: Delegation[];
  gaps: Gap[];
}

/** A relative `path` starts at the machine's `cwd`. If no action names that file, it is taken as the end of a path. */
export type Question = { path: string; line?: number } | { command: string };

export interface WhyOptions {
  /** Looks only into the sessions of these folders' projects, and at no file outside the folders. */
  folders?: string[];
  /** With `folders`, also into the sessions of other projects below them. */
  withNested?: boolean;
  /** Leaves out what only read the file. */
  changesOnly?: boolean;
  /** 20 by default. */
  limit?: number;
  offset?: number;
}

export interface Answer {
  /** Newest first. */
  actions: Explanation[];
  /** A later page has more. */
  more: boolean;
}
