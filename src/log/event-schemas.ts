import { z } from "zod";
import { artifactSchema, partSchema, sealedSchema, sha256Schema, wireSchema } from "./part-schemas.ts";

const parts = z.array(partSchema);
const ids = z.array(z.string());
const optionalText = z.string().optional();
const fields = z.record(z.string(), z.unknown());

export const pointerSchema = z.object({ session: z.string(), event: z.string() });

/** Fixed at a session's birth and hashed into its heads, so it holds no text that anyone could want erased. */
export const headerSchema = z.object({
  version: z.literal(1),
  id: z.string(),
  lineage: z.string(),
  /** The agent, API or export format that the session was born in. */
  agent: z.string(),
  nativeId: z.string(),
  createdAt: z.string(),
});

const links = {
  id: z.string(),
  seq: z.number().int(),
  at: z.string(),
  /** Absent: the thread's live leaf at that moment. Null: a new root. */
  parent: z.string().nullable().optional(),
  /** Absent: the main thread. */
  thread: optionalText,
  supersedes: optionalText,
  origin: pointerSchema.optional(),
  /** The provider that the library's caller had chosen. Any other gets this event without its likely secrets. */
  sentTo: optionalText,
};

const event = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ ...links, type: z.literal(type), ...shape });

/** `input` counts every token of the request, cached or not: it is the size of the context. */
export const usageSchema = z.object({
  input: z.number().optional(),
  output: z.number().optional(),
  /** The part of `input` that was read from a cache. */
  cached: z.number().optional(),
  /** The part of `input` that was written to a cache, and the part of that which is kept for an hour. */
  cacheWrite: z.number().optional(),
  cacheWrite1h: z.number().optional(),
  /** A part of `output`. */
  reasoning: z.number().optional(),
});

export const toolDefinitionSchema = z.object({
  name: z.string(),
  description: optionalText,
  schema: z.unknown().optional(),
  wire: wireSchema.optional(),
});

const instructions = event("instructions", {
  kind: z.enum(["system", "developer", "project", "tools"]),
  text: optionalText,
  /** Where a project instruction file was read from. */
  path: optionalText,
  tools: z.array(toolDefinitionSchema).optional(),
});

/** A plan's allowance is used up, as against an error that passes. */
export const usageLimitSchema = z.object({ resetsAt: optionalText });

const message = event("message", {
  role: z.enum(["user", "assistant"]),
  parts,
  model: optionalText,
  usage: usageSchema.optional(),
  /**
   * Set when no person typed it and no model wrote it. Only `context` travels: it belongs to the task (a file
   * that the user attached, their own shell command, a background job's report). `boilerplate` is the harness
   * talking to its model, `notice` its errors and local output, `arrival` the note that a move left.
   */
  injected: z.enum(["context", "boilerplate", "notice", "arrival"]).optional(),
  /** A notice that the model was shown too, such as the output of a slash command. */
  shown: z.literal(true).optional(),
  /** On a notice: the turn ended here, at a usage limit. */
  limit: usageLimitSchema.optional(),
  /** Why a reply ended early. */
  incomplete: z.enum(["interrupted", "error", "length", "refusal"]).optional(),
  wire: wireSchema.optional(),
});

const toolResult = event("tool-result", {
  callId: z.string(),
  isError: z.boolean(),
  parts,
  /** The whole output, where the model saw only a preview. */
  spilled: artifactSchema.optional(),
  exitCode: z.number().optional(),
  /** The change that the agent says it made, as a unified diff. */
  diff: optionalText,
  /** The agent has since taken this output out of its model's context. */
  cleared: z.literal(true).optional(),
  wire: wireSchema.optional(),
});

export const evidenceSchema = z.object({
  url: optionalText,
  title: optionalText,
  passage: optionalText,
  sha256: sha256Schema.optional(),
  rank: z.number().optional(),
  retrievedAt: optionalText,
  /** A snapshot made afterwards: not what the model saw. */
  fetchedLater: z.literal(true).optional(),
});

const hostedTool = event("hosted-tool", {
  kind: z.enum(["search", "file-search", "fetch", "code", "other"]),
  name: z.string(),
  callId: optionalText,
  input: z.unknown(),
  output: parts,
  evidence: z.array(evidenceSchema),
  /** What the model saw and the provider did not disclose, in words. */
  withheld: z.array(z.string()),
  endedAt: optionalText,
  wire: wireSchema.optional(),
});

const delegation = event("delegation", {
  /** The `thread` of the sub-agent's events. */
  child: z.string(),
  callId: optionalText,
  name: optionalText,
  task: parts,
  model: optionalText,
  tools: z.array(z.string()).optional(),
  permissions: optionalText,
  /** The sub-agent began with its parent's context at this point, which its thread does not repeat. */
  inherits: z.literal(true).optional(),
});

/** Stands in the thread of the agent that received it. */
const agentMessage = event("agent-message", {
  from: z.string(),
  to: z.string(),
  parts,
  wire: wireSchema.optional(),
});

