// Each session is a folder. Kimi rebuilds its indexes from the folders, so none needs an entry.
import { join } from "node:path";
import type { Machine } from "../../../io/machine.ts";
import { removeFolder } from "../../../io/write-files.ts";
import { asObject, asString, type JsonObject } from "../../../log/json.ts";
import type { Summary } from "../../../log/reading.ts";
import type { FileSample, FoundSession } from "../common/agent.ts";
import { readEnds } from "../common/file-ends.ts";
import { fileStore } from "../common/file-store.ts";
import { jsonAt } from "../common/settings.ts";
import { lastActivityWhere } from "../common/summary.ts";
import { MAIN_WIRE, OURS, PROTOCOL_VERSION, root } from "./layout.ts";
import { Summarizer } from "./read.ts";

export const store = fileStore({
  root,
  sessionFile: `sessions/*/{id}/${MAIN_WIRE}`,
  sideFiles: ["../../state.json", "../**", "../../media/**"],
});

const folderOf = ({ path }: FoundSession): string => join(path, "..", "..", "..");

export function recognizes({ records }: FileSample): boolean {
  // The older Python Kimi CLI has a wire log too, in another format and with no `created_at`.
  const [first] = records;
  if (first?.type === "metadata")
    return typeof first.protocol_version === "string" && typeof first.created_at === "number";
  return records.some(({ type }) => type === "context.append_message");
}

export function summarize(found: FoundSession): Summary | undefined {
  const summarizer = readEnds(found.path, new Summarizer());
  return summarizer.hasConversation
    ? summarizer.summary(jsonAt(join(folderOf(found), "state.json")), found.nativeId)
    : undefined;
}

function isActivity({ type, message, event }: JsonObject): boolean {
  if (type === "context.append_loop_event") return !asString(asObject(event).type)?.startsWith("step.");
  const { kind, variant } = asObject(asObject(message).origin);
  return type === "context.append_message" && (kind !== "injection" || variant === OURS);
}

export const lastActivity = lastActivityWhere(isActivity, "time");

/** Kimi migrates older logs when it opens them, so only a new major version is a doubt. */
export function unknownLayout(_machine: Machine, newest: FileSample | undefined): string | undefined {
  const version = asString(newest?.records[0]?.protocol_version) ?? "";
  const isNewer = Number.parseInt(version, 10) > Number.parseInt(PROTOCOL_VERSION, 10);
  return isNewer ? `${newest?.path} is in Kimi Code's wire protocol ${version}` : undefined;
}

/** Kimi's list is cached twice, with each session's title and last prompt. It rebuilds both. */
const CACHES = ["sessions/.index-cache", "cache/query-store"];

/** The folder also holds logs, which are not archived. */
export async function remove(found: FoundSession, machine: Machine): Promise<string[]> {
  const caches = CACHES.map((cache) => join(root(machine), cache)).filter((folder) => removeFolder(folder).length > 0);
  return [...removeFolder(folderOf(found)), ...caches];
}
