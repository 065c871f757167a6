import { posix } from "node:path";
import { normalPath } from "../../archive/search/entries.ts";
import { eventsTouching } from "../../archive/search/search.ts";
import { Git } from "../../io/git.ts";
import type { Machine } from "../../io/machine.ts";
import { isInside } from "../../io/paths.ts";
import { partsOf } from "../../log/parts.ts";
import type { EventOf } from "../../log/types.ts";
import { infoOfRecord } from "../../sessions/catalogue.ts";
import type { SessionRecord } from "../../store/store.ts";
import type { StoredEvent } from "../../store/stored-log.ts";
import type { ActionDetails, Quote } from "../explanation.ts";
import { diffOfFile, replacementsIn } from "./diffs.ts";
import { allPages } from "./pages.ts";
import { gap, quote } from "./quotes.ts";
import { callsOnFile, type WhyQuery, isSpelledAs, type FoundAction } from "./find-actions.ts";

type Checkpoint = EventOf<"checkpoint">;

const MAX_SUSPECTS = 5;
const MAX_EXPLAINING = 200;
const UNSEEN_HAND = "Only a checkpoint shows this change. The log does not say whether a command or a person made it.";

/** A log may be untrusted, so git is given nothing but an object id. */
const snapshotOf = (checkpoint: Checkpoint | undefined): string | undefined =>
  /^[0-9a-f]{40,64}$/.exec(checkpoint?.git?.snapshot ?? "")?.[0];

/** Undefined without git, the repository or those commits. A plumbing command runs no programs from git's config. */
function diffTree(machine: Machine, root: string, commits: string[], file: string): string | undefined {
  const args = ["--literal-pathspecs", "diff-tree", "-p", "--root", "--no-commit-id", "--no-ext-diff", "--no-textconv"];
  const { status, stdout } = new Git(root, machine).spawn([...args, ...commits, "--", file]);
  return status === 0 ? stdout.toString() : undefined;
}

/** Git names a checkpoint's files from the root that the work tree had then. */
function rootOf({ repositories }: WhyQuery, record: SessionRecord): string {
  return normalPath(repositories.of(infoOfRecord(record))?.root ?? record.cwd ?? "");
}

/** What changed since the checkpoint before or, if the file was committed in between, since that commit. */
function changeUpTo(
  machine: Machine,
  root: string,
  file: string,
  now: Checkpoint,
  before?: Checkpoint,
): string | undefined {
  const [snapshot, earlier] = [snapshotOf(now), snapshotOf(before)];
  if (!snapshot) return undefined;
  const wasCommitted = !earlier || !!diffTree(machine, root, [`${earlier}^`, `${snapshot}^`], file);
  return diffTree(machine, root, wasCommitted ? [snapshot] : [earlier, snapshot], file);
}

async function checkpointBefore(
  query: WhyQuery,
  file: string,
  now: Checkpoint,
  root: string,
): Promise<Checkpoint | undefined> {
  const inRoot = query.repositories.records.filter((record) => record.version > 0 && rootOf(query, record) === root);
  const { hits } = await eventsTouching(query.store, file, {
    sessions: inRoot.map(({ header }) => header.id),
    untilMs: Date.parse(now.at),
    role: "note",
    limit: 5,
  });
  return [...hits].flatMap(({ event }) =>
    event.type === "checkpoint" && event.git?.changed.includes(file) ? event : [],
  )[0];
}

/** Whether the logged changes hold every line of a diff, or at least a piece of it. */
function isExplained(diff: string | undefined, logged: ActionDetails[]): boolean {
  if (diff === undefined) return logged.length > 0;
  const changedLines = (text = ""): string[] =>
    replacementsIn(text).flatMap(({ removed, added }) => [...removed, ...added].filter((line) => /\S/.test(line)));
  const whole = new Set(logged.flatMap((details) => changedLines(details.diff)));
  const pieces = logged.flatMap(({ kind, diff: own = "" }) =>
    kind === "edit" && own.includes("\n@@\n") ? changedLines(own) : [],
  );
  const wasRewritten = logged.some((details) => details.kind === "write" && details.diff !== undefined);
  const lines = wasRewritten
    ? replacementsIn(diff).flatMap(({ added }) => added.filter((line) => /\S/.test(line)))
    : changedLines(diff);
  return logged.length > 0 && lines.every((line) => whole.has(line) || pieces.some((piece) => line.includes(piece)));
}

/** The last message of a checkpoint's session by its time, and the last commands since `since`. */
function workBefore({ log, position, event }: StoredEvent, since: string): { last?: StoredEvent; suspects: Quote[] } {
  let last: StoredEvent | undefined;
  const suspects: Quote[] = [];
  for (const stored of log.scan("message", position, -1)) {
    const { at, thread } = stored.event;
    if (at > event.at) continue;
    if (thread === undefined) last ??= stored;
    if (last && (at <= since || suspects.length >= MAX_SUSPECTS)) break;
    const actions =
      at > since ? partsOf(stored.event).flatMap((part) => (part.type === "tool-call" ? part.actions : [])) : [];
    suspects.unshift(...actions.flatMap(({ command }) => (command === undefined ? [] : quote(stored, command, 300))));
  }
  return { last, suspects: suspects.slice(-MAX_SUSPECTS) };
}

/** The change to a file that a checkpoint shows and no logged action accounts for. */
async function actionInCheckpoint(
  query: WhyQuery,
  holder: StoredEvent,
  isWanted: (path: string) => boolean,
): Promise<FoundAction | undefined> {
  const { event, log } = holder;
  if (event.type !== "checkpoint" || log.record.cwd === undefined) return undefined;
  const root = rootOf(query, log.record);
  const file = event.git?.changed.find((named) => isWanted(posix.join(root, named)));
  if (file === undefined) return undefined;
  const path = posix.join(root, file);
  const sessions = query.otherPaths?.get(path);
  if (sessions ? !sessions.includes(log.id) : query.folders?.every((folder) => !isInside(folder, path)))
    return undefined;
  const before = await checkpointBefore(query, file, event, root);
  const change = changeUpTo(query.machine, (sessions && query.presentRoot) || root, file, event, before);
  if (change === "" || (change === undefined && before)) return undefined;

  const diff = change && diffOfFile(change, path, root);
  const logged: ActionDetails[] = [];
  const times = { sinceMs: before && Date.parse(before.at), untilMs: Date.parse(event.at) + 1 };
  for await (const { details } of callsOnFile({ ...query, changesOnly: true }, [path], times)) {
    if (details.outcome !== "failed" && logged.push(details) === MAX_EXPLAINING) break;
  }
  if (isExplained(diff, logged)) return undefined;
  const [previous] = log.scan("checkpoint", holder.position, -1);
  const { last, suspects } = workBefore(holder, [before?.at ?? "", previous?.event.at ?? ""].sort().at(-1) ?? "");
  const details: ActionDetails = { kind: "edit", path, diff, inferred: true, outcome: "done", suspects };
  return { holder, after: last, details, gaps: [gap(holder, "unrecorded", UNSEEN_HAND)] };
}

export async function* checkpointsOnFile(query: WhyQuery, spellings: string[]): AsyncGenerator<FoundAction> {
  const { store, logs, sessions } = query;
  const name = posix.basename(spellings.at(-1) ?? "");
  const found = allPages((page) => eventsTouching(store, name, { ...page, sessions, role: "note" }), query.wanted);
  for await (const { session, event } of found) {
    const holder = await logs.find({ session: session.id, event: event.id });
    const touch = holder && (await actionInCheckpoint(query, holder, isSpelledAs(spellings)));
    if (touch) yield touch;
  }
}
