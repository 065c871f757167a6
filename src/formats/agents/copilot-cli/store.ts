import { join } from "node:path";
import type { Machine } from "../../../io/machine.ts";
import type { Source, SourceFile } from "../../../log/source.ts";
import { fileNameOf, fileStore } from "../common/file-store.ts";
import { type RestorePaths, safePath } from "../common/restore.ts";
import { textsAround } from "../common/scan.ts";
import { placeInTemp, spillsInTemp } from "../common/spills.ts";
import { root } from "./settings.ts";
import { WORKSPACE_FILE } from "./summary.ts";

// Left out are its lock files, and the copies of the project's files that it keeps for a rewind.
export const SIDE_FILES = [WORKSPACE_FILE, "plan.md", "session.db", "checkpoints/**", "files/**", "research/**"];

const SPILL_MARK = "-copilot-tool-output-";
const SPILL_NAME = /^\d+-copilot-tool-output-[\w-]+\.txt$/;

/** The path of the file that holds a result's whole output. */
export const spillNamedIn = (text: string): string | undefined =>
  /^Output too large to read at once \([^)]*\)\. Saved to: (.*-copilot-tool-output-[\w-]+\.txt)$/m.exec(
    text.slice(0, 2000),
  )?.[1];

/** Copilot CLI deletes these files when it exits, so only a sync during the session saves them. */
function spillsOf([file]: Source["files"], _path: string, machine: Machine): SourceFile[] {
  const named = Array.from(textsAround(file.chunks(), [SPILL_MARK], 600, 100), (text) => {
    const path = /Saved to: ((?:[^"\\]|\\\\)*?\.txt)/.exec(text)?.[1];
    return path?.replaceAll("\\\\", "\\") ?? [];
  });
  return spillsInTemp(named.flat(), SPILL_NAME, machine, root(machine));
}

const restorePaths: RestorePaths = ([main, ...sides], session) => {
  const folder = safePath(`session-state/${session.nativeId}`, /^session-state\/[^/]+$/);
  if (!folder) return [];
  const archivedFolder = main.replace(/[^/]*$/, "");
  const placeOf = (path: string): string | undefined => {
    const name = path.startsWith(archivedFolder) ? path.slice(archivedFolder.length) : "";
    const isOwn = SIDE_FILES.some((side) => (side.endsWith("**") ? name.startsWith(side.slice(0, -2)) : name === side));
    if (isOwn) return safePath(name, /./) && join(session.root, folder, name);
    return SPILL_NAME.test(fileNameOf(path)) ? placeInTemp(path, session.machine) : undefined;
  };
  return [join(session.root, folder, "events.jsonl"), ...sides.map(placeOf)];
};

export const store = fileStore(
  { root, sessionFile: "session-state/{id}/events.jsonl", sideFiles: SIDE_FILES, namedFiles: spillsOf, restorePaths },
  // Early versions keep a session in one file.
  { sessionFile: "session-state/{id}.jsonl", sideFiles: [] },
);
