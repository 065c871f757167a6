import { rmdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Machine } from "../../../io/machine.ts";
import { statOf } from "../../../io/read-files.ts";
import { removeFile, removeQuietly, writeAll } from "../../../io/write-files.ts";
import type { Source, SourceFile } from "../../../log/source.ts";
import type { FoundSession, InstalledSession, WriteJob, WrittenSession } from "../common/agent.ts";
import { missingFiles, notRestorable, writeRestored } from "../common/restore.ts";
import { fallbackIdOf, files } from "./find.ts";
import { SESSION_NAME, sessionFileName } from "./format.ts";
import { sideFilesOf, TOOL_OUTPUTS } from "./open.ts";
import { MARKER, type ProjectFolder, projectFolder } from "./projects.ts";
import { isDocument, recordsOf } from "./records.ts";
import { storesFor } from "./sandbox.ts";
import { root } from "./settings.ts";
import { sortSideFiles } from "./side-files.ts";
import { summarizeStart } from "./summary.ts";

function removeIfEmpty(folder: string): void {
  try {
    rmdirSync(folder);
  } catch {
    // It is not empty.
  }
}

/** If the writing fails, a project folder that was made for it goes too. */
function writeInto(projects: ProjectFolder[], write: () => void): void {
  try {
    write();
  } catch (error) {
    for (const project of projects.filter(({ claimed }) => claimed)) {
      removeQuietly(join(project.path, MARKER));
      for (const folder of [join(project.path, "chats"), project.path]) removeIfEmpty(folder);
    }
    throw error;
  }
}

export async function install(written: WrittenSession, job: WriteJob, machine: Machine): Promise<InstalledSession> {
  const projects = storesFor(machine, job.cwd).map((store) => projectFolder(job.cwd, store));
  const paths = projects.map((project) => join(project.path, "chats", basename(written.path)));
  // Of two copies `find` takes the newer, so the one that is named is written last.
  writeInto(projects, () => writeAll(paths.toReversed().map((path) => [path, written.text])));
  return { path: paths[0] ?? "", warnings: [] };
}

/** The last `count` names of an archived path. They come from another machine, so none may lead upwards. */
const lastNames = (file: SourceFile, count: number): string[] =>
  file.path
    .split("/")
    .slice(-count)
    .map((name) => name.replace(/^\.*$|[\\:]/g, "_"));

/** The session's own file under a name that Gemini CLI lists, and the folder in which it will look. */
function restoreLocation(main: SourceFile, owner: string | undefined, machine: Machine): [ProjectFolder, name: string] {
  const { nativeId, cwd, createdAt } = summarizeStart(main).summary(fallbackIdOf(main.path), owner);
  const [ownName = ""] = lastNames(main, 1);
  const startTime = createdAt ?? machine.now().toISOString();
  const freshName = sessionFileName(nativeId, startTime, isDocument(main) ? "json" : "jsonl");
  const name = SESSION_NAME.test(ownName) ? ownName : freshName;
  // A hashed folder whose owner is unknown has the same name on every machine.
  const hashed = cwd === undefined ? /^tmp\/([0-9a-f]{64})\//.exec(main.path)?.[1] : undefined;
  if (hashed) return [{ path: join(root(machine), "tmp", hashed), claimed: false }, name];
  return [projectFolder(cwd ?? machine.cwd, machine), name];
}

/** Slugs differ between machines, so the files go to the folder that this one uses for the session's project. */
export async function restore(source: Source, machine: Machine): Promise<string[]> {
  const [main] = source.files;
  const [header] = recordsOf(main);
  if (header?.isSavedChat) {
    throw notRestorable("This is a chat that `/chat save` wrote, which Gemini CLI does not list as a session");
  }
  const { owner, sameIdFiles, children, outputs } = sortSideFiles(source);
  const [store, ...others] = storesFor(machine, owner ?? machine.cwd);
  const [project, name] = restoreLocation(main, owner, store);
  const places = [
    [join(project.path, "chats", name), main] as const,
    ...sameIdFiles.map((file) => [join(project.path, "chats", ...lastNames(file, 1)), file] as const),
    ...[...children.values()].map((file) => [join(project.path, "chats", ...lastNames(file, 2)), file] as const),
    ...[...outputs.values()].map((file) => [join(project.path, TOOL_OUTPUTS, ...lastNames(file, 2)), file] as const),
  ];
  const missing = missingFiles("Gemini CLI", places, true);
  // An existing copy in the other store is not compared: it falls behind as the session goes on.
  const alsoIn = others.map((other) => restoreLocation(main, owner, other)[0]);
  const copies = alsoIn.map(({ path }) => [join(path, "chats", name), main] as const).filter(([path]) => !statOf(path));
  writeInto([project, ...alsoIn], () => writeRestored([...copies, ...missing]));
  return places.map(([path]) => path);
}

/** Deletes every copy of a session, and never the marker that its project's other sessions need. */
export async function remove(found: FoundSession, machine: Machine): Promise<string[]> {
  const copies = new Set(
    [found, ...files.find(machine).filter(({ nativeId }) => nativeId === found.nativeId)].map(({ path }) => path),
  );
  const sideFiles = new Set([...copies].flatMap(sideFilesOf));
  const paths = [...sideFiles, ...copies];
  paths.forEach(removeFile);
  for (const path of sideFiles) removeIfEmpty(dirname(path));
  return paths;
}
