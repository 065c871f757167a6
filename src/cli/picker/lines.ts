// What the picker offers: lines of work, and how each stands.
import { briefedSessionIn } from "../../context/handoff/link.ts";
import { isFiller } from "../../context/handoff/requests.ts";
import { readRange, statOf } from "../../io/read-files.ts";
import { Branches } from "../../log/branches.ts";
import { eventOf } from "../../log/chain.ts";
import { asString } from "../../log/json.ts";
import { addTo } from "../../log/lists.ts";
import { isReply, isRequest } from "../../log/parts.ts";
import { oneLine, textOf } from "../../log/text.ts";
import type { Event, UsageLimit } from "../../log/types.ts";
import { isInMidTurn, limitAtEnd } from "../../move/source-state.ts";
import {
  joinSessionRefs,
  latestFirst,
  type Listed,
  liveSessions,
  type SessionInfo,
  type Warn,
} from "../../sessions/catalogue.ts";
import type { Project } from "../../sessions/project.ts";
import { isNotesSession } from "../../sessions/provenance.ts";
import { titleOfReader } from "../../sessions/readers.ts";
import type { Workspace } from "../../sessions/workspace.ts";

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

/** A briefing stands at the start of a session. */
const BRIEFING_REACH = 256 * 1024;
const MAX_FOLLOWED = 200;

/** The session whose briefing this one opened with. Its journal says so only once it has briefed another. */
async function briefedOn({ store }: Workspace, { id, live }: Listed): Promise<string | undefined> {
  const note = (await store.journal(id)).map(eventOf).find((event) => event.type === "note" && event.handoff);
  if (note?.type === "note") return asString(note.handoff?.session);
  if (!live || live.agent.storageOf(live.path) === "database") return undefined;
  const end = Math.min(BRIEFING_REACH, statOf(live.path)?.size ?? 0);
  return briefedSessionIn(Buffer.concat([...readRange(live.path, 0, end)]).toString("latin1"));
}

/** For each lineage that opened with "go on" after a briefing, the one that it goes on with. */
async function continuedLineages(workspace: Workspace, sessions: Listed[]): Promise<Map<string, string>> {
  const lineages = new Map(sessions.map(({ id, info }) => [id, info.lineage]));
  const continued = new Map<string, string>();
  const goingOn = sessions.filter(({ info: { title } }) => title !== "" && isFiller(title));
  for (const listed of goingOn.slice(0, MAX_FOLLOWED)) {
    // A session that cannot be read stands alone, and its entry says why.
    const before = lineages.get((await briefedOn(workspace, listed).catch(() => undefined)) ?? "");
    if (before !== undefined && before !== listed.info.lineage) continued.set(listed.info.lineage, before);
  }
  return continued;
}

export const nameOf = (line: Line): string | undefined => line.find(({ name }) => name !== undefined)?.name;

/** The project's lines of work, then the others, each latest first. A fork with a name of its own is one too. */
export async function linesOfWork(project: Project, warn: Warn): Promise<Line[]> {
  const { repositories } = project;
  const { workspace, records } = repositories;
  const sessions: Listed[] = [];
  const candidates = joinSessionRefs(liveSessions(workspace.machine, warn), records);
  for await (const listed of latestFirst(workspace, candidates, warn))
    if (!isNotesSession(listed.info)) sessions.push(listed);
  const continued = await continuedLineages(workspace, sessions);

  const byStart = new Map<string, Line[]>();
  const lines: Line[] = [];
  const own = new Set<Line>();
  for (const listed of sessions) {
    const { info } = listed;
    const { id, nativeId, name, title, agent, cwd, lineage } = info;
    const isOwn = project.has(info);
    const branch = repositories.branchOf(listed);
    const words = foldForSearch([name, title, agent, titleOfReader(agent), cwd, branch, id, nativeId].join(" "));
    const choice = { ...info, branch, isHere: isOwn && project.ranHere(info), words };
    const path = new Set([lineage]);
    for (const each of path) path.add(continued.get(each) ?? each);
    const start = [...path].at(-1) ?? lineage;
    // A move carries a name along, and a briefing does not.
    const joins = (other: Line): boolean =>
      name === undefined || name === (nameOf(other) ?? (other[0].lineage === lineage ? undefined : name));
    let line = byStart.get(start)?.find(joins);
    if (line) line.push(choice);
    else {
      lines.push((line = [choice]));
      addTo(byStart, start, line);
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
  const isAnswer = (event: Event): boolean => isReply(event) && said(event) !== "";
  return {
    request: oneLine(request || said(branch.findLast(isAnswer)), MAX_REQUEST_LENGTH),
    ending: limitAtEnd(events) ?? endingOf(branch),
  };
}
