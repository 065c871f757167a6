import { statOf } from "../../../io/read-files.ts";
import type { Database } from "../../../io/sqlite.ts";
import { sha256 } from "../../../log/ids.ts";
import { asObject, asString, type JsonObject, tryParse } from "../../../log/json.ts";
import type { Summary } from "../../../log/reading.ts";
import type { FileSample, FoundSession } from "../common/agent.ts";
import { firstColumn, querying, SQLITE_MAGIC, tablesOf } from "../common/database.ts";
import { jsonAt } from "../common/settings.ts";
import { databases, type Installation, root } from "./app.ts";
import { DUMP_FORMAT } from "./dump.ts";
import { refuseLaterDatabase } from "./layout.ts";
import type { StoredMessage } from "./items.ts";
import { EXPORT_BANNER, inOrder, sessionInfo } from "./records.ts";
import { idOfFile, messageFiles, messageFolder, partFiles, rootAround, sessionFiles } from "./storage.ts";
import { Summarizer } from "./summary.ts";
import { finishedUpgrade, sessionRow, sessionTables } from "./tables.ts";
import { messagesOf } from "./v2/messages.ts";

interface FoundWithParent extends FoundSession {
  parent: unknown;
}

// Fingerprints are stored, and a title must not outlive its session in one.
const digestOf = (marks: unknown[]): string => sha256(marks.join(":")).slice(0, 16);

/** Folds each sub-agent's stamp into that of its top-level session. One whose parent is gone stands alone. */
function topLevel(stamps: FoundWithParent[]): FoundSession[] {
  const byId = new Map<unknown, FoundWithParent>(stamps.map((stamp) => [stamp.nativeId, stamp]));
  for (const stamp of stamps) {
    const chain = new Set([stamp]);
    for (const link of chain) chain.add(byId.get(link.parent) ?? link);
    const top = [...chain].at(-1);
    if (!top || top === stamp) continue;
    top.fingerprint += `+${stamp.fingerprint}`;
    top.updatedMs = Math.max(top.updatedMs, stamp.updatedMs);
  }
  return stamps.filter(({ parent }) => !byId.has(parent)).map(({ parent: _parent, ...found }) => found);
}

// A session's own time stands still while a reply streams in. Each of these look-ups is served by an index.
const stampQuery = (countsEvents: boolean): string => `SELECT id, parent_id, time_updated,
  title, length(revert) AS reverted,
  (SELECT count(*) FROM part WHERE session_id = session.id) AS parts,
  (SELECT time_updated FROM part WHERE session_id = session.id ORDER BY rowid DESC LIMIT 1) AS part,
  (SELECT time_updated FROM message WHERE session_id = session.id ORDER BY time_created DESC LIMIT 1) AS message,
  ${countsEvents ? "(SELECT seq FROM event_sequence WHERE aggregate_id = session.id)" : "NULL"} AS events
  FROM session ORDER BY id`;

// Every change to a session of OpenCode 2 is an event, which moves its counter.
const STAMP_QUERY_V2 = `SELECT id, parent_id, time_updated, title, length(revert) AS reverted,
  (SELECT seq FROM event_sequence WHERE aggregate_id = session_v2.id) AS events,
  (SELECT seq || ':' || time_updated FROM session_message WHERE session_id = session_v2.id ORDER BY seq DESC LIMIT 1) AS message
  FROM session_v2 ORDER BY id`;

export function sessionsIn(database: Database, path: string): FoundSession[] {
  refuseLaterDatabase(database, path);
  const tables = tablesOf(database);
  const stampsIn = (table: string, query: string): FoundWithParent[] =>
    (tables.has(table) ? database.prepare(query).all() : []).map(({ id, parent_id: parent, ...marks }) => ({
      nativeId: String(id),
      parent,
      path,
      updatedMs: Number(marks.time_updated),
      fingerprint: digestOf(Object.values(marks)),
    }));
  const stamps = new Map(stampsIn("session_v2", STAMP_QUERY_V2).map((stamp) => [stamp.nativeId, stamp]));
  const upgradedAt = Number(finishedUpgrade(database, tables)?.time_created ?? -Infinity);
  for (const old of stampsIn("session", stampQuery(tables.has("event_sequence")))) {
    const copy = stamps.get(old.nativeId);
    if (copy) {
      copy.fingerprint += `+${old.fingerprint}`;
      copy.updatedMs = Math.max(copy.updatedMs, old.updatedMs);
    }
    // One that was copied and has no copy now was deleted in OpenCode 2.
    else if (!(old.updatedMs < upgradedAt)) stamps.set(old.nativeId, old);
  }
  return topLevel([...stamps.values()]);
}

