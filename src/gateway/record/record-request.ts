import { randomUUID } from "node:crypto";
import type { ApiName, ApiRequest } from "../../formats/providers/common/api.ts";
import { newEventId, sessionIdFor } from "../../log/ids.ts";
import { oneLine, textOf } from "../../log/text.ts";
import { type NewSession, newSessionRow } from "../../store/store.ts";
import { keyFor } from "../caller.ts";
import type { Caller } from "../types.ts";
import { CommitBuilder } from "./commit-builder.ts";
import { chainsOf, type PositionMatch, locate, lookupScopeOf, type PositionQuery } from "./locate.ts";
import { openEndKey } from "./open-ends.ts";
import type { LogPosition } from "./position.ts";
import type { GatewayStore } from "./records.ts";
import { shortHash, type Instructions, type RequestOutline, outlineOf, pairedIds, withCallIds } from "./steps.ts";

const TOOLS = "tools";
const GIST_CHARACTERS = 40;
const SIDE_REQUEST = /\b(title|summar|topic|suggest|follow-up)/i;

/** A request with all of its history. */
export interface ExpandedRequest {
  api: ApiName;
  caller: Caller;
  request: ApiRequest;
  after?: LogPosition;
  /** It belongs to a stored conversation, which is one line whatever its instructions are. */
  isConversation?: boolean;
}

export function searchFor(records: GatewayStore, { caller, request, after }: ExpandedRequest): PositionQuery {
  const outline = outlineOf(request.events);
  return { records, caller, outline, after, chains: chainsOf(lookupScopeOf(caller), outline.steps) };
}

export const nameKey = (caller: Caller, name: string): string => keyFor(caller, "name", name);

export function newSession(api: ApiName, { account, sessionName }: Caller, now: Date, title?: string): NewSession {
  const nativeId = sessionName === undefined ? randomUUID() : [sessionName, account ?? []].flat().join(".");
  return { title, ...newSessionRow(sessionIdFor(api, nativeId), api, now.toISOString(), nativeId) };
}

export const startOf = (session: string, thread?: string): LogPosition => ({
  chain: "",
  session,
  thread,
  leaf: null,
  root: null,
  opening: [],
  openingMark: "",
  callIds: [],
  isShared: undefined,
});

