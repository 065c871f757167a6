import { basename, dirname, join, resolve } from "node:path";
import type { Machine } from "../../../io/machine.ts";
import { diskFile, entriesOf, readText, statOf } from "../../../io/read-files.ts";
import { removeFile, writeAtomically } from "../../../io/write-files.ts";
import { asObject, tryParse } from "../../../log/json.ts";
import type { Source, SourceFile } from "../../../log/source.ts";
import type { FoundSession } from "../common/agent.ts";
import { fileStore, liesIn } from "../common/file-store.ts";
import { type RestorePaths, safePath } from "../common/restore.ts";
import { textsAround } from "../common/scan.ts";
import { projectFolder } from "./format.ts";
import { configFolder, root } from "./settings.ts";

const SESSION_NAME = /^[\da-f-]{32,36}\.jsonl$/i;
const SPILL = "tmp/[\\da-f]{64}/(?:[\\w.-]+\\.output|tool-results/[\\w.-]+\\.txt)";

/** The path of the file that holds a result's whole output. */
export const spillNamedIn = (text: string): string | undefined =>
  /^(?:The full output has been|Output too large \(\d+ KB\)\. Full output) saved to: (.*\.(?:output|txt))$/m.exec(
    text.slice(0, 2000),
  )?.[1];

/** A session can name any path, so spilled output is taken only from where Qwen Code puts it. */
function spillsOf(files: Source["files"], mainPath: string, machine: Machine): SourceFile[] {
  const names = files[0].path.split("/");
  // The store may be a copy, away from the user's own.
  const home = names[0] === "projects" ? resolve(mainPath, ...names.map(() => "..")) : root(machine);
  const pattern = new RegExp(`^[^"]*?/(${SPILL})`);
  const paths = new Set<string>();
  for (const file of files.filter(({ path }) => path.endsWith(".jsonl"))) {
    for (const text of textsAround(file.chunks(), [" saved to: "], 0, 1000)) {
      const path = pattern.exec(text.replaceAll("\\\\", "/"))?.[1];
      if (path) paths.add(join(home, path));
    }
  }
  return [...paths].filter((path) => liesIn(home, path)).map((path) => diskFile(path, home));
}

const restorePaths: RestorePaths = ([main, ...sides], { root: home, nativeId, cwd }) => {
  if (!SESSION_NAME.test(`${nativeId}.jsonl`)) return [];
  const project = safePath(/^projects\/[^/]+(?=\/chats\/)/.exec(main)?.[0] ?? `projects/${projectFolder(cwd)}`, /./);
  if (!project) return [];
  const isOwn = (path: string): boolean => path.startsWith(`${project}/subagents/${nativeId}/`);
  const placeOf = (path: string): string | undefined => safePath(path, isOwn(path) ? /./ : new RegExp(`^${SPILL}$`));
  return [`${project}/chats/${nativeId}.jsonl`, ...sides.map(placeOf)].map((path) => path && join(home, path));
};

export const store = fileStore(
  {
    root,
    sessionFile: "projects/*/chats/{id}.jsonl",
    sideFiles: ["../subagents/{id}/**"],
    // A session's ledger of prompts lies beside it.
    isSession: (path) => SESSION_NAME.test(basename(path)),
    namedFiles: spillsOf,
    restorePaths,
  },
  { sessionFile: "projects/*/chats/archive/{id}.jsonl", sideFiles: ["../../subagents/{id}/**"] },
);

/** Takes a session's prompts out of a project's history of what was typed. Returns its path if it changed. */
function removePrompts(path: string, id: string): string[] {
  const text = readText(path);
  const prompts = text?.includes(id) ? tryParse(text) : undefined;
  if (!Array.isArray(prompts)) return [];
  const others = prompts.filter((prompt) => asObject(prompt).sessionId !== id);
  writeAtomically(path, JSON.stringify(others, null, 2));
  return [path];
}

export function removeCopies({ nativeId, path }: FoundSession, machine: Machine): string[] {
  const home = root(machine);
  const pathsIn = (folder: string): string[] => entriesOf(folder).map(({ name }) => join(folder, name));
  const files = [
    ...pathsIn(dirname(path)).filter((other) => other !== path && basename(other).startsWith(`${nativeId}.`)),
    ...pathsIn(join(configFolder(machine), "file-history", nativeId)),
    join(home, "todos", `${nativeId}.json`),
    join(home, "debug", `${nativeId}.txt`),
    join(configFolder(machine), "plans", `${nativeId}.md`),
  ].filter((file) => statOf(file)?.isFile());
  for (const file of files) removeFile(file);
  return [
    ...files,
    ...pathsIn(join(home, "tmp")).flatMap((folder) => removePrompts(join(folder, "logs.json"), nativeId)),
  ];
}
