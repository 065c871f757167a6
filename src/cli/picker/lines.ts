// What the picker offers: lines of work, and how each stands.
import { isFiller } from "../../context/handoff/requests.ts";
import { Branches } from "../../log/branches.ts";
import { addTo } from "../../log/lists.ts";
import { isRequest } from "../../log/parts.ts";
import { oneLine, textOf } from "../../log/text.ts";
import type { Event, UsageLimit } from "../../log/types.ts";
import { isInMidTurn, limitAtEnd } from "../../move/source-state.ts";
import { joinSessionRefs, latestFirst, liveSessions, type SessionInfo, type Warn } from "../../sessions/catalogue.ts";
import type { Project } from "../../sessions/project.ts";
import { isNotesSession } from "../../sessions/provenance.ts";
import { titleOfReader } from "../../sessions/readers.ts";

export interface Choice extends SessionInfo {
  branch: string | undefined;
  /** It ran in this very work tree. */
  isHere: boolean;
  /** Its own words for a search. */
  words: string;
}

/** A line of work's sessions, latest first. */
export type Line = [Choice, ...Choice[]];

export const foldForSearch = (text: string): string => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

/** The project's lines of work, then the others, each latest first. A fork with a name of its own is one too. */
export async function linesOfWork(project: Project, warn: Warn): Promise<Line[]> {
  const { repositories } = project;
  const { workspace, records } = repositories;
  const byLineage = new Map<string, Line[]>();
  const lines: Line[] = [];
  const own = new Set<Line>();
  const candidates = joinSessionRefs(liveSessions(workspace.machine, warn), records);
  for await (const listed of latestFirst(workspace, candidates, warn)) {
    const { info } = listed;
    if (isNotesSession(info)) continue;
    const { id, nativeId, name, title, agent, cwd, lineage } = info;
    const isOwn = project.has(info);
    const branch = repositories.branchOf(listed);
    const words = foldForSearch([name, title, agent, titleOfReader(agent), cwd, branch, id, nativeId].join(" "));
    const choice = { ...info, branch, isHere: isOwn && project.ranHere(info), words };
    let line = byLineage.get(lineage)?.find(([latest]) => name === undefined || name === latest.name);
    if (line) line.push(choice);
    else {
      lines.push((line = [choice]));
      addTo(byLineage, lineage, line);
    }
    if (isOwn) own.add(line);
  }
  return [...lines.filter((line) => own.has(line)), ...lines.filter((line) => !own.has(line))];
}

export interface Standing {
  /** The last request that says more than "go on", or else the start of the last answer. */
  request: string;
  ending: "answered" | "unfinished" | "interrupted" | "failed" | "just moved" | "unreadable" | UsageLimit;
}

const MAX_REQUEST_LENGTH = 300;

function endingOf(branch: Event[]): Standing["ending"] {
  const last = branch.findLast(
    (event) =>
      event.type === "tool-result" || (event.type === "message" && (event.injected ?? "arrival") === "arrival"),
  );
  const { injected, incomplete } = last?.type === "message" ? last : {};
  if (injected === "arrival") return "just moved";
  if (incomplete === "interrupted") return "interrupted";
  if (incomplete) return "failed";
  return isInMidTurn(branch.map((event) => ({ event }))) ? "unfinished" : "answered";
}

export function standingOf(events: Event[]): Standing {
  const branch = new Branches(events).live();
  const said = (event: Event | undefined): string => (event?.type === "message" ? textOf(event.parts) : "");
  const request = said(branch.findLast((event) => isRequest(event) && !isFiller(said(event))));
  const isAnswer = (event: Event): boolean =>
    event.type === "message" && event.role === "assistant" && !event.injected && said(event) !== "";
  return {
    request: oneLine(request || said(branch.findLast(isAnswer)), MAX_REQUEST_LENGTH),
    ending: limitAtEnd(events) ?? endingOf(branch),
  };
}
