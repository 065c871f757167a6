import { readFileSync } from "node:fs";
import { dirname, isAbsolute, resolve } from "node:path";
import { normalPath } from "../archive/search/entries.ts";
import { wordsOf } from "../archive/search/words.ts";
import type { Machine } from "../io/machine.ts";
import { isInside, pathInside, realPath } from "../io/paths.ts";
import { statOf } from "../io/read-files.ts";
import { CarryonError } from "../log/errors.ts";
import { infoOfRecord } from "../sessions/catalogue.ts";
import { archivedIdsOf, Project } from "../sessions/project.ts";
import { Repositories } from "../sessions/repositories.ts";
import type { Workspace } from "../sessions/workspace.ts";
import { pointerAt } from "../store/stored-log.ts";
import type { Answer, Explanation, Question, WhyOptions } from "./explanation.ts";
import { checkpointsOnFile } from "./why/checkpoints.ts";
import { shortened } from "./why/action-details.ts";
import { LineHistory } from "./why/line.ts";
import { SessionLogs } from "./why/logs.ts";
import { newestFirst } from "./why/pages.ts";
import { gap } from "./why/quotes.ts";
import { callsOnFile, callsRunning, type WhyQuery, type FoundAction } from "./why/find-actions.ts";
import { requestAt, trailOf } from "./why/trail.ts";

export type * from "./explanation.ts";

const DEFAULT_LIMIT = 20;
const MAX_QUESTION = 4096;
const MAX_FILE_BYTES = 20_000_000;

const badQuestion = (message: string, remedy: string): CarryonError =>
  new CarryonError({ code: "usage", message, remedy });

function check(question: Question): void {
  const [what, text] = "command" in question ? ["command", question.command] : ["path", question.path];
  if (text.length > MAX_QUESTION)
    throw badQuestion(`The ${what} is longer than ${MAX_QUESTION} characters.`, "Give its most telling part.");
  if (text.trim() === "" || text.includes("\0"))
    throw badQuestion(`The ${what} is empty or holds a NUL.`, `Give a ${what}.`);
  if ("command" in question && wordsOf(text).length === 0) {
    throw badQuestion(
      "The command has no letter or digit to look for.",
      "Add a word of it, such as the program's name.",
    );
  }
  if (
    "line" in question &&
    question.line !== undefined &&
    !(Number.isSafeInteger(question.line) && question.line > 0)
  ) {
    throw badQuestion(`There is no line ${question.line}.`, "Lines count from 1.");
  }
}

/** `PATH` or `PATH:LINE`, as a person types it. A column after the line is ignored, as editors print one. */
export function questionAbout(target: string, { cwd }: Machine): Question {
  const [, path, line] = /^(.+?):(\d+)(?::\d+)?$/s.exec(target) ?? [];
  return path === undefined || statOf(resolve(cwd, target)) ? { path: target } : { path, line: Number(line) };
}

/** Undefined for a file that cannot be read as text, whose line is then followed by its number. */
function textOnDisk(path: string): string | undefined {
  const stats = statOf(path);
  if (!stats?.isFile() || stats.size > MAX_FILE_BYTES) return undefined;
  try {
    const text = readFileSync(path, "utf8");
    return text.includes("\0") ? undefined : text;
  } catch {
    return undefined;
  }
}

function linesOnDisk(path: string, line: number): string[] | undefined {
  const lines = textOnDisk(path)?.replace(/\n$/, "").split("\n");
  if (!lines) return undefined;
  if (line <= lines.length) return lines;
  throw badQuestion(
    `${path} has no line ${line}: it ends at line ${lines.length}.`,
    "Leave out the line to see all that touched the file.",
  );
}

async function* onLine(touches: AsyncGenerator<FoundAction>, history: LineHistory): AsyncGenerator<FoundAction> {
  for await (const touch of touches) {
    const verdict = history.judge(touch.details);
    if (verdict === "maybe")
      touch.gaps.push(gap(touch.holder, "unrecorded", "The log does not show whether this changed that line."));
    if (verdict !== "no") yield touch;
    if (history.isComplete) return;
  }
}

const actionsOnFile = (query: WhyQuery, spellings: string[]): AsyncGenerator<FoundAction> =>
  newestFirst([callsOnFile(query, spellings), checkpointsOnFile(query, spellings)], ({ holder }) => holder.event.at);

