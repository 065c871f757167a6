// The files that a repair leaves beside an archive. Nothing can be erased inside them, so an erasure deletes them.
import { basename, dirname, join } from "node:path";
import { realPath } from "../io/paths.ts";
import { entriesOf } from "../io/read-files.ts";
import { removeFile } from "../io/write-files.ts";

export const DRAFT_ENDING = ".repairing";
export const DAMAGED_ENDING = ".damaged-";

/** Oldest first. */
export function repairFiles(archive: string, endings = [DRAFT_ENDING, DAMAGED_ENDING]): string[] {
  const path = realPath(archive);
  return entriesOf(dirname(path))
    .filter(({ name }) => endings.some((ending) => name.startsWith(basename(path) + ending)))
    .map(({ name }) => join(dirname(path), name));
}

export const removeRepairFiles = (archive: string, endings?: string[]): void =>
  repairFiles(archive, endings).forEach(removeFile);
