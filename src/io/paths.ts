// Import this to compare paths. The half that needs no disk lies in the model, where the pure folds can use it too.
import { realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, normalize, parse } from "node:path";
import { pathKey } from "../log/path-keys.ts";

export * from "../log/path-keys.ts";

/** Through any links, as far as the path exists. One that is relative, or of another platform, stays as it is. */
export function realPath(path: string): string {
  if (!isAbsolute(path)) return path;
  try {
    return realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(realPath(dirname(path)), basename(path));
  }
}

/** Windows signs the user in to any host that it is asked about, so one that a stranger names must not be looked at. */
export const isNetworkPath = (path: string): boolean =>
  process.platform === "win32" && /^\\\\(?![?.]\\[a-z]:\\)/i.test(normalize(path));

/** `realPath` for a path that a session names, which contacts no host. */
export const comparablePath = (path: string): string => (isNetworkPath(path) ? path : realPath(path));

/**
 * An existing folder as a program that starts in it sees it: through links, and in the letter case and Unicode form that
 * the disk has. Agents name a project's store after that spelling.
 */
export function workingFolder(folder: string): string {
  const [given, real] = [realpathSync(folder), realPath(folder)];
  const { root } = parse(given);
  if (pathKey(root) === pathKey(parse(real).root)) return real;
  // A drive that stands for a share or another folder keeps its letter, as it does in the user's terminal.
  const rest = given.slice(root.length);
  const spelled = real.slice(real.length - rest.length);
  return (
    root.replace(/^[a-z]:/, (drive) => drive.toUpperCase()) + (pathKey(spelled) === pathKey(rest) ? spelled : rest)
  );
}

/** Whether two paths name one file or folder, by any spelling and through any local links. */
export const isSamePath = (a: string, b: string, platform?: NodeJS.Platform): boolean =>
  pathKey(a, platform) === pathKey(b, platform) ||
  pathKey(comparablePath(a), platform) === pathKey(comparablePath(b), platform);