/** Harnesses put their own notes before the user's words, each in a tag. */
function titleOf({ steps }: RequestOutline): string | undefined {
  const parts = steps
    .flatMap(({ events }) => events)
    .flatMap((event) => (event.type === "message" && event.role === "user" ? event.parts : []));
  const typed = parts.find((part) => part.type === "text" && !/^\s*(<[\w-]+[ >]|# AGENTS\.md)/.test(part.text));
  return oneLine(textOf(typed ? [typed] : parts.slice(0, 1))) || undefined;
}

const gistOf = ({ kind, text = "" }: Instructions, caller: Caller): string =>
  kind === TOOLS ? TOOLS : shortHash(caller.secret, text.slice(0, GIST_CHARACTERS).replace(/\d/g, "")).slice(0, 8);

const openingOf = ({ caller, outline }: PositionQuery): LogPosition["opening"] =>
  outline.opening.map(({ event, mark }) => ({
    id: "",
    mark: shortHash(caller.secret, mark),
    gist: gistOf(event, caller),
  }));

const hasTools = (opening: LogPosition["opening"]): boolean => opening.some(({ gist }) => gist === TOOLS);

/** Whether both use the same system prompt, apart from details such as a date. */
function isSamePrompt(before: LogPosition["opening"], now: LogPosition["opening"]): boolean {
  const gists = (opening: LogPosition["opening"]): string[] =>
    opening.flatMap(({ gist }) => (gist === TOOLS ? [] : gist));
  const [old, current] = [gists(before), gists(now)];
  return old.at(-1) === current.at(-1);
}

/** Detects a request that sends the conversation under another prompt, to get a title or a summary. */
function isSideRequest(
  { outline, after }: PositionQuery,
  { place, known }: PositionMatch,
  opening: LogPosition["opening"],
): boolean {
  if (after || !place.isAnswered || hasTools(opening) || isSamePrompt(place.opening, opening)) return false;
  const added = outline.steps.slice(known).flatMap(({ events }) => events);
  const texts = [
    ...outline.opening.map(({ event }) => event.text ?? ""),
    ...added.map((event) => (event.type === "message" ? textOf(event.parts) : "")),
  ];
  return texts.some((text) => SIDE_REQUEST.test(text.slice(0, 2000)));
}

/** In a named session, a request that continues nothing starts again from the top, or is another agent's. */
function positionInNamed(main: LogPosition, opening: LogPosition["opening"], isConversation = false): LogPosition {
  if (isConversation || isSamePrompt(main.opening, opening)) return main;
  // A title is often asked for before the conversation itself.
  const takesOver = main.openingMark === "" || (hasTools(opening) && !hasTools(main.opening));
  return startOf(main.session, takesOver ? undefined : `side-${newEventId()}`);
}

/** Instructions come with every request. Changed ones revise the earlier, so that the turns stay one line. */
function recordInstructions(
  entry: CommitBuilder,
  { outline }: PositionQuery,
  opening: LogPosition["opening"],
  revises: boolean,
): void {
  const { place } = entry.cursor;
  const isNew = place.openingMark === "";
  const stale = revises ? place.opening.filter((old) => !opening.some(({ mark }) => mark === old.mark)) : [];
  const current = opening.map((given, index) => {
    const event = outline.opening[index]?.event;
    const same = place.opening.find(({ mark }) => mark === given.mark);
    if (same || !event) return same ?? given;
    const position = stale.findIndex(({ gist }) => (gist === TOOLS) === (given.gist === TOOLS));
    const [revised] = position === -1 ? [] : stale.splice(position, 1);
    if (revised) entry.addSideEvent({ ...event, supersedes: revised.id });
    return { ...given, id: revised?.id ?? entry.addTurnEvent(event) };
  });
  place.opening = [...current, ...stale];
  place.openingMark = outline.openingMark;
  if (isNew) place.root = place.leaf;
}

/** Starts a commit with whatever is new in a request. Its cursor stands where the reply belongs. */
export function recordRequest(
  records: GatewayStore,
  asked: ExpandedRequest,
  now: Date,
  search = searchFor(records, asked),
): CommitBuilder {
  const { api, caller, request } = asked;
  const { outline, chains } = search;
  const opening = openingOf(search);
  const found = locate(search);
  const key = caller.sessionName === undefined ? undefined : nameKey(caller, caller.sessionName);
  const main = key && !found ? records.get<LogPosition>(key) : undefined;
  const create = newSession(api, caller, now, found ? undefined : titleOf(outline));
  const start = main ? positionInNamed(main, opening, asked.isConversation) : startOf(create.header.id);
  const { place, known, remark } = found ?? { place: start, known: 0 };

  const chain = chains[known - 1] ?? lookupScopeOf(caller);
  const lastMark = outline.steps[known - 1]?.mark ?? "";
  const entry = new CommitBuilder(records, caller, { place: { ...place, chain, isShared: undefined }, lastMark }, now);
  if (found?.takesEnd) entry.keep(openEndKey(place), undefined);
  const isAside = !!found && isSideRequest(search, found, opening);
  if (isAside) entry.cursor.liveLeaf = records.branches(place.session).leaf(place.thread)?.id ?? place.leaf;
  if (!found && !main) entry.create = create;
  else if (main?.openingMark === "") entry.title = create.title;
  if (remark) entry.note(remark, "history_changed");
  if (place.openingMark !== outline.openingMark) recordInstructions(entry, search, opening, !isAside);
  if (key && !found && place.thread === undefined) entry.keep(key, { ...entry.cursor.place });

  const lastReply = outline.steps.slice(0, known).findLast(({ isReply }) => isReply);
  const ids = new Map(pairedIds(lastReply?.callIds ?? [], place.callIds));
  for (const step of outline.steps.slice(known)) {
    if (step.isReply) ids.clear();
    entry.step({ ...step, events: step.events.map((event) => withCallIds(event, ids)) }, request.artifacts);
  }
  entry.remotes(request.events);
  entry.remember();
  return entry;
}
