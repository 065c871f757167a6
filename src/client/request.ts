import type { History } from "../context/history.ts";
import type { Delta, HostedTool } from "../formats/providers/common/api.ts";
import type { Feature } from "../formats/providers/common/failure.ts";
import type { RenderedRequest, RenderOptions } from "../formats/providers/render.ts";
import type { EventBody, LedgerLine } from "../log/types.ts";
import type { AgentLoop, BoundModel, TurnRun } from "./agent-loop.ts";
import type { Endpoint } from "./endpoint.ts";
import { failureOf } from "./errors.ts";
import { exchange, hasOutput, type ReplyOutcome } from "./exchange.ts";
import { type AttemptResult, withFailover } from "./failover.ts";
import { hasReplaced, renderForRecipient } from "./recipients.ts";
import { type Omissions, omissionsFor, renderWithout } from "./refusals.ts";
import { newRemotes } from "./remote-copies.ts";
import { definitionsOf } from "./tools.ts";

/** A request beside the conversation, such as for a summary. The model can use no tool, and nothing is streamed. */
export interface SideRequest {
  history(): History;
  budget: number;
}

function hostedFor({ hosted, storesAt }: AgentLoop, { endpoint }: BoundModel, run: TurnRun): HostedTool[] {
  const usable = hosted.filter(({ kind }) => kind !== "file-search" || endpoint.baseUrl === storesAt);
  if (usable.length < hosted.length)
    run.warn(`File search was left out, since its stores are not at ${endpoint.host}.`);
  return usable;
}

function render(
  agent: AgentLoop,
  run: TurnRun,
  side: SideRequest | undefined,
  omissions: Omissions,
): Promise<RenderedRequest> {
  const { log, thread, budget, cache } = agent;
  const [model] = run.models;
  const { endpoint, settings } = model;
  const tools = definitionsOf(agent.tools);
  // A summary has a length and a form of its own, whatever the conversation's replies are held to.
  const { stream, reasoning } = settings;
  const own: Partial<RenderOptions> = side
    ? { budget: side.budget, settings: { stream, reasoning, toolChoice: tools.length > 0 ? "none" : undefined } }
    : { budget, cache, settings: { ...settings, ...run.terms.settings, hosted: hostedFor(agent, model, run) } };
  const history = side?.history() ?? log.history(thread);
  const options = { target: endpoint.target, artifacts: log.artifacts, tools, ...own };
  return renderForRecipient(history, options, agent, (chosen) => renderWithout(omissions, history, chosen));
}

/** Events to log before the request is sent: a move if the model changed, and the vector stores that it names. */
function eventsBeforeRequest(agent: AgentLoop, run: TurnRun): EventBody[] {
  const { log, thread, lastUsed, hosted, storesAt } = agent;
  const [model] = run.models;
  const { api, baseUrl } = model.endpoint;
  const stores = baseUrl === storesAt ? hosted.flatMap((tool) => (tool.kind === "file-search" ? tool.stores : [])) : [];
  const events = newRemotes(
    log,
    stores.map((remoteId) => ({ type: "remote", kind: "vector-store", remoteId, api: api.name, endpoint: baseUrl })),
  );
  if (lastUsed !== model && (lastUsed || hasMovedSinceOpening(agent, api.name, run.ledger))) {
    const leaf = log.branches.leaf(thread)?.id;
    events.push({
      type: "move",
      direction: "to",
      session: log.header.id,
      agent: api.name,
      ledger: run.ledger,
      leaf,
      thread,
    });
  }
  agent.lastUsed = model;
  return events;
}

function hasMovedSinceOpening({ log, thread }: AgentLoop, api: string, ledger: LedgerLine[]): boolean {
  const move = log.events.findLast((event) => event.type === "move" && event.thread === thread);
  // Switching servers within one API also counts as a move if secrets were replaced for it.
  if (hasReplaced(ledger) && !(move?.type === "move" && hasReplaced(move.ledger))) return true;
  const wasSwitch = move?.type === "move" && move.session === log.header.id;
  return thread === undefined && (wasSwitch ? move.agent : log.header.agent) !== api;
}

function forward(run: TurnRun, delta: Delta): void {
  if (delta.type === "hosted") run.emit({ type: "hosted-tool", name: delta.name });
  else if (delta.type === "text" || delta.type === "reasoning") run.emit(delta);
}

async function askModel(
  agent: AgentLoop,
  run: TurnRun,
  side: SideRequest | undefined,
  omitted: ReadonlySet<Feature>,
): Promise<ReplyOutcome & AttemptResult> {
  const { log, thread } = agent;
  const [{ endpoint, settings }] = run.models;
  const omissions = omissionsFor(endpoint.target, { events: log.events, thread, now: endpoint.machine.now(), omitted });
  const { body, ledger, warnings } = await render(agent, run, side, omissions);
  run.ledger = ledger;
  if (!side) for (const warning of warnings) run.warn(warning);
  await log.append(eventsBeforeRequest(agent, run));
  const onDelta = side ? () => {} : (delta: Delta) => forward(run, delta);
  const stream = !!settings.stream && !omissions.streaming;
  const send = (): Promise<ReplyOutcome> => exchange(endpoint, { body, stream, signal: run.signal, onDelta });
  const outcome = await (agent.supervisor?.watchRequest(run.models[0], send) ?? send());
  const { reply, error } = outcome;
  run.usages.push({ model: reply?.model ?? endpoint.target.model, usage: reply?.usage });
  if (!error || hasOutput(reply)) return outcome;
  // A reply that failed may have been stored all the same.
  await log.append(newRemotes(log, reply?.events ?? []));
  return { ...outcome, failure: failureOf(error) };
}

/** Gets one reply, built from the log alone. Afterwards `run.models` begins with the model that was asked last. */
export function requestReply(agent: AgentLoop, run: TurnRun, side?: SideRequest): Promise<ReplyOutcome> {
  const [first, ...others] = run.models;
  const { signal } = run;
  return withFailover<Endpoint, ReplyOutcome & AttemptResult>({
    destinations: [first.endpoint, ...others.map(({ endpoint }) => endpoint)],
    preferred: agent.model.endpoint,
    signal,
    attempt: (_endpoint, omitted) => askModel(agent, run, side, omitted),
    waitToRetry: async (endpoint, { error }, tries) => !!error && endpoint.waitToRetry(error, tries, signal),
    onFallback: () => run.models.shift(),
    async warn(note) {
      await agent.log.append([{ ...note, thread: agent.thread }]);
      run.warn(note.text);
    },
  });
}
