import { setImmediate as letMessagesIn } from "node:timers/promises";
import { parentPort, workerData } from "node:worker_threads";
import { search } from "../../archive/search/search.ts";
import { sync } from "../../archive/sync/sync.ts";
import { messageOf } from "../../log/errors.ts";
import { counted, grouped } from "../../log/text.ts";
import { type LiveSession, liveSessions } from "../../sessions/catalogue.ts";
import { loadSession } from "../../sessions/load.ts";
import { withWorkspace, type Workspace } from "../../sessions/workspace.ts";
import { type Standing, standingOf } from "./lines.ts";
import type { Answer, LookupSetup, Question } from "./lookups.ts";

/** More than anyone scrolls through. Another word narrows it. */
const MAX_LINES_FOUND = 100;
const HITS_PER_ROUND = 40;
/** How much of a snippet stands before its first match. */
const LEAD = 12;

const { mayIndex, ...data } = workerData as LookupSetup;
const machine = { ...data, now: () => new Date() };
const tell = (answer: Answer): void => parentPort?.postMessage(answer);

let live: Map<string, LiveSession> | undefined;
const told = new Set<string>();

async function* readStandings(workspace: Workspace, ids: string[]): AsyncGenerator<Answer> {
  live ??= liveSessions(machine);
  for (const id of ids.filter((each) => !told.has(each))) {
    const standing = await loadSession(workspace, { id, live: live.get(id) }).then(
      ({ events }) => standingOf(events),
      (error: unknown): Standing => ({ request: messageOf(error), ending: "unreadable" }),
    );
    told.add(id);
    yield { session: id, standing };
  }
}

/** In rounds that leave out the lines already found, since one session may hold all of the best hits. */
async function* findLines({ store }: Workspace, query: string, lines: string[][]): AsyncGenerator<Answer> {
  const snippets = new Map<string, string>();
  for (let left = lines, isDone = false; !isDone; ) {
    const { hits, more } = await search(store, query, { sessions: left.flat(), limit: HITS_PER_ROUND, exact: true });
    for (const { session, snippet, highlights } of hits) {
      const cut = snippet.lastIndexOf(" ", (highlights[0]?.[0] ?? 0) - LEAD);
      if (!snippets.has(session)) snippets.set(session, cut > 0 ? `…${snippet.slice(cut + 1)}` : snippet);
    }
    left = left.filter((ids) => !ids.some((id) => snippets.has(id)));
    isDone = !more || hits.length === 0 || left.length === 0 || lines.length - left.length >= MAX_LINES_FOUND;
    yield { query, hits: [...snippets], isDone };
  }
}

let latest: Question | undefined;
let queue = Promise.resolve();

function answer(question: Question): void {
  latest = question;
  const work = async (workspace: Workspace): Promise<void> => {
    const answers =
      "query" in question
        ? findLines(workspace, question.query, question.lines)
        : readStandings(workspace, question.standings);
    for await (const each of answers) {
      tell(each);
      await letMessagesIn();
      if (latest !== question) return;
    }
  };
  queue = queue
    .then(() => letMessagesIn())
    .then(() => (latest === question ? withWorkspace(machine, "read", work) : undefined))
    .catch((error: unknown) => {
      if ("query" in question) tell({ query: question.query, hits: [], isDone: true });
      tell({ index: messageOf(error) });
    });
}

async function updateIndex(): Promise<string> {
  tell({ index: "Indexing…" });
  let askedAt = performance.now();
  const progress = (done: number, total: number): void => {
    tell({ index: `Indexing ${grouped(done)} of ${grouped(total)}…` });
    if (performance.now() - askedAt < 2000 || !latest) return;
    askedAt = performance.now();
    answer({ ...latest });
  };
  const { failed } = await withWorkspace(machine, "write", (workspace) => sync(workspace, { progress }));
  if (latest) answer({ ...latest });
  await queue;
  return failed.length === 0 ? "" : `${counted(failed.length, "file")} could not be indexed.`;
}

parentPort?.on("message", (question: Question) => {
  const isFirstSearch = !latest && "query" in question;
  answer(question);
  if (!isFirstSearch || !mayIndex) return;
  void updateIndex()
    .catch((error: unknown) => `${messageOf(error)} Sessions since the last sync are not searched.`)
    .then((index) => tell({ index }));
});
