import { dirname, join } from "node:path";
import type { Machine } from "../../../io/machine.ts";
import { diskFile, entriesOf, statOf } from "../../../io/read-files.ts";
import type { Source, SourceFile } from "../../../log/source.ts";
import { fileStart } from "../common/file-ends.ts";
import { textsAround } from "../common/scan.ts";
import { byAge, FORMAT, headerOf, nameOf, plainChunks, type RolloutFile, rolloutLines } from "./rollout.ts";
import { homeContaining, rolloutsAmong, rolloutsUnder, root, type StoredRollout } from "./store.ts";
import { entryFile } from "./titles.ts";

// The ends of `agent_thread_id`, `new_thread_id`, `receiver_thread_ids` and `agent_id`.
const ID_FIELDS = ["_thread_id", "agent_id"];
const ID_REACH = 64;

/** The threads that a file mentions, by a search of its bytes: far cheaper than parsing it or opening other files. */
function mentionedThreads(file: RolloutFile): Set<string> {
  const ids = new Set<string>();
  for (const text of textsAround(plainChunks(file, undefined, "reuse"), ID_FIELDS, 0, ID_REACH)) {
    const [, id] = /^\w+[\\": []+([0-9a-f-]{36})/.exec(text) ?? [];
    if (id) ids.add(id);
  }
  return ids;
}

/** A session's relatives are found by id among rollouts in its own folder and in the store, never by a path. */
function nearbyRollouts(path: string, home: string): StoredRollout[] {
  const folder = dirname(path);
  const beside = entriesOf(folder).map((entry) => join(folder, entry.name));
  return rolloutsAmong([...beside, ...rolloutsUnder(home).map((stored) => stored.path)]);
}

/** Checks the content, since a file in an imported folder could be a link to any file on this machine. */
function holdsRollout(path: string): boolean {
  const [first] = statOf(path)?.isFile() ? rolloutLines(fileStart(path)) : [];
  return first !== undefined && first.type !== "";
}

export function open({ path }: { path: string }, machine: Machine): Source {
  const home = homeContaining(path) ?? root(machine);
  const main = diskFile(path, home);
  const name = nameOf(path);
  const threadId = headerOf(main)?.id ?? name?.threadId ?? "";
  const files = new Map<string, SourceFile>([[path, main]]);
  let listed: StoredRollout[] | undefined;
  const gather = (wanted: (stored: StoredRollout) => boolean): void => {
    listed ??= nearbyRollouts(path, home);
    for (const stored of listed.filter(wanted)) {
      if (!files.has(stored.path) && holdsRollout(stored.path)) files.set(stored.path, diskFile(stored.path, home));
    }
  };

  if (name && name.rolloutId !== name.threadId) {
    gather((stored) => stored.threadId === name.threadId && byAge(stored, name) < 0);
  }
  // A map's iterator also visits what is added on the way, so this follows bases and sub-agents to any depth.
  for (const [place, file] of files) {
    const header = headerOf(fileStart(place));
    const base = header?.base;
    if (base) gather((stored) => stored.rolloutId === base.rolloutId);
    const mentioned = mentionedThreads(file);
    if (mentioned.size === 0) continue;
    const parents = [header?.id, header?.forkedFrom];
    gather((stored) => {
      const parent = mentioned.has(stored.threadId) ? headerOf(fileStart(stored.path))?.parent : undefined;
      return parent !== undefined && parents.includes(parent);
    });
  }
  const entry = entryFile(home, threadId);
  return { format: FORMAT, files: [main, ...[...files.values()].slice(1), ...(entry ? [entry] : [])] };
}
