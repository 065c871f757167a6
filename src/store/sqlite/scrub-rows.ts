// The writes that remove a forgotten string from what is already stored.
import { extendHead } from "../../log/chain.ts";
import { sha256 } from "../../log/ids.ts";
import { bytesOf, type Source } from "../../log/source.ts";
import { compress } from "../compression.ts";
import { JOURNAL, packLines } from "../event-blocks.ts";
import type { Scrubber } from "../scrub/scrubber.ts";
import { BLOCK_BYTES, hashesOf } from "../source-blocks.ts";
import type { PackedFile } from "../store.ts";
import { insertBlocks, updateName } from "./event-rows.ts";
import type { SqliteScope } from "./session-rows.ts";
import { dropUnusedBlocks } from "./source-rows.ts";

export function replaceChain(scope: SqliteScope, key: number, chain: number, lines: string[], before: number): void {
  const { db } = scope;
  db.run("DELETE FROM event_blocks WHERE session = ? AND chain = ?", key, chain);
  insertBlocks(scope, key, chain, packLines(lines, 1));
  // The head is extended, not recomputed, so that an erasure cannot hide earlier damage.
  const moved = (head: unknown): string => extendHead(String(head), lines.slice(before));
  if (chain === JOURNAL) {
    const head = moved(db.get("SELECT head FROM sessions WHERE key = ?", key)?.head);
    db.run("UPDATE sessions SET version = ?, head = ? WHERE key = ?", lines.length, head, key);
    updateName(scope, key);
  } else {
    const where = "WHERE session = ? AND number = ?";
    const head = moved(db.get(`SELECT info ->> 'head' AS head FROM readings ${where}`, key, chain)?.head);
    const sql = `UPDATE readings SET info = json_set(info, '$.count', CAST(? AS INTEGER), '$.head', ?) ${where}`;
    db.run(sql, lines.length, head, key, chain);
  }
}

export function replaceSource(
  scope: SqliteScope,
  key: number,
  version: number,
  source: Source,
  before: PackedFile[],
): void {
  const { db } = scope;
  const known = new Set(hashesOf(before));
  const files = source.files.map((file): PackedFile => {
    const bytes = bytesOf(file);
    const blocks: string[] = [];
    for (let at = 0; at < bytes.length; at += BLOCK_BYTES) {
      const block = bytes.subarray(at, at + BLOCK_BYTES);
      const hash = sha256(block);
      if (!known.has(hash)) db.run("INSERT OR IGNORE INTO source_blocks VALUES (?, ?, ?)", key, hash, compress(block));
      blocks.push(hash);
    }
    return { path: file.path, size: bytes.length, mtimeMs: file.mtimeMs, blocks };
  });
  const sql = "UPDATE sources SET files = ?, altered = 1 WHERE session = ? AND version = ?";
  db.run(sql, JSON.stringify(files), key, version);
  // A reader's saved state holds digests of the old text.
  db.run("UPDATE readings SET info = json_remove(info, '$.restart') WHERE session = ?", key);
  dropUnusedBlocks(scope, key, before, files);
}

const OF_SESSION = "session = ?";

/** Every column outside the chains, sources and artifacts that can hold a user's text. */
const TEXT_COLUMNS = [
  { table: "sessions", columns: ["title", "cwd"], where: "key = ?" },
  { table: "sources", columns: ["path"], where: OF_SESSION },
  { table: "readings", columns: ["info"], where: OF_SESSION, isJson: true },
  { table: "state", columns: ["key"], where: OF_SESSION },
  { table: "state", columns: ["value"], where: OF_SESSION, isJson: true },
  {
    table: "outbox",
    columns: ["payload"],
    where: "(tenant, session) = (SELECT tenant, id FROM sessions WHERE key = ?)",
    isJson: true,
  },
  {
    table: "touched_files",
    columns: ["name", "path"],
    where: "entry IN (SELECT entry FROM search_entries WHERE session = ?)",
  },
];

export function columnUpdates({ db }: SqliteScope, key: number, scrubber: Scrubber): (() => void)[] {
  return TEXT_COLUMNS.flatMap(({ table, columns, where, isJson }) =>
    db.all(`SELECT rowid AS row, ${columns.join(", ")} FROM ${table} WHERE ${where}`, key).flatMap((row) =>
      columns.flatMap((column) => {
        const text = row[column];
        if (typeof text !== "string") return [];
        const clean = isJson ? scrubber.json(text) : scrubber.text(text);
        const sql = `UPDATE OR REPLACE ${table} SET ${column} = ? WHERE rowid = ?`;
        return clean === text ? [] : () => void db.run(sql, clean, row.row ?? null);
      }),
    ),
  );
}
