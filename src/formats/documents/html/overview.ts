import { textTokens, tokensOf } from "../../../context/tokens.ts";
import { addTo } from "../../../log/lists.ts";
import { isRequest, partsOf } from "../../../log/parts.ts";
import { oneLine, textOf } from "../../../log/text.ts";
import type { Event, EventOf } from "../../../log/types.ts";
import type { SessionOutline } from "./outline.ts";
import { type DisplayRow, eventsIn } from "./rows.ts";

/** A place on the main thread's live branch. `step` counts its rows. */
interface RowPosition {
  event: string;
  step: number;
}

export interface ContextSizes {
  steps: number;
  points: (RowPosition & { tokens: number })[];
  compactions: (RowPosition & { isSealed: boolean })[];
  /** The agent recorded no usage, so the sizes come from the text. */
  isEstimated: boolean;
}

/** In the order of a tree that is read from the top. */
export interface SubAgentSummary {
  thread: string;
  depth: number;
  name: string;
  task: string;
  isSealed: boolean;
  model?: string;
  permissions?: string;
  delegation?: string;
  /** Its first event. Absent if its work was not recorded. */
  start?: string;
  events: number;
}

export interface Overview {
  events: number;
  requests: number;
  calls: number;
  models: string[];
  context: ContextSizes;
  subAgents: SubAgentSummary[];
}

const MAX_POINTS = 300;

const reported = (event: Event): number => (event.type === "message" ? (event.usage?.input ?? 0) : 0);

function estimate(event: Event): number {
  if (event.type === "instructions") return textTokens(event.text ?? "");
  if (event.type === "compaction") return textTokens(event.summary ?? "");
  return tokensOf([{ parts: event.type === "tool-result" ? event.parts : partsOf(event) }]);
}

function estimatedPoints(rows: DisplayRow[]): ContextSizes["points"] {
  const sizes = new Map<string, number>();
  let tokens = 0;
  return rows.map((row, step) => {
    if (row.event.type === "compaction") tokens = row.event.kept.reduce((sum, id) => sum + (sizes.get(id) ?? 0), 0);
    for (const event of eventsIn(row)) {
      const size = estimate(event);
      sizes.set(event.id, size);
      tokens += size;
    }
    return { event: row.event.id, step, tokens };
  });
}

/** Keeps the lowest and the highest point of each stretch, so that no peak or drop is smoothed away. */
function downsample(points: ContextSizes["points"]): ContextSizes["points"] {
  const size = Math.ceil((2 * points.length) / MAX_POINTS);
  if (size <= 2) return points;
  const kept = new Set([points[0], points.at(-1)]);
  for (let start = 0; start < points.length; start += size) {
    const stretch = points.slice(start, start + size).sort((a, b) => a.tokens - b.tokens);
    kept.add(stretch[0]).add(stretch.at(-1));
  }
  return points.filter((point) => kept.has(point));
}

function contextUse(rows: DisplayRow[]): ContextSizes {
  const stated = rows.flatMap(({ event }, step) =>
    reported(event) > 0 ? { event: event.id, step, tokens: reported(event) } : [],
  );
  const isEstimated = stated.length < 2;
  const compactions = rows.flatMap(({ event }, step) =>
    event.type === "compaction" ? { event: event.id, step, isSealed: !event.summary?.trim() } : [],
  );
  return {
    steps: rows.length,
    points: downsample(isEstimated ? estimatedPoints(rows) : stated),
    compactions,
    isEstimated,
  };
}

function subAgentsOf(events: Event[], outline: SessionOutline): SubAgentSummary[] {
  const sizes = new Map<string, number>();
  const delegations = new Map<string, EventOf<"delegation">>();
  for (const event of events) {
    if (event.thread !== undefined) sizes.set(event.thread, (sizes.get(event.thread) ?? 0) + 1);
    if (event.type === "delegation" && !delegations.has(event.child)) delegations.set(event.child, event);
  }
  const threads = [...new Set([...delegations.keys(), ...sizes.keys()])];
  const children = new Map<string | undefined, string[]>();
  for (const thread of threads) addTo(children, delegations.get(thread)?.thread, thread);
  const tree = new Map<string, SubAgentSummary>();
  // The last of these are threads that no chain of delegations leads to.
  const waiting = [...(children.get(undefined) ?? []), ...threads].map((thread) => ({ thread, depth: 0 })).reverse();
  for (let next = waiting.pop(); next; next = waiting.pop()) {
    const { thread, depth } = next;
    if (tree.has(thread)) continue;
    const { id, name, task = [], model, permissions } = delegations.get(thread) ?? {};
    tree.set(thread, {
      ...next,
      name: oneLine(name ?? "Sub-agent"),
      task: oneLine(textOf(task), 200),
      isSealed: task.some((part) => part.type === "sealed"),
      model,
      permissions,
      delegation: id,
      start: outline.startOf(thread)[0],
      events: sizes.get(thread) ?? 0,
    });
    for (const child of children.get(thread)?.toReversed() ?? []) waiting.push({ thread: child, depth: depth + 1 });
  }
  return [...tree.values()];
}

export function overviewOf(events: Event[], outline: SessionOutline): Overview {
  const rows = outline.rows();
  const models = rows.flatMap(({ event }) => (event.type === "message" && !event.injected && event.model) || []);
  return {
    events: events.length,
    requests: rows.filter(({ event }) => isRequest(event)).length,
    calls: rows.reduce((sum, { outcomes = {} }) => sum + Object.keys(outcomes).length, 0),
    models: [...new Set(models)],
    context: contextUse(rows),
    subAgents: subAgentsOf(events, outline),
  };
}
