import { dirname, join, resolve } from "node:path";
import { jsonRecords } from "../../../io/json-lines.ts";
import { diskFile, entriesOf, statOf } from "../../../io/read-files.ts";
import { asString } from "../../../log/json.ts";
import { addTo } from "../../../log/lists.ts";
import type { Source, SourceFile } from "../../../log/source.ts";
import { fileStart } from "../common/file-ends.ts";
import { fileNameOf, fileStore, liesIn } from "../common/file-store.ts";
import { textsAround } from "../common/scan.ts";
import { root } from "./settings.ts";

export const SETTINGS_SUFFIX = ".settings.json";

/** A file's caller never changes, and a sync would otherwise read each neighbour again for each session. */
const callers = new Map<string, string | undefined>();

/** A sub-agent is a session file beside its caller's, which only its own first record tells. */
function callerOf(path: string): string | undefined {
  if (!callers.has(path)) {
    const [first] = jsonRecords(fileStart(path));
    if (first) callers.set(path, asString(first.value.callingSessionId));
  }
  return callers.get(path);
}

/** One whose caller is gone stands by itself. */
export const isSubAgent = (path: string, caller: unknown): boolean =>
  typeof caller === "string" && caller !== idOf(path) && statOf(join(dirname(path), `${caller}.jsonl`)) !== undefined;

export const idOf = (path: string): string => fileNameOf(path).replace(/\.jsonl$/, "");

function subAgentsOf(path: string): string[] {
  const folder = dirname(path);
  const files = entriesOf(folder).flatMap(({ name }) => (name.endsWith(".jsonl") ? join(folder, name) : []));
  const byCaller = new Map<string | undefined, string[]>();
  for (const file of files.sort()) {
    const caller = liesIn(folder, file) ? callerOf(file) : undefined;
    if (caller !== undefined) addTo(byCaller, caller, file);
  }
  const family = new Set([path]);
  for (const member of family) for (const child of byCaller.get(idOf(member)) ?? []) family.add(child);
  return [...family].slice(1);
}

function subAgentFiles([main]: Source["files"], path: string): SourceFile[] {
  const [task] = textsAround(main.chunks(), ['"Task"'], 0, 0);
  const folder = resolve(dirname(path), fileNameOf(dirname(path)) === "sessions" ? ".." : "../..");
  return task ? subAgentsOf(path).map((file) => diskFile(file, folder)) : [];
}

export const store = fileStore(
  { root, sessionFile: "sessions/*/{id}.jsonl", sideFiles: [`{id}${SETTINGS_SUFFIX}`], namedFiles: subAgentFiles },
  // Older versions had no folder for each project.
  { sessionFile: "sessions/{id}.jsonl" },
);
