import type { HistoryEntry } from "../../../context/history.ts";
import type { Ledger } from "../../../context/ledger.ts";
import type { Event, EventOf } from "../../../log/types.ts";
import { isAgentFormat } from "../../agents/registry.ts";
import type { RequestFrame } from "./api.ts";

/** A coding agent's system prompt and tools speak of a harness that an API's caller does not have. */
export const isFromApplication = ({ format }: HistoryEntry): boolean => !isAgentFormat(format);

export interface InstructionOptions {
  /** Sent in place of the history's leading instructions. */
  instructions?: string;
  /** Sent in place of the history's latest tool definitions. */
  tools?: RequestFrame["tools"];
  /** Whether an `instructions` event may be sent. The default is all but those in a coding agent's own files. */
  sendsInstructions?: (entry: HistoryEntry) => boolean;
}

interface SplitInstructions extends Pick<RequestFrame, "instructions" | "tools"> {
  /** The branch, with only those instructions that are turns of it. */
  turns: HistoryEntry[];
}

function sameTools({ tools: logged = [] }: EventOf<"instructions">, tools: RequestFrame["tools"]): boolean {
  const outline = (list: RequestFrame["tools"]): string =>
    JSON.stringify(list.map(({ name, description, schema }) => [name, description, schema]));
  return logged === tools || outline(logged) === outline(tools);
}

/** Takes the leading instructions and the tool definitions out of a branch, and accounts for them. */
export function splitInstructions(
  branch: HistoryEntry[],
  options: InstructionOptions,
  ledger: Ledger,
): SplitInstructions {
  const { instructions: given, sendsInstructions = isFromApplication } = options;
  const sorted: SplitInstructions = { turns: [], instructions: [], tools: options.tools ?? [] };
  const toolEvents: EventOf<"instructions">[] = [];
  const carry = (event: Event): void => ledger.settle({ items: ledger.open(event, ""), fate: "carried" });
  const lead = (kind: string, text: string): void => {
    sorted.instructions.push({ kind: kind === "developer" ? kind : "system", text: text.toWellFormed() });
  };
  if (given?.trim()) lead("system", given);

  for (const entry of branch) {
    const { event } = entry;
    if (event.type !== "instructions") sorted.turns.push(entry);
    else if (given && event.text === given) carry(event);
    else if (event.kind === "tools" && (options.tools || sendsInstructions(entry))) toolEvents.push(event);
    else if (!sendsInstructions(entry)) ledger.open(event, "the agent's own instructions and tools");
    else if (!event.text?.trim()) ledger.open(event, "empty");
    else if (sorted.turns.length > 0) sorted.turns.push(entry);
    else if (given !== undefined) ledger.open(event, "other instructions were sent instead");
    else {
      lead(event.kind, event.text);
      carry(event);
    }
  }

  const latest = toolEvents.pop();
  for (const event of toolEvents) ledger.open(event, "later tool definitions replaced it");
  if (latest && options.tools && !sameTools(latest, options.tools))
    ledger.open(latest, "other tools were sent instead");
  else if (latest) {
    sorted.tools = options.tools ?? latest.tools ?? [];
    carry(latest);
  }
  return sorted;
}
