import type { Machine } from "../../io/machine.ts";
import { nameKey } from "../../log/name.ts";
import { describe, infoOfRecord, joinSessionRefs, liveSessions, type SessionInfo } from "../../sessions/catalogue.ts";
import { withWorkspace, type Workspace } from "../../sessions/workspace.ts";
import { DESTINATIONS, knownAgentNames } from "../agent-names.ts";

export type Completion = [word: string, description?: string];

/** Words of our own, or what the shell completes itself. */
export type Completions = Completion[] | "files" | "folders";

/** One screenful, since each costs a file read. Typing a prefix reaches older sessions. */
const MAX_SESSIONS = 20;

const withoutDescriptions = (words: Iterable<string>): Completion[] => Array.from(words, (word) => [word]);

/** A title that the archive lacks is looked for only among this many sessions. */
const MAX_TITLES_READ = 200;

/** A name as one word that starts with what was typed, if it can be. A title that was cut is no name. */
const wordFor = (name: string | undefined, typed: string): string | undefined =>
  name && !name.endsWith("…")
    ? [name.replace(/[\s/]+/g, "-"), nameKey(name)].find((word) => word.startsWith(typed))
    : undefined;

async function sessions(workspace: Workspace, typed: string): Promise<Completions> {
  const offers = new Map<string, string>("last".startsWith(typed) ? [["last", "the newest session"]] : []);
  const candidates = joinSessionRefs(liveSessions(workspace.machine), await workspace.store.sessions());
  const offer = (word: string | undefined, { agent, title }: Pick<SessionInfo, "agent" | "title">): void => {
    if (word && !offers.has(word) && offers.size < MAX_SESSIONS) offers.set(word, `${agent}: ${title || "(untitled)"}`);
  };
  for (const { record } of candidates) if (record?.name) offer(wordFor(record.name, typed), infoOfRecord(record));
  for (const [index, candidate] of candidates.entries()) {
    if (offers.size >= MAX_SESSIONS) break;
    const { id, live, record } = candidate;
    const word = [id, live?.nativeId ?? record?.header.nativeId].find((each) => each?.startsWith(typed));
    if (!word && index >= MAX_TITLES_READ && !wordFor(record?.title, typed)) continue;
    const info = await describe(workspace, candidate).catch(() => undefined);
    if (info) offer(word ?? wordFor(info.title, typed), { ...info, title: info.name ?? info.title });
  }
  return offers.size > 0 ? [...offers] : "files";
}

/** The values that only a registry or the archive knows, by their placeholder. Each loads only its own code. */
export async function valuesFor(placeholder: string, typed: string, machine: Machine): Promise<Completions> {
  switch (placeholder) {
    case "agent":
      return DESTINATIONS.map(({ name, title }) => [name, title]);
    case "source":
      return withoutDescriptions(await withWorkspace(machine, "read", ({ store }) => knownAgentNames(store)));
    case "session":
      return withWorkspace(machine, "read", (workspace) => sessions(workspace, typed));
    case "format":
      return withoutDescriptions((await import("../../archive/exchange/export-formats.ts")).EXPORT_FORMATS.keys());
    case "profile":
      return withoutDescriptions((await import("../../formats/providers/common/profiles.ts")).PROFILE_NAMES);
    default:
      return [];
  }
}
