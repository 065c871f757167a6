import { join, resolve } from "node:path";
import type { Machine } from "../io/machine.ts";
import type { ArchiveStore } from "../store/archive.ts";
import { openArchiveStore, readArchiveStore } from "../store/open.ts";

/** A user's machine and their archive: what every personal feature works on. */
export interface Workspace {
  machine: Machine;
  store: ArchiveStore;
  /** For the user, when the store only stands in for a damaged archive. */
  warning?: string;
}

export function dataFolder({ env, home, cwd, platform }: Machine): string {
  if (env.CARRYON_HOME) return resolve(cwd, env.CARRYON_HOME);
  if (env.XDG_DATA_HOME) return join(env.XDG_DATA_HOME, "carryon");
  if (platform === "darwin") return join(home, "Library", "Application Support", "carryon");
  if (platform === "win32") return join(env.LOCALAPPDATA ?? join(home, "AppData", "Local"), "carryon");
  return join(home, ".local", "share", "carryon");
}

export const archivePath = (machine: Machine): string => join(dataFolder(machine), "archive.db");

/** With `read` access no archive is created, and one that cannot be written is no obstacle. */
export async function withWorkspace<Result>(
  machine: Machine,
  access: "read" | "write",
  work: (workspace: Workspace) => Promise<Result>,
): Promise<Result> {
  const store = (access === "read" ? readArchiveStore : openArchiveStore)(archivePath(machine));
  try {
    return await work({ machine, store });
  } finally {
    await store.close();
  }
}
