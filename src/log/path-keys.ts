// The one rule for comparing paths. Agents spell one folder in many ways: Gemini CLI stores
// `c:\users\dev\shop`, OpenCode `C:/Users/dev/Shop`, and Codex `\\?\C:\Users\dev\Shop`.
import { posix } from "node:path";

type Platform = NodeJS.Platform;

const WINDOWS_PATH = /^([A-Za-z]:([\\/]|$)|\\\\)/;
/** A Windows drive as WSL mounts it, where case does not count either. */
const WSL_DRIVE = /^\/mnt\/[a-z](\/|$)/;

/** By its shape, so that a path from another machine is recognised too. */
export const isWindowsPath = (path: string): boolean => WINDOWS_PATH.test(path);

/** Most paths need no change, and a list compares thousands. */
const NOT_PLAIN = /^$|\/\/|(?:^|\/)\.\.?(?:\/|$)|\/$/;

/** With `/`, and without `\\?\`, `.`, `..` or a separator at the end. Its letters stay as they are. */
export function plainPath(path: string, platform: Platform = process.platform): string {
  if (platform !== "win32" && !isWindowsPath(path)) {
    return NOT_PLAIN.test(path) ? posix.normalize(path).replace(/(?<=.)\/$/, "") : path;
  }
  const slashed = path.replaceAll("\\", "/").replace(/^\/\/[?.]\/(UNC\/)?/i, (_all, share) => (share ? "//" : ""));
  // No `..` leads out of a drive or a host.
  const [start = ""] = /^([A-Za-z]:|\/\/[^/]+(?=\/[^/])|\/(?=\/))/.exec(slashed) ?? [];
  return start + posix.normalize(slashed.slice(start.length) || "/").replace(/(?<=.)\/$/, "");
}

/** Equal for all spellings of a path. It does not look at the disk, so use `realPath` of io/paths.ts first to follow links. */
export function pathKey(path: string, platform: Platform = process.platform): string {
  const plain = plainPath(path, platform);
  if (platform === "darwin") return plain.normalize("NFC").toLowerCase();
  return platform === "win32" || isWindowsPath(path) || WSL_DRIVE.test(plain) ? plain.toLowerCase() : plain;
}

const startOf = (folder: string, platform?: Platform): string => pathKey(folder, platform).replace(/\/$/, "");

/** A folder is inside itself. Follows no link. */
export const isInside = (folder: string, path: string, platform?: Platform): boolean =>
  `${pathKey(path, platform)}/`.startsWith(`${startOf(folder, platform)}/`);

/** The rest of `path` after `folder`, with `/`: empty for the folder itself, undefined outside it. Follows no link. */
export function pathInside(folder: string, path: string, platform?: Platform): string | undefined {
  if (!isInside(folder, path, platform)) return undefined;
  // By segments, since folding a letter's case or form can change its length.
  return plainPath(path, platform).split("/").slice(startOf(folder, platform).split("/").length).join("/");
}
