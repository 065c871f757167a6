import { isProgressFile } from "../context/handoff/effects.ts";
import { handoffLinkIn } from "../context/handoff/link.ts";
import { isEdit, pathsOf, type ToolUse, toolUsesOf } from "../context/handoff/tool-uses.ts";
import type { HistoryEntry } from "../context/history.ts";
import { targetNamed } from "../formats/agents/registry.ts";
import { Branches } from "../log/branches.ts";
import { isRequest } from "../log/parts.ts";
import type { EventOf } from "../log/types.ts";
import { type LoadedSession, loadSession } from "../sessions/load.ts";
import { Project } from "../sessions/project.ts";
import { windowInUse } from "../sessions/window.ts";
import { folderToLookAt } from "../sessions/provenance.ts";
import type { Workspace } from "../sessions/workspace.ts";
import { type Cost, costOfSession } from "./cost.ts";

/** What one context spent before its first productive action, which is its first change to a file. */
export interface RebuildCost {
  start: "session" | "compaction";
  briefed: boolean;
  /** The call that changed a file. Null if none did: the figures are then of the whole context. */
  firstAction: string | null;
  /** Without the time that the agent waited for the user. */
  seconds: number;
  /** By how much the context grew. Null where the agent recorded no usage. */
  tokens: number | null;
  calls: number;
  /** Files that an earlier context, or the project's previous session, had read or changed. */
  filesReadAgain: string[];
}

export interface Medians {
  contexts: number;
  seconds: number | null;
  tokens: number | null;
  calls: number | null;
  filesReadAgain: number | null;
}

export interface Stats {
  rebuilds: RebuildCost[];
  /** Over the contexts of this session and the project's newest that got as far as a change. */
  project: { sessions: number; withBriefing: Medians; withoutBriefing: Medians };
  context: { model: string | null; window: number; peak: number | null; last: number | null; compactions: number };
  cost: Cost;
}

const MAX_SESSIONS = 20;

const repliesIn = (entries: HistoryEntry[]): EventOf<"message">[] =>
  entries.flatMap(({ event }) => (event.type === "message" && event.usage?.input ? [event] : []));

const pathsWhere = (steps: ToolUse[], folders: string[], kinds: string[]): string[] =>
  steps.flatMap((step) =>
    step.call.actions.filter(({ kind }) => kinds.includes(kind)).flatMap((action) => pathsOf(action, folders)),
  );

const FILE_ACTIONS = ["read", "write", "edit"];

function rebuildOf(entries: HistoryEntry[], folders: string[], seen: ReadonlySet<string>): RebuildCost {
  const steps = toolUsesOf(entries);
  const first = steps.find(({ call }) =>
    call.actions.some((action) => isEdit(action) && !action.paths?.every(isProgressFile)),
  );
  const span = entries.slice(0, first ? first.start + 1 : undefined);
  const before = first ? steps.slice(0, steps.indexOf(first)) : steps;
  const gaps = span.map(({ event }, index) =>
    isRequest(event) ? 0 : Date.parse(event.at) - Date.parse(span[index - 1]?.event.at ?? ""),
  );
  const sizes = repliesIn(span).map(({ usage }) => usage?.input ?? 0);
  return {
    start: entries[0]?.event.type === "compaction" ? "compaction" : "session",
    briefed: span.some(({ event }) => handoffLinkIn(event)?.isWithheld === false),
    firstAction: first?.entry.event.id ?? null,
    seconds: Math.round(gaps.reduce((sum, gap) => sum + (gap > 0 ? gap : 0), 0) / 1000),
    tokens: sizes.length > 0 ? Math.max(0, (sizes.at(-1) ?? 0) - (sizes[0] ?? 0)) : null,
    calls: before.length,
    filesReadAgain: [...new Set(pathsWhere(before, folders, ["read"]))].filter((path) => seen.has(path)),
  };
}

/** A session's own live events. What a move copied into it was done elsewhere. */
function ownBranch({ info, events }: LoadedSession): HistoryEntry[] {
  const live = new Branches(events).live().filter(({ origin }) => !origin);
  return live.map((event) => ({ session: info.id, format: info.agent, event }));
}

