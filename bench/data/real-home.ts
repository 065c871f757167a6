import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

const PUBLIC = resolve("../shared/corpus/public");
const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;

export const hasRealSessions = existsSync(PUBLIC);

const uuidOf = (seed: string) =>
  createHash("md5")
    .update(seed)
    .digest("hex")
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");

const STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/g;
/** Only the group is a word. Escapes, ids, tags and the start of a `data:` URL mean something to a reader. */
const WORD = /\\u....|\\.|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|<\/?[\w-]+|data:[\w/]+;base64|([A-Za-z\d]{4,})/g;
const LETTERS = "abcdefghijklmnopqrstuvwxyz";

/**
 * Copies that were alike would share their images and their index's words. So in each copy's texts, the letters of
 * every word that fewer than three originals have are swapped, by a key of the copy's own. That changes images too.
 */
function rewording(originals: string[]) {
  const spread = new Map<string, number>();
  for (const original of originals) {
    const words = new Set(Array.from(original.matchAll(WORD), ([word]) => word));
    for (const word of words) spread.set(word, (spread.get(word) ?? 0) + 1);
  }
  return (text: string, copy: number) => {
    const key = Array.from(LETTERS, (letter) => uuidOf(`${copy} ${letter}`) + letter).sort();
    const swapped = (word: string) => word.replace(/[a-z]/g, (letter) => key[LETTERS.indexOf(letter)].slice(-1));
    const reword = (string: string) =>
      string.replace(WORD, (match, word) => (word && spread.get(word) < 3 ? swapped(word) : match));
    return text.replace(STRING, (string) => (string.length > 200 || string.includes(" ") ? reword(string) : string));
  };
}

/** Fills a home with copies of the corpus's real Claude Code and Codex sessions, each with ids and words of its own. */
export function writeRealSessions(home: string, sessions: number, { withImages = true } = {}) {
  const originals = ["claude-code", "codex"].flatMap((agent) =>
    readdirSync(join(PUBLIC, agent))
      .filter((name) => name.endsWith(".jsonl") && (withImages || !name.includes("image")))
      .map((name) => ({ agent, text: readFileSync(join(PUBLIC, agent, name), "utf8") })),
  );
  const reworded = rewording(originals.map(({ text }) => text));
  return Array.from({ length: sessions }, (_, copy) => {
    const { agent, text: original } = originals[copy % originals.length];
    const own = copy < originals.length ? original : reworded(original, copy);
    const text = own.replace(UUID, (id) => uuidOf(`${copy} ${id}`));
    const field = (name: string) => new RegExp(`"${name}": ?"([^"]+)"`).exec(text)?.[1] ?? "";
    const path =
      agent === "codex"
        ? join(home, ".codex/sessions/2026/01/05", `rollout-2026-01-05T09-00-00-${field("id")}.jsonl`)
        : join(home, ".claude/projects", field("cwd").replace(/[^A-Za-z0-9]/g, "-"), `${field("sessionId")}.jsonl`);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
    return path;
  });
}
