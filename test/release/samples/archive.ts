// The personal archive of a sample, written through the command line, the library and the gateway.
import { readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { attach, openArchive, provider } from "../../../src/index.ts";
import { toJsonLines } from "../../../src/io/write-files.ts";
import { sha256 } from "../../../src/log/ids.ts";
import { dataFolder } from "../../../src/sessions/workspace.ts";
import * as claude from "../../formats/agents/claude-code/fixtures.ts";
import { shortChat } from "../../formats/documents/fixtures.ts";
import { startMock } from "../../support/mock/index.ts";
import { CLAUDE_ID, PASTED_SECRET, PHOTO, writeAgentSessions } from "../agent-sessions.ts";
import { listen, post, succeed } from "../programs.ts";

export const KEY = "sk-sample-not-a-real-key";

/** What a better reader must still give: an event's id, its type and its words. */
export function gistOf({ id, type, parts = [], text }) {
  const words = [text, ...parts.map((part) => part.text ?? part.name ?? part.sha256)].filter(Boolean).join(" ");
  return `${id} ${type} ${words.slice(0, 60)}`.trimEnd();
}

async function writeLibrarySession(machine, baseUrl: string) {
  const archive = openArchive(dataFolder(machine));
  const session = await provider({ api: "anthropic-messages", model: "claude-sonnet-4-5", baseUrl, apiKey: KEY }).start(
    {
      archive,
      instructions: "Be brief.",
    },
  );
  await session.send(["Which ferry goes to Kiel?", attach(PHOTO)]);
  await archive.close();
  return session.id;
}

async function writeGatewayRecords(machine, upstream: string) {
  await using gateway = await listen(machine, "gateway", "--upstream", `openai-responses=${upstream}`);
  const send = (path: string, body: object) => post(`${gateway.url}/v1/${path}`, KEY, body);
  const response = await send("responses", { model: "gpt-5", input: "Pick a lighthouse" });
  const conversation = await send("conversations", { items: [{ role: "user", content: "Remember the tide table" }] });
  await gateway.stop();
  return { response: response.id, conversation: conversation.id };
}

/** No erasure touches it, so its events, its image and its spilled output stay references to its source. */
function writeReferringSession({ home, cwd }) {
  const { user, reply, result, text, use } = claude;
  const sessionId = "0b5e55ed-0000-4000-8000-000000000002";
  const folder = join(home, ".claude/projects", cwd.replace(/[^A-Za-z0-9]/g, "-"));
  const spilled = join(folder, sessionId, "tool-results/call_1.txt");
  const log = Array.from({ length: 300 }, (_, line) => `label ${line} printed`).join("\n");
  const data = Buffer.concat([PHOTO, Buffer.from(log)]).toString("base64");
  const records = [
    user([
      text("Print a label for each parcel in this picture, and say how many there were."),
      { type: "image", source: { type: "base64", media_type: "image/png", data } },
    ]),
    reply([use("call_1", "Bash", { command: "print-labels" })]),
    result("call_1", `<persisted-output>\nOutput too large. Full output saved to: ${spilled}\n</persisted-output>`),
  ];
  const lines = claude.chain(
    records.map((record) => ({ ...record, cwd, sessionId, timestamp: "2026-02-01T10:00:00.000Z" })),
    "label",
  );
  return [claude.save(join(folder, `${sessionId}.jsonl`), toJsonLines(lines)), claude.save(spilled, log)];
}

/** Returns what a later version must find. */
export async function writeArchive(machine) {
  const carryon = (...args: string[]) => succeed(machine, ...args);
  const files = [...writeAgentSessions(machine), ...writeReferringSession(machine)];
  await using mock = await startMock({ script: () => ({ reasoning: "Hm.", text: "The northern one." }) });

  await carryon("sync");
  await carryon("note", "decision", "Store cents", "--reason", "sums must be exact", "--session", CLAUDE_ID);
  const moved = await carryon("continue", CLAUDE_ID, "--in", "codex");
  await carryon("rename", moved.session, "Prices in cents");
  const forgottenChat = shortChat("c2", "A private matter");
  const chats = join(machine.home, "conversations.json");
  writeFileSync(chats, JSON.stringify([shortChat("c1", "Plan the sourdough week"), forgottenChat]));
  const { sessions: imported } = await carryon("import", chats);
  const library = await writeLibrarySession(machine, mock.url);
  const gateway = await writeGatewayRecords(machine, mock.url);
  await carryon("sync");
  await carryon("forget", "--text", PASTED_SECRET, "--yes");
  await carryon("forget", imported[1].id, "--yes");
  await carryon("sync");

  const sessions = [];
  for (const { id, agent, nativeId } of (await carryon("list")).sessions) {
    const { heads } = await carryon("verify", id);
    sessions.push({ id, agent, nativeId, heads, events: (await carryon("show", id)).events.map(gistOf) });
  }
  // Hashed from the agents' own files, so that they do not depend on `restore`.
  const bytesOf = (path: string) =>
    readFileSync(path, "utf8").replaceAll(PASTED_SECRET, "*".repeat(PASTED_SECRET.length));
  const sources = files.map((path) => [relative(machine.home, path), sha256(bytesOf(path))]);
  return {
    secret: PASTED_SECRET,
    photo: sha256(PHOTO),
    moved: moved.id,
    library,
    gateway,
    forgottenChat,
    sources: Object.fromEntries(sources),
    sessions,
  };
}
