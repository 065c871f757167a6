import { mkdirSync, realpathSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname } from "node:path";
import { fileError } from "../../io/file-errors.ts";
import { statOf } from "../../io/read-files.ts";
import { temporaryIn } from "../../io/temporary-files.ts";
import { renameFile } from "../../io/write-files.ts";
import type { OutputChunks } from "./export.ts";

/** Writes an export as it is made. A file appears whole or not at all, with mode 0600. */
export async function writeOutput(path: string, pieces: OutputChunks): Promise<void> {
  const existing = statOf(path);
  // Renaming would replace a pipe, a device or a link instead of writing to it.
  const isStream = !!existing && !existing.isFile();
  const target = existing?.isFile() ? realpathSync(path) : path;
  const draft = isStream ? undefined : temporaryIn(dirname(target));
  try {
    mkdirSync(dirname(target), { recursive: true });
    const file = await open(draft?.path ?? path, isStream ? "w" : "wx", 0o600);
    try {
      for await (const piece of pieces) await file.writeFile(piece);
      if (!isStream) await file.sync();
    } finally {
      await file.close();
    }
    if (draft) renameFile(draft.path, target);
  } catch (error) {
    throw fileError(error, "write", path);
  } finally {
    draft?.remove();
  }
}
