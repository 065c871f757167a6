// The editor's `state.vscdb` holds every chat ("composer") and message ("bubble"), and the user's login as well.
import { dirname, join } from "node:path";
import { entriesOf, statOf } from "../../../io/read-files.ts";
import type { Database, Row } from "../../../io/sqlite.ts";
import { CarryonError } from "../../../log/errors.ts";
import {
  asArray,
  asObject,
  asObjects,
  asString,
  asStrings,
  asText,
  type JsonObject,
  tryParse,
} from "../../../log/json.ts";
import { isoTime } from "../../../log/text.ts";
import type { FoundSession } from "../common/agent.ts";
import { querying, tablesOf } from "../common/database.ts";
import { pathOfUri, projectOfStorage } from "../common/editor.ts";
import { DUMP_VERSION, dumpLine, EDITOR_DUMP, objectIn, textIn, withoutCredentials } from "./dump.ts";

// Keys are compared as ranges, which use the index. The table may hold gigabytes.
const IN_RANGE = "key > ? || ':' AND key < ? || ';'";
const LISTED = `SELECT key, rowid, json_extract(CAST(value AS TEXT), '$.fullConversationHeadersOnly[#-1].bubbleId',
    '$.conversation[#-1].type', '$.lastUpdatedAt', '$.createdAt', '$.subagentComposerIds', '$.name') AS facts
  FROM cursorDiskKV WHERE ${IN_RANGE} AND json_valid(CAST(value AS TEXT))`;

const objectAt = (database: Database, table: string, key: string): JsonObject | undefined =>
  objectIn(database.prepare(`SELECT value FROM ${table} WHERE key = ?`).get(key)?.value);

export function editorSessions(database: Database, path: string): FoundSession[] {
  if (!tablesOf(database).has("cursorDiskKV")) return [];
  // A row that is written again gets a new rowid.
  const bubbles = database.prepare(`SELECT count(*) AS count, max(rowid) AS last FROM cursorDiskKV WHERE ${IN_RANGE}`);
  const bubble = database.prepare("SELECT value FROM cursorDiskKV WHERE key = ?");
  const subAgents = new Set<string>();
  const sessions = database
    .prepare(LISTED)
    .all("composerData", "composerData")
    .flatMap(({ key, rowid, facts }) => {
      const nativeId = textIn(key).slice("composerData:".length);
      const [lastId, inline, updatedAt, createdAt, children] = asArray(tryParse(textIn(facts)));
      const { count, last } = bubbles.get(`bubbleId:${nativeId}`, `bubbleId:${nativeId}`) ?? {};
      if (!count && inline === null) return [];
      for (const child of asStrings(children)) if (child !== nativeId) subAgents.add(child);
      const lastBubble = objectIn(bubble.get(`bubbleId:${nativeId}:${asText(lastId)}`)?.value);
      const time = isoTime(lastBubble?.createdAt) ?? isoTime(updatedAt) ?? isoTime(createdAt);
      const fingerprint = [rowid, count, last, updatedAt, lastId].map(String).join(":");
      return { nativeId, path, updatedMs: Date.parse(time ?? "") || 0, fingerprint };
    });
  return sessions.filter(({ nativeId }) => !subAgents.has(nativeId));
}

function folderOf({ workspaceIdentifier }: JsonObject, path: string): string | undefined {
  const { id, uri } = asObject(workspaceIdentifier);
  const isStored = typeof id === "string" && /^\w+$/.test(id);
  return pathOfUri(uri) ?? (isStored ? projectOfStorage(join(dirname(path), "..", "workspaceStorage", id)) : undefined);
}

/** Older versions list a project's chats in that project's own database. */
function foldersByProject(path: string): Map<unknown, string | undefined> {
  const folders = new Map<unknown, string | undefined>();
  const storage = join(dirname(path), "..", "workspaceStorage");
  for (const { name } of entriesOf(storage)) {
    const own = join(storage, name, "state.vscdb");
    const folder = statOf(own) && projectOfStorage(join(storage, name));
    if (!folder) continue;
    try {
      const index = querying(own, (database) => objectAt(database, "ItemTable", "composer.composerData"));
      for (const { composerId } of asObjects(index?.allComposers)) folders.set(composerId, folder);
    } catch (error) {
      // Another project's damaged database is no reason to lose this session.
      if (!(error instanceof CarryonError)) throw error;
    }
  }
  return folders;
}

/** Kept for as long as a connection, so that a list reads each index once. */
const indexes = new WeakMap<
  Database,
  { headers: Map<unknown, JsonObject>; folders?: Map<unknown, string | undefined> }
>();

function projectOf(database: Database, path: string, id: string, composer: JsonObject): string | undefined {
  let index = indexes.get(database);
  if (!index) {
    const tables = tablesOf(database);
    const listed = tables.has("ItemTable") ? objectAt(database, "ItemTable", "composer.composerHeaders") : undefined;
    const rows = tables.has("composerHeaders") ? database.prepare("SELECT * FROM composerHeaders").all() : [];
    const headers = [...asObjects(listed?.allComposers), ...rows.map(({ value }) => objectIn(value) ?? {})];
    index = { headers: new Map(headers.map((header) => [header.composerId, header])) };
    indexes.set(database, index);
  }
  const named = folderOf(composer, path) ?? folderOf(index.headers.get(id) ?? {}, path);
  return named ?? (index.folders ??= foldersByProject(path)).get(id);
}

/** The lines of one session's dump, or none if it is not there. `isBrief` leaves out all but its first messages. */
export function* editorLines(database: Database, path: string, id: string, isBrief = false): Generator<string> {
  const row = database.prepare("SELECT key, value FROM cursorDiskKV WHERE key = ?");
  const rows = database.prepare(`SELECT key, value FROM cursorDiskKV WHERE ${IN_RANGE} ORDER BY key`);
  const family = new Set([id]);
  const contents = new Set<string>();
  for (const member of family) {
    const composer = objectIn(row.get(`composerData:${member}`)?.value);
    if (!composer) continue;
    if (member === id) {
      yield dumpLine({ format: EDITOR_DUMP, version: DUMP_VERSION, id, cwd: projectOf(database, path, id, composer) });
    }
    yield dumpLine({ key: `composerData:${member}`, value: withoutCredentials(composer) });
    const first = asObjects(composer.fullConversationHeadersOnly).slice(0, 3);
    const bubbles =
      isBrief && first.length > 0
        ? first.flatMap<Row>(({ bubbleId }) => row.get(`bubbleId:${member}:${asText(bubbleId)}`) ?? [])
        : rows.all(`bubbleId:${member}`, `bubbleId:${member}`);
    for (const { key, value } of bubbles) {
      // Cursor deletes a row by setting it to null.
      if (value === null) continue;
      // A row that is not JSON cannot be cleared of keys, so only its name is kept.
      const bubble = objectIn(value);
      yield dumpLine({ key: textIn(key), value: bubble });
      const result = asString(asObject(bubble?.toolFormerData).result) ?? "";
      for (const [name] of result.matchAll(/(?<="(?:before|after)ContentId":\s?")composer\.content\.[\da-f]+/g))
        contents.add(name);
    }
    if (isBrief) return;
    for (const child of asStrings(composer.subagentComposerIds)) family.add(child);
  }
  for (const key of contents) {
    const content = row.get(key);
    if (content) yield dumpLine({ key, value: textIn(content.value) });
  }
}
