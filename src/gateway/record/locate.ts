// Finds the position in the archive that a request continues from. Each request and reply is indexed under the running
// hash of the steps up to it, so a look-up takes the same time in any archive and survives a restart.
import { keyFor } from "../caller.ts";
import type { Caller } from "../types.ts";
import { openEndAt } from "./open-ends.ts";
import type { LogPosition } from "./position.ts";
import type { GatewayStore } from "./records.ts";
import { shortHash, type RequestOutline, type HashedStep, hashedSteps } from "./steps.ts";

export interface PositionMatch {
  place: LogPosition;
  /** How many of the request's steps the log already has. */
  known: number;
  /** What the client did to its earlier history, in a sentence. */
  remark?: string;
  /** The place is an open end, which this request uses up. */
  takesEnd?: true;
}

export interface PositionQuery {
  records: GatewayStore;
  caller: Caller;
  outline: RequestOutline;
  /** The running hash after each step. */
  chains: string[];
  /** The stored reply that the request named. */
  after?: LogPosition;
}

/** Whether the client says which session its request belongs to. */
export const namesSession = ({ sessionName, agentSession }: Caller): boolean =>
  sessionName !== undefined || !!agentSession;

/** Scopes look-ups by session name, agent session id or end user, so that their requests never match others'. */
export function lookupScopeOf(caller: Caller): string {
  const { secret, sessionName = "", agentSession, user } = caller;
  return shortHash(secret, sessionName, agentSession?.nativeId ?? "", ...(user && !namesSession(caller) ? [user] : []));
}

export function chainsOf(start: string, steps: HashedStep[]): string[] {
  let chain = start;
  return steps.map(({ mark }) => (chain = shortHash(chain, mark)));
}

export const positionKey = (chain: string, openingMark = ""): string => `place/${chain}/${openingMark}`;

export const anchorKey = (caller: Caller, step: HashedStep, before: string): string =>
  keyFor(
    { secret: lookupScopeOf(caller) },
    "anchor",
    [step.mark, ...(step.isDistinct ? step.callIds : [before])].join(),
  );

function byChain({ records, outline, chains, after }: PositionQuery): PositionMatch | undefined {
  const { steps, openingMark } = outline;
  const firstReply = steps.findIndex((step) => step.isReply || step.isDistinct);
  for (let index = chains.length - 1; index >= 0; index--) {
    const chain = chains[index] ?? "";
    const known = index + 1;
    if (after?.chain === chain) return { place: after, known };
    const exact = records.get<LogPosition>(positionKey(chain, openingMark));
    // A stored reply's id identifies its session, even if others hold the same text.
    if (after && exact?.session !== after.session) continue;
    if (exact) return { place: exact, known };
    // With other instructions, only a reply that was really given shows that the conversation is the same.
    if (firstReply === -1 || index < firstReply) continue;
    const place = records.list<LogPosition>({ prefix: positionKey(chain), limit: 1 })[0]?.value;
    if (place?.isAnswered) return { place, known };
  }
  return undefined;
}

/** Clients clear old output, so a result is known by its call. */
const looseMark = ({ events: [first], mark }: HashedStep): string =>
  first?.type === "tool-result" ? first.callId : mark;

/** For a client that drops or rewrites old turns: the request is known by its last reply. */
function byAnchor(
  { records, caller, outline: { steps } }: PositionQuery,
  found: PositionMatch | undefined,
): PositionMatch | undefined {
  const index = steps.findLastIndex((step) => step.isReply || step.isDistinct);
  const step = steps[index];
  if (!step || index < (found?.known ?? 0)) return undefined;
  const place = records.get<LogPosition>(anchorKey(caller, step, steps[index - 1]?.mark ?? ""));
  if (!place || place.isShared) return undefined;
  if (!step.isReply) return { place, known: index + 1 };

  const logged = hashedSteps(records.branches(place.session).pathTo(place.leaf ?? undefined));
  const marks = new Set(logged.flatMap((known) => [known.mark, looseMark(known)]));
  if (steps.slice(0, index).every((given) => marks.has(given.mark) || marks.has(looseMark(given)))) {
    return { place, known: index + 1, remark: "The client left out or shortened earlier turns in this request." };
  }
  // An earlier turn was edited and the later ones kept, which is a new branch of the same session.
  return found || !step.isDistinct ? undefined : { place: { ...place, leaf: place.root, callIds: [] }, known: 0 };
}

/** Matching text alone does not prove the same conversation. That needs a reply that only this session got. */
function confirmMatch({ records, outline, chains }: PositionQuery, found: PositionMatch): PositionMatch | undefined {
  const { steps, openingMark } = outline;
  const endAt = (known: number): PositionMatch | undefined => {
    const place = openEndAt(records, chains[known - 1] ?? "", openingMark);
    return place && { place, known, takesEnd: true };
  };
  const retried = found.known === steps.length ? endAt(found.known) : undefined;
  if (retried || !found.place.isAnswered) return retried;
  const replied = steps.slice(0, found.known).findLastIndex((step) => step.isReply || step.isDistinct) + 1;
  const owners = positionsAt(records, chains[replied - 1] ?? "", openingMark);
  return owners.some(({ session, isShared }) => isShared || session !== found.place.session) ? endAt(replied) : found;
}

/** Some of the places at a running hash, the one with these instructions first. */
export function positionsAt(records: GatewayStore, chain: string, openingMark: string): LogPosition[] {
  const exact = records.get<LogPosition>(positionKey(chain, openingMark));
  return [
    ...(exact ? [exact] : []),
    ...records.list<LogPosition>({ prefix: positionKey(chain), limit: 2 }).map(({ value }) => value),
  ];
}

export function locate(search: PositionQuery): PositionMatch | undefined {
  const { caller, after } = search;
  const found = byChain(search);
  if (after && found) return found;
  return byAnchor(search, found) ?? (found && !namesSession(caller) ? confirmMatch(search, found) : found);
}
