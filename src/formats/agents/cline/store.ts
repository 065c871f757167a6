// Each session is a folder of documents. Cline's database only indexes them, and needs no row for one to resume.
import { dirname, join } from "node:path";
import { wholeText } from "../../../io/lines.ts";
import type { Machine } from "../../../io/machine.ts";
import { entriesOf, readRange, statOf } from "../../../io/read-files.ts";
import type { Database } from "../../../io/sqlite.ts";
import { removeFolder, writeAll } from "../../../io/write-files.ts";
import { asNumber, asObject, isObject, type JsonObject, tryParse } from "../../../log/json.ts";
import type { Summary } from "../../../log/reading.ts";
import { memoryFile, type SourceFile } from "../../../log/source.ts";
import { isoTime } from "../../../log/text.ts";
import type { FileSample, FoundSession, Target } from "../common/agent.ts";
import { changing, deleteRows, emptyLog, mergeSearchIndex } from "../common/database.ts";
import { fileStore } from "../common/file-store.ts";
import { notRestorable } from "../common/restore.ts";
import { textsAround } from "../common/scan.ts";
import { jsonAt } from "../common/settings.ts";
import { summarizeWhole } from "../common/summary.ts";
import { COMPACTION_SUFFIX, databaseFolder, manifestBeside, MESSAGES_SUFFIX, NAME, root } from "./layout.ts";
import { manifestSummary, read } from "./read.ts";

export const files = fileStore({ root, sessionFile: `{id}/{id}${MESSAGES_SUFFIX}`, sideFiles: ["./**"] })({
  name: NAME,
  title: "Cline",
});

export function recognizes(sample: FileSample): boolean {
  // A document that is cut short still shows whose it is.
  if (/^\s*\{\s*"version"\s*:\s*\d+\s*,\s*"updated_at"\s*:\s*"[^"]*"\s*,\s*"agent"/.test(sample.text)) return true;
  const { version, messages, agent, sessionId } = sample.document ?? {};
  const isNamed = sample.path.endsWith(MESSAGES_SUFFIX) || (typeof agent === "string" && typeof sessionId === "string");
  return isNamed && typeof version === "number" && Array.isArray(messages);
}

const FIRST_MESSAGE_ID = /^[^[]*"messages"\s*:\s*\[\s*\{\s*"id"\s*:\s*"([\w-]+)"/;

/** The manifest and the first message's id are enough, so the messages are parsed only where one of them is missing. */
export function summarize(found: FoundSession, machine: Machine): Summary | undefined {
  const firstId = FIRST_MESSAGE_ID.exec(Buffer.concat([...readRange(found.path, 0, 2048)]).toString())?.[1];
  const quick = manifestSummary(jsonAt(manifestBeside(found.path)), found.nativeId, firstId);
  if (firstId && quick.title && quick.createdAt) return quick;
  return summarizeWhole(read, files.open(found, machine));
}

/** The time of the last message. A quote inside a string is escaped, so only a key can match. */
export function lastActivity({ path }: FoundSession): string | undefined {
  const size = statOf(path)?.size ?? 0;
  for (let bytes = 64 * 1024; ; bytes *= 4) {
    const stamps = [...textsAround(readRange(path, Math.max(0, size - bytes), size), ['"ts"'], 0, 24)];
    const times = stamps.flatMap((text) => isoTime(Number(/^"ts"\s*:\s*(\d{13})\b/.exec(text)?.[1])) ?? []);
    if (times.length > 0 || bytes >= size) return times.at(-1);
  }
}

export function unknownLayout(machine: Machine): string | undefined {
  const [newest] = files.find(machine).sort((a, b) => b.updatedMs - a.updatedMs);
  const version = newest && asNumber(jsonAt(manifestBeside(newest.path)).version);
  return version && version > 1 ? `${newest.path} is in Cline's session format ${version}` : undefined;
}

/** Cline reads and writes a session at the absolute paths in its manifest, so those must be the files beside it. */
function withOwnPaths(manifest: JsonObject, messagesPath: string): JsonObject {
  const compactionPath = messagesPath.slice(0, -MESSAGES_SUFFIX.length) + COMPACTION_SUFFIX;
  return {
    ...manifest,
    messages_path: messagesPath,
    ...("compaction_path" in manifest && { compaction_path: compactionPath }),
  };
}

const manifestText = (manifest: JsonObject): string => `${JSON.stringify(manifest, null, 2)}\n`;

export const install: Target["install"] = async (written, _job, machine) => {
  const path = join(root(machine), written.path);
  const manifest = asObject(tryParse(String(written.sideFiles?.[0]?.content)));
  // Cline lists a session by its manifest, so that goes last.
  writeAll([
    [path, written.text],
    [manifestBeside(path), manifestText(withOwnPaths(manifest, path))],
  ]);
  return { path, warnings: [] };
};

export const restore: Target["restore"] = async ({ format, files: [main, ...sides] }, machine, session) => {
  const file = sides.find(({ path }) => path === manifestBeside(main.path));
  const manifest = file && tryParse(wholeText(file));
  if (!file || !isObject(manifest) || manifest.session_id !== session.nativeId) {
    throw notRestorable("The archive has no manifest for this session, and without one Cline would overwrite it");
  }
  const placed = withOwnPaths(manifest, join(root(machine), main.path));
  const isInPlace = JSON.stringify(placed) === JSON.stringify(manifest);
  const moved = (side: SourceFile): SourceFile =>
    side === file && !isInPlace ? memoryFile(side.path, manifestText(placed)) : side;
  return files.restore({ format, files: [main, ...sides.map(moved)] }, machine, session);
};

/** Cline's list, its search index and its hub's queues each hold a copy of some of a session's text. */
const DATABASES = /^(sessions|session-search|hub-(events|runs)-.*)\.db$/;
const ROWS = [
  ["sessions", "session_id"],
  ["sessions", "parent_session_id"],
  ["subagent_spawn_queue", "root_session_id"],
  ["indexed_sessions", "session_id"],
  ["session_search", "session_id"],
  ["hub_events", "session_id"],
  ["hub_runs", "session_id"],
] as const;

/** Whether there were any. */
function deleteCopies(database: Database, nativeId: string): boolean {
  const count = deleteRows(database, ROWS, [nativeId]);
  if (count > 0) mergeSearchIndex(database, "session_search");
  return count > 0;
}

export async function remove({ nativeId, path }: FoundSession, machine: Machine): Promise<string[]> {
  const folder = databaseFolder(machine);
  const changed = entriesOf(folder)
    .flatMap(({ name }) => (DATABASES.test(name) ? join(folder, name) : []))
    .filter((file) => changing(file, (database) => deleteCopies(database, nativeId)));
  changed.forEach(emptyLog);
  return [...removeFolder(dirname(path)), ...changed];
}
