import { resolve } from "node:path";
import { statOf } from "../io/read-files.ts";
import { CarryonError } from "../log/errors.ts";
import { hasFormOfId, nameKey } from "../log/name.ts";
import { oneLine } from "../log/text.ts";
import {
  describe,
  joinSessionRefs,
  latestFirst,
  type Listed,
  type LiveSession,
  liveSessions,
  type SessionInfo,
  type SessionRef,
} from "./catalogue.ts";
import { isImportableName } from "./file-names.ts";
import type { Workspace } from "./workspace.ts";

/** Whether the caller may see a session. One that it may not is treated as if it did not exist. */
type Allows = (info: SessionInfo) => Promise<boolean>;

const MAX_LISTED = 8;

/** The latest session of each line of work that has this name, or failing that and with `byTitle`, this title. */
async function sessionsNamed(
  workspace: Workspace,
  live: Map<string, LiveSession>,
  name: string,
  { byTitle, allows }: { byTitle: boolean; allows?: Allows },
): Promise<Listed[]> {
  const key = nameKey(name);
  const fits = (text: string | undefined): boolean => !!text && nameKey(text) === key;
  const all = joinSessionRefs(live, await workspace.store.sessions());
  const lines = new Map<string, Listed>();
  const look = async (candidates: SessionRef[], field: "name" | "title"): Promise<void> => {
    for await (const listed of latestFirst(workspace, candidates)) {
      const { info } = listed;
      if (fits(info[field]) && !lines.has(info.lineage) && (!allows || (await allows(info))))
        lines.set(info.lineage, listed);
    }
  };
  const named = all.filter(({ record }) => fits(record?.name));
  await look(named, "name");
  if (lines.size === 0 && byTitle) await look(all, "title");
  return [...lines.values()];
}

/** The file that a SESSION argument names, or undefined if it is meant as an id or a name. */
export async function pathNamedBy(workspace: Workspace, reference: string): Promise<string | undefined> {
  const path = resolve(workspace.machine.cwd, reference);
  const stats = statOf(path);
  const looksLikePath = /[/\\]/.test(reference) || isImportableName(reference);
  if (looksLikePath && stats) return path;
  if (!looksLikePath && (reference === "last" || !stats?.isFile())) return undefined;
  // A session may be called `Dockerfile` or `fix/login`.
  const named = await sessionsNamed(workspace, liveSessions(workspace.machine), reference, { byTitle: true });
  return named.length > 0 ? undefined : path;
}

const notFound = (message: string): CarryonError =>
  new CarryonError({
    code: "session_not_found",
    message,
    remedy: "Run `carryon list` to see the sessions, or `carryon doctor` to see where Carryon looks.",
  });

function ambiguous(reference: string, matches: Listed[], isName: boolean): CarryonError {
  const lines = matches.slice(0, MAX_LISTED).map(({ info: { id, agent, name, title, updatedAt, cwd } }) => {
    return `\n  ${id}  ${agent}  ${updatedAt.slice(0, 10)}  ${oneLine(name ?? title, 50)}  ${cwd ?? ""}`.trimEnd();
  });
  const problem = isName
    ? `"${reference}" could stand for more than one session`
    : `More than one session has an id that starts with "${reference}"`;
  return new CarryonError({
    code: "ambiguous_id",
    message: `${problem}:${lines.join("")}`,
    remedy: isName
      ? "Give one of those ids, or a name of its own with `carryon rename ID NAME`."
      : "Give one of those ids, or more of its characters.",
    details: { ids: matches.map(({ id }) => id) },
  });
}

/** Finds a session by our id, its agent's id, a unique prefix of either, its name or title, or `last`. */
export async function resolveSession(workspace: Workspace, reference: string, allows?: Allows): Promise<SessionRef> {
  if (reference.trim() === "") throw notFound("The session's id is empty.");
  const { machine, store } = workspace;
  const problems: string[] = [];
  const live = liveSessions(machine, (problem) => problems.push(problem));
  if (reference === "last") {
    for await (const listed of latestFirst(workspace, joinSessionRefs(live, await store.sessions()))) {
      if (!allows || (await allows(listed.info))) return listed;
    }
    throw notFound("There is no session on this machine yet.");
  }
  const all = joinSessionRefs(
    [...live].filter(([id, { nativeId }]) => id.startsWith(reference) || nativeId.startsWith(reference)),
    await store.sessions({ idPrefix: reference }),
  );
  const exact = all.filter(({ id, live, record }) => [id, live?.nativeId, record?.header.nativeId].includes(reference));
  const found = exact.length > 0 ? exact : all;
  // The agent's id is also that of each diverged copy, and stands for the session that they diverged from.
  const ids = new Set(found.map(({ id }) => id));
  const candidates = found.filter(({ record }) => !ids.has(record?.divergedFrom ?? ""));
  // Titles cost a look into every session. Of the starts of ids, only one such as `db` or `cafe` could be a word.
  const byTitle = candidates.length === 0 || reference.length < 4 || !/\d/.test(reference);
  const isId = exact.length > 0 || hasFormOfId(reference);
  const named = isId ? [] : await sessionsNamed(workspace, live, reference, { byTitle, allows });
  if (named.length === 0 && !allows && candidates.length === 1 && candidates[0]) return candidates[0];

  const matches = [...named];
  for (const candidate of candidates) {
    if (matches.length > MAX_LISTED || named.some(({ id }) => id === candidate.id)) continue;
    const info = await describe(workspace, candidate);
    if (info && (!allows || (await allows(info)))) matches.push({ ...candidate, info });
  }
  const [first, second] = matches;
  if (second) throw ambiguous(reference, matches, named.length > 0);
  if (first) return first;
  throw notFound([`No session is named "${reference}" or has an id that starts with it.`, ...problems].join(" "));
}
