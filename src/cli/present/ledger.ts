import { groupBy } from "../../log/lists.ts";
import { counted } from "../../log/text.ts";
import type { Fate, LedgerLine } from "../../log/types.ts";
import { unbreakable, wrapWords } from "../columns.ts";
import { paint, terminalSafe, terminalWidth } from "../terminal.ts";

const COLOURS = {
  carried: "green",
  converted: "green",
  rebuilt: "cyan",
  shortened: "yellow",
  archived: "dim",
} as const;
const LABEL_COLUMNS = 11;

// Every move leaves these behind. They are summed into one phrase, so that the rest stands out.
const ROUTINE = new Set(["bookkeeping record", "harness message", "instruction block", "delegation"]);

/** Whether anything that a person may miss was cut or stayed behind. */
export const hasLosses = (ledger: LedgerLine[]): boolean =>
  ledger.some(({ fate, what }) => fate === "shortened" || (fate === "archived" && !ROUTINE.has(what)));

const total = (lines: LedgerLine[]): number => lines.reduce((sum, line) => sum + line.count, 0);

const counts = (lines: LedgerLine[]): string[] =>
  [...groupBy(lines, (line) => line.what)].map(([what, group]) => counted(total(group), what));

function phrasesOf(fate: Fate, lines: LedgerLine[]): string[][] {
  const routine = fate === "archived" ? lines.filter((line) => ROUTINE.has(line.what)) : [];
  const notable = lines.filter((line) => !routine.includes(line));
  const rows = [...groupBy(notable, (line) => line.reason ?? "")].map(([reason, group]) => {
    const kinds = counts(group);
    const phrases = fate !== "carried" && kinds.length > 3 ? [counted(total(group), "item")] : kinds;
    return reason ? phrases.with(-1, `${phrases.at(-1)} (${reason})`) : phrases;
  });
  return routine.length > 0 ? [...rows, [`${counted(total(routine), "record")} of the harness's own`]] : rows;
}

/** The ledger as a few indented lines, a fate at a time. */
export function ledgerLines(ledger: LedgerLine[]): string[] {
  return [...groupBy(ledger, (line) => line.fate)].flatMap(([fate, lines]) => {
    const rows = phrasesOf(fate, lines).flatMap((phrases) =>
      wrapWords(phrases.map(unbreakable).join(", "), terminalWidth() - LABEL_COLUMNS - 3),
    );
    return rows.map(
      (row, index) => `  ${paint(COLOURS[fate], (index === 0 ? fate : "").padEnd(LABEL_COLUMNS))}${terminalSafe(row)}`,
    );
  });
}