function fileStamp(folder: string, path: string): FoundWithParent {
  const nativeId = idOfFile(path);
  const info = jsonAt(path);
  const newest = messageFiles(folder, nativeId).slice(-1);
  const watched = [path, messageFolder(folder, nativeId), ...newest];
  const stats = [...watched, ...newest.flatMap((file) => partFiles(folder, idOfFile(file)))].map(statOf);
  const fingerprint = digestOf(stats.flatMap((stat) => [stat?.size, stat?.mtimeMs]));
  const updatedMs = Number(asObject(info.time).updated) || (stats[0]?.mtimeMs ?? 0);
  return { nativeId, parent: info.parentID, path, updatedMs, fingerprint };
}

/** The sessions that are only in the older files. Moving to the database left those files where they were. */
export function findInFiles(machine: Installation): FoundSession[] {
  const files = sessionFiles(root(machine));
  const idsIn = (database: Database): string[] =>
    sessionTables(tablesOf(database)).flatMap((table) => firstColumn(database, `SELECT id FROM ${table}`));
  const moved = new Set(files.length > 0 ? databases(machine).flatMap((path) => querying(path, idsIn)) : []);
  return topLevel(files.filter((path) => !moved.has(idOfFile(path))).map((path) => fileStamp(root(machine), path)));
}

function summaryOf(nativeId: string, session: JsonObject, messages: Iterable<StoredMessage>): Summary | undefined {
  const summarizer = new Summarizer();
  let empty = true;
  for (const message of messages) {
    empty = false;
    summarizer.add(message);
    if (summarizer.complete) break;
  }
  return empty ? undefined : summarizer.summary(nativeId, session);
}

function* storedMessages(database: Database, sessionId: string, tables: string[]): Generator<StoredMessage> {
  const dataOf = ({ data }: JsonObject): JsonObject => asObject(tryParse(asString(data) ?? ""));
  if (tables.includes("session")) {
    const parts = database.prepare("SELECT data FROM part WHERE message_id = ? ORDER BY id");
    const messages = database.prepare("SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id");
    for (const row of messages.iterate(sessionId))
      yield { info: dataOf(row), parts: parts.all(row.id ?? "").map(dataOf) };
  }
  if (!tables.includes("session_v2")) return;
  const messages = database.prepare("SELECT type, data FROM session_message WHERE session_id = ? ORDER BY seq");
  for (const row of messages.iterate(sessionId)) yield* messagesOf({ ...dataOf(row), type: row.type }, new Map()) ?? [];
}

function* filedMessages(folder: string, sessionId: string): Generator<StoredMessage> {
  for (const info of inOrder(
    messageFiles(folder, sessionId).map((path) => ({ ...jsonAt(path), id: idOfFile(path) })),
  )) {
    yield { info, parts: partFiles(folder, String(info.id)).map(jsonAt) };
  }
}

export function summarize({ nativeId, path }: FoundSession): Summary | undefined {
  const folder = rootAround(path);
  if (folder) return summaryOf(nativeId, jsonAt(path), filedMessages(folder, nativeId));
  return querying(path, (database) => {
    const tables = sessionTables(tablesOf(database));
    const row = tables.map((table) => sessionRow(database, table, nativeId)).findLast(Boolean);
    return row && summaryOf(nativeId, sessionInfo(row), storedMessages(database, nativeId, tables));
  });
}

export function recognizes(sample: FileSample): boolean {
  const { path, text, records } = sample;
  if (text.startsWith(SQLITE_MAGIC))
    return /opencode[^/\\]*$/.test(path) || /part_session_idx|session_v2_project_idx/.test(text);
  const [first] = records;
  if (first?.format === DUMP_FORMAT) return true;
  const start = text.replace(EXPORT_BANNER, "").trimStart();
  // A document that is cut short still shows whose it is.
  if (/^\{\s*"(info"\s*:\s*\{|messages"\s*:\s*\[)/.test(start) && /"(id|sessionID)"\s*:\s*"ses_/.test(start))
    return true;
  const { info, messages, id, projectID } = sample.document ?? asObject(tryParse(start));
  const ownId = Array.isArray(messages) ? asObject(info).id : typeof projectID === "string" && id;
  return asString(ownId)?.startsWith("ses_") === true;
}
