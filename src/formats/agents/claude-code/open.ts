import { dirname, join, posix, resolve } from "node:path";
import type { Machine } from "../../../io/machine.ts";
import { diskFile, entriesOf, filesUnder, statOf } from "../../../io/read-files.ts";
import type { Source, SourceFile } from "../../../log/source.ts";
import { readEnds } from "../common/file-ends.ts";
import { fileNameOf, liesIn } from "../common/file-store.ts";
import { type RestorePaths, safePath } from "../common/restore.ts";
import { textsAround } from "../common/scan.ts";
import { root } from "./find.ts";
import { NAME, slugOf, stemOf } from "./layout.ts";
import { Summarizer } from "./summary.ts";

const SIDE_FOLDERS = ["subagents", "tool-results"];
const SAFE_NAME = /^[\w-]+$/;

/** Below this, searching a file costs less than listing a crowded project. */
const LARGE_BYTES = 4 * 2 ** 20;

/** What to search a file for. Each word starts with a rare byte, which is quicker. */
function wordsFor(file: SourceFile, project: string): string[] {
  const names = file.size < LARGE_BYTES ? undefined : entriesOf(project).map(({ name }) => name);
  const hasOutputs = names?.some((name) => name.length === 36 && statOf(join(project, name, "tool-results"))) ?? true;
  const hasSubagents = names?.some((name) => name.startsWith("agent-")) ?? true;
  return [...(hasOutputs ? ["-results"] : []), ...(hasSubagents ? ["gentId"] : [])];
}

/** Only the names are taken from the file. */
function mentionedFiles(file: SourceFile, project: string): string[] {
  const words = wordsFor(file, project);
  if (words.length === 0) return [];
  const [outputs, subagents]: [string[], string[]] = [[], []];
  for (const text of textsAround(file.chunks("reuse"), words, 200, 200)) {
    // A fork's copied results still point into its parent's folder.
    for (const [, session, name] of text.matchAll(/[/\\]([\da-f-]{36})[/\\]+tool-results[/\\]+([\w-]+\.\w+)/g)) {
      if (session && name) outputs.push(join(project, session, "tool-results", name));
    }
    // Versions 2.0 kept the sub-agents of all sessions side by side in the project's folder.
    for (const [, id] of text.matchAll(/"agentId":\s*"([\w-]+)"/g)) subagents.push(join(project, `agent-${id}.jsonl`));
  }
  return [...outputs, ...subagents];
}

export function open(place: { path: string; nativeId?: string }, machine: Machine): Source {
  const path = resolve(machine.cwd, place.path);
  const store = root(machine);
  const main = diskFile(path, store);
  const project = dirname(path);
  const recordedId = place.nativeId ?? readEnds(path, new Summarizer()).summary(path).nativeId;
  const ownFolders = [stemOf(path), ...(SAFE_NAME.test(recordedId) ? [recordedId] : [])];
  const candidates = new Set([
    ...ownFolders.flatMap((own) => SIDE_FOLDERS.flatMap((side) => filesUnder(join(project, own, side)))),
    ...mentionedFiles(main, project),
  ]);
  const sideFiles = [...candidates].filter((side) => side !== path && liesIn(project, side));
  return { format: NAME, files: [main, ...sideFiles.map((side) => diskFile(side, store))] };
}

export const restorePaths: RestorePaths = ([main, ...sides], { root, nativeId, cwd }) => {
  const pattern = /^projects\/[^/]+\/[^/]+\.jsonl$/;
  const isNamedRight = fileNameOf(main) === `${nativeId}.jsonl`;
  const own =
    (isNamedRight && safePath(main, pattern)) || safePath(`projects/${slugOf(cwd)}/${nativeId}.jsonl`, pattern);
  if (!own) return [];
  const sidePattern = /^([\w-]+\/(subagents|tool-results)\/.+|agent-[\w-]+\.jsonl)$/;
  const inProject = sides.map((side) => safePath(posix.relative(posix.dirname(main), side), sidePattern));
  return [join(root, own), ...inProject.map((side) => side && join(root, dirname(own), side))];
};
