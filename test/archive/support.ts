import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { search } from "../../src/archive/search/search.ts";
import { sync } from "../../src/archive/sync/sync.ts";
import { verify } from "../../src/archive/verify.ts";
import { filesUnder } from "../../src/io/read-files.ts";
import { openDatabase } from "../../src/io/sqlite.ts";
import { isZstd, unzstd } from "../../src/io/zstd.ts";
import { sessionIdFor } from "../../src/log/ids.ts";
import { archivePath, dataFolder, withWorkspace } from "../../src/sessions/workspace.ts";
import { fromReferences } from "../../src/store/artifact-references.ts";
import { decompress } from "../../src/store/compression.ts";
import { sourcesOf, withoutReferences } from "../../src/store/event-blocks.ts";

export function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

let sessions = 0;

/** A Claude Code session file that a test writes turn by turn. */
export function claudeSession(machine, { cwd = machine.cwd, day = "2026-03-01" } = {}) {
  const nativeId = `00000000-0000-4000-8000-${String(++sessions).padStart(12, "0")}`;
  const path = join(machine.home, ".claude/projects", cwd.replace(/[^A-Za-z0-9]/g, "-"), `${nativeId}.jsonl`);
  write(path, "");
  let parentUuid = null;
  let count = 0;
  const add = (type, message) => {
    const uuid = `${nativeId.slice(-8)}-0000-4000-8000-${String(++count).padStart(12, "0")}`;
    const record = { parentUuid, isSidechain: false, cwd, sessionId: nativeId, type, message, uuid };
    appendFileSync(path, `${JSON.stringify({ ...record, timestamp: `${day}T12:00:00.000Z` })}\n`);
    parentUuid = uuid;
    return session;
  };
  const reply = (block, id = `msg_${nativeId}_${count}`) =>
    add("assistant", { id, role: "assistant", model: "claude-example", content: [block] });
  const session = {
    id: sessionIdFor("claude-code", nativeId),
    nativeId,
    path,
    user: (content) => add("user", { role: "user", content }),
    assistant: (text, id?: string) => reply({ type: "text", text }, id),
    tool(name, input, content) {
      const id = `toolu_${sessions}_${count}`;
      reply({ type: "tool_use", id, name, input });
      return session.user([{ type: "tool_result", tool_use_id: id, content }]);
    },
    sideFile: (name, content) => write(join(dirname(path), nativeId, "tool-results", name), content),
  };
  return session;
}

export const inArchive = (machine, work) => withWorkspace(machine, "write", async (workspace) => work(workspace));
export const synced = (machine) => inArchive(machine, sync);
export const problemsOf = (machine) => inArchive(machine, ({ store }) => verify(store.archive).problems);

export const hitsFor = (machine, query, options = {}) =>
  inArchive(machine, async (workspace) => {
    await sync(workspace);
    return (await search(workspace.store, query, options)).hits;
  });

/** A session that exists only as a journal, as the library records one. */
export function journalCommit(id, texts, more = {}) {
  const at = "2026-03-01T12:00:00.000Z";
  const header = { version: 1, id, lineage: id, agent: "openai-chat", nativeId: id, createdAt: at };
  const events = texts.map((text) => ({
    type: "message",
    id: `j${Math.random().toString(36).slice(2, 9)}`,
    at,
    role: "user",
    parts: [{ type: "text", text }],
  }));
  return { session: id, create: { header, family: id, updatedAt: at }, events, ...more };
}

/** Where a string stands in the archive: in any file's raw bytes, or in anything stored once it is unpacked. */
export function tracesOf(machine, text) {
  const traces = filesUnder(dataFolder(machine)).filter((path) => readFileSync(path).includes(text));
  const database = openDatabase(archivePath(machine));
  const blocks = new Map();
  for (const table of ["source_blocks", "artifacts", "event_blocks"]) {
    for (const { hash, data } of database.prepare(`SELECT * FROM ${table}`).all()) {
      const source = (each: string) => blocks.get(each);
      const isReferring = table === "artifacts" && sourcesOf(data).length > 0;
      blocks.set(hash, isReferring ? fromReferences(data, source) : decompress(withoutReferences(data, source)));
      if (blocks.get(hash).includes(text)) traces.push(table);
    }
  }
  for (const file of database
    .prepare("SELECT files FROM sources")
    .all()
    .flatMap(({ files }) => JSON.parse(files))) {
    const bytes = Buffer.concat(file.blocks.map((hash) => blocks.get(hash)));
    if ((isZstd(bytes) ? Buffer.concat([...unzstd([bytes])]) : bytes).includes(text)) traces.push(file.path);
  }
  database.close();
  return traces;
}

/** The files below a folder, by path. */
export const contentsOf = (folder) =>
  Object.fromEntries(filesUnder(folder).map((path) => [path, readFileSync(path, "latin1")]));
