import { windowOf } from "../context/windows.ts";
import type { HostedTool, Settings } from "../formats/providers/common/api.ts";
import { RenderCache } from "../formats/providers/common/cache.ts";
import type { EventBody, LedgerLine, ToolCallPart } from "../log/types.ts";
import { windowOverrides } from "../sessions/config.ts";
import type { Endpoint } from "./endpoint.ts";
import { SecretScan } from "./recipients.ts";
import type { ReplyOutcome } from "./exchange.ts";
import { invalidOption } from "./option-checks.ts";
import type { PageNetwork } from "./public-pages.ts";
import type { SessionLog } from "./session-log.ts";
import { definitionsOf, hostedDefinition, type Tool } from "./tools.ts";
import { TurnConstraints } from "./turn-constraints.ts";
import type { ModelOptions, Provider, SessionOptions, Update } from "./types.ts";
import type { RequestUsage } from "./usage.ts";

/** The internals of a `Provider`: its endpoint and settings. */
export interface BoundModel {
  provider: Provider;
  endpoint: Endpoint;
  settings: Settings;
  window: number | undefined;
  /** How the pages that it cites are reached. */
  network: PageNetwork;
}

const models = new WeakMap<Provider, BoundModel>();

export const registerModel = (model: BoundModel): void => void models.set(model.provider, model);

export function modelOf(provider: Provider): BoundModel {
  const model = models.get(provider);
  if (model) return model;
  throw invalidOption("That is not a provider.", "Give what provider({ api, model }) returns.");
}

export function settingsOf({ maxTokens, temperature, reasoning, store, cache, extra }: ModelOptions): Settings {
  return { maxTokens, temperature, reasoning, store: store === true, cache: cache !== false, extra };
}

export function contextWindow(model: BoundModel): number {
  const { target, machine } = model.endpoint;
  return (model.window ??= windowOf(target.model, windowOverrides(machine)));
}

const DEFAULT_MAX_STEPS = 50;

/** What a governed turn adds to the loop. */
export interface Supervisor {
  /** Replaces the loop's own way of running a reply's calls. Returns false if all were invalid. */
  runCalls(calls: ToolCallPart[]): Promise<boolean>;
  watchRequest(model: BoundModel, send: () => Promise<ReplyOutcome>): Promise<ReplyOutcome>;
}

/**
 * The state of one model-and-tools loop: a session's main thread, or a sub-agent. It can use only what is listed here.
 */
export interface AgentLoop extends Pick<SessionOptions, "compaction" | "budget" | "snapshots" | "secrets"> {
  log: SessionLog;
  thread: string | undefined;
  depth: number;
  model: BoundModel;
  /** The model that got the latest request. */
  lastUsed?: BoundModel;
  fallbacks: readonly BoundModel[];
  tools: readonly Tool[];
  hosted: readonly HostedTool[];
  /** The server whose stores a file search names. */
  storesAt: string;
  maxSteps: number;
  cache: RenderCache;
  scan: SecretScan;
  supervisor?: Supervisor;
}

/** Throws for an invalid tool or fallback. Call it before anything is logged. */
export function checkToolsAndFallbacks({ tools = [], fallbacks = [] }: SessionOptions): void {
  definitionsOf(tools);
  fallbacks.forEach(modelOf);
}

export function newAgentLoop(log: SessionLog, model: BoundModel, options: SessionOptions): AgentLoop {
  const { tools = [], hosted = [], maxSteps = DEFAULT_MAX_STEPS, compaction, budget, snapshots, secrets } = options;
  const fallbacks = (options.fallbacks ?? []).map(modelOf);
  for (const { endpoint } of [model, ...fallbacks]) log.endpoints.add(endpoint);
  const own = { tools: [...tools], hosted: structuredClone(hosted), storesAt: model.endpoint.baseUrl };
  const policy = { maxSteps, compaction, budget, snapshots, secrets };
  return {
    log,
    thread: undefined,
    depth: 0,
    model,
    fallbacks,
    ...own,
    ...policy,
    cache: new RenderCache(),
    scan: new SecretScan(),
  };
}

/** The events that bring the log up to date with what the agent is told and may use. */
export function setupEvents({ log, thread, tools, hosted }: AgentLoop, instructions: string | undefined): EventBody[] {
  const logged = log.branches.live(thread).filter((event) => event.type === "instructions");
  const definitions = [...definitionsOf(tools), ...hosted.map(hostedDefinition)];
  const known = logged.findLast(({ kind }) => kind === "tools")?.tools;
  const events: EventBody[] = [];
  if (instructions?.trim() && logged.findLast(({ kind, text }) => kind === "system" && text)?.text !== instructions) {
    events.push({ type: "instructions", kind: "system", text: instructions, thread });
  }
  // An empty list is logged too: it shows that nothing was left unrecorded.
  if (JSON.stringify(known) !== JSON.stringify(definitions)) {
    events.push({ type: "instructions", kind: "tools", tools: definitions, thread });
  }
  return events;
}

/** One call of `send`, `delegate` or `compact`, and what it has to report. */
export class TurnRun {
  readonly signal: AbortSignal;
  readonly emit: (update: Update) => void;
  readonly terms: TurnConstraints;
  readonly usages: RequestUsage[] = [];
  readonly warnings: string[] = [];
  ledger: LedgerLine[] = [];
  /** The provider and its fallbacks, less those that have failed in this run. */
  models: [BoundModel, ...BoundModel[]];

  constructor(
    agent: AgentLoop,
    signal?: AbortSignal,
    emit: (update: Update) => void = () => {},
    terms = new TurnConstraints(),
  ) {
    this.models = [agent.model, ...agent.fallbacks.filter((model) => model !== agent.model)];
    this.signal = signal ?? new AbortController().signal;
    this.emit = emit;
    this.terms = terms;
  }

  warn(text: string): void {
    if (this.warnings.includes(text)) return;
    this.warnings.push(text);
    this.emit({ type: "warning", text });
  }
}