function measure(
  session: LoadedSession,
  earlier: ReadonlySet<string>,
): { rebuilds: RebuildCost[]; touched: Set<string> } {
  const { cwd } = session.info;
  const folders = cwd === null ? [] : [cwd];
  const contexts: HistoryEntry[][] = [[]];
  for (const entry of ownBranch(session)) {
    if (entry.event.type === "compaction") contexts.push([]);
    contexts.at(-1)?.push(entry);
  }
  const seen = new Set(earlier);
  const touched = new Set<string>();
  const rebuilds = contexts
    .filter((entries) => entries.some(({ event }) => event.type === "message" && event.role === "assistant"))
    .map((entries) => {
      const rebuild = rebuildOf(entries, folders, seen);
      for (const path of pathsWhere(toolUsesOf(entries), folders, FILE_ACTIONS))
        for (const set of [seen, touched]) set.add(path);
      return rebuild;
    });
  return { rebuilds, touched };
}

function mediansOf(rebuilds: RebuildCost[]): Medians {
  const median = (pick: (rebuild: RebuildCost) => number | null): number | null => {
    const values = rebuilds.flatMap((rebuild) => pick(rebuild) ?? []).sort((a, b) => a - b);
    const [low, high] = [values[(values.length - 1) >> 1], values[values.length >> 1]];
    return low === undefined || high === undefined ? null : (low + high) / 2;
  };
  return {
    contexts: rebuilds.length,
    seconds: median(({ seconds }) => seconds),
    tokens: median(({ tokens }) => tokens),
    calls: median(({ calls }) => calls),
    filesReadAgain: median(({ filesReadAgain }) => filesReadAgain.length),
  };
}

/** The context window that the session's file records, or else the one that the agent gives this model today. */
function windowOfSession(
  { machine }: Workspace,
  { info, onDisk }: LoadedSession,
  cwd: string,
  model: string | undefined,
  peak: number,
): number {
  const agent = targetNamed(info.agent);
  const call = { event: "", moment: "step", nativeId: info.nativeId, transcript: onDisk?.path, cwd } as const;
  const recorded = agent?.hooks?.contextUse?.(call, machine)?.window;
  const modelSettings = agent?.modelSettings(machine, cwd, model);
  const window = recorded ?? (modelSettings?.model === model ? modelSettings?.window : undefined);
  return windowInUse(machine, info.agent, { tokens: peak, model, window });
}

export async function statsOf(workspace: Workspace, session: LoadedSession): Promise<Stats> {
  const { info } = session;
  const peers = [{ info, load: async () => session }];
  let isPastIt = false;
  const cwd = await folderToLookAt(workspace, session);
  for await (const peer of cwd === null ? [] : (await Project.open(workspace, cwd)).sessions()) {
    // The session just before this one is needed however old it is: it says what was read again.
    const isPredecessor: boolean = !isPastIt && peer.id !== info.id && peer.info.updatedAt <= info.updatedAt;
    if (peer.id !== info.id && (peers.length < MAX_SESSIONS || isPredecessor)) {
      peers.push({ info: peer.info, load: () => loadSession(workspace, peer) });
    }
    isPastIt ||= isPredecessor;
    if (isPastIt && peers.length >= MAX_SESSIONS) break;
  }
  const measured = new Map<string, RebuildCost[]>();
  let earlier = new Set<string>();
  for (const peer of peers.reverse().sort((a, b) => a.info.updatedAt.localeCompare(b.info.updatedAt))) {
    const loaded = await peer.load().catch(() => undefined);
    if (!loaded) continue;
    const { rebuilds, touched } = measure(loaded, earlier);
    measured.set(peer.info.id, rebuilds);
    if (touched.size > 0) earlier = touched;
  }
  const productive = [...measured.values()].flat().filter(({ firstAction }) => firstAction !== null);
  const branch = ownBranch(session);
  const replies = repliesIn(branch);
  const sizes = replies.map(({ usage }) => usage?.input ?? 0);
  const model = replies.at(-1)?.model;
  const peak = sizes.length > 0 ? sizes.reduce((a, b) => Math.max(a, b)) : null;
  return {
    rebuilds: measured.get(info.id) ?? [],
    project: {
      sessions: measured.size,
      withBriefing: mediansOf(productive.filter(({ briefed }) => briefed)),
      withoutBriefing: mediansOf(productive.filter(({ briefed }) => !briefed)),
    },
    context: {
      model: model ?? null,
      window: windowOfSession(workspace, session, cwd ?? workspace.machine.cwd, model, peak ?? 0),
      peak,
      last: sizes.at(-1) ?? null,
      compactions: branch.filter(({ event }) => event.type === "compaction").length,
    },
    cost: costOfSession(session.events),
  };
}
