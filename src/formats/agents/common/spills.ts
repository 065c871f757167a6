// An agent shows its model a preview of long output, and spills the whole of it to a file.
import { dirname, isAbsolute, join } from "node:path";
import type { Machine } from "../../../io/machine.ts";
import { isNetworkPath, isSamePath } from "../../../io/paths.ts";
import { diskFile } from "../../../io/read-files.ts";
import type { ReadingBuilder } from "../../../log/reading.ts";
import { bytesOf, type SourceFile } from "../../../log/source.ts";
import type { ArtifactPart } from "../../../log/types.ts";
import { fileNameOf, isPlainFile } from "./file-store.ts";

/** A session can name any path, so only those with a name that the agent makes up, `spillName`, are followed. */
export function spillsInTemp(named: Iterable<string>, spillName: RegExp, machine: Machine, root: string): SourceFile[] {
  // A home that has moved takes its temporary folder with it.
  const tempFolders = [machine.env.TMPDIR ?? machine.env.TEMP ?? "", join(machine.home, "tmp")];
  const paths = [...named]
    .filter((path) => spillName.test(fileNameOf(path)))
    .map((path) => [
      ...(isNetworkPath(path) ? [] : [path]),
      ...tempFolders.map((folder) => join(folder, fileNameOf(path))),
    ])
    .flatMap((places) => places.find((place) => isAbsolute(place) && isPlainFile(place)) ?? []);
  return [...new Set(paths)].map((path) => diskFile(path, root));
}

/** Where such a file is restored: where it was, if that is a temporary folder here. */
export function placeInTemp(path: string, machine: Machine): string {
  const fallback = machine.env.TMPDIR ?? machine.env.TEMP ?? join(machine.home, "tmp");
  const temporary = [fallback, join(machine.home, "tmp"), "/tmp"];
  const isTemporary = isAbsolute(path) && temporary.some((folder) => isSamePath(folder, dirname(path)));
  return join(isTemporary ? dirname(path) : fallback, fileNameOf(path));
}

/** Turns the path that a result names into its `spilled`, which has no bytes if the file was gone. */
export type SpilledOutputs = (path: string | undefined) => ArtifactPart | undefined;

export function spilledOutputs(sides: SourceFile[], reading: ReadingBuilder): SpilledOutputs {
  const files = new Map(sides.map((file) => [fileNameOf(file.path), file]));
  return (path) => {
    if (path === undefined) return undefined;
    const name = fileNameOf(path);
    const file = files.get(name);
    return file
      ? reading.artifact(bytesOf(file), "text/plain", name)
      : { type: "artifact", mediaType: "text/plain", name };
  };
}