const compaction = event("compaction", {
  summary: optionalText,
  instructions: optionalText,
  replaced: ids,
  kept: ids,
  /** The model sees the summary after the kept events, not before them. */
  summaryLast: z.literal(true).optional(),
  sealed: sealedSchema.optional(),
  wire: wireSchema.optional(),
});

const remote = event("remote", {
  kind: z.enum(["response", "conversation", "file", "container", "cache", "vector-store"]),
  remoteId: z.string(),
  api: z.string(),
  endpoint: optionalText,
  /** Whether this session made it, or only used it. Where that is not stated, only a response counts as made. */
  created: z.boolean().optional(),
  expiresAt: optionalText,
  deleted: z.object({ at: z.string(), receipt: z.unknown() }).optional(),
});

const update = event("update", {
  title: optionalText,
  /** The name that the user gave the session. Empty removes it. */
  name: optionalText,
  cwd: optionalText,
  /** The event that is now the thread's live leaf. Null takes back everything. */
  leaf: z.string().nullable().optional(),
});

export const fateSchema = z.enum(["carried", "converted", "shortened", "rebuilt", "archived"]);

export const ledgerLineSchema = z.object({
  what: z.string(),
  fate: fateSchema,
  count: z.number().int(),
  reason: optionalText,
});

const move = event("move", {
  direction: z.enum(["to", "from"]),
  /** The other end. */
  session: z.string(),
  agent: z.string(),
  ledger: z.array(ledgerLineSchema),
  /** The source's live leaf when it was moved. */
  leaf: optionalText,
  /** The version of the source's bytes that was read. */
  sourceVersion: z.number().int().optional(),
  /** On arrival: each event that the move wrote here, and what it is a copy of. Null for the move's own notes. */
  copies: z.array(z.tuple([z.string(), pointerSchema.nullable()])).optional(),
  redacted: z.literal(true).optional(),
});

const note = event("note", {
  kind: z.enum(["decision", "constraint", "progress", "blocker", "record", "handoff"]),
  text: z.string(),
  reason: optionalText,
  rejected: optionalText,
  constraint: optionalText,
  /** The id of an earlier event whose blocker, constraint or decision no longer holds. */
  resolves: optionalText,
  /** The keys of the handoff's item that no longer holds. Without them, `resolves` means all that its event stated. */
  retires: ids.optional(),
  /** Written by `carryon done`. */
  endsTask: z.literal(true).optional(),
  /** For `handoff`: the items that this session was started from, and whether the user asked to continue that task. */
  handoff: fields.optional(),
  sameTask: z.literal(true).optional(),
});

const checkpoint = event("checkpoint", {
  checks: z.array(z.object({ command: z.string(), exitCode: z.number(), output: optionalText })),
  git: z
    .object({
      branch: optionalText,
      head: optionalText,
      snapshot: optionalText,
      changed: z.array(z.string()),
    })
    .optional(),
});

/** Where a session's folder lay in a git repository. The latest one counts. */
const repository = event("repository", {
  /** The root of the work tree. */
  root: z.string(),
  /** Marks of the work tree's folder and of its repository on that machine. A rename keeps both. */
  workTreeId: optionalText,
  repositoryId: optionalText,
  /** The remote `origin` as `host/path`, which clones share. */
  remote: optionalText,
  branch: optionalText,
  commit: optionalText,
});

/** A work tree's uncommitted changes. The latest one counts, and one with no files says that there are none. */
const changes = event("changes", {
  /** The commit that they were made on. Absent in a repository that has none. */
  base: optionalText,
  branch: optionalText,
  files: z.array(
    z.object({
      /** From the root of the work tree, with `/`. */
      path: z.string(),
      /** As git has it: plain, executable or a link. Absent: the file was deleted. */
      mode: z.enum(["100644", "100755", "120000"]).optional(),
      /** The hunks of a unified diff against `base`. */
      patch: artifactSchema.optional(),
      /** All of a new or binary file. With neither this nor `patch`, only the mode changed. */
      content: artifactSchema.optional(),
    }),
  ),
  /** The changed files that are not here. */
  leftOut: z.array(z.object({ path: z.string(), reason: z.string() })),
});

const governed = { actor: z.string(), reason: optionalText };
const transition = event("transition", { ...governed, name: z.string(), from: z.string(), to: z.string() });
const grant = event("grant", { ...governed, grantId: z.string(), change: z.string(), terms: fields });
const execution = event("execution", { ...governed, executionId: z.string(), change: z.string(), details: fields });
const state = event("state", { ...governed, key: z.string(), value: z.unknown() });

const native = event("native", { format: z.string(), kind: z.string(), value: z.unknown() });

const erased = event("erased", { digest: sha256Schema, was: z.string(), callId: optionalText });
const erasure = event("erasure", { events: ids, reason: optionalText });

export const eventSchema = z.discriminatedUnion("type", [
  instructions,
  message,
  toolResult,
  hostedTool,
  delegation,
  agentMessage,
  compaction,
  remote,
  update,
  move,
  note,
  checkpoint,
  repository,
  changes,
  transition,
  grant,
  execution,
  state,
  native,
  erased,
  erasure,
]);
