import { recordsBetween } from "../../../io/json-lines.ts";
import type { Machine } from "../../../io/machine.ts";
import { diskFile, statOf } from "../../../io/read-files.ts";
import { eventIdFor } from "../../../log/ids.ts";
import { asObject, asString, isObject, type JsonObject } from "../../../log/json.ts";
import type { Summary } from "../../../log/reading.ts";
import type { FileSample, FoundSession } from "../common/agent.ts";
import { fileStart, lastActivityIn, latestTime } from "../common/file-ends.ts";
import { chainTo } from "./chain.ts";
import { byAge, isBareHeader, rolloutLines } from "./rollout.ts";
import { locate, rolloutsUnder, root, type StoredRollout } from "./store.ts";
import { noteSummaryChanges, type SummaryChanges, summaryOf } from "./summary.ts";
import { indexEntries, titleIn } from "./titles.ts";
import { splitByAuthor } from "./user-text.ts";

/** A sub-agent's file is named like any other, so it is found here and turned away by `summarize`. */
export function find(machine: Machine): FoundSession[] {
  const home = root(machine);
  const newest = new Map<string, StoredRollout>();
  for (const stored of rolloutsUnder(home)) {
    const other = newest.get(stored.threadId);
    if (!other || byAge(other, stored) < 0) newest.set(stored.threadId, stored);
  }
  const entries = indexEntries(home);
  return [...newest.values()].flatMap(({ threadId, rolloutId, path }) => {
    const stats = statOf(path);
    if (!stats?.isFile()) return [];
    const fingerprint = `${stats.size}:${stats.mtimeMs}:${eventIdFor(rolloutId + (titleIn(entries.get(threadId)) ?? ""))}`;
    return { nativeId: threadId, path, updatedMs: stats.mtimeMs, fingerprint };
  });
}

const TAIL_BYTES = 64 * 1024;

function latestIn(path: string): SummaryChanges {
  const latest: SummaryChanges = {};
  const size = path.endsWith(".zst") ? 0 : (statOf(path)?.size ?? 0);
  for (const { type, payload } of recordsBetween(path, size - TAIL_BYTES, size)) {
    noteSummaryChanges(latest, { type: asString(type) ?? "", payload: asObject(payload) });
  }
  return latest;
}

export function summarize({ nativeId, path }: FoundSession, machine: Machine, extent?: "start"): Summary | undefined {
  const home = root(machine);
  const chain = chainTo(fileStart(path), (rolloutId) => {
    const base = locate(rolloutId, home);
    return base === undefined ? undefined : fileStart(base);
  });
  if (chain.at(-1)?.header?.isSubagent) return undefined;
  const latest = extent ? {} : latestIn(path);
  latest.title = titleIn(indexEntries(home).get(nativeId)) ?? latest.title;
  const { summary, hasConversation } = summaryOf(chain, nativeId, latest);
  return hasConversation ? summary : undefined;
}

const ENVELOPES = new Set<unknown>(["session_meta", "response_item", "event_msg", "turn_context", "compacted"]);

export const recognizes = ({ records }: FileSample): boolean =>
  records.some((record) => ENVELOPES.has(record.type) && isObject(record.payload)) ||
  (records[0] !== undefined && isBareHeader(records[0]));

function activityTimes(record: JsonObject): unknown[] {
  if (record.type !== "response_item") return [];
  const [payload, metadata] = [asObject(record.payload), asObject(record.metadata)];
  const isActivity =
    payload.role === "user"
      ? splitByAuthor({ payload, metadata }).some(({ author }) => author === "typed" || author === "arrival")
      : payload.role === "assistant" || "call_id" in payload;
  return isActivity ? [record.timestamp] : [];
}

export function lastActivity({ path }: FoundSession): string | undefined {
  if (!path.endsWith(".zst")) return lastActivityIn(path, activityTimes);
  // A compressed file can only be read from its start.
  let latest: string | undefined;
  for (const { record } of rolloutLines(diskFile(path))) latest = latestTime([latest, ...activityTimes(record)]);
  return latest;
}
