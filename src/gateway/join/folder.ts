// What `carryon run` recorded is the work of the folder that it was started in, unless an agent's own log has it too.
// That is known only when the program has ended, since a script may start any agent.
import { eventOf } from "../../log/chain.ts";
import { CarryonError } from "../../log/errors.ts";
import type { Event } from "../../log/types.ts";
import { liveSessions } from "../../sessions/catalogue.ts";
import { loadFromDisk } from "../../sessions/load.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import type { GatewayState } from "../types.ts";
import { isReply, SessionContentIndex } from "./content-index.ts";
import { sharesReplies } from "./difference.ts";
import { CLOCK_SLACK_MS, offersTools } from "./join.ts";
import { UNJOINED } from "./unjoined.ts";

async function* agentLogsSince(workspace: Workspace, sinceMs: number): AsyncGenerator<SessionContentIndex> {
  for (const live of liveSessions(workspace.machine).values()) {
    if (live.updatedMs < sinceMs - CLOCK_SLACK_MS) continue;
    try {
      yield new SessionContentIndex((await loadFromDisk(workspace, live)).events);
    } catch (error) {
      // What cannot be read doubles nothing. `carryon sync` reports it.
      if (!(error instanceof CarryonError)) throw error;
    }
  }
}

/** A request that was never answered is known by its last words. */
function isInLog(events: Event[], log: SessionContentIndex): boolean {
  if (events.some(isReply)) return sharesReplies(events, log);
  return !!events.findLast((event) => event.type === "message")?.parts.some(log.hasPart);
}

/** Call it after `joinCaptures`. `hasJoined` says that the program turned out to be an agent. */
export async function giveFolder({ records, machine, run }: GatewayState, hasJoined: boolean): Promise<void> {
  const { program } = run;
  if (!program) return;
  const { store } = records;
  const unplaced: string[] = [];
  for (const session of program.sessions) {
    const record = await store.session(session);
    if (record && !record.cwd && !records.get(UNJOINED + session)) unplaced.push(session);
  }
  if (unplaced.length === 0) return;
  const logs: SessionContentIndex[] = [];
  for await (const log of agentLogsSince({ machine, store }, program.startedMs)) logs.push(log);
  let isAgent = hasJoined || run.agent !== undefined;
  const own: { session: string; hasTools: boolean }[] = [];
  for (const session of unplaced) {
    const events = (await store.journal(session)).map(eventOf);
    if (logs.some((log) => isInLog(events, log))) isAgent = true;
    else own.push({ session, hasTools: offersTools({ events }) });
  }
  // An agent's requests with no tools ask for titles and the like, which nobody would continue.
  const work = own.filter(({ hasTools }) => hasTools || !isAgent);
  await Promise.all(work.map(({ session }) => store.append({ session, events: [], listing: { cwd: program.folder } })));
}
