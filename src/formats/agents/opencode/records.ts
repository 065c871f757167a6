// OpenCode has kept the same objects in several layouts. This gives them to the reader in one form.
import { jsonDocument, jsonRecords } from "../../../io/json-lines.ts";
import { wholeText } from "../../../io/lines.ts";
import { CarryonError } from "../../../log/errors.ts";
import { asArray, asNumber, asObject, asString, isObject, type JsonObject, parseInner } from "../../../log/json.ts";
import { addTo } from "../../../log/lists.ts";
import type { Damage } from "../../../log/reading.ts";
import { memoryFile, type Source, type SourceFile } from "../../../log/source.ts";
import { notASession } from "../common/reader-parts.ts";
import { dumpHeader } from "./dump.ts";
import type { SessionItem, StoredMessage } from "./items.ts";
import { exportItemsV2, isVersion2Export, withVersion2Rows } from "./v2/records.ts";

export interface SessionRecords {
  layout: "database" | "files" | "export";
  generation: 1 | 2;
  sessionId: string;
  /** Where `/undo` has cut the main session. */
  revert: JsonObject;
  items: Iterable<SessionItem>;
}

type Report = (damage: Damage) => void;

export const createdAt = (info: JsonObject): number | undefined => asNumber(asObject(info.time).created);

const jsonColumn = (value: unknown): unknown => (typeof value === "string" ? parseInner(value) : undefined);

/** The fields of a `session` row that the reader uses, under their names in the other layouts. */
export const sessionInfo = (row: JsonObject): JsonObject => ({
  id: row.id,
  parentID: row.parent_id,
  title: row.title,
  directory: row.directory,
  version: row.version,
  agent: row.agent,
  permission: jsonColumn(row.permission),
  time: { created: row.time_created },
});

function* databaseItems(file: SourceFile, damaged: Report): Generator<SessionItem> {
  let open: (SessionItem & StoredMessage) | undefined;
  for (const { value, index, line } of jsonRecords(file, damaged)) {
    if (index === 0) continue;
    const row = asObject(value.row);
    const table = asString(value.table) ?? "row";
    const data = value.data ?? jsonColumn(row.data);
    const lost = (detail: string): void => damaged({ file: file.path, line, detail });
    if (table === "part") {
      if (!isObject(data)) lost("a part that is not JSON was skipped");
      else if (open && open.info.id === row.message_id) open.parts.push({ ...data, id: row.id });
      else yield { kind: "other", table, value };
      continue;
    }
    if (open) yield open;
    open = undefined;
    if (table === "session" || table === "session_v2") {
      const currentAgent = table === "session_v2" ? row.agent : undefined;
      yield { kind: "session", session: asString(row.id) ?? "", info: { ...sessionInfo(row), currentAgent } };
    } else if (table !== "message") yield { kind: "other", table, value };
    else {
      if (!isObject(data)) lost("a message's header is not JSON");
      const info = { time: { created: row.time_created }, ...asObject(data), id: row.id };
      open = { kind: "message", session: asString(row.session_id) ?? "", info, parts: [] };
    }
  }
  if (open) yield open;
}

export function* exportItems(document: JsonObject, session: string): Generator<SessionItem> {
  for (const message of asArray(document.messages)) {
    const { info, parts } = asObject(message);
    if (!isObject(info)) yield { kind: "other", table: "message", value: { message } };
    else yield { kind: "message", session, info, parts: asArray(parts).map((p) => (isObject(p) ? p : { part: p })) };
  }
  yield { kind: "session", session, info: asObject(document.info) };
}

/** By time, as OpenCode orders them: ids wrap round every 795 days. */
export const inOrder = (infos: JsonObject[]): JsonObject[] =>
  infos.toSorted((a, b) => (createdAt(a) ?? 0) - (createdAt(b) ?? 0));

function* fileItems({ files }: Source, main: JsonObject, damaged: Report): Generator<SessionItem> {
  const folders = new Map<string, SourceFile[]>();
  for (const file of files.slice(1)) {
    const [, kind, owner] = /^storage\/(session|message|part)\/([^/]+)\/[^/]+$/.exec(file.path) ?? [];
    const folder = kind === "session" ? kind : `${kind}/${owner}`;
    addTo(folders, folder, file);
  }
  const objectsIn = (folder: string): JsonObject[] =>
    (folders.get(folder) ?? []).flatMap((file) => {
      const id = file.path.slice(file.path.lastIndexOf("/") + 1, -".json".length);
      try {
        return { ...asObject(jsonDocument(file)), id };
      } catch (error) {
        if (!(error instanceof CarryonError) || error.code !== "damaged_file") throw error;
        damaged({ file: file.path, detail: "a file that is cut short or is not JSON was skipped" });
        return folder.startsWith("message") ? { id } : [];
      }
    });
  for (const info of [main, ...objectsIn("session")]) {
    const session = asString(info.id) ?? "";
    for (const message of inOrder(objectsIn(`message/${session}`))) {
      yield { kind: "message", session, info: message, parts: objectsIn(`part/${asString(message.id)}`) };
    }
    yield { kind: "session", session, info };
  }
}

/** `opencode export ID > FILE 2>&1` puts this line before the document. */
export const EXPORT_BANNER = /^\s*Exporting session: ?\w*\s*/;

export function documentOf(file: SourceFile): JsonObject {
  try {
    return asObject(jsonDocument(file));
  } catch (error) {
    const text = wholeText(file);
    if (!EXPORT_BANNER.test(text)) throw error;
    return asObject(jsonDocument(memoryFile(file.path, text.replace(EXPORT_BANNER, ""))));
  }
}

export function recordsOf(source: Source, damaged: Report): SessionRecords {
  const [file] = source.files;
  const header = dumpHeader(file);
  if (header) {
    const sessionId = asString(header.session) ?? "";
    const common = { layout: "database", sessionId, revert: asObject(header.revert) } as const;
    const items = databaseItems(file, damaged);
    if (header.version === 1) return { ...common, generation: 1, items };
    const dataOf = (value: JsonObject): JsonObject => {
      const data = value.data ?? jsonColumn(asObject(value.row).data);
      if (!isObject(data)) damaged({ file: file.path, detail: "a message that is not JSON was skipped" });
      return asObject(data);
    };
    return { ...common, generation: 2, items: withVersion2Rows(items, dataOf) };
  }
  const document = documentOf(file);
  const info = isObject(document.info) ? document.info : document;
  const sessionId = asString(info.id);
  if (!sessionId) {
    const remedy =
      "Make one with `opencode session export ID > FILE`, or in OpenCode 1 with `opencode export ID > FILE`.";
    throw notASession(file.path, "an OpenCode session", "session id", remedy);
  }
  const common = { sessionId, revert: asObject(info.revert), generation: 1 } as const;
  if (info === document) return { ...common, layout: "files", items: fileItems(source, info, damaged) };
  if (isVersion2Export(document))
    return { ...common, layout: "export", generation: 2, items: exportItemsV2(document, sessionId) };
  return { ...common, layout: "export", items: exportItems(document, sessionId) };
}
