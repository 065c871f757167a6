import { CarryonError } from "../log/errors.ts";

export const versionConflict = (id: string, expected: number, actual: number): CarryonError =>
  new CarryonError({
    code: "version_conflict",
    message: `Session ${id} is at version ${actual}, not ${expected}. Nothing was written.`,
    remedy: `Read the events after version ${expected}. If the write still applies, retry with version ${actual}.`,
    details: { id, expected, actual },
  });

export const stateConflict = (kind: string, expected: number, actual: number): CarryonError =>
  new CarryonError({
    code: "state_conflict",
    message: `A ${kind} record is at revision ${actual}, not ${expected}. Nothing was written.`,
    remedy: "Read the record again, and retry if the write still applies.",
    details: { kind, expected, actual },
  });

export const noSuchSession = (id: string): CarryonError =>
  new CarryonError({
    code: "session_not_found",
    message: `There is no session ${id}.`,
    remedy: "Run `carryon list` to see the sessions.",
  });

export const archiveDamaged = (what: string): CarryonError =>
  new CarryonError({
    code: "archive_damaged",
    message: `The archive is damaged: ${what}.`,
    remedy: "Run `carryon verify --repair`.",
  });

export const writtenMeanwhile = (id: string): CarryonError =>
  new CarryonError({
    code: "written_meanwhile",
    message: `Another command changed session ${id} in the archive at the same time. Nothing was written.`,
    remedy: "Run the command again.",
  });

export const notAnArchive = (path: string): CarryonError =>
  new CarryonError({
    code: "not_an_archive",
    message: `${path} is another program's database. It was not changed.`,
    remedy: "Move it away, or set CARRYON_HOME to another folder.",
  });

export const newerFormat = (where: string, found: number, known: number): CarryonError =>
  new CarryonError({
    code: "newer_version",
    message: `${where} has format version ${found}, and this Carryon knows up to ${known}. It was not changed.`,
    remedy: "Upgrade Carryon.",
  });

/** Whether reading a session failed because its stored bytes are damaged. */
export const isDamage = (error: unknown): boolean =>
  error instanceof SyntaxError || (error instanceof CarryonError && error.code === "archive_damaged");

/** For a write that is only a convenience, and must not fail what was done before it. */
export function ignoreDamage(error: unknown): void {
  if (!isDamage(error)) throw error;
}
