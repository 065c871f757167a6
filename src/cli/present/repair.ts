import type { RepairReport } from "../../archive/repair/report.ts";
import type { Machine } from "../../io/machine.ts";
import { counted, oneLine } from "../../log/text.ts";
import { paint, prose, terminalSafe } from "../terminal.ts";
import { tilde } from "./format.ts";

export function repairLines({ sessions, mended, lost }: RepairReport): string[] {
  const again = mended.length > 0 ? ` ${counted(mended.length, "damaged session")} came back whole.` : "";
  const losses = lost.flatMap(({ session, title, message }) => [
    ...(session === undefined
      ? []
      : [`  ${paint("red", terminalSafe(session))}  ${terminalSafe(oneLine(title ?? "", 60))}`]),
    prose(`${session === undefined ? "  " : "    "}${message}`),
  ]);
  const saved = `Saved ${counted(sessions, "session")} into a new archive, and rebuilt the index.${again}`;
  return [
    prose(saved),
    ...(lost.length > 0 ? ["", paint("bold", "What is lost:"), ...losses, ""] : ["Nothing is lost."]),
  ];
}

export const keptLine = ({ kept }: RepairReport, machine: Machine): string =>
  prose(
    `The damaged file is kept as ${tilde(kept, machine)}. Delete it when you have read this; \`forget\` deletes it too.`,
  );
