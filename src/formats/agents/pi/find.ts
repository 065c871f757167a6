import { basename, join, sep } from "node:path";
import { recordsBetween } from "../../../io/json-lines.ts";
import type { Machine } from "../../../io/machine.ts";
import { entriesOf } from "../../../io/read-files.ts";
import { asObject, asString, isObject, type JsonObject } from "../../../log/json.ts";
import type { Summary } from "../../../log/reading.ts";
import type { Source, SourceFile } from "../../../log/source.ts";
import type { FileSample, FoundSession } from "../common/agent.ts";
import { readEnds } from "../common/file-ends.ts";
import { fileNameOf, fileStore } from "../common/file-store.ts";
import { type RestorePaths, safePath } from "../common/restore.ts";
import { stringsUnderKey } from "../common/scan.ts";
import { placeInTemp, spillsInTemp } from "../common/spills.ts";
import { lastActivityWhere } from "../common/summary.ts";
import { projectFolder, WRITTEN_BY } from "./format.ts";
import { chosenSessionFolder, root } from "./settings.ts";
import { Summarizer } from "./summary.ts";

const SESSION_NAME = /^\d{4}-\d\d-\d\dT[\d-]+Z_(.+)\.jsonl$/;
const SPILL_NAME = /^pi-[a-z]+-[0-9a-f]{16}\.(log|txt)$/;
const HEADER_BYTES = 64 * 1024;
const NEWEST_KNOWN_FORMAT = 3;

function idInHeader(path: string): string | undefined {
  try {
    return asString(recordsBetween(path, 0, HEADER_BYTES).find(({ type }) => type === "session")?.id);
  } catch {
    // One unreadable file must not hide the others.
    return undefined;
  }
}

function folders(machine: Machine): Set<string> {
  const sessions = join(root(machine), "sessions");
  const all = new Set([sessions, ...entriesOf(sessions).map(({ name }) => sessions + sep + name)]);
  const chosen = chosenSessionFolder(machine, machine.cwd);
  return chosen ? all.add(chosen) : all;
}

const idIn = (path: string): string | undefined =>
  SESSION_NAME.exec(basename(path))?.[1] ?? (idInHeader(path) || undefined);

const spillsOf = ([file]: Source["files"], _path: string, machine: Machine): SourceFile[] =>
  spillsInTemp(stringsUnderKey(file, "fullOutputPath"), SPILL_NAME, machine, root(machine));

/** Pi spills output to the temporary folder, so a spill file, known by its name, goes back there. */
const restorePaths: RestorePaths = ([main, ...spills], { root, cwd, machine }) => {
  const own = safePath(main, /^sessions\/([^/]+\/)?[^/]+\.jsonl$/);
  const name = safePath(fileNameOf(main).replace(/(\.jsonl)?$/, ".jsonl"), /./);
  const folder = chosenSessionFolder(machine, machine.cwd) ?? join(root, "sessions", projectFolder(cwd));
  const spillPlace = (path: string): string | undefined =>
    SPILL_NAME.test(fileNameOf(path)) ? placeInTemp(path, machine) : undefined;
  return [own ? join(root, own) : name && join(folder, name), ...spills.map(spillPlace)];
};

export const store = fileStore({ root, folders, sessionFile: "*.jsonl", idIn, namedFiles: spillsOf, restorePaths });

export function summarize(found: FoundSession): Summary | undefined {
  const summarizer = readEnds(found.path, new Summarizer());
  return summarizer.hasConversation ? summarizer.summary(found.nativeId) : undefined;
}

export function recognizes({ records: [first] }: FileSample): boolean {
  if (first?.type === "session") return typeof first.id === "string" && typeof first.cwd === "string";
  // The header may be the line that was damaged.
  if (!first || typeof first.id !== "string" || !("parentId" in first)) return false;
  return first.type === "model_change" || (first.type === "message" && isObject(first.message));
}

export function unknownLayout(_machine: Machine, newest: FileSample | undefined): string | undefined {
  const version = Number(newest?.records[0]?.version);
  return version > NEWEST_KNOWN_FORMAT ? `${newest?.path} is in Pi's session format ${version}` : undefined;
}

const ACTIVE_ROLES = new Set<unknown>(["user", "assistant", "toolResult", "bashExecution"]);

const isActivity = ({ type, message, writtenBy }: JsonObject): boolean =>
  type === "message" ? ACTIVE_ROLES.has(asObject(message).role) : type === "custom_message" && writtenBy === WRITTEN_BY;

export const lastActivity = lastActivityWhere(isActivity);