/** The same file in the project's other worktrees and clones, and under its folder's earlier names. */
async function inOtherWorkTrees({ repositories, sessions }: WhyQuery, path: string): Promise<Partial<WhyQuery>> {
  const tree = repositories.workTreeOf(dirname(path));
  const name = tree && pathInside(tree.root, path);
  if (!tree || !name) return {};
  const project = new Project(repositories, tree.root);
  const allowed = sessions && new Set(sessions);
  const otherPaths = new Map<string, string[]>();
  for (const { id, info } of await project.archived()) {
    for (const root of allowed?.has(id) === false ? [] : project.rootsOf(info)) {
      const other = normalPath(name, root);
      if (other === normalPath(path)) continue;
      const ids = otherPaths.get(other) ?? [];
      otherPaths.set(other, ids);
      ids.push(id);
    }
  }
  return { otherPaths, presentRoot: tree.root };
}

async function* aboutFile(query: WhyQuery, given: string, line?: number): AsyncGenerator<FoundAction> {
  const { machine } = query;
  const path = resolve(
    machine.cwd,
    given.replace(/^~(?=[/\\])/, () => machine.home),
  );
  const real = realPath(path);
  const home = `${normalPath(machine.home)}/`;
  const exact = [...new Set([path, real].map((spelling) => normalPath(spelling)))];
  const fromHome = exact.flatMap((spelling) => (spelling.startsWith(home) ? `~/${spelling.slice(home.length)}` : []));
  const mayRead = query.folders?.some((folder) => isInside(realPath(folder), real)) ?? true;
  const lines = line !== undefined && mayRead ? linesOnDisk(real, line) : undefined;

  async function* touches(): AsyncGenerator<FoundAction> {
    let isKnown = false;
    const wider = { ...query, ...(await inOtherWorkTrees(query, real)) };
    const spellings = new Set([...(wider.otherPaths?.keys() ?? []), ...exact, ...fromHome]);
    for await (const touch of actionsOnFile(wider, [...spellings])) {
      isKnown = true;
      yield touch;
    }
    // The project may have been moved or cloned since, or the user may stand in another folder.
    const mayBeElsewhere = !isAbsolute(given) && !/^(~|\.\.?[/\\])/.test(given);
    if (!isKnown && mayBeElsewhere) yield* actionsOnFile(query, [normalPath(given)]);
  }
  yield* line === undefined ? touches() : onLine(touches(), new LineHistory(line, lines));
}

async function explain(logs: SessionLogs, { holder, call, after, details, gaps }: FoundAction): Promise<Explanation> {
  const { agent, title, name } = infoOfRecord(holder.log.record);
  const { at, thread } = holder.event;
  const model = holder.event.type === "message" ? holder.event.model : undefined;
  const trail = call ? await trailOf(logs, holder, call) : await requestAt(logs, after);
  const facts = { ...pointerAt(holder), agent, title, name, at, model, thread };
  return { ...facts, action: shortened(details), ...trail, gaps: [...gaps, ...trail.gaps] };
}

/**
 * The actions that touched a file or ran a command, in any session, each with what led to it. It reads the index as
 * it is: call it inside `withCurrentIndex`, or after `sync`.
 */
export async function why(workspace: Workspace, question: Question, options: WhyOptions = {}): Promise<Answer> {
  check(question);
  const { folders, limit = DEFAULT_LIMIT, offset = 0 } = options;
  const { store, machine } = workspace;
  const repositories = await Repositories.open(workspace);
  const projects = folders?.map((folder) => new Project(repositories, folder, options));
  const sessions = projects && (await archivedIdsOf(projects));
  const logs = new SessionLogs(store, sessions);
  const query: WhyQuery = {
    store,
    machine,
    logs,
    repositories,
    folders,
    sessions,
    wanted: offset + limit + 1,
    changesOnly: !!options.changesOnly,
  };
  const touches =
    "command" in question ? callsRunning(query, question.command) : aboutFile(query, question.path, question.line);
  const actions: Explanation[] = [];
  let skipped = 0;
  for await (const touch of touches) {
    if (skipped++ < offset) continue;
    if (actions.length >= limit) return { actions, more: true };
    actions.push(await explain(logs, touch));
  }
  return { actions, more: false };
}
