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

/** Fills a home with copies of the corpus's real Claude Code and Codex sessions, each with ids of its own. */
export function writeRealSessions(home: string, sessions: number) {
  const originals = ["claude-code", "codex"].flatMap((agent) =>
    readdirSync(join(PUBLIC, agent))
      .filter((name) => name.endsWith(".jsonl"))
      .map((name) => ({ agent, text: readFileSync(join(PUBLIC, agent, name), "utf8") })),
  );
  return Array.from({ length: sessions }, (_, copy) => {
    const { agent, text: original } = originals[copy % originals.length];
    const text = original.replace(UUID, (id) => uuidOf(`${copy} ${id}`));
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
