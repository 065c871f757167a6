import { accessSync, constants } from "node:fs";
import { dirname } from "node:path";
import { CarryonError, messageOf } from "../log/errors.ts";
import { asObject, asString } from "../log/json.ts";

export const errorCode = (error: unknown): string | undefined => asString(asObject(error).code);

const FULL = ["disk_full", "the disk is full", "Free some space and run the command again."] as const;
const DENIED = ["permission_denied", "permission was denied", "Check the owner and mode of that path."] as const;

const IN_USE = [
  "permission_denied",
  "another program has it open, or permission was denied",
  "Close that program and run the command again, or check the path's permissions.",
] as const;

/** Windows reports a file that another program has open as it does one that is forbidden. */
export const mayBeInUse = (error: unknown): boolean =>
  process.platform === "win32" && ["EPERM", "EACCES", "EBUSY"].includes(errorCode(error) ?? "");

const CAUSES: Record<string, readonly [code: string, cause: string, remedy: string]> = {
  ENOSPC: FULL,
  EDQUOT: FULL,
  EFBIG: FULL,
  EACCES: DENIED,
  EPERM: DENIED,
  EROFS: ["read_only", "the disk is read-only", "Make it writable, or use a folder on another disk."],
  ENOENT: ["not_found", "it does not exist", "Check the path."],
  ENOTDIR: ["not_a_folder", "a part of the path is a file, not a folder", "Move that file away, or use another path."],
  EEXIST: ["already_exists", "a file is in the way", "Move that file away, or use another path."],
  EISDIR: ["not_a_file", "it is a folder", "Name a file."],
  ENAMETOOLONG: ["path_too_long", "the path is too long", "Use a shorter path."],
};

/** Whether a path, or the nearest folder above it, is mounted read-only. */
function isOnReadOnlyDisk(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return false;
  } catch (error) {
    const code = errorCode(error);
    return code === "EROFS" || (code === "ENOENT" && dirname(path) !== path && isOnReadOnlyDisk(dirname(path)));
  }
}

/** Turns a system error into a cause and a remedy. */
export function fileError(error: unknown, doing: "read" | "write", path: string): CarryonError {
  if (error instanceof CarryonError) return error;
  const given = errorCode(error) ?? "";
  // SQLite reports a read-only disk as it does a lack of permission, and Node's recursive mkdir as a missing folder.
  const isReadOnly = doing === "write" && /^(EACCES|EPERM|ENOENT)$/.test(given) && isOnReadOnlyDisk(path);
  const known = isReadOnly ? CAUSES.EROFS : mayBeInUse(error) ? IN_USE : CAUSES[given];
  const [code, cause, remedy] = known ?? ["io_error", messageOf(error), "Check the disk."];
  const aftermath = doing === "write" ? " Nothing was left half written." : "";
  return new CarryonError({ code, message: `Cannot ${doing} ${path}: ${cause}.${aftermath}`, remedy, cause: error });
}
