// Cursor's editor and CLI. Its stores are undocumented and nothing runs without its vendor's server, so none is written.
import { asObject } from "../../../log/json.ts";
import { isoTime } from "../../../log/text.ts";
import type { Agent, FileSample } from "../common/agent.ts";
import { isDatabase, SQLITE_MAGIC } from "../common/database.ts";
import { defineAgent } from "../common/define.ts";
import { summarizeWhole } from "../common/summary.ts";
import { cliDetails } from "./cli-store.ts";
import { CLI_DUMP, EDITOR_DUMP, NAME } from "./dump.ts";
import { read } from "./read.ts";
import { customizations, permissions } from "./settings.ts";
import { openDatabaseSession, store } from "./store.ts";
import { tools } from "./tools.ts";

function recognizes({ path, text, records: [first] }: FileSample): boolean {
  if (text.startsWith(SQLITE_MAGIC))
    return /cursorDiskKV|CREATE TABLE blobs ?\(\s*id TEXT/.test(text) || /chats[\\/].+[\\/]store\.db$/.test(path);
  if (!first) return path.endsWith(".txt") && /^user:\r?\n/.test(text) && text.includes("<user_query>");
  if (first.format === EDITOR_DUMP || first.format === CLI_DUMP) return true;
  return typeof first.role === "string" && first.type === undefined && Array.isArray(asObject(first.message).content);
}

export const cursor: Agent = defineAgent({
  name: NAME,
  title: "Cursor",
  color: "#7d8590",
  aliases: ["cursor-agent"],
  // It is also installed as `agent`, a name that other programs have too.
  program: "cursor-agent",
  readerVersion: 1,
  store,
  recognizes,
  read,
  summarize(found, machine) {
    const source = isDatabase(found.path)
      ? openDatabaseSession(found.path, found.nativeId, true)
      : cursor.open(found, machine);
    return summarizeWhole(read, source);
  },
  lastActivity: ({ path, updatedMs }) =>
    isoTime(path.endsWith("store.db") ? cliDetails(path).updatedAtMs : undefined) ?? isoTime(updatedMs),
  tools,
  customizations,
  permissions,
  starter: {
    installCommand: "curl https://cursor.com/install -fsS | bash",
    command: (flags) => ["cursor-agent", ...flags],
    input: "argument",
  },
});
