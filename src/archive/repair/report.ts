import { readText, statOf } from "../../io/read-files.ts";
import { removeFile, writeAtomically } from "../../io/write-files.ts";
import { asObject, tryParse } from "../../log/json.ts";
import { DAMAGED_ENDING, repairFiles } from "../../store/repair-files.ts";

export interface Loss {
  /** Absent if it is not known which session it was. */
  session?: string;
  title?: string;
  message: string;
}

export interface RepairReport {
  /** The number in the new archive. */
  sessions: number;
  /** The sessions that were damaged and are whole again. */
  mended: string[];
  lost: Loss[];
  /** The damaged file. */
  kept: string;
}

export const reportPath = (kept: string): string => `${kept}.json`;

export const writeReport = (report: RepairReport): void =>
  writeAtomically(reportPath(report.kept), `${JSON.stringify(report, null, 2)}\n`);

/** The reports of the repairs whose damaged file is still there, oldest first. */
export function keptReports(archive: string): RepairReport[] {
  return repairFiles(archive, [DAMAGED_ENDING]).flatMap((kept) => {
    const saved = statOf(reportPath(kept)) ? asObject(tryParse(readText(reportPath(kept)) ?? "")) : {};
    return Array.isArray(saved.lost) && Array.isArray(saved.mended)
      ? { ...(saved as object as RepairReport), kept }
      : [];
  });
}

export function discard({ kept }: RepairReport): void {
  removeFile(kept);
  removeFile(reportPath(kept));
}
