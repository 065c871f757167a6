import { type HistoryEntry, historyOf } from "../../../context/history.ts";
import { addTo } from "../../../log/lists.ts";
import type { ArtifactPart, Artifacts, Event } from "../../../log/types.ts";

export interface SessionFacts {
  id: string;
  agent: string;
  nativeId: string;
  lineage: string;
  title: string;
  cwd: string | null;
  updatedAt: string;
}

export interface SessionEvents {
  info: SessionFacts;
  /** Every branch and thread. */
  events: Event[];
  /** The ids of the events that a move wrote here. */
  copies: ReadonlySet<string>;
}

/** What every writer of a document takes. Whatever must not leave has already been taken out. */
export interface SessionDocument extends SessionEvents {
  /** The live branch of its whole line of work, with each moved copy replaced by its original. */
  branch: HistoryEntry[];
  /** The sessions that the work passed through before this one, oldest first. */
  earlier: SessionEvents[];
  artifacts: Artifacts;
}

export interface SubAgent {
  thread: string;
  name: string | undefined;
  branch: HistoryEntry[];
}

export function subAgentsOf({ info, events }: SessionEvents): SubAgent[] {
  const names = new Map(events.flatMap((event) => (event.type === "delegation" ? [[event.child, event.name]] : [])));
  const threads = new Map<string, Event[]>();
  for (const event of events) if (event.thread !== undefined) addTo(threads, event.thread, event);
  return [...threads].map(([thread, own]) => ({
    thread,
    name: names.get(thread),
    branch: historyOf(info.id, info.agent, own, { thread }).branch,
  }));
}

/** Stands for a file where a format can only hold text. */
export const fileLabel = ({ name, url, mediaType }: ArtifactPart): string =>
  `[File: ${[name ?? url, mediaType].filter(Boolean).join(", ")}]`;
