import { basename, dirname } from "node:path";
import { recordsBetween } from "../../../io/json-lines.ts";
import { utf8Chunks } from "../../../io/lines.ts";
import type { Machine } from "../../../io/machine.ts";
import { diskFile, readRange, statOf } from "../../../io/read-files.ts";
import { asObject, asObjects, asString, type JsonObject } from "../../../log/json.ts";
import { addTo } from "../../../log/lists.ts";
import type { Summary } from "../../../log/reading.ts";
import type { FileSample, FoundSession } from "../common/agent.ts";
import { lastActivityIn, latestTime } from "../common/file-ends.ts";
import { fileStore } from "../common/file-store.ts";
import { NAME, OWN_FIELD, SESSION_NAME } from "./format.ts";
import { workingFolderOf } from "./projects.ts";
import { splitByAuthor } from "./prompts.ts";
import { blocksOf, type GeminiMessage, isDocument, isMessage, messagesOf, recordsOf } from "./records.ts";
import { otherRoots } from "./sandbox.ts";
import { holdsSavedChat, isContent } from "./saved-chat.ts";
import { root } from "./settings.ts";
import { type Summarizer, summarizeStart } from "./summary.ts";

const HEADER_BYTES = 1024;
const OPENING_BYTES = 16 * 1024;
const ENDING_BYTES = 64 * 1024;

/** A file's name holds only the first eight characters of the id, so its first bytes must be read. */
export function sessionIdIn(path: string): string | undefined {
  try {
    const opening = Buffer.concat([...utf8Chunks(readRange(path, 0, HEADER_BYTES))]).toString();
    const id = /"sessionId"\s*:\s*"(\w[\w.-]*)"/.exec(opening)?.[1];
    if (id !== undefined) return id;
    // A tool that sorts keys puts the id after the messages.
    const [header] = recordsOf(diskFile(path));
    return /^\w[\w.-]*$/.exec(asString(header?.sessionId) ?? "")?.[0];
  } catch {
    // One unreadable file must not hide the others.
    return undefined;
  }
}

export const fallbackIdOf = (path: string): string => /([\w-]{0,200})(\.\w+)?$/.exec(path.slice(-255))?.[1] ?? "";

/** May find one session several times, since Gemini CLI leaves the original behind when it moves or converts one. */
export const files = fileStore({
  root,
  folders: (machine) => [root(machine), ...otherRoots(machine)],
  sessionFile: "tmp/*/chats/*",
  isSession: (path) => SESSION_NAME.test(basename(path)),
  idIn: (path) => sessionIdIn(path) ?? fallbackIdOf(path),
  sideFiles: ["{id}/**"],
})({ name: NAME, title: "Gemini CLI" });

function summarizeEnds(path: string): Summarizer {
  const file = diskFile(path);
  // The first prompt is nearly always in the first few kilobytes.
  function* chunks(): Generator<Uint8Array> {
    yield* readRange(path, 0, Math.min(OPENING_BYTES, file.size));
    yield* readRange(path, OPENING_BYTES, file.size);
  }
  const summarizer = summarizeStart({ ...file, chunks });
  for (const record of recordsBetween(path, file.size - ENDING_BYTES, file.size)) summarizer.see(record);
  return summarizer;
}

function isResumable({ path }: FoundSession): boolean {
  try {
    const { hasConversation, isSubAgent } = summarizeEnds(path);
    return hasConversation && !isSubAgent;
  } catch {
    return false;
  }
}

export function find(machine: Machine): FoundSession[] {
  const byId = new Map<string, FoundSession[]>();
  for (const found of files.find(machine)) addTo(byId, found.nativeId, found);
  return [...byId.values()].flatMap((copies) => {
    if (copies.length === 1) return copies;
    // A conversion makes a `.jsonl` of a `.json`, and copying a folder gives both the same age.
    const paths = new Set(copies.map(({ path }) => path));
    const current = copies.filter(({ path }) => !paths.has(`${path}l`));
    const sizeOf = ({ path }: FoundSession): number => statOf(path)?.size ?? 0;
    current.sort((a, b) => b.updatedMs - a.updatedMs || sizeOf(b) - sizeOf(a) || (a.path < b.path ? 1 : -1));
    return current.find(isResumable) ?? current.slice(0, 1);
  });
}

export function summarize({ path, nativeId }: FoundSession, machine: Machine): Summary | undefined {
  const summarizer = summarizeEnds(path);
  if (!summarizer.hasConversation || summarizer.isSubAgent) return undefined;
  return summarizer.summary(nativeId, workingFolderOf(dirname(dirname(path)), machine));
}

const isHeader = ({ sessionId, projectHash }: JsonObject): boolean =>
  typeof sessionId === "string" && typeof projectHash === "string";

export function recognizes(sample: FileSample): boolean {
  const { path, records, text } = sample;
  // The header may be the line that was damaged.
  if (records.some((record) => isHeader(record) || (record.type === "gemini" && typeof record.id === "string")))
    return true;
  if (records[0] && isContent(records[0]))
    return /checkpoint-[^/\\]*$/.test(path) || text.includes("This is the Gemini CLI.");
  // A document that is cut short still shows whose it is.
  if (/^\s*\{\s*"sessionId"\s*:\s*"[^"]*"\s*,\s*"projectHash"\s*:/.test(text)) return true;
  const { document = {} } = sample;
  return isHeader(document) || holdsSavedChat(document);
}

function timesOf(message: GeminiMessage): unknown[] {
  if (message.type === "gemini") return [message, ...asObjects(message.toolCalls)].map(({ timestamp }) => timestamp);
  if (message.type !== "user") return [];
  const isTyped = splitByAuthor(message, blocksOf(message.content)).some(({ injected }) => !injected);
  return isTyped || OWN_FIELD in message ? [message.timestamp] : [];
}

/** Not from `lastUpdated`, which merely opening a session sets. */
const activityTimes = (record: JsonObject): unknown[] =>
  (isMessage(record) ? [record] : messagesOf(asObject(record.$set ?? record))).flatMap(timesOf);

export function lastActivity({ path }: FoundSession): string | undefined {
  const file = diskFile(path);
  return isDocument(file)
    ? latestTime([...recordsOf(file)].flatMap(activityTimes))
    : lastActivityIn(path, activityTimes);
}
