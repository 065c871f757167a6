import { join } from "node:path";
import { linesOf } from "../../../io/lines.ts";
import { diskFile } from "../../../io/read-files.ts";
import { asString } from "../../../log/json.ts";
import type { Source, SourceFile } from "../../../log/source.ts";
import { isPlainFile } from "../common/file-store.ts";
import { stringsUnderKey } from "../common/scan.ts";
import { jsonAt } from "../common/settings.ts";
import { SHELL_SPILL_NOTE, spillName } from "./app.ts";
import { filesBelow } from "./storage.ts";

// A session's own record is a few hundred bytes. Old ones also hold diffs.
const MAX_SESSION_RECORD = 16 * 2 ** 20;

function* shellSpills(file: SourceFile): Generator<string> {
  const notes = new RegExp(SHELL_SPILL_NOTE, "g");
  for (const line of linesOf(file)) for (const [, path = ""] of line.matchAll(notes)) yield path;
}

/** The spilled output that these files name, looked for only where OpenCode puts it under these roots. */
export function spilledFiles(files: SourceFile[], roots: string[]): SourceFile[] {
  const mentioned = files.flatMap((file) => [...stringsUnderKey(file, "outputPath"), ...shellSpills(file)]);
  const names = new Set(mentioned.flatMap((path) => spillName(path) ?? []));
  return [...names].flatMap((name) => {
    const folder = roots.find((candidate) => isPlainFile(join(candidate, name)));
    return folder === undefined ? [] : diskFile(join(folder, name), folder);
  });
}

/** An export, or a session in the older files with everything below it. */
export function documentFiles(path: string, folder: string): Source["files"] {
  const file = diskFile(path, folder);
  const id = file.size > MAX_SESSION_RECORD ? undefined : asString(jsonAt(path).id);
  return [file, ...(id ? filesBelow(folder, id) : []).map((below) => diskFile(below, folder))];
}
