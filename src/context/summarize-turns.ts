import { counted, oneLine } from "../log/text.ts";
import type { Action } from "../log/types.ts";
import { type DraftTurn, type DraftUserTurn, draftText, tracesOf, generatedUserTurn } from "./draft.ts";
import { showCommand } from "./history.ts";
import type { LedgerItem } from "./ledger.ts";

function labelledList(label: string, values: string[], most: number): string {
  const distinct = [...new Set(values)];
  const more = distinct.length > most ? ` and ${distinct.length - most} more` : "";
  const shown = distinct.slice(-most).map((value) => oneLine(value, 80));
  return shown.length > 0 ? `${label}: ${shown.join("; ")}${more}` : "";
}

function details(turns: DraftTurn[]): string[] {
  const parts = turns.flatMap((turn) => (turn.role === "assistant" ? turn.parts : []));
  const actions = parts.flatMap((part): Action[] => (part.type === "tool-call" ? part.actions : []));
  const edited = actions.flatMap(({ kind, paths = [] }) => (kind === "edit" || kind === "write" ? paths : []));
  const commands = actions.flatMap(({ command }) => command ?? []);
  const said = parts.flatMap((part) => (part.type === "text" && !part.isReasoning ? part.text : [])).at(-1);
  return [
    labelledList("Changed", edited, 8),
    labelledList("Ran", commands, 3),
    said ? `Last said: ${oneLine(said, 240)}` : "",
  ];
}

/** Replaces old turns with what they changed, ran and concluded. The brief form only says where to read them. */
export function summarizeTurns(turns: DraftTurn[], form: "full" | "brief"): DraftUserTurn {
  const first = turns.find((turn) => turn.origin) ?? turns[0];
  const where = first?.origin ? ` To read on from the first, run: ${showCommand(first.origin)} --follow` : "";
  const lines = [`[${counted(turns.length, "step")} cut.${where} ]`, ...(form === "full" ? details(turns) : [])];
  const items: LedgerItem[] = [];
  for (const turn of turns) for (const trace of tracesOf(turn)) for (const item of trace.items) items.push(item);
  const trace = { items, fate: "shortened", reason: "old turns were digested to fit the target's window" } as const;
  return generatedUserTurn(first?.at ?? "", [draftText(lines.filter(Boolean).join("\n"), trace)], first?.origin);
}
